"""From a group of failures to its explanation, with a condition, a smallest case, a script and a picture."""

from collections.abc import Callable, Sequence
from math import prod

from msgspec.structs import replace

from ...conformance.cases.case import Case
from ...conformance.judge.finding import BY_CHANCE, NUMERIC
from ...conformance.results.causes import Picture
from ...conformance.results.records import Failure
from ...conformance.run.excuses import Excuses
from ...reference import InputError
from ..probe.prober import Example, Prober
from ..probe.statements import Statement
from . import call_faults
from .call_faults import ALIGNMENT, LEAK, NOT_REPEATED, OF_VALUES
from .choosing import LARGEST_PROBE, LARGEST_SAMPLE, spread
from .conditions.advice import REFUSALS, narrower_support
from .conditions.experiments import Rule, RunCases, in_common, statement_of, tested_rule
from .examples import describe, picture_of
from .grouping import Group
from .kernels import kernel_of
from .measuring.summary import measured
from .measuring.values import size_of_errors
from .models.modelling import patch_of
from .records import Explanation
from .reproducers.checks import has_sound_check
from .reproducers.scripts import ScriptOptions, script_for
from .shared_defects import shared_defects
from .shrinking import shrink_case, shrink_values
from .trials import Trials

# Trying these again would take long, or show nothing for certain.
NOT_CALLED_AGAIN = ("hang", "memory", *BY_CHANCE)
MOST_CASES_FOR_A_SHARED_DEFECT = 40
# A picture is best of an output of about so many pixels, with no side shorter than this.
PICTURE_PIXELS, LEAST_PICTURE_SIDE = 600, 8


class Explainer:
    """Explains groups of one prober's failures. `cases` are those that ran, in order."""

    def __init__(
        self,
        prober: Prober,
        cases: Sequence[Case],
        passing: Sequence[Case],
        excuses: Excuses | None = None,
        options: ScriptOptions | None = None,
    ) -> None:
        """It writes scripts only if it has `options` for them."""
        self._prober, self._cases, self._excuses, self._options = prober, cases, excuses, options
        self._run = RunCases(passing, len(cases))

    def explain(self, group: Group) -> Explanation:
        prober, members = self._prober, group.members
        first = min(
            members, key=lambda each: (not each.case.is_plain, each.finding.kind != "value", each.case.values)
        )
        original = Example(first.case, prober.input_for(first.case), first.finding)
        plain = Explanation(
            statements=tuple(group.statements or [size_of_errors(members, prober.check.peer)]),
            first=first,
            example=describe(prober, original),
            count=len(members),
            python=prober.backend.environments[first.case.environment].python,
        )
        if group.statements == [LEAK]:
            facts = {"id": first.id, "message": first.finding.message}
            return replace(plain, example=Statement("", "runs-alone", facts), blames_case=False)
        try:
            with prober.sampling_repeats(group.in_repeat):
                explanation = self._elaborated(plain, group, original)
        except InputError:  # the backend no longer loads
            explanation = plain
        return replace(explanation, statements=(*[ALIGNMENT] * group.in_repeat, *explanation.statements))

    def _elaborated(self, plain: Explanation, group: Group, original: Example) -> Explanation:
        prober, members = self._prober, group.members
        trials = Trials(prober, (each.case for each in members), self._same_fault_test(group, original))
        before, example = None, original
        if not prober.budget.allows_calls or original.finding.kind in NOT_CALLED_AGAIN:
            statements = [*plain.statements, *self._when(group, in_common(trials.failing, self._run))]
        elif studied := self._studied(group, trials, original):
            statements, example = studied
        elif found := call_faults.culprit(prober, self._cases, original.case):
            before, example = found
            statements = [call_faults.history(before, original.case), *group.statements]
        else:
            return replace(plain, statements=(NOT_REPEATED, *plain.statements))
        some = spread(
            [each for each in members if each.case.values <= LARGEST_SAMPLE] or members[:1],
            MOST_CASES_FOR_A_SHARED_DEFECT,
        )
        # A script's limits need the output.
        has_script = prober.executor.is_live and (example.evidence or example.finding.kind not in OF_VALUES)
        is_drawn = self._options and prober.executor.is_live and original.finding.kind in NUMERIC
        return replace(
            plain,
            statements=(*statements, *(shared_defects(prober, some) if prober.budget.allows_calls else ())),
            example=describe(prober, example),
            script=script_for(prober, example, before, self._options) if has_script and self._options else "",
            python=prober.backend.environments[example.case.environment].python,
            picture=self._picture(members) if self._options else None,
            kernel=kernel_of(prober, original.case, trials.is_same_fault) if is_drawn else None,
        )

    def _studied(
        self, group: Group, trials: Trials, original: Example
    ) -> tuple[list[Statement], Example] | None:
        """Shrink, test conditions and measure. Return None if the fault does not show in a call by itself."""
        prober, budget = self._prober, self._prober.budget
        with budget.share(0.3):
            example = shrink_case(trials, original)
        # Earlier calls are not to blame if a model reproduces the outputs, or if even the first call failed.
        if not group.model and len(group.members) < len(self._cases):
            prober.restart()
        if not (again := prober.example(example.case)):
            return None
        trials.smallest, rule = again, Rule()
        if group.has_condition:
            with budget.share(0.75):
                rule = (
                    tested_rule(trials, self._run)
                    if prober.executor.is_live
                    else in_common(trials.failing, self._run)
                )
        statements = [*(group.statements or self._measured(group, trials)), *self._when(group, rule)]
        if not group.statements:
            size = size_of_errors(group.members, prober.check.peer)
            if prober.check.peer and not prober.profile.like:  # the rest is then measured against the peer
                statements.insert(0, size)
            elif not any(each.label.startswith(("values:", "weights:")) for each in statements):
                # A condition says nothing of what is wrong, so it is no headline.
                statements.insert(sum(not each.label.startswith("when:") for each in statements), size)
        if original.finding.kind in REFUSALS:
            passing = [*self._run.passing, *trials.passing]
            statements += narrower_support(prober.profile.supports, trials.failing, passing)
        example = trials.smallest
        if not any(clause.quantity.name == "content" for clause in rule.clauses):
            with budget.share(0.5):
                example = shrink_values(trials, example)
        if example.finding.crash:  # how far it reaches is told of the smallest case
            findings = [example.finding, *(each.finding for each in group.members)]
            statements[0] = call_faults.what_happens(findings, statements[0].label)
        if self._options and not has_sound_check(prober, example):
            example = self._plainly_wrong(group, trials) or example
        return statements, example

    def _measured(self, group: Group, trials: Trials) -> list[Statement]:
        """Measure what is left once an earlier cause's Spec is taken for the right one."""
        prober = self._prober
        spec = next(
            (model.spec for model in group.other_models if model.spec and model.is_another_spec), None
        )
        profile = replace(prober.profile, spec=spec) if spec else prober.profile
        own, prober.profile = prober.profile, profile
        try:
            with prober.budget.share(0.85):
                return measured(prober, group.members, trials)
        finally:
            prober.profile = own

    def _when(self, group: Group, rule: Rule) -> list[Statement]:
        return statement_of(rule, len(group.members), self._run) if group.has_condition else []

    def _plainly_wrong(self, group: Group, trials: Trials) -> Example | None:
        """Look among the largest errors for an example that limits or a law can tell from a right output."""
        prober = self._prober
        plainly = Trials(
            prober, (), lambda each: trials.is_same_fault(each) and has_sound_check(prober, each)
        )
        affordable = [each for each in group.members if each.case.values <= LARGEST_PROBE]
        for failure in spread(sorted(affordable, key=lambda each: -each.finding.error), 16):
            if plainly.fails(failure.case) and plainly.smallest:
                return shrink_values(plainly, plainly.smallest)
        return None

    def _same_fault_test(self, group: Group, original: Example) -> Callable[[Example], bool]:
        prober, symptom = self._prober, call_faults.symptom(original.finding)

        def is_same_fault(other: Example) -> bool:
            assert other.evidence
            if call_faults.symptom(other.finding) != symptom:
                return False
            if self._excuses:
                prober.budget.spend(2, 4 * other.case.values)
                if self._excuses.failure(prober.check, other.evidence, other.finding).known:
                    return False
            if group.model:
                return patch_of(prober, other).is_explained_by(group.model)
            return not (
                group.other_models and any(map(patch_of(prober, other).is_explained_by, group.other_models))
            )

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
