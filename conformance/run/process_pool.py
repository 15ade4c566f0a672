"""Running a plan's chunks in several processes at once, each with its own workers."""

import os
import signal
from collections.abc import Generator

from ...backends.worker.server import end_with_parent
from ...reference.errors import InputError
from ..plan.planning import Plan
from .session import ChunkResult, Session

MOST_LANES_BY_DEFAULT = 8
_lane: tuple[Plan, Session, bool]


def default_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, MOST_LANES_BY_DEFAULT)


def run_chunks(plan: Plan, jobs: int, stop_at_first: bool) -> Generator[tuple[int, ChunkResult], None, None]:
    """Each chunk's number and result, as they finish. Closing the iterator ends every process."""
    if min(jobs, len(plan.chunks)) <= 1 or not _can_make_semaphores():
        with Session(plan.timeout) as session:
            for number, chunk in enumerate(plan.chunks):
                yield number, session.run(chunk, plan.entries[chunk.backend.name], stop_at_first)
        return
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed

    before = set(multiprocessing.active_children())
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(min(jobs, len(plan.chunks)), context, _start_lane, (plan, stop_at_first))
    try:
        numbers = {pool.submit(_run_chunk, number): number for number in range(len(plan.chunks))}
        for future in as_completed(numbers):
            yield numbers.pop(future), future.result()
    except BrokenExecutor:
        raise InputError("a judging process was killed, perhaps for want of memory. Try -j 1.") from None
    finally:
        # An executor waits for the tasks in hand, and one may be in a backend that hangs.
        for lane in set(multiprocessing.active_children()) - before:
            lane.terminate()
        pool.shutdown()


def _can_make_semaphores() -> bool:
    """An executor keeps some in /dev/shm, which a container may lack or have filled."""
    import multiprocessing

    try:
        locks = [multiprocessing.get_context("fork").Lock() for _ in range(8)]
    except OSError:
        return False
    return bool(locks)


def _start_lane(plan: Plan, stop_at_first: bool) -> None:
    global _lane
    session = Session(plan.timeout)
    _lane = plan, session, stop_at_first

    def end(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        session.kill()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, end)
    end_with_parent(signal.SIGTERM)


def _run_chunk(number: int) -> ChunkResult:
    plan, session, stop_at_first = _lane
    chunk = plan.chunks[number]
    return session.run(chunk, plan.entries[chunk.backend.name], stop_at_first)
