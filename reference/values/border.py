"""A constant border, as one more pixel at each end of an axis, which the table then clamps to."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..weights.taps import Taps


def bordered(taps: Taps) -> Taps:
    """Turn a table that reads nothing beyond its ends into one that reads a `padded` axis."""
    return Taps(taps.source + 2, taps.first + 1, taps.weights, "clamp")


def _padded_dtype(dtype: np.dtype[Any], value: float) -> np.dtype[Any]:
    """Return the narrowest of this type, float32 and float64 that holds its values and the border's."""
    if dtype.kind in "iu":
        if value == int(value) and np.iinfo(dtype).min <= value <= np.iinfo(dtype).max:
            return dtype
    elif dtype.kind == "f" and _holds(dtype, value):
        return dtype
    return np.dtype(np.float32 if dtype.itemsize <= 2 and _holds(np.dtype(np.float32), value) else np.float64)


def padded_like(x: NDArray[Any], axes: Sequence[int], value: float) -> NDArray[Any]:
    """Return an empty array of the shape, strides and dtype that `padded` gives."""
    shape = [length + 2 * (axis in axes) for axis, length in enumerate(x.shape)]
    return np.empty(shape, _padded_dtype(x.dtype, value))


def padded(x: NDArray[Any], axes: Sequence[int], value: float) -> NDArray[Any]:
    """Return a C-contiguous copy of `x`, with a pixel of `value` at both ends of each of `axes`."""
    result = padded_like(x, axes, value)
    result[tuple(slice(1, -1) if axis in axes else slice(None) for axis in range(x.ndim))] = x
    for axis in axes:
        result[(slice(None),) * axis + (slice(None, None, result.shape[axis] - 1),)] = value
    return result


def _holds(dtype: np.dtype[Any], value: float) -> bool:
    return abs(value) <= float(np.finfo(dtype).max) and float(dtype.type(value)) == value
