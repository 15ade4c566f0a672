"""The backward pass of a resize, which applies the transposed tap tables."""

from collections.abc import Sequence
from math import prod

import numpy as np
from msgspec.structs import replace

from ...backends import bfloat16
from ...backends.arithmetic import Arithmetic
from ...backends.declaration import RESIZE, Profile
from ...reference import AxisMap, InputError, Spec, Taps, apply_taps
from ...reference.weights.prefilters import folded
from ..cases.case import Case
from ..cases.inputs import make_image
from ..judge.bounds import RECURSION_ERROR
from ..judge.derived import chosen_taps
from ..judge.finding import Finding, Verdict, as_unlike_forward_pass
from ..judge.fixed import against_exact
from ..judge.policies import Policy
from ..judge.sample import Array, Floats, ResizeSample
from ..judge.stages import stages_of
from ..judge.tolerance.ties import cell_taps, has_ties, options_for, shorter_blurs, tie_options
from ..judge.tolerance.uncertainty import drift_of, moves_smoothly
from ..judge.tolerance.weight_errors import prefilter_errors, uncertain_weights
from .bounded import BoundedOperator
from .protocol import Sample
from .resize import resize_sample

# The tables are transposed as dense matrices.
MAX_LENGTH = 4096


class Gradient(BoundedOperator):
    """A case describes the forward pass, so the input has its `size` and the result its `source`."""

    name = "gradient"
    # On a GPU, the terms are added atomically, in whatever order they come.
    may_vary = True

    def complete(self, case: Case) -> Case:
        if max(case.source + case.size) > MAX_LENGTH:
            raise InputError(f"{case.id} is past the limit of {MAX_LENGTH:,} on a gradient's lengths.")
        return case

    def input(self, case: Case, spec: Spec) -> Array:
        if spec.has_alpha or spec.has_transfer:
            field = "premultiply_alpha" if spec.has_alpha else "transfer"
            raise InputError(
                f"{case.id}: with {field}, a resize is not linear, so its gradient depends on the image and "
                f"cannot be judged. Gate the gradient under a Spec without {field}."
            )
        return make_image(case, spec, case.size)

    def size_argument(self, case: Case) -> tuple[int, ...]:
        return case.source

    def input_shape(self, case: Case) -> tuple[int, ...]:
        return super().output_shape(case)

    def output_shape(self, case: Case) -> tuple[int, ...]:
        return case.shape

    def companion(self, profile: Profile, case: Case) -> Case | None:
        """A tie may go either way, but a gradient must take it the way that the forward pass did."""
        geometry = self._sample(profile, case, np.empty(0))
        if not tie_options(geometry, profile.arithmetic[case.dtype]):
            return None
        return replace(case, operator=RESIZE, content="wide")

    def expected(self, profile: Profile, case: Case, source: Array) -> Floats:
        return exact_gradient(self._sample(profile, case, source))

    def bound(self, profile: Profile, case: Case, source: Array) -> Floats:
        return _largest_bound(self._sample(profile, case, source), profile.arithmetic[case.result_dtype])

    def judge(
        self, profile: Profile, policy: Policy, sample: Sample, companion: Sample | None = None
    ) -> Verdict:
        verdict = super().judge(profile, policy, sample)
        if verdict.finding or not companion or not policy.is_derived:
            return verdict
        allowed = profile.arithmetic[sample.case.dtype]
        if chosen := chosen_taps(resize_sample(profile, *companion), allowed):
            return Verdict(_judge_ties(resize_sample(profile, *sample), allowed, policy, chosen))
        return verdict

    def _sample(self, profile: Profile, case: Case, source: Array) -> ResizeSample:
        """Only the output's dtype matters here."""
        return resize_sample(profile, case, source, np.empty(0, bfloat16.array_dtype(case.result_dtype)))


def _judge_ties(
    sample: ResizeSample, allowed: Sequence[Arithmetic], policy: Policy, chosen: list[Taps]
) -> Finding | None:
    """Judge by the tables that the backend's own forward pass has `chosen`, which leave no freedom."""
    expected = exact_gradient(sample, chosen)
    finding = against_exact(sample.output, expected, policy, _largest_bound(sample, allowed, chosen))
    return finding and as_unlike_forward_pass(finding)


def _largest_bound(
    sample: ResizeSample, allowed: Sequence[Arithmetic], chosen: list[Taps] | None = None
) -> Floats:
    bound: Floats = np.max([_bound(sample, each, chosen) for each in allowed], axis=0)
    for other in shorter_blurs(sample, allowed):
        bound = np.maximum(bound, _largest_bound(other, allowed, chosen) + _gap(sample, other, chosen))
    return bound


def _gap(one: ResizeSample, other: ResizeSample, chosen: list[Taps] | None) -> Floats:
    return np.abs(exact_gradient(one, chosen) - exact_gradient(other, chosen))


def exact_gradient(sample: ResizeSample, chosen: list[Taps] | None = None) -> Floats:
    """Apply the transposed tables. `chosen` ones take the place of the kernel's."""
    tables = zip(sample.maps, chosen or sample.exact_taps(), strict=True)
    matrices = [_matrix(folded(sample.spec.on(each), each, taps)) for each, taps in tables]
    return _backward(sample, sample.source, matrices)


def _matrix(taps: Taps) -> Floats:
    """A row for each output and a column for each source pixel, with the edge rule applied."""
    return apply_taps(np.eye(taps.source), [0], [taps])


def _backward(sample: ResizeSample, gradient: Array, matrices: Sequence[Floats]) -> Floats:
    axes = sample.layout.spatial
    for stage in stages_of(sample.spec):  # no gradient flows from an output that is a constant
        gradient = gradient.copy()
        stage.clear_constants(sample, gradient, None)
    tables = [Taps(len(each), np.zeros(each.shape[1], np.int64), each.T, "zero") for each in matrices]
    return apply_taps(gradient, axes, tables)


def _bound(sample: ResizeSample, arithmetic: Arithmetic, chosen: list[Taps] | None = None) -> Floats:
    """(|W|+U)ᵀ·|g| − |W|ᵀ·|g|. U holds the coordinates' errors too, since each output's is its own."""
    spec, magnitude = sample.spec, np.abs(sample.source)
    if sample.output.itemsize < 8:  # even a resize that only copies has sums in its gradient
        arithmetic = replace(arithmetic, sums="float32")
    exact = chosen or sample.exact_taps()
    steps = [folded(spec.on(each), each, taps) for each, taps in zip(sample.maps, exact, strict=True)]
    # Every product that lands on a source pixel may be added to it in turn.
    terms = prod(
        int(_matrix(Taps(t.source, t.first, np.ones_like(t.weights), t.outside)).sum(axis=0).max())
        for t in steps
    )
    plain, widened = [], []
    for taps, each, kernel in zip(exact, sample.maps, sample.kernels, strict=True):
        weights, _, both = uncertain_weights(taps, *kernel, arithmetic, terms + 1)
        others = [taps] if chosen else _moved(*kernel, taps, arithmetic)
        moves = (np.abs(_matrix(other) - _matrix(taps)) for other in others)
        plain.append(_matrix(weights))
        widened.append(_matrix(both) + np.max(list(moves), axis=0))
        if spec.has_prefilter:
            pixels = Taps(taps.source, np.arange(taps.source), np.ones((taps.source, 1)), "clamp")
            prefilter = folded(spec.on(each), each, pixels)
            plain[-1] = plain[-1] @ _matrix(prefilter)
            widened[-1] = widened[-1] @ _matrix(prefilter_errors(prefilter, spec, each, arithmetic, 1)[1])
    bound: Floats = np.abs(_backward(sample, magnitude, widened) - _backward(sample, magnitude, plain))
    if any(own.traits.recursive for own, _ in sample.kernels):
        bound += RECURSION_ERROR * _backward(sample, magnitude, plain).max()
    return bound


def _moved(spec: Spec, axis_map: AxisMap, exact: Taps, arithmetic: Arithmetic) -> list[Taps]:
    """The tables that an error in the coordinates may give."""
    drift = drift_of(arithmetic)
    if has_ties(spec, axis_map):
        options = options_for(spec, axis_map, drift, exact)
        return [cell_taps(options.chosen(k), exact, spec, axis_map) for k in range(len(options.start))]
    return (
        [drift.taps(spec, axis_map, sign) for sign in (1, -1)] if moves_smoothly(spec, axis_map) else [exact]
    )
