"""A sample cut into strips, so that no float64 copy of a large image is made to judge it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ...reference import Spec, Taps, apply_taps, kernel_radius
from .comparison import Tally
from .finding import Finding, wrong_values
from .sample import Array, Flags, Floats, ResizeSample, along, magnitudes
from .stages import stages_of
from .stages.stage import Compared

STRIP_OUTPUTS = 1 << 16
STRIP_INPUTS = 1 << 21
# A right output may well exceed the least that its bound can be by this multiple. These affect only speed.
NEAR_MISS_INTEGERS = 2
NEAR_MISS_FLOATS = 1000


class Strip:
    """Some rows of the output (indices on the first spatial axis), and the source rows that they read.

    `source`, and what is computed from it, are staged: with alpha, they are premultiplied.
    """

    def __init__(self, sample: ResizeSample, taps: Sequence[Taps], rows: slice | None = None) -> None:
        self.sample = sample
        self.rows = rows
        self.axes = sample.layout.spatial
        self.dtype_range = sample.dtype_range
        self.stages = stages_of(sample.spec)
        self.whole_taps = self.taps = taps
        self.source, self.output, self.ignored = sample.source, sample.output, sample.ignored
        self.memo: dict[Any, Any] = {}
        if rows:
            self._reach = _reach(sample.spec, taps[0], rows)
            self.source = sample.source[along(self.axes[0], self._reach)]
            self.output = sample.output[along(self.axes[0], rows)]
            self.taps = [self.cut(0, taps[0]), *taps[1:]]
            if sample.ignored is not None:
                self.ignored = sample.ignored[along(self.axes[0], rows)]
        if self.stages:
            self.source = self.staged(self.source)

    def staged(self, pixels: Array) -> Array:
        """Return pixels in the form that the tables act on."""
        for stage in self.stages:
            pixels = stage.before(self.sample, pixels)
        return pixels

    def cut(self, position: int, taps: Taps) -> Taps:
        """Return the part of a whole axis's table that this strip needs."""
        if position or not self.rows:
            return taps
        start, stop = self._reach.start, self._reach.stop
        return Taps(stop - start, taps.first[self.rows] - start, taps.weights[self.rows], taps.outside)

    def resized(
        self,
        taps: Sequence[Taps],
        order: tuple[int, ...] = (),
        narrow: Callable[[Floats], Floats] | None = None,
        limits: tuple[float, float] | None = None,
    ) -> Floats:
        """Compute the exact result, or that of passes in `order` with the image clamped between them.

        The clamp is to the dtype's range, unless there are `limits`.
        """
        if not order:
            image = apply_taps(self.source, self.axes, taps)
        else:
            image = self.source
            low, high = limits or (self.dtype_range.low, self.dtype_range.high)
            for position in order[:-1]:
                image = apply_taps(image, self.axes[position : position + 1], taps[position : position + 1])
                np.maximum(image, low, out=image)
                np.minimum(image, high, out=image)
                image = narrow(image) if narrow else image
            rest = [position for position in range(len(taps)) if position not in order[:-1]]
            image = apply_taps(image, [self.axes[p] for p in rest], [taps[p] for p in rest])
        for stage in self.stages:
            stage.after(self.sample, image, self.rows, self.staged)
        return image

    def exact_output(self) -> Floats:
        """Compute the exact result as an output would hold it, but neither rounded nor clamped."""
        image = self.resized(self.taps)
        for stage in reversed(self.stages):
            image = stage.unstaged(self.sample, image)
        return image

    def carried(self, values: Array, taps: Sequence[Taps]) -> Floats:
        """Carry values that lie on the source, such as errors, to the outputs that depend on them."""
        image = apply_taps(values, self.axes, taps)
        for stage in self.stages:
            stage.clear_constants(self.sample, image, self.rows)
        return image

    def spread(self, errors: Array) -> Floats:
        """Return the most that these errors in the source can change each output."""
        return self.carried(errors, [magnitudes(taps) for taps in self.taps])

    def undefined(self, output: Array) -> Flags:
        """Flag the values of an output that mean nothing, such as colour where alpha is 0."""
        flags = np.zeros(output.shape, bool)
        for stage in self.stages:
            flags |= stage.undefined(self.sample, output)
        return flags

    def compared(self, expected: Floats) -> Compared:
        """Return the values to compare with a staged result."""
        values = Compared(self.output, expected)
        for stage in self.stages:
            values = stage.compared(self.sample, self.source, values, self.spread)
        if self.ignored is not None:
            values = values._replace(expected=np.where(self.ignored, values.got, values.expected))
        return values


def _reach(spec: Spec, taps: Taps, rows: slice) -> slice:
    """Return the source rows that any table of this axis reads for `rows`, whether widened or shifted."""
    first, width = taps.first[rows], taps.weights.shape[1]
    margin = int(kernel_radius(spec)) + 3 + (taps.source + len(taps.first)) // 4096
    start, stop = int(first.min()) - margin, int(first.max()) + width + margin
    if taps.outside == "wrap" and (start < 0 or stop > taps.source):
        return slice(0, taps.source)
    # What overhangs an edge is folded back inside, no further than it overhangs.
    start, stop = min(start, 2 * taps.source - stop - 2), max(stop, 2 - start)
    return slice(max(start, 0), min(stop, taps.source))


class Strips:
    """All the strips of a sample, to be walked many times. A small image is one, which keeps its results."""

    def __init__(self, sample: ResizeSample, taps: Sequence[Taps]) -> None:
        self.sample = sample
        self.taps = taps
        pieces = max(sample.output.size // STRIP_OUTPUTS, sample.source.size // STRIP_INPUTS)
        self._height = -(-sample.maps[0].target // max(pieces, 1))
        self._whole = (Strip(sample, taps),) if pieces < 2 else None

    def __iter__(self) -> Iterator[Strip]:
        if self._whole:
            return iter(self._whole)
        starts = range(0, self.sample.maps[0].target, self._height)
        return (Strip(self.sample, self.taps, slice(at, at + self._height)) for at in starts)


class ErrorTotals:
    """The tallies of all strips, under one explanation of the output. The fields are those of a `Tally`."""

    def __init__(self) -> None:
        self.wrong = self.inexact = 0
        self.wrong_error = self.total = 0.0
        self._worst: tuple[Strip, Tally, Compared] | None = None

    def add(self, strip: Strip, tally: Tally, values: Compared) -> None:
        self.inexact += tally.inexact
        self.total += tally.total
        if not tally.wrong:
            return
        self.wrong += tally.wrong
        self.wrong_error = max(self.wrong_error, tally.wrong_error)
        if not self._worst or tally.excess > self._worst[1].excess:
            self._worst = strip, tally, values

    @property
    def excess(self) -> float:
        """How far the worst value is beyond its bound."""
        return self._worst[1].excess if self._worst else 0.0

    def is_near_miss(self) -> bool:
        """Whether the worst value is so near its bound that a closer look may well pass it."""
        assert self._worst
        strip, tally, _ = self._worst
        return tally.excess < tally.allowed * (
            NEAR_MISS_FLOATS if strip.dtype_range.eps else NEAR_MISS_INTEGERS
        )

    def finding(self) -> Finding:
        """Describe the value that is furthest beyond its bound."""
        assert self._worst
        strip, tally, values = self._worst
        within_strip = np.unravel_index(tally.worst, values.got.shape)
        index = [int(i) for i in within_strip]
        if strip.rows:
            index[strip.axes[0]] += strip.rows.start
        got, expected = values.got[within_strip].item(), float(values.expected[within_strip])
        if not strip.dtype_range.eps:
            expected = min(max(expected, strip.dtype_range.low), strip.dtype_range.high)
        total = strip.sample.output.size
        return wrong_values(tuple(index), got, expected, tally.allowed, self.wrong, total, self.wrong_error)
