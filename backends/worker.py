"""The program that calls a backend. It runs on any Python from 3.8 and imports nothing of ours.

Requests and replies are pickles on what were standard input and output. Arrays lie in a shared
file, whose first words say how long the log was when each call of the batch ended.
"""

from __future__ import annotations

import ctypes
import importlib
import importlib.util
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
    return "".join(traceback.format_list(theirs[-4:]) + traceback.format_exception_only(type(error), error))


class Server:
    def __init__(self, arena_descriptor: int, reply: Callable[[object], None]) -> None:
        self.arena_descriptor = arena_descriptor
        self.reply = reply
        self.functions: dict[str, Any] = {}
        self.guarded = GuardedBuffer(0)
        self.arena = mmap.mmap(arena_descriptor, 0)

    def load(self, reference: str, library: str | None, folder: str) -> None:
        try:
            if library and importlib.util.find_spec(library) is None:
                return self.reply(("missing", library))
            self.numpy = importlib.import_module("numpy")
            self.functions[reference] = load_function(reference, folder)
            version = getattr(importlib.import_module(library), "__version__", None) if library else None
        except BaseException as error:
            return self.reply(("error", describe(error)))
        return self.reply(("loaded", version and str(version), sys.version.split()[0]))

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
        size: tuple[int, ...],
        keywords: dict[str, Any],
        dtype: str,
        source: tuple[Any, ...],
        target: tuple[Any, ...],
        repeated: bool,
    ) -> None:
        numpy, function = self.numpy, self.functions[reference]
        stored_at, length, shape, strides, offset, alignment, padding = source
        if self.guarded.capacity < length + 2 * (alignment + padding):
            self.guarded = GuardedBuffer(length + 2 * (alignment + padding))
        guarded = self.guarded
        output = numpy.ndarray(target[1], dtype, self.arena, target[0])

        def call(at: int) -> Any:
            ctypes.memmove(guarded.address + at, base + stored_at, length)
            array = numpy.ndarray(shape, dtype, guarded.memory, at + offset, strides)
            result = self.checked(function(array, size, **keywords), output)
            if LIBC.memcmp(guarded.address + at, base + stored_at, length):
                raise Misconduct("input-changed", "it wrote to its input")
            return result

        def repeats(result: Any, address: int) -> bool:
            result = numpy.ascontiguousarray(result)
            return not LIBC.memcmp(result.ctypes.data, address, output.nbytes)

        at_end, at_start = guarded.placements(length, alignment, padding)
        output[...] = call(at_end)
        if not repeated or repeats(call(at_start), base + target[0]):
            return
        # Rounding may follow the input's alignment, so only calls at one address have to agree.
        moved = numpy.array(call(at_start), order="C")
        steady = not repeats(moved, base + target[0]) and repeats(call(at_start), moved.ctypes.data)
        if not (
            steady and repeats(call(at_end), base + target[0]) and repeats(call(at_end), base + target[0])
        ):
            raise Misconduct("unrepeatable", "the same call, repeated at once, gave other bytes")
        raise Misconduct("moved", moved.tobytes())

    def checked(self, result: Any, due: Any) -> Any:
        if type(result) is not self.numpy.ndarray:
            if not any(hasattr(result, name) for name in ("__array__", "__array_interface__")):
                raise Misconduct("shape", f"it returned {type(result).__name__}, not an array")
            result = self.numpy.asarray(result)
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
