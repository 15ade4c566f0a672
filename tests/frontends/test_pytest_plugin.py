import pytest

CONFIG = """
matrix = "two.toml"
[backends.mine]
function = "my.py:resize"
like = "pillow.nearest"
"""
MATRIX = """
[[family]]
name = "short"
axis = "1..6 -> 1..5"
other = "3->4"

[[family]]
name = "longer"
axis = "7..9 -> 1..5"
other = "3->4"
"""


@pytest.fixture
def run_pytest(project):
    project.write("resizecheck.toml", CONFIG)
    project.write("two.toml", MATRIX)
    project.plant("y[0, 0, 0] ^= 1")
    return lambda *arguments: project.python("-m", "pytest", *arguments)


def test_selecting_items(run_pytest):
    output = run_pytest().stdout
    assert "1 failed, 1 passed" in output
    assert "44 passed, 1 failed" in output
    assert "Smallest case" in output
    assert "1 passed, 1 deselected" in run_pytest("-k", "longer").stdout
    for option in ("--lf", "-x"):
        assert " 1 passed" not in run_pytest(option).stdout.splitlines()[-1]


def test_results_come_back_from_xdist(project, run_pytest):
    assert run_pytest("-n", "2", "--resizecheck-out", "out").returncode == 1
    assert project.results("out")["summary"] == {"passed": 44, "failed": 1, "known": 0, "unsupported": 0}


def test_a_bad_config_is_a_collection_error(project, run_pytest):
    project.write("resizecheck.toml", CONFIG.replace("nearest", "neerest"))
    outcome = run_pytest()
    assert outcome.returncode == 2
    assert '"pillow.nearest"' in outcome.stdout


def test_other_projects_pay_nothing(project):
    project.write(
        "test_light.py",
        """
        import sys
        def test_light():
            assert "resizecheck.frontends.pytest_plugin" in sys.modules
            assert not {"resizecheck.reference", "msgspec", "jinja2"} & set(sys.modules)
        """,
    )
    assert project.python("-m", "pytest").returncode == 0
