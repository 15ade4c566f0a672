"""Calls a symbol in a shared library, as resizecheck.h declares it."""

from __future__ import annotations

import ctypes
import json
import math
import weakref
from functools import lru_cache
from typing import Any, NamedTuple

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


class Argument(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("text", ctypes.c_char_p), ("number", ctypes.c_double))


class Call(ctypes.Structure):
    _fields_ = (
        ("state", ctypes.c_void_p),
        ("arguments", ctypes.POINTER(Argument)),
        ("argument_count", ctypes.c_int64),
        *((name, ctypes.c_double) for name in ("left", "top", "right", "bottom", "scale_x", "scale_y")),
    )


class Functions(NamedTuple):
    kernel: Any
    prepare: Any
    release: Any


def load(library: str, symbol: str, **_: Any) -> None:
    functions_of(library, symbol)


@lru_cache(maxsize=None)
def functions_of(library: str, symbol: str) -> Functions:
    exported = ctypes.CDLL(library)
    optional = (getattr(exported, f"resizecheck_{step}_{symbol}", None) for step in ("prepare", "release"))
    try:
        return Functions(exported[symbol], *optional)
    except AttributeError as error:
        hint = 'It must be exported under that very name: extern "C" in C++, #[no_mangle] in Rust.'
        raise AttributeError(f"{error}. {hint}") from None


@lru_cache(maxsize=None)
def axes_of(layout: str) -> tuple[int, int, list[int]]:
    """Return the axes of the height and the width, and the others that come before the width."""
    rows, columns = layout.index("H"), layout.index("W")
    return rows, columns, [axis for axis in range(columns) if axis != rows]


def address_of(array: Any) -> int:
    """Asking NumPy takes as long as a small resize, so that is left for the arrays that ctypes refuses."""
    if array.flags.carray and array.size:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))
    return int(array.ctypes.data)


def images(array: Any, layout: str) -> list[Image]:
    """Describe the array's 2-D images: one for each index of the axes before the width, the height aside."""
    (rows, columns, outer), shape, strides = axes_of(layout), array.shape, array.strides
    channels = shape[-1] if len(shape) > columns + 1 else 1
    fields = strides[rows], shape[columns], shape[rows], channels, CODES[array.dtype]
    if not outer:
        return [Image(address_of(array), *fields)]
    starts = [address_of(array)]
    for axis in outer:
        starts = [start + step * strides[axis] for start in starts for step in range(shape[axis])]
    return [Image(start, *fields) for start in starts]


def without_data(image: Image) -> Image:
    return Image(None, image.row_stride, image.width, image.height, image.channels, image.dtype)


def argument(name: str, value: Any) -> Argument:
    text = value if isinstance(value, str) else json.dumps(value, default=str)
    return Argument(name.encode(), text.encode(), value if isinstance(value, (int, float)) else math.nan)


def describe_call(arguments: dict[str, Any], window: Any, scale: Any) -> Call:
    top, left, bottom, right = window
    scale_y, scale_x = scale or (0, 0)
    call = Call(None, None, len(arguments), left, top, right, bottom, scale_x, scale_y)
    if arguments:
        call.arguments = (Argument * len(arguments))(*map(argument, arguments, arguments.values()))
    return call


def error_for(function: Any, status: int) -> Exception:
    kind = NotImplementedError if status == UNSUPPORTED else RuntimeError
    return kind(f"{function.__name__} returned {status}")


def resize(
    array: Any,
    size: Any,
    layout: str,
    library: str,
    symbol: str,
    out: Any,
    window: Any = None,
    scale: Any = None,
    threads: int | None = None,
    timed: Any = lambda call: call(),
    **arguments: Any,
) -> Any:
    kernel, prepare, release = functions_of(library, symbol)
    sources, targets = images(array, layout), images(out, layout)
    if threads is not None:
        arguments["threads"] = threads
    window = window or (0, 0, sources[0].height, sources[0].width)
    details = ctypes.byref(describe_call(arguments, window, scale))
    pairs = list(zip(map(ctypes.byref, sources), map(ctypes.byref, targets)))

    def call(keep_alive: Any = (array, out)) -> None:
        for source, target in pairs:
            if status := kernel(source, target, details):
                raise error_for(kernel, status)

    if prepare:
        shapes = [ctypes.byref(without_data(each[0])) for each in (sources, targets)]
        if status := prepare(*shapes, details):
            raise error_for(prepare, status)
    if release:
        # That is on return, unless `bench` keeps the call in order to time it.
        weakref.finalize(call, release, details)
    timed(call)
    return out
