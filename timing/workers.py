"""The workers of one round: fresh processes, pinned to the same cores, of which only one runs at a time."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from math import ceil
from random import sample
from typing import NamedTuple

import numpy as np

from ..backends.calls import Outcome
from ..backends.provenance import Side
from ..backends.timer import CallFault, Timer
from ..conformance.judge.finding import Finding, Verdict
from ..conformance.operators.protocol import Sample, decoded
from ..conformance.operators.registry import array_operator_of
from ..conformance.run.evidence import Evidence, Trial
from ..conformance.run.verdicts import call_finding, verdict_on
from .groups import TimedCall
from .machine import usable_cores

# A turn is short, so that its neighbour meets the same load, and most turns escape interruption.
TURN_SECONDS = 0.0005
# A longer call outlasts whatever another process left in the caches.
LONGEST_WARMED = 0.002
# The pace is the best of a few calls, since any one may stall. Slow calls are not worth repeating.
PACE_CALLS, PACE_SECONDS = 3, 0.02


class CallFailed(Exception):
    """A call that had been judged went wrong while it was being timed."""

    def __init__(self, call: TimedCall, finding: Finding) -> None:
        super().__init__(finding.message)
        self.call, self.finding = call, finding


class Turn(NamedTuple):
    """The seconds a call of one turn: without its warm-up call, and with it."""

    seconds: float
    with_warm_up: float
    calls: int


class WorkerSet(ExitStack):
    """Starts a worker for each backend of these calls, and ends them when it is closed."""

    def __init__(self, calls: Sequence[TimedCall], timeout: float | None, threads: int) -> None:
        super().__init__()
        self._timers: dict[str, Timer] = {}
        try:
            self._start(sample(calls, len(calls)), timeout, threads)
        except BaseException:
            self.close()
            raise

    def _start(self, calls: Sequence[TimedCall], timeout: float | None, threads: int) -> None:
        for call in calls:
            backend = call.chunk.backend
            if backend.name not in self._timers:
                timer = Timer(backend, backend.environments[call.case.environment], timeout, threads)
                self.callback(timer.close)
                timer.start()
                self._timers[backend.name] = timer
        for call in calls:
            self._timers[call.chunk.backend.name].load(call.chunk.profile)
        cores = usable_cores()[:threads]
        for timer in self._timers.values():
            timer.pin(cores)

    @contextmanager
    def _timer(self, call: TimedCall) -> Iterator[Timer]:
        try:
            yield self._timers[call.chunk.backend.name]
        except CallFault as fault:
            raise CallFailed(call, call_finding(fault.outcome)) from None

    def loaded(self, call: TimedCall) -> Side:
        """Return the code that the call's worker has loaded so far."""
        backend, profile = call.chunk.backend, call.chunk.profile
        code = self._timers[backend.name].loaded(profile)
        return Side(profile, backend.environments[call.case.environment], code)

    def stage(self, call: TimedCall) -> float:
        """Ready a call to be timed, and return the seconds that it took the first time."""
        profile, operator = call.chunk.profile, array_operator_of(call.case)
        source = operator.input(call.case, profile.spec)
        with self._timer(call) as timer:
            return timer.stage(profile, operator.call(profile, call.case, source)).seconds

    def pace(self, call: TimedCall) -> float:
        """Return about how long a staged call takes."""
        if call.rounds:
            return float(np.median(call.rounds[max(call.rounds)].seconds))
        times: list[float] = []
        while len(times) < PACE_CALLS and sum(times) < PACE_SECONDS:
            with self._timer(call) as timer:
                times.append(timer.time(call.chunk.profile, 1, False)[1])
        return min(times)

    def turn(self, call: TimedCall, pace: float, may_warm_up: bool = True) -> Turn:
        count = ceil(TURN_SECONDS / max(pace, 1e-7))
        warms_up = may_warm_up and pace < LONGEST_WARMED
        with self._timer(call) as timer:
            warm_up, seconds = timer.time(call.chunk.profile, count, warms_up)
        calls = count + 1 if warms_up else count
        return Turn(float(f"{seconds / count:.5g}"), (warm_up + seconds) / calls, calls)

    def inspect(self, call: TimedCall) -> None:
        """Judge it again, since it must still be right after many calls. Also note its memory and error."""
        profile, case, operator = call.chunk.profile, call.case, array_operator_of(call.case)
        source = operator.input(case, profile.spec)
        with self._timer(call) as timer:
            staged = timer.stage(profile, operator.call(profile, case, source), weigh=True)
        outcome = decoded(case, Outcome(staged.output))
        evidence = Evidence(Trial(case, source, outcome), {}, None)
        for check in call.chunk.comparisons:
            if check.peer or not check.applies_to(case) or call.unranked == "wrong":
                continue
            verdict = verdict_on(profile, check, evidence)
            finding = verdict.finding if isinstance(verdict, Verdict) else None
            if finding and not call.excuses.failure(check, evidence, finding).known:
                raise CallFailed(call, finding)
        distance = operator.distance(profile, Sample(case, source, outcome.output))
        call.peak_bytes = staged.peak_bytes
        call.error = float(np.nan_to_num(distance, nan=np.finfo(float).max))  # JSON has only finite numbers

    def forget(self, call: TimedCall) -> None:
        with self._timer(call) as timer:
            timer.forget(call.chunk.profile)
