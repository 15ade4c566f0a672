"""From the rounds of a comparison to its verdicts.

A case is judged by its median ratio, which other programs hardly disturb. Stalls do not move a median, so
where the mean is over the threshold and clearly worse than the median, the case is judged by its mean.
"""

from collections.abc import Sequence
from math import copysign, exp, inf, log, log1p
from statistics import fmean
from typing import NamedTuple

import numpy as np

from .estimates import Estimate, PairedRound, estimate
from .records import Basis, Grounds, Interval, Limits, SpeedVerdict, Statistic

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
    grounds: Grounds
    # Whether more rounds could still show it to be far slower.
    is_open: bool = False
    # Whether it will be called slower if more rounds bear the estimate out.
    is_suspect: bool = False
    statistic: Statistic = "median"

    def overruled(self, verdict: SpeedVerdict, basis: Basis, span: Interval | None = None) -> "Decision":
        """Return another verdict. It rests on `span`, or else on no range at all."""
        grounds = Grounds(basis, span or Interval(self.ratio.value), self.grounds.limits)
        return self._replace(verdict=verdict, grounds=grounds)

    def settled(self) -> "Decision":
        return self._replace(is_open=False, is_suspect=False)


class ProfileDecisions(NamedTuple):
    whole: Decision
    cases: list[Decision]


def whole_limits(threshold: float) -> Limits:
    return Limits((1 + threshold) ** (1 / 2), 1.0, 1 + threshold)


def case_limits(threshold: float) -> Limits:
    return Limits(1 + threshold, (1 + threshold) ** (1 / 5), 1 + CASE_SLACK * threshold)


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


def _decide(found: Estimate, tests: int, limits: Limits) -> Decision:
    size = abs(found.mean)
    least, most = size - found.margin(FALSE_ALARM / tests), size + found.margin(FALSE_CALM)
    span = _span(found.mean, least, most)
    is_notable = size > log(limits.estimated)
    if is_notable and least > log(limits.proven):
        changed: SpeedVerdict = "slower" if found.mean > 0 else "faster"
        return Decision(found.interval(), changed, Grounds("proven", span, limits))
    is_open = most >= log(limits.most)
    verdict: SpeedVerdict = "inconclusive" if is_open or is_notable else "same"
    basis: Basis = "unproven" if is_notable else "open" if is_open else "ruled-out"
    grounds = Grounds("too-few-rounds" if most == inf else basis, span, limits)
    return Decision(found.interval(), verdict, grounds, is_open, is_suspect=is_notable and found.mean > 0)


def _span(mean: float, least: float, most: float) -> Interval:
    """Return as ratios the sizes that a change can have, which are counted in the direction of `mean`."""
    if most == inf:
        return Interval(exp(mean))
    ends = np.exp(copysign(1, mean) * np.clip([least, most], -100, 100))  # or it would overflow
    return Interval(exp(mean), float(ends.min()), float(ends.max()))


def _by_medians(profile: ProfileRounds, threshold: float, profiles: int, cases: int) -> ProfileDecisions:
    common = set.intersection(*({each.number for each in rounds} for rounds in profile))
    table = np.array([[each.median for each in rounds if each.number in common] for rounds in profile])
    whole = _decide(estimate(table), profiles, whole_limits(threshold))
    decisions = []
    for rounds in profile:
        if len(profile) == 1:
            decision = whole
        else:
            decision = _decide(estimate([each.median for each in rounds]), cases, case_limits(threshold))
            decision = _as_part_of(whole, decision, threshold)
        if any(each.is_far_slower for each in rounds):
            decision = decision.overruled("slower", "far-slower").settled()
        decisions.append(decision)
    if whole.verdict != "slower" and all(each.verdict == "slower" for each in decisions):
        whole = whole.overruled("slower", "every-case").settled()
    return ProfileDecisions(whole, decisions)


def _as_part_of(whole: Decision, case: Decision, threshold: float) -> Decision:
    """Once the whole has changed, name the cases that changed with it. That raises no new alarm."""
    value, low, high = case.ratio.value, case.ratio.low or 0, case.ratio.high or inf
    direction = "slower" if value > 1 else "faster"
    if direction != whole.verdict or abs(log(value)) <= log1p(threshold) / 2:
        return case
    if low <= 1 <= high:
        return case.overruled("inconclusive", "not-shared", case.ratio)
    if case.verdict == whole.verdict:
        return case
    return case.overruled(whole.verdict, "shared", case.ratio)._replace(is_suspect=False)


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
    if median.verdict == "slower" or excess <= max(log1p(threshold) / 2, scatters * scatter):
        return None
    if follow_ups:
        found = estimate([each.mean for each in follow_ups])
    else:
        found = Estimate(log(median.ratio.value) + excess, inf, 0)
    if found.mean <= log1p(threshold):
        return None
    return _decide(found, max(tests, 1), case_limits(threshold))._replace(statistic="mean", is_open=False)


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
    return whole._replace(ratio=Interval(exp(change)), statistic="mean").overruled(verdict, "stalls")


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
