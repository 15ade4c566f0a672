"""One number that no value's bound exceeds, so that a gross error is settled without computing any bound."""

from collections.abc import Sequence
from math import inf, prod

import numpy as np

from ....reference import Taps, kernel_radius
from ..sample import ResizeSample, largest_magnitude
from .uncertainty import EPS, drift_of, formula_error, has_offset_by_length, least_relative_error
from .variants import Variant

# Σ|dW/dc| stays below this for every kernel that is not `steep`, as a multiple of Σ|W|.
STEEPEST = 16


class Ceiling:
    """It depends on the largest value anywhere, so it can fail an output but never pass one."""

    def __init__(self, sample: ResizeSample, taps: Sequence[Taps]) -> None:
        self._sample, self._taps = sample, taps
        self._gain: float | None = None

    def of(self, variant: Variant) -> float:
        spec, maps, arithmetic = self._sample.spec, self._sample.maps, variant.arithmetic
        if spec.traits.steep or spec.traits.recursive or has_offset_by_length(spec) or not spec.is_plain:
            return inf
        if spec.window or spec.by_ratio or spec.blur or spec.reducing_gap:
            return inf
        if arithmetic.trimmed_weight or arithmetic.product_bits is not None or arithmetic.height_weight_bits:
            return inf
        if self._gain is None:
            self._gain = prod(max(float(np.abs(t.weights).sum(axis=1).max()), 1.0) for t in self._taps)
            self._largest = largest_magnitude(self._sample.source)
        widths = [taps.weights.shape[1] + 2 * kernel_radius(spec) + 4 for taps in self._taps]
        per_tap = formula_error(arithmetic) + 2 * least_relative_error(arithmetic)
        if arithmetic.weights == "int16":
            per_tap += 2.0**-arithmetic.weight_bits
        if variant.diffusion:
            per_tap += 2.0 ** (1 - min(variant.diffusion.bits))
        summing = sum(widths) + (prod(widths) if spec.traits.averages_cells else 0)
        shares = [sum(widths) * per_tap + summing * EPS[arithmetic.sums]]
        shares += [STEEPEST * drift_of(arithmetic).on(spec, each).largest(each) for each in maps]
        held, eps = len(variant.order[1:]), self._sample.dtype_range.eps
        share = (1 + sum(shares)) ** len(maps) - 1 + eps * (1 + held)
        between = variant.rounding if eps else variant.intermediate.step / 2
        return variant.rounding + self._gain * (between * held + self._largest * share)
