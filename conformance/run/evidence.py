"""Making every call that the verdicts on some cases need: the backend's own, its peers', and companions."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ...backends.calls import Outcome
from ...backends.declaration import Backend, Profile
from ...reference import parse_layout
from ..cases.case import Case
from ..cases.forms import must_raise, valid_twin
from ..judge.sample import Array
from ..operators.registry import operator_of
from ..plan.chunks import Comparison
from ..plan.peers import Peer
from .executor import Executor

# Values in and out of one batch: small enough to stay in cache between the worker and the judge.
BATCH_VALUES = 1 << 19
# After one of these the worker has to be replaced, which takes time.
FATAL = ("crash", "hang", "memory")


class Trial(NamedTuple):
    """A call that was made, and what came of it."""

    case: Case
    source: Array
    outcome: Outcome


class Evidence(NamedTuple):
    """All that the judge gets for one case. `peers` has the trial of each peer that takes it, by label."""

    own: Trial
    peers: dict[str, Trial]
    companion: Trial | None
    # If the call was fatal, how long the run waited for that.
    seconds_lost: float = 0.0


def batches(cases: Iterable[Case]) -> Iterator[list[Case]]:
    """Split cases into runs that share an environment, keeping each environment's in their order."""
    by_environment: dict[str, list[Case]] = {}
    for case in cases:
        by_environment.setdefault(case.environment, []).append(case)
    for group in by_environment.values():
        start = total = 0
        for index, case in enumerate(group):
            values = case.values
            if total and total + values > BATCH_VALUES:
                yield group[start:index]
                start, total = index, 0
            total += values
        yield group[start:]


def short_batches(cases: Iterable[Case], most: int) -> Iterator[list[Case]]:
    """Split cases into batches of at most so many."""
    for batch in batches(cases):
        yield from (batch[start : start + most] for start in range(0, len(batch), most))


def gather(
    executor: Executor,
    backend: Backend,
    profile: Profile,
    checks: Sequence[Comparison],
    cases: Sequence[Case],
    inputs: Sequence[Array],
) -> Iterator[Evidence]:
    """Yield the evidence on each case of one batch, in order."""
    peers = {check.peer.label: check.peer for check in checks if check.peer}
    trials = map(Trial, cases, inputs, executor.outcomes(backend, profile, cases, inputs))
    for group, seconds in _split_after_fatal(trials):
        # A peer that hangs as the backend did would double the wait.
        asked = [each for each in group if each.outcome.kind not in ("hang", "memory")] if peers else []
        theirs = {label: peer_trials(executor, backend, peer, asked) for label, peer in peers.items()}
        for trial in group:
            others = _trials_of(trial.case, theirs) if peers else {}
            yield Evidence(trial, others, _companion(executor, backend, profile, trial), seconds)


def _trials_of(case: Case, by_peer: dict[str, dict[Case, Trial]]) -> dict[str, Trial]:
    return {label: trials[case] for label, trials in by_peer.items() if case in trials}


def _split_after_fatal(trials: Iterable[Trial]) -> Iterator[tuple[list[Trial], float]]:
    """Hand a crash or a hang on at once, with the time waited, so that the run can stop before the next."""
    group, start = [], time.monotonic()
    for trial in trials:
        group.append(trial)
        if trial.outcome.kind in FATAL:
            yield group, time.monotonic() - start
            group, start = [], time.monotonic()
    yield group, 0.0


def peer_trials(executor: Executor, own: Backend, peer: Peer, trials: Sequence[Trial]) -> dict[Case, Trial]:
    """Give a peer the same inputs, each in a form that it takes."""
    ours, theirs = [], []
    for trial in trials:
        if not peer.is_itself(trial.case) and (case := peer.case_for(trial.case, own)):
            ours.append(trial)
            theirs.append(case)
    if not ours or not peer.profile:
        return {}
    inputs = [relaid(each.source, each.case, case) for each, case in zip(ours, theirs, strict=True)]
    outcomes = executor.outcomes(peer.backend, peer.profile, theirs, inputs, as_peer=True)
    found = {}
    for trial, case, source, outcome in zip(ours, theirs, inputs, outcomes, strict=True):
        found[trial.case] = Trial(case, source, _kept(outcome))
        if (
            peer.must_answer
            and outcome.result is None
            and trial.outcome.result is not None
            and not must_raise(case)
        ):
            break  # the run ends here, and a peer that hangs would take long over the rest
    return found


def relaid(array: Array, old: Case, new: Case) -> Array:
    """Return an array that is stored in one case's layout, in the other's."""
    if old.layout == new.layout:
        return array
    return parse_layout(new.layout).pack(parse_layout(old.layout).unpack(array))


def _companion(executor: Executor, backend: Backend, profile: Profile, trial: Trial) -> Trial | None:
    """Make the one further call that a verdict may rest on."""
    if trial.outcome.result is not None:
        case = operator_of(trial.case).companion(profile, trial.case)
    elif trial.case.form:
        # A function that raises on every call has refused nothing.
        case = valid_twin(trial.case, profile.supports)
    else:
        return None
    if case is None:
        return None
    if case.operator != trial.case.operator:
        profile = operator_of(case).profile_of(
            next(each for each in backend.profiles if each.name == profile.name)
        )
    if not case.table_in(profile.supports):
        return None
    source = operator_of(case).input(case, profile.spec)
    outcome = next(executor.outcomes(backend, profile, [case], [source], as_peer=True))
    return Trial(case, source, _kept(outcome))


def _kept(outcome: Outcome) -> Outcome:
    """Copy the output out of the worker's memory, which the next batch writes over."""
    return outcome if outcome.output is None else outcome._replace(output=outcome.output.copy())
