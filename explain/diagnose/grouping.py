"""Sorting the failures of one profile under one check into causes, and explaining each."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from math import prod
from typing import TypeVar

from ...backends.declaration import RESIZE
from ...conformance.cases.case import NONFINITE, Case
from ...conformance.judge.finding import NUMERIC
from ...conformance.known.entries import KnownFailures
from ...conformance.known.evidence import FailedCall
from ...conformance.operators.gradient import Gradient
from ...conformance.results.causes import Cause
from ...conformance.results.records import Failure
from ...reference import InputError, Spec
from ..probe.failure_conditions import CaseTable, Rule
from ..probe.numerics import numeric_fault
from ..probe.prober import Prober, Sample
from . import call_faults
from .contract_scripts import contract_script
from .examples import describe, picture_of
from .operator_faults import fault_behind
from .regions import region_of
from .scripts import script_for
from .shrinking import Example, shrink
from .spec_mismatch import explaining_spec, passing_ids, statement

LARGEST_SAMPLE = 400_000
LARGEST_PROBE = 60_000
SHRINKING_OVERTIME = 0.6
T = TypeVar("T")


def _spread(items: Sequence[T], count: int) -> list[T]:
    return (
        [items[index * len(items) // count] for index in range(count)] if len(items) > count else list(items)
    )


class Inquiry:
    def __init__(
        self, prober: Prober, cases: list[Case], failures: list[Failure], known: KnownFailures
    ) -> None:
        self.prober, self.cases, self.known = prober, cases, known
        self.failures = [failure for failure in failures if not failure.known and not failure.cause]
        failed = {failure.case for failure in failures}
        self.passing = [case for case in cases if case not in failed]

    @cached_property
    def population(self) -> CaseTable:
        kept = dict.fromkeys([*(failure.case for failure in self.failures), *_spread(self.passing, 20_000)])
        self.passing = [case for case in self.passing if case in kept]
        return CaseTable(list(kept))

    def rule(self, members: Sequence[Failure]) -> Rule:
        population = self.population
        return population.shared(
            population.flags([each.case for each in members]), population.flags(self.passing)
        )

    def causes(self) -> Iterator[tuple[Cause, list[Failure]]]:
        by_symptom: dict[tuple[str, str, bool, str], list[Failure]] = defaultdict(list)
        for failure in self.failures:
            # Two backends may differ by rounding in one dtype, and by a defect in another.
            dtype = failure.case.dtype if self.prober.check.peer and failure.finding.kind in NUMERIC else ""
            by_symptom[*call_faults.symptom(failure.finding), failure.case.is_plain, dtype].append(failure)
        for (kind, _, is_plain, _), members in by_symptom.items():
            members.sort(key=lambda failure: failure.case.values)
            if not is_plain:
                yield self._broken_contract(kind, members)
            elif kind in NUMERIC:
                yield from self._numeric(members)
            elif kind == "memory" and call_faults.runs_alone(self.prober, members[0].case):
                yield self._leak(members)
            else:
                rule = self.rule(members)
                notes = call_faults.advice(self.prober.profile, members, self.passing)
                yield self._cause(
                    members,
                    [(f"conduct:{kind}", call_faults.headline(members[0].finding)), *_when(rule)],
                    notes,
                )

    def _leak(self, members: list[Failure]) -> tuple[Cause, list[Failure]]:
        """The cases that happened to be running are not to blame, so none is shrunk or scripted."""
        headline = "It holds on to memory from earlier calls, until it runs out."
        example = f"In a new process, {members[0].id} runs. After the others, {members[0].finding.message}."
        name = self.prober.profile.name
        return Cause(name, "", ("conduct:leak",), headline, len(members), example), members

    def _broken_contract(self, kind: str, members: list[Failure]) -> tuple[Cause, list[Failure]]:
        """The probes that explain a plain resize do not apply, so this shows the smallest case as it is."""
        first, prober = members[0], self.prober
        case = first.case
        label, headline = f"contract:{case.operator}-{kind}", call_faults.headline(first.finding)
        if case.operator == Gradient.name and all(each.finding.kind == "tie" for each in members):
            label, headline = (
                "gradient:ties",
                "At a tie it does not use the pixel that its own forward pass used.",
            )
        if kind == "value" and case.content not in NONFINITE:
            found = fault_behind(prober, self._samples(members, 20), len(members))
            label, headline = found or (label, headline)
        headline = headline if case.operator == RESIZE else f"In {case.operator}: {headline}"
        facets = [(label, headline), *_when(self.rule(members))]
        labels, (_, *notes) = zip(*facets, strict=True)
        if kind == "not-refused":
            notes.insert(0, f"The calls are: {', '.join(dict.fromkeys(each.case.form for each in members))}.")
        example = f"Smallest case: {first.finding.message}\nIn the matrix: --case {first.id}"
        cause = Cause(prober.profile.name, "", labels, headline, len(members), example, tuple(notes))
        cause.printed, cause.script = first.printed, contract_script(prober, first, headline)
        return cause, members

    def _samples(self, members: Sequence[Failure], count: int) -> list[Sample]:
        cases = [each.case for each in members if each.case.values <= LARGEST_SAMPLE] or [members[0].case]
        return list(self.prober.samples(_spread(cases, count)))

    def _numeric(self, members: list[Failure]) -> Iterator[tuple[Cause, list[Failure]]]:
        prober = self.prober
        samples = self._samples(members, 12)
        failing = [sample for sample in samples if not prober.passes(sample)]
        if samples and len(failing) <= len(samples) // 2:
            yield self._within_bounds(members, samples)
            return
        with prober.for_a_share(0.35):
            small = [case for case in self.passing if case.is_plain and case.values <= LARGEST_PROBE]
            passing = list(prober.samples(_spread(small, 40)))
            spec = failing and explaining_spec(prober, failing, _spread(passing, 12))
        if spec:
            explained, rest, facets = self._recheck(members, spec, passing)
            if explained:
                yield self._cause(explained, facets, spec=spec)
                if rest:
                    yield from self._numeric(rest)
                return
        flags = self.population.flags([each.case for each in members])
        for part in self.population.split(flags, self.population.flags(self.passing)):
            group = [each for each in members if part[self.population.row(each.case)]]
            yield self._cause(group, self._facets(group))

    def _within_bounds(self, members: list[Failure], samples: list[Sample]) -> tuple[Cause, list[Failure]]:
        """The outputs now pass the derived policy: it was a stricter one, or an earlier call was to blame."""
        prober = self.prober
        if not prober.check.policy.is_derived and prober.finding(samples[0].case, samples[0].source):
            return self._cause(
                members, [call_faults.disagreement(prober, members), *_when(self.rule(members))]
            )
        return self._cause(members, [_HISTORY, *_when(self.rule(members))])

    def _recheck(
        self, members: list[Failure], spec: Spec, passing: list[Sample]
    ) -> tuple[list[Failure], list[Failure], list[tuple[str, str]]]:
        """The failures that `spec` explains, the others, and how to say so."""
        prober = self.prober
        holds_throughout = len(passing_ids(prober, passing, spec)) >= 0.95 * len(passing)
        # A Spec that the passing cases contradict has to explain most of the failing ones.
        some, needed = self._samples(members, 30), 0.3 if holds_throughout else 0.6
        checked, passed = {sample.case.id for sample in some}, passing_ids(prober, some, spec)
        if not passed or len(passed) < needed * len(checked) or len(passed) < min(len(checked), 10):
            return [], members, []
        with prober.for_a_share(0.85):
            for sample in prober.samples([each.case for each in members if each.id not in checked]):
                checked.add(sample.case.id)
                passed |= passing_ids(prober, [sample], spec)
        explained = [each for each in members if each.id in passed or each.id not in checked]
        label, words, outcome = statement(prober.profile, spec, len(passed), len(explained))
        when = [] if holds_throughout else _when(self.rule(explained))
        facets = [*when, (label, f"There, {words[:1].lower()}{words[1:]}" if when else f"{words} {outcome}")]
        return explained, [each for each in members if each.id in checked - passed], facets

    def _facets(self, members: list[Failure]) -> list[tuple[str, str]]:
        """What can be said of failures that no Spec explains, the most telling first."""
        prober, rule = self.prober, self.rule(members)
        larger = sorted(members, key=lambda each: prod(each.case.size))[len(members) // 3 :]
        failing = [sample for sample in self._samples(larger, 20) if not prober.passes(sample)]
        facets = []
        if failing and call_faults.depends_on_history(prober, failing):
            return [_HISTORY]
        region = region_of(prober, failing) if failing else None
        if region:
            facets.append((f"where:{region.label}", f"The wrong values all lie {region.words}."))
        # An error that is confined to a few lines is no matter of precision.
        if failing and prober.has_time and not (region and region.is_lines and region.share < 0.4):
            affordable = [each for each in members if each.case.values <= LARGEST_PROBE]
            affordable.sort(key=lambda each: (each.case.content == "noise", each.finding.error))
            worst = [affordable[-1 - len(affordable) * part // 32] for part in (0, 1, 3, 8) if affordable]
            if fault := numeric_fault(prober, _spread(failing, 10), [each.case for each in worst]):
                facets.append((f"arithmetic:{fault.label}", fault.words))
        facets += _when(rule)
        why = "no change of Spec explains them"
        if prober.was_hurried:
            why = f"time ran out before a cause was found. Try --case {members[0].case.family}"
        return facets or [(f"symptom:{members[0].finding.kind}", f"Values are out of bounds, and {why}.")]

    def _cause(
        self,
        members: list[Failure],
        facets: list[tuple[str, str]],
        notes: Sequence[str] = (),
        spec: Spec | None = None,
    ) -> tuple[Cause, list[Failure]]:
        prober, first = (
            self.prober,
            min(members, key=lambda each: (each.finding.kind != "value", each.case.values)),
        )
        labels, (headline, *details) = tuple(label for label, _ in facets), [words for _, words in facets]
        example, symptom = (
            Example(first.case, prober.input_for(first.case), first.finding),
            call_faults.symptom(first.finding),
        )

        def is_same_fault(smaller: Example) -> bool:
            if call_faults.symptom(smaller.finding) != symptom or self.known.names_for(
                FailedCall(
                    prober.profile,
                    smaller.case,
                    smaller.finding,
                    smaller.source,
                    None,
                    first.check,
                    bool(prober.check.peer),
                )
            ):
                return False
            sample = spec and prober.sample(smaller.case, smaller.source)
            return not spec or bool(sample and passing_ids(prober, [sample], spec))

        cause = Cause(
            prober.profile.name,
            "",
            labels,
            headline,
            len(members),
            "",
            (*details, *notes),
            first.printed,
        )
        before = None
        if facets[0] == _HISTORY:
            before = call_faults.culprit(prober, self.cases, example)
        elif first.finding.kind not in ("hang", "memory", "unrepeatable"):
            with prober.overtime(SHRINKING_OVERTIME):
                example = shrink(prober, example, is_same_fault)
        cause.example = f"{describe(example)}\nIn the matrix: --case {first.id}"
        try:
            cause.script = script_for(prober, example, headline, before, prober.deadline > 0)
            if prober.deadline > 0 and symptom[0] in NUMERIC:
                shown = min(
                    members,
                    key=lambda each: abs(prod(each.case.size) - 600) + 600 * (min(each.case.size) < 8),
                )
                sample = prober.sample(shown.case)
                cause.picture = sample and picture_of(prober, sample)
        except InputError:  # the backend no longer loads
            pass
        return cause, members


_HISTORY = (
    "conduct:history",
    "The result depends on the calls before it: something is kept from one call to the next.",
)


def _when(rule: Rule) -> list[tuple[str, str]]:
    if not rule.clauses:
        return []
    share = (
        "all such cases fail"
        if not rule.passing
        else f"{rule.failing:,} of {rule.failing + rule.passing:,} such cases"
    )
    return [(f"when:{rule.condition}", f"Only when {rule.words} ({share}).")]
