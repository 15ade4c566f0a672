"""A caller that times calls: the other end of `worker/stopwatch.py`."""

import contextlib
import math
import os
import random
from collections.abc import Collection
from typing import Any, NamedTuple

from msgspec.structs import replace
from numpy.typing import NDArray

from .caller import Caller
from .calls import Call, Outcome
from .declaration import Backend, Environment, Profile
from .transport.recovery import Hung
from .transport.replies import failed
from .worker import messages

THREAD_VARIABLES = (
    *("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
    *("RAYON_NUM_THREADS", "NUMBA_NUM_THREADS", "TVM_NUM_THREADS", "VIPS_CONCURRENCY", "MAGICK_THREAD_LIMIT"),
)


class CallFault(Exception):
    """A call went wrong while it was being staged or timed."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome.kind, outcome.message)
        self.outcome = outcome


class Staged(NamedTuple):
    """A call's first run. Its output is valid until the timer's next `stage`."""

    output: NDArray[Any]
    seconds: float
    peak_bytes: int | None


class Timer(Caller):
    """Keeps one call of each profile ready, and times it on request."""

    # A staged call lives in its process.
    most_processes = math.inf

    def __init__(
        self, backend: Backend, environment: Environment, timeout: float | None, threads: int
    ) -> None:
        # The environment's length moves the stack and the heap, and with them the speed, by a few per cent.
        shift = {"RESIZECHECK_SHIFT": "x" * random.randrange(4096)}
        env = dict.fromkeys(THREAD_VARIABLES, str(threads)) | shift | environment.env
        super().__init__(backend, replace(environment, env=env), timeout, repeats=False)
        self._threads = threads
        self._time_limits: dict[str, float] = {}

    def pin(self, cores: Collection[int]) -> None:
        """Keep the loaded workers on these cores. Threads that start later inherit them."""
        import psutil

        pids = {loaded.pid for worker in self._workers.values() for loaded in worker.functions.values()}
        for pid in pids if cores else ():
            with contextlib.suppress(OSError, psutil.Error):  # the next request reports a death
                for thread in psutil.Process(pid).threads():
                    os.sched_setaffinity(thread.id, cores)

    def stage(self, profile: Profile, call: Call, weigh: bool = False) -> Staged:
        """Make the call once, and keep it ready. To `weigh` is to measure its memory, which slows it."""
        staging = messages.Staging(profile.name, self._threads, weigh)
        with self._worker_for(profile) as (worker, load):
            self._time_limits[profile.name] = worker.recovery.time_limit(call)
            outcome = next(worker.call(load, profile, profile.args | self._environment.args, [call], staging))
        if outcome.output is None:
            raise CallFault(outcome)
        assert worker.last_staged
        return Staged(outcome.output, worker.last_staged.seconds, worker.last_staged.peak_bytes)

    def time(self, profile: Profile, calls: int, warm: bool) -> tuple[float, float]:
        """Return the seconds of the warm-up call (0 if there is none), and of so many calls after it."""
        timed: messages.Timed = self._request(profile, messages.Time(profile.name, calls, warm))
        return timed.warm_up_seconds, timed.seconds

    def forget(self, profile: Profile) -> None:
        self._request(profile, messages.Forget())

    def _request(self, profile: Profile, request: object) -> Any:
        limit = self._time_limits[profile.name]
        with self._worker_for(profile) as (worker, load):
            worker.load(load)
        reply = worker.start().request(request, limit)
        if isinstance(reply, messages.CallFailed):
            raise CallFault(failed(reply))
        if reply is None or isinstance(reply, messages.Died):
            failure = worker.recovery.after(Hung(limit) if reply is None else reply)
            worker.stop()
            assert failure
            raise CallFault(failure)
        return reply
