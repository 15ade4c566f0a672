"""Which values of a picture are black and white, so that differences can be given in levels of 255."""

import numpy as np

from ...conformance.judge.sample import Array
from .records import Levels

USUAL_WHITES = (1.0, 255.0, 65535.0)
# An earlier resize or sharpening can leave values this far past white.
OVERSHOOT = 1.5
# A value this many times larger than nine in ten of the distinct ones marks missing data, or a hot pixel.
OUTLIER = 16
MOST_SORTED = 1 << 20


def has_fixed_levels(dtype: np.dtype[np.generic]) -> bool:
    return dtype.kind in "iu" and dtype.itemsize <= 2


def levels_of(pixels: Array) -> Levels:
    """Return the dtype's range. Floats and wide integers have no fixed white, so theirs is read off."""
    if has_fixed_levels(pixels.dtype):
        limits = np.iinfo(pixels.dtype)
        return Levels(float(limits.min), float(limits.max))
    largest = largest_ordinary(pixels)
    return Levels(0.0, next((white for white in USUAL_WHITES if largest <= OVERSHOOT * white), largest))


def largest_ordinary(pixels: Array) -> float:
    """Return the largest magnitude, outliers aside. However many pixels hold an outlier, it counts once."""
    values = pixels[np.isfinite(pixels) & (pixels != 0)]
    if not values.size:
        return 0.0
    sample = values[:: 1 + values.size // MOST_SORTED]
    magnitudes = np.unique(np.abs(sample.astype(np.float64)))
    usual = np.quantile(magnitudes, 0.9, method="lower")
    return float(magnitudes[magnitudes / OUTLIER <= usual].max())
