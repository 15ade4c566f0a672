"""Sorting the failures of one profile under one check into causes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from math import isfinite, prod
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from ...conformance.cases.case import NONFINITE, Case
from ...conformance.judge.finding import NUMERIC
from ...conformance.operators.registry import array_operator_of
from ...conformance.results.records import Failure
from ..probe.failure_conditions import CaseTable, Flags
from ..probe.numerics import numeric_fault
from ..probe.prober import Prober, Sample
from ..probe.statements import Statement
from . import call_faults
from .call_faults import ALIGNMENT, HISTORY, LEAK, OF_VALUES, VARIES, Symptom
from .operator_faults import fault_behind
from .regions import region_of
from .spec_mismatch import Hypothesis, explaining_spec, other_spec, retried

# In values, the largest case that is called again, and the largest that is called many times.
LARGEST_SAMPLE, LARGEST_PROBE = 400_000, 60_000
MOST_PASSING_CASES = 20_000
T = TypeVar("T")


class Group(NamedTuple):
    """Failures with one cause, the smallest first, and what was found out about them."""

    members: list[Failure]
    statements: list[Statement]
    # What a smaller case must also obey, to be the same fault.
    hypothesis: Hypothesis | None = None


def spread(items: Sequence[T], count: int) -> list[T]:
    """Pick at most so many items, evenly spaced."""
    if len(items) <= count:
        return list(items)
    return [items[index * len(items) // count] for index in range(count)]


class Grouper:
    """Sorts failures into groups, by calling the backend again and by contrast with the passing cases."""

    def __init__(self, prober: Prober, failures: list[Failure], passing: list[Case], has_spec: bool) -> None:
        """Without a Spec, all that is known of a wrong value is that it is not the peer's."""
        self._prober, self._failures, self._has_spec = prober, failures, has_spec
        self._passing = spread(passing, MOST_PASSING_CASES)

    @cached_property
    def _table(self) -> CaseTable:
        return CaseTable(list(dict.fromkeys([*(each.case for each in self._failures), *self._passing])))

    def _flags(self, members: Sequence[Failure]) -> tuple[Flags, Flags]:
        return self._table.flags([each.case for each in members]), self._table.flags(self._passing)

    def _when(self, members: Sequence[Failure]) -> list[Statement]:
        return self._table.shared(*self._flags(members)).statements

    def groups(self) -> list[Group]:
        on_nan = [each for each in self._failures if _is_of_values_beside_nan(each)]
        groups = list(
            self._by_symptom([each for each in self._failures if not _is_of_values_beside_nan(each)])
        )
        rest = [each for each in on_nan if not self._join(each, groups)]
        return [*groups, *self._by_symptom(rest)]

    def _join(self, failure: Failure, groups: list[Group]) -> bool:
        """Add a failure on an input with a NaN to the group of its cause, unless the NaN is to blame."""
        prober, case = self._prober, failure.case
        numbers = [n for n, group in enumerate(groups) if _is_of_wrong_values(group, case.dtype)]
        if not numbers or not prober.budget.has_calls:
            return False
        numbers.sort(key=lambda n: -len(groups[n].members))
        sample = prober.sample(case)
        for number in numbers:
            hypothesis = groups[number].hypothesis
            if sample and hypothesis and hypothesis.explains(prober, sample):
                groups[number] = _with_one_more_pass(groups[number], failure)
                return True
        unmodelled = [groups[number] for number in numbers if not groups[number].hypothesis]
        # A wrong number may stand where a NaN should, but a NaN that spreads is a fault of its own.
        is_a_number = isfinite(float(failure.finding.got or 0))
        if unmodelled and is_a_number and prober.example(replace(case, content="noise")):
            unmodelled[0].members.append(failure)
            return True
        return False

    def _by_symptom(self, failures: list[Failure]) -> Iterator[Group]:
        by_symptom: dict[tuple[Symptom, bool, str], list[Failure]] = defaultdict(list)
        for failure in failures:
            # Two backends may differ by rounding in one dtype, and by a defect in another.
            dtype = failure.case.dtype if self._prober.check.peer and failure.finding.kind in NUMERIC else ""
            by_symptom[call_faults.symptom(failure.finding), failure.case.is_plain, dtype].append(failure)
        for members in by_symptom.values():
            members.sort(key=lambda failure: failure.case.values)
            in_repeat = self._in_repeat(members)
            if in_repeat:
                yield from self._repeat_groups(in_repeat)
            taken = {each.case for each in in_repeat}
            if rest := [each for each in members if each.case not in taken]:
                yield from self._groups_of(rest)

    def _in_repeat(self, members: list[Failure]) -> list[Failure]:
        if not any(each.finding.in_repeat for each in members):
            return []
        if array_operator_of(members[0].case).may_vary:
            return [each for each in members if each.finding.in_repeat]
        return call_faults.wrong_when_aligned(self._prober, members)

    def _repeat_groups(self, members: list[Failure]) -> Iterator[Group]:
        """Diagnose the outputs of the repeated call, and say first that only those are wrong."""
        if array_operator_of(members[0].case).may_vary:
            yield Group(members, [VARIES])
            return
        self._prober.samples_repeats = True
        try:
            for group in self._groups_of(members):
                yield group._replace(statements=[ALIGNMENT, *group.statements])
        finally:
            self._prober.samples_repeats = False

    def _groups_of(self, members: list[Failure]) -> Iterator[Group]:
        case, finding = members[0].case, members[0].finding
        peer = self._prober.check.peer
        if peer and not self._has_spec and finding.kind in NUMERIC:
            facts = {"peer": peer.label, "error": max(each.finding.error for each in members)}
            yield Group(
                members, [Statement("peer:differs", "differs-from-peer", facts), *self._when(members)]
            )
        elif not case.is_plain:
            yield self._special_calls(members)
        elif finding.kind in NUMERIC:
            yield from self._wrong_values(members)
        elif finding.kind == "memory" and call_faults.runs_alone(self._prober, case):
            yield Group(members, [LEAK])
        else:
            what = call_faults.what_happens(finding, f"conduct:{finding.kind}")
            yield Group(members, [what, *self._when(members), *call_faults.advice(members, self._passing)])

    def _special_calls(self, members: list[Failure]) -> Group:
        """Explain failures of another operator, form or dtype, where a plain resize's probes do not apply."""
        prober, case, finding = self._prober, members[0].case, members[0].finding
        kind = call_faults.symptom(finding).kind
        what = None
        if kind == "value" and case.content not in NONFINITE:
            samples = self._samples(members, 20)
            failing = [sample for sample in samples if not prober.passes(sample)]
            what = fault_behind(prober, members, failing)
            if not what and samples and not failing and not prober.check.policy.is_derived:
                what = call_faults.disagreement(prober, members)
        statements = [what or call_faults.what_happens(finding, f"contract:{case.operator}-{kind}")]
        if kind == "not-refused":
            forms = list(dict.fromkeys(each.case.form for each in members))
            statements.append(Statement("", "forms", {"forms": forms}))
        return Group(members, [*statements, *self._when(members)])

    def _samples(self, members: Sequence[Failure], count: int) -> list[Sample]:
        cases = [each.case for each in members if each.case.values <= LARGEST_SAMPLE] or [members[0].case]
        return list(self._prober.samples(spread(cases, count)))

    def _wrong_values(self, members: list[Failure]) -> Iterator[Group]:
        prober = self._prober
        samples = self._samples(members, 12)
        failing = [sample for sample in samples if not prober.passes(sample)]
        if samples and len(failing) <= len(samples) // 2:
            yield self._within_bounds(members, samples[0])
            return
        with prober.budget.share(0.35):
            small = [case for case in self._passing if case.is_plain and case.values <= LARGEST_PROBE]
            passing = list(prober.samples(spread(small, 40)))
            hypothesis = explaining_spec(prober, failing, spread(passing, 12)) if failing else None
        group = self._explained_by(hypothesis, members, passing) if hypothesis else None
        if group:
            yield group
            explained = {each.case for each in group.members}
            if rest := [each for each in members if each.case not in explained]:
                yield from self._wrong_values(rest)
            return
        for flags in self._table.split(*self._flags(members)):
            part = [each for each in members if flags[self._table.row(each.case)]]
            yield Group(part, self._measurements(part))

    def _within_bounds(self, members: list[Failure], sample: Sample) -> Group:
        """Explain outputs that now pass the derived policy: the check is stricter, or history is to blame."""
        prober = self._prober
        is_stricter = not prober.check.policy.is_derived and prober.example(sample.case, sample.source)
        what = call_faults.disagreement(prober, members) if is_stricter else HISTORY
        return Group(members, [what, *self._when(members)])

    def _explained_by(
        self, hypothesis: Hypothesis, members: list[Failure], passing: list[Sample]
    ) -> Group | None:
        """Try the failures again under another Spec, and group those that it does not contradict."""
        prober = self._prober
        holds_throughout = hypothesis.count_explained(prober, passing) >= 0.95 * len(passing)
        passes = {sample.case: hypothesis.explains(prober, sample) for sample in self._samples(members, 30)}
        # A Spec that the passing cases contradict has to explain most of the failing ones.
        share = 0.3 if holds_throughout else 0.6
        if sum(passes.values()) < max(1, share * len(passes), min(len(passes), 10)):
            return None
        with prober.budget.share(0.85):
            for sample in prober.samples([each.case for each in members if each.case not in passes]):
                passes[sample.case] = hypothesis.explains(prober, sample)
        explained = [each for each in members if passes.get(each.case, True)]
        when = [] if holds_throughout else self._when(explained)
        if when:
            what = other_spec(prober.profile, hypothesis.spec, is_conditional=True)
        else:
            passed = sum(passes.values())
            what = retried(prober.profile, hypothesis, passed, passed, len(explained))
        return Group(explained, [*when, what], hypothesis)

    def _measurements(self, members: list[Failure]) -> list[Statement]:
        """Say what can be said of failures that no Spec explains, the most telling first."""
        prober = self._prober
        # One huge value would drown the errors of all the others.
        measurable = [each for each in members if each.case.content != "outlier"] or members
        larger = sorted(measurable, key=lambda each: prod(each.case.size))[len(measurable) // 3 :]
        failing = [sample for sample in self._samples(larger, 20) if not prober.passes(sample)]
        if failing and call_faults.depends_on_history(prober, failing):
            return [HISTORY]
        region = region_of(prober, failing) if failing else None
        statements = [region.statement] if region else []
        # An error that is confined to a few lines is no matter of precision.
        is_confined = region and region.is_lines and region.share < 0.4
        if failing and not is_confined and prober.budget.has_calls:
            fault = numeric_fault(prober, spread(failing, 10), _worst_cases(measurable))
            statements += [fault] if fault else []
        statements += self._when(members)
        topic = "unfinished" if prober.budget.ran_out else "unexplained"
        first = members[0]
        return statements or [
            Statement(f"symptom:{first.finding.kind}", topic, {"family": first.case.family})
        ]


def _is_of_values_beside_nan(failure: Failure) -> bool:
    case = failure.case
    is_special_by_content = case.content in NONFINITE and replace(case, content="noise").is_plain
    return is_special_by_content and failure.finding.kind in OF_VALUES


def _is_of_wrong_values(group: Group, dtype: str) -> bool:
    first = group.members[0]
    is_numeric = first.case.is_plain and first.finding.kind in NUMERIC
    return is_numeric and any(each.case.dtype == dtype for each in group.members)


def _with_one_more_pass(group: Group, failure: Failure) -> Group:
    """Add a failure that passes under the group's hypothesis."""
    *conditions, what = group.statements
    counts = {name: what.facts[name] + 1 for name in ("passed", "tried", "count") if name in what.facts}
    statements = [*conditions, replace(what, facts=what.facts | counts)]
    return Group([*group.members, failure], statements, group.hypothesis)


def _worst_cases(members: Sequence[Failure]) -> list[Case]:
    """Pick four affordable cases from among those with the largest errors, on noise if possible."""
    affordable = [each for each in members if each.case.values <= LARGEST_PROBE]
    if not affordable:
        return []
    affordable.sort(key=lambda each: (each.case.content == "noise", each.finding.error))
    return [affordable[-1 - len(affordable) * part // 32].case for part in (0, 1, 3, 8)]
