"""A kernel that hangs or crashes on every case fails soon, and nothing that was judged is lost."""

import signal
import time

import pytest
import resizecheck
from resizecheck.conformance.run import chunks


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_profile_that_always_hangs_is_given_up_and_the_others_run(project, monkeypatch, jobs):
    monkeypatch.setattr(chunks, "LONGEST_FATAL_STREAK", 0.1)
    monkeypatch.chdir(project.path)
    project.plant("time.sleep(60)", when="True", name="hangs.py")
    project.plant()
    results = resizecheck.run(
        "hangs.py:resize",
        "my.py:resize",
        like="pillow.nearest",
        cases=["unit", "to-one"],
        timeout=1,
        jobs=jobs,
    )
    assert (results.stopped, results.exit_status) == ("gave-up", 1)
    assert {each.finding.kind for each in results.failures} == {"hang"}
    assert 2 <= results.summary.failed <= 2 * jobs
    assert results.profiles[1].counts.passed > 250


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_interrupt_keeps_the_failures_of_an_unfinished_chunk(project, jobs):
    # The first call crashes. Once the run has gone on to the next, that one waits to be interrupted.
    fault = "os.path.exists('crashed') or (open('crashed', 'w').close(), os.abort()); "
    fault += "open('waiting', 'w').close(); time.sleep(60)"
    project.plant(fault, when="size == (4, 1)")
    project.write("m.toml", '[[family]]\naxis = "1..6 -> 1"\nother = "3->4"\n[[family]]\naxis = "2->3"')
    run = project.start("run", "my.py:resize", "--like", "pillow.nearest", "--matrix", "m.toml", "-j", jobs)
    while not (project.path / "waiting").exists():
        assert run.poll() is None
        time.sleep(0.02)
    run.send_signal(signal.SIGTERM)
    run.communicate()
    assert run.returncode == 130
    assert [each["finding"]["kind"] for each in project.results()["failures"]] == ["crash"]


def test_hangs_between_right_results_add_up(project, monkeypatch):
    monkeypatch.setattr(chunks, "MOST_FATAL_SECONDS", 1.5)
    monkeypatch.chdir(project.path)
    project.plant("time.sleep(60)", when="size[1] == 3")
    results = resizecheck.run("my.py:resize", like="pillow.nearest", matrix="tiny.toml", timeout=1, jobs=1)
    assert results.stopped == "gave-up"
    assert results.summary.passed
    assert results.summary.failed <= 2
