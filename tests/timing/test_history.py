"""`history`, as a user runs it."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from bench_project import OPTIONS

(STORED,) = (Path(__file__).parents[1] / "conformance/results/stored/history").glob("*.json")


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
    assert "in 2 runs, over 2 timed cases" in output
    assert "damaged.json" in output
    assert "killed" not in output
    (project.path / "resizecheck-history/damaged.json").unlink()
    for trend in json.loads(project("history", "--json")):
        assert [point["commit"] for point in trend["points"]] == [commit[:12]] * 2


def write_history(project, slowdowns, cores=None):
    """Write one run for each slowdown, from a run that a release stored."""
    for day, slowdown in enumerate(slowdowns, 1):
        results = json.loads(STORED.read_text())
        timing = results["timing"]
        timing["time"], timing["commit"] = f"2020-01-{day:02}T00:00:00+00:00", f"c{day}"
        timing["machine"]["cores"] = cores[day - 1] if cores else 2
        for each in timing["measurements"]:
            each["seconds"] = each["ratio"] = {"value": slowdown}
        project.write(f"resizecheck-history/202001{day:02}.json", json.dumps(results))


def is_green(project):
    return '<header class="passed">' in (project.path / "resizecheck-out/history.html").read_text()


@pytest.mark.parametrize(
    ("slowdowns", "cores", "said"),
    [
        ([1] * 6, None, "No steps"),
        ([1, 1, 2, 1, 1, 1], None, "No steps"),
        ([1] * 5 + [2], None, "was slower (+100.0%) at commit c6"),
        ([1, 2], None, "was slower (+100.0%) at commit c2"),
        ([1] * 4 + [2] * 2, None, "got slower (+100.0%) at commit c5"),
        ([1] * 3, None, "Too few runs to tell"),
        ([1] * 5 + [2], [2] * 5 + [4], "Too few runs to tell"),
    ],
)
def test_it_is_green_only_if_a_change_would_have_shown(project, slowdowns, cores, said):
    write_history(project, slowdowns, cores)
    output = project("history")
    assert said in output
    assert is_green(project) == ("No steps" in output) == (said == "No steps")


def test_a_run_that_cannot_be_read_is_not_green(project):
    write_history(project, [1] * 6)
    project.write("resizecheck-history/20200107.json", "{")
    assert "No steps" not in project("history")
    assert not is_green(project)


def test_an_error_leaves_no_older_page(project):
    write_history(project, [1] * 6)
    project("history")
    shutil.rmtree(project.path / "resizecheck-history")
    project("history", status=2)
    assert not (project.path / "resizecheck-out/history.html").exists()
