"""Sharing the memory among the workers of a run."""

import os
import time
from contextlib import suppress

from .. import limits

# The rest is left to the processes that judge, and to the machine.
WORKERS_SHARE = 2 / 3
# Measuring takes some milliseconds. It goes by the clock, since a worker that leaks may never be slow.
INTERVAL_SECONDS = 0.5
# Every worker of a run descends from this process. The run's forks inherit the value.
RUN_PID = os.getppid() if "PYTEST_XDIST_WORKER" in os.environ else os.getpid()


def budget_bytes() -> int:
    return int(limits.memory_bytes() * WORKERS_SHARE)


def is_over_its_share(used: int, by_each_worker: list[int]) -> bool:
    """Whether the workers together are over the budget, and this one uses more than an equal share of it."""
    return sum(by_each_worker) > budget_bytes() and used * len(by_each_worker) > budget_bytes()


class MemoryWatch:
    """Measures the run's workers now and then."""

    def __init__(self) -> None:
        self._measured_at = time.monotonic()

    def excess(self, session: int, is_only_call: bool) -> int | None:
        """Return the bytes that the worker in a session uses, if it is time to look and they are too many.

        A process's only call may use the whole budget. It is what tells a leak from a call that needs too
        much, and that answer must not depend on what other workers hold at the time.
        """
        if time.monotonic() - self._measured_at < INTERVAL_SECONDS:
            return None
        by_session = _resident_bytes_by_session()
        self._measured_at = time.monotonic()
        used = by_session.get(session, 0)
        return used if is_over_its_share(used, [used] if is_only_call else [*by_session.values()]) else None


def _resident_bytes_by_session() -> dict[int, int]:
    """Each worker has a session, in which the largest process counts: a fork shares its parent's pages."""
    import psutil

    by_session: dict[int, int] = {}
    root = RUN_PID if psutil.pid_exists(RUN_PID) else os.getpid()
    for process in psutil.Process(root).children(recursive=True):
        with suppress(OSError, psutil.Error):
            session = os.getsid(process.pid)
            by_session[session] = max(by_session.get(session, 0), process.memory_info().rss)
    by_session.pop(os.getsid(0), None)
    return by_session
