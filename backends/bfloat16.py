"""bfloat16, which NumPy lacks. The judge holds it in float32, and a backend is given its bits as uint16."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

NAME = "bfloat16"
EPS = 2.0**-7


@cache
def array_dtype(name: str) -> np.dtype[Any]:
    """Return the dtype of the arrays in which the judge holds values of a case's dtype."""
    return np.dtype("float32" if name == NAME else name)


def to_bits(values: NDArray[Any]) -> NDArray[np.uint16]:
    """Round to nearest, with ties to even, and return the bits."""
    words = values.astype(np.float32).view(np.uint32)
    return ((words + (0x7FFF + (words >> 16 & 1))) >> 16).astype(np.uint16)


def from_bits(bits: NDArray[Any]) -> NDArray[np.float32]:
    return (bits.astype(np.uint32) << 16).view(np.float32)


def rounded(values: NDArray[Any], name: str) -> NDArray[Any]:
    """Round to the float type of that name."""
    return from_bits(to_bits(values)) if name == NAME else values.astype(name)
