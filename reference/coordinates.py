"""Exact coordinates: where each output index lies on the source axis, as a ratio of integers."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from .errors import InputError
from .rules import Lengths, Rule
from .spec import Spec

if TYPE_CHECKING:
    from fractions import Fraction

Scale = float | Sequence[float]

_SIZE_RULES: dict[str, Callable[[float], int]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "round": lambda size: math.floor(size) + (size % 1 >= 0.5),
    "round_even": round,
}


# How far the interpolating B-spline of each degree reaches, before it falls below float64's precision.
_BSPLINE_RADII = {2: 22, 3: 29, 4: 37, 5: 45}
# The other fixed radii, in half pixels. Seen as kernels, nearest and the cell averages are boxes.
_DIAMETERS = {
    **dict.fromkeys(("nearest", "box", "area", "pool", "area_linear"), 1),
    **dict.fromkeys(("linear", "hamming"), 2),
    **dict.fromkeys(("cubic", "mitchell", "bc", "spline16"), 4),
    "mks2013": 5,
    "spline36": 6,
    "spline64": 8,
    "mks2021": 9,
}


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


@lru_cache(maxsize=1024)
def simplest_fraction(value: float) -> tuple[int, int]:
    """Return the fraction with the smallest denominator that rounds to `value`: 0.1 gives (1, 10)."""
    if value < 0:
        numerator, denominator = simplest_fraction(-value)
        return -numerator, denominator
    if value == int(value):
        return int(value), 1
    # Expand both ends of the interval that rounds to `value` as continued fractions until they part.
    p, q = value.as_integer_ratio()
    (low, low_unit), (high, high_unit) = (
        (p * s + r * q, 2 * q * s)
        for r, s in (math.nextafter(value, side).as_integer_ratio() for side in (0, math.inf))
    )
    previous, current = (0, 1), (1, 0)
    while True:
        whole = low // low_unit
        parted = (whole + 1) * high_unit < high
        term = whole + 1 if parted else whole
        previous, current = current, (term * current[0] + previous[0], term * current[1] + previous[1])
        if parted:
            return current
        low, low_unit, high, high_unit = high_unit, high - whole * high_unit, low_unit, low - whole * low_unit


def exact_radius(spec: Spec) -> tuple[int, int]:
    """Return how far the unstretched kernel reaches on each side, as a numerator and a denominator."""
    if spec.kernel in _DIAMETERS:
        return _DIAMETERS[spec.kernel], 2
    if spec.kernel == "gaussian":
        (sigma, unit), (cutoff, cutoff_unit) = simplest_fraction(spec.sigma), simplest_fraction(spec.cutoff)
        return sigma * cutoff, unit * cutoff_unit
    return _BSPLINE_RADII[spec.degree] if spec.kernel == "bspline" else spec.lobes, 1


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
    maps = []
    for axis in range(rank):
        n, m = int(source_sizes[axis]), int(target_sizes[axis])
        if n < 1 or m < 1:
            raise InputError(f"cannot resize an axis from {n} to {m}: both lengths must be at least 1.")
        q, p = simplest_fraction(factors[axis]) if factors else (m, n)
        if n == m and not spec.filter_unchanged and not spec.crops:
            maps.append(tuple.__new__(AxisMap, (n, m, 1, 0, 1, 1, 1, True, (), None)))
        else:
            line = _line(spec, rank, axis, n, m, p, q)
            maps.append(tuple.__new__(AxisMap, (n, m, *line, p, q, False, (), None)))
    if spec.mapping or spec.window or spec.by_ratio or spec.reducing_gap:
        return _fractional_maps(spec, [each[:2] for each in maps], factors)
    return tuple(maps)


def _line(spec: Spec, rank: int, axis: int, n: Any, m: int, p: int, q: int) -> tuple[Any, Any, Any]:
    """Return the slope, offset and denominator that `coords` gives for the ratio p/q.

    They are whole numbers if the length `n` is one.
    """
    coords = spec.coords
    if coords == "half_pixel" or (coords == "pytorch_half_pixel" and m > 1):
        return 2 * p, p - q, 2 * q
    if coords == "asymmetric":
        return p, 0, q
    if coords == "half_pixel_symmetric":
        return 2 * p, p - q + n * q - m * p, 2 * q
    if coords == "tf_half_pixel_for_nn":
        return 2 * p, p, 2 * q
    if spec.crops:
        return _crop_line(crop_region(spec, rank), rank, axis, n, m)
    # Aligned corners, and torch's rule for a single output.
    return (n - 1, 0, m - 1) if m > 1 else (0, 0, 1)


def _exact(value: float) -> "Fraction":
    from fractions import Fraction  # slow to import, and most Specs never come here

    return Fraction(*simplest_fraction(value))


def _fractional_maps(
    spec: Spec, sizes: Sequence[tuple[int, int]], factors: Sequence[float] | None
) -> tuple[AxisMap, ...]:
    """Map the axes of a Spec that has a mapping, a window, rules or a reduction."""
    rank = len(sizes)
    check_rank(spec, rank)
    window = [_exact(share) for share in spec.window or (0,) * rank + (1,) * rank]
    starts = [start * n for start, (n, _) in zip(window, sizes, strict=False)]
    axes = []
    for axis, (n, m) in enumerate(sizes):
        length = window[rank + axis] * n - starts[axis]
        ratio = length / (n * _exact(factors[axis]) if factors else m)
        axes.append(Lengths(ratio, length, _exact(m), _exact(rank - 1 - axis)))
    applied = [(rule, rule.applies(axes)) for rule in spec.by_ratio]
    maps = []
    for axis, ((n, m), start, (ratio, length, *_)) in enumerate(zip(sizes, starts, axes, strict=True)):
        copy = AxisMap(n, m, 1, 0, 1, 1, 1, True, tuple(rule for rule, holds in applied if holds[axis]))
        own = spec.on(copy)
        if n == m == length and not (start or own.filter_unchanged or own.crops):
            maps.append(copy)
            continue
        step, origin = _step_and_origin(own, rank, axis, length, m, ratio)
        origin += start
        unit = math.lcm(step.denominator, origin.denominator)
        line = int(step * unit), int(origin * unit), unit
        maps.append(AxisMap(n, m, *line, ratio.numerator, ratio.denominator, False, copy.rules))
    return _with_reductions(spec, maps, starts, axes)


def _step_and_origin(
    spec: Spec, rank: int, axis: int, n: "Fraction", m: int, ratio: "Fraction"
) -> tuple["Fraction", "Fraction"]:
    """Return the step between coordinates, and the first, counted from the window's start."""
    if not spec.mapping:
        length = int(n) if spec.crops else n
        slope, offset, denominator = _line(spec, rank, axis, length, m, ratio.numerator, ratio.denominator)
        return slope / _exact(1) / denominator, offset / _exact(1) / denominator
    first = 4 * axis % len(spec.mapping)
    p, a, b, q = map(_exact, spec.mapping[first : first + 4])
    step = ratio if a == b == 0 else (n + a) / (m + b) if m + b > 0 else _exact(0)
    return step, p * step + q


def _with_reductions(
    spec: Spec, maps: list[AxisMap], starts: list["Fraction"], axes: list[Lengths]
) -> tuple[AxisMap, ...]:
    """Once any axis is reduced, each is first cut to its window and the margin that the kernel needs."""
    own = [spec.on(each) for each in maps]
    factors = [
        max(axis.ratio // _exact(each.reducing_gap), 1) if each.reduces and not axis_map.copied else 1
        for each, axis_map, axis in zip(own, maps, axes, strict=True)
    ]
    if max(factors) == 1:
        return tuple(maps)
    for at, (axis_map, start, axis) in enumerate(zip(maps, starts, axes, strict=True)):
        numerator, denominator = exact_radius(own[at])
        margin = axis.ratio * max(2 * numerator - denominator, 0) / (2 * denominator)
        low = min(max(math.floor(start - margin), 0), axis_map.source - 1)
        high = max(min(math.ceil(start + axis.source + margin), axis_map.source), low + 1)
        reduction = Reduction(factors[at], low, high)
        if own[at].reduces and reduction != (1, 0, axis_map.source):
            maps[at] = axis_map._replace(reduction=reduction)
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


def _crop_line(roi: tuple[float, ...], rank: int, axis: int, n: int, m: int) -> tuple[int, int, int]:
    (start, start_unit), (end, end_unit) = simplest_fraction(roi[axis]), simplest_fraction(roi[rank + axis])
    start, end, unit = start * end_unit * (n - 1), end * start_unit * (n - 1), start_unit * end_unit
    return (end - start, start * (m - 1), unit * (m - 1)) if m > 1 else (0, start + end, 2 * unit)
