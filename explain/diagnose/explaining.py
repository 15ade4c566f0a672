"""From a group of failures to its explanation, with a condition, a smallest case, a script and a picture."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import takewhile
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
from .call_faults import ALIGNMENT, BY_LUCK, LEAK, NOT_REPEATED, OF_MEMORY, OF_VALUES, is_at_ties, symptom
from .choosing import LARGEST_PROBE, LARGEST_SAMPLE, spread
from .conditions.advice import REFUSALS, USUAL_CHANNELS, narrower_support
from .conditions.experiments import Rule, RunCases, in_common, statement_of, tested_rule
from .conditions.survey import of_the_run
from .disagreements import disagreement_of
from .examples import describe, picture_of
from .grouping import Group
from .kernels import kernel_of
from .measuring.heap import heap_fault
from .measuring.summary import measured, placed
from .measuring.values import size_of_errors
from .models.modelling import has_fault_of, patch_of
from .records import Explanation
from .reproducers.checks import has_sound_check
from .reproducers.scripts import ScriptOptions, script_for
from .shared_defects import shared_defects
from .shrinking import shrink_case, shrink_values
from .trials import Trials

# Trying these again would take long, or show nothing for certain.
NOT_CALLED_AGAIN = ("hang", "memory", "race")
MOST_CASES_FOR_A_SHARED_DEFECT = 40
# A picture is best of an output of about so many pixels, with no side shorter than this.
PICTURE_PIXELS, LEAST_PICTURE_SIDE = 600, 8


class Explainer:
    """Explains groups of one prober's failures. `cases` are those that ran, in order."""

    def __init__(
        self, prober: Prober, cases: Sequence[Case], excuses: Excuses | None, options: ScriptOptions | None
    ) -> None:
        """It writes scripts only if it has `options` for them."""
        self._prober, self._cases, self._excuses, self._options = prober, cases, excuses, options
        self._fails_alone: Case | None = None

    def try_alone(self, failures: Sequence[Failure]) -> None:
        """Spend a new process's first call on a failure. If it fails there, no restart need show that."""
        prober, first = self._prober, _plainest(failures)
        if (
            prober.executor.is_fresh
            and first.finding.kind not in NOT_CALLED_AGAIN
            and prober.budget.has_calls
        ):
            with suppress(InputError):  # the backend no longer loads
                self._fails_alone = first.case if prober.example(first.case) else None

    def likeness_to(self, failures: Sequence[Failure]) -> Callable[[Example], bool]:
        """Return the test of whether a new failure may have the same fault as one of these."""
        symptoms = {symptom(each.finding) for each in failures}
        kinds = OF_MEMORY if any(each.kind in OF_MEMORY for each in symptoms) else ()

        only_ties = all(is_at_ties(each.finding) for each in failures)

        def is_alike(other: Example) -> bool:
            found = symptom(other.finding)
            if only_ties and not is_at_ties(other.finding):
                return False
            return (found in symptoms or found.kind in kinds) and not self._is_known(other)

        return is_alike

    def explain(self, group: Group, run: RunCases) -> Explanation:
        prober, members = self._prober, of_the_run(group.members)
        first = _plainest(members)
        original = Example(first.case, prober.input_for(first.case), first.finding)
        plain = Explanation(
            statements=(*self._symptom_of(group), *self._further_symptoms(group)),
            first=first,
            example=describe(prober, original),
            count=len(of_the_run(group.failures)),
            python=prober.backend.environments[first.case.environment].python,
        )
        if group.statements == [LEAK]:
            facts = {"id": first.id, "message": first.finding.message}
            return replace(plain, example=Statement("", "runs-alone", facts), blames_case=False)
        try:
            with prober.sampling_repeats(group.in_repeat):
                explanation = self._elaborated(plain, group, original, run)
        except InputError:  # the backend no longer loads
            explanation = plain
        return replace(explanation, statements=(*[ALIGNMENT] * group.in_repeat, *explanation.statements))

    def _symptom_of(self, group: Group) -> list[Statement]:
        return group.statements or [size_of_errors(group.members, self._prober.check.peer)]

    def _further_symptoms(self, group: Group) -> Iterator[Statement]:
        by_kind: dict[str, list[Failure]] = defaultdict(list)
        for members in group.related:
            by_kind[symptom(members[0].finding).kind] += members
        by_kind.pop(symptom(group.members[0].finding).kind, None)  # other crashes are told with the first
        for kind, members in by_kind.items():
            told = (
                size_of_errors(members, self._prober.check.peer)
                if kind == "value"
                else call_faults.what_happens([each.finding for each in members], f"conduct:{kind}")
            )
            yield Statement(told.label, "in-other-cases", {"symptom": told})

    def _elaborated(self, plain: Explanation, group: Group, original: Example, run: RunCases) -> Explanation:
        prober, members = self._prober, of_the_run(group.members)
        trials = self._trials(group)
        before, example = None, original
        if not prober.budget.allows_calls or original.finding.kind in NOT_CALLED_AGAIN:
            statements = [*plain.statements, *_when(group, in_common(trials.failing, run), run)]
        elif original.finding.kind in BY_CHANCE:  # no smaller case could be relied on to show it
            rule = self._rule(group, trials, run)
            statements = [*group.statements, *self._of_garbage(group, trials), *self._further_symptoms(group)]
            statements += _when(group, rule, run)
        elif studied := self._studied(group, trials, original, run):
            statements, example = studied
        elif found := call_faults.culprit(prober, self._cases, original.case):
            before, example = found
            is_steady = call_faults.fails_alike_again(prober, before, example)
            statements = [
                call_faults.history(before, original.case) if is_steady else BY_LUCK,
                *group.statements,
            ]
            statements += [*self._further_symptoms(group), *heap_fault(prober, trials.failing)]
        else:
            statements = [NOT_REPEATED, *plain.statements, *heap_fault(prober, trials.failing)]
            return replace(plain, statements=tuple(statements))
        some = spread(
            [each for each in members if each.case.values <= LARGEST_SAMPLE] or members[:1],
            MOST_CASES_FOR_A_SHARED_DEFECT,
        )
        # A script's limits need the output.
        has_script = prober.executor.is_live and (example.evidence or example.finding.kind not in OF_VALUES)
        has_kernel = self._options and prober.executor.is_live and original.finding.kind in NUMERIC
        return replace(
            plain,
            statements=(*statements, *(shared_defects(prober, some) if prober.budget.allows_calls else ())),
            example=describe(prober, example),
            script=script_for(prober, example, before, self._options) if has_script and self._options else "",
            python=prober.backend.environments[example.case.environment].python,
            picture=self._picture(members) if self._options else None,
            kernel=kernel_of(prober, original.case, trials.shows) if has_kernel else None,
        )

    def _rule(self, group: Group, trials: Trials, run: RunCases) -> Rule:
        if not group.has_condition:
            return Rule()
        prober, model = self._prober, group.model
        if not prober.executor.is_live:
            return in_common(trials.failing, run)
        with prober.budget.share(0.7 if group.statements else 0.5):  # the values have yet to be measured
            return tested_rule(trials, run, model and partial(has_fault_of, prober, model))

    def _of_garbage(self, group: Group, trials: Trials) -> list[Statement]:
        """Say where values that are unwritten or do not repeat lie, and if they come from the heap."""
        kinds = {each.finding.kind for each in group.failures}
        if not self._prober.executor.is_live:
            return []
        is_main = group.members[0].finding.kind in ("unwritten", "unrepeatable")
        with self._prober.budget.share(0.4):
            where = placed(trials, _main_cases(group, trials)) if is_main else []
        return [*(heap_fault(self._prober, trials.failing) if "unrepeatable" in kinds else ()), *where]

    def _studied(
        self, group: Group, trials: Trials, original: Example, run: RunCases
    ) -> tuple[list[Statement], Example] | None:
        """Shrink, test conditions and measure. Return None if the fault does not show in a call by itself."""
        prober, budget = self._prober, self._prober.budget
        with budget.share(0.3):
            example = shrink_case(trials, original)
        # Earlier calls are not to blame if a model reproduces the outputs, or if a first call has failed.
        if not (group.model or original.case == self._fails_alone or original.case == self._cases[0]):
            prober.restart()
        again = prober.example(example.case)
        if not again and example.case != original.case:  # only the smaller case may have needed earlier calls
            prober.restart()
            again = prober.example(original.case)
        if not again:
            return None
        trials.smallest = again
        rule = self._rule(group, trials, run)
        statements = [
            *(group.statements or self._measured(group, trials)),
            *self._of_garbage(group, trials),
        ]
        told = {each.label for each in statements}
        statements += [each for each in self._further_symptoms(group) if each.label not in told]
        if not group.statements:
            size = size_of_errors(group.members, prober.check.peer)
            if prober.check.peer and not prober.profile.like:  # the rest is then measured against the peer
                statements.insert(0, size)
            elif not any(each.label.startswith(("values:", "weights:")) for each in statements):
                statements.insert(len(list(takewhile(_is_of_values, statements))), size)
        statements += _when(group, rule, run)
        if original.finding.kind in REFUSALS:
            passing = [*run.passing, *(each for each in trials.passing if each.channels <= USUAL_CHANNELS)]
            statements += narrower_support(prober.profile.supports, trials.failing, passing)
        example = trials.smallest
        if not any(clause.quantity.name == "content" for clause in rule.clauses):
            with budget.share(0.5):
                example = shrink_values(trials, example)
        if example.finding.crash:  # how far it reaches is told of the smallest case
            findings = [example.finding, *(each.finding for each in group.failures)]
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
                return measured(trials, [*group.members, *trials.failures])
        finally:
            prober.profile = own

    def _plainly_wrong(self, group: Group, trials: Trials) -> Example | None:
        """Look among the largest errors for an example that limits or a law can tell from a right output."""
        prober = self._prober
        plainly = Trials(prober, (), lambda each: trials.shows(each) and has_sound_check(prober, each))
        affordable = [each for each in group.members if each.case.values <= LARGEST_PROBE]
        for failure in spread(sorted(affordable, key=lambda each: -each.finding.error), 16):
            if plainly.fails(failure.case) and plainly.smallest:
                return shrink_values(plainly, plainly.smallest)
        return None

    def _is_known(self, example: Example) -> bool:
        if not self._excuses:
            return False
        assert example.evidence
        self._prober.budget.spend(2, 4 * example.case.values)
        return bool(self._excuses.failure(self._prober.check, example.evidence, example.finding).known)

    def _trials(self, group: Group) -> Trials:
        prober, main = self._prober, {symptom(each.finding) for each in group.members}
        further = {symptom(each[0].finding) for each in group.related}

        only_ties = all(is_at_ties(each.finding) for each in group.failures)

        def is_foreign(other: Example) -> bool:
            if only_ties and not is_at_ties(other.finding):
                return True
            models = group.other_models if other.output is not None else ()
            return bool(models) and any(map(patch_of(prober, other).is_explained_by, models))

        def is_same_fault(other: Example) -> bool:
            if (found := symptom(other.finding)) not in main | further or self._is_known(other):
                return False
            if found not in main:
                return True
            if group.disagreement and other.output is not None:
                return disagreement_of(prober, other.sample) == group.disagreement
            return (
                patch_of(prober, other).is_explained_by(group.model) if group.model else not is_foreign(other)
            )

        failing = (each.case for each in group.failures)
        return Trials(
            prober, failing, is_same_fault, lambda other: symptom(other.finding) in main, is_foreign
        )

    def _picture(self, members: Sequence[Failure]) -> Picture | None:
        prober, first = self._prober, members[0]
        if not prober.budget.allows_calls or not first.case.is_plain or first.finding.kind not in NUMERIC:
            return None
        example = prober.example(
            min((each.case for each in members if each.case.is_plain), key=_unfitness_for_a_picture)
        )
        return picture_of(prober, example.sample) if example and example.output is not None else None


def _plainest(failures: Sequence[Failure]) -> Failure:
    return min(
        failures, key=lambda each: (not each.case.is_plain, each.finding.kind != "value", each.case.values)
    )


def _main_cases(group: Group, trials: Trials) -> list[Case]:
    return [each.case for each in (*group.members, *trials.failures)]


def _is_of_values(statement: Statement) -> bool:
    return not statement.label.startswith("conduct:")


def _when(group: Group, rule: Rule, run: RunCases) -> list[Statement]:
    return statement_of(rule, len(group.failures), run) if group.has_condition else []


def _unfitness_for_a_picture(case: Case) -> int:
    penalty = PICTURE_PIXELS if min(case.size) < LEAST_PICTURE_SIDE else 0
    return abs(prod(case.size) - PICTURE_PIXELS) + penalty
