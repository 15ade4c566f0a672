"""Declarations that depend on a library's release, errors of our own adapters, and the names of profiles."""

import numpy as np
import pytest
import resizecheck
from resizecheck.backends import catalog
from resizecheck.backends.releases import is_in_range, side_of
from resizecheck.reference import InputError

CONFIG = """
matrix = "tiny.toml"

[backends.mine]
function = "my.py:resize"
library = "scaler"
env.PYTHONPATH = "."
like = "pillow.nearest"
tested = ["2.4.1", "2.0"]
known_failures = "own.toml"
supports = [{ dtypes = "uint8", versions = "<2.3" }, { dtypes = ["uint8", "float32"], versions = ">=2.3" }]
profiles = { old = {}, new = { versions = ">=2.2" } }
"""
ENTRY = """
[[known]]
name = "one-off"
reason = "It adds 1."
versions = ">=2.0,<2.4"
when = "out_w == 3 and in_w == 4"
max_error = 1
"""


def run_release(project, version, *arguments, fault="pass", status=0):
    project.plant(fault)
    project.write("scaler.py", f"__version__ = {version!r}")
    project.write("own.toml", ENTRY)
    project.write("resizecheck.toml", CONFIG)
    return project("run", "-j", 1, *arguments, status=status)


@pytest.mark.parametrize(
    ("version", "versions", "expected"),
    [
        ("2.8.0+cu128", ">=2.8,<2.9", True),
        ("2.12.0.dev20260301", ">=2.12", True),
        ("5.0.0-pre", "<5", False),
        ("4.10.0", ">=4.9", True),
        ("2026.5.1-20965-abcdef-releases/2026/5", "==2026.5.*", True),
        ("3.0.0rc1", ">=3.0.0rc2", False),
        ("unknown", ">=0", False),
        (None, ">=0", False),
    ],
)
def test_a_version_is_compared_by_its_release(version, versions, expected):
    assert is_in_range(version, versions) is expected


def test_patch_releases_count_as_tested():
    sides = [side_of(each, ("4.10.0", "5.1.0")) for each in ("4.9.9", "4.10.0", "5", "5.1.7", "5.2.0", None)]
    assert sides == ["older", "", "", "", "newer", ""]


def test_what_a_release_lacks_is_unsupported_and_never_passed(project):
    output = run_release(project, "2.1.0")
    old, new = project.results()["profiles"]
    assert "UNTESTED" not in output
    assert old["counts"]["passed"] == 30 - old["unsupported"]["it needs a release >=2.3"] > 0
    assert (new["counts"]["passed"], new["counts"]["unsupported"]) == (0, 30)
    assert "it needs a release >=2.2" in run_release(project, "2.1.0", "mine.new", status=2)


def test_a_case_runs_if_any_table_of_the_release_takes_it(project):
    output = run_release(project, "3.0")
    assert project.results()["summary"] == {"passed": 60, "failed": 0, "known": 0, "unsupported": 0}
    assert output.count("UNTESTED") == 1
    assert "mine 3.0 is newer than the releases that its profiles were tested on (2.0 to 2.4.1)" in output


def test_an_entry_ends_with_its_range_and_covers_older_releases_only_within_its_bounds(project):
    one_off, worse = "y[0, 0, 0] ^= 1", "y[0, 0, 0] ^= 64"
    as_bytes = ("mine.old", "--dtype", "uint8")
    assert "1.9 is older" in run_release(project, "1.9", *as_bytes, fault=one_off)
    assert project.results()["summary"]["known"] == 1
    run_release(project, "1.9", *as_bytes, fault=worse, status=1)
    run_release(project, "2.4.0", *as_bytes, fault=one_off, status=1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('library = "scaler"', "", "declares no `library`"),
        ('">=2.2"', '"2.2"', "versions must be a range"),
        ('"2.0"]', '"latest"]', "tested must list releases"),
    ],
)
def test_a_range_that_could_have_no_effect_is_refused(project, old, new, message):
    project.plant()
    project.write("resizecheck.toml", CONFIG.replace(old, new))
    with pytest.raises(InputError, match=message):
        resizecheck.run(config=project.path / "resizecheck.toml")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("del cv2.INTER_NEAREST_EXACT", "resizecheck's own adapter failed"),
        ("cv2.INTER_NEAREST_EXACT = 99", "the library resized nothing, and raised on 100 calls"),
    ],
)
def test_an_adapter_that_does_not_suit_the_release_is_one_error(project, monkeypatch, change, cause):
    project.write("other/sitecustomize.py", f"import cv2\n{change}")
    monkeypatch.setenv("PYTHONPATH", str(project.path / "other"))
    output = project("run", "opencv.nearest-exact", "opencv.cubic", "--case", "unit", "-j", 1, status=2)
    assert output.count(f"opencv.nearest-exact was not judged: {cause}") == 1
    assert project.results()["summary"]["failed"] == 0
    assert "PASS opencv.cubic" in output


def test_a_profile_from_documentation_can_be_named_but_never_passes(project):
    project.plant()
    assert "taken from its documentation" in project("run", "matlab.nearest", "-j", 1, status=2)
    output = project("run", "my.py:resize", "--like", "matlab.nearest", "--matrix", "tiny.toml", "-j", 1)
    assert "matlab.nearest is taken from documentation" in output


def test_matlab_mirrors_the_edge_and_rounds_a_size_up():
    # Output 0 lies at -1/4. Its taps weigh -3, 29, 111 and -9 over 128, and the first reads pixel 1.
    row = np.array([[0.0, 128, 0, 0, 0]])
    assert resizecheck.resize(row, (1, 10), spec="matlab.bicubic")[0, 0] == pytest.approx(-12)
    assert resizecheck.resize(row, scale=(1, 0.25), spec="matlab.bicubic").shape == (1, 2)


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("torchvison.bilinear", "torchvision.bilinear"),
        ("torchvision.bilnear", "torchvision.bilinear"),
        ("PIL.bicubic", "pillow.bicubic"),
        ("cv2.area", "opencv.area"),
    ],
)
def test_a_misspelt_profile_is_corrected_within_its_library(name, meant):
    with pytest.raises(InputError, match=f'Did you mean "{meant}"'):
        catalog.find_profile(name)


@pytest.mark.parametrize("name", ["kornia.bilinear", "torchaudio.bilinear"])
def test_no_library_stands_in_for_another(name):
    with pytest.raises(InputError, match="identify") as raised:
        catalog.find_profile(name)
    assert "Did you mean" not in str(raised.value)
    assert catalog.find_spec("torchvision.bilinear") != catalog.find_spec("torch.bilinear")
