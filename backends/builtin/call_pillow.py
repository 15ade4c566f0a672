"""Calls `PIL.Image.Image.resize`."""

from __future__ import annotations

from typing import Any

import numpy as np
from PIL import Image, __version__

# `fromarray` makes LA and RGBA images, which Pillow premultiplies. These modes have no such step.
INDEPENDENT_CHANNELS = {2: "La", 4: "CMYK"}
FILTERS_UINT16 = int(__version__.split(".")[0]) >= 11


def resize(
    array: Any, size: tuple[int, int], mode: str, alpha: bool = False, timed: Any = lambda call: call()
) -> Any:
    if not hasattr(Image.Resampling, mode):
        raise NotImplementedError(f"this Pillow has no {mode}")
    if not FILTERS_UINT16 and array.dtype == np.uint16 and mode != "NEAREST":
        raise NotImplementedError("before 11.0, Pillow resizes uint16 only with NEAREST")
    channels = array.shape[2] if array.ndim == 3 else 1
    if channels in INDEPENDENT_CHANNELS and not alpha:
        image = Image.frombytes(INDEPENDENT_CHANNELS[channels], array.shape[1::-1], array.tobytes())
    else:
        image = Image.fromarray(array.reshape(array.shape[:2]) if channels == 1 else array)
    wanted, resample = size[::-1], Image.Resampling[mode]
    resized = timed(lambda: image.resize(wanted, resample))
    return np.asarray(resized).reshape(size + array.shape[2:])
