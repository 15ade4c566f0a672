"""Which known failures, if any, excuse a failed check."""

from collections.abc import Sequence
from functools import cached_property

from ..judge.finding import Finding, Verdict
from ..known.entries import Entry, KnownFailures
from ..known.evidence import FailedCall
from ..plan.chunks import DERIVED, Chunk, Comparison
from ..plan.peers import Peer
from .evidence import Evidence, Trial
from .verdicts import call_finding, verdict_on


class Excuses:
    """The known failures of one chunk's profile.

    An entry says how the backend departs from its Spec. That does not explain a difference from other
    code, so against a peer it counts only if it names the check, or in the two cases below.
    """

    def __init__(self, entries: Sequence[Entry], chunk: Chunk, version: str | None) -> None:
        self._entries, self._chunk, self._version = entries, chunk, version

    @cached_property
    def _known(self) -> KnownFailures:
        return KnownFailures(self._entries, self._chunk.backend.name, self._chunk.profile.name, self._version)

    def names_for(self, check: Comparison, evidence: Evidence, finding: Finding) -> tuple[str, ...]:
        names = self._matches(evidence.own, finding, check.name, has_peer=bool(check.peer))
        if names or not check.peer:
            return names
        theirs = evidence.peers.get(check.peer.label)
        if self._is_same_code(check.peer, evidence.own):
            return self._explain_either_side(evidence.own, theirs)
        if evidence.own.outcome.result is None and (not theirs or _fails_alike(finding, theirs)):
            return self._matches(evidence.own, finding)  # there is no difference to excuse
        return ()

    def _matches(
        self, trial: Trial, finding: Finding, check: str = "", has_peer: bool = False
    ) -> tuple[str, ...]:
        outcome = trial.outcome
        output = outcome.repeat_output if finding.in_repeat else outcome.output
        return self._known.names_for(
            FailedCall(self._chunk.profile, trial.case, finding, trial.source, output, check, has_peer)
        )

    def _is_same_code(self, peer: Peer, own: Trial) -> bool:
        """Another interpreter or module path may hold another release."""
        if not peer.is_same_backend:
            return False
        environments = self._chunk.backend.environments
        ours, theirs = (
            environments[own.case.environment],
            environments[peer.environment or own.case.environment],
        )
        paths = ("PYTHONPATH", "LD_LIBRARY_PATH", "PATH")
        return ours.python == theirs.python and all(ours.env.get(key) == theirs.env.get(key) for key in paths)

    def _explain_either_side(self, *sides: Trial | None) -> tuple[str, ...]:
        """Two environments or layouts may differ if each is either right or wrong in a known way."""
        names: dict[str, None] = {}
        for trial in filter(None, sides):
            verdict = verdict_on(self._chunk.profile, DERIVED, Evidence(trial, {}, None))
            if isinstance(verdict, Verdict) and verdict.finding:
                if not (matches := self._matches(trial, verdict.finding)):
                    return ()
                names |= dict.fromkeys(matches)
        return tuple(names)


def _fails_alike(finding: Finding, theirs: Trial) -> bool:
    if theirs.outcome.result is not None:
        return False
    other = call_finding(theirs.outcome)
    return (other.kind, other.exception, other.signal) == (finding.kind, finding.exception, finding.signal)
