"""Calling a backend in batches, so that whatever it does is a verdict on one call."""

import mmap
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from math import prod
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..reference import Layout, parse_layout
from ..reference.errors import InputError
from .declaration import Backend, Environment, Profile
from .process import Process, describe_exit
from .provenance import LoadedCode
from .supports import Supports
from .views import GAP_BYTE, Placement, place, place_output

DEFAULT_TIMEOUT = 30.0
VALUES_PER_TIMEOUT = 500_000
LOAD_TIMEOUT = 300.0
POLL_SECONDS, MEMORY_POLL_SECONDS = 0.1, 0.5
PENDING = -1


class NotInstalled(InputError):
    """The backend's library is not in its interpreter."""

    def __init__(self, message: str, backend: str = "") -> None:
        super().__init__(message)
        self.backend = backend


class WillNotLoad(InputError):
    """Importing the backend failed."""


class Call(NamedTuple):
    """`result` is the shape and dtype that are due, if they are not those of a plain resize.

    A question passes only its keywords, and has an answer in the place of an output. If a call `may_vary`,
    a repeat that gives other bytes is judged too, and is no fault in itself.
    """

    array: NDArray[Any]
    size: tuple[int, ...]
    scale: tuple[float, ...] | None
    layout: Layout
    view: str
    supports: Supports
    keywords: dict[str, Any] | None = None
    result: tuple[tuple[int, ...], str] | None = None
    is_question: bool = False
    may_vary: bool = False
    # Further arrays, which are passed by keyword.
    extra_arrays: dict[str, NDArray[Any]] | None = None

    def all_keywords(self, profile: Profile, args: dict[str, Any]) -> dict[str, Any]:
        keywords = args | {"layout": self.layout.name} if profile.takes_layout else args
        keywords = keywords | {"scale": self.scale} if self.scale else keywords
        return keywords | self.keywords if self.keywords else keywords

    @property
    def output_shape(self) -> tuple[int, ...]:
        if self.result or self.is_question:
            return self.result[0] if self.result else (0,)
        shape = list(self.array.shape)
        for axis, length in zip(self.layout.spatial, self.size, strict=True):
            shape[axis] = length
        return tuple(shape)


class Outcome(NamedTuple):
    """An output, valid until the caller's next batch, or the kind of misconduct and what was seen."""

    output: NDArray[Any] | None
    kind: str = ""
    message: str = ""
    printed: str = ""
    # The bytes of the repeat, where they may differ and did.
    repeat_output: NDArray[Any] | None = None
    answer: Any = None
    # Of an exception: its type's name, the "file:line" that raised it, and whose doing it was. That is the
    # backend's, our own adapter's, or that of a signature which does not take the arguments.
    exception: str = ""
    place: str = ""
    origin: Literal["backend", "adapter", "signature"] = "backend"
    # Of a crash.
    signal: int = 0
    # What came back in the place of the expected shape or dtype.
    returned: str = ""

    @property
    def result(self) -> Any:
        """The output, or the answer to a question. None if the call went wrong."""
        return self.answer if self.output is None else self.output


class Caller:
    """Calls one backend under one interpreter and set of environment variables."""

    def __init__(
        self, backend: Backend, environment: Environment, timeout: float | None, repeats: bool
    ) -> None:
        """Unless it `repeats` each call, repeatability is not checked."""
        self.backend, self._environment, self._repeats = backend, environment, repeats
        self.version: str | None = None
        self.python_version = ""
        self._timeout, self._timeout_is_default = timeout or DEFAULT_TIMEOUT, timeout is None
        self._slowest, self._weighed_at = 0.0, time.monotonic()
        self._process: Process | None = None
        self._loaded: set[str] = set()
        self._parameters: dict[str, tuple[str, ...]] = {}
        self._has_crashed = False
        self._witnesses: Any = {}
        # The file has no name, so nothing is left behind however the processes end.
        memfd = getattr(os, "memfd_create", None)
        self._file = open(memfd("resizecheck"), "rb+") if memfd else tempfile.TemporaryFile()  # noqa: SIM115
        self._file.truncate(1 << 20)
        self._arena = mmap.mmap(self._file.fileno(), 0)

    def start(self) -> Process:
        self._process = self._process or Process(self._environment, self._file.fileno())
        return self._process

    def load(self, profile: Profile) -> Process:
        process = self.start()
        key = profile.name if profile.trial else profile.function
        if key in self._loaded:
            return process
        trial = profile.trial and (profile.trial, profile.args)
        process.send("load", profile.function, self.backend.library, self.backend.folder, trial)
        deadline = time.monotonic() + max(LOAD_TIMEOUT, self._timeout)
        while (reply := process.receive(POLL_SECONDS)) is None and time.monotonic() < deadline:
            pass
        kind, *details = reply or ("error", "importing it did not end")
        if kind == "loaded":
            self.version, self.python_version, self._parameters[profile.function] = details
            self._loaded.add(key)
            return process
        printed = process.printed()
        self._stop()
        if kind == "missing":
            where = self._environment.python or "this interpreter"
            name = self.backend.name
            raise NotInstalled(f'{name} is not installed: {where} has no module "{details[0]}".', name)
        cause = describe_exit(details[0]) if kind == "died" else details[0]
        raise WillNotLoad(f"{profile.name} will not load:\n{cause.rstrip()}\n{printed}".rstrip())

    def loaded(self, profile: Profile) -> LoadedCode:
        self.load(profile)
        return LoadedCode(self.version, self.python_version, self._parameters[profile.function])

    def call(self, profile: Profile, args: dict[str, Any], calls: Sequence[Call]) -> Iterator[Outcome]:
        """Each call's outcome, in order. Those before a crash or hang come before the restart."""
        requests, outputs = self._store(profile, profile.args | args, calls)
        log_lengths = np.ndarray(len(calls), np.int64, self._arena)
        log_lengths[:] = PENDING
        first = 0
        while first < len(calls):
            process = self.load(profile)
            process.clear_log()
            faults: dict[int, tuple[str, Any]] = {}
            if not (ending := self._excess_memory(process)):
                process.send("run", first, requests[first:], self._has_crashed, self._witnesses)
                faults, ending = self._wait(process, calls, log_lengths)
            if is_spoilt := ending[0] == "spoilt":
                self._witnesses = ending[1]
            printed_to = 0
            outcomes = []
            for index, length in enumerate(log_lengths[first:].tolist(), first):
                if length == PENDING and is_spoilt:
                    break
                if length == PENDING:
                    kind, message = ending[:2] if ending[0] in ("hang", "memory") else _crash(ending[1])
                    signal = max(-ending[1], 0) if kind == "crash" else 0
                    outcomes.append(Outcome(None, kind, message, process.printed(printed_to), signal=signal))
                    self._has_crashed |= kind == "crash"
                    break
                printed = process.printed(printed_to, length) if length > printed_to else ""
                printed_to = length
                fault = faults.get(index)
                outcomes.append(
                    _faulty(calls[index], outputs[index], printed, *fault)
                    if fault
                    else Outcome(outputs[index], "", "", printed)
                )
            if ending[0] != "ended":
                self._stop()
            first += len(outcomes)
            yield from outcomes

    def ask(self, profile: Profile, keywords: dict[str, Any]) -> Outcome:
        question = Call(
            np.empty(0), (), None, parse_layout("W"), "contiguous", Supports(), keywords, None, True
        )
        return next(self.call(profile, {}, [question]))

    def _store(
        self, profile: Profile, args: dict[str, Any], calls: Sequence[Call]
    ) -> tuple[list[tuple[Any, ...]], list[NDArray[Any]]]:
        """Lays the inputs out in the shared file, with room for each output."""
        requests, end = [], 8 * len(calls)
        for call in calls:
            array, layout, supports = call.array, call.layout, call.supports
            if call.view == "contiguous":
                length, strides, offset = Placement(array.nbytes, None, 0)
            else:
                length, strides, offset = place(call.view, array.shape, array.itemsize, layout)
            shape, due = call.output_shape, np.dtype(call.result[1]) if call.result else array.dtype
            input_at = -(-end // 64) * 64
            output_at = -(-(input_at + length) // 64) * 64
            end = output_at + prod(shape) * due.itemsize
            keywords = call.all_keywords(profile, args)
            source = (input_at, length, array.shape, strides, offset, supports.alignment, supports.padding)
            room = (
                tuple(place_output(call.view, shape, due.itemsize, layout)) if profile.takes_output else None
            )
            target = (output_at, shape, room, due.char)
            size = None if call.is_question else call.size
            repeat = "" if not self._repeats else "any" if call.may_vary else "same"
            requests.append((profile.function, size, keywords, array.dtype.char, source, target, repeat))
        if end > len(self._arena):
            self._file.truncate(-(-end // mmap.PAGESIZE) * mmap.PAGESIZE)
            self._arena = mmap.mmap(self._file.fileno(), 0)
        arena, outputs = self._arena, []
        for call, (*_, dtype, source, (output_at, shape, _, due_type), _) in zip(
            calls, requests, strict=True
        ):
            input_at, length, _, strides, offset, _, _ = source
            if length != call.array.nbytes:
                np.ndarray(length, np.uint8, arena, input_at).fill(GAP_BYTE)
            np.ndarray(call.array.shape, dtype, arena, input_at + offset, strides)[...] = call.array
            outputs.append(np.ndarray(shape, due_type, arena, output_at))
        return requests, outputs

    def _wait(
        self, process: Process, calls: Sequence[Call], log_lengths: NDArray[np.int64]
    ) -> tuple[dict[int, tuple[str, Any]], tuple[Any, ...]]:
        """The faults that the worker reports, and how its work on the batch ended."""
        faults, verdict = {}, None
        pending, since = int(np.count_nonzero(log_lengths == PENDING)), time.monotonic()
        while True:
            if not verdict and (verdict := self._excess_memory(process)):
                process.kill()  # it may be amid the batch, so the faults that it has sent are still read
            reply = process.receive(POLL_SECONDS)
            if reply and reply[0] == "fault":
                faults[reply[1]] = reply[2:]
                continue
            if reply:
                return faults, verdict or reply
            now = time.monotonic()
            if (still := int(np.count_nonzero(log_lengths == PENDING))) != pending:
                self._slowest = max(self._slowest, now - since)
                pending, since = still, now
            elif now - since > (limit := self._time_limit(calls[-max(pending, 1)])):
                message = f"no result within {limit:.3g} s"
                if self._timeout_is_default:  # the run has failed; it need not wait as long each time
                    self._timeout = min(self._timeout, max(3.0, 20 * self._slowest))
                return faults, verdict or ("hang", message)

    def _excess_memory(self, process: Process) -> tuple[Any, ...] | None:
        """Weighs the worker by the clock, since one that leaks may never be slow."""
        if time.monotonic() - self._weighed_at < MEMORY_POLL_SECONDS:
            return None
        used, self._weighed_at = process.memory_bytes(), time.monotonic()
        return (
            ("memory", f"it was stopped at {used >> 20:,} MiB of memory") if used > _memory_limit() else None
        )

    def _time_limit(self, call: Call) -> float:
        """By default a large case gets longer, since a kernel in plain Python is slow but not wrong."""
        values = call.array.size + prod(call.output_shape)
        return self._timeout * max(1, values / VALUES_PER_TIMEOUT if self._timeout_is_default else 1)

    def close(self) -> None:
        self._stop()
        self._file.close()

    def kill(self) -> None:
        if self._process:
            self._process.kill()

    def _stop(self) -> None:
        if self._process:
            self._process.stop()
        self._process, self._loaded = None, set()


def _memory_limit() -> int:
    """Two workers at this limit still leave the machine room."""
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 3


def _crash(code: int) -> tuple[str, str]:
    return "crash", describe_exit(code)


def _faulty(
    call: Call, output: NDArray[Any], printed: str, kind: str, detail: Any, fields: Any = None
) -> Outcome:
    if kind == "answer":
        return Outcome(None, kind, "", printed, answer=detail)
    if kind == "moved":
        return Outcome(output, "", "", printed, np.frombuffer(detail, output.dtype).reshape(output.shape))
    if kind == "shape" and isinstance(detail, tuple):
        hint = ""
        if not call.result and detail == call._replace(size=call.size[::-1]).output_shape:
            hint = f". The result is transposed: size comes as ({', '.join(call.layout.spatial_names)})"
        elif detail == tuple(
            n for axis, n in enumerate(output.shape) if (axis, n) != (call.layout.channel_axis, 1)
        ):
            hint = ". The channel axis of length 1 was dropped"
        detail = f"it returned shape {detail}, expected {output.shape} as {call.layout.name}{hint}"
    return Outcome(None, kind, detail, printed, **(fields or {}))
