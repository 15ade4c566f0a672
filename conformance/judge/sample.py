"""A resize to be judged: an input, an output, and what the resize means."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, wraps
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from ...backends import bfloat16
from ...reference import AxisMap, Layout, Spec, Taps, build_taps, last_step
from .comparison import Range

Array = NDArray[Any]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Function = TypeVar("Function", bound=Callable[..., Any])
range_of = cache(Range)
_last_step = lru_cache(maxsize=1024)(last_step)
# Many cases share an axis that is no longer than this.
SHORT_AXIS = 64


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
    # Tables that stand in for the kernel's, as when a known failure says what is computed instead.
    tables: tuple[Taps, ...] | None = None
    # The outputs that are not compared with a bound, since a NaN or infinity reaches them.
    ignored: Flags | None = None

    @property
    def dtype_range(self) -> Range:
        """What the output's type can hold, within the Spec's bit depth."""
        dtype = self.output.dtype
        if self.spec.bit_depth and dtype.kind != "f":
            return _range_at_depth(dtype, self.spec.bit_depth)
        return range_of(dtype, bfloat16.EPS) if self.is_bfloat16 else range_of(dtype)

    @property
    def white(self) -> float:
        """The source value that a transfer curve takes for white."""
        return _full_scale(self.source.dtype, self.spec.bit_depth)

    @property
    def kernels(self) -> Sequence[tuple[Spec, AxisMap]]:
        """For each axis, the kernel's own step: a Spec with no rules or prefilter, and its mapping."""
        spec = self.spec
        if spec.by_ratio or spec.blur or spec.reducing_gap:
            return [_last_step(spec, each) for each in self.maps]
        return [(spec, each) for each in self.maps]

    @property
    def overshoots(self) -> bool:
        """Whether a pass may leave the range of its input."""
        if not self.spec.by_ratio:
            return self.spec.traits.overshoots
        return any(spec.traits.overshoots for spec, _ in self.kernels)

    @property
    def averages_cells(self) -> bool:
        return any(spec.traits.averages_cells for spec, _ in self.kernels)

    @property
    def keeps_flat(self) -> bool:
        """Whether no edge brings in a constant, so that a flat image's exact result is flat."""
        specs = [self.spec.on(each) for each in self.maps]
        return not any(s.edge in ("zero", "constant") or (s.blur and s.blur_edge == "zero") for s in specs)

    def stored(self, value: float) -> Array:
        """Return a constant as the output holds it."""
        if self.dtype_range.eps:
            return self.rounded(np.array(value))
        whole = np.rint(np.nan_to_num(value)).clip(self.dtype_range.low, self.dtype_range.high)
        return as_integers(np.array(whole), self.output.dtype)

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
        """Return the kernel's table for each axis. A `Strip` applies any prefilter before them."""
        spec = self.spec
        if self.tables:
            return list(self.tables)
        if spec.by_ratio or spec.blur or spec.reducing_gap:
            return [build_taps(*kernel) for kernel in self.kernels]
        return [build_taps(spec, each) for each in self.maps]


@cache
def _range_at_depth(dtype: np.dtype[Any], bit_depth: int) -> Range:
    return Range(dtype, None, Spec(bit_depth=bit_depth).value_range(dtype))


@cache
def _full_scale(dtype: np.dtype[Any], bit_depth: int) -> float:
    return Spec(bit_depth=bit_depth).full_scale(dtype)


def remembered(function: Function) -> Function:
    """Cache a function of a table, a Spec, an axis and more: many short axes, and one image's long ones."""
    short, long = lru_cache(maxsize=2048)(function), lru_cache(maxsize=4)(function)

    @wraps(function)
    def either(taps: Taps, spec: Spec, axis_map: AxisMap, *rest: Any) -> Any:
        is_short = axis_map.source <= SHORT_AXIS and axis_map.target <= SHORT_AXIS
        return (short if is_short else long)(taps, spec, axis_map, *rest)

    return cast(Function, either)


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
    if info.bits < 64:
        return np.minimum(np.maximum(values, info.min), info.max).astype(dtype)
    inside = values.clip(info.min, np.nextafter(float(info.max) + 1, 0)).astype(dtype)
    return np.where(values >= info.max, np.array(info.max, dtype), inside)
