"""What kind of arithmetic fault makes a small error.

On noise that cannot overshoot, an error is the sum of an offset (rounding one way), a linear part
(wrong weights or coordinates) and a nonlinear part (values held too coarsely). Four inputs with
x0 + x3 = x1 + x2 part them, since anything linear cancels in y0 + y3 - y1 - y2.
"""

from collections import Counter
from collections.abc import Sequence
from math import log2, sqrt
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from ...reference import Taps, apply_taps, build_taps
from ..judge.strips import Array, Floats, range_of
from ..judge.uncertainty import Drift
from ..matrix.case import Case
from .subject import Sample, Subject, cost

PROBE_VALUES = 6000
# An error above this share of the signal is no matter of precision.
SMALL = 0.12
NUDGE = 2.0**-20


class Fault(NamedTuple):
    label: str
    words: str


def numeric_fault(subject: Subject, failing: Sequence[Sample]) -> Fault | None:
    """The kind that most of a few failing cases show."""
    if fault := _wraparound(subject, failing) or _narrow_copies(subject, failing):
        return fault
    cases = [
        sample.case for sample in sorted(failing, key=lambda sample: -min(cost(sample.case), 20_000))[:5]
    ]
    found = [_Probe(subject, case).fault() for case in cases if subject.has_time]
    for label, count in Counter(fault.label for fault in found if fault).most_common(1):
        if 2 * count >= len(found):
            return next(fault for fault in found if fault and fault.label == label)
    return None


def _exact(subject: Subject, sample: Sample, taps: Sequence[Taps] | None = None) -> Floats:
    problem = subject.problem(sample)
    return apply_taps(
        sample.source, problem.layout.spatial, taps or [build_taps(problem.spec, m) for m in problem.maps]
    )


def _rms(values: Array) -> float:
    return sqrt(float(np.mean(np.square(values))))


def _wraparound(subject: Subject, failing: Sequence[Sample]) -> Fault | None:
    """Errors of a good part of the range, which go away when the same image has less contrast."""
    votes = []
    for sample in failing:
        held = range_of(sample.output.dtype)
        if held.eps:
            return None
        span, exact = held.high - held.low, _exact(subject, sample)
        errors = np.abs(sample.output - exact.clip(held.low, held.high))
        beyond = (exact >= held.high) | (exact <= held.low)
        quiet = sample.source // 16 + sample.source.dtype.type(0 if held.low else 8)
        calm = errors.max() > span / 8 and subject.sample(replace(sample.case, content="wide"), quiet)
        votes.append((bool(calm and subject.passes(calm)), bool(beyond[errors > span / 8].all())))
    if sum(wraps for wraps, _ in votes) < 0.7 * len(votes):
        return None
    if all(in_result for wraps, in_result in votes if wraps):
        return Fault("wraparound", "Results beyond the type's range wrap around. Saturate them.")
    return Fault(
        "wraparound",
        "An intermediate value overflows: the same images pass with a sixteenth of the contrast.",
    )


def _narrow_copies(subject: Subject, failing: Sequence[Sample]) -> Fault | None:
    for narrow in ("float16", "float32", "float64"):
        with np.errstate(all="ignore"):
            if all(
                sample.output.dtype != narrow
                and not _fits(sample.source, narrow)
                and _fits(sample.output, narrow)
                and _rms(sample.output - _exact(subject, sample)) < 0.01 * _rms(sample.output.astype(float))
                for sample in failing
            ):
                return Fault("narrow-type", f"Values pass through {narrow}, which is too narrow for them.")
    return None


def _fits(values: Array, narrow: str) -> bool:
    near_limit = values.dtype.kind == "i" and np.abs(values / np.iinfo(values.dtype).max) > 0.999
    return bool(((values.astype(narrow).astype(values.dtype) == values) | near_limit).all())


def mid_range_quartets(case: Case, count: int) -> list[Array]:
    """Noise in the middle of the range, in fours with x0 + x3 = x1 + x2 exactly."""
    dtype, random = np.dtype(case.dtype), np.random.default_rng(1)
    held = range_of(dtype)
    steps = int(1 / held.eps) if held.eps else int(min(held.high - held.low + 1, 2**52))
    quartets = []
    for _ in range(count):
        a, b, c, d = random.integers(steps // 8, 3 * steps // 8, (4, *case.shape))
        for total in (a + c, a + d, b + c, b + d):
            quartets.append(
                (total / steps if held.eps else total - (steps // 2 if held.low else 0)).astype(dtype)
            )
    return quartets


class _Probe:
    def __init__(self, subject: Subject, case: Case) -> None:
        case = replace(case, content="noise")
        count = min(max(2, PROBE_VALUES // cost(case)), 8)
        found = [subject.sample(case, source) for source in mid_range_quartets(case, count)]
        self._subject, self._samples = subject, [sample for sample in found if sample]
        self._is_whole = len(self._samples) == len(found)

    def _stack(self, taps: Sequence[Taps] | None = None) -> Floats:
        return np.stack([_exact(self._subject, sample, taps) for sample in self._samples])

    def fault(self) -> Fault | None:
        if not self._is_whole or self._subject.profile.spec.premultiply_alpha:
            return None
        self._problem = problem = self._subject.problem(self._samples[0])
        self._taps = [build_taps(problem.spec, each) for each in problem.maps]
        self._exact = exact = self._stack()
        self._error = error = np.stack([sample.output for sample in self._samples]) - exact
        held, signal = range_of(problem.output.dtype), float(np.std(problem.source.astype(float)))
        if not np.isfinite(error).all():
            return None
        unit = held.eps / 2 if held.eps else 1.0  # a level, or an ulp of the values in the middle
        rough = _rms(error[0::4] + error[3::4] - error[1::4] - error[2::4]) / 2
        if problem.spec.kernel == "nearest":
            return self._nearest_drift()
        if offset := self._offset(unit, rough):
            return offset
        if self._subject.passes(self._samples[0]) and self._subject.passes(self._samples[1]):
            return None
        linear = sqrt(max(_rms(error) ** 2 - rough**2, 0))
        if (
            rough > (0.48 if held.eps < 1e-4 and not held.eps else 0.6 if held.eps > 1e-4 else 6) * unit
            and rough > 0.25 * linear
        ):
            return self._narrowness(rough, held.eps) if rough < SMALL * signal else None
        return self._linear_fault(linear, rough, signal)

    def _offset(self, unit: float, rough: float) -> Fault | None:
        error, exact = self._error / unit, self._exact
        if (
            rough > 0.6 * unit
            or np.abs(error).max() > 2.2
            or self._problem.output.dtype in ("float32", "float64")
        ):
            return None
        means = [float(error[side].mean()) for side in (exact > 0, exact < 0) if side.any()]
        if max(map(abs, means)) < 0.17 + 3 * _rms(error) / sqrt(error.size):
            return None
        if _explained(error - error.mean(), exact - exact.mean(), None) > 0.15 and len(means) == 1:
            return None  # it grows with the value, so it is a gain
        units, mean = "ulps" if unit < 1 else "levels", means[0]
        if mean < -0.15:
            how = "toward zero" if len(means) > 1 and means[1] > 0 else "down"
            return Fault(
                "truncation", f"It rounds {how}: the mean error is {mean:+.2f} {units}. Round to nearest."
            )
        which = "" if mean > 0.15 else "negative values "
        return Fault(
            "ceiling", f"It rounds {which}up: the mean error is {max(means):+.2f} {units}. Round to nearest."
        )

    def _narrowness(self, rough: float, eps: float) -> Fault:
        output, source = self._problem.output, self._problem.source
        for bits in (10, 7, 23):  # the mantissas of float16, bfloat16 and float32
            mantissa, exponent = np.frexp(source.astype(float))
            cut = np.ldexp(np.round(mantissa * 2 ** (bits + 1)), exponent - bits - 1)
            if _rms(output - apply_taps(cut, self._problem.layout.spatial, self._taps)) < rough / 3:
                return Fault(
                    "narrow-type", f"The input is rounded to {bits} bits of mantissa before it is filtered."
                )
        span = 1.0 if eps else 2.0 ** (8 * output.itemsize)
        words = f"A sum or an intermediate image keeps only about {log2(span / (rough * sqrt(12))):.0f} bits."
        return Fault("narrow-intermediate" if len(self._taps) > 1 else "narrow-type", words)

    def _nearest_drift(self) -> Fault | None:
        """Every value is that of the right pixel or one beside it, and the start of each axis is right."""
        spec, maps = self._problem.spec, self._problem.maps
        fits = self._error == 0
        if fits.mean() < 0.3 or fits.all():
            return None
        for position, each in enumerate(maps):
            for sign in (-1, 1):
                taps = list(self._taps)
                taps[position] = Drift(0, 0, 2.0**-13).taps(spec, each, sign)
                moved = Taps(
                    each.source, self._taps[position].first + sign, self._taps[position].weights, "clamp"
                )
                for table in (taps[position], moved):
                    taps[position] = table
                    fits |= self._stack(taps) == self._exact + self._error
        start = self._error[
            (
                slice(None),
                *[slice(1 if a in self._problem.layout.spatial else None) for a in range(fits.ndim - 1)],
            )
        ]
        if fits.mean() > 0.98 and not start.any():
            return Fault(
                "coordinate-precision",
                "It picks a neighbour of the right pixel: its coordinates drift along the axis.",
            )
        return None

    def _linear_fault(self, linear: float, rough: float, signal: float) -> Fault | None:
        error, enough = self._error, rough**2 + 0.15 * linear**2
        stored = min(
            _STORES,
            key=lambda name: _rms(self._exact + error - self._stack([_stored(t, name) for t in self._taps])),
        )
        if _rms(self._exact + error - self._stack([_stored(t, stored) for t in self._taps])) ** 2 < enough:
            held = stored if isinstance(stored, str) else f"{stored} fractional bits"
            return Fault("weight-bits", f"Its weights are rounded to {held}, which is too coarse.")
        left, moved = error, 0.0
        for _ in range(3):
            for position, axis in enumerate(self._problem.layout.spatial):
                for sign in (1, -1):  # a kink makes the two sides differ
                    taps = list(self._taps)
                    taps[position] = Drift(0, NUDGE).taps(
                        self._problem.spec, self._problem.maps[position], sign
                    )
                    slope = (self._stack(taps) - self._exact) / NUDGE
                    step = _coefficients(left, slope, axis + 1)
                    left, moved = left - step * slope, max(moved, float(np.quantile(np.abs(step), 0.95)))
        if _rms(left) ** 2 < enough and moved < 0.6:
            return Fault("coordinate-precision", f"Its coordinates are off by up to about {moved:.2g} pixel.")
        if linear > SMALL * signal * 3:
            return None
        gains = [_coefficients(error, self._exact, axis + 1) for axis in self._problem.layout.spatial]
        left = (
            error
            - sum(gains) * self._exact
            + (len(gains) - 1) * _coefficients(error, self._exact, None) * self._exact
        )
        if _rms(left) ** 2 < enough + 0.15 * linear**2:
            worst = max((float(gain.flat[np.abs(gain).argmax()]) for gain in gains), key=abs)
            return Fault(
                "unnormalised", f"Its weights do not sum to 1: the sum is off by up to {worst:+.2g}."
            )
        return None


_STORES: tuple[Any, ...] = (*range(3, 21), "float16", "float32")


def _stored(taps: Taps, how: Any) -> Taps:
    weights = taps.weights.astype(how) if isinstance(how, str) else np.rint(taps.weights * 2**how) / 2**how
    return Taps(taps.source, taps.first, weights.astype(np.float64), taps.outside)


def _coefficients(target: Floats, regressor: Floats, axis: int | None) -> Floats:
    """The least-squares multiple of `regressor`, for each index on `axis`."""
    others = tuple(each for each in range(target.ndim) if each != axis)
    power = np.square(regressor).sum(others, keepdims=True)
    result: Floats = (target * regressor).sum(others, keepdims=True) / np.where(
        power > 1e-9 * power.max(), power, np.inf
    )
    return result


def _explained(target: Floats, regressor: Floats, axis: int | None) -> float:
    return 1 - _rms(target - _coefficients(target, regressor, axis) * regressor) ** 2 / max(
        _rms(target) ** 2, 1e-300
    )
