"""Parting wrong values into those that a model explains, and the rest."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from statistics import median
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ....conformance.cases.case import Case
from ....conformance.results.records import Failure
from ....reference import parse_layout
from ...probe.prober import Example, Prober, Sample
from ...probe.statements import Statement
from ..choosing import LARGEST_PROBE, affordable, clearest, spread
from ..conditions.moves import has_free_lengths, with_lengths
from ..conditions.survey import of_the_run
from ..indices import axis_names, worst_place
from ..measuring import regions
from ..measuring.errors import Errors, errors_of
from ..measuring.impulses import measurements
from ..measuring.passes import in_one_pass
from ..measuring.values import row_pitch
from ..sorting import sort_failures
from .model import Model, Patch
from .other_specs import change_count, identified_by_calls, identified_in
from .search import LEAST_VALUES, Match, best_match, known_fault

SAMPLES, PASSING_SAMPLES, TURNED_SAMPLES = 12, 30, 6
# Probes of `identify`'s own choosing can show a fault only if this share of the cases do.
WIDESPREAD = 0.45
# A Spec has too many free numbers to be fitted to fewer failures than this.
LEAST_FOR_A_FIT = 12
# A model that reproduces this share of the examples ends the search.
MOST_EXAMPLES = 0.7
# A model that has this share of an error in common with it, and does not explain it, is not quite right.
NEAR_MISS = 0.5
NO_SPEC = ("weights:sum", "weights:dropped", "weights:swapped", "weights:neg", "values:not-linear")
MOST_AGAINST = 0.05
# Failures are parted only if so many have been tried.
LEAST_TRIED = 20


class Modelled(NamedTuple):
    """The failures that a model explains, and the statements of it."""

    model: Model
    members: list[Failure]
    statements: list[Statement]
    # False if some passing cases lack the error that it predicts, so that it has a condition.
    holds_throughout: bool


def patch_of(prober: Prober, example: Example) -> Patch:
    return Patch(prober, example.sample, worst_place(example.case, example.finding))


def has_fault_of(prober: Prober, model: Model, sample: Sample) -> bool:
    """Whether an output has a model's errors, be they within bounds or not."""
    patch = Patch(prober, sample)
    return patch.error.differing >= LEAST_VALUES and patch.is_reproduced_by(model)


def failing_again(prober: Prober, members: Sequence[Failure]) -> tuple[list[Example], int]:
    """Call some failures again, the clearest first. Return those that fail, and how many were called."""
    cases = [each.case for each in members]
    some = affordable(cases, SAMPLES - 3)
    chosen = [*clearest([case for case in cases if case.values <= some[-1].values], 3), *some]
    examples: list[Example] = []
    called = 0
    for case in dict.fromkeys(chosen):
        if prober.budget.affords(case.values, 2 + 6 * bool(examples)):
            example, called = prober.example(case), called + 1
            examples += [example] if example and example.output is not None else []
    return examples, called


def modelled(
    prober: Prober, members: Sequence[Failure], examples: Sequence[Example], passing: Sequence[Case]
) -> Modelled | None:
    """Find a model of the `examples` that holds for fresh outputs too, and the failures that it explains."""

    def likeliest_first() -> Iterator[tuple[Match, list[Statement]]]:
        of_some = []
        for match, where in _matches(prober, members, examples, len(passing)):
            if match and len(match.patches) >= MOST_EXAMPLES * len(examples):
                yield match, where
            elif match:
                of_some.append((match, where))
        yield from sorted(of_some, key=lambda pair: -len(pair[0].patches))

    for match, where in likeliest_first():
        found = _holds_afresh(prober, match) and _with_members(
            prober, _on_its_axes(prober, match), members, passing
        )
        if found:
            return found._replace(statements=[*where, *found.statements])
    return None


def _matches(
    prober: Prober, members: Sequence[Failure], examples: Sequence[Example], passing: int
) -> Iterator[tuple[Match | None, list[Statement]]]:
    """Yield the best model of each search, the cheapest search first, with the region that it is about."""
    spec, patches = prober.profile.spec, [patch_of(prober, each) for each in examples]
    with prober.budget.share(0.4):
        match = known_fault(prober, patches)
    yield match, []
    small = [each for each in examples if each.case.values <= LARGEST_PROBE]
    errors = list(filter(None, (errors_of(prober, each) for each in small)))
    found = regions.regions_of(errors, members, spec) if len(errors) > 1 else []
    candidates: Iterable[list[regions.Region]] = [found]
    if not found and len(errors) > 1 and not patches[0].limits.eps:
        candidates = _regions_of_rounding(prober, small)
    for region in filter(None, candidates):
        with prober.budget.share(0.25):
            match = known_fault(prober, patches, partial(regions.mask_of, region, spec))
        yield match, [regions.statement_of(region, len(errors))]
    # Another Spec, if it is none of the listed ones, moves a good part of the values.
    is_spread = errors and median(each.wrong.mean() for each in errors) > 0.05
    if (
        is_spread
        and len(members) >= LEAST_FOR_A_FIT
        and all(each.axis == "C" for each in found)
        and _may_be_a_spec(prober, errors)
    ):
        with prober.budget.share(0.7):
            if prober.executor.is_live and len(members) >= WIDESPREAD * (len(members) + passing):
                models = identified_by_calls(prober)
            else:
                models = identified_in(
                    prober,
                    [each.sample for each in small[:3] if each.case.values <= LARGEST_PROBE // 10],
                )
        yield best_match(prober, models, patches), []


def _regions_of_rounding(prober: Prober, examples: Sequence[Example]) -> Iterator[list[regions.Region]]:
    """A fault of rounding leaves most values within bounds. Only a model can confirm these regions."""
    alone = (list(prober.samples(some)) for some in in_one_pass(prober, [each.case for each in examples]))
    tried = []
    for samples in chain([[each.sample for each in examples]], alone):
        wholes = [Patch(prober, each, is_whole=True) for each in samples]
        slight = [Errors(each.case, each.got, each.got, each.exact, each.departures()) for each in wholes]
        slight = [each for each in slight if each.wrong.any()]
        found = regions.regions_of(slight, [], prober.profile.spec) if len(slight) > 1 else []
        if found not in tried:
            tried.append(found)
            yield found


def _may_be_a_spec(prober: Prober, errors: Sequence[Errors]) -> bool:
    """Rule out by measurement what no Spec does, since a search that finds nothing is the longest."""
    if not prober.executor.is_live or not errors[0].case.is_plain:
        return prober.budget.has_calls
    with prober.budget.share(0.3):
        labels = [each.label for each in measurements(prober, errors[:1])]
    is_ruled_out = any(label.startswith(NO_SPEC) for label in labels) or row_pitch(prober, errors[0])
    return prober.budget.has_calls and not is_ruled_out


def _holds_afresh(prober: Prober, match: Match) -> bool:
    """Test a model on inputs that it was not chosen for. Turning an image keeps its kind of content."""
    if not prober.executor.is_live:
        return len(match.patches) > 2
    if match.model.is_of_tables and len(_changes_of_length(match)) < 2:
        return False  # between one pair of lengths, unlike faults may give the same taps
    verdicts: list[bool] = []
    for patch in match.patches[:3]:
        case, source, _ = patch.sample
        axes = parse_layout(case.layout).spatial
        if verdicts and not prober.budget.affords(case.values, 8):
            break
        example = prober.example(case, np.roll(np.flip(source, axes), 1, axes[-1]))
        if example and example.output is not None:
            verdicts.append(patch_of(prober, example).is_explained_by(match.model))
    return bool(verdicts) and all(verdicts)


def _changes_of_length(match: Match) -> set[tuple[int, int]]:
    """Return the lengths between which the outputs of a match show its model."""
    return {
        (n, m)
        for case in (each.case for each in match.patches)
        for name, n, m in zip(axis_names(case)[1:-1], case.source, case.size, strict=True)
        if match.model.applies_to(name, n, m)
    }


def _on_its_axes(prober: Prober, match: Match) -> Match:
    """Exchange the axes of some cases, since the run may have had a long one in only one direction."""
    model = match.model
    cases = [each.case for each in match.patches if len(each.case.size) > 1 and has_free_lengths(each.case)]
    if model.axes or not model.is_of_tables or not prober.executor.is_live:
        return match
    turned = (
        with_lengths(case, case.source[::-1], case.size[::-1], prober.profile.spec)
        for case in cases[:TURNED_SAMPLES]
        if case.values <= LARGEST_PROBE and not (case.scale or case.window)
    )
    others = [
        Patch(prober, each)
        for each in prober.samples([each for each in turned if each and prober.takes(each)])
    ]
    for axes in axis_names(cases[0])[1:-1] if any(each.contradicts(model) for each in others) else "":
        narrower = model._replace(axes=axes)
        if all(each.is_reproduced_by(narrower) for each in match.patches) and not any(
            each.contradicts(narrower) for each in others
        ):
            return match._replace(model=narrower, rivals=[each._replace(axes=axes) for each in match.rivals])
    return match


def _with_members(
    prober: Prober, match: Match, members: Sequence[Failure], passing: Sequence[Case]
) -> Modelled | None:
    model, rivals = match.model, list(match.rivals)

    def kind_of(failure: Failure, sample: Sample) -> str:
        patch = Patch(prober, sample, worst_place(failure.case, failure.finding))
        kind = (
            "passes"
            if patch.passes_under(model)
            else "explained"
            if patch.is_explained_by(model)
            else "other"
        )
        if kind == "other":
            left = patch.misfit(model)
            is_beside_the_point = left.power <= 1.05 * patch.error.power and not left.overlap > NEAR_MISS
            return "unaffected" if is_beside_the_point else kind
        rivals[:] = [each for each in rivals if patch.is_explained_by(each)]
        passed.append(kind == "passes" and model.is_another_spec)
        return "explained"

    passed: list[bool] = []
    with prober.budget.share(0.6):
        kinds, tried = sort_failures(prober, members, kind_of)
    explained, against = kinds["explained"], kinds["other"]
    # A model that the other failures contradict may only coincide with their fault on some cases.
    is_other_dtype = not {each.case.dtype for each in explained} & {each.case.dtype for each in against}
    if len(against) > MOST_AGAINST * len(explained) * (not model.is_fitted) and not is_other_dtype:
        return None
    if not explained or (len(explained) < len(members) and tried.total() < min(len(members), LEAST_TRIED)):
        return None
    small = [case for case in passing if case.is_plain and case.values <= LARGEST_PROBE // 10]
    others = [Patch(prober, sample) for sample in prober.samples(spread(small, PASSING_SAMPLES))]
    contradicted = sum(each.contradicts(model) for each in others)
    rivals = [rival for rival in rivals if sum(each.contradicts(rival) for each in others) <= contradicted]
    count = len(of_the_run(explained))
    statements = reproduction(prober, model, rivals, sum(passed), tried["explained"], count)
    return Modelled(model, explained, statements, contradicted <= 0.05 * len(others))


def reproduction(
    prober: Prober, model: Model, rivals: Sequence[Model], passed: int, tried: int, count: int
) -> list[Statement]:
    """State a model of `count` failures. It explains all that were `tried`, and some have `passed`."""
    changes = change_count(prober.profile.spec, model.spec) if model.spec and model.is_another_spec else 0
    facts = {"model": _stated(model), "changes": changes, "passed": passed, "tried": tried, "count": count}
    tie = [Statement("", "rivals", {"rivals": list(map(_stated, rivals))})] if rivals else []
    return [Statement(model.statement.label, "reproduced", facts), *tie]


def _stated(model: Model) -> Statement:
    """Return a model's statement, with the axes that it is about."""
    facts = {"axes": model.axes, "model": model.statement, "in_region": model.region is not None}
    return replace(model.statement, topic="on-axes", facts=facts)
