"""What swscale computes where it has a known defect."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise, product
from math import isqrt
from typing import Any

import numpy as np
from resizecheck.backends.builtin.planes import POISON
from resizecheck.reference import AxisMap, Spec, Taps, apply_taps, axis_maps, build_taps

Size = tuple[int, ...]

ONE = 1 << 16
# With `accurate_rnd`, a row may be padded from this to the limit of 170 taps. Without, the limit is 256.
TOO_MANY_TAPS = 167
# The sum wraps at -32768. This leaves room for the clamp between the passes, which the exact result lacks.
WRAPS_BELOW = -30000
# How many source pixels the table of each kernel spans, at a ratio of 1.
DIAMETERS = {"area": 1, "linear": 2, "cubic": 4, "lanczos": 6, "gaussian": 8, "bspline": 20}


def _tap_count(spec: Spec, axis_map: AxisMap) -> int:
    """Return how many taps a row needs."""
    diameter = DIAMETERS[spec.kernel]
    return 1 + max(diameter, -(-diameter * axis_map.source // axis_map.target))


def _kept_tap_count(spec: Spec, axis_map: AxisMap) -> int:
    """Return how many taps a row gets."""
    return max(min(_tap_count(spec, axis_map), axis_map.source - 2), 1)


def _is_filtered(spec: Spec, axis_map: AxisMap) -> bool:
    """Whether the general code makes this table. The rest have one tap, or two when area enlarges."""
    return not axis_map.copied and spec.on(axis_map).kernel == spec.kernel


def _is_short(spec: Spec, axis_map: AxisMap) -> bool:
    return _is_filtered(spec, axis_map) and _tap_count(spec, axis_map) > axis_map.source - 2


@lru_cache(maxsize=512)
def _table(spec: Spec, axis_map: AxisMap) -> Taps:
    """Return the Spec's weights at swscale's own positions, on just the taps that it gives each row."""
    if axis_map.copied:
        return build_taps(spec, axis_map)
    source, target = axis_map.source, axis_map.target
    step = (source * ONE + target // 2) // target
    # The first position is site * (step - 1), where the site is 1/2 unless it is that of chroma.
    site = axis_map.offset / (axis_map.slope - axis_map.denominator)
    start = int(2 * site * (step - ONE) // 1)
    if not _is_filtered(spec, axis_map):
        return build_taps(spec, axis_map._replace(slope=step, offset=start // 2, denominator=ONE))
    whole = build_taps(spec, axis_map._replace(slope=2 * step, offset=start, denominator=2 * ONE))
    count = _kept_tap_count(spec, axis_map)
    first = np.trunc((start + 2 * step * np.arange(target) - (count - 2) * ONE) / (2 * ONE))
    places = (whole.first - first)[:, None] + np.arange(whole.weights.shape[1])
    weights = np.where((places >= 0) & (places < count), whole.weights, 0)
    return Taps(source, whole.first, weights / weights.sum(axis=1, keepdims=True), "clamp")


def _maps(claim: Any) -> tuple[AxisMap, ...]:
    return axis_maps(claim.spec, claim.case.source, claim.case.size)


def _with_own_tables(claim: Any, maps: tuple[AxisMap, ...]) -> Any:
    own = claim.with_tables([_table(claim.spec, each) for each in maps])
    # More taps are trimmed on the left than on the right, which can move the mean of 16-bit data by levels.
    return own.without_laws() if claim.spec.value_range(claim.case.dtype)[1] == 65535 else own


def first_tap_lost(claim: Any) -> Iterator[Any]:
    """A row of taps that starts before the image starts one pixel later. Its weights still sum to 1."""
    maps = _maps(claim)
    if not any(_is_short(claim.spec, each) for each in maps):
        yield _with_own_tables(claim, maps)


def kernel_cut_short(claim: Any) -> Iterator[Any]:
    """An axis of n pixels gets only the middle n - 2 taps, whose weights still sum to 1.
    A row that starts before the image starts one pixel later."""
    maps = _maps(claim)
    if any(_is_short(claim.spec, each) for each in maps):
        yield _with_own_tables(claim, maps)


def undershoot_wraps(claim: Any) -> Iterator[Any]:
    """A value that should be below about minus half of the range is 65535. Taps are lost as usual."""
    own = _with_own_tables(claim, _maps(claim))
    yield own.ignoring((own.expected < WRAPS_BELOW) & (claim.output == 0xFFFF))


def _most_taps(spec: Spec, source: Size, target: Size) -> int:
    return max(_kept_tap_count(spec, each) for each in axis_maps(spec, source, target))


def _cascades(spec: Spec, source: Size, target: Size, factor: int) -> Iterator[list[Size]]:
    """Yield each list of sizes that may lie between these two. `factor` is 2 for chroma.

    Whether a step is split again depends on how many of its taps were trimmed, and on its chroma's.
    """
    # The root is taken of the picture's lengths, and a chroma plane has half of that, rounded up.
    middle = tuple(-(-isqrt(n * m * factor**2) // factor) for n, m in zip(source, target, strict=True))

    def halves(start: Size, end: Size) -> list[list[Size]]:
        may_split = 2 * _most_taps(spec, start, end) >= TOO_MANY_TAPS
        return [[], *(_cascades(spec, start, end, factor) if may_split else ())]

    for before, after in product(halves(source, middle), halves(middle, target)):
        yield [*before, middle, *after]


def cascaded_through_bytes(claim: Any) -> Iterator[Any]:
    """It is resized to the geometric mean of the two sizes, and then again, each time with centred samples.
    Each picture in between may add an error of 1 % of the range."""
    case, axes = claim.case, claim.layout.spatial
    spec, highest = claim.spec.changed(coords="half_pixel"), claim.spec.value_range(case.dtype)[1]
    if _most_taps(spec, case.source, case.size) < TOO_MANY_TAPS:
        return
    is_chroma = bool(claim.spec.mapping)
    # Grey is held in video range, which has room for an overshoot.
    limits = (0, highest) if is_chroma else (-16 / 219 * highest, (255 - 16) / 219 * highest)
    for between in _cascades(spec, case.source, case.size, 2 if is_chroma else 1):
        values = claim.source
        for source, target in pairwise([case.source, *between, case.size]):
            down, across = (_table(spec, each) for each in axis_maps(spec, source, target))
            values = np.minimum(apply_taps(values, axes[1:], [across]), highest + 1)
            values = apply_taps(values, axes[:1], [down]).clip(*limits)
        yield claim.equal_to(values.clip(0, highest), slack=0.01 * highest * len(between))


def output_unwritten(claim: Any) -> Iterator[Any]:
    """The output is as it was before the call."""
    yield claim.equal_to(np.full(claim.source.itemsize, POISON, np.uint8).view(claim.source.dtype))
