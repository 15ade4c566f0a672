"""What MegEngine computes where it has a known defect."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def neighbours_times_zero(claim: Any) -> Iterator[Any]:
    """A NaN or infinity may make NaN of itself, and of the pixels around it."""
    non_finite = ~np.isfinite(claim.source)
    for axis in claim.layout.spatial:
        non_finite |= np.roll(non_finite, -1, axis) | np.roll(non_finite, 1, axis)
    # The output is marked by value, so that each tie may still go either way.
    source, output = (
        np.where(np.isin(each, claim.source[non_finite]), np.nan, each)
        for each in (claim.source, claim.output)
    )
    yield claim.but(source=source, output=output)


def rounded_down(claim: Any) -> Iterator[Any]:
    """uint8 results are rounded down, or to nearest, after two products have each lost up to a quarter."""
    if claim.case.dtype != "uint8":
        yield claim
        return
    yield claim.with_arithmetic(rounding="down", extra_error=0.25).without_laws()
    yield claim.with_arithmetic(extra_error=0.385, bias=0.125)


def first_centre_lost(claim: Any) -> Iterator[Any]:
    """The output that lies on the centre of an axis's first pixel is NaN, or else any byte."""
    lost = np.zeros(claim.output.shape, bool)
    for axis, n, m in zip(claim.layout.spatial, claim.case.source, claim.case.size, strict=True):
        if m % (2 * n) == n and m / n / 2 * (1 / (m / n)) < 0.5:
            np.moveaxis(lost, axis, 0)[m // n // 2] = True
    yield claim.ignoring(lost & np.isnan(claim.output) if claim.output.dtype.kind == "f" else lost)
