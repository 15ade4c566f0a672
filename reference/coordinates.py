"""Exact coordinates: where each output index lies on the source axis, as a ratio of integers."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from .errors import InputError
from .spec import Spec

Scale = float | Sequence[float]

_SIZE_RULES: dict[str, Callable[[float], int]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "round": lambda size: math.floor(size) + (size % 1 >= 0.5),
    "round_even": round,
}


class AxisMap(NamedTuple):
    """Output index i lies at source coordinate (slope·i + offset) / denominator.

    The ratio is source pixels per output pixel. It stretches an antialiased kernel and is the width of
    an area cell, even where the step between coordinates differs from it, as with aligned corners.
    """

    source: int
    target: int
    slope: int
    offset: int
    denominator: int
    ratio_numerator: int
    ratio_denominator: int
    copied: bool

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
    coords = spec.coords
    maps = []
    for axis in range(rank):
        n, m = int(source_sizes[axis]), int(target_sizes[axis])
        if n < 1 or m < 1:
            raise InputError(f"cannot resize an axis from {n} to {m}: both lengths must be at least 1.")
        q, p = simplest_fraction(factors[axis]) if factors else (m, n)
        copied = n == m and not spec.filter_unchanged and not spec.crops
        if copied:
            line = 1, 0, 1
            p = q = 1
        elif coords == "half_pixel" or (coords == "pytorch_half_pixel" and m > 1):
            line = 2 * p, p - q, 2 * q
        elif coords == "asymmetric":
            line = p, 0, q
        elif coords == "half_pixel_symmetric":
            line = 2 * p, p - q + n * q - m * p, 2 * q
        elif coords == "tf_half_pixel_for_nn":
            line = 2 * p, p, 2 * q
        elif spec.crops:
            line = _crop_line(crop_region(spec, rank), rank, axis, n, m)
        else:  # aligned corners, and torch's rule for a single output
            line = (n - 1, 0, m - 1) if m > 1 else (0, 0, 1)
        maps.append(tuple.__new__(AxisMap, (n, m, *line, p, q, copied)))
    return tuple(maps)


def crop_region(spec: Spec, rank: int) -> tuple[float, ...]:
    """Return a start for each of `rank` axes, then an end for each. Only a crop takes less than the whole."""
    if spec.roi is None:
        return (0.0,) * rank + (1.0,) * rank
    if len(spec.roi) != 2 * rank:
        raise InputError(f"roi has {len(spec.roi)} values, but {rank} spatial axes need {2 * rank}.")
    return spec.roi


def _crop_line(roi: tuple[float, ...], rank: int, axis: int, n: int, m: int) -> tuple[int, int, int]:
    (start, start_unit), (end, end_unit) = simplest_fraction(roi[axis]), simplest_fraction(roi[rank + axis])
    start, end, unit = start * end_unit * (n - 1), end * start_unit * (n - 1), start_unit * end_unit
    return (end - start, start * (m - 1), unit * (m - 1)) if m > 1 else (0, start + end, 2 * unit)
