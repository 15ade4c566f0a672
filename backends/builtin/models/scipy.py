"""What SciPy, and scikit-image through it, compute where they have a known defect."""

from collections.abc import Iterator
from typing import Any

import numpy as np

# The pole of the cubic B-spline's recursive filter.
POLE = 3**0.5 - 2


def last_output_filled(claim: Any) -> Iterator[Any]:
    """On an axis whose last coordinate is rounded to just past the last pixel, that output is 0."""
    filled = np.zeros(claim.output.shape, bool)
    for axis, n, m in zip(claim.layout.spatial, claim.case.source, claim.case.size, strict=True):
        if claim.spec.coords == "align_corners" and m > 1 and (m - 1) * ((n - 1) / (m - 1)) > n - 1:
            np.moveaxis(filled, axis, 0)[-1] = True
    if not claim.output[filled].any():
        yield claim.ignoring(filled)


def first_pixel_disturbed(claim: Any) -> Iterator[Any]:
    """On each axis of length n, the channels' too, the first pixel is moved by 0.268^(2n) of a sum of the
    others."""
    values = claim.source.astype(np.float64)
    for axis, n in enumerate(values.shape):
        lines = np.moveaxis(values, axis, 0)
        if 1 < n < 32:
            total = np.tensordot(POLE ** np.arange(n - 1), (lines + POLE**n * lines[::-1])[:-1], 1)
            lines[0] += POLE ** (2 * n) * (total - lines[0]) / (1 + POLE)
    yield claim.but(source=values)


def nan_across_channels(claim: Any) -> Iterator[Any]:
    """NaN and infinity may make NaN of every channel, one pixel past their taps."""
    reached = claim.reach([1] * len(claim.case.size))
    if claim.layout.channel_axis is not None:
        reached = reached.any(claim.layout.channel_axis, keepdims=True)
    yield claim.ignoring(reached & np.isnan(claim.output))


def not_finite(claim: Any) -> Iterator[Any]:
    """Any value may be NaN or infinite. Those that are finite are right."""
    yield claim.ignoring(~np.isfinite(claim.output))


def read_as_float64(claim: Any) -> Iterator[Any]:
    """The input is rounded to float64 first. The result may be clipped to the input's range."""
    source = claim.source
    rounded = source.astype(np.float64).astype(source.dtype)
    yield claim.but(source=rounded)
    yield claim.but(source=rounded.clip(source.min(), source.max()))


def size_as_the_shape(claim: Any) -> Iterator[Any]:
    """A fraction is rounded, and a further length is that of a further axis."""
    size = claim.case.size
    yield claim.returning((*size, size[-1])) if claim.case.form == "long-size" else claim.returning_size(size)
