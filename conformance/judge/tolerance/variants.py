"""The ways in which a declared arithmetic may have gone: its order of passes, and how it diffused errors."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import permutations, product
from math import inf
from typing import NamedTuple

from ....backends.arithmetic import Arithmetic, Rounding
from ....reference import Taps
from ...cases.case import AXIS_WORDS
from ..comparison import Range
from ..sample import ResizeSample
from .diffusion import REFLECTING, Diffusion
from .uncertainty import least_relative_error, on_axis

NO_INTERMEDIATE = "no-intermediate"
# int16 weights that are diffused have one of these scales. With more bits, they are within int16's own bound.
INT16_SCALES = (14, 15, 16)
# In rows no wider than this, the worst case of diffusing int16 weights is too small to be worth following.
NARROW_ROW = 8


class Intermediate(NamedTuple):
    """How an integer image is held between passes: as multiples of `step`, clamped to `limits`."""

    step: float
    limits: tuple[float, float]
    rounding: Rounding


class Variant(NamedTuple):
    """One arithmetic with one order of passes, given as positions among the spatial axes.

    `rounding` is the error of storing the result. No value's bound is below floor + relative·|value|.
    """

    name: str
    arithmetic: Arithmetic
    order: tuple[int, ...]
    rounding: float
    floor: float
    relative: float
    intermediate: Intermediate
    diffusion: Diffusion | None = None


def variants_for(sample: ResizeSample, allowed: tuple[Arithmetic, ...]) -> tuple[Variant, ...]:
    """Return the variants that could explain a sample, the most exact first."""
    spec = sample.spec
    interpolates = spec.traits.interpolates
    # A pass that returns its input earns no allowance for rounding.
    changed = [
        position
        for position, each in enumerate(sample.maps)
        if each.slope != each.denominator or each.offset or not (each.copied or interpolates)
    ]
    names, keeps_gain = sample.layout.spatial_names, spec.edge != "zero"
    return _variants(allowed, sample.dtype_range, names, tuple(changed), keeps_gain)


@cache
def _variants(
    allowed: tuple[Arithmetic, ...],
    dtype_range: Range,
    names: str,
    changed: tuple[int, ...],
    keeps_gain: bool,
) -> tuple[Variant, ...]:
    found = []
    for arithmetic in allowed:
        held = _intermediate(arithmetic, dtype_range)
        rounding = _last_rounding(dtype_range) + arithmetic.extra_error
        if held.step != 1:  # the last pass may be held in that form too, and so be rounded twice
            rounding += held.step / 2 if held.rounding == "nearest" else held.step
        relative = sum(least_relative_error(on_axis(arithmetic, name)) for name in names)
        for order, way in product([(), *_orders(arithmetic, names, changed)], _diffusions(arithmetic, names)):
            name = "-".join([*(AXIS_WORDS[names[p]] for p in order[:-1]), "first"])
            # Where edges keep the gain, each later pass has Σ|W| of at least 1.
            counted = len(order[1:]) if keeps_gain and not dtype_range.eps else 0
            floor = rounding + held.step / 2 * counted
            name = name if order else NO_INTERMEDIATE
            found.append(Variant(name, arithmetic, order, rounding, floor, relative, held, way))
    return tuple(sorted(found, key=lambda variant: (_is_a_fallback(variant), len(variant.order))))


def _is_a_fallback(variant: Variant) -> bool:
    """Whether it is more exact than weights that are declared to be diffused, and so is not likely."""
    return variant.arithmetic.diffuses_fixed_weights and not variant.diffusion


def _intermediate(arithmetic: Arithmetic, dtype_range: Range) -> Intermediate:
    rounding = arithmetic.intermediate_rounding or arithmetic.rounding
    if dtype_range.eps:
        return Intermediate(1.0, (-inf, inf), "nearest")
    low, high, step = dtype_range.low, dtype_range.high, 1.0
    if arithmetic.intermediate_bits:
        step = (high - low + 1) / 2.0**arithmetic.intermediate_bits
        high += 1 - step
    limits = {"both": (low, high), "top": (-inf, high), "none": (-inf, inf)}
    return Intermediate(step, limits[arithmetic.intermediate_clamp], rounding)


def _diffusions(arithmetic: Arithmetic, names: str) -> list[Diffusion | None]:
    if not arithmetic.diffuses_fixed_weights:
        return [None]
    bits = tuple(on_axis(arithmetic, name).weight_bits for name in names)
    return [Diffusion(bits, arithmetic, folded=True), Diffusion(bits, arithmetic), None]


def diffused_int16(variant: Variant, taps: Sequence[Taps], narrow: int = NARROW_ROW) -> Iterator[Variant]:
    """Yield the variant with each way of diffusing int16 weights, if its arithmetic allows that.

    No declaration says which way it is. Rows that are `narrow` get one bound for all of them.
    """
    if not variant.arithmetic.diffuses_int16_weights:
        return
    width = max(each.weights.shape[1] for each in taps)
    folds = (True, False) if any(each.outside in REFLECTING for each in taps) else (False,)
    for scale in INT16_SCALES:
        bits = (scale,) * len(taps)
        if width <= narrow << (scale - INT16_SCALES[0]):
            yield variant._replace(diffusion=Diffusion(bits, None))
            return
        for offset, folded in product((0.5, 0.0), folds):
            yield variant._replace(diffusion=Diffusion(bits, Arithmetic(), offset, folded))


def _last_rounding(dtype_range: Range) -> float:
    """Return the error of storing a result, apart from a float's half ulp."""
    if not dtype_range.eps:
        return 0.5
    # Flushing subnormal products to zero is common for the wide types, and a fault for the half types.
    is_half = dtype_range.eps > 1e-4
    return dtype_range.tiny * (dtype_range.eps if is_half else 64)


def _orders(arithmetic: Arithmetic, names: str, changed: tuple[int, ...]) -> list[tuple[int, ...]]:
    if len(changed) < 2 or arithmetic.intermediate == "none":
        return []
    width_first = tuple(sorted(changed, key=lambda position: "WHD".index(names[position])))
    if arithmetic.intermediate == "either":
        return list(permutations(width_first))
    return [width_first if arithmetic.intermediate == "width-first" else width_first[::-1]]
