"""`bench --baseline`, as a user runs it."""

import sys
import venv
from xml.etree import ElementTree

import pytest
from bench_project import LARGE, OPTIONS, SLEEP, SMALL, timing
from markupsafe import Markup

# One round, in which no noise looks like a slowdown.
LENIENT = ("--budget", "0.1", "--threshold", "300%")
COMPARE = ("bench", "my.py:resize", "--baseline", "old.py:resize", *OPTIONS)


def junit(project):
    return ElementTree.parse(project.path / "resizecheck-out/junit.xml").getroot()


def other_interpreter(project):
    """Make an environment that has this one's packages."""
    venv.create(project.path / "other")
    (site,) = project.path.glob("other/lib/*/site-packages")
    (site / "ours.pth").write_text("\n".join(path for path in sys.path if path.startswith("/")))
    return project.path / "other/bin/python"


def omissions(project):
    return [(each["id"], each["side"], each["obstacle"]) for each in timing(project)["gate"]["not_compared"]]


def test_a_slower_case_is_named_in_every_report(project):
    project.plant(SLEEP, when="size == (5, 5)")
    output = project("bench", "my.py:resize", "--baseline", "old.py:resize", *OPTIONS, status=1)
    assert LARGE in output
    assert LARGE in (project.path / "resizecheck-out/summary.md").read_text()
    root = junit(project)
    assert "slower" in root.find(f".//testcase[@name='{LARGE}']/failure").text
    assert set(root.attrib) == {"name", "time", "tests", "failures", "errors"}


def test_the_baseline_can_be_another_checkout(project):
    for folder, fault in ((".", "pass"), ("main", SLEEP)):
        project.plant(fault, when="True", name=f"{folder}/my.py")
        project.write(
            f"{folder}/resizecheck.toml",
            '[backends.mine]\nfunction = "my.py:resize"\nlike = "pillow.nearest"',
        )
    assert "FASTER" in project("bench", "--baseline", "main/resizecheck.toml", "--matrix", "two.toml")


def test_what_the_baseline_cannot_do_is_unsupported(project):
    project.plant("raise NotImplementedError", when="size == (5, 5)")
    arguments = ("bench", "old.py:resize", "--baseline", "my.py:resize", *OPTIONS, *LENIENT)
    output = project(*arguments)
    assert project.results()["summary"] == {"passed": 3, "failed": 0, "known": 0, "unsupported": 1}
    said = f"Not compared, 1 case ({LARGE}): the baseline raises NotImplementedError."
    assert said in output
    assert said in Markup((project.path / "resizecheck-out/report.html").read_text()).striptags()
    assert "all cases" not in output
    assert junit(project).find(f".//testcase[@name='{LARGE}']/skipped") is not None
    project(*arguments, "--strict", status=1)
    project.plant("raise NotImplementedError", when="True")
    assert "NotImplementedError" in project(*arguments, status=2)


def test_too_little_time_is_inconclusive_and_fails_only_if_strict(project):
    project.plant(when="False")
    arguments = (*COMPARE, *LENIENT)
    assert "INCONCLUSIVE" in project(*arguments)
    assert "would settle it" in project(*arguments, "--strict", status=1)


def test_the_same_library_under_another_interpreter(project):
    arguments = ("--baseline-python", other_interpreter(project), "--matrix", "two.toml", *LENIENT)
    project("bench", "pillow.box", "--dtype", "uint8", *arguments)
    assert [each["name"] for each in project.results()["backends"]] == ["pillow", "baseline pillow"]
    assert len(timing(project)["gate"]["changes"]) == 3


def test_slow_calls_that_got_slower_fail_on_any_budget(project):
    project.plant("time.sleep(0.03)", when="True", name="old.py")
    project.plant("time.sleep(0.06)", when="True")
    assert "SLOWER" in project(*COMPARE, "--case", LARGE, "--budget", "0.01", status=1)


def test_a_far_slower_function_is_failed_at_its_first_case(project):
    project.plant("time.sleep(0.4)", when="True")
    assert "SLOWER" in project(*COMPARE, "--budget", "1", status=1)
    assert timing(project)["rounds"] == 1
    assert omissions(project) == [(LARGE, "new", "stopped")]


# With the first pause, every other call is a warm-up.
@pytest.mark.parametrize(("pause", "period"), [(0.0007, 10), (0.0007, 2), (0.0005, 100)])
def test_stalls_count(project, pause, period):
    project.plant(f"time.sleep({pause})", when="True", name="old.py")
    project.plant(f"time.sleep({pause} if next(calls) % {period} else {3 * pause * period})", when="True")
    project.write("my.py", "calls = iter(range(1, 1 << 60))" + (project.path / "my.py").read_text())
    assert "SLOWER" in project(*COMPARE, "--case", LARGE, "--budget", "0.1", status=1)


def test_what_one_side_lacks_or_is_known_to_fail_is_said(project):
    project.plant("raise ValueError", when="size == (5, 5)")
    project("run", "my.py:resize", *OPTIONS, status=1)
    project("accept")
    assert "the new code has a known failure" in project(*COMPARE, *LENIENT)
    assert omissions(project) == [(LARGE, "new", "known-failure")]
    project("bench", "old.py:resize", "--baseline", "my.py:resize", *OPTIONS, *LENIENT)
    assert omissions(project) == [(LARGE, "baseline", "known-failure")]

    project.plant(when="False")
    project.write("crossed.toml", '[[family]]\nname = "two"\nresize = "6x5 -> 3x4"\nchannels = [3, 4]\n')
    project.write(
        "resizecheck.toml",
        """
        [backends.wide]
        function = "my.py:resize"
        like = "pillow.nearest"
        [backends.narrow]
        function = "old.py:resize"
        like = "pillow.nearest"
        supports.channels = [4]
        """,
    )
    for new, old, side in (("wide", "narrow", "baseline"), ("narrow", "wide", "new")):
        assert "1 compared, 1 not" in project(
            "bench", new, "--baseline", old, "--matrix", "crossed.toml", *LENIENT
        )
        assert omissions(project) == [(SMALL, side, "lacks")]


def test_the_baseline_keeps_the_known_failures_of_its_own_checkout(project):
    config = '[backends.mine]\nfunction = "my.py:resize"\nlike = "pillow.nearest"'
    project.plant("y[0, 0, 0] ^= 1", when="True")
    project.write("resizecheck.toml", config)
    project("run", "--matrix", "two.toml", status=1)
    project("accept")
    (project.path / "main").mkdir()
    for name in ("my.py", "resizecheck.toml", "known-failures.toml"):
        (project.path / name).rename(project.path / "main" / name)
    project.plant(when="False")
    project.write("resizecheck.toml", config)
    project("bench", "--baseline", "main/resizecheck.toml", "--matrix", "two.toml", *LENIENT)
    assert project.results()["summary"] == {"passed": 2, "failed": 0, "known": 2, "unsupported": 0}


@pytest.mark.parametrize("baseline", ["old.py:resize", "alias.py:resize"])
def test_a_baseline_that_is_the_new_code_is_refused(project, baseline):
    project.write("alias.py", "from old import resize")
    output = project("bench", "old.py:resize", "--baseline", baseline, *OPTIONS, *LENIENT, status=2)
    assert "very same function" in output


def test_each_checkout_of_a_src_layout_runs_its_own_code(project, monkeypatch):
    for folder, fault in ((".", SLEEP), ("baseline", "pass")):
        project.plant(fault, when="True", name=f"{folder}/src/pkg/__init__.py")
        config = '[backends.mine]\nfunction = "pkg:resize"\nlike = "pillow.nearest"'
        project.write(f"{folder}/resizecheck.toml", config)
    monkeypatch.setenv("PYTHONPATH", str(project.path / "src"))
    arguments = (
        "bench",
        "--baseline",
        "baseline/resizecheck.toml",
        "--matrix",
        "two.toml",
        "--budget",
        "0.1",
    )
    assert "SLOWER" in project(*arguments, status=1)
    new, old = (each["code"] for each in project.results()["profiles"])
    assert new
    assert set(new.values()).isdisjoint(old.values())


def test_code_that_changes_between_rounds_is_refused(project):
    edit = "'RESIZECHECK_SHIFT' in os.environ and open(__file__, 'a').write('#')"
    project.plant(edit, when="True")
    assert "changed while the run was going on" in project("bench", "my.py:resize", *OPTIONS, status=2)
