"""The tables of OpenCV's area resize, which MegEngine shares."""

from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np
from resizecheck.reference import Taps

SLIVER = 1e-3


def _factors(claim: Any) -> list[tuple[int, int, float]]:
    """Each axis's two lengths, and the factor between them as the library holds it."""
    case = claim.case
    factors = case.scale or [m / n for n, m in zip(case.source, case.size, strict=True)]
    return list(zip(case.source, case.size, factors, strict=True))


def _two_taps(source: int, target: int, factor: float) -> Taps:
    outputs = np.arange(target)
    first = np.floor(outputs * (1 / factor))
    beyond = (outputs + 1 - (first + 1) * factor).astype(np.float32)
    second = np.where(beyond > 0, beyond % 1, 0).astype(np.float64)
    return Taps(source, first.astype(np.int64), np.stack([1 - second, second], axis=1), "clamp")


def two_taps(claim: Any) -> Iterator[Any]:
    """Once an axis grows, each output on either axis is made of two pixels: the one where its cell starts,
    as float64 has it, and the next. NaN and infinity come from both, whatever their weights."""
    axes = _factors(claim)
    if any(factor > 1 for _, _, factor in axes):
        yield claim.with_tables([_two_taps(*each) for each in axes]).spreading([0] * len(axes))


def _without_slivers(source: int, target: int, factor: float, least: float) -> Taps:
    step = 1 / factor
    start = np.arange(target)[:, None] * step
    stop = np.minimum(start + step, source)
    pixels = np.floor(start) + np.arange(int(step) + 2)
    overlaps = np.minimum(pixels + 1, stop) - np.maximum(pixels, start)
    weights = np.where(overlaps > least, overlaps, 0) / (stop - start)
    return Taps(source, pixels[:, 0].astype(np.int64), weights, "clamp")


def slivers_dropped(claim: Any) -> Iterator[Any]:
    """Overlaps of up to 0.001 pixel have no weight, and the other weights stay as they were."""
    # An overlap of just 0.001 may fall on either side, and what it would add is allowed.
    kept, dropped = (
        claim.with_tables([_without_slivers(*each, least) for each in _factors(claim)])
        for least in (SLIVER * (1 - 1e-6), SLIVER * (1 + 1e-6))
    )
    magnitudes = np.abs(claim.source, dtype=np.float64)
    yield dropped.allowing(kept.resized(magnitudes) - dropped.resized(magnitudes))


def summed_in_int32(claim: Any) -> Iterator[Any]:
    """A cell's sum wraps around in int32 before it is divided, and a negative mean becomes 0."""
    count = prod(claim.case.source) / prod(claim.case.size)
    wrapped = (claim.expected * count + 2**31) % 2**32 - 2**31
    # The division is a float32 product, so a tie may be rounded either way.
    yield claim.equal_to((wrapped / count).clip(0, 255), slack=0.501)
