"""A profile under study: calling it on inputs of our choosing, and judging what comes back."""

import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from math import inf

from msgspec.structs import replace

from ...backends.caller import Outcome
from ...backends.declaration import DEFAULT_ENVIRONMENT, Backend, Profile
from ...backends.provenance import LoadedCode
from ...conformance.cases.case import Case
from ...conformance.judge.derived import judge_derived
from ...conformance.judge.finding import Finding, Verdict
from ...conformance.judge.strips import Array, ResizeSample
from ...conformance.operators.protocol import Sample as Sample
from ...conformance.operators.resize import resize_sample
from ...conformance.plan.chunks import DERIVED, Comparison
from ...conformance.run.evidence import Trial, batches, gather, peer_trials, relaid
from ...conformance.run.executor import Executor
from ...conformance.run.verdicts import PeerFailed, call_finding, verdict_on
from ...reference import Spec


class Prober:
    def __init__(
        self,
        executor: Executor,
        backend: Backend,
        profile: Profile,
        check: Comparison = DERIVED,
        deadline: float = inf,
        keeps_environment: bool = False,
    ) -> None:
        """It `keeps_environment` if the user named one: a fault in any other is beside the point."""
        self.executor, self.backend, self.profile, self.check = executor, backend, profile, check
        self.deadline, self.keeps_environment = deadline, keeps_environment
        self.last_misconduct: Finding | None = None
        self.was_hurried = False

    @property
    def has_time(self) -> bool:
        has_time = time.monotonic() < self.deadline
        self.was_hurried |= not has_time
        return has_time

    def load(self) -> LoadedCode:
        return self.executor.load(self.backend, self.profile, DEFAULT_ENVIRONMENT)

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
        return case.table_in(self.profile.supports) is not None

    def input_for(self, case: Case) -> Array:
        return self.executor.input_for(self.profile, case)

    def sample(self, case: Case, source: Array | None = None) -> Sample | None:
        """None if the backend misbehaves."""
        source = self.input_for(case) if source is None else source
        outcome = next(self.executor.outcomes(self.backend, self.profile, [case], [source]))
        if outcome.output is None:
            self.last_misconduct = call_finding(outcome)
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
                outcomes = self.executor.outcomes(self.backend, self.profile, some, inputs)
                calls = zip(some, inputs, outcomes, strict=True)
                yield from [
                    Sample(case, x, each.output.copy()) for case, x, each in calls if each.output is not None
                ]

    def finding(self, case: Case, source: Array) -> Finding | None:
        """Under the check that is being studied."""
        evidence = next(gather(self.executor, self.backend, self.profile, [self.check], [case], [source]))
        try:
            verdict = verdict_on(self.profile, self.check, evidence)
        except PeerFailed:  # on a case of our own making
            return None
        return verdict.finding if isinstance(verdict, Verdict) else None

    def peer_output(self, case: Case, source: Array) -> Array | None:
        """Return what the check's peer makes of the same input, in the case's layout."""
        if not self.check.peer:
            return None
        trials = peer_trials(
            self.executor, self.backend, self.check.peer, [Trial(case, source, Outcome(None))]
        )
        if case not in trials or (output := trials[case].outcome.output) is None:
            return None
        return relaid(output, trials[case].case, case)

    def problem(self, sample: Sample, spec: Spec | None = None) -> ResizeSample:
        return resize_sample(replace(self.profile, spec=spec) if spec else self.profile, *sample)

    def passes(self, sample: Sample, spec: Spec | None = None) -> bool:
        """Under the derived policy, with the profile's Spec or another."""
        allowed = self.profile.arithmetic[sample.case.dtype]
        return judge_derived(self.problem(sample, spec), allowed, sample.case.content).finding is None
