"""Finding the fixed-point step and positions behind a function's errors, if there are any."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ....conformance.judge.sample import Floats
from ....reference import AxisMap, Spec
from .observations import NoiseObservation

# The slope of a result is taken over one part in so many of a pixel.
NUDGE = 256
# A model must take away this share of the errors' energy, and each of its two parts a quarter of that.
LEAST_GAIN = 0.2
Rounder = Callable[[Floats], Floats]
_ROUNDERS: tuple[Rounder, ...] = (lambda values: np.floor(values + 1e-9), np.rint)
_Precision = tuple[int | None, Rounder]
_STEPS: list[_Precision] = [(None, np.rint), *product((20, 16, 15, 14, 12, 11, 10, 8), _ROUNDERS)]
_POSITIONS: list[_Precision] = [(None, np.rint), *product(range(16, 2, -1), _ROUNDERS)]


class FixedPoint(NamedTuple):
    """The fractional bits of the step between outputs and of their positions. None is too fine to see."""

    step_bits: int | None = None
    position_bits: int | None = None


def fixed_point(spec: Spec, observations: Sequence[NoiseObservation]) -> FixedPoint:
    """Try each precision on each axis, and return the coarsest that accounts for much of the error."""
    if any(each.traits.equal_weights for each in spec.variants) or not observations:
        return FixedPoint()
    found = []
    for axis in range(len(observations[0].view.size)):
        gains = np.mean([_gains(spec, each, axis) for each in observations], axis=0)
        step, position = np.unravel_index(gains.argmax(), gains.shape)
        if gains.max() > LEAST_GAIN / 2:
            has_step = gains.max() - gains[0].max() > LEAST_GAIN / 8
            has_position = gains.max() - gains[:, 0].max() > LEAST_GAIN / 8
            found.append(
                (_STEPS[step][0] if has_step else None, _POSITIONS[position][0] if has_position else None)
            )
    return FixedPoint(*(min(filter(None, bits), default=None) for bits in zip(*found, strict=True)))


def _gains(spec: Spec, observation: NoiseObservation, axis: int) -> Floats:
    """Return the share of the error's energy that each step (rows) and position (columns) would take away."""
    maps = list(observation.maps(spec))
    own, residual = maps[axis], observation.residual_at(spec, maps)
    maps[axis] = _nudged(own)
    slopes = (residual - observation.residual_at(spec, maps)) * NUDGE
    # A defect's few large errors would drown the rest.
    kept = np.abs(residual) <= 8 * np.abs(residual).mean() + observation.floor
    residual, slopes = residual * kept, slopes * kept
    others = tuple(each for each in range(residual.ndim) if each != axis)
    along_slope, energy = (slopes * residual).sum(others), (slopes**2).sum(others)
    outputs, step = observation.rows[axis], own.slope / own.denominator
    exact = outputs * step + own.offset / own.denominator
    drifts = np.array([(_rounded(np.array(step), *each) - step) * (outputs + 0.5) for each in _STEPS])
    moves = np.stack([_rounded(exact + drifts, *each) for each in _POSITIONS], axis=1) - exact
    gains: Floats = (2 * moves @ along_slope - moves**2 @ energy) / max(float((residual**2).sum()), 1e-300)
    return gains.clip(-1, 1)


def _nudged(axis_map: AxisMap) -> AxisMap:
    slope, offset, unit = axis_map.slope, axis_map.offset, axis_map.denominator
    return axis_map._replace(slope=slope * NUDGE, offset=offset * NUDGE + unit, denominator=unit * NUDGE)


def _rounded(values: Floats, bits: int | None, rounder: Rounder) -> Floats:
    return values if bits is None else rounder(values * 2.0**bits) / 2.0**bits
