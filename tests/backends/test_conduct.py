"""Whatever a backend does costs one case, and nothing is left behind."""

import os
import signal
import subprocess
import sys
import time
import venv
from pathlib import Path

import numpy
import psutil
import pytest
import resizecheck
from resizecheck.backends.transport import memory

FAULTS = {
    "import ctypes; ctypes.string_at(0)": "crash",
    "os._exit(3)": "crash",
    "os.kill(os.getpid(), 9)": "crash",
    "import ctypes; ctypes.string_at(x.ctypes.data + x.nbytes, 1)": "crash",
    "import ctypes; ctypes.string_at(x.ctypes.data - 1, 1)": "crash",
    "time.sleep(600)": "hang",
    "np.empty(1 << 50)": "memory",
    "sys.exit(0)": "exception",
    "input()": "exception",
    "raise NotImplementedError": "not-implemented",
    "x[0, 0, 0] ^= 1": "input-changed",
    "y = y + np.frombuffer(os.urandom(y.size), np.uint8).reshape(y.shape)": "unrepeatable",
    "y = y.swapaxes(0, 1)": "shape",
    "y = y.tolist()": "shape",
    "y = y.astype(np.int16)": "dtype",
    "y[0, 0, 0] ^= 1": "value",
}


@pytest.mark.parametrize(("fault", "kind"), FAULTS.items())
def test_a_fault_costs_one_case(project, fault, kind):
    project.plant(fault)
    project.gate(*(["--timeout", 3] if kind == "hang" else []), status=1)
    results = project.results()
    assert results["summary"] == {"passed": 29, "failed": 1, "known": 0, "unsupported": 0}
    assert results["failures"][0]["finding"]["kind"] == kind


def test_an_exception_that_breaks_the_process_costs_only_its_own_cases(project):
    """As a bad access on a GPU does. The five lie in a row, so new workers meet one at their first call."""
    project.plant(
        "globals()['broken'] = 1; raise RuntimeError", when="x.shape[1] == 4 or 'broken' in globals()"
    )
    project.gate(status=1)
    assert [each["case"]["source"][1] for each in project.results()["failures"]] == [4] * 5


def test_an_ordinary_exception_does_not_cost_a_new_worker(project):
    project.plant("print(os.getpid()); raise RuntimeError", when="x.shape[1] == 4")
    project.gate(status=1)
    assert len({each["printed"] for each in project.results()["failures"]}) == 1


@pytest.fixture
def little_memory(project, monkeypatch):
    """Give this test's workers 300 MiB, which they share with no other test's."""
    monkeypatch.setattr(memory, "budget_bytes", lambda: 300 << 20)
    monkeypatch.setattr(memory, "RUN_PID", os.getpid())
    monkeypatch.setattr(memory, "INTERVAL_SECONDS", 0.05)
    monkeypatch.chdir(project.path)


@pytest.mark.usefixtures("little_memory")
def test_a_worker_that_keeps_taking_memory_is_stopped(project):
    project.plant("hoard = np.ones(400 << 20, np.uint8); time.sleep(600)")
    results = resizecheck.run("my.py:resize", like="pillow.nearest", matrix="tiny.toml")
    assert (results.summary.passed, [each.finding.kind for each in results.failures]) == (29, ["memory"])
    assert results.causes[0].labels[0] == "conduct:memory"


def causes_of_a_leak(project, mebibytes, seconds, when):
    """More than the budget leaks within one batch, so its end tells of that if no measurement has."""
    project.plant(f"kept.append(np.ones({mebibytes} << 20, np.uint8)); time.sleep({seconds})", when=when)
    project.write("my.py", "kept = []\n" + (project.path / "my.py").read_text())
    results = resizecheck.run("my.py:resize", like="pillow.nearest", matrix="tiny.toml")
    return [cause.labels for cause in results.causes]


@pytest.mark.usefixtures("little_memory")
@pytest.mark.parametrize("leak", [(50, 0.15, "x.shape[1] == 4"), (6, 0, "True")], ids=["slow", "fast"])
def test_a_leak_is_not_blamed_on_the_case_that_was_running(project, leak):
    assert causes_of_a_leak(project, *leak) == [("conduct:leak",)]


@pytest.mark.usefixtures("little_memory")
def test_a_leak_is_not_blamed_on_a_case_while_another_worker_holds_the_memory(project):
    """A case leaks 160 MiB, which is more than its worker's share but less than the budget."""
    holds = [sys.executable, "-c", "held = b'x' * (200 << 20); print(flush=True); open(0).read()"]
    with subprocess.Popen(
        holds, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
    ) as other:
        other.stdout.readline()
        assert causes_of_a_leak(project, 80, 0.2, "x.shape[1] == 4 and size[1] < 3") == [("conduct:leak",)]


def test_a_call_that_fails_two_checks_has_one_cause(project):
    project.plant("raise ValueError")
    checks = 'check = [{ name = "near", policy = "derived" }, { name = "same", policy = "exact" }]'
    project.write("tiny.toml", (project.path / "tiny.toml").read_text() + checks)
    assert project.gate(status=1).count("It raises ValueError") == 1
    (cause,) = project.results()["causes"]
    assert [each["cause"] for each in project.results()["failures"]] == [cause["name"]] * cause["count"]


def test_what_is_printed_is_shown_only_with_its_failure(project):
    project.plant("print('look \\x1b[2J here'); os.write(1, b'raw \\xff'); y[0, 0, 0] ^= 1")
    with (project.path / "my.py").open("a") as file:
        file.write("print('loading')\n")
    output = project.gate(status=1)
    assert "look \\x1b[2J here" in output
    assert "raw" in output
    assert "\x1b" not in output
    assert "loading" not in output


def test_a_transposed_result_gets_a_hint(project):
    project.plant("y = y.swapaxes(0, 1)")
    assert "transposed: size comes as (H, W)" in project.gate(status=1)


def test_a_refusal_comes_with_the_line_that_excuses_it(project):
    project.write("tiny.toml", '[[family]]\naxis = "1..6 -> 3"\nchannels = "1..4"')
    project.plant("raise NotImplementedError", when="x.shape[2] < 3")
    assert "channels = [3, 4, 5]" in project.gate(status=1)  # it tries a count beyond the matrix too
    assert "12 passed, 0 failed, 0 known, 12 unsupported" in project.gate("--channels", "3,4")


@pytest.mark.parametrize("options", [[], ["-x"]])
def test_if_every_call_is_refused_no_case_ran(project, options):
    project.plant("raise NotImplementedError", when="True")
    assert "no case ran" in project.gate(*options, status=2)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("import not_there", "not_there"),
        ("def (", "SyntaxError"),
        ("", "resize"),
        ("import os; os.abort()", "signal 6"),
    ],
)
def test_a_backend_that_will_not_load(project, text, expected):
    project.write("my.py", text)
    assert expected in project.gate(status=2)


def test_alignment_and_padding_are_honoured(project):
    project.plant(
        "assert x.ctypes.data % 64 == 0; import ctypes; ctypes.string_at(x.ctypes.data + x.nbytes, 16)",
        "True",
    )
    project.write(
        "resizecheck.toml",
        """
        matrix = "tiny.toml"
        [backends.mine]
        function = "my.py:resize"
        like = "pillow.nearest"
        supports = { alignment = 64, padding = 16 }
        """,
    )
    assert "30 passed" in project("run")


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopping_a_run_leaves_nothing_running(project, jobs, stop):
    project.plant("open('waiting', 'w').close(); time.sleep(600)", when="x.shape[1] == 100 and size[1] == 43")
    # Tests that were started in the background have inherited an ignored SIGINT.
    in_a_terminal = {
        "start_new_session": True,
        "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    }
    run = project.start("run", "my.py:resize", "--like", "pillow.nearest", "-j", jobs, **in_a_terminal)
    while not (project.path / "waiting").exists():
        assert run.poll() is None, run.stdout.read()
        time.sleep(0.05)
    family = psutil.Process(run.pid).children(recursive=True)
    shared = [path for process in (psutil.Process(run.pid), *family) for path in shared_memory_of(process)]
    # A terminal sends Ctrl-C to the whole group.
    os.killpg(run.pid, stop) if stop == signal.SIGINT else run.send_signal(stop)
    output = run.communicate()[0]
    assert survivors(family) == []
    if stop != signal.SIGKILL:
        assert (run.returncode, project.results()["stopped"]) == (130, "interrupted"), output
        assert project.results()["summary"]["passed"] > 0
        assert list(filter(os.path.exists, shared)) == []


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
def test_stopping_a_run_ends_a_commands_programs_and_removes_its_files(project, stop):
    project.write("tool.sh", "setsid sleep 600 &\ntrap '' TERM\ntouch waiting\nsleep 600")
    temporary = project.path / "tmp"
    temporary.mkdir()
    run = project.start(
        *("run", "sh tool.sh {input}.raw {output}.raw", "--like", "pillow.nearest", "-j", 2),
        env=os.environ | {"TMPDIR": str(temporary)},
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL) if stop != signal.SIGKILL else None,
    )
    while not (project.path / "waiting").exists():
        assert run.poll() is None, run.stdout.read()
        time.sleep(0.05)
    family = psutil.Process(run.pid).children(recursive=True)
    assert list(temporary.glob("resizecheck*"))
    run.send_signal(stop)
    run.communicate()
    assert (survivors(family), list(temporary.glob("resizecheck*"))) == ([], [])


def shared_memory_of(process):
    try:
        files = [*process.memory_maps(), *process.open_files()]
    except psutil.NoSuchProcess:
        return []
    return [file.path for file in files if file.path.startswith("/dev/shm/")]


def survivors(processes):
    """Wait for processes to end, far longer than any load could delay them, and return those that do not."""
    for _ in range(1200):
        if not (alive := list(filter(is_alive, processes))):
            break
        time.sleep(0.05)
    return alive


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_text_that_is_not_utf_8_is_saved(project):
    project.plant("name = os.fsdecode(b'caf\\xe9'); print(name); os.write(2, b'\\xff'); raise OSError(name)")
    project.gate(status=1)
    (failure,) = project.results()["failures"]
    assert "OSError: caf\\udce9" in failure["finding"]["message"]
    assert failure["printed"] == "caf\\udce9\n\\xff"


def test_another_interpreter_needs_only_numpy(project):
    venv.create(project.path / "bare")
    packages = next((project.path / "bare").glob("lib/*/site-packages"))
    for installed in Path(numpy.__file__).parents[1].glob("numpy*"):
        (packages / installed.name).symlink_to(installed)
    project.plant("import importlib.util as u; assert not u.find_spec('resizecheck')", when="True")
    assert "30 passed" in project.gate("--python", "bare/bin/python")
    assert "opencv is not installed" in project("run", "opencv", "--python", "bare/bin/python", status=2)
    # The native scalers need no package, but they take no float64.
    unnamed = project(
        "run", "--python", "bare/bin/python", "--dtype", "float64", "--matrix", "tiny.toml", status=2
    )
    assert "no case ran" in unnamed
    assert "cannot start" in project.gate("--python", "absent/python", status=2)
