"""Measurements in a form that is quick to compare with many Specs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from math import inf, isfinite, log

import numpy as np

from ....conformance.judge.sample import Array, Floats, range_of
from ....reference import AxisMap, InputError, Spec, Taps, apply_taps, axis_maps, build_taps
from ....reference.values import from_light, to_light
from ...probe.budget import charge_fitting
from ...probe.probes import full_scale
from ..lines import Ramp
from ..subject import Seen, View, limits_of

# Of a long axis only the two ends and the middle are compared, so a photograph fits as fast as a probe.
KEPT_RUN = 24
# Two roundings to whole numbers leave a mean error of a third of a level.
ROUNDING_LEVELS = 0.4
# What float32 coordinates and sums leave, as a share of the range.
FLOAT_NOISE = 4e-6
# A Spec is near if its error is below this share of how much the outputs vary.
NEAR = 0.1
IMPULSE_ROWS = 24
# A measured position is given in these parts of a pixel.
_POSITION_UNIT = 1 << 20


class Observation(ABC):
    """Something that was measured. `floor` is the mean error that rounding alone can leave in a residual."""

    floor: float

    def __init__(self) -> None:
        self._errors: dict[Spec, float] = {}

    @abstractmethod
    def residual(self, spec: Spec) -> Floats:
        """Return what was measured less what the Spec gives, as shares of the range."""

    def error(self, spec: Spec) -> float:
        """Return the residual's mean size, on which a few wrong values weigh less than on its RMS."""
        if spec not in self._errors:
            try:
                mean = float(np.abs(self.residual(spec)).mean())
            except InputError:  # that Spec cannot describe these sizes
                mean = inf
            self._errors[spec] = mean if isfinite(mean) else inf
        return self._errors[spec]

    def misfit(self, spec: Spec) -> float:
        return log(self.error(spec) + self.floor / 4)

    def is_rounding(self, spec: Spec) -> bool:
        return self.error(spec) <= self.floor


class NoiseObservation(Observation):
    """An image and its result. `span` is the range of its values."""

    def __init__(self, seen: Seen, span: float, added_error: float = 0.0) -> None:
        super().__init__()
        self.view, self.channels = seen.view, seen.source.shape[-1]
        self._source, output, self._dtype = seen.source, seen.output, seen.output.dtype
        self._axes = tuple(range(len(self.view.size)))
        self.rows: list[Array] = []
        for axis, start in enumerate(self.view.starts):
            kept = _kept(output.shape[axis])
            output = output.take(kept, axis)
            self.rows.append(start + kept)
        self._output, self._span = np.nan_to_num(output.astype(np.float64), posinf=0, neginf=0), span
        self._eps = range_of(self._dtype).eps
        self.level = max(self._eps, 0 if self._eps else 1 / span) + added_error / span
        rounding = self._eps / 2 if self._eps else ROUNDING_LEVELS / span
        self.floor = max(rounding, FLOAT_NOISE) + added_error / span / 4
        # How much the outputs vary, as a share of the range.
        self.contrast = float(np.abs(self._output - self._output.mean(self._axes)).mean()) / span

    def is_near(self, spec: Spec) -> bool:
        return self.error(spec) <= NEAR * self.contrast + self.floor

    def maps(self, spec: Spec) -> tuple[AxisMap, ...]:
        if spec.by_ratio or spec.reducing_gap or spec.crops or self.view.scale:
            return axis_maps(spec, self.view.source, self.view.size, self.view.scale)
        return _maps(self.view, spec.coords, spec.mapping, spec.window, spec.filter_unchanged)

    def residual(self, spec: Spec) -> Floats:
        return self.residual_at(spec, self.maps(spec)).ravel()

    def residual_at(self, spec: Spec, maps: Sequence[AxisMap]) -> Floats:
        """Return the residual in the shape of the outputs that are kept, for any mapping."""
        charge_fitting(self._output.size)
        taps = [_rows(build_taps(spec, each), rows) for each, rows in zip(maps, self.rows, strict=True)]
        residual: Floats = self._output - self._resized(spec, taps).clip(*limits_of(spec, self._dtype))
        if not self._eps:  # an offset of under a level is the rounding's
            residual -= min(max(_typical(residual), -1), 1)
        return residual / self._span

    def _resized(self, spec: Spec, taps: Sequence[Taps]) -> Floats:
        has_alpha = spec.has_alpha and self.channels in (2, 4)
        if not (has_alpha or spec.has_transfer or spec.has_border):
            return apply_taps(self._source, self._axes, taps)
        colours = slice(-1 if has_alpha else None)
        white = spec.full_scale(self._source.dtype)

        def staged(pixels: Array) -> Floats:
            values = pixels.astype(np.float64)
            if spec.has_transfer:
                values[..., colours] = to_light(values[..., colours], white)
            if has_alpha:
                values[..., :-1] *= values[..., -1:]
            return values

        # The tables read nothing beyond the ends, so a border is what they read once it has been subtracted.
        border = staged(np.full(self.channels, spec.border_value)) if spec.has_border else 0.0
        result = apply_taps(staged(self._source) - border, self._axes, taps) + border
        if has_alpha:
            alpha = result[..., -1:]
            result[..., :-1] = np.where(alpha > 0, result[..., :-1] / alpha, 0)
        if spec.has_transfer:
            result[..., colours] = from_light(result[..., colours], white)
        return result

    def border_value(self, spec: Spec) -> float | None:
        """Estimate the constant that lies beyond the borders, if the Spec reads any."""
        edged = spec.changed(edge="constant", blur_edge="same", transfer="none", premultiply_alpha=False)
        taps = [
            _rows(build_taps(edged, each), rows)
            for each, rows in zip(self.maps(edged), self.rows, strict=True)
        ]
        outside = 1 - apply_taps(np.ones_like(self._source), self._axes, taps)
        white = spec.full_scale(self._source.dtype)
        source, output = self._source, self._output
        if spec.has_transfer:
            source, output = to_light(source, white), to_light(output, white)
        lowest, highest = limits_of(spec, self._dtype)
        telling = (np.abs(outside) > 0.3 * np.abs(outside).max()) & (np.abs(outside) > 1e-3)
        unclamped = telling & (self._output > lowest) & (self._output < highest)
        if not (telling := unclamped if unclamped.any() else telling).any():
            return None
        value = np.median((output - apply_taps(source, self._axes, taps))[telling] / outside[telling])
        return float(from_light(value, white) if spec.has_transfer else value)


def observe(seen: Seen, added_error: float = 0.0) -> NoiseObservation:
    """Observe an image of someone else's choosing, whose range has to be read from it."""
    source = seen.source
    if source.dtype.itemsize == 1:
        return NoiseObservation(seen, full_scale("uint8"), added_error)
    largest = float(np.abs(source[np.isfinite(source)].astype(np.float64)).max(initial=0))
    return NoiseObservation(seen, largest or 1.0, added_error)


class ImpulseObservation(Observation):
    """The weights of some outputs in the middle of an axis, at their measured positions.

    It is blind to a Spec's mapping and edges, so it tells the kernel whatever those are.
    """

    def __init__(self, weights: Floats, ramp: Ramp, ratio: float, level: float) -> None:
        super().__init__()
        n = weights.shape[1]
        inside = np.flatnonzero(np.abs(ramp.line - (n - 1) / 2) <= n / 5)
        rows = inside if len(inside) else np.arange(len(weights))
        first = int(rows[max(len(rows) - IMPULSE_ROWS, 0) // 2])
        rows = np.arange(first, first + min(len(rows), IMPULSE_ROWS))
        self.rows, self.weights = rows, weights[rows]
        line = round(ramp.step * _POSITION_UNIT), round(ramp.line[first] * _POSITION_UNIT), _POSITION_UNIT
        self._map = AxisMap(n, len(rows), *line, round(ratio * _POSITION_UNIT), _POSITION_UNIT, False)
        self._taps = max(int(np.count_nonzero(np.abs(self.weights) > 0.002)), 1)
        # An impulse is half the range high, and its position is good to about 0.005 pixel.
        self.floor = max(level, 0.004)

    def residual(self, spec: Spec) -> Floats:
        charge_fitting(self.weights.size)
        taps = build_taps(spec, self._map)
        columns = taps.first[:, None] + np.arange(taps.weights.shape[1])
        inside = (columns >= 0) & (columns < taps.source)
        residual: Floats = self.weights.copy()
        residual[np.nonzero(inside)[0], columns[inside]] -= taps.weights[inside]
        # Most of a row is zeros on both sides, which must not dilute the mean.
        return residual.ravel() * (residual.size / self._taps)

    def largest_error(self, spec: Spec) -> float:
        return float(np.abs(self.residual(spec)).max()) * self._taps / self.weights.size

    @property
    def copies(self) -> bool:
        """Whether each output has one weight."""
        return self._taps == len(self.weights)


@lru_cache(maxsize=512)
def _maps(view: View, *fields: object) -> tuple[AxisMap, ...]:
    """Map the axes. Exact fractions are slow, and most of the Specs that are tried share their geometry."""
    names = ("coords", "mapping", "window", "filter_unchanged")
    return axis_maps(Spec().changed(**dict(zip(names, fields, strict=True))), view.source, view.size)


def _typical(residual: Floats) -> float:
    """Return the mean of the errors that rounding could explain. Where most are 0, as in a copy, it is 0."""
    small = residual[np.abs(residual) < 2]
    return float(small.mean()) if 2 * np.count_nonzero(small) > small.size else 0.0


def _kept(length: int) -> Array:
    """Return the indices of an axis that are compared."""
    if length <= 3 * KEPT_RUN:
        return np.arange(length)
    return np.add.outer([0, (length - KEPT_RUN) // 2, length - KEPT_RUN], np.arange(KEPT_RUN)).ravel()


def _rows(taps: Taps, rows: Array) -> Taps:
    if len(rows) == len(taps.first):
        return taps
    return Taps(taps.source, taps.first[rows], taps.weights[rows], taps.outside)
