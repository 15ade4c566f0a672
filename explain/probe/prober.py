"""A profile under study: calling it on inputs of our choosing, and judging what comes back."""

import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from math import inf, prod
from typing import NamedTuple

from msgspec.structs import replace

from ...backends.caller import Caller
from ...backends.declaration import DEFAULT_ENVIRONMENT, Backend, Profile
from ...conformance.cases.case import Case
from ...conformance.cases.inputs import make_input
from ...conformance.judge.derived import judge_derived
from ...conformance.judge.finding import Finding
from ...conformance.judge.policies import parse_policy
from ...conformance.judge.strips import Array, ResizeSample
from ...conformance.matrix.expansion import table_for
from ...conformance.plan.planning import Comparison
from ...conformance.run.session import Session, batches, misconduct, resize_sample
from ...reference import Spec

DERIVED = Comparison("", parse_policy("derived"))


class Sample(NamedTuple):
    case: Case
    source: Array
    output: Array


def cost(case: Case) -> int:
    return case.batch * case.channels * (prod(case.source) + prod(case.size))


class Prober:
    def __init__(
        self,
        session: Session,
        backend: Backend,
        profile: Profile,
        check: Comparison = DERIVED,
        deadline: float = inf,
        keeps_environment: bool = False,
    ) -> None:
        """It `keeps_environment` if the user named one: a fault in any other is beside the point."""
        self.session, self.backend, self.profile, self.check = session, backend, profile, check
        self.deadline, self.keeps_environment = deadline, keeps_environment
        self.last_misconduct: Finding | None = None
        self.was_hurried = False

    @property
    def has_time(self) -> bool:
        has_time = time.monotonic() < self.deadline
        self.was_hurried |= not has_time
        return has_time

    @property
    def caller(self) -> Caller:
        return self.session.caller(self.backend, DEFAULT_ENVIRONMENT)

    @contextmanager
    def _until(self, deadline: float) -> Iterator[None]:
        whole, self.deadline = self.deadline, deadline
        try:
            yield
        finally:
            self.deadline = whole

    def for_a_share(self, share: float) -> AbstractContextManager[None]:
        """Of the time that is left, so that one step cannot starve the next."""
        now = time.monotonic()
        return self._until(min(self.deadline, now + (self.deadline - now) * share))

    def overtime(self, seconds: float) -> AbstractContextManager[None]:
        """So many seconds more, unless the deadline is long past."""
        start = max(self.deadline, min(time.monotonic(), self.deadline + 2 * seconds))
        return self._until(start + seconds)

    def takes(self, case: Case) -> bool:
        return table_for(self.profile.supports, case) is not None

    def input_for(self, case: Case) -> Array:
        return make_input(case, self.profile.spec)

    def sample(self, case: Case, source: Array | None = None) -> Sample | None:
        """None if the backend misbehaves."""
        source = self.input_for(case) if source is None else source
        outcome = next(self.session.outcomes(self.backend, self.profile, [case], [source]))
        if outcome.output is None:
            self.last_misconduct = misconduct(outcome)
            return None
        return Sample(case, source, outcome.output.copy())

    def samples(self, cases: Sequence[Case]) -> Iterator[Sample]:
        """Those that give an output, for as long as there is time."""
        for batch in batches(cases):
            for start in range(0, len(batch), 32):
                if not self.has_time:
                    return
                some = batch[start : start + 32]
                inputs = [self.input_for(case) for case in some]
                outcomes = self.session.outcomes(self.backend, self.profile, some, inputs)
                calls = zip(some, inputs, outcomes, strict=True)
                yield from [
                    Sample(case, x, each.output.copy()) for case, x, each in calls if each.output is not None
                ]

    def finding(self, case: Case, source: Array) -> Finding | None:
        """Under the check that is being studied."""
        outcome = next(self.session.outcomes(self.backend, self.profile, [case], [source]))
        verdict = self.session.verdict(self.backend, self.profile, self.check, case, source, outcome)
        return verdict.finding if verdict else None

    def problem(self, sample: Sample, spec: Spec | None = None) -> ResizeSample:
        return resize_sample(replace(self.profile, spec=spec) if spec else self.profile, *sample)

    def passes(self, sample: Sample, spec: Spec | None = None) -> bool:
        """Under the derived policy, with the profile's Spec or another."""
        allowed = self.profile.arithmetic[sample.case.dtype]
        return judge_derived(self.problem(sample, spec), allowed, sample.case.content).finding is None
