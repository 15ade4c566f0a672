"""Computing the parts of an export in several forked processes."""

import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from multiprocessing import get_context
from typing import TypeVar

from ...backends.worker.server import end_with_parent
from ...reference.errors import InputError

Part = TypeVar("Part")
Result = TypeVar("Result")


def map_in_pool(function: Callable[[Part], Result], parts: Iterable[Part], jobs: int) -> Iterator[Result]:
    """Yield each part's result, in order."""
    pool = ProcessPoolExecutor(jobs, get_context("fork"), _end_quietly_on_signals)
    try:
        yield from pool.map(function, parts)
    except BrokenProcessPool:
        raise InputError("an exporting process was killed, perhaps for want of memory. Try --case.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _end_quietly_on_signals() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    end_with_parent(signal.SIGKILL)
