"""The ways in which a declared arithmetic may have gone: no intermediate, or one per pass order."""

from functools import cache
from itertools import permutations
from typing import NamedTuple

from ....backends.arithmetic import Arithmetic
from ....reference import AxisMap, Spec
from ...cases.case import AXIS_WORDS
from ..comparison import Range
from .uncertainty import least_relative_error

NO_INTERMEDIATE = "no-intermediate"
NOT_INTERPOLATING = ("mitchell", "gaussian", "mks2013", "mks2021")


class Variant(NamedTuple):
    """`order` holds positions among the spatial axes. No value's bound is below floor + relative·|value|."""

    name: str
    arithmetic: Arithmetic
    order: tuple[int, ...]
    rounding: float
    floor: float
    relative: float


def changed_axes(spec: Spec, maps: tuple[AxisMap, ...]) -> tuple[int, ...]:
    """A pass that returns its input earns no allowance for rounding."""
    return tuple(
        [
            position
            for position, each in enumerate(maps)
            if each.slope != each.denominator
            or each.offset
            or (not each.copied and spec.kernel in NOT_INTERPOLATING)
        ]
    )


@cache
def variants_of(
    allowed: tuple[Arithmetic, ...], held: Range, names: str, changed: tuple[int, ...], keeps_gain: bool
) -> tuple[Variant, ...]:
    """The most exact come first. Where edges keep the gain, each later pass has Σ|W| of at least 1."""
    found = []
    for arithmetic in allowed:
        # Flushing subnormal products to zero is common for the wide types, and a fault for float16.
        last = 0.5 if not held.eps else held.tiny * held.eps if held.eps > 1e-4 else 64 * held.tiny
        rounding, relative = last + arithmetic.extra_error, len(names) * least_relative_error(arithmetic)
        for order in [(), *([] if held.eps else _orders(arithmetic, names, changed))]:
            floor = rounding + 0.5 * len(order[1:]) * keeps_gain
            name = (
                "-".join([*(AXIS_WORDS[names[p]] for p in order[:-1]), "first"]) if order else NO_INTERMEDIATE
            )
            found.append(Variant(name, arithmetic, order, rounding, floor, relative))
    return tuple(sorted(found, key=lambda variant: len(variant.order)))


def _orders(arithmetic: Arithmetic, names: str, changed: tuple[int, ...]) -> list[tuple[int, ...]]:
    if len(changed) < 2 or arithmetic.intermediate == "none":
        return []
    width_first = tuple(sorted(changed, key=lambda position: "WHD".index(names[position])))
    if arithmetic.intermediate == "either":
        return list(permutations(width_first))
    return [width_first if arithmetic.intermediate == "width-first" else width_first[::-1]]
