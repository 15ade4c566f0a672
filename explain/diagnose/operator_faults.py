"""Why the values of a call that is no plain resize are wrong. `_SUSPECTS` has each operator's own causes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from ...backends import catalog
from ...conformance.judge.sample import Array, along
from ...conformance.operators.gradient import Gradient, exact_gradient
from ...conformance.operators.grid import AffineGrid
from ...conformance.operators.resize import Resize
from ...conformance.results.records import Failure
from ...reference import Spec, parse_layout
from .. import specs
from ..probe.error_parts import arithmetic_fault, exact_of
from ..probe.prober import Prober, Sample
from ..probe.statements import Statement
from .spec_mismatch import Hypothesis, best_hypothesis, retried

# Another fault may account for the rest.
LEAST_EXPLAINED = 0.7
Test = Callable[[Prober, Sequence[Sample]], Statement | None]


class _Suspects(NamedTuple):
    """The causes to try for one operator: some tests, then the conventions, then some more tests."""

    conventions: Callable[[Spec, Sequence[Sample]], Iterator[Hypothesis]]
    first: tuple[Test, ...] = ()
    last: tuple[Test, ...] = ()
    # The cause of failures whose findings are all of one kind.
    by_kind: Mapping[str, Statement] = MappingProxyType({})


def fault_behind(prober: Prober, members: Sequence[Failure], failing: Sequence[Sample]) -> Statement | None:
    """Name the cause of some failures, from samples of them that the derived policy does not accept."""
    suspects = _SUSPECTS.get(members[0].case.operator, _Suspects(_other_specs))
    if not failing:
        kinds = {each.finding.kind for each in members}
        return suspects.by_kind.get(kinds.pop()) if len(kinds) == 1 else None
    if fault := _first_fault(suspects.first, prober, failing):
        return fault
    candidates = suspects.conventions(prober.profile.spec, failing)
    if best := best_hypothesis(prober, candidates, failing, LEAST_EXPLAINED * len(failing)):
        hypothesis, passed = best
        return retried(prober.profile, hypothesis, passed, len(failing), len(members))
    return _first_fault(suspects.last, prober, failing)


def _first_fault(tests: Sequence[Test], prober: Prober, failing: Sequence[Sample]) -> Statement | None:
    return next(filter(None, (test(prober, failing) for test in tests)), None)


def _other_specs(own: Spec, failing: Sequence[Sample]) -> Iterator[Hypothesis]:
    """Yield the Specs that are one change away, and then every library's."""
    libraries = (each.spec for each in catalog.library_profiles() if not each.spec.crops)
    others = [*specs.neighbours(own, any(each.case.scale for each in failing))]
    others += [own.changed(**specs.changes(own, each)) for each in libraries]
    return (Hypothesis(spec) for spec in dict.fromkeys(others) if spec != own)


def truncation(prober: Prober, failing: Sequence[Sample]) -> Statement | None:
    """Test whether the outputs are the exact ones, rounded toward zero."""
    shortfalls = []
    for sample in failing:
        exact = np.abs(exact_of(prober, sample))
        eps = prober.problem(sample).dtype_range.eps
        unit = np.maximum(exact * eps, 1e-30) if eps else 1
        shortfalls.append(((exact - np.abs(sample.output)) / unit).ravel())
    ulps = np.concatenate(shortfalls)
    if ulps.clip(-1, 2).mean() > 0.1 and np.mean((ulps > -0.01) & (ulps < 1.01)) > 0.99:
        return arithmetic_fault("truncation", "truncates")
    return None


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


def _grid_conventions(own: Spec, failing: Sequence[Sample]) -> Iterator[Hypothesis]:
    is_aligned = own.coords == "align_corners"
    other = own.changed(coords="half_pixel" if is_aligned else "align_corners")
    yield Hypothesis(other, Statement("grid:alignment", "grid-alignment", {"align_corners": not is_aligned}))
    yield Hypothesis(own, Statement("grid:output-order", "grid-output-order"), _with_output_reversed)
    yield Hypothesis(own, Statement("grid:input-order", "grid-input-order"), _with_theta_reversed)
    yield Hypothesis(own, Statement("grid:order", "grid-order"), _with_both_reversed)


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
    Resize.name: _Suspects(_other_specs, first=(truncation,)),
    Gradient.name: _Suspects(
        _other_specs, last=(_lost_terms,), by_kind={"tie": Statement("gradient:ties", "gradient-ties")}
    ),
    AffineGrid.name: _Suspects(_grid_conventions),
}
