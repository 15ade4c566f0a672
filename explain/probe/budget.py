"""How much work a diagnosis may do. It is counted in calls, so that one command always prints one text."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from math import inf

# Calling or judging a case counts as one call, and as one more for each so many of its values.
VALUES_PER_CALL = 10_000


class Budget:
    """A number of calls. Its `seconds` are a last resort, which only a slow backend should reach."""

    def __init__(self, calls: float = inf, seconds: float = inf) -> None:
        self._limit, self._spent = calls, 0.0
        self._deadline = time.monotonic() + seconds
        self.allows_calls = calls > 0
        # Whether any step has been cut short.
        self.ran_out = False

    def spend(self, calls: int = 1, values: int = 0) -> None:
        self._spent += calls + values / VALUES_PER_CALL

    @property
    def has_calls(self) -> bool:
        has_calls = self._spent < self._limit and time.monotonic() < self._deadline
        self.ran_out |= not has_calls
        return has_calls

    def share(self, fraction: float) -> AbstractContextManager[None]:
        """Allow a step only a share of what is left, so that it cannot starve the next."""
        return self._limited_to(self._spent + (self._limit - self._spent) * fraction)

    def overdraft(self, calls: int) -> AbstractContextManager[None]:
        """Allow a step so many calls more than are left, unless earlier ones have overdrawn twice that."""
        if not self.allows_calls:
            return self._limited_to(0)
        return self._limited_to(max(self._limit, min(self._spent, self._limit + 2 * calls)) + calls)

    @contextmanager
    def untimed(self) -> Iterator[None]:
        start = time.monotonic()
        try:
            yield
        finally:
            self._deadline += time.monotonic() - start

    @contextmanager
    def _limited_to(self, limit: float) -> Iterator[None]:
        whole, self._limit = self._limit, limit
        try:
            yield
        finally:
            self._limit = whole
