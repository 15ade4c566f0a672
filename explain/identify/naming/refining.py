"""Giving a Spec's numbers their best values by Gauss-Newton steps, and then as few digits as will do.

SciPy has solvers for this, but importing it takes longer than the steps do.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ....conformance.judge.sample import Floats
from ....reference import InputError, Spec
from .fitting import Fit
from .numbers import GEOMETRY, GRADES, ODD, Number, numbers_of, with_numbers
from .observations import Observation

MOST_STEPS = 3
MOST_JACOBIANS, STEPS_PER_JACOBIAN = 4, 3
# Slopes are taken over so many pixels. Where weights jump, only a wide difference has one.
SMOOTH_STEP, JUMPING_STEP = 1e-4, 0.06
# An error this many times the typical one is a defect or an edge, which must not bend the numbers.
OUTLIER = 8
# Where weights jump, a mean square of this much, from one output in a hundred, is no better than none.
JUMPING_FLOOR = 1e-3
DIGITS = 9
# Rounding a number may first add this share to the mean square of the error, then so many times more.
LEAST_SLACK, SLACK_FACTOR, MOST_SLACKS = 0.004, 5, 20


def _jumps(spec: Spec) -> bool:
    return any(each.traits.equal_weights and not each.blur for each in spec.variants)


class Refinement:
    """The best values of a Spec's numbers, or of some, and how far each can move.

    `longest` is the length of a source.
    """

    def __init__(
        self,
        spec: Spec,
        observations: Sequence[Observation],
        longest: int = 100,
        numbers: Sequence[Number] = (),
    ) -> None:
        self._start, self._observations, self._jumps = spec, observations, _jumps(spec)
        self._numbers = numbers or numbers_of(spec)
        self._values = np.array([number.read(spec) for number in self._numbers])
        self._steps = np.array([self._step(number, longest) for number in self._numbers])
        self._covariance = np.eye(len(self._numbers))
        try:
            if self._numbers:
                self._descend()
        except (InputError, np.linalg.LinAlgError):  # the values before that step stand
            pass

    @property
    def spec(self) -> Spec:
        return self._spec(self._values)

    def _step(self, number: Number, longest: int) -> float:
        step = JUMPING_STEP if self._jumps and number.field in GEOMETRY else SMOOTH_STEP
        if number.field == "border_value":
            return max(1.0, abs(number.read(self._start))) / 100
        return 2 * step / longest if number.field == "window" else step

    def _spec(self, values: Floats) -> Spec:
        return with_numbers(self._start, self._numbers, [round(each, DIGITS) for each in values.tolist()])

    def _residuals(self, values: Floats) -> list[Floats]:
        spec = self._spec(values)
        return [np.nan_to_num(each.residual(spec)) for each in self._observations]

    def _misfit(self, residuals: Sequence[Floats]) -> float:
        if self._jumps:  # a few outputs that are right by chance must not pin the others
            return float(np.log(np.mean([np.abs(each).mean() for each in residuals]) + 1e-12))
        pairs = zip(residuals, self._observations, strict=True)
        return float(np.mean([np.log(np.abs(residual).mean() + each.floor / 4) for residual, each in pairs]))

    def _descend(self) -> None:
        residuals = self._residuals(self._values)
        for count in range(MOST_JACOBIANS):
            if self._jumps and count:
                self._steps /= 2
            slopes, before = self._slopes(np.concatenate(residuals)), self._misfit(residuals)
            for _ in range(STEPS_PER_JACOBIAN):
                weights = self._weights(residuals)
                curvature = (slopes * weights) @ slopes.T
                # Directions that the observations leave open get a huge variance, and no step.
                ridge = 1e-9 * np.diag(curvature) + 1e-9 * (SMOOTH_STEP / self._steps) ** 2
                if not np.isfinite(covariance := np.linalg.inv(curvature + np.diag(ridge))).all():
                    return
                self._covariance = covariance
                step = self._covariance @ ((slopes * weights) @ np.concatenate(residuals))
                if not (better := self._better(step, self._misfit(residuals))):
                    break
                self._values, residuals = better
            if self._misfit(residuals) > before - 0.05 and not (self._jumps and self._is_close(residuals)):
                return

    def _is_close(self, residuals: Sequence[Floats]) -> bool:
        """Whether a few outputs, and only a few, still read the wrong pixels."""
        pairs = zip(residuals, self._observations, strict=True)
        return bool(
            0 < np.mean([np.mean(np.abs(residual) > 10 * each.floor) for residual, each in pairs]) < 0.2
        )

    def _better(self, step: Floats, misfit: float) -> tuple[Floats, list[Floats]] | None:
        for share in (1, 0.3, 2.5) if self._jumps else (1, 0.3):
            values = self._values - share * step
            if np.isfinite(values).all() and self._misfit(found := self._residuals(values)) < misfit - 1e-5:
                spec = self._spec(values)
                return np.array([number.read(spec) for number in self._numbers]), found
        return None

    def _slopes(self, residual: Floats) -> Floats:
        rows = []
        for step, move in zip(self._steps, np.diag(self._steps), strict=True):
            ahead = np.concatenate(self._residuals(self._values + move))
            behind = np.concatenate(self._residuals(self._values - move)) if self._jumps else residual
            rows.append((ahead - behind) / (2 * step if self._jumps else step))
        return np.array(rows)

    def _weights(self, residuals: Sequence[Floats]) -> Floats:
        """Weight each observation as the score does, so that the weighted squares sum to about 1."""
        found = []
        for residual, each in zip(residuals, self._observations, strict=True):
            sizes = np.abs(residual)
            kept = sizes <= (np.inf if self._jumps else OUTLIER * (sizes.mean() + each.floor))
            mean_square = float(np.mean((residual * kept) ** 2)) + (each.floor / 2) ** 2
            mean_square += JUMPING_FLOOR * self._jumps
            found.append(kept / (mean_square * len(residual) * len(residuals)))
        return np.concatenate(found)

    def roundings(self) -> Iterator[Spec]:
        """Yield the Spec with ever rounder numbers."""
        for count in range(MOST_SLACKS if self._numbers else 0):
            slack = LEAST_SLACK * SLACK_FACTOR**count
            values, worst = self._rounded(slack, slack)
            try:
                if self._jumps:  # a usual value may be far off where the others still need all their digits
                    yield with_numbers(self._start, self._numbers, self._rounded(slack, LEAST_SLACK)[0])
                yield with_numbers(self._start, self._numbers, values)
            except InputError:  # a window has closed
                return
            if not worst:
                return

    def _rounded(self, slack: float, odd_slack: float) -> tuple[list[float], int]:
        """Fix the numbers one by one, the roundest first, while the others make up for it.

        Return them, and the last grade that was needed.
        """
        values, covariance = self._values.copy(), self._covariance.copy()
        least = 1e-13 * np.abs(np.diag(covariance)) + 1e-100
        fixed: dict[int, float] = {}
        for grade in range(GRADES):
            while len(fixed) < len(values):
                options = []
                for at, number in enumerate(self._numbers):
                    if at not in fixed:
                        value = number.rounded(float(values[at]), grade)
                        loss = (value - values[at]) ** 2 / max(covariance[at, at], least[at])
                        is_too_far = loss > (slack if grade < ODD else odd_slack)
                        options.append((is_too_far, number.field != "window", loss, at, value))
                is_too_far, _, _, at, value = min(options)
                if is_too_far:
                    break
                fixed[at] = value
                if covariance[at, at] <= least[at]:  # the others have fixed it already
                    continue
                pull = covariance[at] / covariance[at, at]
                values += pull * (value - values[at])
                covariance -= np.outer(pull, covariance[at])
            if len(fixed) == len(values):
                break
        return [fixed.get(at, round(value, DIGITS)) for at, value in enumerate(values.tolist())], grade


def refined(fit: Fit, spec: Spec, longest: int = 100, most: int = 5) -> list[Spec]:
    """Return the Spec with its numbers at their best, in more or fewer digits. The roundest come last.

    With more than `most` observations, only some are used.
    """
    observations = fit.observations
    has_geometry = any(number.field in GEOMETRY for number in numbers_of(spec))
    if has_geometry and _jumps(spec):
        return list(dict.fromkeys(_step_first(spec, observations, longest)))
    if not spec.by_ratio and len(observations) > most:
        # The last one is the longest, which says most about a mapping.
        observations = observations[:4] + observations[-1:] if has_geometry else observations[:3]
    return list(dict.fromkeys(Refinement(spec, observations, longest).roundings()))


def _step_first(spec: Spec, observations: Sequence[Observation], longest: int) -> Iterator[Spec]:
    """Where weights jump, the offset can be found exactly only once the step is exact."""
    roundings = list(dict.fromkeys(Refinement(spec, observations, longest).roundings()))
    numbers = numbers_of(spec)
    of_offset = [each for each in numbers if each.field == "mapping" and (each.place or 0) % 4 in (0, 3)]
    by_step = {
        tuple(each.read(other) for each in numbers if each not in of_offset): other
        for other in roundings[::-1]
    }
    for other in list(by_step.values())[:MOST_STEPS][::-1] if of_offset else []:
        if observations[0].error(other) < 0.05:
            yield from Refinement(other, observations, longest, of_offset).roundings()
    yield from roundings
