"""What follows when a batch does not simply end: one state machine for each file's worker.

The worker is in one of three states:

    STOPPED   There is no process. The next call starts one and loads the function, which leads to DIRECT or,
              if the code has ever crashed, to COPYING.
    DIRECT    The worker makes the calls itself.
    COPYING   A forked copy makes each batch, since loading again after each crash is slow. A worker that has
              threads cannot be copied, and makes the calls itself.

A batch has one of these endings. The calls that were not reached are then sent again.

    Ending           Failure    Next state   Besides
    BatchEnded       none       the same
    Died, the copy   "crash"    COPYING
    Died             "crash"    STOPPED
    Hung             "hang"     STOPPED      The default time limit shrinks: the run has failed already.
    OverMemory       "memory"   STOPPED
    WorkerBroken     none       STOPPED      Without a canary, more exceptions are allowed next time.

The failure is that of the pending call or, if every call had ended, of the last. A worker that dies between
batches fails the first call of the next.

An exception may break a worker for good, as a bad access on a GPU does. So after each, the worker repeats the
canary: the first small call that worked for the same profile and args. If that fails too, the ending is
WorkerBroken. While there is no canary, it is WorkerBroken after a growing number of exceptions, and the call
that raised last is made again. `GuardedCall.repeat` in `worker/calls.py` has the table for a call's repeat.
"""

from collections.abc import Sequence
from enum import Enum, auto
from math import inf, prod
from typing import NamedTuple

from ..calls import Call, Outcome
from ..crashes.crash import Crash
from ..worker.messages import BatchEnded, Canary, Died, WorkerBroken
from .process import describe_exit

DEFAULT_TIMEOUT = 30.0
# By default a larger case gets longer, since a kernel in plain Python is slow but not wrong.
VALUES_PER_TIMEOUT = 500_000
# But once so many values have shown its pace, it gets no more than so many times what that pace predicts.
VALUES_FOR_A_PACE, PACE_MARGIN = 1_000_000, 50
# After a hang, the default limit is so many times the slowest call so far, and at least so many seconds.
SLOWEST_CALLS_PER_TIMEOUT = 20
LEAST_TIMEOUT = 3.0
# A function that always raises costs one new worker for each step but the last.
EXCEPTIONS_WITHOUT_CANARY = (1, 8, 64, inf)


class State(Enum):
    STOPPED = auto()
    DIRECT = auto()
    COPYING = auto()


class Hung(NamedTuple):
    seconds: float
    # The code that it was in when it was stopped.
    place: Crash | None = None


class OverMemory(NamedTuple):
    used_bytes: int


Ending = BatchEnded | Died | Hung | OverMemory | WorkerBroken


class Health:
    """How a worker tells whether it still works, for one profile with one set of args."""

    def __init__(self) -> None:
        self.canary: Canary | None = None
        self._steps = iter(EXCEPTIONS_WITHOUT_CANARY)
        self.exceptions_allowed = next(self._steps)

    def allow_more_exceptions(self) -> None:
        self.exceptions_allowed = next(self._steps, inf)


class Recovery:
    """The state of one file's worker, which lasts through its restarts."""

    def __init__(self, timeout: float | None) -> None:
        self.state = State.STOPPED
        self._has_crashed = False
        self._timeout = timeout or DEFAULT_TIMEOUT
        self._timeout_is_default = timeout is None
        self._slowest_seconds = self._all_seconds = 0.0
        self._all_values = 0

    def started(self) -> None:
        self.state = State.COPYING if self._has_crashed else State.DIRECT

    def call_took(self, seconds: float) -> None:
        self._slowest_seconds = max(self._slowest_seconds, seconds)

    def batch_took(self, calls: Sequence[Call], seconds: float) -> None:
        self._all_values += sum(call.array.size for call in calls)
        self._all_seconds += seconds

    def time_limit(self, call: Call) -> float:
        if not self._timeout_is_default:
            return self._timeout
        values = call.array.size + prod(call.output_shape)
        limit = self._timeout * max(1, values / VALUES_PER_TIMEOUT)
        if self._all_values < VALUES_FOR_A_PACE:
            return limit
        return min(limit, self._timeout + PACE_MARGIN * values * self._all_seconds / self._all_values)

    def after(self, ending: Ending) -> Outcome | None:
        """Go to the state that follows an ending, and return its failure, if it has one."""
        if isinstance(ending, BatchEnded):
            return None
        self.state = State.STOPPED
        match ending:
            case Died(code, was_copy, crash):
                self._has_crashed = True
                if was_copy:
                    self.state = State.COPYING
                return Outcome(None, "crash", describe_exit(code), signal=max(-code, 0), crash=crash)
            case Hung(seconds, place):
                if self._timeout_is_default:
                    enough = max(LEAST_TIMEOUT, SLOWEST_CALLS_PER_TIMEOUT * self._slowest_seconds)
                    self._timeout = min(self._timeout, enough)
                return Outcome(None, "hang", f"no result within {seconds:.3g} s", crash=place)
            case OverMemory(used_bytes):
                return Outcome(None, "memory", f"it was stopped at {used_bytes >> 20:,} MiB of memory")
        return None
