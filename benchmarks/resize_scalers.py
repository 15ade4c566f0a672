"""Every way that a native scaler can do a job, with its plan built and its data in the form that it likes.

Each function takes the job and its (H, W, C) array, and yields contenders. `wide` allows AVX-512.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from resize_timing import Call
from resizecheck.backends.builtin import call_libyuv, call_swscale, call_zimg
from resizecheck.backends.builtin.planes import as_frame, new_frame
from resizecheck.inputs import profile_spec
from resizecheck.reference import Spec

Array = NDArray[Any]

ZIMG = {"linear-aa": "bilinear", "cubic-aa": "bicubic", "lanczos-aa": "lanczos", "spline36-aa": "spline36"}
LIBYUV = {"linear": "bilinear", "area": "box"}
SWSCALE = {"linear-aa": "bilinear", "cubic-aa": "bicubic", "lanczos-aa": "lanczos", "area": "area"}
STB = {"linear-aa": "linear", "cubic-aa": "cubic"}

ZIMG_RGB, ZIMG_BT709, ZIMG_LINEAR, ZIMG_SRGB, ZIMG_FULL_RANGE = 1, 1, 8, 13, 1
# The bits of each library's processor flags that stand for a part of AVX-512.
LIBYUV_AVX512 = 0x3F8000
FFMPEG_AVX512 = 0x300000


class Job(NamedTuple):
    family: str
    dtype: str
    channels: int
    source: tuple[int, int]
    size: tuple[int, int]
    window: tuple[float, ...] | None = None
    depth: int = 0
    in_light: bool = False

    @property
    def families(self) -> set[str]:
        """Its family, and any other that means the same at these sizes."""
        if self.family in ("linear", "linear-aa") and all(map(int.__le__, self.source, self.size)):
            return {"linear", "linear-aa"}
        if self.family in ("linear", "area") and self.source == (2 * self.size[0], 2 * self.size[1]):
            return {"linear", "area"}
        return {self.family}

    def __str__(self) -> str:
        source, size = ("x".join(map(str, sizes)) for sizes in (self.source, self.size))
        marks = {" window": self.window, f" {self.depth}-bit": self.depth, " light": self.in_light}
        extras = "".join(mark for mark, applies in marks.items() if applies)
        return f"{self.family} {self.dtype} C={self.channels} {source} to {size}{extras}"


class Contender(NamedTuple):
    name: str
    spec: Spec  # what the library means by the job, which its error is measured from
    call: Call
    cold_call: Call  # the same, and building the plan
    result: Callable[[], Array]  # of the latest call, as (H, W, C)


class ZimgStep(NamedTuple):
    """What one graph converts between, and the buffers of each call of it."""

    formats: tuple[Any, Any]
    buffers: list[Any]
    frames: tuple[Array, Array]  # which the buffers point into


def _modes(job: Job, modes: dict[str, str]) -> list[str]:
    return sorted({modes[family] for family in job.families if family in modes})


def _frames(job: Job, x: Array) -> tuple[Array, Array]:
    return as_frame(np.moveaxis(x, -1, 0)), new_frame(job.channels, *job.size, x.dtype)


def _planned(
    name: str, spec: Spec, plan: Callable[[], Any], run: Callable[[Any], None], frame: Array
) -> Contender:
    return Contender(
        name, spec, partial(run, plan()), lambda: run(plan()), partial(np.moveaxis, frame, 0, -1)
    )


def zimg(job: Job, x: Array, wide: bool) -> Iterator[Contender]:
    for mode in _modes(job, ZIMG):
        source, target = _frames(job, x)
        parameters = call_zimg.graph_parameters(mode.upper(), (), "AUTO_64B" if wide else "AUTO")
        parameters.allow_approximate_gamma = b"\1"
        steps = _zimg_in_light(job, source, target) if job.in_light else [_zimg_planes(job, source, target)]

        def plan(steps: list[ZimgStep] = steps, parameters: Any = parameters) -> list[call_zimg.Graph]:
            return [call_zimg.Graph(*step.formats, parameters) for step in steps]

        def run(graphs: list[call_zimg.Graph], steps: list[ZimgStep] = steps) -> None:
            for graph, step in zip(graphs, steps, strict=True):
                for pair in step.buffers:
                    graph.process(*pair)

        yield _planned("zimg", profile_spec(f"zimg.{mode}"), plan, run, target)


def _zimg_planes(job: Job, source: Array, target: Array) -> ZimgStep:
    formats = (
        call_zimg.image_format(source[0], job.depth, None, job.window),
        call_zimg.image_format(target[0], job.depth, None),
    )
    buffers = [[call_zimg.image_buffer([plane]) for plane in frame] for frame in (source, target)]
    return ZimgStep(formats, list(zip(*buffers, strict=True)), (source, target))


def _zimg_in_light(job: Job, source: Array, target: Array) -> list[ZimgStep]:
    """Decode, resize and encode. Given one graph for all three, zimg would resize the encoded values."""
    frames = [source, *(new_frame(3, *size, "float32") for size in (job.source, job.size)), target]
    formats = [call_zimg.image_format(frame[0], 0, None) for frame in frames]
    for each, transfer in zip(formats, (ZIMG_SRGB, ZIMG_LINEAR, ZIMG_LINEAR, ZIMG_SRGB), strict=True):
        each.color_family, each.matrix_coefficients, each.pixel_range = ZIMG_RGB, 0, ZIMG_FULL_RANGE
        each.transfer_characteristics, each.color_primaries = transfer, ZIMG_BT709
    buffers = [[pair] for pair in pairwise(map(call_zimg.image_buffer, frames))]
    return list(map(ZimgStep, pairwise(formats), buffers, pairwise(frames)))


def libyuv(job: Job, x: Array, wide: bool) -> Iterator[Contender]:
    if job.window or job.in_light or job.dtype == "float32":
        return
    for mode in _modes(job, LIBYUV):
        source, target = _frames(job, x)
        ways = [("ScalePlane_12" if job.depth else "ScalePlane", mode, source, "CHW", target)]
        if job.channels == 4 and job.dtype == "uint8" and mode == "bilinear":
            ways.append(("ARGBScale", "bilinear-argb", x, "HWC", np.empty((*job.size, 4), x.dtype)))
        for scaler, profile, array, layout, out in ways:
            calls: list[Call] = []
            call_libyuv.resize(
                array, job.size, layout, out, scaler, f"kFilter{mode.title()}", timed=calls.append
            )
            if not wide:
                call_libyuv.LIBYUV.MaskCpuFlags(~LIBYUV_AVX512)
            result = partial(np.moveaxis, out, layout.index("C"), -1)
            yield Contender("libyuv", profile_spec(f"libyuv.{profile}"), calls[0], calls[0], result)


def swscale(job: Job, x: Array, wide: bool) -> Iterator[Contender]:
    if job.window or job.in_light or job.dtype == "float32":
        return
    library = call_swscale.SWSCALE
    library.av_force_cpu_flags(-1)
    if not wide:
        library.av_force_cpu_flags(library.av_get_cpu_flags() & ~FFMPEG_AVX512)
    for mode in _modes(job, SWSCALE):
        source, target = _frames(job, x)
        pixel_format = call_swscale.GREY_FORMATS[job.dtype, job.depth]
        options = call_swscale.context_options(job.source, job.size, pixel_format, mode, None)
        pairs = [
            [call_swscale.pointers_and_strides([plane]) for plane in pair]
            for pair in zip(source, target, strict=True)
        ]

        def run(context: call_swscale.Context, pairs: Any = pairs, keep_alive: Any = source) -> None:
            for pair in pairs:
                context.scale(*pair)

        yield _planned(
            "swscale", profile_spec(f"swscale.{mode}"), partial(call_swscale.Context, options), run, target
        )


def stb(job: Job, x: Array, wide: bool) -> Iterator[Contender]:
    """Call stb_image_resize2 through the package libstb, which plans on every call and takes only bytes."""
    import libstb

    if job.window or job.dtype != "uint8":
        return
    for family in job.families & set(STB):
        resizer = libstb.Resizer(STB[family], srgb=job.in_light)
        # It would take a fourth channel for alpha, which is more work.
        images = [libstb.Image(part.copy()) for part in (np.dsplit(x, [3]) if job.channels == 4 else [x])]

        def call(resizer: Any = resizer, images: Any = images) -> list[Any]:
            return [resizer.resize(image, *job.size[::-1]) for image in images]

        spec = Spec(kernel=STB[family], antialias=True)  # type: ignore[arg-type]
        yield Contender(
            "stb", spec, call, call, lambda call=call: np.dstack([each.numpy() for each in call()])
        )  # type: ignore[misc]


SCALERS = {"zimg": zimg, "libyuv": libyuv, "swscale": swscale, "stb": stb}
