"""The reference backend, and the run of everything. tests/libraries has each library by itself."""

import pytest
import resizecheck
from resizecheck.backends import catalog

CORE = ["reference", "opencv", "pillow", "torch"]


def new_failures(results):
    return [(each.profile, each.id, each.finding.message) for each in results.failures if not each.known][:10]


def test_the_reference_passes():
    # A long test, below, takes every profile and the large jobs.
    some = [f"reference.{each}" for each in ("pillow.bicubic-alpha", "torch.nearest", "opencv.lanczos4")]
    results = resizecheck.run(*some, matrix="small", jobs=1)
    assert new_failures(results) == []
    assert min(profile.counts.ran for profile in results.profiles) >= 5000


@pytest.mark.parametrize(
    ("matrix", "libraries"),  # Pillow and OpenCV take none of the other two's layouts
    [("tvm-coordinates", []), ("megengine-branches", ["opencv", "pillow"]), ("paddle-interpolate", [])],
)
def test_the_upstream_matrices_pass(matrix, libraries):
    results = resizecheck.run("reference", *libraries, matrix=matrix, jobs=1)
    assert new_failures(results) == []
    assert "reference" in {each.backend for each in results.profiles if each.counts.passed}


def test_a_library_that_is_absent_is_skipped_and_lends_the_reference_no_profiles(project):
    results = resizecheck.run("builtin", matrix=project.path / "tiny.toml", jobs=1)
    status = {each.name: each.status for each in results.backends}
    assert set(status) == set(catalog.builtin_names())
    assert [status[name] for name in (*CORE, "megengine")] == ["ran"] * len(CORE) + ["not-installed"]
    assert not [each.name for each in results.profiles if "megengine" in each.name]
    assert new_failures(results) == []


@pytest.mark.full
def test_torch_differs_from_pillow_only_as_recorded():
    results = resizecheck.run("torch", matrix="torch-uint8-antialias")
    assert new_failures(results) == []
    assert {each.check for each in results.failures} == {"pillow"}


@pytest.mark.full
def test_the_largest_cases_find_the_defects_that_quick_cannot():
    names = ["opencv.area", "torch.bilinear", "torch.bilinear-aa", "torch.bicubic"]
    results = resizecheck.run(*names, matrix="full", cases=["very-long", "photos"])
    assert new_failures(results) == []
    found = {entry.name for entry in results.known if entry.matched}
    assert found >= {"area-sum-overflows", "floor-taken-in-float32", "uint8-huge-ratio-darkens"}


@pytest.mark.full
def test_every_profile_of_the_reference_passes():
    names = {profile.spec: profile.name for profile in catalog.builtin("reference").profiles}
    assert new_failures(resizecheck.run(*names.values())) == []
