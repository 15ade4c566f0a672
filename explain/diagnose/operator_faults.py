"""Why the values of an operator other than a resize are wrong. `_SUSPECTS` has each operator's own causes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from ...conformance.judge.sample import Array, along
from ...conformance.operators.gradient import Gradient, exact_gradient
from ...conformance.operators.grid import AffineGrid
from ...conformance.results.records import Failure
from ...reference import Spec, parse_layout
from .. import specs
from ..probe.prober import Prober, Sample
from ..probe.statements import Statement
from .disagreements import by_rounding
from .models.other_specs import change_count, library_specs, spec_model


class _Convention(NamedTuple):
    """Another way to understand a result: under another Spec, or rearranged."""

    spec: Spec
    statement: Statement
    rearranged: Callable[[Sample], Sample] = lambda sample: sample


class _Suspects(NamedTuple):
    """The causes to try for one operator: the conventions, and then a measurement."""

    conventions: Callable[[Prober, Sequence[Sample]], Iterator[_Convention]]
    measure: Callable[[Prober, Sequence[Sample]], Statement | None] = lambda prober, failing: None
    # The cause of failures whose findings are all of one kind.
    by_kind: Mapping[str, Statement] = MappingProxyType({})


def fault_behind(prober: Prober, members: Sequence[Failure], samples: Sequence[Sample]) -> Statement | None:
    """Name the cause of some failures, from samples of them."""
    suspects = _SUSPECTS.get(members[0].case.operator, _Suspects(_other_specs))
    failing = [sample for sample in samples if not prober.passes(sample)]
    if not failing:
        if samples and not prober.check.policy.is_derived:
            return by_rounding(prober, members)
        kinds = {each.finding.kind for each in members}
        return suspects.by_kind.get(kinds.pop()) if len(kinds) == 1 else None
    for spec, statement, rearranged in suspects.conventions(prober, failing) if len(failing) > 1 else ():
        if prober.budget.has_calls and all(prober.passes(rearranged(each), spec) for each in failing):
            changes = max(change_count(prober.profile.spec, spec), 1)
            counts = {"passed": len(failing), "tried": len(failing), "count": len(members)}
            return Statement(statement.label, "reproduced", {"model": statement, "changes": changes} | counts)
    return suspects.measure(prober, failing)


def _other_specs(prober: Prober, failing: Sequence[Sample]) -> Iterator[_Convention]:
    """Yield the Specs that are one change away, and then every library's."""
    own = prober.profile.spec
    others = [*specs.neighbours(own, any(each.case.scale for each in failing)), *library_specs(own)]
    return (_Convention(spec, spec_model(prober.profile, spec).statement) for spec in dict.fromkeys(others))


def _lost_terms(prober: Prober, failing: Sequence[Sample]) -> Statement | None:
    if not any(sample.output.any() for sample in failing):
        return Statement("gradient:zero", "gradient-zero")
    totals, are_on_borders = [], []
    for sample in failing:
        problem = prober.problem(sample)
        exact = exact_gradient(problem)
        inside = np.abs(sample.output - exact) > 0.01 * np.abs(exact).max()
        for axis in problem.layout.spatial:
            inside = inside[along(axis, slice(1, -1))]
        if inside.size:
            are_on_borders.append(not inside.any())
        if sample.case.content == "noise":
            totals.append(float(sample.output.sum(dtype=float) / exact.sum()))
    if len(are_on_borders) > 2 and all(are_on_borders):
        return Statement("where:borders", "gradient-borders")
    if len(totals) > 2 and max(totals) < 1.001 and min(totals) < 0.98:
        return Statement("gradient:lost-terms", "lost-terms", {"share": min(totals)})
    if len(totals) > 2 and min(totals) > 0.999 and max(totals) > 1.02:
        return Statement("gradient:extra-terms", "extra-terms", {"share": max(totals)})
    return None


def _grid_conventions(prober: Prober, failing: Sequence[Sample]) -> Iterator[_Convention]:
    own = prober.profile.spec
    is_aligned = own.coords == "align_corners"
    other = own.changed(coords="half_pixel" if is_aligned else "align_corners")
    yield _Convention(other, Statement("grid:alignment", "grid-alignment", {"align_corners": not is_aligned}))
    yield _Convention(own, Statement("grid:output-order", "grid-output-order"), _with_output_reversed)
    yield _Convention(own, Statement("grid:input-order", "grid-input-order"), _with_theta_reversed)
    yield _Convention(own, Statement("grid:order", "grid-order"), _with_both_reversed)


def _with_both_reversed(sample: Sample) -> Sample:
    return _with_output_reversed(_with_theta_reversed(sample))


def _with_output_reversed(sample: Sample) -> Sample:
    return sample._replace(
        output=np.flip(sample.output, parse_layout(sample.case.layout).channel_axis).copy()
    )


def _with_theta_reversed(sample: Sample) -> Sample:
    theta: Array = sample.source
    return sample._replace(source=np.concatenate([theta[..., -2::-1], theta[..., -1:]], axis=-1))


_SUSPECTS = {
    Gradient.name: _Suspects(
        _other_specs, _lost_terms, by_kind={"tie": Statement("gradient:ties", "gradient-ties")}
    ),
    AffineGrid.name: _Suspects(_grid_conventions),
}
