"""From samples to intervals and verdicts.

Two processes that run the same code differ by a steady few per cent, however long they are sampled.
So the unit of evidence is the round, which has fresh processes, and never the sample.
"""

from collections.abc import Sequence
from math import exp, inf, log, log1p
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ..conformance.judge.strips import Floats
from .records import Interval, Outcome

Rounds = Sequence[Sequence[float]]

# The chance, at each look, of calling identical code slower. A run looks after every round.
FALSE_ALARM = 0.001
# The chance, at each look, of calling a slowdown of just the threshold the same.
FALSE_CALM = 0.005
LEAST_ROUNDS = 5
# One case is noisier than the mean of all, so it is the same once this many thresholds are ruled out.
CASE_SLACK = 3
TRIMMED = 0.15


class Estimate(NamedTuple):
    """A trimmed mean of logarithms, and its standard error after Tukey and McLaughlin."""

    mean: float
    error: float
    freedom: int

    def reach(self, chance: float) -> float:
        return float(stdtrit(self.freedom, 1 - chance)) * self.error if self.freedom else inf

    def interval(self, chance: float = 0.025) -> Interval:
        if not self.freedom:
            return Interval(exp(self.mean))
        reach = min(self.reach(chance), 100)
        return Interval(exp(self.mean), exp(self.mean - reach), exp(self.mean + reach))


def estimate(logs: Floats) -> Estimate:
    """Of one row of rounds, or of the mean of several, each trimmed by itself: an accident hits one case."""
    table = np.atleast_2d(logs)
    rounds, cut = table.shape[1], int(TRIMMED * table.shape[1])
    kept, count = np.sort(table)[:, cut : rounds - cut], rounds - 2 * cut
    if count < 2:
        return Estimate(float(kept.mean()), inf, 0)
    spread = table.clip(kept[:, :1], kept[:, -1:]).mean(axis=0).var() * rounds / (count * (count - 1))
    return Estimate(float(kept.mean()), float(np.sqrt(spread)), count - 1)


def medians(samples: Rounds) -> Floats:
    """Each round's logarithm."""
    return np.log([np.median(turns) for turns in samples])


def paired(new: Rounds, old: Rounds) -> Floats:
    """Each round's logarithm of the ratio. Neighbouring turns met the same load on the machine."""
    return np.array([np.median(np.log(np.divide(a, b))) for a, b in zip(new, old, strict=True)])


class Decision(NamedTuple):
    ratio: Interval
    verdict: Outcome
    # Whether more rounds could still show it to be far slower.
    is_open: bool


def _decide(logs: Floats, tests: int, least: float, proven: float, most: float) -> Decision:
    """A change must be estimated above `least` and proven above `proven`; sameness must rule out `most`."""
    found = estimate(logs)
    size, reach = abs(found.mean), found.reach(FALSE_ALARM / tests)
    if size > least and size - reach > proven:
        return Decision(found.interval(), "slower" if found.mean > 0 else "faster", False)
    is_open = size + found.reach(FALSE_CALM) >= most
    return Decision(found.interval(), "inconclusive" if is_open or size > least else "same", is_open)


def decide(profiles: Sequence[Floats], threshold: float) -> list[list[Decision]]:
    """For each profile's (case, round) table of `paired` values: the whole, and then each case."""
    limit, cases = log1p(threshold), sum(map(len, profiles))
    decisions = []
    for table in profiles:
        whole = _decide(table, len(profiles), limit / 2, 0, limit)
        each = [_decide(row, cases, limit, limit / 5, log1p(CASE_SLACK * threshold)) for row in table]
        if whole.verdict in ("slower", "faster"):  # naming the cases that share in it raises no new alarm
            each = [_sharing(decision, whole, threshold) for decision in each]
        decisions.append([whole, *each] if len(table) > 1 else [whole, whole])
    return decisions


def _sharing(case: Decision, whole: Decision, threshold: float) -> Decision:
    value, low, high = case.ratio.value, case.ratio.low or 0, case.ratio.high or inf
    if abs(log(value)) <= log1p(threshold) / 2 or (value > 1) != (whole.verdict == "slower"):
        return case
    return case._replace(verdict=whole.verdict if not low <= 1 <= high else "inconclusive")


def overall(decisions: Sequence[Sequence[Decision]]) -> Outcome:
    verdicts = {each.verdict for profile in decisions for each in profile}
    if "slower" in verdicts or "inconclusive" in verdicts:
        return "slower" if "slower" in verdicts else "inconclusive"
    return "faster" if any(profile[0].verdict == "faster" for profile in decisions) else "same"


def is_clear(profiles: Sequence[Floats], threshold: float) -> bool:
    """Even when something is slower, sampling goes on until the worst cases can be named."""
    if profiles[0].shape[1] < LEAST_ROUNDS:
        return False
    decisions = decide(profiles, threshold)
    unnamed = any(each.is_open for profile in decisions for each in profile[1:])
    return overall(decisions) != "inconclusive" and not unnamed


def more_needed(profiles: Sequence[Floats], threshold: float) -> int | None:
    """How many times as many rounds would settle it, if they came out like these."""
    for times in (2, 3, 4, 6, 10, 20):
        if is_clear([np.tile(table, times) for table in profiles], threshold):
            return times
    return None
