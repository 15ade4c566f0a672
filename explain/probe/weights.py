"""Measuring a backend's own weights along one axis, to see whether it leaves taps out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...conformance.cases.case import Case
from ...conformance.judge.sample import Floats, along, range_of
from ...reference import parse_layout
from .error_parts import arithmetic_fault, exact_of
from .prober import Prober, Sample
from .statements import Statement

LONGEST_AXIS = 48
MOST_CASES = 6


class _MissingTap(NamedTuple):
    """Along an `axis` that goes from `source` to `size` pixels, an `output` takes nothing from a `pixel`."""

    axis: str
    source: int
    size: int
    output: int
    pixel: int
    weight: float


def dropped_taps(prober: Prober, failing: Sequence[Sample]) -> Statement | None:
    """Test whether nearly every wrong row of weights is the right one with taps left out."""
    spec = prober.profile.spec
    if spec.traits.has_ties or spec.has_alpha:
        return None
    found: list[_MissingTap | None] = []
    cases = sorted(
        (each.case for each in failing if max(each.case.source) <= LONGEST_AXIS), key=lambda case: case.values
    )
    for case in cases[-MOST_CASES:]:
        for position in range(len(case.size)):
            if prober.budget.has_calls and case.source[position] > 1:
                found += _wrong_rows(prober, case, position)
    explained = [each for each in found if each]
    if len(explained) < max(2, 0.8 * len(found)):
        return None
    largest = max(explained, key=lambda tap: abs(tap.weight))
    return arithmetic_fault("dropped-taps", "dropped-taps", **largest._asdict())


def _wrong_rows(prober: Prober, case: Case, position: int) -> Iterator[_MissingTap | None]:
    """For each output with wrong weights, yield the largest tap that it lacks, or None if more is wrong."""
    limits = range_of(np.dtype(case.dtype))
    grey = 0.25 if limits.eps else min(limits.high, 2**20) // 4
    # Two roundings of the output, in units of a weight.
    blur = max(8 * limits.eps, 1e-4) if limits.eps else max(1.1 / (2 * grey), 1e-4)
    measured, exact = _weights(prober, case, position, grey)
    for index, (got, expected) in enumerate(zip(measured, exact, strict=True)):
        if np.abs(got - expected).max() <= 1.5 * blur:
            continue
        lacking = (np.abs(got) <= blur / 2) & (np.abs(expected) > blur)
        kept = np.where(lacking, 0, expected)
        if (
            not lacking.any()
            or min(np.abs(got - each).max() for each in (kept, kept / kept.sum())) > 2 * blur
        ):
            yield None
            continue
        tap = int(np.abs(expected * lacking).argmax())
        axis = parse_layout(case.layout).spatial_names[position]
        yield _MissingTap(axis, case.source[position], case.size[position], index, tap, float(expected[tap]))


def _weights(prober: Prober, case: Case, position: int, grey: float) -> tuple[Floats, Floats]:
    """Return the measured and the exact weights. Each column is the response to one bright line on grey."""
    layout = parse_layout(case.layout)
    columns = []
    line = (0, *(slice(None) if axis == position else m // 2 for axis, m in enumerate(case.size)), 0)
    for tap in range(case.source[position]):
        canonical = np.full((case.batch, *case.source, case.channels), grey, case.dtype)
        canonical[along(position + 1, tap)] = 3 * grey
        if not (sample := prober.sample(case, layout.pack(canonical))):
            return np.empty((0, 0)), np.empty((0, 0))
        columns.append([layout.unpack(each)[line] for each in (sample.output, exact_of(prober, sample))])
    measured, exact = (np.array(columns, np.float64).transpose(1, 2, 0) - grey) / (2 * grey)
    return measured, exact
