"""Measuring where in the image each row and column of a pipeline's output lies.

A ruler is an image that changes along one axis alone. One channel is a ramp, which gives a position roughly.
The other two are a cosine and a sine, whose phase gives it to about a hundredth of a pixel. A symmetric
kernel moves no phase, so nothing needs to be known about the resize.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...conformance.judge.sample import Array, Floats
from ...conformance.operators.pipeline.sizes import Size
from .colours import Colours, extent
from .subject import Function, NotUnderstood

MIDDLE, AMPLITUDE = 127.5, 110
# A wave is at least so many pixels long, in the image and in the output, so that any kernel passes it.
WAVE_LENGTH = 10
# With more waves, the ramp could not tell them apart.
MOST_WAVES = 32
# Outputs within so many pixels of the image's edge depend on the edge rule.
EDGE_PIXELS = 4
# In pixels, of the image or of the output, whichever are larger. Nearest strays by up to a half.
MOST_STRAY = 0.8
LEAST_OUTPUTS = 3


class Track(NamedTuple):
    """One axis of an output. Its `outputs` lie at `positions` in the image, near step * output + offset."""

    total: int
    # The outputs from the first to the last that change with the image.
    shown: tuple[int, int]
    outputs: Array
    positions: Floats
    step: float
    offset: float


def measure_tracks(function: Function, colours: Colours, size: Size, output_side: int) -> tuple[Track, Track]:
    """Measure both axes. `output_side` is about the shortest side that the output has."""
    first = _periods(size, [max(size) / output_side] * 2)
    tracks = _measure(function, colours, size, first)
    # Where a crop shows little of a long image, shorter waves pass too, and they are more exact.
    finer = _periods(size, [each.step for each in tracks])
    return _measure(function, colours, size, finer) if 3 * max(finer) < max(first) else tracks


def _periods(size: Size, steps: list[float]) -> list[float]:
    return [max(WAVE_LENGTH * max(1.0, step), n / MOST_WAVES) for n, step in zip(size, steps, strict=True)]


def _measure(function: Function, colours: Colours, size: Size, periods: list[float]) -> tuple[Track, Track]:
    down, across = (_resized_ruler(function, colours, size, axis, periods[axis]) for axis in (0, 1))
    if down.shape != across.shape:
        raise NotUnderstood("not-a-grid", size=size)
    # A row of padding is the same all along, and a row of the image has the other axis's ruler in it.
    views = [(down, across), (across.swapaxes(0, 1), down.swapaxes(0, 1))]
    varying = [np.ptp(other[..., 1], axis=1) + np.ptp(other[..., 2], axis=1) > 16 for _, other in views]
    if not all(each.any() for each in varying):
        raise NotUnderstood("not-a-grid", size=size)
    shown = list(map(extent, varying))
    first, second = (
        _track(own[:, sum(shown[1 - axis]) // 2], shown[axis], size, axis, periods[axis])
        for axis, (own, _) in enumerate(views)
    )
    return first, second


def _resized_ruler(function: Function, colours: Colours, size: Size, axis: int, period: float) -> Array:
    """Return the ramp, the cosine and the sine as the pipeline gives them back, in levels."""
    pixels = np.arange(size[axis])
    angles = 2 * np.pi * pixels / period
    swings = np.stack([(2 * pixels + 1) / size[axis] - 1, np.cos(angles), np.sin(angles)], axis=1)
    lines = np.rint(MIDDLE + AMPLITUDE * swings).astype(np.uint8)

    def resized(lines: Array) -> Array:
        image = np.expand_dims(lines, 1 - axis).repeat(size[1 - axis], axis=1 - axis)
        return colours.levels(function(image))

    if sorted(colours.channels) == [0, 1, 2]:
        levels = resized(lines)
        return levels if colours.channels == (0, 1, 2) else levels[..., np.argsort(colours.channels)]
    return np.stack([resized(lines[:, [k, k, k]])[..., 0] for k in range(3)], axis=2)


def _track(line: Array, shown: tuple[int, int], size: Size, axis: int, period: float) -> Track:
    n, total = size[axis], len(line)
    ramp, cosine, sine = np.nan_to_num((line[slice(*shown)].astype(np.float64) - MIDDLE) / AMPLITUDE).T
    rough, phases = ((ramp + 1) * n - 1) / 2, np.arctan2(sine, cosine) / (2 * np.pi) * period
    positions = phases + period * np.rint((rough - phases) / period)
    rising, falling = (_longest_rise(sign * positions) for sign in (1, -1))
    if np.ptp(positions[falling]) > 2 * np.ptp(positions[rising]):
        raise NotUnderstood("mirrored", axis=axis)
    outputs, positions = np.arange(*shown)[rising], positions[rising]
    step = float(np.ptp(positions)) / len(positions)
    margin = min(EDGE_PIXELS * max(1.0, step), n / 4)
    is_inside = (positions >= margin - 0.5) & (positions <= n - 0.5 - margin)
    outputs, positions = outputs[is_inside], positions[is_inside]
    # Where padding was resized with the image, an output may hold some of each.
    kept = np.ones(len(outputs), bool)
    for _ in range(3):
        if kept.sum() < max(LEAST_OUTPUTS, 0.7 * len(kept)):
            raise NotUnderstood("not-a-grid", size=size)
        step, offset = map(float, np.polyfit(outputs[kept], positions[kept], 1))
        strays = np.abs(positions - step * outputs - offset)
        kept = strays <= max(MOST_STRAY * max(1.0, step), np.quantile(strays, 0.8))
    if not step > 0 or strays[kept].max() > MOST_STRAY * max(1.0, step):
        raise NotUnderstood("not-a-grid", size=size)
    return Track(total, shown, outputs[kept], positions[kept], step, offset)


def _longest_rise(positions: Floats) -> slice:
    """Return the stretch that rises furthest. Where the padding reflects, that nearest to the middle."""
    rises = list(_rises(positions))
    furthest = max(np.ptp(positions[each]) for each in rises)
    long = (each for each in rises if np.ptp(positions[each]) >= 0.97 * furthest)
    return min(long, key=lambda each: abs(each.start + each.stop - len(positions)))


def _rises(positions: Floats) -> Iterator[slice]:
    steps = np.diff(positions)
    least_fall = max(0.02, float(np.median(np.abs(steps))) / 2) if len(steps) else 0
    # A fall counts from the highest point so far, since an enlarged ruler falls by little at each output.
    falls = np.flatnonzero(steps < -least_fall) + 1
    for start, stop in pairwise([0, *falls.tolist(), len(positions)]):
        yield slice(start, stop)
