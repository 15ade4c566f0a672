"""Running a plan's chunks in several forked processes, each with its own workers."""

import os
import signal
from collections.abc import Generator
from contextlib import suppress
from multiprocessing import get_context
from multiprocessing.connection import Connection, wait
from typing import Any

from ...backends.worker.server import end_with_parent
from ...reference.errors import InputError
from ..plan.planning import Plan
from .chunks import ChunkResult, ChunkRunner
from .executor import WorkerExecutor

# After Ctrl-C, how long a process has to hand in the cases that it has judged.
GRACE_SECONDS = 2.0

_HANDLED = (signal.SIGINT, signal.SIGHUP, signal.SIGUSR1, signal.SIGTERM)


def run_in_pool(plan: Plan, jobs: int, stop_at_first: bool) -> Generator[tuple[int, ChunkResult], None, None]:
    """Yield each chunk's number and result as it finishes. Closing the generator ends every process."""
    context, waiting = get_context("fork"), iter(range(len(plan.chunks)))
    processes, busy = [], dict[Any, int]()

    def hand_out(connection: Connection) -> None:
        if (number := next(waiting, None)) is not None:
            connection.send(number)
            busy[connection] = number

    try:
        for _ in range(jobs):
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(plan, stop_at_first, theirs))
            # Until it has handlers of its own, the process would answer a signal with a traceback.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, _HANDLED)
            try:
                process.start()
                processes.append(process)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            theirs.close()
            hand_out(ours)
        while busy:
            ready: Any = wait(list(busy))[0]
            result = _receive(ready)
            number = busy.pop(ready)
            hand_out(ready)
            yield number, result
    except KeyboardInterrupt:
        for process in processes:
            os.kill(process.pid or 0, signal.SIGUSR1)
        for connection, number in busy.items():
            with suppress(InputError):
                if connection.poll(GRACE_SECONDS):
                    yield number, _receive(connection)
        raise
    finally:
        for process in processes:
            process.terminate()
        for process in processes:
            process.join(GRACE_SECONDS)
            # A signal is lost on a process that is about to wait.
            process.kill()
            process.join()


def _receive(connection: Connection) -> ChunkResult:
    try:
        reply: ChunkResult | BaseException = connection.recv()
    except (EOFError, ConnectionError):
        raise InputError("a judging process was killed, perhaps for want of memory. Try -j 1.") from None
    if isinstance(reply, BaseException):
        raise reply
    return reply


def _serve(plan: Plan, stop_at_first: bool, connection: Connection) -> None:
    """Run each chunk whose number arrives. SIGUSR1 interrupts the chunk, and SIGTERM ends the process."""
    executor = WorkerExecutor(plan.timeout)
    runner = ChunkRunner(plan, executor, stop_at_first)

    def end(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        executor.kill()
        os._exit(0)

    for number in (signal.SIGINT, signal.SIGHUP):  # the parent decides what these mean
        signal.signal(number, signal.SIG_IGN)
    signal.signal(signal.SIGUSR1, signal.default_int_handler)
    signal.signal(signal.SIGTERM, end)
    end_with_parent(signal.SIGTERM)
    with suppress(KeyboardInterrupt, EOFError, ConnectionError):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _HANDLED)
        while True:
            chunk = plan.chunks[connection.recv()]
            try:
                connection.send(runner.run(chunk))
            except (InputError, OSError, MemoryError) as error:
                connection.send(error)
    end()
