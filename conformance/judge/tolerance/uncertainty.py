"""How far each weight and coordinate of a correct resize may be from the exact one."""

from functools import cache, lru_cache
from math import ceil, log2
from typing import NamedTuple

import numpy as np

from ....backends import bfloat16
from ....backends.arithmetic import Arithmetic
from ....reference import AxisMap, Spec, Taps, build_taps, kernel_radius
from ..strips import Array, Floats

EPS = {"exact": 0.0, "float64": 2.0**-52, "float32": 2.0**-23, "float16": 2.0**-10, "bfloat16": bfloat16.EPS}
HALF_TYPES = ("float16", "bfloat16")
# A weight is a short formula, such as a cubic in Horner form or two sines, and then a division.
WEIGHT_EPSILONS = 16
# A coordinate is a rounded ratio, a product and an offset.
COORDINATE_EPSILONS = 2
# The largest weight uses at least 14 of an int16's 15 bits.
INT16_STEP = 2.0**-14
CACHED_LENGTH = 32
# These add an offset that is as uncertain as the axis is long, however small the coordinate comes out.
OFFSET_BY_LENGTH = ("half_pixel_symmetric", "tf_crop_and_resize")


class Drift(NamedTuple):
    """Coordinate c of output i may be off by relative·(|c| + 1) + position + step·(i + 1)."""

    relative: float
    position: float = 0.0
    step: float = 0.0

    def at(self, centres: Floats) -> Floats:
        widths: Floats = self.relative * (np.abs(centres) + 1) + self.position
        return widths + self.step * np.arange(1.0, len(centres) + 1)

    def largest(self, axis_map: AxisMap) -> float:
        return self.relative * axis_map.source + self.position + self.step * axis_map.target

    def on(self, spec: Spec, axis_map: AxisMap) -> "Drift":
        """With the error of that axis's offset: three roundings of half an eps, times half its length."""
        if spec.coords not in OFFSET_BY_LENGTH or not self.relative:
            return self
        whole_axis = 2.0 ** round(log2(self.relative * axis_map.source / COORDINATE_EPSILONS))
        return self._replace(position=max(self.position, whole_axis))

    def taps(self, spec: Spec, axis_map: AxisMap, sign: int) -> Taps:
        """The table with every coordinate as far off as it may be, one way."""
        self = self.on(spec, axis_map)
        if self.position or self.step:
            unit = round(1 / min(filter(None, (self.position, self.step))))
            position, step = (sign * round(part * unit) * axis_map.denominator for part in self[1:])
            axis_map = axis_map._replace(
                slope=axis_map.slope * unit + step,
                offset=axis_map.offset * unit + position + step,
                denominator=axis_map.denominator * unit,
            )
        return build_taps(spec, axis_map, sign * self.relative)


@cache
def drift_of(arithmetic: Arithmetic) -> Drift:
    position, step = (
        2.0**-bits if bits else 0.0 for bits in (arithmetic.position_bits, arithmetic.step_bits)
    )
    return Drift(COORDINATE_EPSILONS * EPS[arithmetic.coordinates], position, step)


def coordinates(axis_map: AxisMap, count: int | None = None) -> Floats:
    indices = np.arange(count or axis_map.target, dtype=np.float64)
    return (indices * float(axis_map.slope) + float(axis_map.offset)) / float(axis_map.denominator)


def formula_error(arithmetic: Arithmetic) -> float:
    """A weight's error before it is stored, as a share of its row's largest."""
    if arithmetic.weights in ("float64", "float32"):
        return WEIGHT_EPSILONS * EPS[arithmetic.weights]
    narrow = "float32" in (arithmetic.coordinates, arithmetic.sums)
    return WEIGHT_EPSILONS * EPS["float32" if narrow else "float64"]


def least_relative_error(arithmetic: Arithmetic) -> float:
    """What one axis's uncertain weights always allow, as a share of the result."""
    stored = {
        "fixed": 2.0 ** -(arithmetic.weight_bits + 2),
        "int16": INT16_STEP,
        **{name: EPS[name] / 2 for name in HALF_TYPES},
    }
    return formula_error(arithmetic) + stored.get(arithmetic.weights, 0.0)


def uncertain_weights(
    taps: Taps, spec: Spec, axis_map: AxisMap, arithmetic: Arithmetic, terms: int
) -> tuple[Taps, Taps, Taps]:
    """|W|, U and |W| + U, for a sum of `terms` products."""
    is_short = max(axis_map.source, axis_map.target) <= CACHED_LENGTH
    return (_cached_weights if is_short else _uncertain_weights)(taps, spec, axis_map, arithmetic, terms)


def _uncertain_weights(
    taps: Taps, spec: Spec, axis_map: AxisMap, arithmetic: Arithmetic, terms: int
) -> tuple[Taps, Taps, Taps]:
    margin = ceil(kernel_radius(spec)) + 1 if axis_map.copied else 1
    count, width = taps.weights.shape
    magnitude = np.zeros((count, width + 2 * margin))
    np.abs(taps.weights, out=magnitude[:, margin:-margin])
    largest = magnitude.max(axis=1, keepdims=True)
    relative = terms * EPS[arithmetic.sums] / 2 + (
        EPS[arithmetic.weights] / 2 if arithmetic.weights in HALF_TYPES else 0
    )
    uncertainty = magnitude * relative + largest * formula_error(arithmetic)
    if arithmetic.weights == "fixed":
        uncertainty += (magnitude > 0) * 2.0 ** -(arithmetic.weight_bits + 1)
    elif arithmetic.weights == "int16":  # a whole step, since the row's sum may have been repaired
        uncertainty += (magnitude > 0) * max(INT16_STEP * largest.max(), 2.0**-arithmetic.weight_bits)
    elif arithmetic.weights in HALF_TYPES:
        uncertainty += (
            (magnitude > 0) * EPS[arithmetic.weights] / 4
        )  # a small weight may be 1 less a large one
    if spec.kernel == "area" and axis_map.ratio_numerator > axis_map.ratio_denominator:
        uncertainty += _cell_ends(magnitude > 0, axis_map, arithmetic)
    first, outside = taps.first - margin, taps.outside
    tables = (magnitude, uncertainty, magnitude + uncertainty)
    plain, error, both = (Taps(taps.source, first, weights, outside) for weights in tables)
    return plain, error, both


_cached_weights = lru_cache(maxsize=2048)(_uncertain_weights)


def quantised(taps: Taps, store: int | str | None, repaired: bool = False) -> Taps:
    """With weights of so many fractional bits, in a float type, or in "int16" scaled to the largest.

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
    """The weights as the coarse formats hold them."""
    stores: dict[str, int | str] = {name: name for name in HALF_TYPES}
    stores["fixed"] = arithmetic.weight_bits
    return quantised(taps, stores.get(arithmetic.weights))


def _cell_ends(covered: Array, axis_map: AxisMap, arithmetic: Arithmetic) -> Floats:
    """A cell's two ends are computed apart, so they need not move together."""
    ends = (covered != np.roll(covered, 1, axis=1)) | (covered != np.roll(covered, -1, axis=1))
    cell = axis_map.ratio_numerator / axis_map.ratio_denominator
    moved = drift_of(arithmetic).at(coordinates(axis_map) + cell) / cell
    result: Floats = ends * moved[:, None]
    return result
