"""What TensorFlow computes where it has a known defect."""

from collections.abc import Iterator
from typing import Any

import numpy as np

FLOAT32_EPS = 2.0**-23


def cell_ends_in_float32(claim: Any) -> Iterator[Any]:
    """Both ends of cell i are rounded to float32, so its weights are off by up to i + 1 epsilons."""
    share = np.zeros(())
    for axis, length in zip(claim.layout.spatial, claim.case.size, strict=True):
        shape = [length if each == axis else 1 for each in range(claim.layout.rank)]
        share = share + FLOAT32_EPS * np.arange(1, length + 1).reshape(shape)
    yield claim.allowing(share * claim.resized(np.abs(claim.source, dtype=np.float64)))


def padded_spans(claim: Any) -> Iterator[Any]:
    """NaN and infinity reach at most a kernel's width further."""
    yield claim.spreading([taps.weights.shape[1] + 1 for taps in claim.taps])
