"""One round: fresh workers, pinned to the same cores, taking turns at each heat. Only one runs at a time."""

import random
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import ceil

from ..backends.caller import Call
from ..backends.timer import Misbehaved, Timer
from ..conformance.judge.finding import Finding
from ..conformance.operators.protocol import Sample
from ..conformance.operators.registry import array_operator_of
from .groups import Entrant, Heat
from .machine import usable_cores

# A turn is short, so that its neighbour meets the same load, and most turns escape interruption.
TURN_SECONDS = 0.0005
# A longer call outlasts whatever another process left in the caches.
LONGEST_WARMED = 0.002
LEAST_TURNS = 2
YARDSTICK_SECONDS = 0.005


class Disqualified(Exception):
    """An entrant went wrong while it was being timed."""

    def __init__(self, entrant: Entrant, finding: Finding) -> None:
        super().__init__(finding.message)
        self.entrant, self.finding = entrant, finding


class Track:
    """The workers of one round."""

    def __init__(self, entrants: Sequence[Entrant], timeout: float | None, threads: int) -> None:
        self._entrants, self._threads = _shuffled(entrants), threads
        self._timers = {
            name: Timer(each.backend, each.backend.environments[each.case.environment], timeout, threads)
            for name, each in {each.backend.name: each for each in self._entrants}.items()
        }
        self._paces: dict[Entrant, float] = {}

    def __enter__(self) -> "Track":
        try:
            for timer in self._timers.values():
                timer.start()
            for entrant in self._entrants:
                self._timers[entrant.backend.name].load(entrant.profile)
            cores = usable_cores()[: self._threads]
            for timer in self._timers.values():
                timer.pin(cores)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for timer in self._timers.values():
            timer.close()

    @contextmanager
    def _timer(self, entrant: Entrant) -> Iterator[Timer]:
        try:
            yield self._timers[entrant.backend.name]
        except Misbehaved as fault:
            raise Disqualified(entrant, Finding(fault.args[0], fault.args[1].rstrip())) from None

    def stage(self, entrant: Entrant) -> float:
        """The seconds of its first call."""
        with self._timer(entrant) as timer:
            first = timer.stage(entrant.profile, _call(entrant)).seconds
            pace = entrant.samples[-1][-1] if entrant.samples else timer.time(entrant.profile, 1, False)
        self._paces[entrant] = pace
        return first

    def turn(self, entrant: Entrant, pace: float | None = None) -> float:
        pace = pace or self._paces[entrant]
        with self._timer(entrant) as timer:
            return timer.time(entrant.profile, ceil(TURN_SECONDS / max(pace, 1e-7)), pace < LONGEST_WARMED)

    def take_turns(self, entrants: Sequence[Entrant], seconds: float) -> dict[Entrant, list[float]]:
        order, end = _shuffled(entrants), time.perf_counter() + seconds
        turns: dict[Entrant, list[float]] = {each: [] for each in order}
        paces = [self._paces[each] for each in order]
        # Near rivals make as many calls as each other, lest the count itself favour one.
        pace = max(paces) if max(paces) < 2 * min(paces) else None
        while len(turns[order[0]]) < LEAST_TURNS or time.perf_counter() < end:
            for entrant in order:
                turns[entrant].append(float(f"{self.turn(entrant, pace):.5g}"))
            if len(order) > 2:  # of two, each already always follows the other
                random.shuffle(order)
        return turns

    def inspect(self, entrant: Entrant) -> None:
        """After many calls it must still be right. This call also gives its memory and its error."""
        call, profile, case = _call(entrant), entrant.profile, entrant.case
        with self._timer(entrant) as timer:
            output, _, entrant.peak_bytes = timer.stage(profile, call, weigh=True)
        operator, sample = array_operator_of(case), Sample(case, call.array, output)
        for check in () if entrant.is_known_wrong else entrant.checks:
            if finding := operator.judge(profile, check.policy, sample).finding:
                raise Disqualified(entrant, finding)
        entrant.error = operator.distance(profile, sample)

    def forget(self, entrant: Entrant) -> None:
        with self._timer(entrant) as timer:
            timer.forget(entrant.profile)


def _shuffled(entrants: Sequence[Entrant]) -> list[Entrant]:
    return random.sample(entrants, len(entrants))


def _call(entrant: Entrant) -> Call:
    operator = array_operator_of(entrant.case)
    return operator.call(entrant.profile, entrant.case, operator.input(entrant.case, entrant.profile.spec))


def run_round(heats: Sequence[Heat], seconds_each: float, timeout: float | None, threads: int) -> None:
    """Adds a round to every entrant's samples or, if it is cut short, to none."""
    firsts: dict[Entrant, float] = {}
    turns: dict[Entrant, list[float]] = {}
    with Track([each for heat in heats for each in heat.entrants], timeout, threads) as track:
        for heat in heats:
            # Two rivals have the caches to themselves; the yardstick follows them.
            apart = heat.of("yardstick") if heat.of("baseline") else []
            together = [each for each in heat.entrants if each not in apart]
            for group, seconds in ((together, seconds_each * len(together)), (apart, YARDSTICK_SECONDS)):
                if group:
                    firsts |= {each: track.stage(each) for each in _shuffled(group)}
                    turns |= track.take_turns(group, seconds)
            for entrant in heat.entrants:
                if entrant.error is None:
                    track.inspect(entrant)
            for entrant in heat.entrants:
                track.forget(entrant)
    for entrant, first in firsts.items():
        entrant.first_seconds.append(first)
        entrant.samples.append(turns[entrant])
