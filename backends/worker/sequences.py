"""Sequences of calls, which show what a function keeps from one call to another.

Each `call` here is a function of the values to resize. It has memory of its own, and copies them into the
same array every time.
"""

from __future__ import annotations

import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from typing import Any, Callable

import numpy as np

from .guards import CallFault

# A result has to outlast this many, so a ring of up to so many output buffers is seen.
LATER_CALLS = 16
ROUNDS_PER_THREAD = 12
# Python then changes threads within even a small resize.
SWITCH_SECONDS = 1e-5


def after_other_values(call: Callable[[Any], Any], elsewhere: Callable[[Any], Any], x: Any) -> Any:
    """Resize `x` in an array that has just held other values, and return the result after later calls."""
    unlike = np.flip(x)
    # A cache that samples its input takes this for `x`.
    alike, middle = x.copy(), tuple(length * 5 // 9 for length in x.shape)
    alike[middle] = x.min() if x[middle] > x.mean(dtype=float) else x.max()
    earlier = call(unlike).tobytes()
    call(alike)
    result = call(x)
    kept = result.copy()
    if kept.tobytes() == earlier != elsewhere(x).tobytes():
        raise CallFault("stale", "it gave the result for the values that its input had held before", kept)
    for number in range(LATER_CALLS):
        elsewhere(np.roll(unlike, number + 1))
        if result.tobytes() != kept.tobytes():
            raise CallFault("output-reused", "a later call overwrote the array that it had returned", kept)
    return kept


def check_in_threads(jobs: list[tuple[Callable[[Any], Any], Any]]) -> None:
    """Give each pair of a call and its values a thread. Raise if a result differs from the call's alone."""
    # Threads that make the same call still need values of their own.
    jobs = [(call, np.roll(x, number)) for number, (call, x) in enumerate(jobs)]
    alone = [call(x).tobytes() for call, x in jobs]
    start = Barrier(len(jobs))

    def differs(job: tuple[Callable[[Any], Any], Any], expected: bytes) -> bool:
        call, x = job
        start.wait()
        results = [call(x).tobytes() for _ in range(ROUNDS_PER_THREAD)]
        return any(each != expected for each in results)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(SWITCH_SECONDS)
    try:
        with ThreadPoolExecutor(len(jobs)) as pool:
            has_differed = any(pool.map(differs, jobs, alone))
    finally:
        sys.setswitchinterval(interval)
    if not has_differed:
        return
    if [call(x).tobytes() for call, x in jobs] != alone:
        raise CallFault("unrepeatable", "the same call, repeated later, gave other bytes")
    raise CallFault("race", f"called from {len(jobs)} threads at once, it gave other bytes than alone")
