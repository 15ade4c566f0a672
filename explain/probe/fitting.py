"""Finding the Spec that best explains some inputs and their outputs."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from math import inf, log, sqrt

import numpy as np

from ...conformance.judge.strips import Floats, largest_magnitude, range_of
from ...reference import InputError, Spec, Taps, apply_taps, axis_maps, build_taps, parse_layout
from .. import specs
from .prober import Sample

# Of a long axis only the two ends and the middle are compared, so a photograph fits as fast as a probe.
KEPT_RUN = 24
STARTS = 4
# Scores are mean logarithms of residuals, so this is a residual 0.2 % larger.
NO_WORSE = 0.002
_LIMITS = {"cubic_a": (-3.9, 3.9), "sigma": (0.1, 8.0)}


class Observation:
    def __init__(self, sample: Sample) -> None:
        self._case, layout = sample.case, parse_layout(sample.case.layout)
        self._source, output = layout.unpack(sample.source), layout.unpack(sample.output)
        self._axes = tuple(range(1, output.ndim - 1))
        self._kept = [_kept(length) for length in self._case.size]
        for axis, kept in zip(self._axes, self._kept, strict=True):
            output = output if kept is None else output.take(kept, axis)
        self._held = held = range_of(output.dtype)
        self._opaque = 1.0 if held.eps else held.high
        self._output = np.nan_to_num(output.astype(np.float64))
        self._may_have_alpha = output.shape[-1] in (2, 4)
        self._premultiplied: Floats | None = None
        self._scale = max(largest_magnitude(self._output), largest_magnitude(self._source), 1e-30)
        # Below this, a residual is rounding, and says nothing about the Spec.
        self._noise = max(2 * held.eps, 1e-9) if held.eps else max(0.2 / self._scale, 1e-9)

    def residual(self, spec: Spec) -> Floats:
        case, held = self._case, self._held
        taps = []
        for axis_map, kept in zip(
            axis_maps(spec, case.source, case.size, case.scale), self._kept, strict=True
        ):
            whole = build_taps(spec, axis_map)
            taps.append(
                whole
                if kept is None
                else Taps(whole.source, whole.first[kept], whole.weights[kept], whole.outside)
            )
        if spec.premultiply_alpha and self._may_have_alpha and spec.kernel != "nearest":
            if self._premultiplied is None:
                self._premultiplied = self._source.astype(np.float64)
                self._premultiplied[..., :-1] *= self._premultiplied[..., -1:]
            expected = apply_taps(self._premultiplied, self._axes, taps)
            expected[..., :-1] /= np.where(expected[..., -1:] > 0, expected[..., -1:], inf)
        else:
            expected = apply_taps(self._source, self._axes, taps)
        residual: Floats = self._output - expected.clip(held.low, held.high)
        if not held.eps:  # an offset of under a level is the rounding's
            residual -= min(max(residual.mean(), -1), 1)
        return residual.ravel() / self._scale

    def misfit(self, spec: Spec) -> float:
        residual = self.residual(spec)
        return log(sqrt(residual @ residual / len(residual) + self._noise**2))


def _kept(length: int) -> np.ndarray | None:
    if length <= 3 * KEPT_RUN:
        return None
    return np.add.outer([0, (length - KEPT_RUN) // 2, length - KEPT_RUN], np.arange(KEPT_RUN)).ravel()


class Fit:
    """The logarithms let one probe on which a library is defective cost every Spec about the same."""

    def __init__(self, samples: Iterable[Sample]) -> None:
        self._observations = [Observation(sample) for sample in samples]
        self.scores: dict[Spec, float] = {}

    def score(self, spec: Spec) -> float:
        spec = specs.essence(spec)
        if spec not in self.scores:
            self.scores[spec] = self._mean_misfit(spec, self._observations)
        return self.scores[spec]

    @staticmethod
    def _mean_misfit(spec: Spec, observations: Sequence[Observation]) -> float:
        try:
            with np.errstate(all="ignore"):
                total = sum(each.misfit(spec) for each in observations) / len(observations)
        except InputError:
            return inf
        return total if total == total else inf

    def best(self, hints: Iterable[Spec] = ()) -> Spec:
        """Hill-climbs from the likeliest kernels, which the first few observations pick."""
        first = self._observations[:2]
        ranked = sorted(
            {specs.essence(each): None for each in (*hints, *_coarse_grid())},
            key=lambda s: self._mean_misfit(s, first),
        )
        starts = list({spec.kernel: spec for spec in reversed(ranked)}.values())
        starts.sort(key=ranked.index)
        return min(map(self._climb, starts[:STARTS]), key=self.score)

    def equals(self, spec: Spec, slack: float = NO_WORSE) -> list[Spec]:
        """Every Spec tried that fits as well, the plainest first."""
        limit = self.score(spec) + slack
        found = [each for each, score in self.scores.items() if score <= limit]
        return sorted(found, key=lambda each: len(specs.changes(Spec(kernel=each.kernel), each)))

    def _climb(self, spec: Spec) -> Spec:
        while True:
            spec = self.refined(spec)
            same_kernel = [each for each in specs.neighbours(spec) if each.kernel == spec.kernel]
            better = min(same_kernel, key=self.score)
            if self.score(better) >= self.score(spec) - 1e-9:
                better = min(specs.neighbours(spec), key=self.score)
                if self.score(better) >= self.score(spec) - 1e-9:
                    return specs.essence(spec)
            spec = better

    def refined(self, spec: Spec) -> Spec:
        """With the best value of a continuous parameter, in as few digits as fit equally well."""
        field = specs.PARAMETER.get(spec.kernel, "")
        if field not in _LIMITS:
            return spec

        def at(value: float) -> Spec:
            return replace(spec, **{field: min(max(value, _LIMITS[field][0]), _LIMITS[field][1])})  # type: ignore[arg-type]

        value = getattr(spec, field)
        for _ in range(6):  # Gauss-Newton, with each observation weighted as in the score
            pull = stiffness = 0.0
            for each in self._observations:
                residual = each.residual(at(value))
                slope = (each.residual(at(value + 1e-6)) - residual) / 1e-6
                weight = 1 / (len(residual) * np.exp(2 * each.misfit(at(value))))
                pull, stiffness = pull + weight * (slope @ residual), stiffness + weight * (slope @ slope)
            step = float(pull / stiffness) if stiffness > 0 and np.isfinite(pull) else 0.0
            value = getattr(at(value - step), field)
            if abs(step) < 1e-7:
                break
        usual = [each for each in specs.USUAL_CUBICS if field == "cubic_a" and abs(each - value) < 0.01]
        limit = min(self.score(at(value)), self.score(spec))
        candidates = [(each, 2 * NO_WORSE) for each in usual] + [
            (round(value, n), NO_WORSE / 20) for n in range(1, 8)
        ]
        return next((at(each) for each, slack in candidates if self.score(at(each)) <= limit + slack), spec)


def _coarse_grid() -> list[Spec]:
    base = Spec(edge="renormalize")
    kernels = [base, *(each for each in specs.neighbours(base) if each.kernel != base.kernel)]
    kernels += [
        Spec(kernel="nearest", nearest_rounding="floor"),
        Spec(kernel="nearest", nearest_rounding="ceil"),
    ]
    mappings = ("half_pixel", "asymmetric", "align_corners", "tf_half_pixel_for_nn")
    grid = product(kernels, mappings, (False, True))
    return [replace(spec, coords=coords, antialias=antialias) for spec, coords, antialias in grid]  # type: ignore[arg-type]
