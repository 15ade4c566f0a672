"""The precision of a declared arithmetic: how far its coordinates drift, and how it stores a weight."""

from collections.abc import Sequence
from functools import cache
from math import log2
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ....backends import bfloat16
from ....backends.arithmetic import Arithmetic
from ....reference import AxisMap, Spec, Taps, build_taps, kernel_radius
from ..sample import Floats

EPS = {"exact": 0.0, "float64": 2.0**-52, "float32": 2.0**-23, "float16": 2.0**-10, "bfloat16": bfloat16.EPS}
HALF_TYPES = ("float16", "bfloat16")
# A weight is a short formula, such as a cubic in Horner form or two sines, and then a division.
WEIGHT_EPSILONS = 16
# A coordinate is a rounded ratio, a product and an offset.
COORDINATE_EPSILONS = 2
# The largest weight uses at least 14 of an int16's 15 bits.
INT16_STEP = 2.0**-14
# A tap at exactly the kernel's radius must count as inside it, whatever float64 makes of the distance.
RADIUS_MARGIN = 1e-9


def has_offset_by_length(spec: Spec) -> bool:
    """Whether coordinates have an offset that is as uncertain as the axis is long, however small they are."""
    return spec.crops or spec.coords == "half_pixel_symmetric"


def is_cut_off(spec: Spec) -> bool:
    """Whether the kernel is a curve that has not come down to zero at its radius."""
    return spec.traits.steep and not spec.traits.averages_cells


def jumps(spec: Spec, axis_map: AxisMap) -> bool:
    """Whether the weights are unequal, and yet jump at some coordinates."""
    return spec.traits.jumps and axis_map.ratio_numerator > axis_map.ratio_denominator


def moves_smoothly(spec: Spec, axis_map: AxisMap) -> bool:
    """Whether a small error in a coordinate makes a small one in the result. Otherwise it decides ties."""
    return not (axis_map.copied or spec.traits.equal_weights or jumps(spec, axis_map))


def _cancelled(spec: Spec, axis_map: AxisMap) -> float:
    """Return the size of the terms that may cancel in a coordinate, beyond the pixel that all may have."""
    if has_offset_by_length(spec):
        return axis_map.source / COORDINATE_EPSILONS
    size = 0.0
    if spec.window:
        size += max(-min(spec.window), 0.0) * axis_map.source
    if spec.mapping:
        step = abs(axis_map.slope / axis_map.denominator)
        size += max(-min(spec.mapping[::4]), 0.0) * step + max(-min(spec.mapping[3::4]) - 0.5, 0.0)
    return 2 * size


class Drift(NamedTuple):
    """Coordinate c of output i may be off by relative·(|c| + 1) + position + step·(i + 1)."""

    relative: float
    position: float = 0.0
    step: float = 0.0

    def at(self, centres: Floats) -> Floats:
        widths: Floats = self.relative * np.abs(centres) + (self.relative + self.position)
        return widths + self.step * np.arange(1.0, len(centres) + 1) if self.step else widths

    def at_least_float64(self) -> "Drift":
        """Widen the drift to cover the judge's own rounding of a coordinate."""
        return self._replace(relative=max(self.relative, 4 * EPS["float64"]))

    def largest(self, axis_map: AxisMap) -> float:
        source, target, slope, offset, denominator = axis_map[:5]
        furthest = max(abs(offset), abs(offset + slope * (target - 1))) / denominator + 1
        return self.relative * max(source, furthest) + self.position + self.step * target

    def on(self, spec: Spec, axis_map: AxisMap) -> "Drift":
        """Add the error of that axis's offset, which is as large as the terms that cancel in it."""
        if not self.relative or not (size := _cancelled(spec, axis_map)):
            return self
        # `taps` needs a power of two, no more than a pixel.
        offset_error = min(2.0 ** round(log2(self.relative * size)), 1.0)
        return self._replace(position=max(self.position, offset_error))

    def taps(self, spec: Spec, axis_map: AxisMap, sign: int) -> Taps:
        """Build the table with every coordinate as far off as it may be, one way."""
        relative, position, step = self.on(spec, axis_map)
        if position or step:
            unit = round(1 / min(part for part in (position, step) if part))
            position_units = sign * round(position * unit) * axis_map.denominator
            step_units = sign * round(step * unit) * axis_map.denominator
            axis_map = axis_map._replace(
                slope=axis_map.slope * unit + step_units,
                offset=axis_map.offset * unit + position_units + step_units,
                denominator=axis_map.denominator * unit,
            )
        return build_taps(spec, axis_map, sign * relative)

    def weight_changes(self, spec: Spec, axis_map: AxisMap) -> Taps:
        """Build the table of how far each weight moves, at most, when its coordinate does."""
        tables = [build_taps(spec, axis_map), self.taps(spec, axis_map, 1), self.taps(spec, axis_map, -1)]
        first = np.minimum.reduce([taps.first for taps in tables])
        width = max(int((taps.first - first).max()) + taps.weights.shape[1] for taps in tables)
        aligned = np.zeros((len(tables), len(first), width))
        for weights, taps in zip(aligned, tables, strict=True):
            columns = (taps.first - first)[:, None] + np.arange(taps.weights.shape[1])
            np.put_along_axis(weights, columns, taps.weights, axis=1)
        return Taps(axis_map.source, first, np.abs(aligned[1:] - aligned[0]).max(axis=0), tables[0].outside)


@cache
def drift_of(arithmetic: Arithmetic) -> Drift:
    position, step = (
        2.0**-bits if bits else 0.0 for bits in (arithmetic.position_bits, arithmetic.step_bits)
    )
    return Drift(COORDINATE_EPSILONS * EPS[arithmetic.coordinates], position, step)


def largest_drift(allowed: Sequence[Arithmetic]) -> Drift:
    return Drift(*map(max, zip(*map(drift_of, allowed), strict=True)))


def window_radius(spec: Spec, axis_map: AxisMap, drift: Drift, centres: Floats) -> Floats:
    """Return how far from each coordinate a right resize may read a pixel."""
    cell = axis_map.ratio_numerator / axis_map.ratio_denominator
    if spec.traits.averages_cells:
        radius = max(cell, 1.0) / 2 + 0.5
    elif spec.traits.copies:  # it may round a whole pixel down or up
        radius = 1.0
    else:
        radius = kernel_radius(spec) * (max(cell, 1.0) if spec.antialias else 1.0)
    # The end of a window is a coordinate too, and further out than its centre.
    return drift.on(spec, axis_map).at(centres) + (radius * (1 + drift.relative) + RADIUS_MARGIN)


def coordinates(axis_map: AxisMap, count: int | None = None) -> Floats:
    indices = np.arange(count or axis_map.target, dtype=np.float64)
    return (indices * float(axis_map.slope) + float(axis_map.offset)) / float(axis_map.denominator)


@cache
def on_axis(arithmetic: Arithmetic, name: str) -> Arithmetic:
    """Return the arithmetic of the pass along the axis with this letter."""
    if name == "H" and arithmetic.height_weight_bits:
        return replace(arithmetic, weight_bits=arithmetic.height_weight_bits)
    return arithmetic


def formula_error(arithmetic: Arithmetic) -> float:
    """Return a weight's error before it is stored, as a share of its row's largest."""
    if arithmetic.weights in ("float64", "float32"):
        return WEIGHT_EPSILONS * EPS[arithmetic.weights]
    narrow = "float32" in (arithmetic.coordinates, arithmetic.sums)
    return WEIGHT_EPSILONS * EPS["float32" if narrow else "float64"]


def working_eps(arithmetic: Arithmetic) -> float:
    """Return the eps of the floats in which values are computed."""
    return EPS["float32" if "float32" in (arithmetic.sums, arithmetic.weights) else "float64"]


def least_relative_error(arithmetic: Arithmetic) -> float:
    """Return what one axis's uncertain weights always allow, as a share of the result."""
    stored = {
        "fixed": 0.0 if arithmetic.error_diffusion else 2.0 ** -(arithmetic.weight_bits + 2),
        "int16": INT16_STEP,
        **{name: EPS[name] / 2 for name in HALF_TYPES},
    }
    return formula_error(arithmetic) + stored.get(arithmetic.weights, 0.0)


def quantised(taps: Taps, store: int | str | None, repaired: bool = False) -> Taps:
    """Round the weights to so many fractional bits, to a float type, or to "int16" scaled to the largest.

    `repaired` gives each row's shortfall to its largest weight.
    """
    if store is None:
        return taps
    if store == "int16":
        store = min(22, int(np.log2(32767.49 / max(taps.weights.max(), 1e-9))))
    if isinstance(store, str):
        weights = bfloat16.rounded(taps.weights, store).astype(np.float64)
    else:
        weights = np.rint(taps.weights * 2.0**store) / 2.0**store
    if repaired:
        weights[np.arange(len(weights)), weights.argmax(axis=1)] += (taps.weights - weights).sum(axis=1)
    return Taps(taps.source, taps.first, weights, taps.outside)


def stored_weights(taps: Taps, arithmetic: Arithmetic) -> Taps:
    """Return the weights as the coarse formats hold them."""
    stores: dict[str, int | str] = {name: name for name in HALF_TYPES}
    if not arithmetic.error_diffusion:
        stores["fixed"] = arithmetic.weight_bits
    return quantised(taps, stores.get(arithmetic.weights))
