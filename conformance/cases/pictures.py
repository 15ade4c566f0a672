"""A user's picture as the content of a case, whatever its dtype, lengths and channels."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .case import Picture
from .image_files import read_image


@lru_cache(maxsize=1)
def pixels_of(picture: Picture) -> NDArray[Any]:
    """Read the picture, as (height, width, channels)."""
    pixels = read_image(Path(picture.path)).pixels
    pixels.flags.writeable = False
    return pixels


def picture_as(picture: Picture, shape: tuple[int, ...], dtype: np.dtype[Any], white: float) -> NDArray[Any]:
    """Return the picture in a shape of (batch, lengths..., channels). It is cut or repeated to fit."""
    return _fitted(pixels_of(picture), shape, dtype, white)


def rgb_bytes(pixels: NDArray[Any]) -> NDArray[Any]:
    """Return a picture as a pipeline takes it. Grey is repeated, and alpha is dropped."""
    return np.asarray(_fitted(pixels, (1, *pixels.shape[:2], 3), np.dtype(np.uint8), 255)[0])


def _fitted(pixels: NDArray[Any], shape: tuple[int, ...], dtype: np.dtype[Any], white: float) -> NDArray[Any]:
    height, width, channels = (1, *shape[1:])[-3:]
    if pixels.shape[2] == 2 and channels > 2:
        pixels = pixels[..., [0, 0, 0, 1]]
    for axis, length in enumerate((height, width, channels)):
        if pixels.shape[axis] != length:
            pixels = pixels.take(np.arange(length), axis, mode="wrap")
    return np.broadcast_to(_converted(pixels, dtype, white), shape)


def _converted(pixels: NDArray[Any], dtype: np.dtype[Any], white: float) -> NDArray[Any]:
    """Convert so that white stays white. Values that suit the dtype as they are stay as they are."""
    if pixels.dtype == dtype and (dtype.kind == "f" or pixels.max() <= white):
        return pixels
    shares = pixels / (np.iinfo(pixels.dtype).max if pixels.dtype.kind != "f" else 1.0)
    if dtype.kind == "f":
        return np.asarray(shares.clip(np.finfo(dtype).min, np.finfo(dtype).max), dtype)
    white = min(white, 2**31 - 1)  # float64 cannot hold the largest int64
    return np.asarray(np.rint(np.nan_to_num(shares).clip(0, 1) * white), dtype)
