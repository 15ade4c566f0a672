"""Measuring a backend's own weights along one axis, to see whether it leaves taps out."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...conformance.cases.case import AXIS_WORDS, Case
from ...conformance.judge.strips import Floats, along, range_of
from ...reference import parse_layout
from .error_parts import Fault, exact_of
from .prober import Prober, Sample

LONGEST_AXIS = 48
MOST_CASES = 6


def dropped_taps(prober: Prober, failing: Sequence[Sample]) -> Fault | None:
    """If nearly every wrong row of weights is the right one with taps left out."""
    spec = prober.profile.spec
    if spec.kernel in ("nearest", "box") or spec.premultiply_alpha:
        return None
    found: list[tuple[float, str] | None] = []
    cases = sorted(
        (each.case for each in failing if max(each.case.source) <= LONGEST_AXIS), key=lambda case: case.values
    )
    for case in cases[-MOST_CASES:]:
        for position in range(len(case.size)):
            if prober.has_time and case.source[position] > 1:
                found += _wrong_rows(prober, case, position)
    explained = [each for each in found if each]
    if len(explained) < max(2, 0.8 * len(found)):
        return None
    return Fault("dropped-taps", f"It leaves taps out: {max(explained)[1]}.")


def _wrong_rows(prober: Prober, case: Case, position: int) -> Iterator[tuple[float, str] | None]:
    """For each output with wrong weights: the largest tap that it lacks, if that is all that is wrong."""
    held = range_of(np.dtype(case.dtype))
    grey = 0.25 if held.eps else min(held.high, 2**20) // 4
    # Two roundings of the output, in units of a weight.
    blur = max(8 * held.eps, 1e-4) if held.eps else max(1.1 / (2 * grey), 1e-4)
    measured, exact = _weights(prober, case, position, grey)
    for index, (got, due) in enumerate(zip(measured, exact, strict=True)):
        if np.abs(got - due).max() <= 1.5 * blur:
            continue
        lacking = (np.abs(got) <= blur / 2) & (np.abs(due) > blur)
        kept = np.where(lacking, 0, due)
        if (
            not lacking.any()
            or min(np.abs(got - each).max() for each in (kept, kept / kept.sum())) > 2 * blur
        ):
            yield None
            continue
        tap, name = (
            int(np.abs(due * lacking).argmax()),
            AXIS_WORDS[parse_layout(case.layout).spatial_names[position]],
        )
        sizes = f"from {name} {case.source[position]} to {case.size[position]}"
        yield (
            abs(due[tap]),
            f"{sizes}, output {index} takes nothing from pixel {tap}, whose weight is {due[tap]:.2g}",
        )


def _weights(prober: Prober, case: Case, position: int, grey: float) -> tuple[Floats, Floats]:
    """Measured and exact, as (output, source). Each column is the response to one bright line on grey."""
    layout, columns = parse_layout(case.layout), []
    line = (0, *(slice(None) if axis == position else m // 2 for axis, m in enumerate(case.size)), 0)
    for tap in range(case.source[position]):
        canonical = np.full((case.batch, *case.source, case.channels), grey, case.dtype)
        canonical[along(position + 1, tap)] = 3 * grey
        if not (sample := prober.sample(case, layout.pack(canonical))):
            return np.empty((0, 0)), np.empty((0, 0))
        columns.append([layout.unpack(each)[line] for each in (sample.output, exact_of(prober, sample))])
    measured, exact = (np.array(columns, np.float64).transpose(1, 2, 0) - grey) / (2 * grey)
    return measured, exact
