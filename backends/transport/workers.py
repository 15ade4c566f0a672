"""The worker for one file of code, through all its restarts."""

import signal
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...reference.errors import InputError
from ..calls import Call, Outcome
from ..crashes.crash import Crash
from ..declaration import Environment, Profile
from ..worker import messages
from ..worker.messages import PENDING, BatchEnded, CallFailed, Died, LoadedFile, WorkerBroken
from . import memory
from .arena import Arena
from .process import Process, describe_exit
from .recovery import Ending, Health, Hung, OverMemory, Recovery, State
from .replies import outcome_of, storable

# An import that hangs fails within a minute. A large library may take longer from a cold disk.
LOAD_SECONDS = 40.0
LIBRARY_LOAD_SECONDS = 300.0
# A worker that hangs has this long to say where.
TRAP_SECONDS = 2.0


class LibraryMissing(Exception):
    """The worker's interpreter lacks the module that is the argument."""


class LoadFailed(Exception):
    """Importing a function failed, for the reason that is the argument."""


class Worker:
    """Loads functions into one process, calls them, and replaces the process as `recovery.py` says."""

    def __init__(self, environment: Environment, arena: Arena, timeout: float | None, repeats: bool) -> None:
        self._environment, self._arena, self._timeout, self._repeats = environment, arena, timeout, repeats
        self.recovery = Recovery(timeout)
        self.process: Process | None = None
        # The functions of the present process, and the files that any process has loaded, by path.
        self.functions: dict[str, messages.Loaded] = {}
        self.files: dict[str, LoadedFile] = {}
        self.hidden: set[str] = set()
        self.last_staged: messages.CallTimed | None = None
        self._health: dict[tuple[str, ...], Health] = defaultdict(Health)
        self._memory = memory.MemoryWatch()

    def start(self, process: Process | None = None) -> Process:
        """Start a process if there is none, or else adopt the one that is given."""
        if self.process is None:
            self.process = process or Process(self._environment, self._arena.descriptor)
            self.recovery.started()
        return self.process

    def stop(self) -> None:
        process, self.process = self.process, None
        self.functions.clear()
        self.recovery.state = State.STOPPED
        if process:
            process.stop()

    def load(self, request: messages.Load) -> messages.Loaded:
        if request.function in self.functions:
            return self.functions[request.function]
        process = self.start()
        seconds = max(LIBRARY_LOAD_SECONDS if request.library else LOAD_SECONDS, self._timeout or 0)
        reply = process.request(request, seconds)
        if isinstance(reply, messages.Loaded):
            self.functions[request.function] = reply
            self._record(reply)
            return reply
        printed = process.printed()
        self.stop()
        match reply:
            case messages.LibraryMissing(library):
                raise LibraryMissing(library)
            case messages.LoadFailed(message):
                cause = storable(message).rstrip()
            case Died(code) if not process.has_greeted:
                cause = f"{self._environment.python or 'Python'} cannot run a worker."
                printed = printed or describe_exit(code)
            case Died(code):
                cause = describe_exit(code)
            case _:
                cause = (
                    f"importing it did not end within {seconds:.3g} s. If it is only slow, raise --timeout."
                )
        raise LoadFailed(f"{cause}\n{printed}".rstrip())

    def call(
        self,
        load: messages.Load,
        profile: Profile,
        args: dict[str, Any],
        calls: Sequence[Call],
        staging: messages.Staging | None = None,
    ) -> Iterator[Outcome]:
        """Yield each call's outcome. Those up to a crash or a hang come before the restart."""
        requests, outputs, log_lengths = self._arena.store(profile, args, calls)
        health = self._health[profile.name, profile.function, repr(args)]
        first = 0
        while first < len(calls):
            self.load(load)
            process = self.start()
            process.clear_log()
            # A question or a staged call never becomes a canary.
            allowed = np.inf if staging or calls[first].is_question else health.exceptions_allowed
            in_copy = self.recovery.state is State.COPYING and not staging
            process.send(
                messages.RunBatch(
                    profile.function,
                    first,
                    requests[first:],
                    self._repeats,
                    in_copy,
                    health.canary,
                    allowed,
                    staging,
                )
            )
            start = time.monotonic()
            replies, ending, end = self._wait(process, calls, log_lengths, health)
            if isinstance(ending, BatchEnded):
                self.recovery.batch_took(calls[first:], time.monotonic() - start)
            outcomes, printed_to = [], 0
            for index, length in enumerate(log_lengths[first:end].tolist(), first):
                printed = process.printed(printed_to, length) if length > printed_to else ""
                printed_to = length
                if index in replies:
                    outcomes.append(outcome_of(calls[index], outputs[index], replies[index], printed))
                else:
                    outcomes.append(Outcome(outputs[index], "", "", printed))
            if failure := self.recovery.after(ending):
                earlier = outcomes.pop().printed if end == len(calls) else ""
                outcomes.append(failure._replace(printed=earlier + process.printed(printed_to)))
            if isinstance(ending, WorkerBroken) and not health.canary:
                health.allow_more_exceptions()
            if self.recovery.state is State.STOPPED:
                self.stop()
            first += len(outcomes)
            log_lengths[first:] = PENDING
            log_lengths[:first] = 0
            yield from outcomes

    def _wait(
        self, process: Process, calls: Sequence[Call], log_lengths: NDArray[np.int64], health: Health
    ) -> tuple[dict[int, object], Ending, int]:
        """Return the replies about single calls, the batch's ending, and how many calls had ended by then."""

        def ended() -> int:
            return int(np.count_nonzero(log_lengths != PENDING))

        replies: dict[int, object] = {}
        known_ended, since = ended(), time.monotonic()
        excess = None
        while True:
            if not excess and (excess := self._memory.excess(process.session, process.calls_sent == 1)):
                process.kill()  # the replies that it has already sent are still read
            match reply := process.receive():
                case BatchEnded() | Died() | WorkerBroken():
                    return replies, self._ending(reply, excess), ended()
                case messages.CanaryFound(canary):
                    health.canary = canary
                case messages.CallTimed():
                    self.last_staged = reply
                case CallFailed() | messages.Answered() | messages.RepeatDiffered():
                    replies[reply.call] = reply
                    if isinstance(reply, CallFailed) and reply.kind == "exception":
                        health.exceptions_allowed = max(health.exceptions_allowed - 1, 0)
                case None if ended() != known_ended:
                    self.recovery.call_took(time.monotonic() - since)
                    known_ended, since = ended(), time.monotonic()
                case None:
                    limit = self.recovery.time_limit(calls[min(known_ended, len(calls) - 1)])
                    if time.monotonic() - since > limit:
                        ending = OverMemory(excess) if excess else Hung(limit, self._place_of_hang(process))
                        return replies, ending, known_ended

    def _place_of_hang(self, process: Process) -> Crash | None:
        """End a worker that hangs, and return the code that it was in. No signal reaches a copy."""
        if self.recovery.state is not State.DIRECT:
            return None
        process.kill(signal.SIGTRAP)
        reply = process.receive(TRAP_SECONDS)
        return reply.crash if isinstance(reply, Died) else None

    def _ending(self, reply: BatchEnded | Died | WorkerBroken, excess: int | None) -> Ending:
        if isinstance(reply, BatchEnded):
            self._record(reply)
            if reply.resident_bytes > memory.budget_bytes():
                return OverMemory(reply.resident_bytes)
        return OverMemory(excess) if excess else reply

    def _record(self, reply: messages.Loaded | BatchEnded) -> None:
        self.hidden.update(reply.hidden)
        for file in reply.files:
            if self.files.setdefault(file.path, file).digest != file.digest:
                raise InputError(f"{file.name} was changed during the run. Run it again.")
