"""From where the outputs lie to the whole numbers behind that: the resized lengths, and the frames' offsets.

One line can be read in several ways. A shift may be a crop or another coordinate mapping, and a crop may come
before the resize or after it. Only the right reading gives whole numbers at every size.
"""

from collections.abc import Iterator, Mapping
from itertools import product
from math import ceil, inf
from typing import NamedTuple

import numpy as np

from ...conformance.judge.sample import Floats
from ...conformance.operators.pipeline.frames import Anchor, Crop, Pad, Window
from ...conformance.operators.pipeline.geometry import Geometry, Placement
from ...conformance.operators.pipeline.sizes import Size, SizeRule
from ...reference import Spec, apply_taps, axis_maps, build_taps
from .rulers import Track

Tracks = tuple[Track, Track]
# Misfits are mean squares, in output pixels. A placement that is this much worse than the best is as good.
AS_GOOD = 0.03**2
# A reading has to gain so much for each thing that is unusual in it.
UNUSUAL = 0.015**2
_MAPPINGS = (
    Spec(),
    Spec(kernel="nearest", coords="asymmetric", nearest_rounding="floor"),
    Spec(kernel="nearest"),
    Spec(coords="asymmetric"),
    Spec(coords="align_corners"),
    Spec(kernel="nearest", coords="asymmetric"),
    Spec(kernel="nearest", coords="align_corners"),
    Spec(kernel="nearest", nearest_rounding="floor"),
    Spec(coords="tf_half_pixel_for_nn"),
    Spec(mapping=(0, -1, 0, 0)),
    Spec(mapping=(0, 0, 0, -0.5)),
)
_SQUARES = tuple(
    frame("square", anchors=(Anchor(rule), Anchor(rule)), before_resize=True)
    for frame in (Pad, Crop)
    for rule in ("floor", "ceil", "start")
)


class Reading(NamedTuple):
    """One way to read the lines."""

    # Only where it puts its outputs matters.
    spec: Spec = Spec()
    maps_by_factor: bool = False
    # If true, all framing comes before the resize. Otherwise it comes after, but for `square`.
    frames_first: bool = False
    square: Crop | Pad | None = None


class _Axis(NamedTuple):
    """One axis of a placement: `n` pixels from `start` on become `m`, of which output 0 is number `first`."""

    start: int
    n: int
    m: int
    first: int
    factor: float | None = None


def best_readings(measured: Mapping[Size, Tracks], count: int) -> list[Reading]:
    """Return up to so many readings that fit about as well as the best one does, that one first."""
    scores: dict[Reading, float] = {}
    limit = inf
    for reading, unusual in _readings():
        score = unusual * UNUSUAL * len(measured)
        for size, tracks in measured.items():
            if score > limit:
                break
            score += locate(reading, size, tracks)[1]
        scores[reading] = score
        limit = min(limit, score + AS_GOOD * len(measured))
    return sorted((each for each in scores if scores[each] <= limit), key=scores.__getitem__)[:count]


def _readings() -> Iterator[tuple[Reading, float]]:
    for number, spec in enumerate(_MAPPINGS):
        unusual = number / len(_MAPPINGS)
        yield Reading(spec), unusual
        yield Reading(spec, frames_first=True), unusual + 1
        yield Reading(spec, maps_by_factor=True), unusual + 2
    for spec, square in product(_MAPPINGS[:3], _SQUARES):
        yield Reading(spec, square=square), 3


def locate(reading: Reading, size: Size, tracks: Tracks) -> tuple[Placement, float]:
    """Return the placement that best explains the tracks under this reading, and its misfit."""
    before = Window.whole(size)
    if square := reading.square:
        frames = (square, None) if isinstance(square, Crop) else (None, square)
        before = Geometry(SizeRule("factor"), *frames).placement(size).before
    axes, total = [], 0.0
    for k, track in enumerate(tracks):
        if reading.frames_first:
            candidates = _framed_first(reading.spec, track)
        else:
            candidates = _framed_after(reading, track, before.first[k] - before.lead[k], before.total[k])
        least, axis = min((_misfit(reading.spec, track, each), each) for each in candidates)
        axes.append(axis)
        total += least
    return _placement(size, axes, tracks), total


def misfit(spec: Spec, placement: Placement, tracks: Tracks) -> float:
    """Return how far the tracks are from a placement. It is infinite if they show other outputs."""
    before, after = placement.before, placement.after
    axes = [
        _Axis(
            *(before.first[k] - before.lead[k], before.total[k], placement.resized[k]),
            *(after.first[k] - after.lead[k], placement.factor),
        )
        for k in (0, 1)
    ]
    seen = _placement(placement.source, axes, tracks)
    if (seen.before, seen.after) != (before, after):
        return inf
    return sum(_misfit(spec, track, axis) for track, axis in zip(tracks, axes, strict=True))


def _positions(spec: Spec, n: int, m: int, factor: float | None) -> Floats:
    """Return where the resize puts each output: at the centre of its weights."""
    spec = spec.changed(use_scale=True, filter_unchanged=True) if factor else spec
    # Rules that go by the ratio may look at both axes.
    axis_map = axis_maps(spec, (n, n), (m, m), factor)[0]
    return np.asarray(apply_taps(np.arange(n, dtype=np.float64), [0], [build_taps(spec, axis_map)]))


def _misfit(spec: Spec, track: Track, axis: _Axis) -> float:
    expected = _positions(spec, axis.n, axis.m, axis.factor).take(track.outputs + axis.first, mode="clip")
    return float(np.mean(np.square((expected + axis.start - track.positions) / track.step)))


def _step(spec: Spec, n: int, m: int) -> float:
    axis_map = axis_maps(spec, (n, n), (m, m))[0]
    return axis_map.slope / axis_map.denominator or n / m


def _shift(spec: Spec, track: Track, axis: _Axis) -> float:
    """Return how many pixels of the image the track lies beyond the axis's own outputs."""
    positions = _positions(spec, axis.n, axis.m, axis.factor)
    outputs = np.arange(len(positions) // 8, len(positions) - len(positions) // 8)
    step = 1 / axis.factor if axis.factor else _step(spec, axis.n, axis.m)
    own = float(np.mean(positions[outputs] - step * outputs))
    return float(np.mean(track.positions - step * track.outputs)) - own - axis.start


def _around(value: float, reach: int, least: float = -inf) -> list[int]:
    middle = round(max(value, least))
    return [each for each in range(middle - reach, middle + reach + 1) if each >= least]


def _framed_after(reading: Reading, track: Track, start: int, n: int) -> Iterator[_Axis]:
    spec, rough = reading.spec, max(round(n / track.step), 2)
    if reading.maps_by_factor:
        unplaced = [_Axis(start, n, rough, 0, 1 / track.step)]
    else:
        # The slope of a few long stairs is not well measured.
        reach = 1 + ceil(4 * rough / (np.ptp(track.positions) + 1) ** 2) if spec.traits.copies else 1
        lengths = _around(rough * _step(spec, n, rough) / track.step, min(reach, 16), least=1)
        unplaced = [_Axis(start, n, m, 0) for m in lengths]
    for axis in unplaced:
        firsts = _around(_shift(spec, track, axis) / track.step, int(spec.traits.copies))
        yield from (axis._replace(first=first) for first in firsts)


def _framed_first(spec: Spec, track: Track) -> Iterator[_Axis]:
    m, rough = track.total, max(round(track.step * track.total), 2)
    for n in _around(rough * track.step / _step(spec, rough, m), 1, least=1):
        starts = _around(_shift(spec, track, _Axis(0, n, m, 0)), int(spec.traits.copies))
        yield from (_Axis(start, n, m, 0) for start in starts)


def _placement(size: Size, axes: list[_Axis], tracks: Tracks) -> Placement:
    before, after, resized = [], [], []
    for length, (start, n, m, first, factor), track in zip(size, axes, tracks, strict=True):
        before.append(_window(start, n, (max(-start, 0), min(length - start, n))))
        # Padding from before the resize is part of what was resized.
        low, high = track.shown if before[-1][1] == n else (0, track.total)
        m = max(m, min(high + first, m + 1)) if factor else m  # a factor gives the length only roughly
        after.append(_window(first, track.total, (max(low, -first), min(high, m - first))))
        resized.append(m)
    longer = max(axes, key=lambda axis: axis.m)
    keeps_aspect = axes[0].n * resized[1] == axes[1].n * resized[0]
    is_exact = not longer.factor or (keeps_aspect and abs(longer.n * longer.factor - max(resized)) < 0.1)
    return Placement(
        size,
        Window(*zip(*before, strict=True)),
        (resized[0], resized[1]),
        Window(*zip(*after, strict=True)),
        None if is_exact else longer.factor,
    )


def _window(first: int, total: int, filled: tuple[int, int]) -> tuple[int, int, int, int]:
    """Return one axis of a window. Its pixel 0 is the image's pixel `first`; `filled` are the image's."""
    return first + filled[0], filled[1] - filled[0], filled[0], total
