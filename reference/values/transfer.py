"""The sRGB transfer curve. It goes on as a straight line below 0, and as a power above full scale."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

SLOPE, KNEE, OFFSET, GAMMA = 12.92, 0.04045, 0.055, 2.4
# The standard rounds this to 0.0031308. Unrounded, encoding undoes decoding for every value.
LIGHT_KNEE = KNEE / SLOPE


def to_light(values: ArrayLike, full_scale: float) -> NDArray[np.float64]:
    """Decode values into linear light, in which white is 1."""
    shares = np.asarray(values, np.float64) / full_scale
    with np.errstate(over="ignore"):
        curved = ((np.maximum(shares, KNEE) + OFFSET) / (1 + OFFSET)) ** GAMMA
    return np.where(shares <= KNEE, shares / SLOPE, curved)


def from_light(light: ArrayLike, full_scale: float) -> NDArray[np.float64]:
    """Encode linear light, neither rounding nor clamping."""
    light = np.asarray(light, np.float64)
    curved = (1 + OFFSET) * np.maximum(light, LIGHT_KNEE) ** (1 / GAMMA) - OFFSET
    with np.errstate(over="ignore"):
        return np.where(light <= LIGHT_KNEE, light * SLOPE, curved) * full_scale
