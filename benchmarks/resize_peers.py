"""Every way that another library can compute a case, with the data already in the form it likes.

Each function takes the case and its (N, *spatial, C) array, and yields calls that do the whole job.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cv2
import torch
from numpy.typing import NDArray
from PIL import Image
from resize_cases import Case
from resize_timing import Call

Peer = Callable[[Case, NDArray[Any], int], Iterator[Call]]

OPENCV = {
    "nearest": cv2.INTER_NEAREST,
    "nearest-exact": cv2.INTER_NEAREST_EXACT,
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
    "lanczos4": cv2.INTER_LANCZOS4,
    "area": cv2.INTER_AREA,
}
PILLOW = {"nearest-exact": "NEAREST", "linear-aa": "BILINEAR", "cubic-aa": "BICUBIC", "lanczos-aa": "LANCZOS"}
PILLOW_MODES = {"uint8": {1: "L", 3: "RGB", 4: "CMYK"}, "uint16": {1: "I;16"}, "float32": {1: "F"}}
TORCH = {
    "nearest": "nearest",
    "nearest-exact": "nearest-exact",
    "linear": "bilinear",
    "cubic": "bicubic",
    "pool": "area",
    "linear-aa": "bilinear",
    "cubic-aa": "bicubic",
    "lanczos-aa": "lanczos",
}
FAST_IMAGE_RESIZE = {"linear-aa": "bilinear", "cubic-aa": "catmull_rom", "lanczos-aa": "lanczos3"}
PIC_SCALE = {"linear-aa": "BILINEAR", "cubic-aa": "CATMULL_ROM", "lanczos-aa": "LANCZOS"}


def _same_results(case: Case) -> Iterator[str]:
    """The case's family, and any other that means the same at these sizes."""
    yield case.family
    if all(case.grows) and case.family in ("linear", "linear-aa"):
        yield "linear-aa" if case.family == "linear" else "linear"
    if case.family in ("area", "pool", "linear") and case.geometry == "halve":
        yield from {"area", "pool", "linear"} - {case.family}


def _splits(x: NDArray[Any], allowed: Any) -> Iterator[tuple[int, list[NDArray[Any]]]]:
    """The batch as 2-D images: of all its channels, of four at a time, and of one at a time."""
    total = x.shape[-1]
    for width in sorted({total, min(total, 4), 1}, reverse=True):
        if x.ndim == 4 and width in allowed:
            yield width, [image[..., c : c + width].copy() for image in x for c in range(0, total, width)]


def _each(call: Callable[[Any], object], inputs: list[Any]) -> Call:
    return partial(call, inputs[0]) if len(inputs) == 1 else lambda: list(map(call, inputs))


def _pillow_images(x: NDArray[Any], modes: dict[int, str]) -> Iterator[list[Image.Image]]:
    for width, images in _splits(x, modes):
        yield [Image.frombytes(modes[width], (x.shape[2], x.shape[1]), image.tobytes()) for image in images]


def opencv(case: Case, x: NDArray[Any], threads: int) -> Iterator[Call]:
    cv2.setNumThreads(threads)
    size = case.size[::-1]
    for family in set(_same_results(case)) & set(OPENCV):
        # With one axis growing, OpenCV's AREA stops averaging along the other.
        if family != "area" or len(set(case.grows)) == 1:
            flag = OPENCV[family]
            for _, images in _splits(x, range(5 if family == "area" and not any(case.grows) else 65)):
                yield _each(lambda image, flag=flag: cv2.resize(image, size, None, 0, 0, flag), images)  # type: ignore[misc]


def pillow(case: Case, x: NDArray[Any], threads: int) -> Iterator[Call]:
    size = case.size[1], case.size[0]
    for family in set(_same_results(case)) & set(PILLOW):
        for images in _pillow_images(x, PILLOW_MODES.get(case.dtype, {})):
            yield _each(
                partial(Image.Image.resize, size=size, resample=Image.Resampling[PILLOW[family]]), images
            )


def pytorch(case: Case, x: NDArray[Any], threads: int) -> Iterator[Call]:
    torch.set_num_threads(threads)
    for family in set(_same_results(case)) & set(TORCH):
        mode = "trilinear" if family == "linear" and x.ndim == 5 else TORCH[family]
        channels_last = torch.from_numpy(x).movedim(-1, 1)
        for tensor in (channels_last, channels_last.contiguous()):
            call = partial(
                torch.nn.functional.interpolate,
                tensor,
                case.size,
                mode=mode,
                antialias=family.endswith("-aa"),
            )
            try:
                call()
            except (NotImplementedError, RuntimeError, ValueError):  # torch lacks this dtype or rank
                break
            yield call


def fast_image_resize(case: Case, x: NDArray[Any], threads: int) -> Iterator[Call]:
    import cykooz_resizer as rust

    if case.family not in FAST_IMAGE_RESIZE:
        return
    algorithm = rust.ResizeAlg.convolution(rust.FilterType[FAST_IMAGE_RESIZE[case.family]])
    pool = rust.ResizerThreadPool(threads)
    resizer, options = rust.Resizer(), rust.ResizeOptions(algorithm, use_alpha=False, thread_pool=pool)

    def call(kind: Any, image: Any) -> Any:
        result = rust.ImageData(case.size[1], case.size[0], kind)
        resizer.resize(image, result, options)
        return result

    for width, images in _splits(x, range(5)):
        kind = rust.PixelType[f"{x.dtype.kind.upper()}{8 * x.itemsize}x{width}".removesuffix("x1")]
        yield _each(
            partial(call, kind), [rust.ImageData(x.shape[2], x.shape[1], kind, i.tobytes()) for i in images]
        )


def pic_scale(case: Case, x: NDArray[Any], threads: int) -> Iterator[Call]:
    import pic_scale as rust

    if case.family not in PIC_SCALE:
        return
    modes = {width: mode.replace("CMYK", "RGBA") for width, mode in PILLOW_MODES[case.dtype].items()}
    kernel = getattr(rust.Resampling, PIC_SCALE[case.family])
    for images in _pillow_images(x, modes):
        yield _each(
            rust.Plan(images[0].size, case.size[::-1], kernel, images[0].mode, False, threads).resize, images
        )


MAINSTREAM: dict[str, Peer] = {"opencv": opencv, "pillow": pillow, "torch": pytorch}
RUST: dict[str, Peer] = {"fast_image_resize": fast_image_resize, "pic-scale": pic_scale}
