"""One number that no value's bound exceeds, so that a gross error is settled without computing any bound."""

from collections.abc import Sequence
from functools import cache, cached_property
from math import inf, prod

import numpy as np

from ....backends.arithmetic import Arithmetic
from ....reference import Spec, Taps, kernel_radius
from ..sample import ResizeSample, largest_magnitude
from .uncertainty import (
    EPS,
    INT16_STEP,
    drift_of,
    formula_error,
    has_offset_by_length,
    least_relative_error,
    on_axis,
)
from .variants import Variant

# Σ|dW/dc| stays below this for every kernel that is not `steep`, as a multiple of Σ|W|.
STEEPEST = 16


class Ceiling:
    """It depends on the largest value anywhere, so it can fail an output but never pass one."""

    def __init__(self, sample: ResizeSample, taps: Sequence[Taps]) -> None:
        self._sample, self._taps = sample, taps
        self._shares: dict[Arithmetic, float] = {}

    def of(self, variant: Variant) -> float:
        """Return the ceiling of a variant, however its arithmetic may diffuse the weights."""
        arithmetic = variant.arithmetic
        if (share := self._shares.get(arithmetic)) is None:
            share = self._shares[arithmetic] = self._share(arithmetic)
        if share == inf:
            return inf
        held, eps = len(variant.order[1:]), self._sample.dtype_range.eps
        between = variant.rounding if eps else variant.intermediate.step / 2
        return variant.rounding + self._gain * (between * held + self._largest * (share + eps * (1 + held)))

    @cached_property
    def _gain(self) -> float:
        return prod(max(float(np.abs(taps.weights).sum(axis=1).max()), 1.0) for taps in self._taps)

    @cached_property
    def _largest(self) -> float:
        return largest_magnitude(self._sample.source)

    def _share(self, arithmetic: Arithmetic) -> float:
        """Return the error from weights and coordinates, as a share of the gain times the largest value."""
        spec, maps = self._sample.spec, self._sample.maps
        if not _has_ceiling(spec) or arithmetic.trimmed_weight or arithmetic.product_bits is not None:
            return inf
        widths = [taps.weights.shape[1] + 2 * kernel_radius(spec) + 4 for taps in self._taps]
        summing = sum(widths) + (prod(widths) if spec.traits.averages_cells else 0)
        share = sum(widths) * _error_per_tap(arithmetic) + summing * EPS[arithmetic.sums]
        drift = drift_of(arithmetic)
        for each in maps:
            share += STEEPEST * drift.on(spec, each).largest(each)
        return (1 + share) ** len(maps) - 1


def _has_ceiling(spec: Spec) -> bool:
    """Whether the bound has no terms but those of the kernel's weights, coordinates and rounding."""
    has_steps = spec.window or spec.by_ratio or spec.blur or spec.reducing_gap or not spec.is_plain
    return not (has_steps or spec.traits.steep or spec.traits.recursive or has_offset_by_length(spec))


@cache
def _error_per_tap(arithmetic: Arithmetic) -> float:
    errors = []
    for each in (arithmetic, on_axis(arithmetic, "H")):
        error = formula_error(each) + 2 * least_relative_error(each)
        if each.weights == "int16":
            error += 2.0**-each.weight_bits + 2 * INT16_STEP * each.error_diffusion
        elif each.error_diffusion:
            error += 2 * 2.0**-each.weight_bits
        errors.append(error)
    return max(errors)
