"""Resizing in linear light, a band of rows at a time, so that no whole image of floats exists."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from math import ceil, log2
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..engine.plan import Plan, converted, plan_for
from ..layout import Layout
from ..spec import Spec
from ..weights.taps import Taps, indices_read
from . import lookup
from .transfer import SLOPE, decode_floats, encode_floats, from_light, to_light

Array = NDArray[Any]
Dtype = np.dtype[Any]

# A band's floats should stay in the second-level cache, unless its rows would mostly be its neighbours' too.
BAND_BYTES = 1 << 20
LEAST_ROWS_PER_TAP = 6
# Near black, an error in light is worth SLOPE times as much, which float32 can afford only for so few levels.
# Without negative weights nothing cancels, so the error shrinks with the light, and 16 bits can too.
FLOAT32_LEVELS, FLOAT32_TAPS = 1023, 64
_CODE_TYPES = (np.dtype(np.uint8), np.dtype(np.uint16))


class Band(NamedTuple):
    source_rows: slice | NDArray[np.int64]
    result_rows: slice
    plan: Plan


class InLight:
    """A resize through the transfer curve, planned for arrays of one shape and dtype."""

    def __init__(
        self,
        x: Array,
        layout: Layout,
        tables: Sequence[Taps],
        spec: Spec,
        full_scale: float,
        dtype: Dtype,
        *,
        may_be_narrow: bool = True,
    ) -> None:
        stand_in = np.broadcast_to(np.zeros((), x.dtype), x.shape)  # keeps no pixels alive
        self._plan_wide = partial(
            InLight, stand_in, layout, tables, spec, full_scale, dtype, may_be_narrow=False
        )
        self._full_scale, self._axis = full_scale, layout.spatial[0]
        self._encodes_by_table = dtype in _CODE_TYPES and spec.value_range(dtype)[1] == full_scale
        can_cancel = any(taps.weights.min() < 0 for taps in tables)
        is_precise = (
            dtype.kind == "f" or full_scale <= FLOAT32_LEVELS or (dtype == x.dtype and not can_cancel)
        )
        is_short = max(taps.weights.shape[1] for taps in tables) <= FLOAT32_TAPS
        has_narrow_ends = (x.dtype in _CODE_TYPES and dtype.itemsize <= 4) or x.dtype == dtype == np.float32
        is_narrow = may_be_narrow and has_narrow_ends and is_precise and is_short and not spec.has_alpha
        self._real = np.dtype(np.float32 if is_narrow else np.float64)
        self._alpha = None
        if spec.has_alpha:
            self._alpha = tuple(
                slice(-1, None) if axis in layout.channel_axes else slice(None) for axis in range(x.ndim)
            )
        order = layout.canonical_order if spec.has_alpha else None
        row_bytes = x.size // x.shape[self._axis] * self._real.itemsize
        self._bands = []
        for source_rows, result_rows, taps in _bands(tables[0], BAND_BYTES // max(row_bytes, 1)):
            shape = (*x.shape[: self._axis], taps.source, *x.shape[self._axis + 1 :])
            plan = plan_for(
                np.empty(shape, self._real), layout.spatial, [taps, *tables[1:]], self._real, order
            )
            self._bands.append(Band(source_rows, result_rows, plan))
        self.own_bytes = sum(band.plan.own_bytes for band in self._bands)

    def __call__(self, x: Array, result: Array, threads: int) -> Array:
        before = (slice(None),) * self._axis
        for source_rows, result_rows, plan in self._bands:
            light = self._decoded(x[(*before, source_rows)])
            if light is None:
                return self._plan_wide()(x, result, threads)
            self._encode(plan(light, None, threads), result[(*before, result_rows)])
        return result

    def _decoded(self, values: Array) -> Array | None:
        """Return the values' light, or None if float32 will not do for it after all."""
        if values.dtype in _CODE_TYPES:
            light = np.empty(values.shape, self._real)
            table = _decoding_table(values.dtype, self._full_scale, self._real)
            lookup.decode(_flat(values), table, light.reshape(-1))
        elif self._real == np.float32:
            light = np.empty(values.shape, self._real)
            if not decode_floats(_flat(values), light, self._full_scale):
                return None
        else:
            light = to_light(values, self._full_scale)
        if self._alpha:
            light[self._alpha] = values[self._alpha]
        return light

    def _encode(self, light: Array, result: Array) -> None:
        is_narrow = self._real == np.float32 and result.dtype in (*_CODE_TYPES, np.float32)
        if is_narrow or self._encodes_by_table:
            values = result if result.flags.carray else np.empty(result.shape, result.dtype)
            if is_narrow:
                encode_floats(light, values, self._full_scale)
            else:
                lookup.encode(light.reshape(-1), *_encoding_tables(self._full_scale), values.reshape(-1))
            if values is not result:
                result[...] = values
        else:
            result[...] = converted(from_light(light, self._full_scale), result.dtype)
        if self._alpha:
            result[self._alpha] = converted(light[self._alpha], result.dtype)


def _flat(values: Array) -> Array:
    return np.require(values, requirements=["C", "A"]).reshape(-1)


def _bands(taps: Taps, source_rows: int) -> Iterator[tuple[slice | NDArray[np.int64], slice, Taps]]:
    """Split a table into parts that read about so many rows each: the rows read, those made, their table."""
    target, width = taps.weights.shape
    source_rows = max(source_rows, LEAST_ROWS_PER_TAP * width)
    spread = max(int(np.ptp(taps.first)), 1)
    count = max(source_rows * target // max(spread, target), 1)
    for start in range(0, target, count):
        made = slice(start, start + count)
        first = taps.first[made]
        low, high = int(first.min()), int(first.max()) + width
        read: slice | NDArray[np.int64]
        if taps.outside in ("clamp", "zero") or 0 <= low < high <= taps.source:
            low = min(max(low, 0), taps.source - 1)
            high = max(min(high, taps.source), low + 1)
            read = slice(low, high)
        elif high - low >= taps.source:
            low, high, read = 0, taps.source, slice(None)
        else:
            read = indices_read(np.arange(low, high), taps.source, taps.outside)
        yield read, made, Taps(high - low, first - low, taps.weights[made], taps.outside)


@lru_cache(maxsize=8)
def _decoding_table(dtype: Dtype, full_scale: float, real: Dtype) -> Array:
    return to_light(np.arange(np.iinfo(dtype).max + 1), full_scale).astype(real)


@lru_cache(maxsize=4)
def _encoding_tables(full_scale: float) -> tuple[NDArray[np.uint16], Array]:
    """Return what `lookup.encode` needs. A code starts at the light of the value half a level below it."""
    thresholds = to_light(np.arange(full_scale + 1) + 0.5, full_scale)
    # The curve is nowhere steeper than at 0. A power of two keeps the products with it exact.
    steps = 2 ** ceil(log2(SLOPE * full_scale))
    reached_at = np.ceil(thresholds[:-1] * steps).astype(np.int64)
    counts = np.diff(reached_at, prepend=0, append=steps + 1)
    return np.repeat(np.arange(len(counts), dtype=np.uint16), counts), thresholds
