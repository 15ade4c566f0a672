"""`bench` and `history`, as a user runs them. Planted slowdowns are far larger than any noise."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import jsonschema
import pytest

TWO = '[[family]]\nname = "two"\nresize = ["6x5 -> 3x4", "8x8 -> 5x5"]\n'
OPTIONS = ("--like", "pillow.nearest", "--matrix", "two.toml")
SLEEP = "time.sleep(0.002)"


@pytest.fixture
def project(project):
    project.write("two.toml", TWO)
    project.plant(when="False", name="old.py")
    return project


def timing(project):
    return project.results()["timing"]


def test_libraries_are_ranked_only_within_a_spec(project):
    names = ("pillow.bilinear", "torch.bilinear-aa", "opencv.linear")
    output = project("bench", *names, "--case", "icon", "--budget", "0.1")
    jsonschema.validate(project.results(), json.loads(project("schema")))
    heats = {}
    for each in timing(project)["measurements"]:
        heats.setdefault(each["heat"], []).append(each)
        assert len(each["samples"]) == 1 < len(each["samples"][0])
        assert 0 < each["error"] < 1.5
        assert each["first_seconds"] > 0
        assert each["megapixels_per_second"] == pytest.approx(256 * 256 / each["seconds"]["value"] / 1e6)
    assert sorted(sorted(each["profile"] for each in heat) for heat in heats.values()) == [
        ["opencv.linear", "reference"],
        ["pillow.bilinear", "reference", "torch.bilinear-aa"],
    ]
    assert all([each["rank"] for each in heat] == list(range(1, len(heat) + 1)) for heat in heats.values())
    assert "To reference" in output


def test_environments_of_one_backend_are_ranked_together(project):
    project("bench", "opencv.cubic", "opencv.cubic@no-ipp", "--case", "icon", "--budget", "0.1")
    ranked = {each["profile"]: each["heat"] for each in timing(project)["measurements"]}
    assert ranked == {"opencv.cubic": 0, "opencv@no-ipp.cubic": 0, "reference": 0}


def test_only_the_marked_call_is_timed_on_pinned_threads(project):
    project.write(
        "my.py",
        """
        import os, time
        import numpy as np
        from old import nearest

        def resize(x, size, timed=lambda call: call()):
            time.sleep(0.1)
            def call():
                if "RESIZECHECK_SHIFT" in os.environ:
                    assert os.environ["OMP_NUM_THREADS"] == "1" == str(len(os.sched_getaffinity(0)))
                np.ones(3_000_000 * (size == (5, 5)))
                return nearest(x, size)
            return timed(call)
        """,
    )
    project("bench", "my.py:resize", *OPTIONS, "--budget", "0.1")
    small, large = (each for each in timing(project)["measurements"] if each["role"] == "subject")
    assert min(small["samples"][0]) < 0.05
    assert small["peak_bytes"] < 5e6 < 20e6 < large["peak_bytes"] < 35e6


def test_work_on_other_threads_of_the_same_core_is_counted(project):
    work = "list(__import__('concurrent.futures').futures.ThreadPoolExecutor(4).map(burn, range(4)))"
    project.plant(work, when="True")
    burn = "def burn(_):\n    end = time.thread_time() + 0.005\n    while time.thread_time() < end: pass\n"
    project.write("my.py", burn + (project.path / "my.py").read_text())
    project("bench", "my.py:resize", *OPTIONS, "--budget", "0.1")
    assert (
        min(each["seconds"]["value"] for each in timing(project)["measurements"] if each["role"] == "subject")
        > 0.019
    )


def test_a_wrong_result_is_not_ranked_and_fails(project):
    project.plant("y = y ^ 1", when="size == (5, 5)")
    project("bench", "my.py:resize", *OPTIONS, "--budget", "0.1", status=1)
    assert [each["case"]["size"] for each in timing(project)["measurements"]] == [[4, 3]] * 2
    project("accept")
    assert "wrong" in project("bench", "my.py:resize", *OPTIONS, "--budget", "0.1")
    assert [each["rank"] for each in timing(project)["measurements"]].count(None) == 1


@pytest.mark.parametrize(
    ("fault", "kind"),
    [("y = y ^ 1", "value"), ("os._exit(3)", "crash"), ("1 / 0", "exception"), ("time.sleep(60)", "hang")],
)
def test_what_goes_wrong_only_after_many_calls_fails(project, fault, kind):
    project.plant(fault, when="size == (5, 5) and len(calls.__iadd__([0])) > 4")
    project.write("my.py", "calls = []" + (project.path / "my.py").read_text())
    arguments = ("bench", "my.py:resize", *OPTIONS, "--budget", "0.1", "--timeout", "2")
    assert "while it was being timed" in project(*arguments, status=1)
    assert [each["finding"]["kind"] for each in project.results()["failures"]] == [kind]
    assert project.results()["summary"] == {"passed": 1, "failed": 1, "known": 0, "unsupported": 0}


def test_a_slower_case_is_named_in_every_report(project):
    project.plant(SLEEP, when="size == (5, 5)")
    output = project("bench", "my.py:resize", "--baseline", "old.py:resize", *OPTIONS, status=1)
    slow = "two/uint8-HWC-8x8-to-5x5-c3-noise"
    assert slow in output
    assert slow in (project.path / "resizecheck-out/summary.md").read_text()
    failed = ElementTree.parse(project.path / "resizecheck-out/junit.xml").findall(".//testcase[failure]")
    assert slow in [each.get("name") for each in failed]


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
    project("bench", "old.py:resize", "--baseline", "my.py:resize", *OPTIONS, "--budget", "0.1")
    assert project.results()["summary"] == {"passed": 3, "failed": 0, "known": 0, "unsupported": 1}
    project.plant("raise NotImplementedError", when="True")
    assert "nothing was compared" in project(
        "bench", "old.py:resize", "--baseline", "my.py:resize", *OPTIONS, status=2
    )


def test_too_little_time_is_inconclusive_and_fails_only_if_strict(project):
    arguments = ("bench", "old.py:resize", "--baseline", "old.py:resize", *OPTIONS, "--budget", "0.1")
    assert "INCONCLUSIVE" in project(*arguments)
    assert "would settle it" in project(*arguments, "--strict", status=1)


def test_the_same_library_under_another_interpreter(project):
    arguments = ("--baseline-python", sys.executable, "--matrix", "two.toml", "--budget", "0.1")
    project("bench", "pillow.box", "--dtype", "uint8", *arguments)
    assert [each["name"] for each in project.results()["backends"]] == ["pillow", "baseline pillow"]
    assert len(timing(project)["gate"]["changes"]) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["opencv.linear", "--baseline", "pillow.bilinear"], "same Spec"),
        (["opencv", "pillow", "--baseline", "pillow"], "name the one"),
        (["pillow.box", "--threads", "4096"], "cannot be timed"),
        (["pillow.box@fast"], 'environment of pillow.box "fast"'),
        (["pillow.box", "--threshold", "0.05"], "give per cent"),
        (["pillow.box", "--case", "icons"], 'Did you mean "icon"'),
        (["old.py:resize"], "--like"),
    ],
)
def test_bad_requests(project, arguments, message):
    assert message in project("bench", *arguments, status=2)


def test_concurrent_runs_all_reach_the_history_with_their_commit(project):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "first"]):
        subprocess.run([*git, *command], cwd=project.path, check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], cwd=project.path, text=True)
    runs = [project.start("bench", "old.py:resize", *OPTIONS, "--budget", "0.1", "--out", n) for n in "ab"]
    assert [run.communicate() and run.returncode for run in runs] == [0, 0]
    project.write("resizecheck-history/.killed.json.0a0a", '{"format": 1, "summ')
    project.write("resizecheck-history/damaged.json", '{"format": 1, "summ')
    output = project("history")
    assert "0 steps in 2 runs, over 2 timed cases" in output
    assert "damaged.json" in output
    assert "killed" not in output
    (project.path / "resizecheck-history/damaged.json").unlink()
    for trend in json.loads(project("history", "--json")):
        assert [point["commit"] for point in trend["points"]] == [commit[:12]] * 2


def test_pytest_benchmark_gets_the_workers_own_times(project):
    project.plant(SLEEP, when="size == (5, 5)")
    project("init", "my.py:resize", "--like", "pillow.nearest")
    pytest_ = ("-m", "pytest", "--resizecheck-bench", "--resizecheck-matrix", "two.toml")
    outcome = project.python(*pytest_, "--benchmark-save=first", "--benchmark-json=times.json")
    assert outcome.returncode == 0, outcome.stdout
    fast, slow = (
        each["stats"] for each in json.loads((project.path / "times.json").read_text())["benchmarks"]
    )
    assert fast["min"] < 0.002 <= slow["min"]

    project.plant("time.sleep(0.02)", when="True")
    outcome = project.python(*pytest_, "--benchmark-compare", "--benchmark-compare-fail=min:50%")
    assert "has failed PercentageRegressionCheck" in outcome.stdout + outcome.stderr

    project.plant("y = y ^ 1", when="size == (5, 5)")
    outcome = project.python(*pytest_, "-n", "1", "--benchmark-enable")
    assert "1 failed, 1 passed" in outcome.stdout
    assert "Median" not in outcome.stdout
