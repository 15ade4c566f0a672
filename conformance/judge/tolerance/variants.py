"""The ways in which a declared arithmetic may have gone: no intermediate, or one per pass order."""

from functools import cache
from itertools import permutations
from typing import NamedTuple

from ....backends.arithmetic import Arithmetic
from ...cases.case import AXIS_WORDS
from ..comparison import Range
from ..sample import ResizeSample
from .uncertainty import least_relative_error

NO_INTERMEDIATE = "no-intermediate"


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
        rounding = _last_rounding(dtype_range) + arithmetic.extra_error
        relative = len(names) * least_relative_error(arithmetic)
        found.append(Variant(NO_INTERMEDIATE, arithmetic, (), rounding, rounding, relative))
        if dtype_range.eps:
            continue
        for order in _orders(arithmetic, names, changed):
            name = "-".join([*(AXIS_WORDS[names[p]] for p in order[:-1]), "first"])
            # Where edges keep the gain, each later pass has Σ|W| of at least 1.
            floor = rounding + 0.5 * (len(order) - 1) if keeps_gain else rounding
            found.append(Variant(name, arithmetic, order, rounding, floor, relative))
    return tuple(sorted(found, key=lambda variant: len(variant.order)))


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
