"""One worker process: starting it, talking to it, and ending it."""

import contextlib
import os
import re
import select
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import IO, Any

from ...reference.errors import InputError
from ..crashes.crash_file import CrashFile
from ..declaration import Environment
from ..worker import messages

START_SCRIPT = Path(__file__).parents[1] / "worker" / "start.py"
IN_WORKER = "RESIZECHECK_WORKER"
# No resize needs NumPy's BLAS threads, which slow every start and spin beside the other workers.
QUIET_DEFAULTS = {"OPENBLAS_NUM_THREADS": "1", "PYTHONFAULTHANDLER": "1"}
POLL_SECONDS = 0.1
# The supervisor has this long to end the worker and the programs that it started.
STOP_SECONDS = 10.0
LOG_TAIL_BYTES = 1 << 16
KEPT_AT_EACH_END = 1000
# They end the traceback of a crash.
_OUR_FRAMES = re.compile(r'(?s)(Current thread [^\n]*\n)?  File "[^"\n]*/backends/(worker|foreign)/.*')


class Process:
    """A worker, under the supervisor that `worker/supervisor.py` describes."""

    def __init__(self, environment: Environment, arena_descriptor: int) -> None:
        python = environment.python or sys.executable
        scratch = os.path.join(tempfile.gettempdir(), f"resizecheck-{os.urandom(8).hex()}")
        own_variables = {IN_WORKER: "1", messages.SCRATCH_VARIABLE: scratch}
        self._log: IO[bytes] = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (closed by `stop`)
        self._crash_file = CrashFile()
        descriptors = [arena_descriptor, self._crash_file.descriptor]
        try:
            self._supervisor = subprocess.Popen(
                [python, "-u", str(START_SCRIPT), *map(str, descriptors)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                pass_fds=descriptors,
                env=QUIET_DEFAULTS | os.environ | environment.env | own_variables,
                start_new_session=True,
            )
        except OSError as error:
            self._log.close()
            self._crash_file.close()
            raise InputError(
                f'cannot start the interpreter "{python}": {error.strerror}. '
                "Give the path of a Python program, such as .venv/bin/python."
            ) from None
        assert self._supervisor.stdin
        assert self._supervisor.stdout
        self._requests, self._replies = self._supervisor.stdin, self._supervisor.stdout
        self._received = bytearray()
        self.has_greeted = False
        self.calls_sent = 0

    @property
    def session(self) -> int:
        return self._supervisor.pid

    def send(self, request: object) -> None:
        if isinstance(request, messages.RunBatch):
            self.calls_sent += len(request.calls)
        with contextlib.suppress(BrokenPipeError):  # `receive` reports the death
            messages.send(self._requests, request)

    def receive(self, seconds: float = POLL_SECONDS) -> Any:
        """Return the next reply, or None if nothing came in time."""
        while (reply := self._take_reply()) is None:
            is_ready = bool(select.select([self._replies], [], [], seconds)[0])
            data = os.read(self._replies.fileno(), 1 << 16) if is_ready else b""
            if not data:
                # The supervisor reports a death, unless it never started or was killed itself.
                has_ended = is_ready or self._supervisor.poll() is not None
                return messages.Died(self._wait()) if has_ended else None
            self._received += data
        return reply

    def request(self, request: object, seconds: float) -> Any:
        """Send a request, and return its one reply, or None if that did not come in time."""
        self.send(request)
        deadline = time.monotonic() + seconds
        while (reply := self.receive()) is None and time.monotonic() < deadline:
            pass
        return reply

    def _take_reply(self) -> Any:
        if not self.has_greeted:
            _, greeting, rest = self._received.partition(messages.GREETING)
            if not greeting:
                return None
            self.has_greeted = True
            self._received = rest
        end = messages.LENGTH_BYTES + messages.length_of(self._received[: messages.LENGTH_BYTES])
        if len(self._received) < end:
            return None
        reply = messages.decode(self._received[messages.LENGTH_BYTES : end])
        del self._received[:end]
        return reply._replace(crash=self._crash_file.read()) if isinstance(reply, messages.Died) else reply

    def printed(self, start: int = 0, end: int | None = None) -> str:
        """Return what the worker printed between two lengths of its log, less the middle if that is long."""
        end = os.fstat(self._log.fileno()).st_size if end is None else end
        start = max(start, end - LOG_TAIL_BYTES)
        data = os.pread(self._log.fileno(), max(end - start, 0), start)
        text = _OUR_FRAMES.sub("", data.decode(errors="backslashreplace"))
        if len(text) <= 2 * KEPT_AT_EACH_END:
            return text
        return f"{text[:KEPT_AT_EACH_END]}\n...\n{text[-KEPT_AT_EACH_END:]}"

    def clear_log(self) -> None:
        """Forget what has been printed, and any crash."""
        self._log.seek(0)
        self._log.truncate()
        self._crash_file.clear()

    def kill(self, number: int = signal.SIGTERM) -> None:
        """Have the supervisor end the worker. This takes no lock, so a signal handler may call it."""
        if self._supervisor.returncode is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._supervisor.pid, number)

    def stop(self) -> None:
        """End the worker and all that it started, and wait for that."""
        self.kill()
        with contextlib.suppress(BrokenPipeError):
            self._requests.close()
        self._wait()
        self._replies.close()
        self._crash_file.close()
        self._log.close()

    def _wait(self) -> int:
        """Wait for the supervisor's pipe to close, which is prompter than `wait` with a timeout."""
        while self._supervisor.poll() is None:
            is_ready = select.select([self._replies], [], [], STOP_SECONDS)[0]
            if not is_ready or not os.read(self._replies.fileno(), 1 << 16):
                self.kill(signal.SIGKILL)
                break
        return self._supervisor.wait()


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"the process exited with status {code}"
    return f"the process died of signal {-code} ({signal.strsignal(-code)})"
