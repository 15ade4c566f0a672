"""From the evidence on a case to its verdict under one check. Nothing here calls a backend."""

from typing import Any, NamedTuple

from msgspec.structs import replace

from ...backends.calls import Outcome
from ...backends.declaration import Profile
from ...backends.forms import UNSUPPORTED
from ...reference.errors import InputError
from ..cases.forms import must_raise
from ..judge.finding import Finding, Verdict
from ..judge.policies import Policy
from ..known.bounds import PROGRAMMING_ERRORS
from ..operators.inference import inferred_shape
from ..operators.protocol import Sample
from ..operators.registry import operator_of
from ..plan.chunks import Chunk, Comparison
from ..plan.peers import Peer
from .evidence import Evidence, Trial, relaid

REFUSALS = ("exception", "not-implemented")
_OF_A_WRONG_COUNT = ("IndexError", "OverflowError", "ZeroDivisionError")


class Unsupported(NamedTuple):
    """There is no verdict, for this reason."""

    reason: str


class PeerFailed(InputError):
    """The user's own peer gave no result, so there is nothing to compare with."""


def call_finding(outcome: Outcome, prefix: str = "") -> Finding:
    """Return the finding on a call that gave no result."""
    kind: Any = outcome.kind
    return Finding(
        kind,
        prefix + outcome.message.rstrip(),
        exception=outcome.exception,
        place=outcome.place,
        signal=outcome.signal,
        crash=outcome.crash,
        returned=outcome.returned,
    )


def refuses_channels(chunk: Chunk, trial: Trial) -> bool:
    """Whether a function of the user's raised on purpose, at a count of channels that it never claimed."""
    table, outcome = trial.case.table_in(chunk.profile.supports), trial.outcome
    is_claimed = chunk.backend.is_builtin or not table or table.channels or table.max_channels
    is_mistake = outcome.exception in (*PROGRAMMING_ERRORS, *_OF_A_WRONG_COUNT)
    return outcome.kind in REFUSALS and not is_claimed and not is_mistake


def verdict_on(profile: Profile, check: Comparison, evidence: Evidence) -> Verdict | Unsupported:
    case, _, outcome = evidence.own
    if case.form and (refusal := _refusal(evidence)):
        return refusal
    if (result := outcome.result) is None:
        return Verdict(call_finding(outcome))
    verdict = _judge_result(profile, check, evidence, result)
    if outcome.repeat_output is None or isinstance(verdict, Unsupported) or verdict.finding:
        return verdict
    repeat = _judge_result(profile, check, evidence, outcome.repeat_output)
    if isinstance(repeat, Verdict) and repeat.finding:
        return Verdict(replace(repeat.finding, in_repeat=True))
    return verdict


def _judge_result(
    profile: Profile, check: Comparison, evidence: Evidence, result: Any
) -> Verdict | Unsupported:
    case, source, _ = evidence.own
    if check.peer:
        return _against_peer(check.peer, check.policy, evidence, result)
    companion = evidence.companion and sample_of(evidence.companion)
    return operator_of(case).judge(profile, check.policy, Sample(case, source, result), companion)


def sample_of(trial: Trial) -> Sample | None:
    result = trial.outcome.result
    return None if result is None else Sample(trial.case, trial.source, result)


def _against_peer(peer: Peer, policy: Policy, evidence: Evidence, result: Any) -> Verdict | Unsupported:
    case = evidence.own.case
    if (trial := evidence.peers.get(peer.label)) is None:
        return Unsupported(peer.why_unsupported(case))
    if trial.outcome.result is not None:
        theirs = relaid(trial.outcome.result, trial.case, case)
        return Verdict(operator_of(case).compare(result, theirs, policy))
    if peer.is_same_backend:
        return Verdict(call_finding(trial.outcome, f"as {peer.label}: "))
    if peer.must_answer:
        raise PeerFailed(
            f"the peer {peer.label} gave no result for {case.id}, so there is nothing to compare with:\n"
            f"{trial.outcome.message.rstrip()}\n{trial.outcome.printed}".rstrip()
            + "\nIf it does not take such calls, leave them out with --dtype, --channels or `supports`."
        )
    # Another library's fault says nothing about this backend.
    return Unsupported(f"{peer.label} fails ({trial.outcome.exception or trial.outcome.kind})")


def _refusal(evidence: Evidence) -> Verdict | Unsupported | None:
    """An invalid call must raise. An unsupported one may, and is otherwise judged like any other."""
    case, _, outcome = evidence.own
    if outcome.kind in REFUSALS and (must_raise(case) or case.form == UNSUPPORTED):
        return _is_it_a_refusal(outcome, evidence.companion)
    if must_raise(case) and outcome.kind in ("", "shape", "dtype"):
        return Verdict(_not_refused(outcome))
    if case.form == UNSUPPORTED and outcome.kind == "dtype":  # no silent fault, but nothing to judge
        return Unsupported("it returns another dtype for one that it does not claim")
    return None


def _not_refused(outcome: Outcome) -> Finding:
    if outcome.answer is not None:
        seen, returned = f"inferred {outcome.answer}", inferred_shape(outcome.answer)
    else:
        seen = f"returned {outcome.returned or 'a result'}"
        returned = outcome.returned if outcome.output is None else f"shape {outcome.output.shape}"
    return Finding("not-refused", f"it should have raised, but it {seen}", returned=returned)


def _is_it_a_refusal(outcome: Outcome, valid_call: Trial | None) -> Verdict | Unsupported:
    if outcome.exception in PROGRAMMING_ERRORS or outcome.origin == "signature":
        return Verdict(call_finding(outcome))
    if outcome.origin == "adapter":
        return Unsupported("the adapter cannot pass the call to the library")
    if valid_call and valid_call.outcome.kind in REFUSALS:
        return Unsupported("it raises on the valid call too")
    return Verdict(None, "refused")
