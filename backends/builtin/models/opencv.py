"""What OpenCV computes where it has a known defect. `area.py` has the models that MegEngine shares."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def step_in_16_bits(claim: Any) -> Iterator[Any]:
    """The step is rounded to 16 fractional bits, and each output lies that much after the one before."""
    picked = claim.source
    for axis, n, m in zip(claim.layout.spatial, claim.case.source, claim.case.size, strict=True):
        step = ((n << 16) + m // 2) // m
        positions = step // 2 - n % 2 + step * np.arange(m)
        picked = picked.take((positions >> 16).clip(max=n - 1), axis)
    yield claim.equal_to(picked)
