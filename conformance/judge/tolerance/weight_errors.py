"""Tables of how far each weight of a correct resize may be from the exact one."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from ....backends.arithmetic import Arithmetic
from ....reference import AxisMap, Spec, Taps, kernel_radius, kernel_values
from ..comparison import weight_errors
from ..sample import Floats, largest_magnitude, remembered
from .uncertainty import (
    EPS,
    HALF_TYPES,
    INT16_STEP,
    RADIUS_MARGIN,
    Drift,
    coordinates,
    drift_of,
    formula_error,
    is_cut_off,
    window_radius,
)

# Stretching a kernel by a share e moves no weight by more than this many times e and the largest weight.
STRETCH_SLOPE = 2
# A kernel's samples may sum to a little less than 1, which raises its peak when they are normalised.
PEAK_MARGIN = 1.02


def _storing_errors(largest: float, arithmetic: Arithmetic, terms: int) -> tuple[float, float]:
    """Return the error of storing a weight and of summing `terms` products: a share of it, and a step."""
    relative, step = terms * EPS[arithmetic.sums] / 2, 0.0
    if arithmetic.weights == "fixed" and not arithmetic.error_diffusion:
        step = 2.0 ** -(arithmetic.weight_bits + 1)
    elif arithmetic.weights == "int16":  # a whole step, since the row's sum may have been repaired
        step = max(INT16_STEP * largest, 2.0**-arithmetic.weight_bits)
    elif arithmetic.weights in HALF_TYPES:
        relative += EPS[arithmetic.weights] / 2
        step = EPS[arithmetic.weights] / 4  # a small weight may be 1 less a large one
    return relative, step


def divides_by_reciprocal(arithmetic: Arithmetic) -> bool:
    """Whether a reduction may add half a cell's count, and multiply by a reciprocal that is cut short.

    A mean that is half a level and 1 / (2·count) above a whole number then goes down. Odd counts have those.
    """
    return arithmetic.weights in ("fixed", "int16") and arithmetic.prefilter_intermediate != "none"


@remembered
def prefilter_errors(
    taps: Taps, spec: Spec, axis_map: AxisMap, arithmetic: Arithmetic, block: int
) -> tuple[Taps, Taps]:
    """Return the uncertainty U of a prefilter's weights, none of which is negative, and W + U.

    A reduction may sum a whole `block` of pixels in one accumulator, and store one weight for them all.
    """
    relative, step = _storing_errors(0.0, arithmetic, taps.weights.shape[1] + block + 1)
    if arithmetic.diffuses_fixed_weights:
        step = 2.0**-arithmetic.weight_bits
    if axis_map.reduction and divides_by_reciprocal(arithmetic):
        relative += block * 2.0 ** -(arithmetic.weight_bits + 1)
    of_largest = formula_error(arithmetic) + _ratio_error(spec, arithmetic)
    if arithmetic.weights == "int16":  # the axis's largest weight, at an edge, is at most twice a row's
        of_largest += 2 * INT16_STEP
    weights = taps.weights
    errors = weights * relative + (weights > 0) * (weights.max(axis=1, keepdims=True) * of_largest + step)
    error, widened = (
        Taps(taps.source, taps.first, each, taps.outside) for each in (errors, weights + errors)
    )
    return error, widened


def _ratio_error(spec: Spec, arithmetic: Arithmetic) -> float:
    """Return what a window adds to the error of a stretched kernel, as a share of its largest weight.

    The window's length is the difference of its rounded ends, which may be far larger than it.
    """
    if not spec.window:
        return 0.0
    rank = len(spec.window) // 2
    ends = zip(spec.window[:rank], spec.window[rank:], strict=True)
    return max((abs(a) + abs(b)) / abs(b - a) for a, b in ends) * STRETCH_SLOPE * EPS[arithmetic.coordinates]


@remembered
def uncertain_weights(
    taps: Taps, spec: Spec, axis_map: AxisMap, arithmetic: Arithmetic, terms: int
) -> tuple[Taps, Taps, Taps]:
    """Return |W|, its uncertainty U and |W| + U, for a sum of `terms` products."""
    largest = largest_magnitude(taps.weights) if arithmetic.weights == "int16" else 0.0
    relative, step = _storing_errors(largest, arithmetic, terms)
    centres, drift = coordinates(axis_map), drift_of(arithmetic)
    of_largest = formula_error(arithmetic)
    cell, at_ends = axis_map.ratio_numerator / axis_map.ratio_denominator, None
    if spec.traits.averages_cells and not spec.traits.equal_weights and cell > 1:
        # A cell's two ends are computed apart, so they need not move together.
        at_ends = drift.on(spec, axis_map).at(np.abs(centres) + cell) / cell
    if spec.window and (spec.traits.averages_cells or (spec.antialias and cell > 1)):
        of_largest += _ratio_error(spec, arithmetic)
    # A library may filter an axis that the Spec copies, with weights that are only nearly zero.
    margin = ceil(kernel_radius(spec)) + 1 if axis_map.copied else 1
    first = taps.first - margin
    radius = window_radius(spec, axis_map, drift, centres)
    magnitude, uncertainty = weight_errors(
        taps.weights, margin, centres - first, radius, relative, of_largest, step, at_ends
    )
    if is_cut_off(spec) and not axis_map.copied:
        uncertainty += _cutoff_errors(magnitude, centres - first, spec, axis_map, drift)
    if arithmetic.trimmed_weight:
        uncertainty += _trimming_errors(magnitude, spec, axis_map, arithmetic)
    tables = (magnitude, uncertainty, magnitude + uncertainty)
    plain, error, both = (Taps(taps.source, first, weights, taps.outside) for weights in tables)
    return plain, error, both


def _stretch(spec: Spec, axis_map: AxisMap) -> float:
    ratio = axis_map.ratio_numerator / axis_map.ratio_denominator
    return max(ratio, 1.0) if spec.antialias or spec.traits.averages_cells else 1.0


def _dropping_errors(magnitude: Floats, doubtful: Floats) -> Floats:
    """Return the weights that may or may not count, and what the others gain or lose by that."""
    share = doubtful.sum(axis=1, keepdims=True).clip(max=0.5)
    errors: Floats = doubtful + magnitude * (share / (1 - share))
    return errors


def _cutoff_errors(magnitude: Floats, centres: Floats, spec: Spec, axis_map: AxisMap, drift: Drift) -> Floats:
    """Return the errors from taps so near the kernel's cut-off that each may fall on either side of it."""
    stretch, radius = _stretch(spec, axis_map), kernel_radius(spec)
    distances = np.abs(np.arange(magnitude.shape[1]) - centres[:, None])
    width = drift.on(spec, axis_map).at(np.abs(coordinates(axis_map)) + radius * stretch)[:, None]
    is_doubtful = np.abs(distances - radius * stretch) <= width + RADIUS_MARGIN * any(drift)
    if not is_doubtful.any():
        return np.zeros(())
    largest = magnitude.argmax(axis=1)[:, None]
    unnormalised = kernel_values(spec, np.take_along_axis(distances, largest, axis=1) / stretch)
    last = max(float(kernel_values(spec, radius * (1 - RADIUS_MARGIN))), 1e-300)
    at_cutoff = np.take_along_axis(magnitude, largest, axis=1) * last / np.maximum(unnormalised, last)
    return _dropping_errors(magnitude, np.where(is_doubtful, np.maximum(at_cutoff, magnitude), 0.0))


def _trimming_errors(magnitude: Floats, spec: Spec, axis_map: AxisMap, arithmetic: Arithmetic) -> Floats:
    """Return each weight that may be dropped from an end of its row, and what the others gain by that."""
    stretch, centres = _stretch(spec, axis_map), coordinates(axis_map)
    # The largest weight is that of the nearest pixel, which seldom lies under the peak itself.
    nearest = np.abs(centres - np.rint(centres)) / stretch
    share_of_peak = kernel_values(spec, nearest) / kernel_values(spec, np.zeros(1))
    peak = np.maximum(magnitude.max(axis=1) / share_of_peak.clip(min=0.5), PEAK_MARGIN / stretch)
    # A coordinate that drifts may bring a tap below the limit.
    drift = drift_of(arithmetic).on(spec, axis_map).at(centres)
    limit = (peak * (arithmetic.trimmed_weight + drift))[:, None]
    from_either_end = np.minimum(np.cumsum(magnitude, axis=1), np.cumsum(magnitude[:, ::-1], axis=1)[:, ::-1])
    return _dropping_errors(magnitude, np.where(from_either_end <= limit, magnitude, 0.0))


def unstored_weight_errors(taps: Taps, spec: Spec, axis_map: AxisMap, arithmetic: Arithmetic) -> Floats:
    """Return the sum of the errors in each row's weights, before they are rounded to be stored."""
    magnitude = np.abs(taps.weights)
    errors: Floats = formula_error(arithmetic) * magnitude.shape[1] * magnitude.max(axis=1)
    if arithmetic.trimmed_weight:
        errors += _trimming_errors(magnitude, spec, axis_map, arithmetic).sum(axis=1)
    return errors


def product_error(taps: Sequence[Taps], names: str, arithmetic: Arithmetic) -> float:
    """Return half a step for each product that the last pass cuts, in rows padded by up to two taps."""
    if arithmetic.product_bits is None:
        return 0.0
    order = sorted(names, key="WHD".index)
    last = {"width-first": order[-1:], "height-first": order[:1]}.get(arithmetic.intermediate, order)
    count = max(_most_products(taps[names.index(name)], arithmetic) for name in last)
    return (count + 2) * 2.0 ** -(arithmetic.product_bits + 1)


def _most_products(taps: Taps, arithmetic: Arithmetic) -> int:
    """Return the most taps from a row's first weight to its last."""
    is_read = taps.weights != 0
    unread = is_read.argmax(axis=1) + is_read[:, ::-1].argmax(axis=1)
    span: int = is_read.shape[1] - int(unread.min())
    # Before weights are diffused, the taps beyond an edge are folded onto the source.
    return min(span, taps.source) if arithmetic.diffuses_fixed_weights else span
