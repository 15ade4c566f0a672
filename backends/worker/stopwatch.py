"""Times calls inside a worker. It is loaded as a backend is, and stands in for one."""

from __future__ import annotations

import ctypes
import gc
import inspect
import os
import random
import re
from functools import partial
from itertools import repeat
from time import perf_counter, process_time
from typing import Any, Callable

import numpy as np

CACHE_LINE = 64
SCHEDULER = os.path.exists("/proc/self/schedstat") and os.open("/proc/self/schedstat", os.O_RDONLY)
# What the command in hand has staged, by name: the call to time, its first time and its peak memory.
staged: dict[str, tuple[Callable[[], Any], float, int | None]] = {}
subject: Any = None


def adopt(function: Any) -> None:
    global subject
    subject = function


def stage(array: Any, size: Any, stopwatch: tuple[Any, ...], **keywords: Any) -> Any:
    """Stands in for the adopted function, and keeps the part of it that is to be timed."""
    name, threads, alignment, padding, weigh = stopwatch
    array = _in_ordinary_memory(array, max(alignment, CACHE_LINE), padding)
    takes = inspect.signature(subject).parameters if inspect.isfunction(subject) else {}
    if "threads" in takes:
        keywords["threads"] = threads

    def timed(call: Callable[[], Any]) -> Any:
        if name in staged:
            raise RuntimeError("`timed` may wrap only one call")
        before = _reset_peak() if weigh else None
        start = perf_counter()
        result = call()
        seconds = perf_counter() - start
        staged[name] = call, seconds, None if before is None else max(_peak() - before, 0)
        return result

    staged.pop(name, None)
    if "timed" not in takes:
        return timed(partial(subject, array, size, **keywords))
    result = subject(array, size, timed=timed, **keywords)
    if name not in staged:
        raise RuntimeError("the function takes `timed`, but never called it")
    return result


def first_call(_: Any, name: str) -> tuple[float, int | None]:
    return staged[name][1:]


def time(_: Any, name: str, calls: int, warm: bool) -> float:
    """The mean of so many calls in a row."""
    call = staged[name][0]
    if warm:  # another process has just had the caches
        call()
    queued, working, start = _queued(), process_time(), perf_counter()
    for _ in repeat(None, calls):
        call()
    seconds, working, queued = perf_counter() - start, process_time() - working, _queued() - queued
    # Time that another program took from us is not ours. Sleep is, and so is work on our other threads.
    return max(seconds - min(queued, max(seconds - working, 0)), seconds / 100) / calls


def _queued() -> float:
    """For how long this thread has been ready to run, but without a core. Only Linux says."""
    return int(os.pread(SCHEDULER, 80, 0).split()[1]) / 1e9 if SCHEDULER else 0.0


def forget(_: Any) -> None:
    staged.clear()
    gc.collect(1)


def _in_ordinary_memory(array: Any, alignment: int, padding: int) -> Any:
    """A copy with the same strides, at a random place: no one address should decide a verdict."""
    reaches = [stride * (length - 1) for stride, length in zip(array.strides, array.shape)]
    memory = np.zeros(sum(map(abs, reaches)) + array.itemsize + 2 * padding + 4096 + alignment, np.uint8)
    start = padding + random.randrange(4096)
    start += -(memory.ctypes.data + start) % alignment
    offset = start - sum(reach for reach in reaches if reach < 0)
    copy = np.ndarray(array.shape, array.dtype, memory, offset, array.strides)
    copy[...] = array
    return copy


def _reset_peak() -> int | None:
    """Only Linux lets a process do this."""
    # Freed memory that the allocator still holds would hide what the call needs.
    getattr(ctypes.CDLL(None), "malloc_trim", lambda _: None)(0)
    try:
        with open("/proc/self/clear_refs", "w") as file:
            file.write("5")
    except OSError:
        return None
    return _peak()


def _peak() -> int:
    with open("/proc/self/status", "rb") as file:
        return 1024 * int(re.findall(rb"VmHWM:\s*(\d+)", file.read())[0])
