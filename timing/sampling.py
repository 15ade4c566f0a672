"""One round: the calls of each timing group take turns."""

import random
import time
from collections.abc import Sequence
from typing import NamedTuple

from ..backends.provenance import Side
from .estimates import Turns, paired_round
from .groups import TimedCall, TimingGroup
from .pairs import pairs_in
from .records import BASELINE, NAMED, REFERENCE
from .schedule import SHORT, Length
from .workers import CallFailed, Turn, WorkerSet

LEAST_TURNS = 2
# A group may use so many even shares of the long turns' time that is left, since quick ones use little.
MOST_SHARES = 3
# Beside a comparison, `reference` is no part of the verdict.
REFERENCE_LENGTH = Length(0.005)


class RoundPlan(NamedTuple):
    groups: list[tuple[TimingGroup, Length]]
    # The seconds of calls that it may make beyond those of a short round.
    long_seconds: float = 0.0
    with_reference: bool = True


class Round:
    """Times a planned round. The calls get their samples only if it is not cut short by an error."""

    def __init__(self, number: int, plan: RoundPlan) -> None:
        self._number, self._plan = number, plan
        self._measured: dict[TimedCall, Turns] = {}
        self._long_groups = sum(bool(length.calls) for _, length in plan.groups)
        self._long_seconds_left = plan.long_seconds
        self._lengthened_by = 0.0
        # By its name, the code that each profile had loaded when the round ended.
        self.loaded: dict[str, Side] = {}

    def run(self, timeout: float | None, threads: int) -> float:
        """Return the seconds that it took, less those of its long turns."""
        plan, start, is_decided = self._plan, time.perf_counter(), False
        calls = [each for group, _ in plan.groups for each in self._calls_of(group)]
        with WorkerSet(calls, timeout, threads) as workers:
            for group, length in plan.groups:
                self._time_group(workers, group, SHORT if is_decided else length)
                is_decided = is_decided or self._is_far_slower(group)
                if is_decided and time.perf_counter() - start > plan.long_seconds:
                    break
            one_of_each = {call.name: call for call in self._measured if call.role != REFERENCE}
            self.loaded = {name: workers.loaded(call) for name, call in one_of_each.items()}
        for call, turns in self._measured.items():
            call.rounds[self._number] = turns
        return time.perf_counter() - start - self._lengthened_by

    def _calls_of(self, group: TimingGroup) -> list[TimedCall]:
        if not group.timed(NAMED):
            return []
        return group.timed(NAMED, BASELINE) + (group.timed(REFERENCE) if self._plan.with_reference else [])

    def _is_far_slower(self, group: TimingGroup) -> bool:
        measured = self._measured
        return any(
            paired_round(0, measured[new], measured[old]).is_far_slower for new, old in pairs_in(group)
        )

    def _time_group(self, workers: WorkerSet, group: TimingGroup, length: Length) -> None:
        calls = self._calls_of(group)
        if group.timed(BASELINE):  # the two sides have the caches to themselves
            self._time(workers, [each for each in calls if each.role != REFERENCE], length)
            self._time(workers, [each for each in calls if each.role == REFERENCE], REFERENCE_LENGTH)
        else:
            self._time(workers, calls, length)
        for call in self._calls_of(group):
            if call.error is None:
                workers.inspect(call)
        for call in calls:
            workers.forget(call)

    def _time(self, workers: WorkerSet, calls: Sequence[TimedCall], length: Length) -> None:
        firsts = {}
        for call in random.sample(calls, len(calls)):
            try:
                firsts[call] = workers.stage(call)
            except CallFailed as failure:
                # The run counted these as unsupported, and kept no list of them.
                may_decline = call.chunk.may_decline or call.chunk.backend.is_builtin
                if call.rounds or not (may_decline and failure.finding.kind == "not-implemented"):
                    raise
                call.obstacle = "refuses"
                length = SHORT
        if not firsts:
            return
        for call, turns in self._take_turns(workers, list(firsts), length).items():
            self._measured[call] = Turns(
                firsts[call],
                seconds=[each.seconds for each in turns],
                with_warm_up=[each.with_warm_up for each in turns],
                calls=sum(each.calls for each in turns),
                is_follow_up=length.is_follow_up,
            )

    def _take_turns(
        self, workers: WorkerSet, order: list[TimedCall], length: Length
    ) -> dict[TimedCall, list[Turn]]:
        paces = {each: workers.pace(each) for each in order}
        # Near rivals make as many calls as each other, lest the count itself favour one.
        if max(paces.values()) < 2 * min(paces.values()):
            paces = dict.fromkeys(order, max(paces.values()))
        turns: dict[TimedCall, list[Turn]] = {each: [] for each in order}
        calls_made = dict.fromkeys(order, 0)

        def take_one_each() -> float:
            """Return the seconds of the calls, in which other programs' time does not count."""
            seconds = 0.0
            for call in order:
                turn = workers.turn(call, paces[call])
                turns[call].append(turn)
                calls_made[call] += turn.calls
                seconds += turn.with_warm_up * turn.calls
            if len(order) > 2:  # of two, each already always follows the other
                random.shuffle(order)
            return seconds

        start = time.perf_counter()
        short_end = start + min(length.seconds, SHORT.seconds) * len(order)
        while len(turns[order[0]]) < LEAST_TURNS or time.perf_counter() < short_end:
            take_one_each()
        if length.calls:
            long_start, long_end = time.perf_counter(), start + length.seconds * len(order)
            for_others = self._long_seconds_left * max(1 - MOST_SHARES / self._long_groups, 0)
            self._long_groups -= 1
            while self._long_seconds_left > for_others:
                if time.perf_counter() > long_end and min(calls_made.values()) >= length.calls:
                    break
                self._long_seconds_left -= take_one_each()
            self._lengthened_by += time.perf_counter() - long_start
        return turns
