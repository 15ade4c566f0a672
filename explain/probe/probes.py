"""The calls that tell resizes apart. Each geometry gives (in, out) lengths for width, height and depth."""

from collections.abc import Iterator
from functools import lru_cache
from math import gcd
from typing import Any

import numpy as np
from msgspec.structs import replace

from ...conformance.cases.case import Case
from ...conformance.judge.sample import Array, range_of
from ...reference import Spec, oracle, parse_layout

Geometry = tuple[tuple[int, int], ...]
# Exact results on noise in 0..1 that are closer than this are the same.
SAME = 1e-9
# Probes of wide integers stay below this, so that float64 holds their sums exactly enough.
LARGEST_INTEGER = 2**40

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
# An output of length 1, and an axis that keeps its length.
SPECIAL: tuple[Geometry, ...] = (((11, 5), (9, 1), (3, 2)), ((9, 9), (5, 11), (2, 3)))
# Sources so short that a kernel reads past both ends.
TINY: tuple[Geometry, ...] = (((2, 7), (3, 11), (2, 3)), ((5, 3), (7, 3), (3, 2)), ((3, 1), (23, 29), (2, 3)))
# Where libraries take shortcuts: unit axes, an unchanged one, and whole ratios.
_AWKWARD = (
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
)
_LONG = ((200, 7), (5, 170), (523, 401), (401, 523))


def cases_for(geometry: Geometry, form: Case) -> Iterator[Case]:
    """Yield the geometry in the dtype, layout and channels of `form`. With one axis, it makes two cases."""
    names = parse_layout(form.layout).spatial_names
    if len(names) == 1:
        axes_of_cases = [[geometry[0]], [geometry[1]]]
    else:
        axes_of_cases = [[geometry["WHD".index(name)] for name in names]]
    for axes in axes_of_cases:
        source, size = zip(*axes, strict=True)
        yield replace(form, family="probe", source=source, size=size)


def spec_for(spec: Spec, case: Case) -> Spec:
    """Return the Spec as it applies to a case: only two or four channels have an alpha to premultiply by."""
    return spec if case.channels in (2, 4) else spec.without_alpha()


def full_scale(dtype: str) -> float:
    """Return the value that a probe takes as white."""
    limits = range_of(np.dtype(dtype))
    return 1.0 if limits.eps else float(min(limits.high, LARGEST_INTEGER))


def noise(case: Case, random: np.random.Generator, overshoots: bool = False) -> Array:
    """Make an input. Unless it `overshoots`, it keeps to the middle of the range, so nothing is clamped."""
    dtype = np.dtype(case.dtype)
    dtype_range = range_of(dtype)
    if dtype_range.eps:
        margin = 0 if overshoots else 0.25
        return random.uniform(margin, 1 - margin, case.shape).astype(dtype)
    if overshoots and dtype.itemsize <= 2:
        # A third of the values are at each end of the range, which magnifies any misfit.
        low, high = int(dtype_range.low), int(dtype_range.high)
        return random.integers(2 * low - high, 2 * high - low, case.shape).clip(low, high).astype(dtype)
    top = int(min(dtype_range.high, LARGEST_INTEGER))
    return random.integers(top // 4, 3 * top // 4, case.shape).astype(dtype)


def fresh_plain(random: np.random.Generator, count: int) -> Iterator[Geometry]:
    """Draw geometries that have no ties, shrinking and enlarging by turns."""
    for number in range(count):
        pairs: list[tuple[int, int]] = []
        while len(pairs) < 3:
            small, large = sorted(random.integers(2, (90, 40, 6)[len(pairs)], 2).tolist())
            n, m = (small, large) if number % 2 else (large, small)
            if gcd(n, m) == 1 and m % 2:
                pairs.append((n, m))
        yield tuple(pairs)


def fresh_awkward(random: np.random.Generator, count: int) -> Iterator[Geometry]:
    """Draw geometries with an awkward or long axis, and with directions mixed."""
    choices = _LONG + _AWKWARD
    for number in range(count):
        lap, place = divmod(number, len(choices))
        first = choices[place]
        second = _AWKWARD[random.integers(len(_AWKWARD))]
        if lap == 1 and first in _AWKWARD:  # some shortcuts need both axes alike
            second = first
        yield (first, second, (2, 3)) if number % 2 else (second, first, (3, 2))


def suits(spec: Spec, rank: int) -> bool:
    """Whether the Spec can resize so many axes. A crop is for one number of them."""
    return spec.rank in (None, rank)


def largest_gap(
    a: Spec, b: Spec, geometries: tuple[Geometry, ...], rank: int = 2, margin: float = 0
) -> float:
    """Measure how far apart two Specs' exact results are on noise in 0..1, less `margin` at each border."""
    if not (suits(a, rank) and suits(b, rank)):
        return np.inf
    gaps = [0.0]
    channels = 2 if a.has_alpha or b.has_alpha else 1
    form = Case("", "float64", "DHWC"[3 - rank :], (), (), channels=channels)
    for case in (case for geometry in geometries for case in cases_for(geometry, form)):
        gap = np.abs(_exact_on_noise(a, case) - _exact_on_noise(b, case))
        gaps.append(float(gap[interior(case, margin)].max(initial=0)))
    return max(gaps)


@lru_cache(maxsize=1024)
def _exact_on_noise(spec: Spec, case: Case) -> Array:
    return oracle(noise(case, np.random.default_rng(0)), case.size, spec=spec, layout=case.layout)


def interior(case: Case, margin: float) -> tuple[Any, ...]:
    """Index the outputs that are at least `margin` pixels from each border, of the source and their own."""
    skips = [int(np.ceil(margin * max(1, m / n))) for n, m in zip(case.source, case.size, strict=True)]
    return tuple(slice(skip, m - skip) for skip, m in zip(skips, case.size, strict=True))
