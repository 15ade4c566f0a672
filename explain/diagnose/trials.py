"""The calls that are made in the study of one fault, and which of them show it."""

from collections.abc import Callable, Iterable

from ...conformance.cases.case import Case
from ...conformance.judge.sample import Array
from ...conformance.results.records import Failure
from ...reference import InputError
from ..probe.prober import Example, Prober


class Trials:
    """Tries cases, each only once. `failing` begins with the run's, and `passing` has only new ones."""

    def __init__(
        self, prober: Prober, failing: Iterable[Case], is_same_fault: Callable[[Example], bool]
    ) -> None:
        self.prober, self.is_same_fault = prober, is_same_fault
        self.failing = list(failing)
        self.passing: list[Case] = []
        # The new cases among the failing ones, with their findings.
        self.failures: list[Failure] = []
        # Of the cases that were tried, the least that fails.
        self.smallest: Example | None = None
        self._verdicts: dict[Case, bool | None] = dict.fromkeys(self.failing, True)

    def has_tried(self, case: Case) -> bool:
        return case in self._verdicts

    def fails(self, case: Case) -> bool | None:
        """Whether the case shows the fault. It is None if it cannot be tried, or fails in another way."""
        if case in self._verdicts:
            return self._verdicts[case]
        if not self.prober.budget.affords(case.values, 2):
            return None
        result = self.result(case)
        verdict = self._verdicts[case] = True if isinstance(result, Example) else result
        if isinstance(result, Example):
            self.failing.append(case)
            self.failures.append(Failure(self.prober.profile.name, case.id, case, result.finding))
            if self.smallest is None or case.values < self.smallest.case.values:
                self.smallest = result
        elif verdict is False:
            self.passing.append(case)
        return verdict

    def result(self, case: Case, source: Array | None = None) -> Example | bool | None:
        """Make one call. Return it if it shows the fault, False if it passes, and otherwise None."""
        if not self.prober.takes(case):
            return None
        try:
            result = self.prober.attempt(case, source)
        except InputError:  # no such input can be made, or the backend no longer loads
            return None
        return result if not isinstance(result, Example) or self.is_same_fault(result) else None
