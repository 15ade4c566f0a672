"""Calls libyuv's scalers. They need no alignment, so they are given the guarded arrays themselves."""

from __future__ import annotations

import ctypes
import os
import re
from ctypes import c_char_p, c_int, c_void_p
from typing import Any

from .planes import as_planes, height_and_width, luma_for
from .shared_libraries import load_shared_library

# An image is a pointer and a stride for each plane, and then a width and a height.
ONE_PLANE = (c_void_p, c_int, c_int, c_int)
THREE_PLANES = (*(c_void_p, c_int) * 3, c_int, c_int)
LIBYUV = load_shared_library(
    "libyuv.so",
    {
        "MaskCpuFlags": (c_int, c_int),
        # These returned nothing until late in 2023, so no status is read from them.
        **dict.fromkeys(("ScalePlane", "ScalePlane_12", "ScalePlane_16"), (None, *ONE_PLANE * 2, c_int)),
        **dict.fromkeys(("UVScale", "ARGBScale"), (c_int, *ONE_PLANE * 2, c_int)),
        **dict.fromkeys(("I420Scale", "I420Scale_16"), (c_int, *THREE_PLANES * 2, c_int)),
    },
)
FILTERS = {"kFilterNone": 0, "kFilterLinear": 1, "kFilterBilinear": 2, "kFilterBox": 3}
# By the name that a profile gives, the function for each dtype.
SCALERS = {
    "ScalePlane": {"uint8": "ScalePlane", "uint16": "ScalePlane_16"},
    "ScalePlane_12": {"uint16": "ScalePlane_12"},
    "I420Scale": {"uint8": "I420Scale", "uint16": "I420Scale_16"},
    "UVScale": {"uint8": "UVScale"},
    "ARGBScale": {"uint8": "ARGBScale"},
}
PACKED_CHANNELS = {"UVScale": 2, "ARGBScale": 4}
ALL_CPU_FLAGS, NO_CPU_FLAGS = -1, 1


class SymbolInfo(ctypes.Structure):
    """What `dladdr` says of an address."""

    _fields_ = (("file", c_char_p), ("base", c_void_p), ("symbol", c_char_p), ("address", c_void_p))


def library_version() -> str | None:
    """Return the release in the library's file name, as in libyuv.so.0.0.1857. No function gives it."""
    info = SymbolInfo()
    ctypes.CDLL(None).dladdr(LIBYUV.ScalePlane, ctypes.byref(info))
    release = re.search(r"\.(\d{4,})$", os.path.realpath(os.fsdecode(info.file)))
    return release[1] if release else None


def image_arguments(planes: Any) -> list[int]:
    """Describe an image. Its size is that of the first plane, and strides count values, not bytes."""
    height, width = planes[0].shape[:2]
    places = ((plane.ctypes.data, plane.strides[0] // plane.itemsize) for plane in planes)
    return [*(number for place in places for number in place), width, height]


def pictures_in(array: Any, layout: str, scaler: str) -> list[list[Any]]:
    """Split an array into the pictures of one call each, and those into their planes."""
    if scaler in PACKED_CHANNELS:
        if layout != "HWC" or array.shape[-1] != PACKED_CHANNELS[scaler]:
            raise ValueError(f"{scaler} takes pixels of {PACKED_CHANNELS[scaler]} bytes")
        return [[array]]
    planes = as_planes(array, layout)
    if planes.shape[2] > 1 and planes.strides[2] != array.itemsize:
        raise ValueError(f"{scaler} takes planes")
    if scaler == "I420Scale":
        u, v = planes
        return [[luma_for(u.shape, u.dtype), u, v]]
    return [[plane] for plane in planes]


def resize(
    array: Any,
    size: tuple[int, int],
    layout: str,
    out: Any,
    scaler: str,
    mode: str,
    simd: bool = True,
    timed: Any = lambda call: call(),
) -> Any:
    if height_and_width(size) != as_planes(out, layout).shape[1:]:
        raise ValueError("the size is not the output's")
    function = getattr(LIBYUV, SCALERS[scaler][array.dtype.name])
    pairs = list(zip(pictures_in(array, layout, scaler), pictures_in(out, layout, scaler)))
    calls = [(*image_arguments(source), *image_arguments(target), FILTERS[mode]) for source, target in pairs]
    LIBYUV.MaskCpuFlags(ALL_CPU_FLAGS if simd else NO_CPU_FLAGS)

    def call(keep_alive: Any = pairs) -> None:
        for arguments in calls:
            if status := function(*arguments):
                raise RuntimeError(f"{function.__name__} returned {status}")

    timed(call)
    return out
