"""How much work a diagnosis may do. It is counted in calls, so that one command always prints one text."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from math import inf, prod

from ...conformance.cases.case import Case

# Calling or judging a case counts as one call, and as one more for each so many of its values.
VALUES_PER_CALL = 10_000
# Comparing a Spec with a small measurement takes about this share of the time of a call.
FITTING_CALLS = 0.4


def values_through(case: Case) -> int:
    """Count a case's values, or those of the largest image that could lie between its passes, if more."""
    return max(case.values, prod(map(max, case.source, case.size)) * case.channels * case.batch)


def cost_of(values: int) -> float:
    """Return what one call on so many values counts as."""
    return 1 + values / VALUES_PER_CALL


class Budget:
    """A number of calls, each weighted by its size."""

    def __init__(self, calls: float = inf) -> None:
        self._whole = self._limit = calls
        self.spent = 0.0
        self.allows_calls = calls > 0

    def spend(self, calls: float = 1, values: int = 0) -> None:
        self.spent += calls + values / VALUES_PER_CALL

    def exhaust(self) -> None:
        """Spend all that is left, of the whole and not only of a share, if there is a limit."""
        if self._whole < inf:
            self.spent = max(self.spent, self._whole)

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


class _Spent(Exception):
    """The budget of a fit has run out."""


_FITTING: ContextVar[Budget | None] = ContextVar("fitting", default=None)


@contextmanager
def fitting_within(budget: Budget) -> Iterator[None]:
    """Charge the fitting of Specs to a budget, and leave the block once that is spent."""
    token = _FITTING.set(budget)
    try:
        with suppress(_Spent):
            yield
    finally:
        _FITTING.reset(token)


def charge_fitting(values: int) -> None:
    """Pay for comparing one Spec with a measurement of so many values, if the fit has a budget."""
    if budget := _FITTING.get():
        if not budget.has_calls:
            raise _Spent
        budget.spend(FITTING_CALLS, values // 4)
