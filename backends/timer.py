"""A worker that times calls: the other end of `worker/stopwatch.py`."""

import contextlib
import os
import random
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace
from numpy.typing import NDArray

from .caller import POLL_SECONDS, Call, Caller
from .declaration import Backend, Environment, Profile
from .process import describe_exit

STOPWATCH = Path(__file__).with_name("worker") / "stopwatch.py"
THREAD_VARIABLES = (
    *("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
    *("RAYON_NUM_THREADS", "NUMBA_NUM_THREADS", "TVM_NUM_THREADS", "VIPS_CONCURRENCY", "MAGICK_THREAD_LIMIT"),
)


class Misbehaved(Exception):
    """Its arguments are a failure's kind and message."""


class Staged(NamedTuple):
    """The output is valid until the timer's next `stage`."""

    output: NDArray[Any]
    seconds: float
    peak_bytes: int | None


class Timer(Caller):
    def __init__(
        self, backend: Backend, environment: Environment, timeout: float | None, threads: int
    ) -> None:
        # The environment's length moves the stack and the heap, and with them the speed, by a few per cent.
        shift = {"RESIZECHECK_SHIFT": "x" * random.randrange(4096)}
        env = dict.fromkeys(THREAD_VARIABLES, str(threads)) | shift | environment.env
        super().__init__(backend, replace(environment, env=env), timeout, repeats=False)
        self._threads = threads
        self._limits: dict[str, float] = {}

    def pin(self, cores: Collection[int]) -> None:
        """Threads that start later inherit the cores."""
        import psutil

        if cores:
            with contextlib.suppress(OSError, psutil.Error):  # the next request reports a death
                for thread in psutil.Process(self.start().pid).threads():
                    os.sched_setaffinity(thread.id, cores)

    def stage(self, profile: Profile, call: Call, weigh: bool = False) -> Staged:
        """Makes the call once, and readies it to be timed. To `weigh` its memory spoils that one time."""
        self._limits[profile.name] = self._time_limit(call)
        self._ask(profile, "adopt")
        settings = (profile.name, self._threads, call.supports.alignment, call.supports.padding, weigh)
        args = self._environment.args | {"stopwatch": settings}
        outcome = next(self.call(_stopwatch(profile, "stage"), args, [call]))
        if outcome.output is None:
            raise Misbehaved(outcome.kind, outcome.message)
        return Staged(outcome.output, *self._ask(profile, "first_call", profile.name))

    def time(self, profile: Profile, calls: int, warm: bool) -> float:
        """Seconds for each of so many calls."""
        return float(self._ask(profile, "time", profile.name, calls, warm))

    def forget(self, profile: Profile) -> None:
        self._ask(profile, "forget")

    def _ask(self, profile: Profile, question: str, *arguments: object) -> Any:
        self.load(profile)
        asked = _stopwatch(profile, question)
        process, limit = self.load(asked), self._limits[profile.name]
        process.send("ask", asked.function, profile.function, arguments)
        replies = (process.receive(POLL_SECONDS) for _ in range(int(limit / POLL_SECONDS) + 1))
        kind, detail = next(filter(None, replies), ("hang", f"no result within {limit:.3g} s"))
        if kind == "answer":
            return detail
        if kind == "died":
            raise Misbehaved("crash", describe_exit(detail))
        raise Misbehaved("exception" if kind == "error" else kind, detail)


def _stopwatch(profile: Profile, function: str) -> Profile:
    return replace(profile, function=f"{STOPWATCH}:{function}", trial=None)
