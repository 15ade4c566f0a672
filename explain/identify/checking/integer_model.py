"""Recovering an integer resize's rounding, weight precision and pass order, by simulating each candidate."""

from collections.abc import Callable, Sequence
from itertools import permutations

import numpy as np

from ....conformance.cases.case import AXIS_WORDS
from ....conformance.judge.sample import Floats, along
from ....conformance.judge.tolerance.uncertainty import quantised
from ....reference import Spec, Taps, apply_taps, build_taps
from ...probe.probes import spec_for
from ..identity import IntegerModel, Weights
from ..subject import Seen, limits_of
from .judging import problem

# So that float64's own error does not decide a tie.
TIE = 1e-7
_ROUNDINGS: dict[str, Callable[[Floats], Floats]] = {
    "half-up": lambda values: np.floor(values + (0.5 + TIE)),
    "half-even": lambda values: np.rint(np.round(values, 6)),
    "half-down": lambda values: np.ceil(values - (0.5 + TIE)),
    "half-away": lambda values: np.trunc(values + np.copysign(0.5 + TIE, values)),
    "down": lambda values: np.floor(values + TIE),
    "up": lambda values: np.ceil(values - TIE),
    "toward-zero": lambda values: np.trunc(values + np.copysign(TIE, values)),
}
_WEIGHTS: tuple[Weights, ...] = (*range(4, 17), "int16", 20, 22)
# One model may miss this many values fewer than another by chance.
CHANCE_MISSES = 8
# So many outputs in the middle of each axis say as much as a whole picture.
MOST_OUTPUTS = 160


class _Simulator:
    """Computes one sample under a candidate model."""

    def __init__(self, seen: Seen, spec: Spec) -> None:
        sample = problem(spec, seen.middle(MOST_OUTPUTS))
        self._source, self._output = sample.source, sample.output
        self._taps = [build_taps(spec, each) for each in sample.maps]
        for axis, taps in enumerate(self._taps):
            low, high = int(taps.first.min()), int(taps.first.max()) + taps.weights.shape[1]
            if low > 0 and high < taps.source:
                self._source = self._source[along(axis, slice(low, high))]
                self._taps[axis] = Taps(high - low, taps.first - low, taps.weights, taps.outside)
        self._border = spec.border_value if spec.has_border else 0.0
        self._source = self._source.astype(np.float64) - self._border
        self._limits = limits_of(spec, seen.output.dtype)
        self._orders = list(permutations(range(len(self._taps)))) if len(self._taps) > 1 else []
        self.axis_names = [AXIS_WORDS[name] for name in sample.layout.spatial_names]
        self.values = self._output.size

    def misses(self, rounding: str, weights: Weights, between_passes: bool) -> int:
        """Count the values that the model gets wrong, in the order of passes that suits it best."""
        orders = self._orders if between_passes and self._orders else [()]
        return min(self._misses(rounding, weights, order) for order in orders)

    def first_axis(self, rounding: str, weights: Weights) -> str | None:
        """Name the axis that is resized first, if no other comes near to explaining the sample."""
        counts = sorted(
            (self._misses(rounding, weights, order), self.axis_names[order[0]]) for order in self._orders
        )
        if not counts:
            return None
        fewest, first = counts[0]
        next_fewest = next(count for count, name in counts if name != first)
        return first if next_fewest > 2 * fewest + CHANCE_MISSES else None

    def _misses(self, rounding: str, weights: Weights, order: tuple[int, ...]) -> int:
        taps, image = [quantised(each, weights) for each in self._taps], self._source
        for axes in [[axis] for axis in order] or [list(range(len(taps)))]:
            exact = apply_taps(image, axes, [taps[axis] for axis in axes]) + self._border
            image = _ROUNDINGS[rounding](exact).clip(*self._limits) - self._border
        return int(np.count_nonzero(image + self._border != self._output))


def integer_model(samples: Sequence[Seen], spec: Spec) -> IntegerModel | None:
    """Fit a model. There is none for floats, for values that are only copied, with alpha or in light."""
    if not samples or samples[0].output.dtype.kind == "f" or spec.traits.copies:
        return None
    if spec_for(spec, samples[0].case).has_alpha or spec.has_transfer:
        return None
    simulators = [_Simulator(sample, spec.without_alpha()) for sample in samples]

    def misses(rounding: str, weights: Weights, between_passes: bool) -> int:
        return sum(each.misses(rounding, weights, between_passes) for each in simulators)

    def best_rounding(weights: Weights) -> tuple[str, bool]:
        choices = [(rounding, between_passes) for between_passes in (False, True) for rounding in _ROUNDINGS]
        counts = {choice: misses(choice[0], weights, choice[1]) for choice in choices}
        # Where few values are ties, the usual rule for them comes first.
        return next(choice for choice, count in counts.items() if count <= 1.1 * min(counts.values()) + 2)

    rounding, between_passes = best_rounding(None)
    with_exact_weights = misses(rounding, None, between_passes)
    scores = {weights: misses(rounding, weights, between_passes) for weights in _WEIGHTS}
    weights = min(scores, key=scores.__getitem__)
    if scores[weights] > min(0.8 * with_exact_weights, with_exact_weights - CHANCE_MISSES):
        weights = None
    else:
        rounding, between_passes = best_rounding(weights)
    first_passes: Sequence[str] = ()
    if between_passes:
        seen = {name for each in simulators if (name := each.first_axis(rounding, weights))}
        first_passes = sorted(seen or simulators[0].axis_names, reverse=True)
    missed = misses(rounding, weights, between_passes) / sum(each.values for each in simulators)
    return IntegerModel(rounding, weights, tuple(first_passes), 1 - missed)
