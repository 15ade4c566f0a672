"""From a group of failures to its explanation, with a smallest case, a script and a picture."""

from collections.abc import Callable, Sequence
from math import prod

from msgspec.structs import replace

from ...conformance.cases.case import Case
from ...conformance.judge.finding import NUMERIC
from ...conformance.results.causes import Picture
from ...conformance.results.records import Failure
from ...conformance.run.excuses import Excuses
from ...reference import InputError
from ..probe.prober import Example, Prober
from ..probe.statements import Statement
from . import call_faults
from .call_faults import HISTORY, LEAK, OF_VALUES
from .examples import describe, picture_of
from .grouping import LARGEST_PROBE, Group, spread
from .records import Explanation
from .reproducers.checks import has_sound_check
from .reproducers.scripts import ScriptOptions, script_for
from .shared_defects import shared_defects
from .shrinking import shrink

# A smallest case is worth more than any other finding, so it may overdraw the budget by so many calls.
SHRINKING_CALLS = 2000
# Trying these again would take long, or show nothing for certain.
NOT_CALLED_AGAIN = ("hang", "memory", "unrepeatable", "race")
MOST_CASES_FOR_A_SHARED_DEFECT = 40
# A picture is best of an output of about so many pixels, with no side shorter than this.
PICTURE_PIXELS, LEAST_PICTURE_SIDE = 600, 8


class Explainer:
    """Explains groups of one prober's failures. `cases` are those that ran, in order."""

    def __init__(
        self, prober: Prober, cases: Sequence[Case], excuses: Excuses, options: ScriptOptions
    ) -> None:
        self._prober, self._cases, self._excuses, self._options = prober, cases, excuses, options

    def explain(self, group: Group) -> Explanation:
        prober, members = self._prober, group.members
        first = min(
            members, key=lambda each: (not each.case.is_plain, each.finding.kind != "value", each.case.values)
        )
        example = Example(first.case, prober.input_for(first.case), first.finding)
        plain = Explanation(
            statements=tuple(group.statements),
            first=first,
            example=describe(prober, example),
            count=len(members),
            python=prober.backend.environments[first.case.environment].python,
        )
        if group.statements == [LEAK]:
            facts = {"id": first.id, "message": first.finding.message}
            return replace(plain, example=Statement("", "runs-alone", facts), blames_case=False)
        try:
            return self._elaborated(plain, group, example)
        except InputError:  # the backend no longer loads
            return plain

    def _elaborated(self, plain: Explanation, group: Group, original: Example) -> Explanation:
        prober, statements = self._prober, plain.statements
        if not prober.budget.allows_calls:
            has_script = original.finding.kind not in OF_VALUES  # limits need the output
            return replace(plain, script=self._script(original) if has_script else "")
        with prober.budget.overdraft(SHRINKING_CALLS):
            before, example = self._reproduced(group, original)
        if before and HISTORY not in statements:
            statements = (HISTORY, *statements)
        some = spread(group.members, MOST_CASES_FOR_A_SHARED_DEFECT)
        return replace(
            plain,
            statements=(*statements, *shared_defects(prober, some)),
            example=describe(prober, example or original),
            script=self._script(example, before) if example else "",
            python=prober.backend.environments[(example or original).case.environment].python,
            picture=self._picture(group.members),
        )

    def _script(self, example: Example, before: Case | None = None) -> str:
        return (
            script_for(self._prober, example, before, self._options) if self._prober.executor.is_live else ""
        )

    def _reproduced(self, group: Group, original: Example) -> tuple[Case | None, Example | None]:
        """Return a call that has to come first, if any, and the example, unless it cannot be made to fail."""
        if original.finding.kind in NOT_CALLED_AGAIN:
            return None, original
        if HISTORY not in group.statements and (smallest := self._smallest(group, original)):
            return None, smallest
        return call_faults.culprit(self._prober, self._cases, original.case) or (None, None)

    def _smallest(self, group: Group, original: Example) -> Example | None:
        """Shrink the example. Return None if it does not fail by itself, as a script would call it."""
        prober = self._prober
        is_same_fault = self._same_fault_test(group, original)
        example = shrink(prober, original, is_same_fault)
        # Earlier calls are not to blame if a Spec reproduces the outputs, or if even the first call failed.
        may_be_history = not group.hypothesis and len(group.members) < len(self._cases)
        again: Example | None = example
        if may_be_history and prober.budget.has_calls:
            prober.restart()
            again = prober.example(example.case, example.source)
        elif not example.evidence:
            again = prober.example(example.case, example.source)
        if again is None or has_sound_check(prober, again):
            return again
        return self._plainly_wrong(group, is_same_fault) or again

    def _plainly_wrong(self, group: Group, is_same_fault: Callable[[Example], bool]) -> Example | None:
        """Look among the largest errors for an example that limits or a law can tell from a right output."""

        def is_plainly_wrong(example: Example) -> bool:
            return is_same_fault(example) and has_sound_check(self._prober, example)

        affordable = [each for each in group.members if each.case.values <= LARGEST_PROBE]
        for failure in spread(sorted(affordable, key=lambda each: -each.finding.error), 16):
            example = self._prober.example(failure.case) if self._prober.budget.has_calls else None
            if example and is_plainly_wrong(example):
                return shrink(self._prober, example, is_plainly_wrong)
        return None

    def _same_fault_test(self, group: Group, original: Example) -> Callable[[Example], bool]:
        prober, symptom = self._prober, call_faults.symptom(original.finding)

        def is_same_fault(other: Example) -> bool:
            assert other.evidence
            if call_faults.symptom(other.finding) != symptom:
                return False
            if self._excuses.failure(prober.check, other.evidence, other.finding).known:
                return False
            return not group.hypothesis or group.hypothesis.explains(prober, other.sample)

        return is_same_fault

    def _picture(self, members: Sequence[Failure]) -> Picture | None:
        prober, first = self._prober, members[0]
        if not prober.budget.allows_calls or not first.case.is_plain or first.finding.kind not in NUMERIC:
            return None
        example = prober.example(
            min((each.case for each in members if each.case.is_plain), key=_unfitness_for_a_picture)
        )
        return picture_of(prober, example.sample) if example and example.output is not None else None


def _unfitness_for_a_picture(case: Case) -> int:
    penalty = PICTURE_PIXELS if min(case.size) < LEAST_PICTURE_SIDE else 0
    return abs(prod(case.size) - PICTURE_PIXELS) + penalty
