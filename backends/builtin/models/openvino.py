"""What OpenVINO computes where it has a known defect."""

from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np
from resizecheck.reference import Taps

FLOAT32_EPS = 2.0**-23
# The largest int32 that float32 holds, at which results saturate.
HIGHEST_INT32 = 2**31 - 128


def through_float32(claim: Any) -> Iterator[Any]:
    """int64 is cut to its low 32 bits, and then every type is resized as float32."""
    claim = claim.computed_as("float32")
    if claim.source.dtype.kind == "f":
        narrow = claim.output.astype(np.float32)
        if np.array_equal(narrow, claim.output, equal_nan=True):
            yield claim.but(source=claim.source.astype(np.float32), output=narrow)
        return
    source = claim.source.astype(np.int32).astype(np.float32).astype(np.float64)
    output = claim.output.astype(np.int32)
    if np.array_equal(output, claim.output):
        saturated = np.where(output == HIGHEST_INT32, np.iinfo(np.int32).max, output)
        yield claim.but(source=source, output=saturated).overflowing_to_lowest()


def _stretched_triangle(source: int, target: int) -> Taps:
    factor = target / source
    centres = (np.arange(target)[:, None] + 0.5) / factor - 0.5
    pixels = np.floor(centres - 1 / factor) + np.arange(int(2 / factor) + 3)
    weights = (1 - factor * np.abs(pixels - centres)).clip(min=0) * ((pixels >= 0) & (pixels < source))
    totals = weights.sum(axis=1, keepdims=True)
    return Taps(source, pixels[:, 0].astype(np.int64), np.nan_to_num(weights / totals), "clamp")


def linear_antialias(claim: Any) -> Iterator[Any]:
    """Up to two axes are not antialiased. Of three, each has its triangle scaled by its own ratio, so that
    it is too narrow on an axis that grows."""
    case = claim.case
    if claim.profile.args["mode"] != "linear":
        yield claim
    elif len(case.size) < 3:
        yield claim.with_spec(antialias=False)
    else:
        tables = [_stretched_triangle(n, m) for n, m in zip(case.source, case.size, strict=True)]
        # Float32 coordinates move a weight by some epsilons for each pixel of the axis.
        share = 16 * FLOAT32_EPS * sum(case.source + case.size)
        yield claim.with_tables(tables).allowing(
            np.array(share * np.abs(claim.source, dtype=np.float64).max())
        )


def empty(claim: Any) -> Iterator[Any]:
    """Every length of the result is 0."""
    yield claim.returning((0,) * claim.layout.rank)


def empty_or_cut(claim: Any) -> Iterator[Any]:
    """A fractional size is cut. A size below 1 becomes 0, or else every length does."""
    case = claim.case
    last = case.size[-1] if case.form == "fractional-size" else 0
    yield claim.returning_size([*case.size[:-1], last])
    if not last:
        yield from empty(claim)


def tables_for_each_pixel(claim: Any) -> Iterator[Any]:
    """Preparing a shape takes 500 bytes or more for each output pixel."""
    yield claim.exhausting_memory(500 * prod(claim.case.size))
