"""A resize to be judged, cut into strips so that no float64 copy of a large image is ever made."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...backends import bfloat16
from ...reference import AxisMap, Layout, Spec, Taps, apply_taps, build_taps, kernel_radius
from .comparison import Range, Tally
from .finding import Finding, wrong_values

Array = NDArray[Any]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
STRIP_OUTPUTS = 1 << 16
STRIP_INPUTS = 1 << 21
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

    @property
    def dtype_range(self) -> Range:
        """What the output's type can hold."""
        return range_of(self.output.dtype, bfloat16.EPS) if self.is_bfloat16 else range_of(self.output.dtype)

    def rounded(self, values: Array) -> Array:
        """To the output's float type."""
        return bfloat16.rounded(values, bfloat16.NAME if self.is_bfloat16 else self.output.dtype.name)

    def filled_lines(self) -> list[Flags]:
        if self.filled:
            return [lines.copy() for lines in self.filled]
        indices = (np.arange(each.target) for each in self.maps)
        return [(i < m.inside.start) | (i >= m.inside.stop) for i, m in zip(indices, self.maps, strict=True)]

    def exact_taps(self) -> list[Taps]:
        return [build_taps(self.spec, each) for each in self.maps]


def along(axis: int, index: Any) -> tuple[Any, ...]:
    return (*[slice(None)] * axis, index)


def largest_magnitude(values: Array) -> float:
    return max(float(values.max()), -float(values.min()))


class Strip:
    """Some rows of the output (indices on the first spatial axis), and the source rows that they read."""

    def __init__(self, problem: ResizeSample, taps: Sequence[Taps], rows: slice | None = None) -> None:
        self.problem, self.axes, self.rows = problem, problem.layout.spatial, rows
        self.dtype_range = problem.dtype_range
        self.source, self.output, self.whole_taps = problem.source, problem.output, taps
        self.memo: dict[Any, Any] = {}
        if rows:
            self._reach = _reach(problem.spec, taps[0], rows)
            self.source = problem.source[along(self.axes[0], self._reach)]
            self.output = problem.output[along(self.axes[0], rows)]
            taps = [self.cut(0, taps[0]), *taps[1:]]
        self.taps = taps

    def cut(self, position: int, taps: Taps) -> Taps:
        """The part of a whole axis's table that this strip needs."""
        if position or not self.rows:
            return taps
        start, stop = self._reach.start, self._reach.stop
        return Taps(stop - start, taps.first[self.rows] - start, taps.weights[self.rows], taps.outside)

    def resized(
        self,
        taps: Sequence[Taps],
        order: tuple[int, ...] = (),
        narrow: Callable[[Floats], Floats] | None = None,
    ) -> Floats:
        """The exact result, or that of passes in `order` with the image clamped between them."""
        if not order:
            image = apply_taps(self.source, self.axes, taps)
        else:
            image = self.source
            for position in order[:-1]:
                image = apply_taps(image, self.axes[position : position + 1], taps[position : position + 1])
                image = np.minimum(
                    np.maximum(image, self.dtype_range.low, out=image), self.dtype_range.high, out=image
                )
                image = narrow(image) if narrow else image
            rest = [position for position in range(len(taps)) if position not in order[:-1]]
            image = apply_taps(image, [self.axes[p] for p in rest], [taps[p] for p in rest])
        if self.problem.spec.coords == "tf_crop_and_resize":
            fill_outside(image, self.problem, self.rows)
        return image

    def judged(self, expected: Floats) -> tuple[Array, Floats, Floats | None]:
        """The values to compare, and any allowance beyond the arithmetic's."""
        return self.output, expected, None

    def finding(self, tally: Tally, expected: Floats, wrong: int, error: float) -> Finding:
        got, expected, _ = self.judged(expected)
        index = np.unravel_index(tally.worst, got.shape)
        place = [int(i) for i in index]
        place[self.axes[0]] += self.rows.start if self.rows else 0
        due = float(expected[index])
        due = due if self.dtype_range.eps else min(max(due, self.dtype_range.low), self.dtype_range.high)
        total = self.problem.output.size
        return wrong_values(tuple(place), got[index].item(), due, tally.allowed, wrong, total, error)


def fill_outside(image: Array, problem: ResizeSample, rows: slice | None = None) -> None:
    """A crop gives a constant where it leaves the source."""
    for position, (axis, outside) in enumerate(
        zip(problem.layout.spatial, problem.filled_lines(), strict=True)
    ):
        image[along(axis, outside[rows] if rows and not position else outside)] = (
            problem.spec.extrapolation_value
        )


def _reach(spec: Spec, taps: Taps, rows: slice) -> slice:
    """The source rows that any table of this axis reads for `rows`, whether widened or shifted."""
    first, width = taps.first[rows], taps.weights.shape[1]
    margin = int(kernel_radius(spec)) + 3 + (taps.source + len(taps.first)) // 4096
    start, stop = int(first.min()) - margin, int(first.max()) + width + margin
    if taps.outside == "wrap" and (start < 0 or stop > taps.source):
        return slice(0, taps.source)
    # What overhangs an edge is folded back inside, no further than it overhangs.
    start, stop = min(start, 2 * taps.source - stop - 2), max(stop, 2 - start)
    return slice(max(start, 0), min(stop, taps.source))


class Strips:
    """Can be walked many times. A small image is one strip, which keeps what it has computed."""

    def __init__(self, problem: ResizeSample, taps: Sequence[Taps], kind: type[Strip] = Strip) -> None:
        self._problem, self._taps, self._kind = problem, taps, kind
        pieces = max(problem.output.size // STRIP_OUTPUTS, problem.source.size // STRIP_INPUTS)
        self._height = -(-problem.maps[0].target // max(pieces, 1))
        self._whole = (kind(problem, taps),) if pieces < 2 else None

    def __iter__(self) -> Iterator[Strip]:
        if self._whole:
            return iter(self._whole)
        starts = range(0, self._problem.maps[0].target, self._height)
        return (self._kind(self._problem, self._taps, slice(at, at + self._height)) for at in starts)


class ErrorTotals:
    """The tallies of all strips, under one explanation of the output."""

    def __init__(self) -> None:
        self.wrong = self.unclamped = 0
        self.error = self.total = self.squares = 0.0
        self._worst: tuple[Strip, Tally, Floats] | None = None

    def add(self, strip: Strip, tally: Tally, expected: Floats) -> None:
        self.wrong += tally.wrong
        self.unclamped += tally.unclamped
        self.total += tally.total
        self.squares += tally.squares
        self.error = max(self.error, tally.error)
        if tally.wrong and (not self._worst or tally.excess > self._worst[1].excess):
            self._worst = strip, tally, expected

    def finding(self) -> Finding:
        assert self._worst
        strip, tally, expected = self._worst
        return strip.finding(tally, expected, self.wrong, self.error)
