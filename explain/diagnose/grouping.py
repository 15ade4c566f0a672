"""Sorting the failures of one profile under one check into causes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ...conformance.cases.case import Case
from ...conformance.judge.finding import NUMERIC
from ...conformance.operators.registry import array_operator_of
from ...conformance.operators.resize import Resize
from ...conformance.results.records import Failure
from ..probe.prober import Prober
from ..probe.statements import Statement
from . import call_faults
from .call_faults import LEAK, OF_VALUES, UNWRITTEN, VARIES, Symptom
from .choosing import affordable, spread
from .disagreements import part_disagreements
from .models.model import Model
from .models.modelling import failing_again, modelled, patch_of
from .operator_faults import fault_behind

MOST_MODELS, TRIED_TO_JOIN = 4, 7
# Stragglers are at most this share of what a model explains, and their errors at most so many bounds.
FEW_STRAGGLERS, SLIGHT = 0.05, 16


class Group(NamedTuple):
    """Failures with one cause, the smallest first, and what was found out about them."""

    members: list[Failure]
    # It is empty for wrong values that no model explains, which have yet to be measured.
    statements: list[Statement]
    # A new case has the same fault only if this model explains it, and those of other causes do not.
    model: Model | None = None
    other_models: tuple[Model, ...] = ()
    has_condition: bool = True
    # Whether only the repeat of each call, on aligned input, is wrong.
    in_repeat: bool = False
    # The failures of each further symptom that the cause has.
    related: tuple[list[Failure], ...] = ()
    # For right outputs that fail a stricter check: what `disagreement_of` says of each.
    disagreement: str = ""

    @property
    def failures(self) -> list[Failure]:
        return [*self.members, *chain(*self.related)]


class Grouper:
    """Sorts failures into groups, first by their symptoms and then by the models that explain them."""

    def __init__(self, prober: Prober, passing: Sequence[Case], has_spec: bool) -> None:
        """Without a Spec, all that is known of a wrong value is that it is not the peer's."""
        self._prober, self._passing, self._has_spec = prober, passing, has_spec

    def groups(self, failures: Sequence[Failure]) -> list[Group]:
        by_size = sorted(failures, key=lambda failure: failure.case.values)
        unwritten = self._unwritten_in_one_call(by_size)
        by_size = [each for each in by_size if each.case not in unwritten]
        groups = list(self._by_symptom([each for each in by_size if not _is_unusual(each)]))
        if unwritten:
            alike = next((each for each in groups if each.members[0].finding.kind == "unwritten"), None)
            groups += [] if alike else [Group([], [UNWRITTEN])]
            (alike or groups[-1]).members.extend(unwritten.values())
        return [*groups, *self._by_symptom(self._join(list(filter(_is_unusual, by_size)), groups))]

    def _unwritten_in_one_call(self, failures: Sequence[Failure]) -> dict[Case, Failure]:
        """A large case is called only once, so what it leaves unwritten looks like wrong values."""
        prober = self._prober
        once = {
            each.case: each for each in failures if not each.case.repeat and each.finding.kind in OF_VALUES
        }
        case = next(iter(once), None)
        if not case or not prober.profile.takes_output or not prober.budget.affords(case.values, 8):
            return {}
        twice = prober.example(replace(case, repeat=True))
        return once if twice and twice.finding.kind == "unwritten" else {}

    def _join(self, unusual: Sequence[Failure], groups: Sequence[Group]) -> list[Failure]:
        """Add failures on a NaN or in an unusual form to the group of their fault. Return the others."""
        of_values = [each for each in groups if each.members[0].finding.kind in NUMERIC]
        of_values.sort(key=lambda group: (not group.model, -len(group.members)))
        by_kind: dict[str, list[Failure]] = defaultdict(list)
        for failure in unusual:
            by_kind[failure.finding.kind].append(failure)
        rest: list[Failure] = []
        for alike in by_kind.values():
            with self._prober.budget.share(0.3):
                tried = spread(alike[::-1], TRIED_TO_JOIN)
                votes = [(sum(self._belongs(each, group) for each in tried), group) for group in of_values]
            group = next((group for count, group in votes if 2 * count > len(tried)), None)
            (group.members if group else rest).extend(alike)
        return rest

    def _belongs(self, failure: Failure, group: Group) -> bool:
        prober, twin = self._prober, _plain_twin(failure.case)
        if not twin or not prober.budget.affords(failure.case.values, 4):
            return False
        example = prober.example(failure.case)
        if not example or example.output is None:
            return False
        if group.model and patch_of(prober, example).passes_under(group.model):
            return True
        # The NaN or the form is to blame if the NaN is all over, or if the ordinary call is right.
        is_flooded = example.output.size > 16 and np.isfinite(example.output).mean() < 0.1
        ordinary = prober.example(twin) if prober.takes(twin) and not is_flooded else None
        if not ordinary or ordinary.output is None:
            return False
        return not group.model or patch_of(prober, ordinary).is_explained_by(group.model)

    def _by_symptom(self, failures: Sequence[Failure]) -> Iterator[Group]:
        by_symptom: dict[Symptom, list[Failure]] = defaultdict(list)
        for failure in failures:
            by_symptom[call_faults.symptom(failure.finding)].append(failure)
        for members in by_symptom.values():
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
            yield Group(members, [VARIES], has_condition=False)
            return
        with self._prober.sampling_repeats(True):
            groups = list(self._groups_of(members))
        yield from (group._replace(in_repeat=True) for group in groups)

    def _groups_of(self, members: list[Failure]) -> Iterator[Group]:
        prober, case, finding = self._prober, members[0].case, members[0].finding
        if finding.kind == "memory" and call_faults.runs_alone(prober, case):
            yield Group(members, [LEAK], has_condition=False)
        elif finding.kind in NUMERIC and case.operator == Resize.name:
            yield from self._wrong_values(members)
        else:
            yield Group(members, self._of_other_call(members))

    def _of_other_call(self, members: list[Failure]) -> list[Statement]:
        """Explain a call that gave no values, or the values of another operator."""
        prober, case, finding = self._prober, members[0].case, members[0].finding
        kind = call_faults.symptom(finding).kind
        if kind == "value":
            samples = list(prober.samples(affordable([each.case for each in members], 20)))
            if found := fault_behind(prober, members, samples):
                return [found]
        is_plain = any(each.case.is_plain for each in members)
        label = f"conduct:{kind}" if is_plain else f"contract:{case.operator}-{kind}"
        statements = [call_faults.what_happens([each.finding for each in members], label)]
        if kind == "not-refused":
            forms = list(dict.fromkeys(each.case.form for each in members))
            statements.append(Statement("", "forms", {"forms": forms}))
        return statements

    def _wrong_values(self, members: list[Failure]) -> Iterator[Group]:
        prober = self._prober
        if not self._has_spec:
            yield Group(members, [])
            return
        if not prober.check.policy.is_derived:
            with prober.budget.share(0.4):
                members, disagreements = part_disagreements(prober, members)
            for kind, some, statement in disagreements:
                yield Group(some, [statement], has_condition=False, disagreement=kind)
        groups: list[Group] = []
        for _ in range(MOST_MODELS):
            with prober.budget.share(0.9):
                examples, called = failing_again(prober, members) if members else ([], 0)
                found = (
                    modelled(prober, members, examples, self._passing) if 2 * len(examples) > called else None
                )
            if not found:
                break
            # One fault may take a slightly different form on some cases, as weights that are mended or not.
            if same := next((each for each in groups if _is_about(each, found.model)), None):
                same.members.extend(found.members)
            else:
                has_condition = not found.holds_throughout
                groups.append(
                    Group(found.members, found.statements, found.model, has_condition=has_condition)
                )
            explained = {each.case for each in found.members}
            members = [each for each in members if each.case not in explained]
        if members and groups and self._are_in_part(members, groups[0]):
            groups[0].members.extend(members)
        elif members and groups and _are_stragglers(members, groups[0]):
            groups[0].members.extend(members)
            groups[0].statements.append(Statement("", "stragglers"))
        elif members:
            groups.append(Group(members, [], other_models=tuple(each.model for each in groups if each.model)))
        yield from groups

    def _are_in_part(self, rest: Sequence[Failure], group: Group) -> bool:
        """Whether the failures that a model leaves have its fault in some values, and none in the others."""
        examples, _ = failing_again(self._prober, rest)
        model = group.model
        return bool(
            model and examples and all(patch_of(self._prober, each).errs_only_as(model) for each in examples)
        )


def _is_about(group: Group, model: Model) -> bool:
    return group.model is not None and group.model.statement == model.statement


def _are_stragglers(rest: Sequence[Failure], group: Group) -> bool:
    """Whether a few failures that a model of rounding leaves are too slight to show another fault."""
    is_of_rounding = group.model is not None and group.model.statement.label.startswith("arithmetic:")
    usual = float(np.quantile([_excess(each) for each in group.members], 0.9))
    are_few = len(rest) <= FEW_STRAGGLERS * len(group.members)
    return is_of_rounding and are_few and max(map(_excess, rest)) <= min(usual, SLIGHT)


def _excess(failure: Failure) -> float:
    """Return the error in bounds. A flat image has none, and is allowed half a level."""
    return failure.finding.error / (failure.finding.bound or 0.5)


def _plain_twin(case: Case) -> Case | None:
    """For a resize of a NaN, or in an unusual form, return the ordinary call."""
    twin = replace(case, content="noise", form="")
    return twin if twin.is_plain and not case.is_plain else None


def _is_unusual(failure: Failure) -> bool:
    return failure.finding.kind in OF_VALUES and _plain_twin(failure.case) is not None
