"""The built-in backends, against the real libraries.

By default these are the light ones. LIBRARY names another, or an environment such as torch@cuda, and
LIBRARY_PYTHON the interpreter that has it.
"""

import os
import subprocess
import sys
from functools import cache
from importlib import import_module
from itertools import product

import pytest
import resizecheck
from resizecheck.backends import catalog
from resizecheck.conformance.known.entries import read_entries

CHOSEN, PYTHON = os.environ.get("LIBRARY"), os.environ.get("LIBRARY_PYTHON")
LIBRARIES = [CHOSEN] if CHOSEN else ["pillow", "opencv", "torch", "onnxruntime", "scipy", "skimage"]
# SciPy is slow, so `make test` leaves these to their own environments, but for a few families.
THOROUGH = LIBRARIES if CHOSEN else LIBRARIES[:4]
ENTRIES = [
    pytest.param(name.partition("@")[0], entry, id=f"{name}-{entry.name}")
    for name in LIBRARIES
    for path in catalog.builtin(name.partition("@")[0]).known_failures
    for entry in read_entries(path)
    if entry.environment == (name.partition("@")[2] or None)
]
UPSTREAM = ["tvm-coordinates", "megengine-branches", "paddle-interpolate"]
# These matrices have no case in a layout and batch that the library takes.
WITHOUT_BATCH = ("pillow", "opencv", "scipy", "skimage")
WITHOUT_FLOATS = ("libyuv", "swscale")
ALL_UNSUPPORTED = [(name, "paddle-interpolate") for name in (*WITHOUT_BATCH, "tensorflow")]
ALL_UNSUPPORTED += [(name, "tvm-coordinates") for name in (*WITHOUT_BATCH, "zimg", *WITHOUT_FLOATS)]
ALL_UNSUPPORTED += [(name, "paddle-interpolate") for name in WITHOUT_FLOATS]
# Each case of this one that the library takes meets a known defect.
ALL_KNOWN = [("swscale", "megengine-branches")]
# In `make test` these profiles take all of `small`, and the others some families.
SOME_PROFILES = {
    "pillow": ["nearest", "box", "bicubic"],
    "opencv": ["linear", "area"],
    "torch": ["nearest", "bilinear-aa"],
    "onnxruntime": ["nearest-floor", "linear-crop", "cubic-aa"],
}
EDGE_CASES = ["unit", "unchanged", "flat", "patterns"]
SOME_FAMILIES = {
    "pillow": ["unit", "flat", "same-ratio", "windows"],
    "opencv": [*EDGE_CASES, "scale"],
    "torch": [*EDGE_CASES, "scale"],
    "onnxruntime": [*EDGE_CASES, "scale", "fit"],
    "scipy": ["same-ratio", "nan"],
    "skimage": ["same-ratio", "nan", "out-dtype"],
}
FOUND_UNAIDED = {
    "torch": {"width-1-repeats-row"},
    "pillow": {"box-loses-pixel"},
    "opencv": {"area-drops-slivers", "area-enlarging-wrong-pixel"},
    "scipy": {"last-pixel-is-0"},
    "torchvision": {"width-1-repeats-row", "integer-overshoot-wraps"},
}
# A backend that compiles for each case takes only a few of each family.
LEAST_RUN = {"jax": 100, "megengine": 4000, "pillow": 4000, "zimg": 4000, "libyuv": 4000, "swscale": 4000}
# CUDA has no lanczos, and few cases keep the aspect ratio.
SELDOM_RUN = {("torch@cuda", "torch.lanczos"): 0, ("pillow", "pillow.thumbnail"): 200}


@cache
def version_of(name):
    library = catalog.builtin(name).library
    if library.endswith(".so"):
        return import_module(f"resizecheck.backends.builtin.call_{name}").library_version()
    command = [PYTHON or sys.executable, "-c", f"import {library} as m; print(m.__version__)"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[-1]


def has_avx2():
    return "avx2" in resizecheck.reference.instruction_sets()


def passing_run(*names, **options):
    results = resizecheck.run(*names, python=PYTHON, timeout=600, jobs=1, **options)
    print(options, results.backends[0].version, results.summary, f"{results.seconds:.0f} s")
    new = [(each.profile, each.id, each.finding.message) for each in results.failures if not each.known]
    assert new[:10] == []
    assert results.summary.passed or (names[0], options.get("matrix")) in ALL_KNOWN
    assert results.summary.ran
    assert {name for each in results.failures for name in each.unbounded} == set()
    if has_avx2():  # some defects lie in the libraries' vector code
        assert results.stale == []
    return results


def assert_passes_quick(name, targets, matrix="quick"):
    results = passing_run(*targets, matrix=matrix)
    for each in results.profiles:
        if catalog.find_profile(each.name).for_version(results.backends[0].version).supports:
            assert each.counts.ran >= SELDOM_RUN.get((name, each.name), LEAST_RUN.get(name, 5000)), each.name
    assert {entry.name for entry in results.known if entry.matched} >= FOUND_UNAIDED.get(name, set())


@pytest.mark.full
@pytest.mark.parametrize("name", LIBRARIES)
def test_quick_passes_and_finds_the_known_defects(name):
    assert_passes_quick(name, [name])


if not CHOSEN:

    @pytest.mark.parametrize("name", LIBRARIES)
    def test_a_part_of_quick_passes_and_finds_known_defects(name):
        if name in SOME_PROFILES:
            assert_passes_quick(name, [f"{name}.{each}" for each in SOME_PROFILES[name]], "small")
        passing_run(name, cases=SOME_FAMILIES[name])


@pytest.mark.parametrize(
    ("name", "matrix"), [each for each in product(THOROUGH, UPSTREAM) if each not in ALL_UNSUPPORTED]
)
def test_the_upstream_matrices_pass(name, matrix):
    passing_run(name, matrix=matrix)


# test_builtin_backends.py has torch's run, OpenVINO's takes hours, and the others do not antialias
# from uint8 to uint8.
if CHOSEN in ("onnxruntime", "paddle"):

    def test_the_matrix_after_torch_passes():
        passing_run(CHOSEN, matrix="torch-uint8-antialias")


@pytest.mark.parametrize("name", THOROUGH)
def test_the_contracts_hold(name):
    results, backend = passing_run(name, matrix="contracts"), catalog.builtin(name.partition("@")[0])
    ran = {family for each in results.profiles for family, counts in each.families.items() if counts.passed}
    families = {
        "gradient": "gradient-small",
        "affine-grid": "grid",
        "infer": "infer",
        "infer-grid": "infer-grid",
    }
    assert ran >= {"must-raise", *(families[each] for each in backend.profiles[0].operators)}
    assert "non-finite" in ran or name in WITHOUT_FLOATS


# Faults outside the declared profiles, or within the freedom that a tie has: each with what shows it.
ONNX_REFERENCE = """
import numpy as np, onnx.parser, onnx.reference
model = onnx.reference.ReferenceEvaluator(onnx.parser.parse_model('''<ir_version: 9, opset_import: ["": 19]>
    resize (float[W] x, int64[1] size) => (float[?] y) { y = Resize <mode = "linear"> (x, , , size) }'''))
def resize(x, size):
    return model.run(None, {"x": x, "size": np.array(size)})[0]
"""
PADDLE_ALIGNED = """
import paddle
def resize(x, size):
    options = dict(mode="bilinear", antialias=True, align_corners=True)
    return paddle.nn.functional.interpolate(paddle.to_tensor(x), size=size, **options).numpy()
"""
OTHER_CALLS = {
    "onnxruntime": (ONNX_REFERENCE, "W", 'kernel = "linear"', "small"),
    "paddle": (
        PADDLE_ALIGNED,
        "NCHW",
        'kernel = "linear"\nantialias = true\ncoords = "align_corners"',
        "taps",
    ),
}

if CHOSEN in OTHER_CALLS:

    def test_a_call_that_no_profile_makes_is_found_out_too(tmp_path):
        source, layout, spec, family = OTHER_CALLS[CHOSEN]
        (tmp_path / "my.py").write_text(source)
        (tmp_path / "like.toml").write_text(f"[spec]\n{spec}")
        options = {"like": f"{tmp_path}/like.toml", "layout": layout, "dtype": "float32", "cases": family}
        results = resizecheck.run(f"{tmp_path}/my.py:resize", jobs=1, **options)
        print(results.summary, results.causes[0].example)
        assert {each.finding.kind for each in results.failures} == {"value"}


if CHOSEN == "paddle":

    def test_the_exact_policy_shows_the_ties_that_float32_flips():
        results = resizecheck.run("paddle.nearest", policy="exact", dtype="float32", cases="small", jobs=1)
        assert any((26, 22) in zip(f.case.source, f.case.size, strict=True) for f in results.failures)


@pytest.mark.parametrize(("library", "entry"), ENTRIES)
def test_each_known_failure_shows_without_resizecheck_in_just_its_releases(library, entry):
    command = [PYTHON or sys.executable, "-c", entry.reproduce]
    outcome = subprocess.run(command, capture_output=True, text=True)
    if not entry.covers_version(version_of(library)):
        assert "AssertionError" not in outcome.stderr
        assert outcome.returncode >= 0
        return
    if not outcome.returncode and not has_avx2():
        pytest.skip("the defect lies in vector code that this machine does not run")
    expected = entry.message if entry.message and "exception" in entry.kinds else "AssertionError"
    if "crash" in entry.kinds and not outcome.stderr:
        assert outcome.returncode < 0
    else:
        assert outcome.returncode
        assert expected in outcome.stderr
