"""The least memory traffic that a case needs in its own layout, and a copy that moves as much."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from resize_cases import FAMILIES, Case
from resizecheck.reference import Taps, axis_maps, build_taps

CACHE_LINE = 64


def _indices_read(taps: Taps) -> NDArray[np.int64]:
    indices = taps.first[:, None] + np.arange(taps.weights.shape[1])
    return np.unique(indices[taps.weights != 0].clip(0, taps.source - 1))


def needed_bytes(case: Case) -> int:
    """The result, and the cache lines of the source that hold a value with any weight."""
    spec, value_bytes = FAMILIES[case.family], np.dtype(case.dtype).itemsize
    *outer, columns = (_indices_read(build_taps(spec, m)) for m in axis_maps(spec, case.source, case.size))
    planes = case.channels if case.planar else 1
    pixel_bytes = case.channels // planes * value_bytes
    lines = np.unique((columns[:, None] * pixel_bytes + np.arange(pixel_bytes)) // CACHE_LINE)
    row_bytes = min(len(lines) * CACHE_LINE, case.source[-1] * pixel_bytes)
    rows = planes * math.prod(map(len, outer))
    return case.batch * (rows * row_bytes + math.prod(case.size) * case.channels * value_bytes)


def memory_copy(case: Case) -> Callable[[], object]:
    """Not a resize: reads and writes that many bytes in all, with none of the gaps between them."""
    return np.ones(needed_bytes(case) // 2, np.uint8).copy
