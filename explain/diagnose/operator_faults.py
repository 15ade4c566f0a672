"""Why a gradient, a grid or a resize of an unusual dtype is wrong."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace as changed
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ...backends import catalog
from ...backends.declaration import RESIZE
from ...conformance.judge.strips import Array, along
from ...conformance.operators.gradient import Gradient, exact_gradient
from ...conformance.operators.grid import AffineGrid
from ...conformance.operators.registry import operator_of
from ...conformance.plan.chunks import DERIVED
from ...reference import InputError, Spec, parse_layout
from .. import specs
from ..probe.error_parts import Fault, exact_of
from ..probe.prober import Prober, Sample
from .spec_mismatch import statement

# Another fault may account for the rest.
LEAST_EXPLAINED = 0.7


class Reading(NamedTuple):
    """Another way to understand an output: under another Spec, or rearranged."""

    spec: Spec
    label: str = ""
    words: str = ""
    rearranged: Callable[[Sample], Sample] = lambda sample: sample


def fault_behind(prober: Prober, samples: Sequence[Sample], count: int) -> Fault | None:
    """From some samples of `count` failures."""
    if not (failing := [each for each in samples if not _passes(prober, each, Reading(prober.profile.spec))]):
        return None
    operator = failing[0].case.operator
    if operator == RESIZE and (fault := _truncation(prober, failing)):
        return fault
    return _convention(prober, failing, count) or (
        _lost_terms(prober, failing) if operator == Gradient.name else None
    )


def _convention(prober: Prober, failing: Sequence[Sample], count: int) -> Fault | None:
    own, least, best = prober.profile.spec, LEAST_EXPLAINED * len(failing), None
    for reading in (
        _grid_readings(own) if failing[0].case.operator == AffineGrid.name else _other_specs(own, failing)
    ):
        passed = len(failing)
        for sample in failing:
            if passed < least or not prober.has_time:
                break
            passed -= not _passes(prober, sample, reading)
        else:
            if passed >= least:
                least, best = passed + 1, (reading, passed)
    if not best:
        return None
    reading, passed = best
    label, words, outcome = statement(prober.profile, reading.spec, passed, count)
    outcome = (
        outcome
        if passed == len(failing)
        else f"That explains {passed} of {len(failing)} that were tried again."
    )
    return Fault(reading.label or label, f"{reading.words or words} {outcome}")


def _passes(prober: Prober, sample: Sample, reading: Reading) -> bool:
    try:
        return (
            not operator_of(sample.case)
            .judge(replace(prober.profile, spec=reading.spec), DERIVED.policy, reading.rearranged(sample))
            .finding
        )
    except InputError:
        return False


def _other_specs(own: Spec, failing: Sequence[Sample]) -> Iterator[Reading]:
    """Those one change away, and then every library's."""
    libraries = (each.spec for each in catalog.library_profiles() if not each.spec.roi)
    others = [*specs.neighbours(own, any(each.case.scale for each in failing))]
    others += [changed(own, **specs.changes(own, each)) for each in libraries]
    return (Reading(spec) for spec in dict.fromkeys(others) if spec != own)


def _truncation(prober: Prober, failing: Sequence[Sample]) -> Fault | None:
    shortfalls = []
    for sample in failing:
        exact, eps = np.abs(exact_of(prober, sample)), prober.problem(sample).dtype_range.eps
        shortfalls.append(
            ((exact - np.abs(sample.output)) / np.maximum(exact * eps, 1e-30 if eps else 1)).ravel()
        )
    ulps = np.concatenate(shortfalls)
    if ulps.clip(-1, 2).mean() > 0.1 and np.mean((ulps > -0.01) & (ulps < 1.01)) > 0.99:
        return Fault("arithmetic:truncation", "It rounds toward zero. Round to nearest.")
    return None


def _lost_terms(prober: Prober, failing: Sequence[Sample]) -> Fault | None:
    if not any(sample.output.any() for sample in failing):
        return Fault("gradient:zero", "It is all zeros.")
    totals, are_on_borders = [], []
    for sample in failing:
        problem = prober.problem(sample)
        exact = exact_gradient(problem)
        inside = np.abs(sample.output - exact) > 0.01 * np.abs(exact).max()
        for axis in problem.layout.spatial:
            inside = inside[along(axis, slice(1, -1))]
        are_on_borders += [not inside.any()] * bool(inside.size)
        totals += [sample.output.sum(dtype=float) / exact.sum()] * (sample.case.content == "noise")
    if len(are_on_borders) > 2 and all(are_on_borders):
        return Fault(
            "where:borders", "Only the outermost pixels are wrong, as when taps beyond the edge are left out."
        )
    if len(totals) > 2 and max(totals) < 1.001 and (least := min(totals)) < 0.98:
        words = f"Terms are lost, as when they are assigned: as little as {least:.0%} of the sum arrives."
        return Fault("gradient:lost-terms", words)
    if len(totals) > 2 and min(totals) > 0.999 and (most := max(totals)) > 1.02:
        words = f"Terms are doubled, or not normalised: up to {most:.3g} times the sum arrives."
        return Fault("gradient:extra-terms", words)
    return None


def _grid_readings(own: Spec) -> Iterator[Reading]:
    is_aligned = own.coords == "align_corners"
    other = changed(own, coords="half_pixel" if is_aligned else "align_corners")
    yield Reading(other, "grid:alignment", f"It computes the grid for align_corners={not is_aligned}.")
    words = "It lists each point's coordinates in the opposite order. x is due first."
    yield Reading(own, "grid:output-order", words, _with_output_reversed)
    words = "It multiplies theta by the axes in the opposite order. x is due first."
    yield Reading(own, "grid:input-order", words, _with_theta_reversed)
    words = "It takes the axes in the opposite order, in theta and in the result. x is due first."
    yield Reading(own, "grid:order", words, lambda each: _with_output_reversed(_with_theta_reversed(each)))


def _with_output_reversed(sample: Sample) -> Sample:
    return sample._replace(
        output=np.flip(sample.output, parse_layout(sample.case.layout).channel_axis).copy()
    )


def _with_theta_reversed(sample: Sample) -> Sample:
    theta: Array = sample.source
    return sample._replace(source=np.concatenate([theta[..., -2::-1], theta[..., -1:]], axis=-1))
