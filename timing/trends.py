"""Each profile's speed on each case through the history, and the runs at which it stepped."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from math import exp, log, log1p, sqrt
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ..backends.catalog import REFERENCE
from ..conformance.judge.sample import Floats
from .records import NAMED, BenchResults, Measurement, Point, Step, Trend

LEAST_STEP = log1p(0.04)
# In standard errors. A long history of many cases offers noise a great many places to look like a step.
LEAST_SIGNIFICANCE = 5.0
# A single slow run is an accident until the next one agrees.
LEAST_RUNS = 2
# The newest run alone is out of line at so many standard deviations, or at this much however noisy it is.
OUTLIER_SIGNIFICANCE, ALWAYS_AN_OUTLIER = 4.0, log(1.3)
LEAST_NOISE = 0.002
# The median absolute deviation of a normal distribution, in standard deviations.
NORMAL_MAD = 0.6745


class _Reading(NamedTuple):
    point: Point
    # Readings of one kind can be compared as they are.
    kind: tuple[object, ...]
    log: float
    noise: float


def trends_of(runs: Iterable[BenchResults]) -> list[Trend]:
    series: dict[tuple[str, str, int], list[_Reading]] = defaultdict(list)
    for results in sorted(runs, key=lambda each: each.timing.time):
        for each in results.timing.measurements:
            if each.role == NAMED:
                series[each.profile, each.id, results.timing.threads].append(_reading(results, each))
    return [_trend(*key, series[key]) for key in sorted(series)]


def moving_first(trends: Iterable[Trend]) -> list[Trend]:
    """Put first those whose newest run is out of line, then those with steps. The largest change leads."""

    def rank(trend: Trend) -> tuple[float, float, int]:
        largest_step = max((abs(log(step.ratio)) for step in trend.steps), default=0)
        return abs(log(trend.outlier or 1)), largest_step, len(trend.points)

    return sorted(trends, key=rank, reverse=True)


def _reading(results: BenchResults, measured: Measurement) -> _Reading:
    timing, machine = results.timing, results.timing.machine
    backend = next((each.backend for each in results.profiles if each.name == measured.profile), None)
    version = next((each.version for each in results.backends if each.name == backend), None)
    # Load on a shared machine cancels in the ratio to `reference`, which itself has only its time.
    if measured.ratio and backend != REFERENCE:
        value, reference_version = measured.ratio, timing.resizecheck
    else:
        value, reference_version = measured.seconds, None
    label = f"{machine.processor}, {machine.instruction_set}, {machine.cores} cores"
    return _Reading(
        Point(timing.time, timing.commit, label, version, measured.seconds.value, level=1),
        kind=(machine, reference_version),
        log=log(value.value),
        noise=log(value.high / value.value) / 3 if value.high else 0.0,
    )


def _trend(profile: str, case_id: str, threads: int, readings: Sequence[_Reading]) -> Trend:
    kinds = [each.kind for each in readings]
    levels = aligned(np.array([each.log for each in readings]), kinds)
    shown = np.exp(levels - np.median(levels[:3]))
    points = [replace(each.point, level=float(level)) for each, level in zip(readings, shown, strict=True)]
    noise = float(np.median([each.noise for each in readings]))
    steps = steps_in(levels, noise)
    # The first run of a kind is aligned with the one before it, whatever its speed.
    has_too_few_runs = len(levels) < 2 * LEAST_RUNS or kinds[-1] not in kinds[:-1]
    outlier = newest_outlier(levels[steps[-1].index if steps else 0 :], noise)
    return Trend(profile, case_id, threads, points, steps, outlier, has_too_few_runs)


def newest_outlier(levels: Floats, least_noise: float) -> float | None:
    """If the last level is out of line with those before it, return how many times as slow it is."""
    earlier = levels[:-1]
    if not earlier.size:
        return None
    change = float(levels[-1] - np.median(earlier))
    allowed = np.clip(OUTLIER_SIGNIFICANCE * _noise(earlier, least_noise), LEAST_STEP, ALWAYS_AN_OUTLIER)
    if earlier.size == 1:  # one run cannot show how much runs differ
        allowed = ALWAYS_AN_OUTLIER
    return exp(change) if abs(change) > allowed else None


def _noise(levels: Floats, least: float) -> float:
    """Estimate one run's standard deviation from the differences of neighbours, which steps hardly move."""
    typical = float(np.median(np.abs(np.diff(levels)))) if len(levels) > 1 else 0.0
    return max(typical / NORMAL_MAD / sqrt(2), least, LEAST_NOISE)


def aligned(logs: Floats, kinds: Sequence[object]) -> Floats:
    """Subtract each kind of machine's own offset, so that a change of machine is never taken for a step."""
    levels = logs.copy()
    placed = np.zeros(len(logs), bool)
    for kind in dict.fromkeys(kinds):
        own = np.array([each == kind for each in kinds])
        others, places = np.flatnonzero(placed), np.flatnonzero(own)
        if others.size:
            # Each run is set beside the last one before it on another machine, of those that are close.
            before = others[np.searchsorted(others, places) - 1]
            near = places - before <= 3
            levels[own] -= np.median(logs[places[near]] - levels[before[near]])
        placed |= own
    return levels


def steps_in(levels: Floats, least_noise: float) -> list[Step]:
    if len(levels) < 2 * LEAST_RUNS:
        return []
    # A running median of three removes lone accidents, and leaves a step where it is.
    padded = np.pad(levels, 1, "reflect")
    calm = np.median([padded[:-2], padded[1:-1], padded[2:]], axis=0)
    cuts = sorted(_cuts(calm, 0, _noise(levels, least_noise)))
    while True:  # a first cut can fall between two real steps
        heights = [float(np.median(levels[a:b])) for a, b in pairwise([0, *cuts, len(levels)])]
        rises = np.diff(heights)
        if not cuts or np.abs(rises).min() >= LEAST_STEP:
            return [Step(cut, float(np.exp(rise))) for cut, rise in zip(cuts, rises, strict=True)]
        del cuts[int(np.abs(rises).argmin())]


def _cuts(levels: Floats, start: int, noise: float) -> Iterator[int]:
    """Yield the ends of the stretch that differs most from the rest, and then the same within each part."""
    count = len(levels)
    sums = np.concatenate([[0], np.cumsum(levels - levels.mean())])
    best, ends = LEAST_SIGNIFICANCE * noise, None
    for first in (0, *range(LEAST_RUNS, count - 2 * LEAST_RUNS + 1)):
        lasts = np.arange(first + LEAST_RUNS, count - LEAST_RUNS + 1)
        inside = lasts - first
        scores = np.abs(sums[lasts] - sums[first]) / np.sqrt(inside * (count - inside) / count)
        if lasts.size and scores.max() > best:
            best, ends = scores.max(), {first, int(lasts[scores.argmax()])}
    if ends:
        yield from (start + end for end in ends - {0})
        for a, b in pairwise(sorted({0, *ends, count})):
            yield from _cuts(levels[a:b], start + a, noise)
