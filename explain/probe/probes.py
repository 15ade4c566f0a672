"""The calls that tell resizes apart. Each geometry gives (in, out) lengths for width, height and depth."""

from collections.abc import Iterator
from functools import lru_cache
from math import gcd
from typing import Any

import numpy as np

from ...conformance.cases.case import Case
from ...conformance.judge.strips import Array, range_of
from ...reference import Spec, oracle, parse_layout

Geometry = tuple[tuple[int, int], ...]

# Coprime with odd outputs, so there are no ties; and both axes go one way. The two most telling are first.
PLAIN: tuple[Geometry, ...] = (
    ((9, 31), (7, 23), (2, 3)),
    ((61, 17), (47, 13), (7, 3)),
    ((43, 59), (37, 53), (2, 3)),
    ((67, 47), (59, 41), (4, 3)),
    ((5, 13), (4, 9), (4, 7)),
    ((13, 3), (11, 5), (9, 5)),
)
# Ratios that are powers of two, with and without aligned corners: any arithmetic sees these ties exactly.
TIES: tuple[Geometry, ...] = (
    ((48, 24), (48, 24), (2, 1)),
    ((16, 4), (16, 4), (4, 2)),
    ((16, 32), (8, 32), (2, 4)),
    ((5, 9), (3, 9), (2, 3)),
    ((15, 8), (9, 5), (3, 2)),
)
SPECIAL: tuple[Geometry, ...] = (((11, 5), (9, 1), (3, 2)), ((9, 9), (5, 11), (2, 3)))


def cases_for(geometry: Geometry, like: Case) -> Iterator[Case]:
    """With one axis, the height's pair makes a second case."""
    names = parse_layout(like.layout).spatial_names
    for pairs in (
        [[geometry[0]], [geometry[1]]] if len(names) == 1 else [[geometry["WHD".index(n)] for n in names]]
    ):
        source, size = zip(*pairs, strict=True)
        yield Case("probe", like.dtype, like.layout, source, size, None, like.channels)


def noise(case: Case, random: np.random.Generator, overshoots: bool = False) -> Array:
    """Unless it `overshoots`, it keeps to the middle of the positive range, so that nothing is clamped."""
    dtype = np.dtype(case.dtype)
    held = range_of(dtype)
    if held.eps:
        margin = 0 if overshoots else 0.25
        return random.uniform(margin, 1 - margin, case.shape).astype(dtype)
    if overshoots and dtype.itemsize <= 2:
        # A third of the values are at each end of the range, which magnifies any misfit.
        low, high = int(held.low), int(held.high)
        return random.integers(2 * low - high, 2 * high - low, case.shape).clip(low, high).astype(dtype)
    top = int(min(held.high, 2**40))
    return random.integers(top // 4, 3 * top // 4, case.shape).astype(dtype)


def fresh_plain(random: np.random.Generator, count: int) -> Iterator[Geometry]:
    for number in range(count):
        pairs: list[tuple[int, int]] = []
        while len(pairs) < 3:
            small, large = sorted(random.integers(2, (90, 40, 6)[len(pairs)], 2).tolist())
            n, m = (small, large) if number % 2 else (large, small)
            if gcd(n, m) == 1 and m % 2:
                pairs.append((n, m))
        yield tuple(pairs)


def fresh_awkward(random: np.random.Generator, count: int) -> Iterator[Geometry]:
    """Where libraries take shortcuts: unit axes, whole and large ratios, long axes, mixed directions."""
    pairs = [
        (1, 5),
        (5, 1),
        (2, 7),
        (12, 12),
        (24, 12),
        (27, 9),
        (32, 8),
        (9, 18),
        (7, 21),
        (19, 30),
        (30, 19),
    ]
    longer = [(200, 7), (5, 170), (523, 401), (401, 523), *pairs]
    for number in range(count):
        width, height = longer[number % len(longer)], pairs[random.integers(len(pairs))]
        if number // len(longer) == 1 and width in pairs:
            height = width
        yield (width, height, (2, 3)) if number % 2 else (height, width, (3, 2))


def suits(spec: Spec, rank: int) -> bool:
    """A crop is for one number of axes."""
    return not spec.roi or len(spec.roi) == 2 * rank


def largest_gap(
    a: Spec, b: Spec, geometries: tuple[Geometry, ...], rank: int = 2, margin: float = 0
) -> float:
    """Between the exact results on noise in 0..1. `margin` is left out at each border."""
    if not (suits(a, rank) and suits(b, rank)):
        return np.inf
    gaps = [0.0]
    channels = 2 if a.premultiply_alpha or b.premultiply_alpha else 1
    like = Case("", "float64", "DHWC"[3 - rank :], (), (), None, channels)
    for case in (case for geometry in geometries for case in cases_for(geometry, like)):
        gap = np.abs(_exact_on_noise(a, case) - _exact_on_noise(b, case))
        gaps.append(float(gap[interior(case, margin)].max(initial=0)))
    return max(gaps)


@lru_cache(maxsize=1024)
def _exact_on_noise(spec: Spec, case: Case) -> Array:
    return oracle(noise(case, np.random.default_rng(0)), case.size, spec=spec, layout=case.layout)


def interior(case: Case, margin: float) -> tuple[Any, ...]:
    skips = [int(np.ceil(margin * max(1, m / n))) for n, m in zip(case.source, case.size, strict=True)]
    return tuple(slice(skip, m - skip) for skip, m in zip(skips, case.size, strict=True))
