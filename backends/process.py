"""One worker process: starting it, talking to it, and ending it and all that it started."""

import contextlib
import os
import pickle
import re
import select
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import IO, Any

from ..reference.errors import InputError
from .declaration import Environment
from .worker.server import GREETING

WORKER = Path(__file__).with_name("worker") / "start.py"

LOG_TAIL_BYTES, KEPT_AT_EACH_END = 1 << 16, 1000
# They end the traceback of a crash.
_OUR_FRAMES = re.compile(r'(?s)(Current thread [^\n]*\n)?  File "[^"\n]*/backends/(worker|foreign)/.*')
IN_WORKER = "RESIZECHECK_WORKER"
# No resize needs NumPy's BLAS threads, which slow every start and spin beside the other workers.
QUIET_DEFAULTS = {"OPENBLAS_NUM_THREADS": "1", "PYTHONFAULTHANDLER": "1"}


class Process:
    def __init__(self, environment: Environment, arena_descriptor: int) -> None:
        python = environment.python or sys.executable
        self._log: IO[bytes] = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (closed by `stop`)
        try:
            self._child = subprocess.Popen(
                [python, "-u", str(WORKER), str(arena_descriptor)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                pass_fds=[arena_descriptor],
                env=QUIET_DEFAULTS | os.environ | environment.env | {IN_WORKER: "1"},
                start_new_session=True,
            )
        except OSError as error:
            self._log.close()
            raise InputError(f'cannot start the interpreter "{python}": {error.strerror}.') from None
        assert self._child.stdin
        assert self._child.stdout
        self._requests, self._replies = self._child.stdin, self._child.stdout
        self._received = bytearray()
        self._greeted = False
        # If memory runs out, the kernel should take the worker rather than the run.
        with contextlib.suppress(OSError):
            Path(f"/proc/{self._child.pid}/oom_score_adj").write_text("1000")

    @property
    def pid(self) -> int:
        return self._child.pid

    def send(self, *request: object) -> None:
        with contextlib.suppress(BrokenPipeError):  # `receive` reports the death
            self._requests.write(pickle.dumps(request, protocol=4))
            self._requests.flush()

    def receive(self, seconds: float) -> tuple[Any, ...] | None:
        """The next reply, ("died", exit code), or None if nothing came in time."""
        while (reply := self._take_reply()) is None:
            ready = select.select([self._replies], [], [], seconds)[0]
            data = os.read(self._replies.fileno(), 1 << 16) if ready else b""
            if not data:
                # A child of the worker may hold the pipe open after the worker has died.
                return ("died", self._exit_code()) if ready or self._child.poll() is not None else None
            self._received += data
        return reply

    def _take_reply(self) -> tuple[Any, ...] | None:
        if not self._greeted:  # what start-up scripts printed comes before the greeting
            _, found, rest = self._received.partition(GREETING)
            if not found:
                return None
            self._greeted, self._received = True, rest
        end = 8 + int.from_bytes(self._received[:8], "little")
        if len(self._received) < end:
            return None
        reply: tuple[Any, ...] = pickle.loads(self._received[8:end])
        del self._received[:end]
        return reply

    def _exit_code(self) -> int:
        try:
            return self._child.wait(timeout=2)
        except subprocess.TimeoutExpired:
            return -signal.SIGKILL

    def printed(self, start: int = 0, end: int | None = None) -> str:
        """What the worker printed between two lengths of its log, less the middle if that is long."""
        end = os.fstat(self._log.fileno()).st_size if end is None else end
        start = max(start, end - LOG_TAIL_BYTES)
        text = _OUR_FRAMES.sub(
            "", os.pread(self._log.fileno(), max(end - start, 0), start).decode(errors="replace")
        )
        return (
            text
            if len(text) <= 2 * KEPT_AT_EACH_END
            else f"{text[:KEPT_AT_EACH_END]}\n...\n{text[-KEPT_AT_EACH_END:]}"
        )

    def clear_log(self) -> None:
        self._log.seek(0)
        self._log.truncate()

    def memory_bytes(self) -> int:
        import psutil

        try:
            worker = psutil.Process(self._child.pid)
            return max(each.memory_info().rss for each in (worker, *worker.children()))
        except psutil.Error:
            return 0

    def kill(self) -> None:
        """Takes no lock, so a signal handler may call it."""
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, signal.SIGKILL)

    def stop(self) -> None:
        self.kill()
        self._child.wait()
        for stream in (self._requests, self._replies, self._log):
            with contextlib.suppress(BrokenPipeError):
                stream.close()


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"the process exited with status {code}"
    return f"the process died of signal {-code} ({signal.strsignal(-code)})"
