"""Exact coordinates: where each output index lies on the source axis, as a ratio of integers."""

import math
from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple

from .errors import InputError
from .rationals import simplest_fraction
from .rules import Rule
from .spec import Spec

Scale = float | Sequence[float]

_SIZE_RULES: dict[str, Callable[[float], int]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "round": lambda size: math.floor(size) + (size % 1 >= 0.5),
    "round_even": round,
}


# Between two coordinates. With this, the last of the longest axis still fits in 64 bits.
MAX_STEP = 2**36

# A numerator and a denominator. Fractions are slow to import and to use, and every new size pays for them.
Rational = tuple[int, int]
# The slope, offset and denominator of an AxisMap.
Line = tuple[int, int, int]
# An axis's two lengths; its window's start, length, and their denominator; its ratio's two terms.
Span = tuple[int, int, int, int, int, int, int]


class Reduction(NamedTuple):
    """Pixels start..stop-1 are averaged in runs of `factor`, and the kernel reads those averages."""

    factor: int
    start: int
    stop: int

    @property
    def length(self) -> int:
        return -((self.start - self.stop) // self.factor)


class AxisMap(NamedTuple):
    """Output index i lies at source coordinate (slope·i + offset) / denominator.

    The ratio is source pixels per output pixel. It stretches an antialiased kernel and is the width of
    an area cell, even where the step between coordinates differs from it, as with aligned corners.
    `rules` are those of the Spec's that hold for this axis.
    """

    source: int
    target: int
    slope: int
    offset: int
    denominator: int
    ratio_numerator: int
    ratio_denominator: int
    copied: bool
    rules: tuple[Rule, ...] = ()
    reduction: Reduction | None = None

    @property
    def inside(self) -> range:
        """The output indices whose coordinate lies in 0..source-1; a crop fills the others."""
        slope, offset, last = self.slope, self.offset, (self.source - 1) * self.denominator
        if slope == 0:
            return range(self.target if 0 <= offset <= last else 0)
        if slope < 0:
            slope, offset = -slope, last - offset
        start = min(max(-(offset // slope), 0), self.target)
        return range(start, min(max((last - offset) // slope + 1, start), self.target))


def scales_per_axis(scale: Scale, rank: int) -> tuple[float, ...]:
    """Return one positive, finite factor for each of `rank` axes."""
    try:
        given = list(scale) if getattr(scale, "ndim", isinstance(scale, Sequence)) else [scale] * rank  # type: ignore[arg-type]
        usable = [0 < factor < 2.0**64 for factor in given]  # type: ignore[operator]
    except TypeError:
        raise TypeError(
            f"scale must be a number or one number for each spatial axis, not {scale!r}."
        ) from None
    if len(given) != rank:
        raise InputError(f"scale has {len(given)} factors, but there are {rank} spatial axes.")
    if not all(usable):
        raise InputError(f"scale must be positive and finite, below 2**64, not {scale!r}.")
    return tuple(map(float, given))  # type: ignore[arg-type]


def output_size(spec: Spec, source_sizes: Sequence[int], scale: Scale) -> tuple[int, ...]:
    """Return the sizes that `scale` gives: the float64 product, rounded as the Spec says."""
    rule = _SIZE_RULES[spec.size_rounding]
    factors = scales_per_axis(scale, len(source_sizes))
    return tuple([rule(int(size) * factor) for size, factor in zip(source_sizes, factors, strict=True)])


def axis_maps(
    spec: Spec, source_sizes: Sequence[int], target_sizes: Sequence[int], scales: Scale | None = None
) -> tuple[AxisMap, ...]:
    """Return the mapping of each spatial axis. `scales` are the factors the caller gave, if any."""
    rank = len(source_sizes)
    if len(target_sizes) != rank:
        raise InputError(f"{len(target_sizes)} sizes were given for {rank} spatial axes.")
    factors = scales_per_axis(scales, rank) if scales is not None and spec.use_scale else None
    if spec.rank:
        check_rank(spec, rank)
    spans = []
    for axis in range(rank):
        n, m = int(source_sizes[axis]), int(target_sizes[axis])
        if n < 1 or m < 1:
            raise InputError(f"cannot resize an axis from {n} to {m}: both lengths must be at least 1.")
        q, p = simplest_fraction(factors[axis]) if factors else (m, n)
        if spec.window:
            start, end, unit = _in_one_unit(spec.window[axis::rank])
            spans.append((n, m, start * n, (end - start) * n, unit, p * (end - start), q * unit))
        else:
            spans.append((n, m, 0, n, 1, p, q))
    rules = _rules_that_hold(spec, spans) if spec.by_ratio else None
    maps = []
    for axis in range(rank):
        n, m, start, length, unit, p, q = spans[axis]
        own, held = (spec.with_rules(rules[axis]), rules[axis]) if rules else (spec, ())
        if n == m and length == n * unit and not (start or own.filter_unchanged or own.crops):
            maps.append(tuple.__new__(AxisMap, (n, m, 1, 0, 1, 1, 1, True, held, None)))
            continue
        coords = own.coords
        if own.mapping:
            line = _mapping_line(own.mapping[4 * axis % len(own.mapping) :][:4], (length, unit), m, (p, q))
        elif coords == "half_pixel" or (coords == "pytorch_half_pixel" and m > 1):
            line = 2 * p, p - q, 2 * q
        elif coords == "asymmetric":
            line = p, 0, q
        elif coords == "half_pixel_symmetric":
            line = 2 * p * unit, (p - q - m * p) * unit + length * q, 2 * q * unit
        elif coords == "tf_half_pixel_for_nn":
            line = 2 * p, p, 2 * q
        elif own.crops:
            line = _crop_line(crop_region(own, rank)[axis::rank], n, m)
        else:  # aligned corners, and torch's rule for a single output
            line = (length - unit, 0, (m - 1) * unit) if m > 1 else (0, 0, 1)
        if spec.window:
            slope, offset, denominator = line
            line = _in_lowest_terms(slope * unit, offset * unit + start * denominator, denominator * unit)
            p, q = p // (common := math.gcd(p, q)), q // common
        maps.append(tuple.__new__(AxisMap, (n, m, *line, p, q, False, held, None)))
    return _with_reductions(spec, maps, spans) if spec.has_prefilter else tuple(maps)


def _in_one_unit(numbers: Sequence[float]) -> tuple[int, ...]:
    """Return the numerators of these numbers over their common denominator, and then that."""
    fractions = [simplest_fraction(number) for number in numbers]
    unit = math.lcm(*[denominator for _, denominator in fractions])
    return *[numerator * unit // denominator for numerator, denominator in fractions], unit


def _in_lowest_terms(slope: int, offset: int, denominator: int) -> Line:
    common = math.gcd(slope, offset, denominator)
    return slope // common, offset // common, denominator // common


def _mapping_line(mapping: Sequence[float], length: Rational, m: int, ratio: Rational) -> Line:
    p, a, b, q, unit = _in_one_unit(mapping)
    step, step_unit = ratio
    if m * unit + b <= 0:
        step = 0
    elif a or b:
        step, step_unit = length[0] * unit + a * length[1], (m * unit + b) * length[1]
        if abs(step) > MAX_STEP * step_unit:
            raise InputError(
                f"mapping {tuple(mapping)} divides by nearly nothing when the result has length {m}."
            )
    return _in_lowest_terms(step * unit, p * step + q * step_unit, step_unit * unit)


def _rules_that_hold(spec: Spec, spans: Sequence[Span]) -> list[tuple[Rule, ...]]:
    from .conditions import is_met

    axes = [((p, q), (length, unit), m) for _, m, _, length, unit, p, q in spans]
    applies = [
        rule.spread([is_met(rule.when, *axis, len(axes) - 1 - at) for at, axis in enumerate(axes)])
        for rule in spec.by_ratio
    ]
    return [tuple(compress(spec.by_ratio, of_axis)) for of_axis in zip(*applies, strict=True)]


def _with_reductions(spec: Spec, maps: list[AxisMap], spans: Sequence[Span]) -> tuple[AxisMap, ...]:
    """Once any axis is reduced, each is first cut to its window and the margin that the kernel needs."""
    reductions = {}
    for axis, (n, _, start, length, unit, p, q) in enumerate(spans):
        own = spec.on(maps[axis])
        if not own.reduces or maps[axis].copied:
            continue
        (gap, gap_unit), (radius, radius_unit) = simplest_fraction(own.reducing_gap), own.radius
        # The margin is (radius - 1/2) times the ratio.
        margin, finer = max(2 * radius - radius_unit, 0) * p * unit, 2 * radius_unit * q
        low = min(max((start * finer - margin) // (unit * finer), 0), n - 1)
        high = max(min(-(((start + length) * finer + margin) // -(unit * finer)), n), low + 1)
        reductions[axis] = Reduction(max(p * gap_unit // (q * gap), 1), low, high)
    if any(each.factor > 1 for each in reductions.values()):
        for axis, reduction in reductions.items():
            if reduction != (1, 0, maps[axis].source):
                maps[axis] = maps[axis]._replace(reduction=reduction)
    return tuple(maps)


def check_rank(spec: Spec, rank: int) -> None:
    """Refuse a Spec whose region or mapping is for another number of spatial axes."""
    if spec.rank not in (None, rank):
        name = "roi" if spec.roi else "window" if spec.window else "mapping"
        each = 4 if name == "mapping" else 2
        raise InputError(
            f"{name} has {each * (spec.rank or 0)} values, but {rank} spatial axes need {each * rank}."
        )


def crop_region(spec: Spec, rank: int) -> tuple[float, ...]:
    """Return a start for each of `rank` axes, then an end for each. Only a crop takes less than the whole."""
    if spec.roi is None:
        return (0.0,) * rank + (1.0,) * rank
    check_rank(spec, rank)
    return spec.roi


def _crop_line(region: Sequence[float], n: int, m: int) -> Line:
    start, end, unit = _in_one_unit(region)
    start, end = start * (n - 1), end * (n - 1)
    return (end - start, start * (m - 1), unit * (m - 1)) if m > 1 else (0, start + end, 2 * unit)
