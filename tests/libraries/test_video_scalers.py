"""zimg, libyuv and swscale, on the system's shared libraries. Their tox environments run all of `quick`."""

import subprocess
import sys
from importlib import import_module

import numpy as np
import pytest
import resizecheck
from resizecheck.backends import catalog
from resizecheck.conformance.known.entries import read_entries

NAMES = ["zimg", "libyuv", "swscale"]
ENTRIES = {name: read_entries(catalog.builtin(name).known_failures[0]) for name in NAMES}
# Every profile takes the first families. With the profiles and families that follow, they show every defect.
FOR_ALL = ["to-one", "video-ratios"]
# Each run's profiles, and its families or cases.
FOR_SOME = {
    "zimg": [(["point", "bilinear"], ["windows", "nan"])],
    "libyuv": [(["bilinear", "point-uv"], ["unit", "whole-ratios"])],
    "swscale": [
        (["bicubic-chroma-left"], ["huge-ratios", "patterns"]),
        (["lanczos"], ["taps/uint16-CHW-232x1-to-7x9-c5-noise@accurate"]),
        (["lanczos"], ["small/uint16-HW-4x12-to-14x13-c1-binary@accurate"]),
        # A tap is trimmed here that weighs just under the limit, in a row that sums to well under 1.
        (["bilinear"], ["seams/uint16-CHW-334x20-to-257x10-c3-binary@accurate"]),
    ],
}


def has_avx2():
    return "avx2" in resizecheck.reference.instruction_sets()


def passing_run(*names, **options):
    results = resizecheck.run(*names, jobs=1, **options)
    assert [
        (each.profile, each.id, each.finding.message) for each in results.failures if not each.known
    ] == []
    assert all(each.counts.ran for each in results.profiles)
    return results


def current_entries(name, version):
    return [entry for entry in ENTRIES[name] if entry.covers_version(version)]


@pytest.mark.parametrize("name", NAMES)
def test_a_part_of_quick_passes_and_finds_every_known_defect(name):
    runs = [passing_run(name, cases=FOR_ALL)]
    runs += [passing_run(*(f"{name}.{p}" for p in some), cases=cases) for some, cases in FOR_SOME[name]]
    found = {entry for results in runs for failure in results.failures for entry in failure.known}
    if has_avx2():  # some defects lie in vector code
        current = current_entries(name, runs[0].backends[0].version)
        assert found >= {entry.name for entry in current if not entry.machine_dependent}


@pytest.mark.parametrize("name", NAMES)
def test_the_contracts_hold_and_each_known_failure_shows_without_resizecheck(name):
    version = passing_run(name, matrix="contracts", cases=["must-raise", "unsupported"]).backends[0].version
    assert version[0].isdigit()
    for entry in current_entries(name, version) if has_avx2() else ():
        outcome = subprocess.run([sys.executable, "-c", entry.reproduce], capture_output=True, text=True)
        assert outcome.stderr.endswith("AssertionError\n"), entry.name


@pytest.mark.parametrize(
    ("profile", "adapter", "arguments"),
    [
        ("zimg.bicubic-chroma-left", "zimg", {"mode": "BICUBIC", "chroma": "CENTER"}),
        ("swscale.bicubic-chroma-left", "swscale", {"mode": "bicubic", "chroma": "center"}),
    ],
)
def test_chroma_with_another_siting_fails(profile, adapter, arguments):
    module = import_module(f"resizecheck.backends.builtin.call_{adapter}")
    chroma = np.random.default_rng(0).integers(0, 256, (2, 16, 24), np.uint8)
    centred = module.resize(chroma, (32, 48), "CHW", **arguments)
    with pytest.raises(AssertionError):
        resizecheck.assert_resized(chroma, centred, like=profile, layout="CHW")


@pytest.mark.parametrize("name", NAMES)
def test_only_the_library_runs_in_the_timed_call_and_it_outlives_the_adapter(name):
    module = import_module(f"resizecheck.backends.builtin.call_{name}")
    profile, kept = catalog.find_profile(f"{name}.point"), []
    plane = np.arange(12, dtype=np.uint8).reshape(3, 4)
    out = {"out": np.zeros((6, 8), np.uint8)} if profile.takes_output else {}
    result = module.resize(plane, (6, 8), "HW", timed=kept.append, **profile.args, **out)
    doubled = plane.repeat(2, axis=0).repeat(2, axis=1)
    assert not np.array_equal(result, doubled)
    kept[0]()
    assert np.array_equal(result, doubled)


def test_a_missing_library_says_how_to_install_it(project, monkeypatch):
    project.write(
        "hidden/sitecustomize.py", "import ctypes.util\nctypes.util.find_library = lambda name: None\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(project.path / "hidden"))
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    with pytest.raises(resizecheck.InputError, match=r"zimg is not installed.*apt-get install libzimg-dev"):
        resizecheck.run("zimg", cases="unit", jobs=1)


def test_a_zimg_with_other_structures_is_not_called(project, monkeypatch):
    """The stand-in has zimg's symbols, but the next major version of its API."""
    module = import_module("resizecheck.backends.builtin.call_zimg")
    others = [name for name in vars(module.ZIMG) if name.startswith("zimg_") and "api" not in name]
    source = "".join(f"void {name}(void) {{ __builtin_trap(); }}\n" for name in others)
    project.write("next.c", source + "int zimg_get_api_version(void) { return 0x300; }\n")
    subprocess.run(["cc", "-shared", "-fPIC", "next.c", "-o", "libzimg.so.3"], cwd=project.path, check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(project.path))
    with pytest.raises(resizecheck.InputError, match=r"this zimg has API 3\.0"):
        resizecheck.run("zimg", cases="unit", jobs=1)
