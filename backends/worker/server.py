"""Making the calls that the run asks for.

Requests and replies are pickles on what were standard input and output. Arrays lie in a shared
file, whose first words say how long the log was when each call of the batch ended.
"""

from __future__ import annotations

import ctypes
import importlib
import importlib.util
import json
import math
import mmap
import os
import pickle
import signal
import sys
from typing import Any, Callable

from .errors import describe, origin_of, place_of
from .guards import LIBC, GuardedBuffer, Misconduct, PoisonedOutput, address_of
from .loading import load_function, parameters_of

GREETING = b"\nresizecheck worker\n"
LARGEST_WITNESS = 1 << 16


def end_with_parent(signal_number: int) -> None:
    if sys.platform == "linux":
        pr_set_pdeathsig = 1
        LIBC.prctl(pr_set_pdeathsig, signal_number)


class Server:
    def __init__(self, arena_descriptor: int, reply: Callable[[object], None]) -> None:
        self.arena_descriptor = arena_descriptor
        self.reply = reply
        self.functions: dict[str, Any] = {}
        self.guarded, self.guarded_output = GuardedBuffer(0), GuardedBuffer(0)
        self.arena = mmap.mmap(arena_descriptor, 0)
        # For each function, a small call that has worked, with its input.
        self.witnesses: dict[str, tuple[tuple[Any, ...], bytes]] = {}

    def load(self, reference: str, library: str | None, folder: str, trial: Any) -> None:
        """`trial` is a function and its arguments, which raises if what an adapter calls will not load."""
        try:
            if library and importlib.util.find_spec(library) is None:
                return self.reply(("missing", library))
            self.numpy = importlib.import_module("numpy")
            self.functions[reference] = load_function(reference, folder)
            try:
                if trial:
                    load_function(trial[0], folder)(**trial[1])
            except (OSError, AttributeError) as error:
                return self.reply(("error", str(error)))
            version = getattr(importlib.import_module(library), "__version__", None) if library else None
        except BaseException as error:
            return self.reply(("error", describe(error)))
        return self.reply(
            (
                "loaded",
                version and str(version),
                sys.version.split()[0],
                parameters_of(self.functions[reference]),
            )
        )

    def ask(self, reference: str, loaded: str, arguments: tuple[Any, ...]) -> None:
        """Replies with what one loaded function makes of another."""
        try:
            answer = self.functions[reference](self.functions[loaded], *arguments)
        except BaseException as error:
            return self.reply(("error", describe(error)))
        return self.reply(("answer", answer))

    def run(self, first: int, calls: list[tuple[Any, ...]], expendable: bool, witnesses: Any) -> None:
        self.witnesses.update(witnesses)
        if self.arena.size() != len(self.arena):
            self.arena = mmap.mmap(self.arena_descriptor, 0)
        # Once a backend has crashed, a copy of this process takes the risk: loading again is slow.
        # A copy would lack the threads that a library has started, so then there is none.
        if expendable and os.path.isdir("/proc/self/task") and len(os.listdir("/proc/self/task")) == 1:
            child = os.fork()
            if child:
                status = os.waitpid(child, 0)[1]
                code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
                return self.reply(("ended", code))
            end_with_parent(signal.SIGKILL)
            self.call_each(first, calls)
            os._exit(0)
        self.call_each(first, calls)
        return self.reply(("ended", 0))

    def call_each(self, first: int, calls: list[tuple[Any, ...]]) -> None:
        log_lengths = memoryview(self.arena).cast("q")
        base = address_of(self.arena)
        for index, call in enumerate(calls, first):
            has_raised = False
            try:
                self.call_and_repeat(base, *call)
                if call[0] not in self.witnesses:
                    self.keep_as_witness(call)
            except Misconduct as fault:
                self.reply(("fault", index, *fault.args))
            except BaseException as error:
                kind = "memory" if isinstance(error, MemoryError) else "exception"
                kind = "not-implemented" if isinstance(error, NotImplementedError) else kind
                keywords = [*call[2], "out"] if call[5][2] else list(call[2])
                origin = origin_of(error, self.functions[call[0]], 0 if call[1] is None else 2, keywords)
                fields = {"exception": type(error).__name__, "place": place_of(error), "origin": origin}
                self.reply(("fault", index, kind, describe(error), fields))
                has_raised = kind == "exception"
            log_lengths[index] = os.lseek(2, 0, os.SEEK_CUR)
            if has_raised and self.is_spoilt(call[0]):
                return self.reply(("spoilt", self.witnesses))
        return None

    def keep_as_witness(self, call: tuple[Any, ...]) -> None:
        reference, _, _, _, (stored_at, length, *_), (_, output_shape, *_), repeat = call
        if repeat and length + math.prod(output_shape) <= LARGEST_WITNESS:
            self.witnesses[reference] = (*call[:-1], "discard"), self.arena[stored_at : stored_at + length]

    def is_spoilt(self, reference: str) -> bool:
        """Whether a call that has worked now raises, as all do after one bad access on a GPU."""
        if reference not in self.witnesses:
            return False
        (call, source), logged = self.witnesses[reference], os.lseek(2, 0, os.SEEK_CUR)
        kept = self.numpy.frombuffer(source, "B")
        try:
            self.call_and_repeat(kept.ctypes.data - call[4][0], *call)
        except BaseException:
            return True
        finally:  # what it prints belongs to no case
            os.ftruncate(2, os.lseek(2, logged, os.SEEK_SET))
        return False

    def call_and_repeat(
        self,
        base: int,
        reference: str,
        size: tuple[int, ...] | None,
        keywords: dict[str, Any],
        dtype: str,
        source: tuple[Any, ...],
        target: tuple[Any, ...],
        repeat: str,
    ) -> None:
        """`repeat` is "same" or "any", for what a second call may give; "" for none; or "discard"."""
        numpy, function = self.numpy, self.functions[reference]
        if size is None:  # a question. Through JSON, the answer holds none of the library's own types
            raise Misconduct("answer", json.loads(json.dumps(function(**keywords), default=self.plain)))
        stored_at, length, shape, strides, offset, alignment, padding = source
        guarded = self.guarded = self.guarded.holding(length, alignment, padding)
        places = guarded.placements(length, alignment, padding)
        output_at, output_shape, room, output_dtype = target
        output, given = numpy.ndarray(output_shape, output_dtype, self.arena, output_at), None
        if room:
            self.guarded_output = self.guarded_output.holding(room[0], alignment, padding)
            given = PoisonedOutput(numpy, self.guarded_output, output, (*room, alignment, padding))

        def call(side: int, swapped: bool = False) -> Any:
            """On side 0 the arrays touch the guard after them, and on side 1 the guard before."""
            ctypes.memmove(guarded.address + places[side], base + stored_at, length)
            array = numpy.ndarray(shape, dtype, guarded.memory, places[side] + offset, strides)
            if given:
                function(array, size, out=given.fresh(side, swapped), **keywords)
                result = given.taken(side)
            else:
                result = self.checked(function(array, size, **keywords), output)
            if LIBC.memcmp(guarded.address + places[side], base + stored_at, length):
                raise Misconduct("input-changed", "it wrote to its input")
            return result

        def same(result: Any, earlier: Any) -> bool:
            result = numpy.ascontiguousarray(result)
            address = base + output_at if earlier is output else earlier.ctypes.data  # `ctypes` is slow
            return not LIBC.memcmp(result.ctypes.data, address, output.nbytes)

        if repeat == "discard":
            call(0)
            return
        output[...] = call(0)
        if not repeat or same(moved := call(1), output):
            return
        if given:
            given.check_written(output, moved)
            if repeat == "same" and not same(call(1, True), moved) and same(call(1), moved):
                raise Misconduct("unwritten", "its result depends on what the output held before the call")
        if repeat == "any":
            raise Misconduct("moved", moved.tobytes())
        # Rounding may follow the input's alignment, so only calls at one address have to agree.
        moved = numpy.array(call(1), order="C")
        if same(moved, output) or not (
            same(call(1), moved) and same(call(0), output) and same(call(0), output)
        ):
            raise Misconduct("unrepeatable", "the same call, repeated at once, gave other bytes")
        raise Misconduct("moved", moved.tobytes())

    def plain(self, value: Any) -> Any:
        """NumPy's integers, shapes and dtypes, as JSON holds them."""
        if isinstance(value, (self.numpy.ndarray, self.numpy.integer)):
            return value.tolist()
        return self.numpy.dtype(value).name if isinstance(value, (self.numpy.dtype, type)) else repr(value)

    def checked(self, result: Any, due: Any) -> Any:
        if type(result) is not self.numpy.ndarray:
            if not any(hasattr(result, name) for name in ("__array__", "__array_interface__")):
                raise Misconduct(
                    "shape",
                    f"it returned {type(result).__name__}, not an array",
                    {"returned": type(result).__name__},
                )
            result = self.numpy.asarray(result.detach().cpu() if hasattr(result, "detach") else result)
        if result.shape != due.shape:
            raise Misconduct("shape", result.shape, {"returned": f"shape {result.shape}"})
        if result.dtype != due.dtype:
            raise Misconduct(
                "dtype", f"it returned {result.dtype}, expected {due.dtype}", {"returned": str(result.dtype)}
            )
        return result


def main() -> None:
    end_with_parent(signal.SIGKILL)
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    arena_descriptor = int(sys.argv.pop())

    def reply(message: object) -> None:
        data = pickle.dumps(message, protocol=4)
        replies.write(len(data).to_bytes(8, "little") + data)
        replies.flush()

    replies.write(GREETING)
    server = Server(arena_descriptor, reply)
    while requests.peek(1):
        name, *arguments = pickle.load(requests)
        getattr(server, name)(*arguments)
    os._exit(0)
