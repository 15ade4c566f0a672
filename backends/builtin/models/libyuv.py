"""What libyuv computes where it has a known defect. Its positions are 16.16 fixed-point numbers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from resizecheck.reference import Taps, apply_taps

ONE = 1 << 16
HEIGHT, WIDTH = 0, 1


def _axes(claim: Any) -> list[tuple[int, int]]:
    return list(zip(claim.case.source, claim.case.size, strict=True))


def _along(claim: Any, values: Any, position: int, taps: Taps) -> Any:
    return apply_taps(values, [claim.layout.spatial[position]], [taps])


def _rounded(values: Any) -> Any:
    return np.floor(values + 0.5)


def _point_positions(source: int, target: int) -> Any:
    step = source * ONE // target
    return step // 2 + step * np.arange(target)


def _filter_positions(source: int, target: int) -> Any:
    """Pixel centres when shrinking. When enlarging, they run from the first pixel to just before the last."""
    if target <= source:
        return _point_positions(source, target) - ONE // 2
    return max((source - 1) * ONE - 1, 0) // (target - 1) * np.arange(target)


def _two_taps(source: int, positions: Any, bits: int, total: int) -> Taps:
    """Cut each position to so many bits. The two weights are whole numbers of that unit, with this total."""
    second = (positions % ONE) >> (16 - bits)
    return Taps(source, positions // ONE, np.stack([total - second, second], axis=1) / 2**bits, "clamp")


def _with_rows(claim: Any, values: Any, rows: Any) -> Any:
    return claim.equal_to(values.take(rows, claim.layout.spatial[HEIGHT]))


def weights_sum_to_127(claim: Any) -> Iterator[Any]:
    """The very bytes of the two passes, with weights across that sum to 127/128 and a result rounded down."""
    (in_h, out_h), (in_w, out_w) = _axes(claim)
    down = _two_taps(in_h, _filter_positions(in_h, out_h), 8, 256)
    across = _two_taps(in_w, _filter_positions(in_w, out_w), 7, 127)
    passes: list[tuple[int, Taps, Any]] = [(HEIGHT, down, _rounded), (WIDTH, across, np.floor)]
    values = claim.source
    for position, taps, store in passes[::-1] if out_h > in_h else passes:
        values = store(_along(claim, values, position, taps))
    yield claim.equal_to(values)


def rows_before_filter_positions(claim: Any) -> Iterator[Any]:
    """Each row is the first of the two that a bilinear resize would blend, and never the source's last."""
    source, target = _axes(claim)[HEIGHT]
    yield _with_rows(claim, claim.source, np.minimum(_filter_positions(source, target) // ONE, source - 2))


def _doubled(source: int, target: int, copies_last: bool) -> Taps:
    positions = np.arange(target) * (ONE // 2) - ONE // 4
    if copies_last:
        positions[-1] = (source - 1) * ONE
    return _two_taps(source, positions, 2, 4)


def doubled_and_cut(claim: Any) -> Iterator[Any]:
    """Both axes are doubled, and cut to the size. The last column is the source's last, unfiltered."""
    down, across = _axes(claim)
    tables = [_doubled(*down, copies_last=False), _doubled(*across, copies_last=True)]
    yield claim.equal_to(_rounded(apply_taps(claim.source, claim.layout.spatial, tables)))


def rows_picked_and_doubled(claim: Any) -> Iterator[Any]:
    """Each row is the nearest with corners aligned. It is doubled, and ends in its own last pixel."""
    (in_h, out_h), across = _axes(claim)
    doubled = _rounded(_along(claim, claim.source, WIDTH, _doubled(*across, copies_last=True)))
    if out_h == 1:
        yield _with_rows(claim, doubled, [(in_h - 1) // 2])
    else:
        step = (in_h - 1) * ONE // (out_h - 1)
        yield _with_rows(claim, doubled, (ONE // 2 - 1 + step * np.arange(out_h)) // ONE)


def _cells(source: int, target: int, is_three_eighths: bool) -> tuple[Taps, Any]:
    """Return the table that sums each cell, and the cells' lengths."""
    counts = np.arange(target + 1)
    ends = -(-counts * 8 // 3) if is_three_eighths else counts * (source * ONE // target) // ONE
    lengths = np.diff(ends)
    return Taps(source, ends[:-1], 1.0 * (np.arange(lengths.max()) < lengths[:, None]), "clamp"), lengths


def divided_by_reciprocal(claim: Any) -> Iterator[Any]:
    """Each cell's sum is multiplied by 65536 // area, and shifted down by 16 bits.
    A column of bytes is summed in 16 bits, and wraps around."""
    is_three_eighths = all(3 * source == 8 * target for source, target in _axes(claim))
    (down, heights), (across, widths) = (_cells(*axis, is_three_eighths) for axis in _axes(claim))
    if claim.profile.args["mode"] == "kFilterLinear":  # a cell's first row stands for the others
        down = Taps(down.source, down.first, 1.0 * heights[:, None], "clamp")
    columns = _along(claim, claim.source, HEIGHT, down)
    sums = _along(claim, columns % ONE if claim.source.itemsize == 1 else columns, WIDTH, across)
    exact = sums * (ONE // np.outer(heights, widths)) // ONE
    # At 3/8, the vector code first averages the two rows of a short cell, which may add a level.
    is_averaged = is_three_eighths and claim.source.itemsize == 1
    yield claim.equal_to(exact + is_averaged * (heights == 2)[:, None] / 2, slack=0.6)


def left_half_repeated(claim: Any) -> Iterator[Any]:
    """Output columns 2k and 2k + 1 are the source's 2k + 1 and 2k + 3, and the rows are right."""
    down, (_, out_w) = _axes(claim)
    columns = np.arange(out_w)
    picked = claim.source.take(columns + 1 + columns % 2, claim.layout.spatial[WIDTH])
    yield _with_rows(claim, picked, _point_positions(*down) // ONE)
