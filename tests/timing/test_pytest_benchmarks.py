"""The timing matrix under pytest-benchmark."""

import json

from bench_project import SLEEP

PYTEST = ("-m", "pytest", "--resizecheck-bench", "--resizecheck-matrix", "two.toml")


def test_pytest_benchmark_gets_the_workers_own_times(project):
    project.plant(SLEEP, when="size == (5, 5)")
    project("init", "my.py:resize", "--like", "pillow.nearest")
    outcome = project.python(*PYTEST, "--benchmark-save=first", "--benchmark-json=times.json")
    assert outcome.returncode == 0, outcome.stdout
    fast, slow = (
        each["stats"] for each in json.loads((project.path / "times.json").read_text())["benchmarks"]
    )
    assert fast["min"] < 0.002 <= slow["min"]

    project.plant("time.sleep(0.02)", when="True")
    outcome = project.python(*PYTEST, "--benchmark-compare", "--benchmark-compare-fail=min:50%")
    assert "has failed PercentageRegressionCheck" in outcome.stdout + outcome.stderr

    project.plant("y = y ^ 1", when="size == (5, 5)")
    outcome = project.python(*PYTEST, "-n", "1", "--benchmark-enable")
    assert "1 failed, 1 passed" in outcome.stdout
    assert "Median" not in outcome.stdout


def test_known_failures_are_timed_and_excused_as_on_the_command_line(project):
    project.plant("y[0, 0, 0] ^= 1", when="size == (5, 5)")
    project("init", "my.py:resize", "--like", "pillow.nearest")
    project("run", "--matrix", "two.toml", status=1)
    project("accept")
    project("bench", "--matrix", "two.toml", "--budget", "0.1")
    outcome = project.python(*PYTEST, "--benchmark-json=times.json")
    assert (outcome.returncode, "1 passed, 1 xfailed" in outcome.stdout) == (0, True), outcome.stdout
    assert len(json.loads((project.path / "times.json").read_text())["benchmarks"]) == 2

    project.plant("y = y ^ 128", when="size == (5, 5)")
    project("bench", "--matrix", "two.toml", "--budget", "0.1", status=1)
    assert project.python(*PYTEST).returncode == 1
