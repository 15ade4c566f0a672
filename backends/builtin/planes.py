"""Images as the planes that video scalers take."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

# The widest vector. Each row starts at a multiple of it, and is followed by at least so many spare bytes.
ALIGNMENT = 64
# Fills a new frame, so that it shows if a spare byte is used or an output is left unwritten.
POISON = 0xFD


def height_and_width(size: Any) -> tuple[int, int]:
    """Return a size as C can take it. Anything but two whole numbers raises."""
    height, width = map(operator.index, size)
    return height, width


def as_planes(array: Any, layout: str) -> Any:
    """Return a view of an image with the axes (plane, row, column)."""
    return np.moveaxis(array, layout.index("C"), 0) if "C" in layout else array[None]


def from_planes(planes: Any, layout: str) -> Any:
    return np.moveaxis(planes, 0, layout.index("C")) if "C" in layout else planes[0]


def new_frame(count: int, height: int, width: int, dtype: Any) -> Any:
    """Allocate so many planes, with aligned and padded rows."""
    itemsize = np.dtype(dtype).itemsize
    stride = (-(-width * itemsize // ALIGNMENT) + 1) * ALIGNMENT
    memory = np.full(count * height * stride + ALIGNMENT, POISON, np.uint8)
    start = -memory.ctypes.data % ALIGNMENT
    return np.ndarray((count, height, width), dtype, memory, start, (height * stride, stride, itemsize))


def as_frame(planes: Any) -> Any:
    """Copy planes into a new frame."""
    count, height, width = planes.shape
    frame = new_frame(count, height, width, planes.dtype)
    frame[...] = planes
    return frame


def luma_for(size: Any, dtype: Any) -> Any:
    """Return the black luma plane of a 4:2:0 picture whose chroma planes have this size."""
    (luma,) = new_frame(1, 2 * size[0], 2 * size[1], dtype)
    luma[...] = 0
    return luma
