"""One wrong output beside the expected one."""

from typing import NamedTuple

import numpy as np

from ....conformance.cases.case import Case
from ....conformance.judge.envelopes import envelope, within, wrong_flags
from ....conformance.judge.sample import Array, Flags, range_of
from ....reference import parse_layout
from ...probe.prober import Example, Prober, Sample
from ..choosing import LARGEST_PROBE
from ..indices import Index


class Errors(NamedTuple):
    """An input, the output, the expected output, and which values are wrong. Each is (N, *spatial, C)."""

    case: Case
    source: Array
    got: Array
    expected: Array
    wrong: Flags

    @property
    def worst(self) -> Index:
        """The place of a large error, and if possible one whose taps are not cut short by an edge."""
        places = np.flatnonzero(self.wrong)
        gaps = np.nan_to_num(
            np.abs(self.got.flat[places] - self.expected.flat[places].astype(float)), nan=np.inf
        )
        indices = np.unravel_index(places, self.wrong.shape)
        for index, n, m in zip(indices[1:-1], self.case.source, self.case.size, strict=True):
            gaps = gaps * np.clip((np.minimum(index, m - 1 - index) + 0.5) / max(1, m / n) / 2.5, 0.2, 1)
        return tuple(int(index[gaps.argmax()]) for index in indices)

    @property
    def clarity(self) -> float:
        """The error at the `worst` place in tolerances, up to as many as any measurement needs."""
        place = self.worst
        return float(
            np.fmin(
                abs(float(self.got[place]) - float(self.expected[place])) / np.float64(self.tolerance), 12
            )
        )

    @property
    def tolerance(self) -> float:
        """How far two honest results may be apart: a level or two, or some rounding of the largest value."""
        eps = range_of(self.got.dtype).eps
        if not eps:
            return 1.5 + float(np.abs(self.expected.flat[:: self.got.size // 1000 + 1]).max()) * 2.0**-20
        some = self.expected.flat[:: self.got.size // 1000 + 1]
        largest = float(np.abs(some[np.isfinite(some)]).max(initial=0))
        return max(2 * eps, min(64 * eps, 2.0**-23) * max(self.case.source)) * largest


def errors_of(prober: Prober, example: Example) -> Errors | None:
    """Find the values that fail the check. It is None if no single value does, as with a bias."""
    case, source, output = sample = example.sample
    expected = None if output is None else prober.expected(case, source)
    if expected is None:
        return None
    wrong = _wrong(prober, sample, expected, example.finding.bound)
    if example.finding.kind == "flat":
        wrong = np.abs(output - expected) > 0.5
    unpack = parse_layout(case.layout).unpack
    return Errors(case, *map(unpack, (source, output, expected, wrong))) if wrong.any() else None


def _wrong(prober: Prober, sample: Sample, expected: Array, bound: float) -> Flags:
    policy, output = prober.check.policy, sample.output
    prober.budget.spend(2, 2 * sample.case.values)
    if policy.is_derived and (sample.case.values <= LARGEST_PROBE or prober.profile.spec.traits.has_ties):
        problem, allowed = prober.problem(sample), prober.profile.arithmetic[sample.case.result_dtype]
        # Beside gross errors, the variant that comes closest need not be the true one, so all are allowed.
        certain = ~within(output, *envelope(problem, allowed))
        return certain if certain.any() else wrong_flags(problem, allowed)
    limit: Array | float
    if policy.is_derived:  # every value's own bound would take long
        limit = 2 * bound
    else:
        eps = range_of(output.dtype).eps
        rounding = 0 if prober.check.peer else eps * np.abs(expected) if eps else 0.5 + 1e-9
        limit = policy.atol + rounding + (policy.rtol * np.abs(expected) if policy.rtol else 0)
    gaps = np.abs(np.subtract(output, expected, dtype=np.float64))
    return np.asarray((gaps > limit) | (np.isfinite(output) != np.isfinite(expected)))
