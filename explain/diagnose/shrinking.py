"""Shrinking a failing case of any operator: first its form and its lengths, then its values."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from ...backends import bfloat16
from ...backends.declaration import DEFAULT_ENVIRONMENT
from ...conformance.cases.case import NONFINITE, Case
from ...conformance.judge.sample import Array
from ...conformance.operators.registry import operator_of
from ..probe.prober import Example
from .choosing import LARGEST_PROBE
from .trials import Trials

MOST_TRIALS = 400
# Above so many values, a step must save this share of them. A boundary is closed in on by halving, later.
LEAST_SAVINGS = ((LARGEST_PROBE, 0.3), (1000, 0.1))
# Values are zeroed in runs that are no shorter than this part of the input.
MOST_RUNS = 32


def shrink_case(trials: Trials, example: Example) -> Example:
    """Return the simplest example that has the same fault, with the input that its case makes."""
    trials.smallest, tried = example, {example.case}
    while len(tried) < MOST_TRIALS:
        for case in _simpler(trials, trials.smallest.case):
            if case in tried or trials.has_tried(case):
                continue
            tried.add(case)
            before, trials.smallest = trials.smallest, None
            trials.fails(case)
            if trials.smallest:
                break
            trials.smallest = before
        else:
            break
    return trials.smallest


def _simpler(trials: Trials, case: Case) -> Iterator[Case]:
    prober = trials.prober
    if not prober.keeps_environment:
        yield replace(case, environment=DEFAULT_ENVIRONMENT)
    saving = next((share for values, share in LEAST_SAVINGS if case.values > values), 0)
    for each in operator_of(case).simpler(case, prober.profile.spec):
        if each.values == case.values or each.values <= (1 - saving) * case.values:
            yield each


def shrink_values(trials: Trials, example: Example) -> Example:
    """Zero ever shorter runs of the input, and then try round numbers for what is left."""
    is_law = example.finding.kind in ("bias", "flat")  # a law is about its own kind of input
    if is_law or not example.source.size or example.case.values > LARGEST_PROBE:
        return example
    if zeroed := _with_values(trials, example, np.zeros_like(example.source)):
        return zeroed
    run = size = example.source.size
    while run > max(1, size // MOST_RUNS):
        run = -(-run // 2)
        for start in range(0, size, run):
            values = example.source.flatten()
            if values[start : start + run].any():
                values[start : start + run] = 0
                example = _with_values(trials, example, values.reshape(example.source.shape)) or example
    rounder = (_with_values(trials, example, values) for values in _rounder(example.source))
    return next(filter(None, rounder), example)


def _with_values(trials: Trials, example: Example, source: Array) -> Example | None:
    case = example.case
    if case.content not in NONFINITE:  # no law may take these values for noise, or for a flat image
        case = replace(case, content="wide")
    if case.dtype == bfloat16.NAME:
        source = bfloat16.rounded(source, case.dtype)
    return trials.example(case, source)


def _rounder(values: Array) -> Iterator[Array]:
    """Yield the array with rounder numbers in it, the roundest first."""
    is_float = values.dtype.kind == "f"
    top = 1 if is_float else values.max()
    yield np.where(values != 0, top, 0).astype(values.dtype)
    if is_float:
        for digits in (0, 1, 2):
            rounded = values.round(digits)
            yield np.where(np.isfinite(rounded), rounded, values)
