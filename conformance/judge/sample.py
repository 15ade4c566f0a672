"""A resize to be judged: an input, an output, and what the resize means."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...backends import bfloat16
from ...reference import AxisMap, Layout, Spec, Taps, build_taps
from .comparison import Range

Array = NDArray[Any]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
range_of = cache(Range)


class ResizeSample(NamedTuple):
    """An input, what a backend made of it, and what the resize means."""

    source: Array
    output: Array
    spec: Spec
    layout: Layout
    maps: tuple[AxisMap, ...]
    is_bfloat16: bool = False
    # For each axis, the lines that a crop fills, if they are not just those outside the source.
    filled: tuple[Flags, ...] | None = None
    # Tables that stand in for the Spec's, as when a known failure says what is computed instead.
    tables: tuple[Taps, ...] | None = None
    # The outputs that are not compared with a bound, since a NaN or infinity reaches them.
    ignored: Flags | None = None

    @property
    def dtype_range(self) -> Range:
        """What the output's type can hold."""
        return range_of(self.output.dtype, bfloat16.EPS) if self.is_bfloat16 else range_of(self.output.dtype)

    def rounded(self, values: Array) -> Array:
        """Round values to the output's float type."""
        return bfloat16.rounded(values, bfloat16.NAME if self.is_bfloat16 else self.output.dtype.name)

    def filled_lines(self) -> list[Flags]:
        """For each spatial axis, flag the output indices that a crop fills."""
        if self.filled:
            return [lines.copy() for lines in self.filled]
        indices = (np.arange(each.target) for each in self.maps)
        return [(i < m.inside.start) | (i >= m.inside.stop) for i, m in zip(indices, self.maps, strict=True)]

    def exact_taps(self) -> list[Taps]:
        return list(self.tables) if self.tables else [build_taps(self.spec, each) for each in self.maps]


def along(axis: int, index: Any) -> tuple[Any, ...]:
    """Return the NumPy index that applies `index` to one axis."""
    return (*[slice(None)] * axis, index)


def largest_magnitude(values: Array) -> float:
    return max(float(values.max()), -float(values.min()))


def magnitudes(taps: Taps) -> Taps:
    """Return the table with the absolute value of each weight."""
    return Taps(taps.source, taps.first, np.abs(taps.weights), taps.outside)


def as_integers(values: Array, dtype: np.dtype[Any]) -> Array:
    """Convert whole numbers to an integer dtype, saturating. float64 cannot hold int64's largest value."""
    info = np.iinfo(dtype)
    inside = values.clip(info.min, np.nextafter(float(info.max) + 1, 0)).astype(dtype)
    return np.where(values >= info.max, np.array(info.max, dtype), inside)
