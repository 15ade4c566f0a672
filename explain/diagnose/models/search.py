"""Finding the model that reproduces some wrong outputs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ....conformance.cases.case import Case
from ....conformance.judge.sample import Flags
from ....reference import parse_layout
from ... import specs
from ...probe.prober import Prober
from .arithmetic import table_faults, value_faults
from .model import NEARLY_ALL, Misfit, Model, Patch, most_telling
from .other_specs import change_count, library_specs, spec_model, with_one_change_undone

# Every model is tried on one output. Those that leave under this share of its error are tried on the others.
PROMISING, MOST_PROMISING, MOST_IN_PART = 0.6, 6, 12
# So many wrong values must be reproduced, since a few can be by chance.
LEAST_VALUES = 6
MOST_SEEDS, MOST_RIVALS = 2, 3


class Match(NamedTuple):
    """A model, the outputs that it reproduces, and the other models that reproduce those as well."""

    model: Model
    patches: list[Patch]
    rivals: list[Model]


class _Score(NamedTuple):
    model: Model
    patches: list[Patch]
    # The mean share of the error's power that it leaves.
    left: float


def known_fault(
    prober: Prober, patches: Sequence[Patch], region: Callable[[Case], Flags] | None = None
) -> Match | None:
    """Try every listed fault, in the whole output or only in a region of it."""
    if sum(each.error.differing for each in patches) < LEAST_VALUES:
        return None
    matches = []
    for seed in _seeds(patches):
        whole = _misfits(prober, (model._replace(region=region) for model in _listed(prober, seed)), seed)
        match = best_match(prober, _promising(whole, seed), patches)
        if not match or len(match.patches) < len(patches):
            in_part = _promising(_misfits(prober, _on_some_axes(whole, seed), seed), seed)
            rivals = [match.model, *match.rivals] if match else []
            match = best_match(prober, [*rivals, *in_part], patches) if in_part else match
        if match:
            matches.append(match)
            if 2 * len(match.patches) > len(patches):
                break
    return max(matches, key=lambda each: len(each.patches), default=None)


def _seeds(patches: Sequence[Patch]) -> list[Patch]:
    """Choose the most telling output, and one that goes the other way or has other content."""
    seeds: dict[tuple[bool, bool], Patch] = {}
    for patch in most_telling([each for each in patches if each.error.differing]):
        case = patch.case
        seeds.setdefault((case.size > case.source, case.content.startswith("flat")), patch)
    return list(seeds.values())[:MOST_SEEDS]


def _listed(prober: Prober, seed: Patch) -> Iterator[Model]:
    """Yield the models, the plainest first."""
    profile = prober.profile
    others = [*specs.neighbours(profile.spec, bool(seed.case.scale)), *library_specs(profile.spec)]
    yield from value_faults(seed, profile.spec)
    yield from (spec_model(profile, each) for each in dict.fromkeys(others))
    yield from table_faults()


def _misfits(prober: Prober, models: Iterable[Model], seed: Patch) -> list[tuple[Misfit, Model]]:
    # A fault in the last rounding is as large as the gap between two orders of passes, so each is tried.
    found = [
        (seed.misfit(each, roughly=not (each.result and seed.is_slightly_wrong)), each)
        for each in models
        if prober.budget.has_calls
    ]
    return sorted(found, key=lambda pair: pair[0].power)


def _promising(misfits: Sequence[tuple[Misfit, Model]], seed: Patch) -> list[Model]:
    """Return the models that come near one output, and not much less near than the best."""
    error = seed.error.power
    most = min(PROMISING * error, 4 * misfits[0][0].power + NEARLY_ALL * error) if misfits else 0
    return [model for misfit, model in misfits[:MOST_PROMISING] if misfit.power < most]


def _on_some_axes(misfits: Sequence[tuple[Misfit, Model]], seed: Patch) -> list[Model]:
    """A fault of one axis is a part of the same fault on all, so it is sought among those that overlap."""
    of_tables = [model for misfit, model in misfits if misfit.overlap > PROMISING and model.is_of_tables]
    names = parse_layout(seed.case.layout).spatial_names
    choices = [*(names if len(names) > 1 else ()), "grows", "shrinks"]
    return [model._replace(axes=axes) for model in of_tables[:MOST_IN_PART] for axes in choices]


def best_match(prober: Prober, models: Iterable[Model], patches: Sequence[Patch]) -> Match | None:
    """Choose the model that reproduces most outputs, then one that is far nearer, then the plainest."""
    scores = [score for model in models if (score := _score(model, patches))]
    if not scores:
        return None
    most = max(len(each.patches) for each in scores)
    leaders = [each for each in scores if len(each.patches) == most]
    nearest = min(each.left for each in leaders)
    leaders = [_simplified(prober, each, patches) for each in leaders if each.left <= 2 * nearest + 1e-6]
    leaders.sort(key=lambda each: _complexity(prober, each.model))
    best = leaders[0]
    equals = (
        each.model for each in leaders if _complexity(prober, each.model) == _complexity(prober, best.model)
    )
    rivals = {repr(model.statement): model for model in equals if model.statement != best.model.statement}
    return Match(best.model, best.patches, list(rivals.values())[:MOST_RIVALS])


def _score(model: Model, patches: Sequence[Patch]) -> _Score | None:
    reproduced = [each for each in patches if each.is_reproduced_by(model)]
    if sum(each.error.differing for each in reproduced) < LEAST_VALUES:
        return None
    left = sum(each.misfit(model).power / each.error.power for each in reproduced) / len(reproduced)
    return _Score(model, reproduced, left)


def _complexity(prober: Prober, model: Model) -> tuple[int, int]:
    steps = sum(each is not None for each in (model.source, model.between, model.result))
    changes = change_count(prober.profile.spec, model.spec) if model.spec else 0
    return len(model.axes[:2]), max(steps + changes, 1) + model.is_fitted


def _simplified(prober: Prober, score: _Score, patches: Sequence[Patch]) -> _Score:
    """Undo each change of Spec that these outputs do not call for."""
    own, model = prober.profile.spec, score.model
    if not model.spec or model.result or change_count(own, model.spec) < 2:
        return score
    for spec in with_one_change_undone(own, model.spec):
        if change_count(own, spec) < change_count(own, model.spec):
            simpler = _score(
                model._replace(statement=spec_model(prober.profile, spec).statement, spec=spec), patches
            )
            if (
                simpler
                and len(simpler.patches) >= len(score.patches)
                and simpler.left <= 2 * score.left + 1e-6
            ):
                return _simplified(prober, simpler, patches)
    return score
