"""Calls zimg's filter graphs, on grey planes or on the chroma planes of a 4:2:0 picture."""

from __future__ import annotations

import ctypes
import platform
import weakref
from ctypes import POINTER, byref, c_char, c_double, c_int, c_size_t, c_ssize_t, c_uint, c_void_p
from typing import Any

from .planes import as_frame, as_planes, from_planes, height_and_width, luma_for, new_frame
from .shared_libraries import load_shared_library

# Each structure starts with this version. Later releases of API 2 read it by the layout that it had then.
API_MAJOR, API_MINOR = 2, 4
API_VERSION = API_MAJOR << 8 | API_MINOR
FILTERS = {"POINT": 0, "BILINEAR": 1, "BICUBIC": 2, "SPLINE16": 3, "SPLINE36": 4, "LANCZOS": 5, "SPLINE64": 6}
PIXEL_TYPES = {"uint8": 0, "uint16": 1, "float16": 2, "float32": 3}
CPU_TYPES = {"NONE": 0, "AUTO": 1, "AUTO_64B": 2, "X86_SSE2": 1002, "X86_AVX": 1007}
CHROMA_LOCATIONS = {"LEFT": 0, "CENTER": 1, "TOP_LEFT": 2}
COLOR_YUV = 2
WHOLE_PLANE = 0xFFFFFFFF


class ImageFormat(ctypes.Structure):
    _fields_ = (
        *((name, c_uint) for name in ("version", "width", "height", "pixel_type")),
        *((name, c_uint) for name in ("subsample_w", "subsample_h", "color_family")),
        *((name, c_int) for name in ("matrix_coefficients", "transfer_characteristics", "color_primaries")),
        *((name, c_int) for name in ("depth", "pixel_range", "field_parity", "chroma_location")),
        ("active_region", c_double * 4),
        ("alpha", c_int),
    )


class GraphParameters(ctypes.Structure):
    _fields_ = (
        ("version", c_uint),
        ("resample_filter", c_int),
        ("filter_params", c_double * 2),
        ("resample_filter_uv", c_int),
        ("filter_params_uv", c_double * 2),
        ("dither_type", c_int),
        ("cpu_type", c_int),
        ("nominal_peak_luminance", c_double),
        ("allow_approximate_gamma", c_char),
    )


class Plane(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("stride", c_ssize_t), ("mask", c_uint))


class ImageBuffer(ctypes.Structure):
    _fields_ = (("version", c_uint), ("planes", Plane * 4))


ZIMG = load_shared_library(
    "libzimg.so",
    {
        "zimg_get_api_version": (c_uint, c_void_p, c_void_p),
        "zimg_get_version_info": (None, *[POINTER(c_uint)] * 3),
        "zimg_get_last_error": (c_int, c_void_p, c_size_t),
        "zimg_image_format_default": (None, c_void_p, c_uint),
        "zimg_graph_builder_params_default": (None, c_void_p, c_uint),
        "zimg_filter_graph_build": (c_void_p, c_void_p, c_void_p, c_void_p),
        "zimg_filter_graph_get_tmp_size": (c_int, c_void_p, POINTER(c_size_t)),
        "zimg_filter_graph_process": (c_int, *[c_void_p] * 8),
        "zimg_filter_graph_free": (None, c_void_p),
    },
)


def library_version() -> str:
    """Return zimg's release, or raise if its structures may differ from those above."""
    major, minor = divmod(ZIMG.zimg_get_api_version(None, None), 256)
    if major != API_MAJOR or minor < API_MINOR:
        raise OSError(f"this zimg has API {major}.{minor}. Install one with API 2.4 or a later 2.x: zimg 3.")
    parts = [c_uint() for _ in range(3)]
    ZIMG.zimg_get_version_info(*parts)
    return ".".join(str(part.value) for part in parts)


def last_error() -> RuntimeError:
    message = ctypes.create_string_buffer(1024)
    ZIMG.zimg_get_last_error(message, len(message))
    return RuntimeError(f"zimg: {message.value.decode()}")


class Graph:
    """A filter graph and the memory that it works in."""

    def __init__(self, source: ImageFormat, target: ImageFormat, parameters: GraphParameters) -> None:
        self._graph = ZIMG.zimg_filter_graph_build(byref(source), byref(target), byref(parameters))
        if not self._graph:
            raise last_error()
        weakref.finalize(self, ZIMG.zimg_filter_graph_free, self._graph)
        length = c_size_t()
        if ZIMG.zimg_filter_graph_get_tmp_size(self._graph, length):
            raise last_error()
        self._scratch = new_frame(1, 1, length.value, "uint8")
        self._scratch_address = self._scratch.ctypes.data

    def process(self, source: Any, target: Any) -> None:
        no_callbacks = None, None, None, None
        if ZIMG.zimg_filter_graph_process(self._graph, source, target, self._scratch_address, *no_callbacks):
            raise last_error()


def image_format(plane: Any, depth: int, chroma: str | None, window: Any = None) -> ImageFormat:
    """Describe a grey picture, or the 4:2:0 picture of which this is a chroma plane."""
    described = ImageFormat()
    ZIMG.zimg_image_format_default(byref(described), API_VERSION)
    factor = 2 if chroma else 1
    described.height, described.width = (factor * length for length in plane.shape)
    described.pixel_type, described.depth = PIXEL_TYPES[plane.dtype.name], depth
    if chroma:
        described.color_family, described.chroma_location = COLOR_YUV, CHROMA_LOCATIONS[chroma]
        described.subsample_w = described.subsample_h = 1
    if window:
        top, left, bottom, right = (factor * bound for bound in window)
        described.active_region = left, top, right - left, bottom - top
    return described


def graph_parameters(mode: str, filter_params: Any, cpu: str) -> GraphParameters:
    if cpu.startswith("X86") and platform.machine() != "x86_64":
        raise NotImplementedError(f"this processor has no {cpu}")
    parameters = GraphParameters()
    ZIMG.zimg_graph_builder_params_default(byref(parameters), API_VERSION)
    parameters.resample_filter = parameters.resample_filter_uv = FILTERS[mode]
    parameters.cpu_type = CPU_TYPES[cpu]
    if filter_params:
        parameters.filter_params = parameters.filter_params_uv = tuple(filter_params)
    return parameters


def image_buffer(planes: Any) -> Any:
    described = tuple(Plane(plane.ctypes.data, plane.strides[0], WHOLE_PLANE) for plane in planes)
    return byref(ImageBuffer(API_VERSION, described))


def resize(
    array: Any,
    size: tuple[int, int],
    layout: str,
    mode: str,
    filter_params: Any = (),
    depth: int = 0,
    chroma: str | None = None,
    window: tuple[float, ...] | None = None,
    cpu: str = "AUTO",
    timed: Any = lambda call: call(),
) -> Any:
    source = as_frame(as_planes(array, layout))
    target = new_frame(len(source), *height_and_width(size), array.dtype)
    formats = image_format(source[0], depth, chroma, window), image_format(target[0], depth, chroma)
    graph = Graph(*formats, graph_parameters(mode, filter_params, cpu))
    pictures = [[[plane] for plane in frame] for frame in (source, target)]
    if chroma:
        pictures = [[[luma_for(u.shape, u.dtype), u, v]] for u, v in (source, target)]
    buffers = list(zip(*(map(image_buffer, each) for each in pictures)))

    def call(keep_alive: Any = pictures) -> None:
        for pair in buffers:
            graph.process(*pair)

    timed(call)
    return from_planes(target, layout)
