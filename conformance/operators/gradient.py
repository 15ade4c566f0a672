"""The backward pass of a resize, which applies the transposed tap tables."""

from collections.abc import Sequence
from math import prod

import numpy as np
from msgspec.structs import replace

from ...backends.arithmetic import Arithmetic
from ...reference import AxisMap, Spec, Taps, apply_taps, build_taps
from ..judge.finding import Finding
from ..judge.fixed import against_exact
from ..judge.policies import Policy
from ..judge.strips import Array, Floats, ResizeSample, along
from ..judge.tolerance.ties import cell_taps, options_for
from ..judge.tolerance.uncertainty import drift_of, uncertain_weights


def judge_gradient(problem: ResizeSample, allowed: Sequence[Arithmetic], policy: Policy) -> Finding | None:
    """The problem's source is the gradient of the resize's output, and its maps are the resize's own."""
    expected = exact_gradient(problem)
    bound = np.max([_bound(problem, each) for each in allowed], axis=0) if policy.is_derived else None
    return against_exact(problem.output, expected, policy, bound)


def judge_ties(
    problem: ResizeSample, allowed: Sequence[Arithmetic], policy: Policy, chosen: list[Taps]
) -> Finding | None:
    """Against the tables that the backend's own forward pass has `chosen`, which leave no freedom."""
    expected = _backward(problem, problem.source, list(map(_matrix, chosen)))
    bound = np.max([_bound(problem, each, chosen) for each in allowed], axis=0)
    finding = against_exact(problem.output, expected, policy, bound)
    return finding and replace(
        finding, kind="tie", message=f"{finding.message}; its forward pass broke a tie otherwise"
    )


def exact_gradient(problem: ResizeSample) -> Floats:
    matrices = [_matrix(build_taps(problem.spec, each)) for each in problem.maps]
    return _backward(problem, problem.source, matrices)


def _matrix(taps: Taps) -> Floats:
    """A row for each output and a column for each source pixel, with the edge rule applied."""
    return apply_taps(np.eye(taps.source), [0], [taps])


def _backward(problem: ResizeSample, gradient: Array, matrices: Sequence[Floats]) -> Floats:
    axes = problem.layout.spatial
    if problem.spec.coords == "tf_crop_and_resize":  # what lies outside is a constant
        gradient = gradient.copy()
        for axis, lines in zip(axes, problem.filled_lines(), strict=True):
            gradient[along(axis, lines)] = 0
    tables = [Taps(len(each), np.zeros(each.shape[1], np.int64), each.T, "zero") for each in matrices]
    return apply_taps(gradient, axes, tables)


def _bound(problem: ResizeSample, arithmetic: Arithmetic, chosen: list[Taps] | None = None) -> Floats:
    """(|W|+U)ᵀ·|g| − |W|ᵀ·|g|. U holds the coordinates' errors too, since each output's is its own."""
    spec, magnitude = problem.spec, np.abs(problem.source)
    if problem.output.itemsize < 8:  # even a resize that only copies has sums in its gradient
        arithmetic = replace(arithmetic, sums="float32")
    exact = chosen or problem.exact_taps()
    # Every product that lands on a source pixel may be added to it in turn.
    terms = prod(
        int(_matrix(Taps(t.source, t.first, np.ones_like(t.weights), t.outside)).sum(axis=0).max())
        for t in exact
    )
    plain, widened = [], []
    for taps, each in zip(exact, problem.maps, strict=True):
        weights, _, both = uncertain_weights(taps, spec, each, arithmetic, terms + 1)
        others = [taps] if chosen else _moved(spec, each, taps, arithmetic)
        moves = (np.abs(_matrix(other) - _matrix(taps)) for other in others)
        plain.append(_matrix(weights))
        widened.append(_matrix(both) + np.max(list(moves), axis=0))
    return np.abs(_backward(problem, magnitude, widened) - _backward(problem, magnitude, plain))


def _moved(spec: Spec, axis_map: AxisMap, exact: Taps, arithmetic: Arithmetic) -> list[Taps]:
    """The tables that an error in the coordinates may give."""
    drift = drift_of(arithmetic)
    if spec.kernel in ("nearest", "box"):
        options = options_for(spec, axis_map, drift, exact)
        return [cell_taps(options.chosen(k), exact, spec) for k in range(len(options.start))]
    return [exact] if spec.kernel == "pool" else [drift.taps(spec, axis_map, sign) for sign in (1, -1)]
