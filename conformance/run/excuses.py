"""Which known failures, if any, excuse a failed check."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from msgspec.structs import asdict, replace

from ...backends.calls import Outcome
from ...backends.provenance import LoadedCode
from ..judge.finding import Finding, Verdict
from ..judge.policies import POLICIES, Policy
from ..known.entries import Entry, KnownFailures, Match
from ..known.evidence import FailedCall, default_policy
from ..known.symptoms import Observation, symptom_of
from ..plan.chunks import DERIVED, Chunk, Comparison
from ..plan.peers import Peer
from ..results.records import Failure
from .evidence import Evidence, Trial, relaid
from .executor import Executor
from .verdicts import call_finding, verdict_on

# With another value in one of these, an environment may load another release.
LOADER_VARIABLES = ("PYTHONPATH", "PYTHONHOME", "PATH", "LD_LIBRARY_PATH", "LD_PRELOAD", "DYLD_LIBRARY_PATH")


class Excuses:
    """The known failures of one chunk's profile.

    An entry says how the backend departs from its Spec. That does not explain a difference from other
    code, so against a peer it counts only if it names the check, if the peer does the very same, or if
    the peer is the same code.
    """

    def __init__(
        self, entries: Sequence[Entry], chunk: Chunk, version: str | None, executor: Executor
    ) -> None:
        self._entries, self._chunk, self._version, self._executor = entries, chunk, version, executor
        self._is_same_release: dict[tuple[str, str], bool] = {}

    @cached_property
    def _known(self) -> KnownFailures:
        return KnownFailures(self._entries, self._chunk.backend.name, self._chunk.profile.name, self._version)

    def failure(self, check: Comparison, evidence: Evidence, finding: Finding) -> Failure:
        """Return the failure with the entries that excuse it, and its symptom if none of them has that."""
        match, seen = self._match(check, evidence, finding)
        case, _, outcome = evidence.own
        failure = Failure(
            self._chunk.profile.name, case.id, case, finding, check.name, outcome.printed, match.names
        )
        is_default = check.policy == default_policy(has_peer=bool(check.peer))
        return replace(
            failure,
            policy="" if is_default else _policy_text(check.policy),
            symptom=seen.symptom().line() if match.unbounded or not match.names else "",
            unbounded=match.unbounded,
        )

    def _match(self, check: Comparison, evidence: Evidence, finding: Finding) -> tuple[Match, Observation]:
        own, peer = evidence.own, check.peer
        theirs = evidence.peers.get(peer.label) if peer else None
        match, seen = self._match_entries(check, evidence, finding)
        if match.names or not peer:
            return match, seen
        if self._is_same_code(peer, own):
            return self._explain_either_side(own, theirs), seen
        if self._is_no_difference(peer, own, theirs):
            return self._explain_either_side(own), seen
        return match, seen

    def _match_entries(
        self, check: Comparison, evidence: Evidence, finding: Finding
    ) -> tuple[Match, Observation]:
        failed = self._failed_call(check, evidence, finding)
        seen = Observation(failed)
        return self._known.match(seen, self._failed_repeat(check, evidence, failed)), seen

    def _failed_repeat(self, check: Comparison, evidence: Evidence, first: FailedCall) -> FailedCall | None:
        """Judge the repeat of a call that failed, which the verdict did not need."""
        outcome = evidence.own.outcome
        if outcome.repeat_output is None or first.finding.in_repeat:
            return None
        repeated = outcome._replace(output=outcome.repeat_output, repeat_output=None)
        again = evidence.own._replace(outcome=repeated)
        verdict = verdict_on(self._chunk.profile, check, evidence._replace(own=again))
        if isinstance(verdict, Verdict) and verdict.finding:
            return first._replace(finding=verdict.finding, output=outcome.repeat_output, other_output=None)
        return None

    def _failed_call(self, check: Comparison, evidence: Evidence, finding: Finding) -> FailedCall:
        case, source, outcome = evidence.own
        output, other = outcome.output, outcome.repeat_output
        if finding.in_repeat:
            output, other = other, output
        theirs = evidence.peers.get(check.peer.label) if check.peer else None
        peer_output = None
        if theirs and theirs.outcome.output is not None:
            peer_output = relaid(theirs.outcome.output, theirs.case, case)
        return FailedCall(
            self._chunk.profile,
            case,
            finding,
            source,
            output,
            check.name,
            has_peer=bool(check.peer),
            policy=check.policy,
            peer_output=peer_output,
            other_output=outcome.stray_output if output is None else other,
        )

    def _is_same_code(self, peer: Peer, own: Trial) -> bool:
        if not peer.is_same_backend or not peer.profile:
            return False
        pair = (own.case.environment, peer.environment or own.case.environment)
        if pair not in self._is_same_release:
            self._is_same_release[pair] = pair[0] == pair[1] or self._load_one_release(*pair)
        return self._is_same_release[pair]

    def _load_one_release(self, our_name: str, their_name: str) -> bool:
        """Whether two environments look for their code in the same places, and found the same there."""
        backend, profile = self._chunk.backend, self._chunk.profile
        ours, theirs = backend.environments[our_name], backend.environments[their_name]
        has_same_paths = all(ours.env.get(name) == theirs.env.get(name) for name in LOADER_VARIABLES)
        if ours.python != theirs.python or not has_same_paths:
            return False
        return _agree(
            self._executor.load(backend, profile, our_name),
            self._executor.load(backend, profile, their_name, as_peer=True),
        )

    def _is_no_difference(self, peer: Peer, own: Trial, theirs: Trial | None) -> bool:
        """Whether the peer fails in the very same way, or does not take the case at all."""
        if theirs:
            only_ours_crashed = own.outcome.kind == "crash" and theirs.outcome.result is not None
            outcome = self._repeated(peer, theirs) if only_ours_crashed else theirs.outcome
            return _are_alike(own.outcome, outcome)
        # After a hang the peer is not asked, and it might have answered.
        return peer.case_for(own.case, self._chunk.backend) is None

    def _repeated(self, peer: Peer, trial: Trial) -> Outcome:
        """Call a peer twice, as the backend is called: only the repeat shows a read before the input."""
        if not peer.profile or peer.backend.name == self._chunk.backend.name:  # its worker is mid-batch
            return trial.outcome
        return next(self._executor.outcomes(peer.backend, peer.profile, [trial.case], [trial.source]))

    def _explain_either_side(self, *sides: Trial | None) -> Match:
        """Judge each side against the oracle. Each must be either right, or wrong in a known way."""
        names: dict[str, None] = {}
        unbounded: dict[str, None] = {}
        for trial in filter(None, sides):
            alone = Evidence(trial, {}, None)
            verdict = verdict_on(self._chunk.profile, DERIVED, alone)
            if isinstance(verdict, Verdict) and verdict.finding:
                match, _ = self._match_entries(DERIVED, alone, verdict.finding)
                if not match.names:
                    return match
                names |= dict.fromkeys(match.names)
                unbounded |= dict.fromkeys(match.unbounded)
        return Match(tuple(names), tuple(unbounded))


def _agree(ours: LoadedCode, theirs: LoadedCode) -> bool:
    """One side may have imported more than the other by now, but not anything in its place."""
    same_files = ours.files.items() <= theirs.files.items() or theirs.files.items() <= ours.files.items()
    return same_files and ours.version == theirs.version


def _are_alike(ours: Outcome, theirs: Outcome) -> bool:
    if ours.kind != theirs.kind or ours.answer != theirs.answer:
        return False
    if ours.result is None and symptom_of(call_finding(ours)) != symptom_of(call_finding(theirs)):
        return False
    pairs = (
        (ours.output, theirs.output),
        (ours.repeat_output, None),
        (ours.stray_output, theirs.stray_output),
    )
    return all(a is b if a is None or b is None else np.array_equal(a, b, equal_nan=True) for a, b in pairs)


def _policy_text(policy: Policy) -> str:
    """Write a policy as `parse_policy` reads it."""
    values = asdict(policy)
    listed = ",".join(f"{name}={values[name]!r}" for name in POLICIES[policy.kind][0])
    return f"{policy.kind}:{listed}" if listed else policy.kind
