"""Showing a failing case: as the facts of its call, and as a picture."""

from math import isfinite

import numpy as np

from ...conformance.judge.sample import Array, range_of
from ...conformance.operators.registry import operator_of
from ...conformance.results.causes import Picture
from ...reference import parse_layout
from ..probe.prober import Example, Prober, Sample
from ..probe.statements import Statement

PICTURE_SIDE = 32


def describe(prober: Prober, example: Example) -> Statement:
    case = example.case
    facts = {"case": case, "source": example.source, "message": example.finding.message}
    if case.is_plain:
        return Statement("", "smallest-resize", facts)
    call = operator_of(case).call(prober.profile, case, example.source)
    if call.is_question:
        return Statement("", "smallest-call", facts | {"source": None, "arguments": call.keywords})
    return Statement("", "smallest-call", facts | {"arguments": {"size": call.size, **(call.keywords or {})}})


def picture_of(prober: Prober, sample: Sample) -> Picture:
    case, source, output = sample
    expected = prober.peer_output(case, source)
    if expected is None:
        expected = operator_of(case).expected(prober.profile, case, source)
    layout, limits = parse_layout(case.layout), range_of(output.dtype)
    clamped = layout.unpack(expected).astype(np.float64).clip(limits.low, limits.high)
    return crop_pair(case.id, clamped, layout.unpack(output))


def crop_pair(name: str, first: Array, second: Array) -> Picture:
    """Crop two (N, *spatial, C) arrays around their largest difference."""
    expected, actual = (_planes(each.astype(np.float64)) for each in (first, second))
    with np.errstate(invalid="ignore", over="ignore"):
        errors = np.nan_to_num(np.abs(actual - expected), nan=np.inf)
    plane, *worst = np.unravel_index(errors.argmax(), errors.shape)
    top, left = (
        int(max(min(at - PICTURE_SIDE // 2, length - PICTURE_SIDE), 0))
        for at, length in zip(worst, errors.shape[1:], strict=True)
    )
    crop = plane, slice(top, top + PICTURE_SIDE), slice(left, left + PICTURE_SIDE)
    return Picture(name, (top, left), _finite_rows(expected[crop]), _finite_rows(actual[crop]))


def _finite_rows(plane: Array) -> list[list[float | None]]:
    return [[value if isfinite(value) else None for value in row] for row in plane.tolist()]


def _planes(canonical: Array) -> Array:
    """Rearrange an (N, *spatial, C) array as (plane, row, column)."""
    by_channel = np.moveaxis(canonical, -1, 1)
    return by_channel.reshape(
        -1, *(by_channel.shape[-2:] if canonical.ndim > 3 else (1, by_channel.shape[-1]))
    )
