import subprocess
import sys

import pytest
import resizecheck
from resizecheck.backends import catalog
from resizecheck.conformance.judge.known import read_entries
from resizecheck.conformance.matrix.definition import builtin_matrices

ENTRIES = [
    pytest.param(entry, id=f"{name}-{entry.name}")
    for name in catalog.builtin_names()
    for path in catalog.builtin(name).known_failures
    for entry in read_entries(path)
]
FOUND_UNAIDED = {
    "reference": set(),
    "torch": {"width-1-repeats-row"},
    "pillow": {"box-loses-pixel"},
    "opencv": {"area-drops-slivers", "area-mixed-directions"},
}
UPSTREAM = [
    name
    for name in builtin_matrices()
    if name not in ("quick", "full", "size-pairs", "torch-uint8-antialias")
]


def has_avx2():
    return "avx2" in resizecheck.reference.instruction_sets()


def new_failures(results):
    return [(each.profile, each.id, each.finding.message) for each in results.failures if not each.known][:10]


@pytest.mark.parametrize("name", catalog.builtin_names())
def test_quick_passes_and_finds_the_known_defects(name):
    # A long test, below, takes every profile of the reference.
    some = [f"reference.{each}" for each in ("pillow.bicubic-alpha", "torch.nearest", "opencv.lanczos4")]
    results = resizecheck.run(*some if name == "reference" else [name], jobs=1)
    assert new_failures(results) == []
    assert min(profile.counts.ran for profile in results.profiles) >= 5000
    assert {entry.name for entry in results.known if entry.matched} >= FOUND_UNAIDED[name]
    if has_avx2():  # the others lie in the libraries' vector code
        assert results.stale == []


@pytest.mark.parametrize("entry", ENTRIES)
def test_each_known_failure_shows_without_resizecheck(entry):
    outcome = subprocess.run([sys.executable, "-c", entry.reproduce], capture_output=True, text=True)
    if not outcome.returncode and not has_avx2():
        pytest.skip("the defect lies in vector code that this machine does not run")
    due = entry.message or "AssertionError"
    assert outcome.returncode < 0 if "crash" in entry.kinds and not outcome.stderr else due in outcome.stderr


@pytest.mark.parametrize("matrix", UPSTREAM)
def test_the_upstream_matrices_pass(matrix):
    results = resizecheck.run(*catalog.builtin_names(), matrix=matrix, jobs=1)
    assert new_failures(results) == []
    assert {each.backend for each in results.profiles if each.counts.passed} >= {"reference", "torch"}


@pytest.mark.full
def test_torch_differs_from_pillow_only_as_recorded():
    results = resizecheck.run("torch", matrix="torch-uint8-antialias")
    assert new_failures(results) == []
    assert {each.check for each in results.failures} == {"pillow"}


@pytest.mark.full
def test_every_profile_of_the_reference_passes():
    assert new_failures(resizecheck.run("reference")) == []
