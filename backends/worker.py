"""The program that calls a backend. It runs on any Python from 3.8 and imports nothing of ours.

Requests and replies are pickles on what were standard input and output. Arrays lie in a shared
file, whose first words say how long the log was when each call of the batch ended.
"""

from __future__ import annotations

import ctypes
import importlib
import importlib.util
import json
import mmap
import os
import pickle
import signal
import sys
import traceback
from functools import reduce
from typing import Any, Callable

GREETING = b"\nresizecheck worker\n"
LIBC = ctypes.CDLL(None)
LIBC.mprotect.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
LIBC.memcmp.argtypes = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)
GUARD_BYTES = 1 << 20  # wide enough to catch a read one whole row too far
# An output buffer holds one of these before a call and the other before its repeat. No value is both.
POISONS = (0xFD, 0x02)


class Misconduct(Exception):
    """Its arguments are a failure's kind and message."""


def end_with_parent(signal_number: int) -> None:
    if sys.platform == "linux":
        pr_set_pdeathsig = 1
        LIBC.prctl(pr_set_pdeathsig, signal_number)


def address_of(memory: mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


class GuardedBuffer:
    """Private memory with unreadable pages on both sides."""

    def __init__(self, least: int) -> None:
        self.capacity = (least // GUARD_BYTES + 1) * GUARD_BYTES
        self.memory = mmap.mmap(-1, self.capacity + 2 * GUARD_BYTES, flags=mmap.MAP_PRIVATE)
        self.address = address_of(self.memory)
        for start in (0, GUARD_BYTES + self.capacity):
            if LIBC.mprotect(self.address + start, GUARD_BYTES, 0):
                raise OSError("cannot protect the guard pages")

    def placements(self, length: int, alignment: int, padding: int) -> tuple[int, int]:
        """The offsets at which `length` bytes touch the last guard, and the first."""
        last = (GUARD_BYTES + self.capacity - padding - length) // alignment * alignment
        return last, -(-(GUARD_BYTES + padding) // alignment) * alignment

    def holding(self, length: int, alignment: int, padding: int) -> GuardedBuffer:
        needed = length + 2 * (alignment + padding)
        return self if needed <= self.capacity else GuardedBuffer(needed)


class PoisonedOutput:
    """A buffer for the function to fill, which shows what it left out and what it wrote besides."""

    def __init__(self, numpy: Any, guarded: GuardedBuffer, due: Any, room: tuple[Any, ...]) -> None:
        length, strides, offset, alignment, padding = room
        self.numpy, self.sides = numpy, []
        for at in guarded.placements(length, alignment, padding):
            start, stop = max(at - 4096, GUARD_BYTES), min(at + length + 4096, GUARD_BYTES + guarded.capacity)
            surroundings = numpy.ndarray(stop - start, "B", guarded.memory, start)
            array = numpy.ndarray(due.shape, due.dtype, guarded.memory, at + offset, strides)
            self.sides.append((array, surroundings, at + offset - start))

    def fresh(self, side: int) -> Any:
        self.sides[side][1].fill(POISONS[side])
        return self.sides[side][0]

    def taken(self, side: int) -> Any:
        array, surroundings, first = self.sides[side]
        result = array.copy()
        array[...] = self.poison(side)
        if (touched := self.numpy.flatnonzero(surroundings != POISONS[side])).size:
            place = f"the first at byte {touched[0] - first:,} from its start"
            raise Misconduct("overrun", f"it changed {touched.size:,} bytes outside its output, {place}")
        return result

    def poison(self, side: int) -> Any:
        dtype = self.sides[side][0].dtype
        return self.numpy.full(dtype.itemsize, POISONS[side], "B").view(dtype)

    def check_written(self, *results: Any) -> None:
        bits = f"u{results[0].itemsize}"
        first, second = (each.view(bits) == self.poison(side).view(bits) for side, each in enumerate(results))
        if (places := self.numpy.argwhere(first & second)).size:
            count = f"{len(places):,} of {first.size:,}"
            raise Misconduct(
                "unwritten", f"it left {count} values unwritten, the first at {places[0].tolist()}"
            )


def load_function(reference: str, project: str) -> Any:
    where, _, attribute = reference.rpartition(":")
    if where.endswith(".py"):
        folder, name = os.path.split(where[:-3])
        sys.path[:] = [folder, *sys.path, project]
        module = sys.modules.get(where)
        if module is None:
            spec: Any = importlib.util.spec_from_file_location(f"backend_{name}", where)
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            sys.modules[where] = module
    else:
        sys.path.insert(0, project)
        module = importlib.import_module(where)
    function = reduce(getattr, attribute.split("."), module)
    if not callable(function):
        raise TypeError(f"{attribute} is not a function")
    return function


def describe(error: BaseException) -> str:
    """The traceback, from the backend's own first frame."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if frame.filename != __file__ and "importlib" not in frame.filename]
    theirs = [frame for frame in theirs if "lambda call: call()" not in (frame.line or "")]
    return "".join(traceback.format_list(theirs[-4:]) + traceback.format_exception_only(type(error), error))


class Server:
    def __init__(self, arena_descriptor: int, reply: Callable[[object], None]) -> None:
        self.arena_descriptor = arena_descriptor
        self.reply = reply
        self.functions: dict[str, Any] = {}
        self.guarded, self.guarded_output = GuardedBuffer(0), GuardedBuffer(0)
        self.arena = mmap.mmap(arena_descriptor, 0)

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
        return self.reply(("loaded", version and str(version), sys.version.split()[0]))

    def ask(self, reference: str, loaded: str, arguments: tuple[Any, ...]) -> None:
        """Replies with what one loaded function makes of another."""
        try:
            answer = self.functions[reference](self.functions[loaded], *arguments)
        except BaseException as error:
            return self.reply(("error", describe(error)))
        return self.reply(("answer", answer))

    def run(self, first: int, calls: list[tuple[Any, ...]], expendable: bool) -> None:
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
            try:
                self.call_and_repeat(base, *call)
            except Misconduct as fault:
                self.reply(("fault", index, *fault.args))
            except BaseException as error:
                kind = "memory" if isinstance(error, MemoryError) else "exception"
                kind = "not-implemented" if isinstance(error, NotImplementedError) else kind
                self.reply(("fault", index, kind, describe(error)))
            log_lengths[index] = os.lseek(2, 0, os.SEEK_CUR)

    def call_and_repeat(
        self,
        base: int,
        reference: str,
        size: tuple[int, ...] | None,
        keywords: dict[str, Any],
        dtype: str,
        source: tuple[Any, ...],
        target: tuple[Any, ...],
        repeated: bool,
    ) -> None:
        numpy, function = self.numpy, self.functions[reference]
        if size is None:  # a question. Through JSON, the answer holds none of the library's own types
            raise Misconduct("answer", json.loads(json.dumps(function(**keywords), default=repr)))
        stored_at, length, shape, strides, offset, alignment, padding = source
        guarded = self.guarded = self.guarded.holding(length, alignment, padding)
        places = guarded.placements(length, alignment, padding)
        output_at, output_shape, room, output_dtype = target
        output, given = numpy.ndarray(output_shape, output_dtype, self.arena, output_at), None
        if room:
            self.guarded_output = self.guarded_output.holding(room[0], alignment, padding)
            given = PoisonedOutput(numpy, self.guarded_output, output, (*room, alignment, padding))

        def call(side: int) -> Any:
            """On side 0 the arrays touch the guard after them, and on side 1 the guard before."""
            ctypes.memmove(guarded.address + places[side], base + stored_at, length)
            array = numpy.ndarray(shape, dtype, guarded.memory, places[side] + offset, strides)
            if given:
                function(array, size, out=given.fresh(side), **keywords)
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

        output[...] = call(0)
        if not repeated or same(moved := call(1), output):
            return
        if given:
            given.check_written(output, moved)
        # Rounding may follow the input's alignment, so only calls at one address have to agree.
        moved = numpy.array(call(1), order="C")
        if same(moved, output) or not (
            same(call(1), moved) and same(call(0), output) and same(call(0), output)
        ):
            raise Misconduct("unrepeatable", "the same call, repeated at once, gave other bytes")
        raise Misconduct("moved", moved.tobytes())

    def checked(self, result: Any, due: Any) -> Any:
        if type(result) is not self.numpy.ndarray:
            if not any(hasattr(result, name) for name in ("__array__", "__array_interface__")):
                raise Misconduct("shape", f"it returned {type(result).__name__}, not an array")
            result = self.numpy.asarray(result.detach().cpu() if hasattr(result, "detach") else result)
        if result.shape != due.shape:
            raise Misconduct("shape", result.shape)
        if result.dtype != due.dtype:
            raise Misconduct("dtype", f"it returned {result.dtype}, expected {due.dtype}")
        return result


def main() -> None:
    end_with_parent(signal.SIGKILL)
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(os.path.realpath(__file__))]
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


if __name__ == "__main__":
    main()
