"""A built-in known failure excuses its own defect, and no other wrong result.

The outputs that are corrupted come from the real library where it is among those under test, and from the
reference otherwise.
"""

import os
from collections import Counter, defaultdict
from functools import cache

import numpy as np
import pytest
from msgspec.structs import replace
from resizecheck.backends import bfloat16, catalog
from resizecheck.backends.caller import Outcome
from resizecheck.conformance.known.entries import read_entries
from resizecheck.conformance.operators.protocol import ArrayOperator
from resizecheck.conformance.operators.registry import operator_of
from resizecheck.conformance.plan.chunks import DERIVED
from resizecheck.conformance.plan.planning import Request, make_plan
from resizecheck.conformance.run.evidence import Evidence, Trial, batches
from resizecheck.conformance.run.excuses import Excuses
from resizecheck.conformance.run.executor import WorkerExecutor
from resizecheck.conformance.run.verdicts import verdict_on
from resizecheck.reference import parse_layout

CHOSEN, PYTHON = os.environ.get("LIBRARY"), os.environ.get("LIBRARY_PYTHON")
ALL = [name for name in catalog.builtin_names() if catalog.builtin(name).known_failures]
# In `make test` these profiles stand for their libraries, with a quarter of the cases.
SOME_PROFILES = {"zimg": ["bilinear"], "libyuv": ["box", "bilinear-uv"], "swscale": ["bicubic"]}
SOME_PROFILES = {} if CHOSEN else SOME_PROFILES
REAL = [CHOSEN] if CHOSEN else ["pillow", "opencv", "torch", "onnxruntime", *SOME_PROFILES]
ENTRIES = {
    name: [entry for path in catalog.builtin(name).known_failures for entry in read_entries(path)]
    for name in ALL
}
VALUE_KINDS = {"value", "tie", "flat", "bias", "non-finite"}
CASES_PER_ENTRY = 120
LARGEST_CASE = 10_000
# From these a defect may really make zeros, which would pass for a corruption of the reference's output.
MOSTLY_ZERO = ("binary", "impulses", "checker", "border", "ramp", "tiny", "nearly-empty")
# Some defects of these are in the last digits, and are only bounded: a flat image of 254 and 255 may be
# mirrored. A corruption of their own outputs counts if it goes further than that.
BOUNDED_ROUNDING = ("paddle", "tensorflow", "tvm")


def one_value_wrong(output, axes):
    changed = output.copy()
    middle = tuple(length // 2 for length in output.shape)
    if output.dtype.kind != "f":
        changed[middle] ^= 1 << (8 * output.itemsize - 2)
    elif np.isfinite(output[middle]):
        changed[middle] = -2 * np.abs(np.nan_to_num(output, posinf=0, neginf=0)).max() - 1
    return changed


def is_unchanged(changed, output):
    """A line that should be flat may differ from its mirror image in the last bits of float32."""
    if output.dtype != np.float32:
        return np.array_equal(changed, output, equal_nan=True)
    last_bits = 8 * np.spacing(np.abs(output[np.isfinite(output)]).max(initial=0))
    return np.allclose(changed, output, rtol=0, atol=last_bits, equal_nan=True)


def is_within_rounding(changed, output):
    """Rounding also decides between NaN and infinity, and whether the largest int32 wraps around."""
    is_finite = np.isfinite(output)
    if output.itemsize == 1:
        return np.abs(changed - output.astype(int)).max() <= 1
    level = 1e-4 * np.abs(output[is_finite].astype(float)).max(initial=0)
    is_close = np.abs((changed - output).astype(float)) <= level
    return np.where(is_finite, is_close, ~np.isfinite(changed)).all()


CORRUPTIONS = {
    "zeros": lambda output, axes: np.zeros_like(output),
    "mirrored": lambda output, axes: np.flip(output, axes[-1]),
    "upside-down": lambda output, axes: np.flip(output, axes[0]),
    "shifted": lambda output, axes: np.roll(output, 1, axes[-1]),
    "one-value-wrong": one_value_wrong,
}


@pytest.mark.parametrize(
    "entry", [pytest.param(entry, id=f"{name}-{entry.name}") for name in ALL for entry in ENTRIES[name]]
)
def test_no_entry_is_unbounded(entry):
    kinds = set(entry.kinds)
    assert kinds
    if kinds == {"exception"}:
        assert entry.exception
    elif kinds == {"crash"}:
        assert entry.signal
    elif kinds <= VALUE_KINDS:
        assert entry.instead or entry.max_error <= 0.003
    else:
        assert entry.instead


@cache
def plans(name):
    names = tuple(f"{name}.{each}" for each in SOME_PROFILES.get(name, ())) or (name,)
    return [
        make_plan(Request(backends=names, matrix=matrix, python=PYTHON, known_failures=()))
        for matrix in ("small", "contracts")
    ]


def is_usable(name, case):
    is_array = isinstance(operator_of(case), ArrayOperator) and not case.form
    return is_array and case.values <= LARGEST_CASE and (name in REAL or case.content not in MOSTLY_ZERO)


def cases_in_conditions(name):
    """For each profile and operator, a chunk and an even sample of the cases in each entry's condition."""
    library, _, environment = name.partition("@")
    entries = [
        each
        for each in ENTRIES[library]
        if VALUE_KINDS.intersection(each.kinds) and each.environment == (environment or None)
    ]
    chunks, inside = {}, defaultdict(list)
    for chunk in (chunk for plan in plans(name) for chunk in plan.chunks):
        for entry in (each for each in entries if each.covers_profile(library, chunk.profile.name)):
            for case in chunk.cases:
                if entry.covers_case(case) and is_usable(name, case):
                    key = chunk.profile.name, case.operator
                    chunks.setdefault(key, chunk)
                    inside[key, entry.name].append(case)
    sampled = defaultdict(dict)
    count = CASES_PER_ENTRY // 4 if name in SOME_PROFILES else CASES_PER_ENTRY
    for (key, _), cases in inside.items():
        sampled[key] |= dict.fromkeys(cases[:: -(-len(cases) // count)])
    return [(chunks[key], list(cases)) for key, cases in sampled.items()]


def reference_output(profile, case, source):
    exact = operator_of(case).expected(profile, case, source)
    if case.result_dtype.startswith(("float", "bfloat")):
        return bfloat16.rounded(exact, case.result_dtype)
    limits = np.iinfo(case.result_dtype)
    return np.rint(exact).clip(limits.min, np.nextafter(limits.max + 1, 0)).astype(case.result_dtype)


def outputs(executor, name, chunk, cases):
    for batch in batches(cases):
        sources = [operator_of(case).input(case, chunk.profile.spec) for case in batch]
        if name in REAL:
            results = [
                each.output for each in executor.outcomes(chunk.backend, chunk.profile, batch, sources)
            ]
        else:
            results = [reference_output(chunk.profile, *each) for each in zip(batch, sources, strict=True)]
        yield from (each for each in zip(batch, sources, results, strict=True) if each[2] is not None)


def corrupted_verdicts(chunk, excuses, case, source, output):
    """Yield each corruption that makes the result wrong, and the entries that excuse it."""
    for corruption, corrupt in CORRUPTIONS.items():
        changed = np.ascontiguousarray(corrupt(output, parse_layout(case.layout).spatial))
        if is_unchanged(changed, output):
            continue
        if CHOSEN in BOUNDED_ROUNDING and is_within_rounding(changed, output):
            continue
        evidence = Evidence(Trial(case, source, Outcome(changed)), {}, None)
        # The mirror image of a symmetric result differs only by rounding, and is as right as it was.
        if finding := verdict_on(chunk.profile, DERIVED, evidence).finding:
            yield corruption, excuses.failure(DERIVED, evidence, finding).known


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", REAL if CHOSEN else [*ALL, "torch@cuda"])
def test_a_corrupted_output_fails_inside_every_entrys_condition(name):
    library = name.partition("@")[0]
    changed, excused = Counter(), defaultdict(list)
    of_every_release = [replace(entry, versions=None) for entry in ENTRIES[library]]
    with WorkerExecutor(timeout=600) as executor:
        for chunk, cases in cases_in_conditions(name):
            excuses = Excuses(of_every_release, chunk, None, executor)
            for case, source, output in outputs(executor, name, chunk, cases):
                for corruption, names in corrupted_verdicts(chunk, excuses, case, source, output):
                    changed[chunk.profile.name, corruption] += 1
                    if names:
                        excused[chunk.profile.name, corruption].append((case.id, names))
    print(f"{name}: {sum(map(len, excused.values()))} of {changed.total():,} corrupted outputs are excused")
    assert changed.total() >= 50
    too_many = {key: each for key, each in excused.items() if len(each) > changed[key] / 100}
    assert not too_many, changed


if not CHOSEN:
    BROKEN_OPENCV = """
    import cv2

    def resize(array, size, real=cv2.resize, **options):
        resized = real(array, size, **options)
        # Both lengths are even, so they have a common factor.
        is_flipped = resized.shape[1] > array.shape[1] and resized.shape[1] % 2 == array.shape[1] % 2 == 0
        return resized[:, ::-1] if is_flipped else resized

    cv2.resize = resize
    """

    def test_an_opencv_that_flips_area_where_it_has_a_defect_fails(project, monkeypatch):
        project("run", "opencv.area", "--case", "small")
        assert project.results()["summary"]["known"]
        project.write("broken/sitecustomize.py", BROKEN_OPENCV)
        monkeypatch.setenv("PYTHONPATH", str(project.path / "broken"))
        project("run", "opencv.area", "--case", "small", "-x", status=1)
        assert project.results()["summary"]["failed"] > 0
