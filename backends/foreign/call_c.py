"""Calls a symbol in a shared library, as resizecheck.h declares it."""

from __future__ import annotations

import ctypes
from functools import lru_cache
from typing import Any

import numpy as np

DTYPES = ["uint8", "int8", "uint16", "int16", "int32", "int64", "float16", "float32", "float64"]
UNSUPPORTED = 1
CODES = {np.dtype(name): code for code, name in enumerate(DTYPES)}


class Image(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("row_stride", ctypes.c_int64),
        *((name, ctypes.c_int32) for name in ("width", "height", "channels", "dtype")),
    )


@lru_cache(maxsize=None)
def load(library: str, symbol: str) -> Any:
    try:
        return ctypes.CDLL(library)[symbol]
    except AttributeError as error:
        hint = 'It must be exported under that very name: extern "C" in C++, #[no_mangle] in Rust.'
        raise AttributeError(f"{error}. {hint}") from None


def images(array: Any, layout: str) -> list[Any]:
    """Describe the array's 2-D images: one for each index of the axes before the width, the height aside."""
    rows, columns = layout.index("H"), layout.index("W")
    outer = [axis for axis in range(columns) if axis != rows]
    starts = [array.ctypes.data]
    for axis in outer:
        starts = [start + step * array.strides[axis] for start in starts for step in range(array.shape[axis])]
    channels = array.shape[-1] if array.ndim > columns + 1 else 1
    fields = array.strides[rows], array.shape[columns], array.shape[rows], channels, CODES[array.dtype]
    return [ctypes.byref(Image(start, *fields)) for start in starts]


def resize(
    array: Any, size: Any, layout: str, library: str, symbol: str, out: Any, timed: Any = lambda call: call()
) -> Any:
    kernel = load(library, symbol)
    pairs = list(zip(images(array, layout), images(out, layout)))

    def call(keep_alive: Any = (array, out)) -> None:
        for source, target in pairs:
            status = kernel(source, target)
            if status == UNSUPPORTED:
                raise NotImplementedError(f"{symbol} returned {status}")
            if status:
                raise RuntimeError(f"{symbol} returned {status}")

    timed(call)
    return out
