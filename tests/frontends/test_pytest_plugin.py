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


@pytest.mark.parametrize("options", [(), ("-n", "2")])
def test_testpaths_do_not_hide_the_gate(project, run_pytest, options):
    project.write("tests/test_a.py", "def test_a(): pass")
    project.write("pytest.ini", "[pytest]\ntestpaths = tests")
    assert "1 failed, 2 passed" in run_pytest(*options).stdout
    assert run_pytest("tests", *options).returncode == 0


def test_an_option_without_a_gate_fails(project, run_pytest):
    project.write("tests/test_a.py", "def test_a(): pass")
    session = run_pytest("tests", "--resizecheck-out", "o")
    assert session.returncode == 1
    assert "no item of a resizecheck.toml ran" in session.stdout
    assert project.results("o")["aborted"]


def test_results_are_written_without_a_summary(project, run_pytest):
    run_pytest("--no-summary", "--resizecheck-out", "o")
    assert project.results("o")["summary"]["failed"] == 1


def test_an_error_in_the_config_replaces_the_last_results(project, run_pytest):
    run_pytest("-k", "longer", "--resizecheck-out", "o")
    project.write("resizecheck.toml", CONFIG + "nope = 1")
    assert run_pytest("--resizecheck-out", "o").returncode
    assert "nope" in project.results("o")["aborted"]


def test_a_session_in_which_no_case_ran_fails(project, run_pytest):
    project.write("two.toml", MATRIX + 'dtype = "float32"')
    assert run_pytest("-k", "longer").returncode == 1
    assert "no case of" in project("run", "--case", "longer", status=2)


def test_a_profile_that_will_not_load_costs_only_its_own_items(project, run_pytest):
    project.plant()
    project.write("bad.py", "import nope")
    project.write("resizecheck.toml", CONFIG + 'profiles.a.function = "bad.py:resize"\nprofiles.b = {}')
    session = run_pytest("--resizecheck-out", "o")
    assert "2 failed, 2 passed" in session.stdout
    assert "INTERNALERROR" not in session.stdout + session.stderr
    assert project.results("o")["backends"][0]["status"] == "will-not-load"
