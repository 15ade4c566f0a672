"""A profile under study: calling it on inputs of our choosing, and judging what comes back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from ...backends import bfloat16
from ...backends.arithmetic import Arithmetic
from ...backends.caller import Outcome
from ...backends.declaration import DEFAULT_ENVIRONMENT, Backend, Profile
from ...backends.forms import FITS, UNSUPPORTED
from ...backends.provenance import LoadedCode
from ...conformance.cases.case import Case
from ...conformance.judge.finding import Finding, Verdict
from ...conformance.judge.sample import Array, ResizeSample
from ...conformance.operators.protocol import Sample as Sample
from ...conformance.operators.registry import array_operator_of, operator_of
from ...conformance.operators.resize import resize_sample
from ...conformance.plan.chunks import DERIVED, Comparison
from ...conformance.run.evidence import FATAL, Evidence, Trial, gather, peer_trials, relaid, short_batches
from ...conformance.run.executor import Executor
from ...conformance.run.verdicts import PeerFailed, call_finding, verdict_on
from ...reference import InputError, Spec
from .budget import Budget, values_through

# Starting a worker takes about as long as so many small calls.
RESTART_CALLS = 300
# And replacing a process that has crashed, about so many.
CRASH_CALLS = 40
# Building the taps of one line of an axis takes about as long as judging so many values.
VALUES_PER_LINE = 10
# The budget is consulted after each so many calls.
CALLS_AT_ONCE = 32


class Example(NamedTuple):
    """A failing call. It has no `evidence` if it is known only from the run, and was not made again."""

    case: Case
    source: Array
    finding: Finding
    evidence: Evidence | None = None

    @classmethod
    def of(cls, sample: Sample, finding: Finding) -> "Example":
        """Return the example that a saved output makes."""
        trial = Trial(sample.case, sample.source, Outcome(sample.output))
        return cls(sample.case, sample.source, finding, Evidence(trial, {}, None))

    @property
    def output(self) -> Array | None:
        """The output that the finding is about."""
        if self.evidence is None:
            return None
        outcome = self.evidence.own.outcome
        return outcome.repeat_output if self.finding.in_repeat else outcome.output

    @property
    def sample(self) -> Sample:
        return Sample(self.case, self.source, self.output)


def finding_under(sample: Sample, spec: Spec, allowed: tuple[Arithmetic, ...]) -> Finding | None:
    """Judge a sample by the derived policy. The laws that apply follow from its case's `content`."""
    profile = Profile("", spec, {sample.case.dtype: allowed, sample.case.result_dtype: allowed}, "", {}, ())
    return operator_of(sample.case).judge(profile, DERIVED.policy, sample).finding


class Prober:
    """Makes calls of one profile, judges them under one check, and charges both to a budget."""

    def __init__(
        self,
        executor: Executor,
        backend: Backend,
        profile: Profile,
        check: Comparison = DERIVED,
        budget: Budget | None = None,
        keeps_environment: bool = False,
    ) -> None:
        """It `keeps_environment` if the user named one: a fault in any other is beside the point."""
        self.executor, self.backend, self.profile, self.check = executor, backend, profile, check
        self.budget = budget or Budget()
        self.keeps_environment = keeps_environment
        self._samples_repeats = False
        self.last_call_fault: Finding | None = None

    def load(self) -> LoadedCode:
        return self.executor.load(self.backend, self.profile, DEFAULT_ENVIRONMENT)

    def restart(self) -> None:
        """Make the next call in a new process."""
        if not self.executor.is_fresh:
            self.executor.close()
            self.budget.spend(RESTART_CALLS)

    @contextmanager
    def sampling_repeats(self, wanted: bool) -> Iterator[None]:
        """If wanted, let a sample hold the output of the repeated call, where that is another."""
        self._samples_repeats = wanted
        try:
            yield
        finally:
            self._samples_repeats = False

    def takes(self, case: Case) -> bool:
        """Whether a run could make this call."""
        is_supported = case.table_in(self.profile.supports) is not None
        return not is_supported if case.form == UNSUPPORTED else is_supported

    def input_for(self, case: Case) -> Array:
        return self.executor.input_for(self.profile, case)

    def sample(self, case: Case, source: Array | None = None) -> Sample | None:
        """Call the backend once, and return None if it gives no output."""
        source = self.input_for(case) if source is None else source
        return next(iter(self._call([case], [source])), None)

    def samples(self, cases: Sequence[Case]) -> Iterator[Sample]:
        """Yield a sample of each case that gives an output, for as long as the budget lasts."""
        for batch in short_batches(cases, CALLS_AT_ONCE):
            if not self.budget.has_calls:
                return
            yield from self._call(batch, [self.input_for(case) for case in batch])

    def _call(self, cases: Sequence[Case], inputs: Sequence[Array]) -> list[Sample]:
        samples = []
        outcomes = self.executor.outcomes(self.backend, self.profile, cases, inputs)
        for case, source, outcome in zip(cases, inputs, outcomes, strict=True):
            self.budget.spend(values=case.values)
            if outcome.output is None:
                self.last_call_fault = call_finding(outcome)
                self._charge_for_loss(outcome)
                if outcome.kind in FATAL and not self.budget.has_calls:
                    break
            elif self._samples_repeats and outcome.repeat_output is not None:
                samples.append(Sample(case, source, outcome.repeat_output.copy()))
            else:
                samples.append(Sample(case, source, outcome.output.copy()))
        return samples

    def _charge_for_loss(self, outcome: Outcome) -> None:
        if outcome.kind == "hang":  # it has taken the whole time limit, and so may the next
            self.budget.exhaust()
        elif outcome.kind in FATAL:
            self.budget.spend(CRASH_CALLS)

    def example(self, case: Case, source: Array | None = None) -> Example | None:
        """Make the call, and return it if it fails the check that is being studied."""
        result = self.attempt(case, source)
        return result if isinstance(result, Example) else None

    def attempt(self, case: Case, source: Array | None = None) -> Example | Literal[False] | None:
        """Make the call. Return it if it fails the check, False if it passes, and otherwise None."""
        source = self.input_for(case) if source is None else source
        return self._judged(next(self._gathered([case], [source])))

    def attempts(self, cases: Sequence[Case]) -> Iterator[tuple[Case, Example | Literal[False] | None]]:
        """Yield each case that the budget pays for, with what `attempt` would return."""
        for batch in short_batches(cases, CALLS_AT_ONCE):
            some = [each for each in batch if self.budget.affords(each.values, 2)]
            # All are judged first, since any call that is made meanwhile writes over their outputs.
            results = []
            for evidence in self._gathered(some, [self.input_for(each) for each in some]) if some else ():
                results.append((evidence.own.case, self._judged(evidence)))
                if evidence.own.outcome.kind in FATAL and not self.budget.has_calls:
                    break
            yield from results

    def _gathered(self, cases: Sequence[Case], inputs: Sequence[Array]) -> Iterator[Evidence]:
        return gather(self.executor, self.backend, self.profile, [self.check], cases, inputs)

    def _judged(self, evidence: Evidence) -> Example | Literal[False] | None:
        case, source, outcome = evidence.own
        self.budget.spend(2, 2 * case.values + VALUES_PER_LINE * sum(case.source + case.size))
        self._charge_for_loss(outcome)
        try:
            verdict = verdict_on(self.profile, self.check, evidence)
        except PeerFailed:  # on a case of our own making
            return None
        if not isinstance(verdict, Verdict):
            return None
        if verdict.finding is None:
            return False
        self.budget.spend(
            values=4 * values_through(case)
        )  # a wrong output is judged in every order of passes
        if outcome.output is not None:  # it lies in the worker's memory, which the next call writes over
            outcome = outcome._replace(output=outcome.output.copy())
        return Example(case, source, verdict.finding, evidence._replace(own=Trial(case, source, outcome)))

    def expected(self, case: Case, source: Array) -> Array | None:
        """Return what the check compares with: its peer's output, or else the exact one, saturated."""
        if self.check.peer:
            return self.peer_output(case, source)
        self.budget.spend(values=case.values)
        exact = self.exact(case, source, self.profile.spec)
        dtype = bfloat16.array_dtype(case.result_dtype)
        if dtype.kind == "f":
            return exact
        low, high = self.profile.spec.value_range(dtype)
        return exact.clip(float(low), float(high))

    def exact(self, case: Case, source: Array, spec: Spec) -> Array:
        """Compute the exact result under a Spec. A box to fit rounds its size to nearest."""
        spec = spec.changed(size_rounding="round") if case.form in FITS else spec
        result: Array = operator_of(case).expected(replace(self.profile, spec=spec), case, source)
        if result.shape != array_operator_of(case).output_shape(case):
            raise InputError(f"{spec} gives {case.id} another size.")
        return result

    def peer_output(self, case: Case, source: Array) -> Array | None:
        """Return what the check's peer makes of the same input, in the case's layout."""
        if not self.check.peer:
            return None
        self.budget.spend(values=case.values)
        own = Trial(case, source, Outcome(None))
        trial = peer_trials(self.executor, self.backend, self.check.peer, [own]).get(case)
        if trial is None or trial.outcome.output is None:
            return None
        return relaid(trial.outcome.output, trial.case, case)

    def problem(self, sample: Sample, spec: Spec | None = None) -> ResizeSample:
        return resize_sample(replace(self.profile, spec=spec) if spec else self.profile, *sample)

    def passes(
        self, sample: Sample, spec: Spec | None = None, arithmetic: dict[str, Any] | None = None
    ) -> bool:
        """Whether the derived policy accepts the sample, perhaps under another Spec or arithmetic."""
        self.budget.spend(values=sample.case.values)
        allowed = self.profile.arithmetic[sample.case.result_dtype]
        if arithmetic:
            allowed = tuple(replace(each, **arithmetic) for each in allowed)
        try:
            return finding_under(sample, spec or self.profile.spec, allowed) is None
        except InputError:  # that Spec cannot describe this case
            return False
