"""Taking a small error apart.

On noise that cannot overshoot, an error is the sum of an offset (rounding one way), a linear part
(wrong weights or coordinates) and a rough part (values held too coarsely). Four inputs with
x0 + x3 = x1 + x2 part them, since anything linear cancels in y0 + y3 - y1 - y2.
"""

from collections.abc import Sequence
from itertools import product
from math import log2, sqrt
from typing import Any

import numpy as np
from msgspec.structs import replace

from ...conformance.cases.case import Case
from ...conformance.judge.sample import Array, Floats, range_of
from ...conformance.judge.tolerance.uncertainty import Drift, quantised
from ...reference import Taps, apply_taps
from .prober import Prober, Sample
from .statements import Statement

PROBE_VALUES = 6000
# An error above this share of the signal is no matter of precision.
SMALL = 0.36
# A model explains the linear part if it leaves no more than this share of its power.
UNEXPLAINED = 0.2
NUDGE = 2.0**-20
_STORES: tuple[int | str, ...] = (*range(3, 17), "float16", "float32")


def arithmetic_fault(name: str, topic: str, **facts: Any) -> Statement:
    return Statement(f"arithmetic:{name}", topic, facts)


def rms(values: Array) -> float:
    return sqrt(float(np.mean(np.square(values))))


def exact_of(prober: Prober, sample: Sample) -> Floats:
    problem = prober.problem(sample)
    return apply_taps(sample.source, problem.layout.spatial, problem.exact_taps())


def _quartets(case: Case) -> list[Array]:
    """Make noise in the middle of the range, in fours with x0 + x3 = x1 + x2 exactly."""
    dtype = np.dtype(case.dtype)
    limits = range_of(dtype)
    steps = int(1 / limits.eps) if limits.eps else int(min(limits.high - limits.low + 1, 2**52))
    shift = steps // 2 if limits.low else 0
    random = np.random.default_rng(1)
    inputs = []
    for _ in range(min(max(2, PROBE_VALUES // case.values), 8)):
        a, b, c, d = random.integers(steps // 12, 5 * steps // 12, (4, *case.shape))
        for total in (a + c, a + d, b + c, b + d):
            inputs.append((total / steps if limits.eps else total - shift).astype(dtype))
    return inputs


def _multiples(target: Floats, regressor: Floats, axis: int | None) -> Floats:
    """Return the least-squares multiple of `regressor`, for each index on `axis`."""
    others = tuple(each for each in range(target.ndim) if each != axis)
    power = np.square(regressor).sum(others, keepdims=True)
    result: Floats = (target * regressor).sum(others, keepdims=True)
    return result / np.where(power > 1e-9 * power.max(), power, np.inf)


class ErrorParts:
    """The parts of a backend's error on one geometry. Inputs and outputs are stacked on a new first axis."""

    def __init__(self, prober: Prober, case: Case) -> None:
        case = replace(case, content="noise")
        self._prober = prober
        self._found = [prober.sample(case, source) for source in _quartets(case)]

    def _resized(self, taps: Sequence[Taps], source: Array | None = None) -> Floats:
        return apply_taps(self._source if source is None else source, self._axes, taps)

    def _with(self, position: int, taps: Taps) -> Floats:
        return self._resized([taps if p == position else each for p, each in enumerate(self._taps)])

    def fault(self) -> Statement | None:
        samples = [sample for sample in self._found if sample]
        if len(samples) < len(self._found) or self._prober.profile.spec.has_alpha:
            return None
        self._problem = problem = self._prober.problem(samples[0])
        self._source = np.stack([sample.source for sample in samples])
        self._output = np.stack([sample.output for sample in samples])
        self._axes = [axis + 1 for axis in problem.layout.spatial]
        self._taps = problem.exact_taps()
        self._exact = self._resized(self._taps)
        self._error = error = self._output - self._exact
        if not np.isfinite(error).all() or not error.any():
            return None
        if problem.spec.traits.copies:
            return self._nearest_drift()
        eps = range_of(problem.output.dtype).eps
        signal = float(np.std(self._source.astype(float)))
        unit = eps / 2 if eps else 1.0  # a level, or an ulp of the values in the middle
        rough = rms(error[0::4] + error[3::4] - error[1::4] - error[2::4]) / 2
        linear = sqrt(max(rms(error) ** 2 - rough**2, 0))
        # What honest rounding leaves: two passes for integers, one for float16, a long sum for wider floats.
        is_rough = rough > (0.48 if not eps else 0.6 if eps > 1e-4 else 6) * unit
        offset = None if is_rough else self._offset(unit)
        if offset:
            return offset
        if is_rough and rough > 0.25 * linear:
            return self._narrowness(rough, eps)
        if linear < 0.6 * rough or all(map(self._prober.passes, samples[:4])):
            return None
        if linear > 2 * signal:  # little of the image is left, which any model can mimic
            return None
        enough = rough**2 + UNEXPLAINED * linear**2
        return (
            self._coordinates(enough)
            or self._stored_weights(enough)
            or (self._gain(enough) if linear < SMALL * signal else None)
        )

    def _offset(self, unit: float) -> Statement | None:
        error, exact = self._error / unit, self._exact
        if np.abs(error).max() > 2.2 or self._output.dtype in ("float32", "float64"):
            return None
        means = [float(error[side].mean()) for side in (exact > 0, exact < 0) if side.any()]
        if max(map(abs, means)) < 0.17 + 3 * rms(error) / sqrt(error.size):
            return None
        centred = exact - exact.mean()
        if len(means) == 1 and rms(_multiples(error, centred, None) * centred) > 0.39 * np.std(error):
            return None  # it grows with the value, so it is a gain
        units = "ulps" if unit < 1 else "levels"
        mean = means[0]
        if mean < -0.15:
            topic = "rounds-toward-zero" if len(means) > 1 and means[1] > 0 else "rounds-down"
            return arithmetic_fault("truncation", topic, mean=mean, units=units)
        topic = "rounds-up" if mean > 0.15 else "rounds-negatives-up"
        return arithmetic_fault("ceiling", topic, mean=max(means), units=units)

    def _narrowness(self, rough: float, eps: float) -> Statement | None:
        for bits in (10, 7, 23):  # the mantissas of float16, bfloat16 and float32
            mantissa, exponent = np.frexp(self._source.astype(float))
            cut = np.ldexp(np.round(mantissa * 2 ** (bits + 1)), exponent - bits - 1)
            if rms(self._output - self._resized(self._taps, cut)) < rough / 3:
                return arithmetic_fault("narrow-type", "narrow-input", bits=bits)
        kept = log2((1.0 if eps else 2.0 ** (8 * self._output.itemsize)) / (rough * sqrt(12)))
        if kept < 4:
            return None
        if len(self._taps) == 1:
            return arithmetic_fault("narrow-type", "narrow-sums", bits=kept)
        return arithmetic_fault("narrow-intermediate", "narrow-intermediate", bits=kept)

    def _nearest_drift(self) -> Statement | None:
        """Test whether every value is that of the right pixel or one near it, and each axis starts right."""
        fits = self._error == 0
        first = tuple(slice(1 if axis in self._axes else None) for axis in range(fits.ndim))
        if not fits[first].all():
            return None
        for (position, taps), step in product(enumerate(self._taps), range(-8, 9)):
            fits |= (
                self._with(position, Taps(taps.source, taps.first + step, taps.weights, "clamp"))
                == self._output
            )
        if fits.mean() < 0.98:
            return None
        return arithmetic_fault("coordinate-precision", "picks-drift")

    def _stored_weights(self, enough: float) -> Statement | None:
        left = {
            (store, repaired): rms(
                self._output - self._resized([quantised(t, store, repaired) for t in self._taps])
            )
            for store in _STORES
            for repaired in {False, isinstance(store, int)}
        }
        store, repaired = min(left, key=left.__getitem__)
        if left[store, repaired] ** 2 > enough:
            return None
        if isinstance(store, str):
            return arithmetic_fault("weight-bits", "float-weights", dtype=store)
        return arithmetic_fault("weight-bits", "fixed-point-weights", bits=store)

    def _coordinates(self, enough: float) -> Statement | None:
        spec, maps = self._problem.spec, self._problem.maps
        # A kink makes the slopes on the two sides differ.
        slopes = [
            (axis, (self._with(p, Drift(0, NUDGE).taps(spec, maps[p], sign)) - self._exact) / NUDGE)
            for (p, axis), sign in product(enumerate(self._axes), (1, -1))
        ]
        left, moved = self._error, 0.0
        for axis, slope in slopes * 2:
            step = _multiples(left, slope, axis)
            left = left - step * slope
            moved = max(moved, float(np.quantile(np.abs(step), 0.95)))
        if rms(left) ** 2 > enough or moved > 0.6:
            return None
        return arithmetic_fault("coordinate-precision", "coordinates-off", pixels=moved)

    def _gain(self, enough: float) -> Statement | None:
        gains = [_multiples(self._error, self._exact, axis) for axis in self._axes]
        gain = sum(gains[1:], gains[0]) - (len(gains) - 1) * _multiples(self._error, self._exact, None)
        if rms(self._error - gain * self._exact) ** 2 > 1.5 * enough:
            return None
        worst = float(gain.flat[np.abs(gain).argmax()])
        return arithmetic_fault("unnormalised", "unnormalised", excess=worst)
