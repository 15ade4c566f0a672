"""The base of an operator that gives floats, and states its exact result and a bound for each value."""

from abc import abstractmethod

import numpy as np

from ...backends import bfloat16
from ...backends.declaration import Profile
from ..cases.case import Case
from ..judge.finding import Verdict
from ..judge.fixed import against_exact
from ..judge.policies import Policy
from ..judge.sample import Array, Floats, range_of
from .protocol import ArrayOperator, Sample


class BoundedOperator(ArrayOperator):
    """A subclass gives `input`, `expected` and `bound`, and the rest follows from them."""

    @abstractmethod
    def bound(self, profile: Profile, case: Case, source: Array) -> Floats:
        """Return how far each value may be from the exact one, before it is rounded to its dtype."""

    def judge(
        self, profile: Profile, policy: Policy, sample: Sample, companion: Sample | None = None
    ) -> Verdict:
        case, source, output = sample
        bound = self.bound(profile, case, source) if policy.is_derived else None
        return Verdict(against_exact(output, self.expected(profile, case, source), policy, bound))

    def limits(self, profile: Profile, case: Case, source: Array) -> tuple[Array, Array]:
        expected = self.expected(profile, case, source)
        bound = self.bound(profile, case, source) + range_of(bfloat16.array_dtype(case.result_dtype)).tiny
        # Rounding is monotonic, and comes last.
        low, high = (bfloat16.rounded(expected + sign * bound, case.result_dtype) for sign in (-1, 1))
        return low, high

    def distance(self, profile: Profile, sample: Sample) -> float:
        return float(np.abs(sample.output - self.expected(profile, sample.case, sample.source)).max())
