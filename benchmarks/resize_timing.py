"""Timing calls against each other."""

import time
from collections.abc import Callable, Sequence

Call = Callable[[], object]

TURN_SECONDS = 1e-3
LONG_CALL_SECONDS = 0.02


def seconds(call: Call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def best_times(calls: Sequence[Call], rounds: int, first_peer: int) -> list[float]:
    """The least time of each call. They take turns, each running for a millisecond or at least twice.

    A peer that takes twice as long as another cannot be the fastest, and drops out.
    """
    best = [float("inf")] * len(calls)
    for turn in range(rounds):
        for i, call in enumerate(calls):
            if turn and i >= first_peer and best[i] > 2 * min(best[first_peer:]):
                continue
            repeats, spent = 0, 0.0
            while spent < TURN_SECONDS or (repeats < 2 and best[i] < LONG_CALL_SECONDS):
                taken = seconds(call)
                best[i], repeats, spent = min(best[i], taken), repeats + 1, spent + taken
    return best
