"""From the rounds of a comparison to its verdicts.

A case is judged by its median ratio, which other programs hardly disturb. Stalls do not move a median, so
where the mean is over the threshold and clearly worse than the median, the case is judged by its mean.
"""

from collections.abc import Sequence
from math import exp, inf, log, log1p
from statistics import fmean
from typing import NamedTuple

import numpy as np

from .estimates import Estimate, PairedRound, estimate
from .records import Interval, SpeedVerdict, Statistic

# The rounds of one case, and those of each case of one profile.
CaseRounds = Sequence[PairedRound]
ProfileRounds = Sequence[CaseRounds]

# The chance, at each look, of calling identical code slower. A run looks after every round.
FALSE_ALARM = 0.001
# The chance, at each look, of calling a slowdown of just the threshold the same.
FALSE_CALM = 0.005
LEAST_ROUNDS = 5
# One case is noisier than the mean of all, so it is the same once this many thresholds are ruled out.
CASE_SLACK = 3
# To count as stalling, the mean must be worse than the median by so many times the baseline's own scatter.
# The bar is low for a closer look, and rises with each follow-up, so that noise does not stay over it.
LEAST_SCATTERS, SCATTERS_PER_FOLLOW_UP, MOST_SCATTERS = 1.0, 0.25, 3.0


class Decision(NamedTuple):
    """The verdict on one case, or on all of a profile's cases together."""

    ratio: Interval
    verdict: SpeedVerdict
    # Whether more rounds could still show it to be far slower.
    is_open: bool = False
    # Whether it will be called slower if more rounds bear the estimate out.
    is_suspect: bool = False
    statistic: Statistic = "median"


class ProfileDecisions(NamedTuple):
    whole: Decision
    cases: list[Decision]


class _Limits(NamedTuple):
    """A change must be estimated above `estimated` and proven above `proven`. Sameness rules out `most`."""

    estimated: float
    proven: float
    most: float


def decide(profiles: Sequence[ProfileRounds], threshold: float) -> list[ProfileDecisions]:
    cases = [rounds for profile in profiles for rounds in profile]
    followed_up = sum(any(each.is_follow_up for each in rounds) for rounds in cases)
    decided = []
    for profile in profiles:
        whole, medians = _by_medians(profile, threshold, len(profiles), len(cases))
        decisions = [
            _by_mean(rounds, median, threshold, followed_up) or median
            for rounds, median in zip(profile, medians, strict=True)
        ]
        decided.append(ProfileDecisions(_with_stalls(whole, decisions, threshold), decisions))
    return decided


def _decide(found: Estimate, tests: int, limits: _Limits) -> Decision:
    size = abs(found.mean)
    if size > limits.estimated and size - found.margin(FALSE_ALARM / tests) > limits.proven:
        return Decision(found.interval(), "slower" if found.mean > 0 else "faster")
    is_open = size + found.margin(FALSE_CALM) >= limits.most
    verdict: SpeedVerdict = "inconclusive" if is_open or size > limits.estimated else "same"
    return Decision(found.interval(), verdict, is_open, is_suspect=found.mean > limits.estimated)


def _case_limits(threshold: float) -> _Limits:
    return _Limits(log1p(threshold), log1p(threshold) / 5, log1p(CASE_SLACK * threshold))


def _by_medians(profile: ProfileRounds, threshold: float, profiles: int, cases: int) -> ProfileDecisions:
    common = set.intersection(*({each.number for each in rounds} for rounds in profile))
    table = np.array([[each.median for each in rounds if each.number in common] for rounds in profile])
    whole = _decide(estimate(table), profiles, _Limits(log1p(threshold) / 2, 0, log1p(threshold)))
    decisions = []
    for rounds in profile:
        if len(profile) == 1:
            decision = whole
        else:
            decision = _decide(estimate([each.median for each in rounds]), cases, _case_limits(threshold))
            decision = _as_part_of(whole, decision, threshold)
        if any(each.is_far_slower for each in rounds):
            decision = Decision(decision.ratio, "slower")
        decisions.append(decision)
    if all(each.verdict == "slower" for each in decisions):
        whole = Decision(whole.ratio, "slower")
    return ProfileDecisions(whole, decisions)


def _as_part_of(whole: Decision, case: Decision, threshold: float) -> Decision:
    """Once the whole has changed, name the cases that changed with it. That raises no new alarm."""
    value, low, high = case.ratio.value, case.ratio.low or 0, case.ratio.high or inf
    direction = "slower" if value > 1 else "faster"
    if direction != whole.verdict or abs(log(value)) <= log1p(threshold) / 2:
        return case
    if low <= 1 <= high:
        return case._replace(verdict="inconclusive")
    return case._replace(verdict=whole.verdict, is_suspect=False)


def _by_mean(rounds: CaseRounds, median: Decision, threshold: float, tests: int) -> Decision | None:
    """Judge a case by its mean, if it stalls.

    One long call may be another program's doing. So the rounds that raise a suspicion prove nothing, and
    only the follow-up rounds after them can.
    """
    follow_ups = [each for each in rounds if each.is_follow_up]
    evidence = follow_ups or rounds
    weights = np.array([each.calls for each in evidence]) / sum(each.calls for each in evidence)
    excess = log(weights @ np.exp([each.mean - each.median for each in evidence]))
    scatter = float(np.linalg.norm(weights * [each.scatter for each in evidence]))
    scatters = min(LEAST_SCATTERS + SCATTERS_PER_FOLLOW_UP * len(follow_ups), MOST_SCATTERS)
    limits = _case_limits(threshold)
    if median.verdict == "slower" or excess <= max(limits.estimated / 2, scatters * scatter):
        return None
    if follow_ups:
        found = estimate([each.mean for each in follow_ups])
    else:
        found = Estimate(log(median.ratio.value) + excess, inf, 0)
    if found.mean <= limits.estimated:
        return None
    return _decide(found, max(tests, 1), limits)._replace(statistic="mean", is_open=False)


def _with_stalls(whole: Decision, cases: Sequence[Decision], threshold: float) -> Decision:
    """Let the stalls of the cases count in the whole, which would otherwise claim too much."""
    stalling = [each for each in cases if each.statistic == "mean"]
    if not stalling or whole.verdict == "slower":
        return whole
    if len(cases) == 1:
        return cases[0]
    change = fmean(log(each.ratio.value) for each in cases)
    is_slower = change > log1p(threshold) and any(each.verdict == "slower" for each in stalling)
    verdict: SpeedVerdict = "slower" if is_slower else "inconclusive"
    return whole._replace(ratio=Interval(exp(change)), verdict=verdict, statistic="mean")


def overall(decided: Sequence[ProfileDecisions]) -> SpeedVerdict:
    verdicts = {each.verdict for whole, cases in decided for each in (whole, *cases)}
    if "slower" in verdicts:
        return "slower"
    if "inconclusive" in verdicts:
        return "inconclusive"
    return "faster" if any(each.whole.verdict == "faster" for each in decided) else "same"


def is_clear(profiles: Sequence[ProfileRounds], decided: Sequence[ProfileDecisions]) -> bool:
    """Whether to stop. Even when something is slower, sampling goes on until the worst cases can be named."""
    if min(len(rounds) for profile in profiles for rounds in profile) < LEAST_ROUNDS:
        return False
    return overall(decided) != "inconclusive" and not any(each.is_open for p in decided for each in p.cases)


def more_needed(profiles: Sequence[ProfileRounds], threshold: float) -> int | None:
    """Return how many times as many rounds would settle it, if they came out like these."""
    for times in (2, 3, 4, 6, 10, 20):
        longer = [[list(rounds) * times for rounds in profile] for profile in profiles]
        if is_clear(longer, decide(longer, threshold)):
            return times
    return None
