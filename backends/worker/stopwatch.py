"""Timing calls inside a worker."""

from __future__ import annotations

import gc
import inspect
import os
from functools import partial
from itertools import repeat
from time import perf_counter, process_time
from typing import Any, Callable

import numpy as np

from .guards import LIBC
from .inventory import memory_status
from .messages import ArrayCall, Staging, StoredArray, Time, Timed

CACHE_LINE = 64
PAGE_BYTES = 4096
SCHEDULER = os.open("/proc/self/schedstat", os.O_RDONLY) if os.path.exists("/proc/self/schedstat") else None
# The calls that are ready to be timed, by name.
_staged: dict[str, Callable[[], Any]] = {}


class StagedCall:
    """Stands in for a function during one call, and keeps the part of that call which is to be timed."""

    def __init__(self, function: Any, staging: Staging, call: ArrayCall) -> None:
        self._function, self._staging, self._call = function, staging, call
        self.first_seconds = 0.0
        self.peak_bytes: int | None = None

    def stage(self, array: Any, size: Any, **keywords: Any) -> Any:
        array = self._in_ordinary_memory(array, self._call.input)
        for name, stored in self._call.extra_inputs.items():
            keywords[name] = self._in_ordinary_memory(keywords[name], stored)
        takes = inspect.signature(self._function).parameters if inspect.isfunction(self._function) else {}
        if "threads" in takes:
            keywords["threads"] = self._staging.threads
        _staged.pop(self._staging.name, None)
        if "timed" not in takes:
            return self._timed(partial(self._function, array, size, **keywords))
        result = self._function(array, size, timed=self._timed, **keywords)
        if self._staging.name not in _staged:
            raise RuntimeError("the function takes `timed`, but never called it")
        return result

    def _timed(self, call: Callable[[], Any]) -> Any:
        if self._staging.name in _staged:
            raise RuntimeError("`timed` may wrap only one call")
        before = _reset_peak() if self._staging.measures_memory else None
        start = perf_counter()
        result = call()
        self.first_seconds = perf_counter() - start
        if before is not None:
            self.peak_bytes = max(memory_status()[b"VmHWM"] - before, 0)
        _staged[self._staging.name] = call
        return result

    def _in_ordinary_memory(self, array: Any, stored: StoredArray) -> Any:
        """Return a copy with the same strides, at a random place: no one address should decide a verdict."""
        alignment, padding = max(self._call.alignment, CACHE_LINE), self._call.padding
        memory = np.zeros(stored.length + 2 * padding + PAGE_BYTES + alignment, np.uint8)
        # A backend may have seeded the `random` module.
        start = padding + int.from_bytes(os.urandom(2), "little") % PAGE_BYTES
        start += -(memory.ctypes.data + start) % alignment
        offset = start + stored.offset
        copy: Any = np.ndarray(array.shape, array.dtype, memory, offset, array.strides)
        copy[...] = array
        return copy


def time(request: Time) -> Timed:
    call = _staged[request.name]
    # Another process has just had the caches. The warm-up is timed too, since a stall may fall on it.
    warm_up = _seconds(call, 1) if request.warm else 0.0
    return Timed(warm_up, _seconds(call, request.calls))


def forget() -> None:
    _staged.clear()
    gc.collect(1)


def _seconds(call: Callable[[], Any], calls: int) -> float:
    queued, working, start = _queued(), process_time(), perf_counter()
    for _ in repeat(None, calls):
        call()
    seconds, working, queued = perf_counter() - start, process_time() - working, _queued() - queued
    # Time that another program took from us is not ours. Sleep is, and so is work on our other threads.
    return max(seconds - min(queued, max(seconds - working, 0)), seconds / 100)


def _queued() -> float:
    """Return how long this thread has been ready to run, but without a core. Only Linux says."""
    return 0.0 if SCHEDULER is None else int(os.pread(SCHEDULER, 80, 0).split()[1]) / 1e9


def _reset_peak() -> int | None:
    """Reset the peak of resident memory, and return its new value. Only Linux lets a process do this."""
    # Freed memory that the allocator still holds would hide what the call needs.
    if hasattr(LIBC, "malloc_trim"):
        LIBC.malloc_trim(0)
    try:
        with open("/proc/self/clear_refs", "w") as file:
            file.write("5")
    except OSError:
        return None
    return memory_status().get(b"VmHWM")
