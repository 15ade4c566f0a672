"""The ways in which a declared arithmetic may have gone: its order of passes, and how it diffused errors."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import permutations, product
from math import inf
from typing import Any, NamedTuple

import numpy as np

from ....backends.arithmetic import Arithmetic, Rounding
from ....reference import AxisMap, Spec, Taps
from ....reference.weights.prefilters import blur_radius
from ...cases.case import AXIS_WORDS
from ..comparison import Range
from ..reading import reads_source_itself
from ..sample import Floats, ResizeSample
from .diffusion import REFLECTING, Diffusion
from .uncertainty import least_relative_error, on_axis

NO_INTERMEDIATE = "no-intermediate"
# int16 weights that are diffused have one of these scales. With more bits, they are within int16's own bound.
INT16_SCALES = (14, 15, 16)
# In rows no wider than this, the worst case of diffusing int16 weights is too small to be worth following.
NARROW_ROW = 8
# Light that is held in integers has this many bits, unless the arithmetic says otherwise. Bytes are too few.
LIGHT_BITS = 16
# An error in light, as a share of it, is at most this many times its share of the encoded value.
FLATTEST_CURVE = 2.4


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
    # How many times the image is held as an intermediate before the kernel reads it.
    held_before: int = 0
    # The error of holding the result as light, before it is encoded.
    light_rounding: float = 0.0

    @property
    def rounds_to_nearest(self) -> bool:
        return self.arithmetic.rounding == self.intermediate.rounding == "nearest"


class _Route(NamedTuple):
    """All that the variants of a sample depend on, but for the arithmetic."""

    dtype_range: Range
    names: str
    # For each axis, whether its pass changes values.
    changed: tuple[bool, ...]
    # How many axes are reduced, and how many are blurred.
    prefiltered: tuple[int, ...] = ()
    # In linear light, the value of white, and the number of steps that make the staged source.
    white: float = 0.0
    light_steps: int = 0


def variants_for(sample: ResizeSample, allowed: tuple[Arithmetic, ...]) -> tuple[Variant, ...]:
    """Return the variants that could explain a sample, the most exact first."""
    spec, maps = sample.spec, sample.maps
    dtype_range, names = sample.dtype_range, sample.layout.spatial_names
    if spec.is_plain and not spec.by_ratio and reads_source_itself(spec):
        return _variants(allowed, dtype_range, names, tuple([_changes_values(spec, each) for each in maps]))
    changed = tuple(_changes_values(*kernel) for kernel in sample.kernels)
    reduced = sum(bool(each.reduction and each.reduction.factor > 1) for each in maps)
    blurred = sum(blur_radius(spec, each) > 0 for each in maps if spec.on(each).blur)
    light = (sample.white, 1 + spec.has_alpha) if spec.has_transfer else ()
    return _variants(allowed, dtype_range, names, changed, (reduced, blurred), *light)


def _changes_values(spec: Spec, axis_map: AxisMap) -> bool:
    """A pass that returns its input, or only picks from it, earns no allowance for rounding."""
    traits = spec.traits
    if axis_map.copied or traits.copies:
        return False
    if axis_map.slope != axis_map.denominator or axis_map.offset % axis_map.denominator:
        return True
    is_shrinking = axis_map.ratio_numerator > axis_map.ratio_denominator
    return not traits.interpolates or (is_shrinking and (spec.antialias or traits.averages_cells))


@cache
def _variants(allowed: tuple[Arithmetic, ...], *fields: Any) -> tuple[Variant, ...]:
    found, route = [], _Route(*fields)
    changed = tuple(position for position, is_changed in enumerate(route.changed) if is_changed)
    for arithmetic in allowed:
        orders = [(), *_orders(arithmetic, route.names, changed)]
        found += [_variant(arithmetic, route, order) for order in orders]
    return tuple(sorted(found, key=lambda variant: len(variant.order)))


def _variant(arithmetic: Arithmetic, route: _Route, order: tuple[int, ...]) -> Variant:
    names, is_float = route.names, bool(route.dtype_range.eps)
    name = "-".join([*(AXIS_WORDS[names[p]] for p in order[:-1]), "first"]) if order else NO_INTERMEDIATE
    held, rounding = (
        _intermediate(arithmetic, route),
        _last_rounding(route.dtype_range) + arithmetic.extra_error,
    )
    way = None
    if arithmetic.diffuses_fixed_weights:
        way = Diffusion(
            tuple(on_axis(arithmetic, each).weight_bits for each in names), arithmetic, folded=True
        )
    counts = {"none": (), "once": map(bool, route.prefiltered), "per-axis": route.prefiltered}
    held_before = sum(counts[arithmetic.prefilter_intermediate])
    # The last pass may be held as the others are, and so be rounded twice.
    last_held = 0.0 if held.step == 1 else held.step / 2 if held.rounding == "nearest" else held.step
    relative = sum(least_relative_error(on_axis(arithmetic, each)) for each in names)
    if route.white:
        relative /= FLATTEST_CURVE
        holds_light = arithmetic.intermediate != "none" and not is_float
        floor = rounding if arithmetic.rounding == "nearest" or is_float else 0.0
        held_before += route.light_steps * holds_light
        light_rounding = (last_held or 0.5) * holds_light
        return Variant(
            name, arithmetic, order, rounding, floor, relative, held, way, held_before, light_rounding
        )
    rounding += last_held
    # Each later pass has Σ|W| of at least 1.
    floor = rounding if is_float else rounding + held.step / 2 * (held_before + len(order[1:]))
    return Variant(name, arithmetic, order, rounding, floor, relative, held, way, held_before)


def direction_of(rounding: Rounding, values: Floats) -> Floats | float:
    """Return the sign of a rounding's mean error."""
    return -np.sign(values) if rounding == "toward-zero" else {"up": 1, "down": -1, "nearest": 0}[rounding]


def _intermediate(arithmetic: Arithmetic, route: _Route) -> Intermediate:
    dtype_range, rounding = route.dtype_range, arithmetic.intermediate_rounding or arithmetic.rounding
    if dtype_range.eps:
        return Intermediate(1.0, (-inf, inf), "nearest")
    low, high, step = dtype_range.low, dtype_range.high, 1.0
    if route.white:
        low, high = -route.white if low else 0.0, route.white
        step = (high - low) / (2.0 ** (arithmetic.intermediate_bits or LIGHT_BITS) - 1)
    elif arithmetic.intermediate_bits:
        step = (high - low + 1) / 2.0**arithmetic.intermediate_bits
        high += 1 - step
    limits = {"both": (low, high), "top": (-inf, high), "none": (-inf, inf)}
    return Intermediate(step, limits[arithmetic.intermediate_clamp], rounding)


def other_diffusions(variant: Variant, taps: Sequence[Taps], narrow: int = NARROW_ROW) -> Iterator[Variant]:
    """Yield the variant with each other way of diffusing errors that its arithmetic allows.

    No declaration says how int16 weights are diffused. If their rows are `narrow`, one bound covers all ways.
    """
    reflects = any(each.outside in REFLECTING for each in taps)
    if variant.diffusion:
        if reflects:
            yield variant._replace(diffusion=variant.diffusion._replace(folded=False))
        yield variant._replace(diffusion=None)  # being more exact passes
    elif variant.arithmetic.diffuses_int16_weights:
        width = max(each.weights.shape[1] for each in taps)
        for scale in INT16_SCALES:
            bits = (scale,) * len(taps)
            if width <= narrow << (scale - INT16_SCALES[0]):
                yield variant._replace(diffusion=Diffusion(bits, None))
                return
            for offset, folded in product((0.5, 0.0), (True, False) if reflects else (False,)):
                yield variant._replace(diffusion=Diffusion(bits, Arithmetic(), offset, folded))


def diffusion_reach(variant: Variant, taps: Sequence[Taps]) -> float:
    """Return how far another way of diffusing could move a result, as a share of the source's range."""
    bits = variant.diffusion.bits if variant.diffusion else INT16_SCALES[:1] * len(taps)
    return sum(each.weights.shape[1] * 2.0**-own for each, own in zip(taps, bits, strict=True))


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
