"""No mode of the gate is looser than it says: laws that hold for every wrong resizer."""

import csv
import re
from contextlib import chdir

import numpy as np
import pytest
import resizecheck
from planted import WRONG
from resizecheck.conformance.results.files import read_results
from resizecheck.frontends import gate
from resizecheck.reference import parse_layout
from scenes import Scene, failed, kinds_of

# Each of these takes the place of the wrong resizer on some calls.
RIGHT = "import twin; return twin.resize(ARGUMENTS)"
RAISES = "raise NameError('oops')"
BLANK = "y = before(ARGUMENTS); return np.zeros_like(y) if y.any() else np.full_like(y, 100)"
BLANK_FOR_NO_OUTPUT = "return np.zeros({shapes}[array.shape, tuple(size)], array.dtype)"
# The other kinds show only in how a call behaves, which `verify` and `assert_resized` never see.
KINDS_IN_VALUES = ("values", "non-finite")
KINDS_IN_AN_ARRAY = (*KINDS_IN_VALUES, "shape", "dtype")
# What a reproducer prints as it fails, by the kind of fault.
SCRIPT_ERRORS = {
    **dict.fromkeys((*KINDS_IN_AN_ARRAY, "input-changed", "unrepeatable"), "AssertionError"),
    "crash": "Fatal Python error|it ended the process",
    "hang": "Timeout",
    "memory": "MemoryError",
    "exception": "ValueError",
    "not-implemented": "NotImplementedError",
}


@pytest.fixture(scope="module", params=WRONG, ids=lambda entry: entry.name)
def prepared(request, tmp_path_factory):
    scene = Scene(request.param, tmp_path_factory.mktemp("zoo"))
    with scene.executor:
        yield scene, scene.run()


@pytest.fixture
def scene(prepared):
    prepared[0].plant()
    return prepared[0]


@pytest.fixture
def results(prepared):
    """What the run loop finds with its default settings."""
    return prepared[1]


@pytest.fixture
def saved(scene, results):
    """What `resizecheck run` writes to the folder `out`, which has the causes too."""
    if not (scene.folder / "out").exists():
        assert scene.command("run", "-j1", "--out", "out") == 1
    stored = read_results(scene.folder / "out")
    assert failed(stored) == failed(results)
    return stored


def test_it_fails_for_its_own_kind_of_reason(scene, results):
    assert results.summary.ran == len(scene.cases)
    assert kinds_of(results) == {scene.entry.kind}


def test_what_fails_by_default_fails_exact(scene, results):
    assert failed(results) <= failed(scene.run(policy="exact"))


def test_what_fails_like_fails_against_a_right_twin(scene, results):
    assert failed(results) <= failed(scene.run(against="twin.py:resize"))


@pytest.mark.starts_processes
def test_pytest_agrees_with_run(scene, results, monkeypatch):
    monkeypatch.setattr(gate, "CALLS_FOR_ONE_FAMILY", 0)  # only the verdicts are compared
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
    options = ["-q", "-p", "no:cacheprovider", "--resizecheck-out=pytest-out"]
    with chdir(scene.folder):
        status = pytest.main(options)
    found = read_results(scene.folder / "pytest-out")
    assert (status, failed(found), found.summary) == (1, failed(results), results.summary)


def test_verify_agrees_with_run(scene, results):
    entry = scene.entry
    if entry.kind not in KINDS_IN_VALUES:
        pytest.skip(f"a file of outputs cannot show a fault of the kind {entry.kind}")
    if any(case.view != "contiguous" or case.scale for case in scene.cases):
        pytest.skip("its cases have views or scale factors, which are not exported")
    options = ["--like", entry.like, "--dtype", entry.dtype, "--layout", entry.layout]
    if entry.channels:
        options += ["--channels", ",".join(map(str, entry.channels))]
    assert scene.command("export", "vectors", *options) == 0
    vectors = scene.folder / "vectors"
    rows = csv.DictReader((vectors / "cases.csv").read_text().splitlines())
    assert [row["id"] for row in rows] == [case.id for case in scene.cases]
    assert (vectors / "inputs.bin").read_bytes() == b"".join(x.tobytes() for _, x, _ in scene.trials)
    found = set()
    # A target may be given its input at either alignment.
    for call in range(max(len(outputs) for _, _, outputs in scene.trials)):
        stored = (outputs[min(call, len(outputs) - 1)].tobytes() for _, _, outputs in scene.trials)
        (vectors / "outputs.bin").write_bytes(b"".join(stored))
        assert scene.command("verify", "vectors", "--out", "verified") in (0, 1)
        found |= failed(read_results(scene.folder / "verified"))
    assert found == failed(results)


def test_assert_resized_agrees_with_run(scene, results):
    entry = scene.entry
    if entry.kind not in KINDS_IN_AN_ARRAY:
        pytest.skip(f"an input and an output cannot show a fault of the kind {entry.kind}")
    found = set()
    for case, source, outputs in scene.trials:
        lengths = {"scale": case.scale} if case.scale else {"size": case.size}
        # A worker does not hand back a result of the wrong shape or dtype.
        for output in outputs or [scene.function(np.array(source), case.size)]:
            try:
                resizecheck.assert_resized(source, output, entry.like, entry.layout, **lengths)
            except AssertionError:
                found.add(case.id)
    assert found == failed(results)


@pytest.mark.starts_processes
def test_after_accept_it_passes_and_a_second_fault_fails(scene, saved):
    known, mended = scene.folder / "accepted.toml", []
    if scene.command("accept", "out", "--to", known.name) != 0:
        # A function that is right on no case is not accepted, so this one is made right on the first.
        assert not saved.summary.passed
        assert not known.exists()
        mended = [(RIGHT, scene.cases[:1])]
        scene.plant(*mended)
        assert scene.command("run", "-j1", "--out", "partly") == 1
        assert scene.command("accept", "partly", "--to", known.name) == 0
    alone = scene.run(known_failures=(known,))
    assert (failed(alone), alone.exit_status) == (set(), 0)
    cases = [each.case for each in alone.failures]
    shapes = {(c.shape, c.size): parse_layout(c.layout).shape(c.batch, c.channels, c.size) for c in cases}
    blank = BLANK if scene.entry.kind in KINDS_IN_VALUES else BLANK_FOR_NO_OUTPUT.format(shapes=shapes)
    for second_fault in (RAISES, blank):
        scene.plant(*mended, (second_fault, cases))
        assert failed(scene.run(known_failures=(known,))) & {case.id for case in cases}, second_fault


@pytest.mark.starts_processes
def test_its_reproducers_fail_until_it_is_mended(scene, saved):
    scripts = [scene.folder / "out" / "repro" / f"{cause.name}.py" for cause in saved.causes]
    assert scripts
    for script in scripts:
        outcome = scene.run_script(script)
        assert outcome.returncode != 0
        assert re.search(SCRIPT_ERRORS[scene.entry.kind], outcome.stderr), outcome.stderr
    scene.mend()
    for script in scripts:
        outcome = scene.run_script(script)
        assert (outcome.returncode, outcome.stdout) == (0, "ok\n"), outcome.stderr
