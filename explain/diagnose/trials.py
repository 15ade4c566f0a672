"""The calls that are made in the study of one fault, and which of them show it."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from ...conformance.cases.case import Case
from ...conformance.judge.sample import Array
from ...conformance.results.records import Failure
from ...reference import InputError
from ..probe.prober import Example, Prober


class Trials:
    """Tries cases, each only once. `failing` begins with the run's, and `passing` has only new ones."""

    def __init__(
        self,
        prober: Prober,
        failing: Iterable[Case],
        is_same_fault: Callable[[Example], bool],
        has_main_symptom: Callable[[Example], bool] = lambda example: True,
        is_foreign: Callable[[Example], bool] = lambda example: False,
    ) -> None:
        """A fault may show in several ways, but only its main symptom is shrunk and measured.

        A failure `is_foreign` if it is known to have another cause.
        """
        self.is_foreign = is_foreign
        self.prober, self._is_same_fault, self._has_main_symptom = prober, is_same_fault, has_main_symptom
        self.failing = list(failing)
        self.given = len(self.failing)
        self.passing: list[Case] = []
        # The new cases that have the main symptom, with their findings.
        self.failures: list[Failure] = []
        # Of those, the least.
        self.smallest: Example | None = None
        self._verdicts: dict[Case, bool | None] = dict.fromkeys(self.failing, True)

    def has_tried(self, case: Case) -> bool:
        return case in self._verdicts

    def shows(self, example: Example) -> bool:
        """Whether a failing call shows the fault by its main symptom."""
        return self._has_main_symptom(example) and self._is_same_fault(example)

    def fails(self, case: Case) -> bool | None:
        """Whether the case shows the fault. It is None if it cannot be tried, or fails in another way."""
        return self.try_all([case])[0]

    def try_all(self, cases: Sequence[Case]) -> list[bool | None]:
        """Say of each case what `fails` would. Calls in a batch are much quicker."""
        new = [case for case in dict.fromkeys(cases) if case not in self._verdicts]
        self._verdicts |= {case: None for case in new if not self.prober.takes(case)}
        with suppress(InputError):  # no such input can be made, or the backend no longer loads
            for case, result in self.prober.attempts([case for case in new if case not in self._verdicts]):
                self._verdicts[case] = self._noted(case, result)
        return [self._verdicts.get(case) for case in cases]

    def _noted(self, case: Case, result: Example | bool | None) -> bool | None:
        if not isinstance(result, Example):
            self.passing += [case] * (result is False)
            return result
        if not self._is_same_fault(result):
            return None
        self.failing.append(case)
        if self._has_main_symptom(result):
            self.failures.append(Failure(self.prober.profile.name, case.id, case, result.finding))
            if self.smallest is None or case.values < self.smallest.case.values:
                self.smallest = result
        return True

    def example(self, case: Case, source: Array) -> Example | None:
        """Make one call on these values, and return it if it shows the fault."""
        if not self.prober.takes(case) or not self.prober.budget.affords(case.values, 2):
            return None
        try:
            example = self.prober.example(case, source)
        except InputError:  # the backend no longer loads
            return None
        return example if example and self.shows(example) else None
