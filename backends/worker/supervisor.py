"""The worker's parent, which sees that nothing outlives the worker or the run.

It only waits. When the worker dies, when the run sends SIGTERM, or when the run itself has gone, it ends
every program that the backend started, removes the scratch folder, and reports how the worker ended.
It passes SIGTRAP on, by which the run asks a worker that hangs to say where it is, and to end.
"""

from __future__ import annotations

import faulthandler
import os
import select
import signal
import sys
import threading
import time
from contextlib import suppress

from . import server
from .crashes.record import record_crashes_in
from .guards import LIBC
from .messages import GREETING, SCRATCH_VARIABLE, Died, send

PR_SET_CHILD_SUBREAPER = 36
WATCH_MILLISECONDS = 250
# Programs get SIGTERM first, since some clean up: multiprocessing's tracker removes its semaphores.
GRACE_SECONDS = 0.5
LONGEST_CLEANUP_SECONDS = 3.0


def main() -> None:
    parent = os.getppid()
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    replies.write(GREETING)
    replies.flush()
    if sys.platform == "linux":  # then even a program that leaves the worker's session becomes our child
        LIBC.prctl(PR_SET_CHILD_SUBREAPER, 1)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    worker = os.fork()
    if not worker:
        os.setpgid(0, 0)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
        faulthandler.register(signal.SIGTRAP, all_threads=False, chain=True)
        record_crashes_in(int(sys.argv.pop()))
        server.serve(int(sys.argv.pop()), requests, replies)
        os._exit(0)
    signal.signal(signal.SIGTERM, lambda *_: _signal(worker, signal.SIGKILL))
    signal.signal(signal.SIGTRAP, lambda *_: _signal(worker, signal.SIGTRAP))
    threading.Thread(target=_watch_run, args=(parent, requests.fileno(), worker), daemon=True).start()
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
    code = server.wait_for_exit(worker)
    _end_programs(worker)
    _remove_scratch_folder()
    with suppress(BrokenPipeError):
        send(replies, Died(code))
    os._exit(0)


def _watch_run(parent: int, requests: int, worker: int) -> None:
    """Kill the worker once the run has gone. A fork of the run may hold the pipe open, so look at both."""
    hang_up = select.poll()
    hang_up.register(requests, select.POLLHUP)
    while os.getppid() == parent and not hang_up.poll(WATCH_MILLISECONDS):
        pass
    _signal(worker, signal.SIGKILL)


def _end_programs(worker: int) -> None:
    start = time.monotonic()
    while _has_live_children() and time.monotonic() - start < LONGEST_CLEANUP_SECONDS:
        number = signal.SIGTERM if time.monotonic() - start < GRACE_SECONDS else signal.SIGKILL
        for target in (-worker, *_children()):
            _signal(target, number)
        time.sleep(0.005)
    _signal(-worker, signal.SIGKILL)


def _has_live_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _children() -> list[int]:
    """List this process's children. Only on Linux does it have any besides the worker."""
    children = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
            if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                children.append(int(name))
    return children


def _signal(target: int, number: int) -> None:
    """Signal a process or, if `target` is negative, a process group."""
    with suppress(ProcessLookupError, PermissionError):
        os.kill(target, number)


def _remove_scratch_folder() -> None:
    if os.path.exists(os.environ[SCRATCH_VARIABLE]):
        import shutil  # few workers have such a folder, and the import would slow the end of all

        shutil.rmtree(os.environ[SCRATCH_VARIABLE], ignore_errors=True)
