"""Measuring one axis of a resize from the outside: where its outputs lie, and which weights they use.

Every image here is constant along the other axes, so it is one line of values for each channel. The function
takes a channels-last image, and returns as much of the result as can be seen, in the same units. Nothing here
needs to know the size that it resizes to.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...conformance.judge.sample import Array, Floats
from ..probe.probes import full_scale

Function = Callable[[Array], Array | None]

# A wave is so many pixels long, of the source or of the result, so that any kernel passes it.
WAVE_LENGTH = 12
# An output whose wave is weaker than this share of the strongest one's is padding.
WEAKEST_WAVE = 0.2
# Axes up to this length get one impulse at a time, and longer ones a comb of them.
LONGEST_WITHOUT_COMB = 24
# A weight below this counts as none, in deciding how far apart the teeth of a comb must be.
FAINT = 1e-3


class Ramp(NamedTuple):
    """Where the outputs lie on an axis of the source. Output i, of those seen, is near step * i + offset."""

    step: float
    offset: float
    # The typical distance of an output from that line, in source pixels. It is about 0.3 for nearest.
    scatter: float
    # Where each output lies, or NaN if it does not follow the source.
    positions: Floats

    @property
    def line(self) -> Floats:
        return self.step * np.arange(len(self.positions), dtype=np.float64) + self.offset


def responses(
    function: Function, shape: tuple[int, ...], axis: int, lines: Floats, dtype: str = "uint8"
) -> Floats | None:
    """Resize each row of `lines`, whose values lie in 0..1. Return None if a call gives no result."""
    white, channels = full_scale(dtype), shape[-1]
    # A last channel that may be alpha stays opaque.
    used = channels - 1 if channels in (2, 4) else channels
    found = []
    for first in range(0, len(lines), used):
        some = lines[first : first + used]
        values = np.ones((shape[axis], channels))
        values[:, : len(some)] = some.T
        values = values * white if np.dtype(dtype).kind == "f" else np.rint(values * white)
        others = [each for each in range(len(shape) - 1) if each != axis]
        output = function(np.broadcast_to(np.expand_dims(values, others), shape).astype(dtype, order="C"))
        if output is None:
            return None
        middle = tuple(slice(None) if each == axis else m // 2 for each, m in enumerate(output.shape[:-1]))
        found.append(output[middle].T[: len(some)].astype(np.float64) / white)
    return np.nan_to_num(np.concatenate(found), posinf=0, neginf=0)


def measure_ramp(function: Function, shape: tuple[int, ...], axis: int, dtype: str = "uint8") -> Ramp | None:
    """Find where the outputs lie: roughly from a ramp, and to about 0.01 pixel from the phase of a wave.

    Each line is sent with its negative, and the difference cancels any bias of rounding and any border.
    """
    n = shape[axis]
    pixels = np.arange(n, dtype=np.float64)

    def swing(*lines: Floats) -> Floats | None:
        swings = 0.375 * np.array(lines)
        both = responses(function, shape, axis, 0.5 + np.concatenate([swings, -swings]), dtype)
        return None if both is None else (both[: len(lines)] - both[len(lines) :]) / 0.75

    ramp = swing((2 * pixels + 1) / n - 1)
    if ramp is None:
        return None
    rough = ((ramp[0] + 1) * n - 1) / 2
    period = WAVE_LENGTH * max(1.0, float(np.ptp(rough)) / len(rough))
    waves = swing(np.cos(2 * np.pi * pixels / period), np.sin(2 * np.pi * pixels / period))
    if waves is None:
        return None
    phases = np.arctan2(waves[1], waves[0]) / (2 * np.pi) * period
    positions = phases + period * np.rint((rough - phases) / period)
    strengths = np.hypot(*waves)
    positions[strengths <= max(WEAKEST_WAVE * strengths.max(), FAINT)] = np.nan
    return line_through(positions, n)


def line_through(positions: Floats, source: int) -> Ramp | None:
    """Fit a line to the outputs that are away from the borders, less any that stray far from the others."""
    outputs = np.flatnonzero(np.isfinite(positions))
    if len(outputs) < 2:
        return None
    at = positions[outputs]
    margin = min(4 * max(1.0, float(np.ptp(at)) / len(at)), source / 4)
    inside = (at >= margin - 0.5) & (at <= source - 0.5 - margin)
    kept = inside = inside if inside.sum() >= 2 else np.ones(len(at), bool)
    for _ in range(3):
        step, offset = np.polyfit(outputs[kept], at[kept], 1)
        distances = np.abs(at - step * outputs - offset)
        kept = inside & (distances <= 5 * np.median(distances[inside]) + 0.01)
    return Ramp(float(step), float(offset), float(np.sqrt(np.mean(distances[kept] ** 2))), positions)


def measure_weights(
    function: Function, shape: tuple[int, ...], axis: int, ramp: Ramp, dtype: str = "uint8"
) -> Floats | None:
    """Return the weight of each source pixel (columns) in each output (rows), from bright lines on grey."""
    n = shape[axis]
    pixels = np.arange(n)

    def impulses(lit: Array) -> Floats | None:
        found = responses(function, shape, axis, 0.25 + 0.5 * np.vstack([np.zeros(n), lit]), dtype)
        return None if found is None else (found[1:] - found[0]) / _contrast(dtype)

    period = n
    if n > LONGEST_WITHOUT_COMB:
        middle = int(np.clip(np.median(ramp.line), 0, n - 1))
        if (alone := impulses(pixels == middle)) is None:
            return None
        reach = np.abs(ramp.line[np.abs(alone[0]) > FAINT] - middle).max(initial=0)
        period = min(n, 2 * int(reach + max(abs(ramp.step), 1)) + 3)
    if (combs := impulses(pixels % period == np.arange(period)[:, None])) is None:
        return None
    # An output answers to the tooth that is nearest to it.
    first = np.clip(np.rint(ramp.line) - period // 2, 0, n - period)[:, None]
    return np.where((pixels >= first) & (pixels < first + period), combs[pixels % period].T, 0.0)


def _contrast(dtype: str) -> float:
    """Return how far an impulse stands above the grey, once both are stored in the dtype."""
    white = full_scale(dtype)
    return 0.5 if np.dtype(dtype).kind == "f" else (round(0.75 * white) - round(0.25 * white)) / white
