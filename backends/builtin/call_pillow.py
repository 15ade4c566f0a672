"""Calls `resize` and `thumbnail` of `PIL.Image.Image`."""

from __future__ import annotations

from typing import Any

import numpy as np
from PIL import Image

# `fromarray` makes LA and RGBA images, which Pillow premultiplies. These modes have no such step.
INDEPENDENT_CHANNELS = {2: "La", 4: "CMYK"}


def as_image(array: Any, alpha: bool) -> Image.Image:
    channels = array.shape[2] if array.ndim == 3 else 1
    if channels in INDEPENDENT_CHANNELS and not alpha:
        return Image.frombytes(INDEPENDENT_CHANNELS[channels], array.shape[1::-1], array.tobytes())
    return Image.fromarray(array.reshape(array.shape[:2]) if channels == 1 else array)


def as_array(image: Image.Image, like: Any) -> Any:
    return np.asarray(image).reshape(image.size[::-1] + like.shape[2:])


def resize(
    array: Any,
    size: tuple[int, int],
    mode: str,
    alpha: bool = False,
    window: tuple[float, float, float, float] | None = None,
    reducing_gap: float | None = None,
    timed: Any = lambda call: call(),
) -> Any:
    image, wanted, resample = as_image(array, alpha), size[::-1], Image.Resampling[mode]
    box = (window[1], window[0], window[3], window[2]) if window else None
    return as_array(timed(lambda: image.resize(wanted, resample, box, reducing_gap)), array)


def limits_for(source: tuple[int, int], wanted: tuple[int, int]) -> tuple[int, int]:
    """Return the largest width and height for which a thumbnail has the wanted size."""
    (width, height), (new_width, new_height) = source, wanted
    if new_height <= height and 2 * abs(new_width * height - new_height * width) < height:
        return width, new_height
    # Of the two nearest heights it takes the one with the nearer ratio, which is the nearer within a third.
    if new_width < width and 3 * abs(new_width * height - new_height * width) < width:
        return new_width, height
    raise NotImplementedError("a thumbnail keeps the aspect ratio, and is never larger")


def thumbnail(
    array: Any, size: tuple[int, int], mode: str, alpha: bool = False, timed: Any = lambda call: call()
) -> Any:
    image, resample = as_image(array, alpha), Image.Resampling[mode]
    limits = limits_for(image.size, (size[1], size[0]))

    def reduced() -> Image.Image:
        copy = image.copy()  # `thumbnail` works in place
        copy.thumbnail(limits, resample)
        return copy

    return as_array(timed(reduced), array)
