"""Calls FFmpeg's `sws_scale`, on grey planes or on the chroma of a 4:2:0 picture.

The context is opaque and is set by the names of its options, so no release's structures are assumed.
"""

from __future__ import annotations

import ctypes
import weakref
from ctypes import c_char_p, c_int, c_size_t, c_uint, c_void_p
from typing import Any

from .planes import as_frame, as_planes, from_planes, height_and_width, luma_for, new_frame
from .shared_libraries import load_shared_library

# The `av_` functions are those of the libavutil that this libswscale links.
SWSCALE = load_shared_library(
    "libswscale.so",
    {
        "swscale_version": (c_uint,),
        "sws_alloc_context": (c_void_p,),
        "sws_init_context": (c_int, c_void_p, c_void_p, c_void_p),
        "sws_scale": (c_int, c_void_p, c_void_p, c_void_p, c_int, c_int, c_void_p, c_void_p),
        "sws_freeContext": (None, c_void_p),
        "av_opt_set": (c_int, c_void_p, c_char_p, c_char_p, c_int),
        "av_force_cpu_flags": (None, c_int),
        "av_strerror": (c_int, c_int, c_void_p, c_size_t),
    },
)
# By dtype and bit depth. A name without "le" or "be" has the machine's byte order.
GREY_FORMATS = {("uint8", 0): "gray", ("uint16", 10): "gray10", ("uint16", 0): "gray16"}
PLANAR_FORMATS = {("uint8", 0): "yuv420p", ("uint16", 10): "yuv420p10", ("uint16", 0): "yuv420p16"}
INTERLEAVED_FORMATS = {("uint8", 0): "nv12", ("uint16", 0): "p016"}
# Where the first chroma sample lies, across and down, in 256ths of a luma pixel.
CHROMA_POSITIONS = {"left": (0, 128), "center": (128, 128), "topleft": (0, 0)}


def library_version() -> str:
    return ".".join(map(str, SWSCALE.swscale_version().to_bytes(3, "big")))


def check(status: int, action: str) -> None:
    if status < 0:
        message = ctypes.create_string_buffer(256)
        SWSCALE.av_strerror(status, message, len(message))
        raise RuntimeError(f"{action}: {message.value.decode()}")


class Context:
    """An initialised `SwsContext`."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._context, self._height = SWSCALE.sws_alloc_context(), options["srch"]
        if not self._context:
            raise MemoryError
        weakref.finalize(self, SWSCALE.sws_freeContext, self._context)
        for name, value in options.items():
            check(SWSCALE.av_opt_set(self._context, name.encode(), str(value).encode(), 0), name)
        check(SWSCALE.sws_init_context(self._context, None, None), "sws_init_context")

    def scale(self, source: Any, target: Any) -> None:
        check(SWSCALE.sws_scale(self._context, *source, 0, self._height, *target), "sws_scale")


def pointers_and_strides(planes: Any) -> tuple[Any, Any]:
    pointers = (c_void_p * 4)(*(plane.ctypes.data for plane in planes))
    return pointers, (c_int * 4)(*(plane.strides[0] for plane in planes))


def context_options(
    source: Any, target: Any, pixel_format: str, flags: str, chroma: str | None
) -> dict[str, Any]:
    options: dict[str, Any] = {"sws_flags": flags}
    factor = 2 if chroma else 1
    for side, (height, width) in (("src", source), ("dst", target)):
        options[f"{side}h"], options[f"{side}w"] = factor * height, factor * width
        options[f"{side}_format"] = pixel_format
        if chroma:
            options[f"{side}_h_chr_pos"], options[f"{side}_v_chr_pos"] = CHROMA_POSITIONS[chroma]
    return options


def resize(
    array: Any,
    size: tuple[int, int],
    layout: str,
    mode: str,
    depth: int = 0,
    chroma: str | None = None,
    more_flags: str = "",
    simd: bool = True,
    timed: Any = lambda call: call(),
) -> Any:
    planes, (height, width) = as_planes(array, layout), height_and_width(size)
    is_interleaved = bool(chroma) and layout == "HWC"
    formats = INTERLEAVED_FORMATS if is_interleaved else PLANAR_FORMATS if chroma else GREY_FORMATS
    pixel_format = formats[array.dtype.name, depth]
    SWSCALE.av_force_cpu_flags(-1 if simd else 0)
    context = Context(context_options(planes.shape[1:], size, pixel_format, mode + more_flags, chroma))
    if is_interleaved:
        source = as_frame(array.reshape(1, len(array), -1))
        target = new_frame(1, height, 2 * width, array.dtype)
    else:
        source, target = as_frame(planes), new_frame(len(planes), height, width, array.dtype)
    pictures = [[[plane] for plane in frame] for frame in (source, target)]
    if chroma:
        sides = (planes.shape[1:], source), (size, target)
        pictures = [[[luma_for(lengths, array.dtype), *frame]] for lengths, frame in sides]
    arguments = list(zip(*(map(pointers_and_strides, each) for each in pictures)))

    def call(keep_alive: Any = pictures) -> None:
        for pair in arguments:
            context.scale(*pair)

    timed(call)
    return target.reshape(height, width, 2) if is_interleaved else from_planes(target, layout)
