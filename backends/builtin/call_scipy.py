"""Calls `scipy.ndimage.zoom`, with a factor of 1 on the axes that are not spatial."""

from __future__ import annotations

from typing import Any

from scipy import ndimage


def resize(
    array: Any,
    size: tuple[int, ...],
    layout: str,
    scale: tuple[float, ...] | None = None,
    timed: Any = lambda call: call(),
    **options: Any,
) -> Any:
    axes = [axis for axis, letter in enumerate(layout) if letter in "DHW"]
    if len(size) != len(axes) or any(length < 1 or length % 1 for length in size):
        raise ValueError("zoom takes no size, and no factors stand for this one")
    factors = [1.0] * array.ndim
    for position, (axis, length) in enumerate(zip(axes, size)):
        factors[axis] = scale[position] if scale else length / array.shape[axis]
    return timed(lambda: ndimage.zoom(array, factors, **options))
