"""From samples to estimates with intervals.

Two processes that run the same code differ by a steady few per cent, however long they are sampled.
So the unit of evidence is the round, which has fresh processes, and never the sample.
"""

from collections.abc import Sequence
from math import exp, inf, log, sqrt
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from ..conformance.judge.sample import Floats
from .records import Interval
from .student_t import upper_quantile

# The share of the rounds that is left out at each end.
TRIMMED = 0.15
# Neither chance nor the layout of memory makes every turn of a long call so many times as slow.
FAR_SLOWER, FAR_SLOWER_SECONDS = 10, 0.002


class Turns(NamedTuple):
    """What one round measured of one profile on one case."""

    first_seconds: float
    # The seconds a call in each turn: without its warm-up call, and with it.
    seconds: list[float]
    with_warm_up: list[float]
    calls: int
    # Whether the round was made long to see if a stall comes again.
    is_follow_up: bool = False


class PairedRound(NamedTuple):
    """The new side against the baseline, in one round on one case. Ratios are logarithms."""

    number: int
    median: float
    mean: float
    # The standard error that `mean` would have if both sides were as unsteady as the baseline.
    scatter: float
    calls: int
    is_follow_up: bool = False
    is_far_slower: bool = False


class Estimate(NamedTuple):
    """A trimmed mean of logarithms, and its standard error after Tukey and McLaughlin."""

    mean: float
    error: float
    degrees_of_freedom: int

    def margin(self, chance: float) -> float:
        """Return the distance that the truth exceeds, on one side, with this chance."""
        if not self.degrees_of_freedom:
            return inf
        return upper_quantile(chance, self.degrees_of_freedom) * self.error

    def interval(self) -> Interval:
        if not self.degrees_of_freedom:
            return Interval(exp(self.mean))
        margin = min(self.margin(0.025), 100)  # or it would overflow
        return Interval(exp(self.mean), exp(self.mean - margin), exp(self.mean + margin))


def estimate(logs: Sequence[float] | Floats) -> Estimate:
    """Estimate one row of rounds, or the mean of several. Rows are trimmed apart, as accidents hit one."""
    table = np.atleast_2d(logs)
    rounds = table.shape[1]
    cut = int(TRIMMED * rounds)
    kept = np.sort(table)[:, cut : rounds - cut]
    count = kept.shape[1]
    if count < 2:
        return Estimate(float(kept.mean()), inf, 0)
    winsorized = table.clip(kept[:, :1], kept[:, -1:]).mean(axis=0)
    variance = winsorized.var() * rounds / (count * (count - 1))
    return Estimate(float(kept.mean()), sqrt(variance), count - 1)


def median_ratio(ours: Turns, theirs: Turns) -> float:
    """Return the logarithm of the ratio. If they took turns, neighbours met the same load on the machine."""
    if len(ours.seconds) != len(theirs.seconds):
        return log(median(ours.seconds) / median(theirs.seconds))
    return float(np.median(np.log(np.divide(ours.seconds, theirs.seconds))))


def paired_round(number: int, new: Turns, old: Turns) -> PairedRound:
    old_mean = fmean(old.with_warm_up)
    return PairedRound(
        number,
        median=median_ratio(new, old),
        mean=log(fmean(new.with_warm_up) / old_mean),
        scatter=float(np.std(old.with_warm_up, ddof=1)) / old_mean * sqrt(2 / len(old.with_warm_up)),
        calls=new.calls,
        is_follow_up=new.is_follow_up,
        is_far_slower=min(new.seconds) > max(FAR_SLOWER * median(old.seconds), FAR_SLOWER_SECONDS),
    )
