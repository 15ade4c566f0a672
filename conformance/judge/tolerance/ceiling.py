"""One number that no value's bound exceeds, so that a gross error is settled without computing any bound."""

from collections.abc import Sequence
from math import inf, prod

import numpy as np

from ....reference import Taps, kernel_radius
from ..strips import ResizeSample, largest_magnitude
from .uncertainty import EPS, OFFSET_BY_LENGTH, drift_of, formula_error, least_relative_error
from .variants import Variant

# Σ|dW/dc| stays below this for every continuous kernel, as a multiple of Σ|W|.
STEEPEST = 16
# The kinds of resize for which that, or the sum below, does not hold.
_JUMPS = ("gaussian", "area")


class Ceiling:
    def __init__(self, problem: ResizeSample, taps: Sequence[Taps]) -> None:
        self._problem, self._taps = problem, taps
        self._gain: float | None = None

    def of(self, variant: Variant) -> float:
        spec, maps, arithmetic = self._problem.spec, self._problem.maps, variant.arithmetic
        if spec.premultiply_alpha or spec.kernel in _JUMPS or spec.coords in OFFSET_BY_LENGTH:
            return inf
        if self._gain is None:
            self._gain = prod(max(float(np.abs(t.weights).sum(axis=1).max()), 1.0) for t in self._taps)
            self._largest = largest_magnitude(self._problem.source)
        widths = [taps.weights.shape[1] + 2 * kernel_radius(spec) + 4 for taps in self._taps]
        per_tap = (
            formula_error(arithmetic)
            + 2 * least_relative_error(arithmetic)
            + 2.0**-arithmetic.weight_bits * (arithmetic.weights == "int16")
        )
        summing = (prod(widths) if spec.kernel == "pool" else 0) + sum(widths)
        shares = [sum(widths) * per_tap + summing * EPS[arithmetic.sums]]
        shares += [STEEPEST * drift_of(arithmetic).largest(each) for each in maps]
        share = (1 + sum(shares)) ** len(maps) - 1 + self._problem.dtype_range.eps
        return variant.rounding + self._gain * (0.5 * len(variant.order[1:]) + self._largest * share)
