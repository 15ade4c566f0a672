"""A sample cut into strips, so that no float64 copy of a large image is made to judge it."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ...reference import Taps, apply_taps
from .comparison import Tally, clamp
from .finding import Finding, wrong_values
from .reading import Reading, reading_of, reads_source_itself
from .sample import Array, Flags, Floats, ResizeSample, along, magnitudes
from .stages import stages_of
from .stages.stage import Compared, Limits
from .tolerance.variants import Variant

STRIP_OUTPUTS = 1 << 16
STRIP_INPUTS = 1 << 21
# A right output may well exceed the least that its bound can be by this multiple. These affect only speed.
NEAR_MISS_INTEGERS = 2
NEAR_MISS_FLOATS = 1000


def in_passes(
    image: Array,
    axes: tuple[int, ...],
    taps: Sequence[Taps],
    order: tuple[int, ...],
    limits: tuple[float, float],
    narrow: Callable[[Floats], Floats] | None = None,
) -> Floats:
    """Apply the tables at the positions in `order`, clamping the image between them, and then any others."""
    if not order:
        return apply_taps(image, axes, taps)
    for position in order[:-1]:
        image = clamp(
            apply_taps(image, axes[position : position + 1], taps[position : position + 1]), *limits
        )
        image = narrow(image) if narrow else image
    rest = [position for position in range(len(taps)) if position not in order[:-1]]
    return apply_taps(image, [axes[p] for p in rest], [taps[p] for p in rest])


class Strip:
    """Some rows of the output (indices on the first spatial axis), and the source rows that they read.

    `source`, and what is computed from it, are staged: with alpha, they are premultiplied. `prepared` is what
    the kernel's tables read: the source after any prefilter, with any border around it.
    """

    def __init__(
        self,
        sample: ResizeSample,
        taps: Sequence[Taps],
        rows: slice | None = None,
        shared_memo: dict[Any, Any] | None = None,
    ) -> None:
        self.sample = sample
        self.rows = rows
        self.axes = sample.layout.spatial
        self.dtype_range = sample.dtype_range
        self.stages = stages_of(sample.spec)
        self.whole_taps = self.taps = taps
        self.source, self.output, self.ignored = sample.source, sample.output, sample.ignored
        # What has been computed for this strip, and for the whole axes of all strips.
        self.memo: dict[Any, Any] = {}
        self.shared_memo = self.memo if shared_memo is None else shared_memo
        self.readings: Sequence[Reading] = ()
        # A pixel of the constant border, staged.
        self.border: Array | float = 0.0
        if rows or not reads_source_itself(sample.spec):
            self._read_part(rows)
        if self.stages:
            self.source = self.staged(self.source)
        self.prepared = self.prepare(self.source, self.border) if self.readings else self.source
        # Whether an output is compared as it is, and a staged bound must be carried to it.
        self.compares_outputs = bool(self.stages) and any(stage.compares_outputs for stage in self.stages)

    def _read_part(self, rows: slice | None) -> None:
        sample = self.sample
        self.readings = [
            reading_of(sample.spec, each, taps, None if position else rows)
            for position, (each, taps) in enumerate(zip(sample.maps, self.whole_taps, strict=True))
        ]
        self.taps = [self.cut(position, taps) for position, taps in enumerate(self.whole_taps)]
        if rows:
            self.source = sample.source[along(self.axes[0], self.readings[0].source)]
            self.output = sample.output[along(self.axes[0], rows)]
            if sample.ignored is not None:
                self.ignored = sample.ignored[along(self.axes[0], rows)]
        if any(each.has_border for each in self.readings):
            self.border = self.staged_pixel(sample.spec.border_value)

    def staged(self, pixels: Array) -> Array:
        """Return pixels in the form that the tables act on."""
        for stage in self.stages:
            pixels = stage.before(self.sample, pixels)
        return pixels

    def staged_pixel(self, value: float) -> Array:
        """Return the staged form of a pixel with this value in each channel."""
        shape = [1 if axis in self.axes else length for axis, length in enumerate(self.source.shape)]
        return self.staged(np.full(shape, value, np.float64))

    def cut(self, position: int, taps: Taps) -> Taps:
        """Turn a kernel's table for a whole axis into the one that this strip needs."""
        return self.readings[position].cut(taps) if self.readings else taps

    @property
    def prefilters(self) -> dict[int, Taps]:
        """The table that comes before the kernel's, for the position of each axis that has one."""
        return {p: each.prefilter for p, each in enumerate(self.readings) if each.prefilter}

    def prepare(
        self, values: Array, border: Array | float = 0.0, prefilters: Mapping[int, Taps] | None = None
    ) -> Array:
        """Turn values that lie on the source into those that the kernel's tables read."""
        return self.with_border(self.prefiltered(values, border, prefilters or self.prefilters), border)

    def prefiltered(self, values: Array, border: Array | float, prefilters: Mapping[int, Taps]) -> Array:
        if not prefilters:
            return values
        values = self.with_border(values, border, prefilters)
        return apply_taps(values, [self.axes[p] for p in prefilters], list(prefilters.values()))

    def with_border(self, values: Array, border: Array | float, among: Container[int] | None = None) -> Array:
        """Add a pixel at each end of each axis that has a border, or of those `among` these positions."""
        for position, (axis, reading) in enumerate(zip(self.axes, self.readings, strict=False)):
            if reading.has_border and (among is None or position in among):
                line = np.empty(values[along(axis, slice(1))].shape)
                line[...] = border
                values = np.concatenate([line, values, line], axis)
        return values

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
        limits = limits or (self.dtype_range.low, self.dtype_range.high)
        image = in_passes(self.prepared, self.axes, taps, order, limits, narrow)
        for stage in self.stages:
            stage.after(self.sample, image, self.rows, self.staged)
        return image

    def exact_output(self) -> Floats:
        """Compute the exact result as an output would hold it, but neither rounded nor clamped."""
        return self.unstaged(self.resized(self.taps))

    def unstaged(self, image: Floats) -> Floats:
        """Return the output that a staged result stands for."""
        for stage in reversed(self.stages):
            image = stage.unstaged(self.sample, image)
        return image

    def carried(self, values: Array, taps: Sequence[Taps]) -> Floats:
        """Carry values that are prepared as the source is, such as errors, to the outputs that read them."""
        image = apply_taps(values, self.axes, taps)
        for stage in self.stages:
            stage.clear_constants(self.sample, image, self.rows)
        return image

    def spread(self, errors: Array) -> Floats:
        """Return the most that these errors in the source can change each output."""
        return self.summed(self.prepare(errors))

    def summed(self, errors: Array) -> Floats:
        """Return the most that these errors in what the kernel reads can change each output."""
        return self.carried(errors, [magnitudes(taps) for taps in self.taps])

    def undefined(self, output: Array) -> Flags:
        """Flag the values of an output that mean nothing, such as colour where alpha is 0."""
        flags = np.zeros(output.shape, bool)
        for stage in self.stages:
            flags |= stage.undefined(self.sample, output)
        return flags

    def limits(self, variant: Variant, staged: Limits) -> Limits:
        """Turn limits on the staged result into limits on the output, adding the last rounding."""
        for stage in self.stages:
            if found := stage.limits(self.sample, variant, self.source, staged, self.spread):
                return found
        return staged[0] - variant.rounding, staged[1] + variant.rounding

    def compared(self, expected: Floats) -> Compared:
        """Return the values to compare with a staged result."""
        values = Compared(self.output, expected)
        for stage in self.stages:
            values = stage.compared(self.sample, self.source, values, self.spread)
        if self.ignored is not None:
            values = values._replace(expected=np.where(self.ignored, values.got, values.expected))
        return values


class Strips:
    """All the strips of a sample, to be walked many times. A small image is one, which keeps its results."""

    def __init__(self, sample: ResizeSample, taps: Sequence[Taps]) -> None:
        self.sample = sample
        self.taps = taps
        pieces = max(sample.output.size // STRIP_OUTPUTS, sample.source.size // STRIP_INPUTS)
        self._height = -(-sample.maps[0].target // max(pieces, 1))
        self.is_large = pieces > 1
        self._memo: dict[Any, Any] = {}
        self._whole = None if self.is_large else (Strip(sample, taps),)

    def __iter__(self) -> Iterator[Strip]:
        if self._whole:
            return iter(self._whole)
        starts = range(0, self.sample.maps[0].target, self._height)
        return (Strip(self.sample, self.taps, slice(at, at + self._height), self._memo) for at in starts)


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
