"""What zimg computes where it has a known defect."""

from collections.abc import Iterator
from itertools import product
from math import ceil
from typing import Any

import numpy as np
from resizecheck.reference import AxisMap, Spec, Taps, apply_taps, axis_maps, reach
from resizecheck.reference.weights.taps import indices_read

# A float32 weight is rounded by at most this much, which is then added to the next in its row.
WEIGHT_ERROR = 2.0**-24
# The vector code resizes the width of so many rows at a time.
ROWS_AT_A_TIME = (8, 4)
# And it adds so many taps of the height at a time.
TAPS_AT_A_TIME = (8, 4)
HALF_ROUNDING = 2.0**-11
RING_LENGTHS = (2, 4, 8, 16, 32)
# A tap at exactly the kernel's radius has no weight, whatever float64 makes of the distance.
RADIUS_MARGIN = 1e-9


def _meaning(claim: Any) -> tuple[Spec, tuple[AxisMap, ...]]:
    spec = claim.case.meaning(claim.spec)
    return spec, axis_maps(spec, claim.case.source, claim.case.size)


def _table_rows(spec: Spec, axis_map: AxisMap) -> tuple[Any, int]:
    """Return where each row of the table starts, and the width that they share. No row leaves the source."""
    centres = (np.arange(axis_map.target) * float(axis_map.slope) + axis_map.offset) / axis_map.denominator
    if axis_map.copied or spec.traits.copies:
        return np.floor(centres + 0.5).astype(int).clip(0, axis_map.source - 1), 1
    radius = reach(spec, axis_map)
    taps = np.floor(centres)[:, None].astype(int) + np.arange(1 - ceil(radius), 1 + ceil(radius))
    read = indices_read(taps, axis_map.source, spec.edge)
    has_weight = np.abs(taps - centres[:, None]) < radius - RADIUS_MARGIN
    first, last = read.min(axis=1), np.where(has_weight, read, 0).max(axis=1)
    width = int((last - first).max()) + 1
    return np.minimum(first, axis_map.source - width), width


def _padded_rows(claim: Any) -> list[Taps]:
    """Return for each axis the table with a weight of 1 on every tap of a row, and on one more each side."""
    spec, maps = _meaning(claim)
    tables = []
    for axis_map in maps:
        first, width = _table_rows(spec, axis_map)
        margin = 0 if axis_map.copied else 1
        tables.append(
            Taps(axis_map.source, first - margin, np.ones((len(first), width + 2 * margin)), "zero")
        )
    return tables


def padding_is_read(claim: Any) -> Iterator[Any]:
    """Every tap of a padded row is read, and one without a weight may have up to 2^-24.
    The outputs whose rows hold no NaN, infinity or far larger value are right."""
    rows, axes, is_finite = _padded_rows(claim), claim.layout.spatial, np.isfinite(claim.source)
    magnitudes = np.where(is_finite, np.abs(claim.source, dtype=np.float64), 0)
    # Each of the two passes may leak, and the other's weights sum to less than 2 in magnitude.
    claim = claim.allowing(4 * WEIGHT_ERROR * apply_taps(magnitudes, axes, rows))
    if is_finite.all():
        yield claim
    else:
        yield claim.ignoring((apply_taps(1.0 * ~is_finite, axes, rows) > 0) & ~np.isfinite(claim.output))


def nan_becomes_infinity(claim: Any) -> Iterator[Any]:
    """Each NaN of the source is infinite, and every value is copied from the right pixel."""
    was_nan = np.isinf(claim.output) & np.isnan(claim.expected)
    yield claim.but(output=np.where(was_nan, np.nan, claim.output).astype(claim.output.dtype))


def _rows_read(taps: Taps) -> Any:
    return indices_read(taps.first[:, None] + np.arange(taps.weights.shape[1]), taps.source, taps.outside)


def _moved(taps: Taps, rows: Any) -> Taps:
    """Return the table whose weights lie on these rows instead."""
    first = rows.min(axis=1)
    weights = np.zeros((len(first), int((rows - first[:, None]).max()) + 1))
    np.add.at(weights, (np.arange(len(first))[:, None], rows - first[:, None]), taps.weights)
    return Taps(taps.source, first, weights, "clamp")


def rows_overwritten(claim: Any) -> Iterator[Any]:
    """Widths are resized 4 or 8 rows at a time, from the first row that is needed, into a ring of rows.
    Each tap of the height reads the row that was written last to its place in that ring."""
    spec, maps = _meaning(claim)
    down, across = claim.taps
    first, width = _table_rows(spec, maps[0])
    wanted = _rows_read(down)
    for count, ring in product(ROWS_AT_A_TIME, RING_LENGTHS):
        written = np.minimum(first[0] - (first[0] - first - width) // count * count, down.source)
        read = wanted + np.maximum(written[:, None] - 1 - wanted, 0) // ring * ring
        if ring < width or np.array_equal(read, wanted):
            continue
        # Errors were diffused along the rows as they should be, so here each weight may be a whole step off.
        loose = claim.with_arithmetic(error_diffusion=False, weight_bits=13)
        moved = loose.with_tables([_moved(down, read), across])
        yield moved.equal_to(moved.expected) if spec.traits.copies else moved


def later_taps_added_twice(claim: Any) -> Iterator[Any]:
    """The height is summed 4 or 8 taps at a time, and every group but the first counts twice."""
    spec, maps = _meaning(claim)
    down, across = claim.taps
    places = _rows_read(down) - _table_rows(spec, maps[0])[0][:, None]
    for group in TAPS_AT_A_TIME:
        weights = np.where(places < group, 1, 2) * down.weights
        yield claim.with_tables([Taps(down.source, down.first, weights, down.outside), across])


def sums_held_in_half(claim: Any) -> Iterator[Any]:
    """After every 8 taps of the height, the sum so far is rounded to float16."""
    spec, maps = _meaning(claim)
    roundings = (_table_rows(spec, maps[0])[1] - 1) // max(TAPS_AT_A_TIME)
    if roundings:
        tables = [Taps(each.source, each.first, np.abs(each.weights), each.outside) for each in claim.taps]
        magnitudes = np.nan_to_num(np.abs(claim.source, dtype=np.float64), posinf=0)
        yield claim.allowing(roundings * HALF_ROUNDING * apply_taps(magnitudes, claim.layout.spatial, tables))
