"""Finding the Spec that best explains some inputs and their outputs."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import product
from math import inf, isnan, log, sqrt

import numpy as np

from ...conformance.judge.sample import Array, Floats, largest_magnitude, range_of
from ...conformance.judge.stages.alpha import premultiplied, unpremultiplied
from ...reference import InputError, Spec, Taps, apply_taps, axis_maps, build_taps, parse_layout
from .. import specs
from .prober import Sample
from .probes import spec_for

# Of a long axis only the two ends and the middle are compared, so a photograph fits as fast as a probe.
KEPT_RUN = 24
# The search climbs from so many kernels.
STARTS = 4
# Scores are mean logarithms of residuals, so this is a residual 0.2 % larger.
NO_WORSE = 0.002
# The range that is searched, for each parameter that is continuous.
_LIMITS = {"cubic_a": (-3.9, 3.9), "sigma": (0.1, 8.0)}
_NEWTON_STEPS = 6
_SLOPE_STEP = 1e-6


class Observation:
    """One sample, in a form that is quick to compare with many Specs."""

    def __init__(self, sample: Sample) -> None:
        self._case, layout = sample.case, parse_layout(sample.case.layout)
        self._layout = parse_layout(f"N{layout.spatial_names}C")
        self._source, output = layout.unpack(sample.source), layout.unpack(sample.output)
        self._kept = [_kept(length) for length in output.shape[1:-1]]
        for axis, kept in zip(self._layout.spatial, self._kept, strict=True):
            if kept is not None:
                output = output.take(kept, axis)
        self._range = range_of(output.dtype)
        self._output = np.nan_to_num(output.astype(np.float64))
        self._scale = max(largest_magnitude(self._output), largest_magnitude(self._source), 1e-30)
        # Below this, a residual is rounding, and says nothing about the Spec.
        self._noise = max(2 * self._range.eps or 0.2 / self._scale, 1e-9)

    def move_to(self, start: tuple[int, ...]) -> None:
        """Say that the output is the part of the result that begins there."""
        for axis, first in enumerate(start):
            kept = self._kept[axis]
            self._kept[axis] = first + (np.arange(self._output.shape[axis + 1]) if kept is None else kept)

    @cached_property
    def _premultiplied(self) -> Floats:
        return premultiplied(self._source, self._layout)

    def residual(self, spec: Spec) -> Floats:
        """Return the outputs less the Spec's exact ones, as shares of the largest value."""
        case, axes = self._case, self._layout.spatial
        maps = axis_maps(spec, case.source, case.size, case.scale)
        taps = [_rows(build_taps(spec, each), kept) for each, kept in zip(maps, self._kept, strict=True)]
        if spec.has_alpha and spec_for(spec, case).has_alpha:
            expected = unpremultiplied(apply_taps(self._premultiplied, axes, taps), self._layout)
        else:
            expected = apply_taps(self._source, axes, taps)
        residual: Floats = self._output - expected.clip(self._range.low, self._range.high)
        if not self._range.eps:  # an offset of under a level is the rounding's
            residual -= min(max(residual.mean(), -1), 1)
        return residual.ravel() / self._scale

    def mean_square(self, residual: Floats) -> float:
        """Return the mean square of a residual, to which rounding sets a floor."""
        return float(residual @ residual) / len(residual) + self._noise**2

    def misfit(self, spec: Spec) -> float:
        return log(sqrt(self.mean_square(self.residual(spec))))


def _kept(length: int) -> Array | None:
    """Return the indices of an axis that are compared, or None for all."""
    if length <= 3 * KEPT_RUN:
        return None
    return np.add.outer([0, (length - KEPT_RUN) // 2, length - KEPT_RUN], np.arange(KEPT_RUN)).ravel()


def _rows(taps: Taps, kept: Array | None) -> Taps:
    return taps if kept is None else Taps(taps.source, taps.first[kept], taps.weights[kept], taps.outside)


class Fit:
    """Scores Specs against some samples, and searches for the best.

    A score is a mean of logarithms, so one probe on which a library is defective costs every Spec alike.
    """

    def __init__(self, samples: Iterable[Sample]) -> None:
        self.observations = [Observation(sample) for sample in samples]
        self._scores: dict[Spec, float] = {}

    def score(self, spec: Spec) -> float:
        """Return the misfit, which is lower for a better Spec."""
        spec = spec.canonical(scaled=False)
        if spec not in self._scores:
            self._scores[spec] = _mean_misfit(spec, self.observations)
        return self._scores[spec]

    def best(self, hints: Iterable[Spec] = ()) -> Spec:
        """Hill-climb from the likeliest kernels, which the first two observations pick."""
        grid = dict.fromkeys(each.canonical(scaled=False) for each in (*hints, *_coarse_grid()))
        starts: dict[str, Spec] = {}
        for spec in sorted(grid, key=lambda each: _mean_misfit(each, self.observations[:2])):
            starts.setdefault(spec.kernel, spec)
        return min(map(self._climb, list(starts.values())[:STARTS]), key=self.score)

    def equals(self, spec: Spec, slack: float = NO_WORSE) -> list[Spec]:
        """Return every Spec tried that fits as well, the plainest first."""
        limit = self.score(spec) + slack
        found = [each for each, score in self._scores.items() if score <= limit]
        return sorted(found, key=lambda each: len(specs.changes(Spec(kernel=each.kernel), each)))

    def _climb(self, spec: Spec) -> Spec:
        """Make the best single change until none helps. The kernel is changed only when nothing else does."""
        visited = set()
        # Rounding a parameter may cost a little, which a change can win back, and so on for ever.
        while spec not in visited:
            visited.add(spec)
            spec = self._refined(spec)
            neighbours = list(specs.neighbours(spec))
            better = min((each for each in neighbours if each.kernel == spec.kernel), key=self.score)
            if not self._is_better(better, spec):
                better = min(neighbours, key=self.score)
            if not self._is_better(better, spec):
                break
            spec = better
        return spec.canonical(scaled=False)

    def _is_better(self, spec: Spec, other: Spec) -> bool:
        return self.score(spec) < self.score(other) - 1e-9

    def _refined(self, spec: Spec) -> Spec:
        """Give a continuous parameter its best value, in as few digits as fit equally well."""
        field = spec.traits.parameter
        if field not in _LIMITS:
            return spec
        value = self._best_parameter(spec)
        limit = min(self.score(_with_parameter(spec, value)), self.score(spec))
        usual = [each for each in specs.USUAL_CUBICS if field == "cubic_a" and abs(each - value) < 0.01]
        candidates = [(each, 2 * NO_WORSE) for each in usual]
        candidates += [(round(value, digits), NO_WORSE / 20) for digits in range(1, 8)]
        for candidate, slack in candidates:
            if self.score(_with_parameter(spec, candidate)) <= limit + slack:
                return _with_parameter(spec, candidate)
        return spec

    def _best_parameter(self, spec: Spec) -> float:
        """Take Gauss-Newton steps, with each observation weighted as it is in the score.

        SciPy has a solver for this, but importing it takes many times as long as the steps do.
        """
        field = spec.traits.parameter
        for _ in range(_NEWTON_STEPS):
            value = getattr(spec, field)
            beside = _with_parameter(spec, value + _SLOPE_STEP)
            gradient = curvature = 0.0
            for each in self.observations:
                residual = each.residual(spec)
                slope = (each.residual(beside) - residual) / _SLOPE_STEP
                weight = 1 / (len(residual) * each.mean_square(residual))
                gradient += weight * float(slope @ residual)
                curvature += weight * float(slope @ slope)
            step = gradient / curvature if curvature > 0 and np.isfinite(gradient) else 0.0
            spec = _with_parameter(spec, value - step)
            if abs(step) < 1e-7:
                break
        return float(getattr(spec, field))


def _with_parameter(spec: Spec, value: float) -> Spec:
    field = spec.traits.parameter
    low, high = _LIMITS[field]
    return spec.changed(**{field: min(max(value, low), high)})


def _mean_misfit(spec: Spec, observations: Sequence[Observation]) -> float:
    try:
        with np.errstate(all="ignore"):
            mean = sum(each.misfit(spec) for each in observations) / len(observations)
    except InputError:
        return inf
    return inf if isnan(mean) else mean


def _coarse_grid() -> list[Spec]:
    """List each kernel under the common mappings, with and without antialiasing."""
    base = Spec(edge="renormalize")
    kernels = [base, *(each for each in specs.neighbours(base) if each.kernel != base.kernel)]
    kernels += [
        Spec(kernel="nearest", nearest_rounding="floor"),
        Spec(kernel="nearest", nearest_rounding="ceil"),
    ]
    mappings = ("half_pixel", "asymmetric", "align_corners", "tf_half_pixel_for_nn")
    grid = product(kernels, mappings, (False, True))
    return [spec.changed(coords=coords, antialias=antialias) for spec, coords, antialias in grid]
