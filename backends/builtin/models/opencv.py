"""What OpenCV computes where it has a known defect. `area.py` has the models that MegEngine shares."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def _as_int32(values: Any) -> Any:
    return (values + 2**31) % 2**32 - 2**31


def step_in_16_bits(claim: Any) -> Iterator[Any]:
    """Positions are int32 with 16 fractional bits, a rounded step apart. One that wraps around to below 0
    reads outside the image, and may give anything."""
    picked, outside = claim.source, np.zeros(claim.output.shape, bool)
    for axis, n, m in zip(claim.layout.spatial, claim.case.source, claim.case.size, strict=True):
        step = int(_as_int32((n << 16) + m // 2) / m)
        pixels = _as_int32(int(step / 2) - n % 2 + step * np.arange(m)) >> 16
        picked = picked.take(pixels.clip(0, n - 1), axis)
        np.moveaxis(outside, axis, 0)[pixels < 0] = True
    yield claim.equal_to(np.where(outside, claim.output, picked))
