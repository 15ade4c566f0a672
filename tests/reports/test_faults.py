"""What goes wrong around a run gives a clear error, and leaves earlier results and other files whole."""

import resource
import signal
import subprocess
import time

import pytest

GATE = ("run", "my.py:resize", "--like", "pillow.nearest", "--matrix", "tiny.toml")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def limited_to(size):
    """No file may grow past this, which is how a full disk looks to a writer."""

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return limit


def test_a_disk_that_fills_while_results_are_written_keeps_the_earlier_ones_aside(project):
    project.plant()
    project.gate()
    earlier = contents(project.path / "resizecheck-out")
    project.plant("print('x' * 1900); y = y ^ 1", when="True")
    project.write("tiny.toml", '[[family]]\naxis = "1..30 -> 1..30"\nother = "1->1"')
    run = project.start(*GATE, preexec_fn=limited_to(1 << 20))
    assert "error: cannot write resizecheck-out/results.json: File too large." in run.communicate()[0]
    assert run.returncode == 2
    assert contents(project.path / "resizecheck-out/.previous") == {f"{k}.old": v for k, v in earlier.items()}
    assert "File too large" in project.results()["aborted"]


def test_no_room_for_the_shared_arrays_is_a_clear_error(project):
    project.plant()
    run = project.start(*GATE, preexec_fn=limited_to(1 << 16))
    output = run.communicate()[0]
    assert (run.returncode, "Traceback" in output) == (2, False)
    assert "File too large" in output


@pytest.mark.parametrize("name", ["results.json", "report.html", "summary.md", "junit.xml"])
def test_a_file_of_the_users_own_is_never_replaced(project, name):
    project.plant()
    project.write(name, "mine")
    assert f"{name} was not written by resizecheck" in project.gate("--out", ".", status=2)
    assert (project.path / name).read_text() == "mine"


def test_a_second_run_into_the_same_folder_is_refused_until_the_first_has_gone(project):
    project.plant("open('started', 'w').close(); time.sleep(60)")
    with project.start(*GATE) as first:
        while not (project.path / "started").exists():
            assert first.poll() is None
            time.sleep(0.02)
        assert "another run is writing" in project.gate(status=2)
        first.kill()
    project.plant()
    project.gate()


def test_an_ascii_terminal(project):
    project.plant("y[0, 0, 0] ^= 9")
    arguments = [*project.command, *GATE, "--policy", "absolute:1"]
    outcome = subprocess.run(
        arguments, cwd=project.path, capture_output=True, env={"PYTHONIOENCODING": "ascii"}
    )
    assert (outcome.returncode, outcome.stderr) == (1, b"")
