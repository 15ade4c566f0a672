"""Running chunks of cases in this process: calling the workers, and judging what they return."""

from collections.abc import Iterable, Iterator, Sequence
from math import prod
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from ...backends import bfloat16
from ...backends.caller import Caller, NotInstalled, Outcome, WillNotLoad
from ...backends.declaration import DEFAULT_ENVIRONMENT, Backend, Profile
from ...backends.operators import GRADIENT, GRIDS, RESIZE, UNSUPPORTED
from ...reference import Taps, axis_maps, parse_layout
from ..cases.case import Case
from ..cases.conditions import parse_condition
from ..cases.forms import must_raise
from ..cases.inputs import make_input
from ..judge.derived import chosen_taps, judge_by, tie_options
from ..judge.finding import Finding, Verdict
from ..judge.fixed import against_output
from ..judge.strips import Array, ResizeSample
from ..known.entries import Entry, KnownFailures
from ..matrix.expansion import table_for
from ..operators.calls import as_judged, call_for
from ..operators.gradient import judge_gradient, judge_ties
from ..operators.grid import judge_grid
from ..operators.inference import judge_inference
from ..plan.planning import Chunk, Comparison
from ..results.records import BackendRecord, Counts, Failure

# Values in and out of one batch: small enough to stay in cache between the worker and the judge.
BATCH_VALUES = 1 << 19


class ChunkResult(Struct):
    profile: str
    family: str
    backend: BackendRecord
    counts: Counts = field(default_factory=Counts)
    variants: dict[str, int] = {}
    failures: list[Failure] = []


class Session:
    """Keeps the workers of the backend in hand, and of its peers."""

    def __init__(self, timeout: float | None = None) -> None:
        self._timeout = timeout
        self._callers: dict[tuple[Any, ...], Caller] = {}
        self._unloadable: dict[str, BackendRecord] = {}
        self._current = ""

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._callers:
            self._callers.popitem()[1].close()

    def kill(self) -> None:
        for caller in self._callers.values():
            caller.kill()

    def turn_to(self, backend: Backend) -> None:
        if backend.name != self._current:
            self.close()
            self._current = backend.name

    def caller(self, backend: Backend, environment: str, as_peer: bool = False) -> Caller:
        chosen = backend.environments[environment]
        key = (as_peer, backend.name, chosen.python, *chosen.env.items())
        if key not in self._callers:
            self._callers[key] = Caller(backend, chosen, self._timeout, repeats=not as_peer)
        return self._callers[key]

    def outcomes(
        self,
        backend: Backend,
        profile: Profile,
        cases: Sequence[Case],
        inputs: Sequence[Array],
        as_peer: bool = False,
    ) -> Iterator[Outcome]:
        """The cases share an environment, and the profile supports them."""
        calls = [call_for(profile, case, array) for case, array in zip(cases, inputs, strict=True)]
        name = cases[0].environment
        outcomes = self.caller(backend, name, as_peer).call(profile, backend.environments[name].args, calls)
        return map(as_judged, cases, outcomes)

    def run(self, chunk: Chunk, entries: Sequence[Entry], stop_at_first: bool = False) -> ChunkResult:
        backend, profile = chunk.backend, chunk.profile
        self.turn_to(backend)
        if backend.name not in self._unloadable:
            try:
                return self._run(chunk, entries, stop_at_first)
            except (NotInstalled, WillNotLoad) as error:
                is_absent = isinstance(error, NotInstalled) and error.backend == backend.name
                status: Any = "not-installed" if is_absent else "will-not-load"
                self._unloadable[backend.name] = BackendRecord(backend.name, status, message=str(error))
        return ChunkResult(profile.name, chunk.family, self._unloadable[backend.name])

    def load(self, chunk: Chunk) -> BackendRecord:
        backend = chunk.backend
        caller = self.caller(backend, chunk.cases[0].environment if chunk.cases else DEFAULT_ENVIRONMENT)
        caller.load(chunk.profile)
        return BackendRecord(backend.name, "ran", caller.version, caller.python_version)

    def _run(self, chunk: Chunk, entries: Sequence[Entry], stop_at_first: bool) -> ChunkResult:
        backend, profile, record = chunk.backend, chunk.profile, self.load(chunk)
        result = ChunkResult(profile.name, chunk.family, record, Counts(unsupported=chunk.unsupported))
        counts, variants, known = result.counts, result.variants, None
        for case, check, verdict, printed in self.verdicts(chunk):
            if verdict is None:
                counts.unsupported += 1
            elif verdict.finding is None:
                counts.passed += 1
                if verdict.variant:
                    variants[verdict.variant] = variants.get(verdict.variant, 0) + 1
            else:
                known = known or KnownFailures(entries, backend.name, profile.name, record.version)
                names = known.names_for(case, check.name, verdict.finding)
                if not names and check.peer and check.peer.environment:  # the defect may be on that side
                    other = replace(case, environment=check.peer.environment)
                    names = known.names_for(other, check.name, verdict.finding)
                result.failures.append(
                    Failure(profile.name, case.id, case, verdict.finding, check.name, printed, names)
                )
                counts.known += bool(names)
                counts.failed += not names
                # Whether every call is refused cannot be known from the first.
                if (
                    stop_at_first
                    and not names
                    and (counts.passed or verdict.finding.kind != "not-implemented")
                ):
                    break
        return result

    def verdicts(self, chunk: Chunk) -> Iterator[tuple[Case, Comparison, Verdict | None, str]]:
        """Each case, check, verdict (None if the check's peer cannot take it) and what was printed."""
        profile = chunk.profile
        for cases in batches(chunk.cases):
            inputs = [make_input(case, profile.spec) for case in cases]
            outcomes = self.outcomes(chunk.backend, profile, cases, inputs)
            for case, source, outcome in zip(cases, inputs, outcomes, strict=True):
                for each in chunk.comparisons:
                    if (each.when and not parse_condition(each.when)(case.facts())) or (
                        each.peer and each.peer.is_itself(case)
                    ):
                        continue
                    verdict = self.verdict(chunk.backend, profile, each, case, source, outcome)
                    yield case, each, verdict, outcome.printed
            del inputs, source  # or two large inputs would be held at once

    def verdict(
        self,
        backend: Backend,
        profile: Profile,
        check: Comparison,
        case: Case,
        source: Array,
        outcome: Outcome,
    ) -> Verdict | None:
        if case.form and (verdict := refusal_verdict(case, outcome)):
            return verdict
        if case.form == UNSUPPORTED and outcome.kind == "dtype":  # no silent fault, but nothing to judge
            return None
        if outcome.kind == "answer":
            return Verdict(judge_inference(case, outcome.answer))
        if outcome.output is None:
            return Verdict(misconduct(outcome))
        if check.peer:
            theirs = self.peer_outcome(backend, check, case, source)
            if theirs and theirs.output is not None:
                return Verdict(against_output(outcome.output, theirs.output, check.policy))
            # Another library's misconduct says nothing about this one.
            is_own = theirs and check.peer.backend is backend
            return Verdict(misconduct(theirs, f"as {check.peer.label}: ")) if theirs and is_own else None
        verdict = judge(profile, check, case, source, outcome.output)
        if outcome.repeat_output is not None and not verdict.finding:
            verdict = judge(profile, check, case, source, outcome.repeat_output)
        if case.operator == GRADIENT and check.policy.is_derived and not verdict.finding:
            problem = resize_sample(profile, case, source, outcome.output)
            if chosen := self._forward_ties(backend, profile, case, problem):
                return Verdict(judge_ties(problem, profile.arithmetic[case.dtype], check.policy, chosen))
        return verdict

    def _forward_ties(
        self, backend: Backend, profile: Profile, case: Case, problem: ResizeSample
    ) -> list[Taps] | None:
        """A tie may go either way, but a gradient must take it the way that the resize did."""
        allowed = profile.arithmetic[case.dtype]
        if profile.spec.kernel not in ("nearest", "box") or not tie_options(problem, allowed):
            return None
        resize = next(each for each in backend.profiles if each.name == profile.name)
        forward = replace(case, operator=RESIZE, content="wide")
        if not table_for(resize.supports, forward):
            return None
        source = make_input(forward, profile.spec)
        output = next(self.outcomes(backend, resize, [forward], [source], as_peer=True)).output
        return (
            None if output is None else chosen_taps(resize_sample(resize, forward, source, output), allowed)
        )

    def peer_outcome(self, backend: Backend, check: Comparison, case: Case, source: Array) -> Outcome | None:
        """What the check's peer makes of the same input, in the case's layout."""
        peer = check.peer
        if not peer or not peer.profile or not (other := peer.case_for(case, backend)):
            return None
        ours, theirs = parse_layout(case.layout), parse_layout(other.layout)
        outcome = next(
            self.outcomes(peer.backend, peer.profile, [other], [theirs.pack(ours.unpack(source))], True)
        )
        return outcome if outcome.output is None else Outcome(ours.pack(theirs.unpack(outcome.output)))


def misconduct(outcome: Outcome, prefix: str = "") -> Finding:
    kind: Any = outcome.kind
    return Finding(kind, prefix + outcome.message.rstrip())


def refusal_verdict(case: Case, outcome: Outcome) -> Verdict | None:
    """An invalid call must raise. An unsupported one may, and is otherwise judged like any other."""
    if outcome.kind in ("exception", "not-implemented"):
        return Verdict(None, "refused") if must_raise(case) or case.form == UNSUPPORTED else None
    if must_raise(case) and outcome.kind in ("", "answer", "shape", "dtype"):
        returned = outcome.message.partition(", expected")[0] or "it returned a result"
        seen = f"it inferred {outcome.answer}" if outcome.answer else returned
        return Verdict(Finding("not-refused", f"it should have raised, but {seen}"))
    return None


def resize_sample(profile: Profile, case: Case, source: Array, output: Array) -> ResizeSample:
    maps = axis_maps(profile.spec, case.source, case.size, case.scale)
    is_bfloat16 = (case.out_dtype or case.dtype) == bfloat16.NAME
    return ResizeSample(source, output, profile.spec, parse_layout(case.layout), maps, is_bfloat16)


def judge(profile: Profile, check: Comparison, case: Case, source: Array, output: Array) -> Verdict:
    if case.operator in GRIDS:
        return Verdict(judge_grid(source, output, profile.spec, case.layout, check.policy))
    problem = resize_sample(profile, case, source, output)
    allowed = profile.arithmetic[case.out_dtype or case.dtype]
    if case.operator == GRADIENT:
        return Verdict(judge_gradient(problem, allowed, check.policy))
    return judge_by(check.policy, problem, allowed, case.content)


def batches(cases: Iterable[Case]) -> Iterator[list[Case]]:
    """Runs of cases that share an environment, each environment's in their order."""
    by_environment: dict[str, list[Case]] = {}
    for case in cases:
        by_environment.setdefault(case.environment, []).append(case)
    for group in by_environment.values():
        start = values = 0
        for index, case in enumerate(group):
            size = case.batch * case.channels * (prod(case.source) + prod(case.size))
            if values and values + size > BATCH_VALUES:
                yield group[start:index]
                start, values = index, 0
            values += size
        yield group[start:]
