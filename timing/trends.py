"""Each profile's speed on each case through the history, and the runs at which it stepped."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from math import log, log1p, sqrt
from typing import NamedTuple

import numpy as np

from ..backends.catalog import REFERENCE
from ..conformance.judge.strips import Floats
from .records import BenchResults, Point, Step, Trend

LEAST_STEP = log1p(0.04)
# In standard errors. A long history of many cases offers noise a great many places to look like a step.
LEAST_SIGNIFICANCE = 5.0
# A single slow run is an accident until the next one agrees.
LEAST_RUNS = 2
NORMAL_MAD = 0.6745


class _Reading(NamedTuple):
    point: Point
    # Readings of one kind can be compared as they are.
    kind: tuple[object, ...]
    log: float
    noise: float


def trends_of(runs: Iterable[BenchResults]) -> list[Trend]:
    series: dict[tuple[str, str, int], list[_Reading]] = defaultdict(list)
    for results in runs:
        timing = results.timing
        assert timing
        backends = {record.name: record.backend for record in results.profiles}
        versions = {record.name: record.version for record in results.backends}
        machine = (
            f"{timing.machine.processor}, {timing.machine.instruction_set}, {timing.machine.cores} cores"
        )
        for each in timing.measurements:
            if each.role != "subject":
                continue
            # Load on a shared machine cancels in the ratio to `reference`, which itself has only its time.
            is_ours = backends[each.profile] == REFERENCE or not each.ratio
            value = each.ratio if each.ratio and not is_ours else each.seconds
            noise = log(value.high / value.value) / 3 if value.high else 0.0
            point = Point(
                timing.time, timing.commit, machine, versions[backends[each.profile]], each.seconds.value, 1
            )
            kind = (timing.machine, is_ours or timing.resizecheck)
            series[each.profile, each.id, timing.threads].append(
                _Reading(point, kind, log(value.value), noise)
            )
    return [
        _trend(*key, sorted(listed, key=lambda r: r.point.time)) for key, listed in sorted(series.items())
    ]


def _trend(profile: str, case_id: str, threads: int, readings: Sequence[_Reading]) -> Trend:
    levels = aligned(np.array([each.log for each in readings]), [each.kind for each in readings])
    for reading, level in zip(readings, np.exp(levels - np.median(levels[:3])), strict=True):
        reading.point.level = float(level)
    steps = steps_in(levels, float(np.median([each.noise for each in readings])))
    return Trend(profile, case_id, threads, [each.point for each in readings], steps)


def aligned(logs: Floats, kinds: Sequence[object]) -> Floats:
    """Less each kind of machine's own offset, so that a change of machine is never taken for a step."""
    levels, placed = logs.copy(), np.zeros(len(logs), bool)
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
    noise = max(float(np.median(np.abs(np.diff(levels)))) / NORMAL_MAD / sqrt(2), least_noise, 0.002)
    # A running median of three removes lone accidents, and leaves a step where it is.
    padded = np.pad(levels, 1, "reflect")
    calm = np.median([padded[:-2], padded[1:-1], padded[2:]], axis=0)
    cuts = sorted(_cuts(calm, 0, noise))
    while True:  # a first cut can fall between two real steps
        heights = [float(np.median(levels[a:b])) for a, b in pairwise([0, *cuts, len(levels)])]
        rises = np.diff(heights)
        if not cuts or np.abs(rises).min() >= LEAST_STEP:
            return [Step(cut, float(np.exp(rise))) for cut, rise in zip(cuts, rises, strict=True)]
        del cuts[int(np.abs(rises).argmin())]


def _cuts(levels: Floats, start: int, noise: float) -> Iterator[int]:
    """The ends of the stretch that differs most from the rest; then the same within each part."""
    count, sums = len(levels), np.concatenate([[0], np.cumsum(levels - levels.mean())])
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
