"""How much work a diagnosis may do. It is counted in calls, so that one command always prints one text."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import inf

# Calling or judging a case counts as one call, and as one more for each so many of its values.
VALUES_PER_CALL = 10_000


def cost_of(values: int) -> float:
    """Return what one call on so many values counts as."""
    return 1 + values / VALUES_PER_CALL


class Budget:
    """A number of calls, each weighted by its size."""

    def __init__(self, calls: float = inf) -> None:
        self._limit, self.spent = calls, 0.0
        self.allows_calls = calls > 0

    def spend(self, calls: float = 1, values: int = 0) -> None:
        self.spent += calls + values / VALUES_PER_CALL

    @property
    def has_calls(self) -> bool:
        return self.spent < self._limit

    def affords(self, values: int, calls: int = 1) -> bool:
        """Whether so many calls are left, each on so many values."""
        return self.spent + calls * cost_of(values) <= self._limit

    @contextmanager
    def share(self, fraction: float) -> Iterator[None]:
        """Allow a step only a share of what is left, so that it cannot starve the next."""
        whole = self._limit
        self._limit = min(whole, self.spent + (whole - self.spent) * fraction)
        try:
            yield
        finally:
            self._limit = whole
