"""Showing a failing case: in a line of text, and as a picture."""

from math import isfinite

import numpy as np

from ...conformance.cases.case import AXIS_WORDS, Case
from ...conformance.judge.strips import Array, range_of
from ...conformance.results.causes import Picture
from ...reference import oracle, parse_layout
from ..probe.prober import Prober, Sample
from .shrinking import Example

MOST_SPOKEN_VALUES = 16
PICTURE_SIDE = 32


def _lengths(case: Case, lengths: tuple[int, ...], only_changed: bool) -> str:
    axes = zip(parse_layout(case.layout).spatial_names, case.source, case.size, lengths, strict=True)
    shown = [
        f"{AXIS_WORDS[name]} {length:,}" for name, n, m, length in axes if not only_changed or max(n, m) > 1
    ]
    return ", ".join(reversed(shown)) or "1 pixel"


def describe(example: Example) -> str:
    case, source, finding = example
    if source.size <= MOST_SPOKEN_VALUES:
        values = np.array2string(
            np.atleast_1d(source.squeeze()),
            1000,
            separator=", ",
            formatter={"all": "{:.6g}".format if source.dtype.kind == "f" else str},
        )
        given = f"{' '.join(values.split())} as {case.layout} {source.shape}"
    else:
        given = f"{case.layout} {source.shape} ({_lengths(case, case.source, True)})"
    details = [case.view] * (case.view != "contiguous") + [f"scale {case.scale}"] * bool(case.scale)
    details += [f"environment {case.environment}"] * (case.environment != "default")
    line = f"{case.dtype} {given} -> {_lengths(case, case.size, True)}" + "".join(
        f", {each}" for each in details
    )
    message = finding.message
    if "\n" in message:
        return f"Smallest case: {line}.\n{message}"
    return f"Smallest case: {line}. {message[:1].upper()}{message[1:]}."


def picture_of(prober: Prober, sample: Sample) -> Picture:
    case, layout, held = sample.case, parse_layout(sample.case.layout), range_of(sample.output.dtype)
    theirs = prober.peer_output(case, sample.source)
    if theirs is not None:
        due = theirs
    else:
        size = None if case.scale else case.size
        due = oracle(sample.source, size, scale=case.scale, spec=prober.profile.spec, layout=case.layout)
    return crop_pair(
        case.id, layout.unpack(due).astype(np.float64).clip(held.low, held.high), layout.unpack(sample.output)
    )


def crop_pair(name: str, first: Array, second: Array) -> Picture:
    """Of two (N, *spatial, C) arrays, around their largest difference."""
    expected, actual = (_planes(each.astype(np.float64)) for each in (first, second))
    with np.errstate(invalid="ignore", over="ignore"):
        errors = np.nan_to_num(np.abs(actual - expected), nan=np.inf)
    plane, *worst = np.unravel_index(errors.argmax(), errors.shape)
    top, left = (
        int(max(min(at - PICTURE_SIDE // 2, length - PICTURE_SIDE), 0))
        for at, length in zip(worst, errors.shape[1:], strict=True)
    )
    crops = (
        each[plane, top : top + PICTURE_SIDE, left : left + PICTURE_SIDE].tolist()
        for each in (expected, actual)
    )
    due_rows, actual_rows = ([[v if isfinite(v) else None for v in row] for row in crop] for crop in crops)
    return Picture(name, (top, left), due_rows, actual_rows)


def _planes(canonical: Array) -> Array:
    """As (plane, row, column)."""
    by_channel = np.moveaxis(canonical, -1, 1)
    return by_channel.reshape(
        -1, *(by_channel.shape[-2:] if canonical.ndim > 3 else (1, by_channel.shape[-1]))
    )
