"""The verdicts of a comparison and the schedule of its rounds, on seeded synthetic timings."""

from itertools import count

import numpy as np
import pytest
from resizecheck.timing import verdicts
from resizecheck.timing.estimates import PairedRound, Turns, estimate, paired_round
from resizecheck.timing.records import Change, Omission, SpeedCheck
from resizecheck.timing.schedule import LONG, Schedule
from resizecheck.timing.student_t import upper_quantile
from scipy.stats import t, trim_mean
from scipy.stats.mstats import trimmed_stde

THRESHOLD = 0.05
SECONDS = 0.002


class Side:
    """A function whose calls take SECONDS, with an offset for each process and now and then an accident."""

    def __init__(self, slowdowns, period=0, stall=0, chance=0, noise=0.014):
        self.slowdowns, self.period, self.stall = slowdowns, period, stall
        self.chance, self.noise = chance, noise

    def turns(self, generator, case, length):
        calls = max(length.calls, int(length.seconds / SECONDS))
        offset = np.exp(self.noise * generator.standard_t(3))
        times = SECONDS * (1 + self.slowdowns[case]) * offset * generator.lognormal(0, 0.02, calls)
        times += generator.exponential(0.004, calls) * (generator.random(calls) < 0.003)
        times += SECONDS * self.stall * (generator.random(calls) < self.chance)
        if self.period:
            times[self.period - 1 :: self.period] += SECONDS * self.stall
        return Turns(SECONDS, list(times), list(times), calls, length.is_follow_up)


def compare(generator, new, old, budget=None, round_seconds=1.5):
    schedule, elapsed = Schedule(THRESHOLD, budget, 1), 0
    cases = [[] for _ in new.slowdowns]
    chosen = {(0, case): LONG for case in range(len(cases))}
    for number in count():
        for (_, case), length in chosen.items():
            sides = [side.turns(generator, case, length) for side in (new, old)]
            cases[case].append(paired_round(number, *sides))
        elapsed += round_seconds
        if not (chosen := schedule.next_round([cases], elapsed, round_seconds)):
            break
    decided = verdicts.decide([cases], THRESHOLD)
    named = zip(["", *map(str, range(len(cases)))], [decided[0].whole, *decided[0].cases], strict=True)
    changes = [Change("new", "old", name, each.ratio, each.verdict, each.statistic) for name, each in named]
    return SpeedCheck(verdict=verdicts.overall(decided), threshold=THRESHOLD, strict=False, changes=changes)


def checks(new, old=None, runs=40, **options):
    generator = np.random.default_rng(7)
    return [compare(generator, new, old or Side([0] * len(new.slowdowns)), **options) for _ in range(runs)]


def failures(*sides, **options):
    return sum(each.fails for each in checks(*sides, **options))


@pytest.mark.parametrize("budget", [None, 0.1])
def test_identical_code_raises_at_most_one_alarm_in_a_hundred(budget):
    assert failures(Side([0] * 8), runs=100, budget=budget) <= 1


def test_stalls_that_both_sides_have_raise_no_alarm():
    side = Side([0] * 4, stall=10, chance=0.1)
    assert failures(side, side, runs=100) <= 1


def test_five_per_cent_is_caught():
    assert [each.verdict for each in checks(Side([0.05] * 8))].count("slower") >= 38


def test_one_slow_case_is_named_even_where_the_others_got_faster():
    assert [each.changes[3].verdict for each in checks(Side([-0.1, -0.1, 0.2, -0.1]))].count("slower") >= 38


@pytest.mark.parametrize("slowdowns", [[1.0] * 8, [0.1] * 8, [0] * 40 + [0.3]], ids=["2x", "10%", "one"])
def test_a_slowdown_is_settled_however_long_a_round_takes(slowdowns):
    assert {each.verdict for each in checks(Side(slowdowns), runs=10, round_seconds=300)} == {"slower"}


def test_an_estimate_over_the_threshold_never_passes():
    found = checks(Side([0.1] * 3, noise=0.2), runs=60, round_seconds=300)
    assert any(each.is_unsettled for each in found)
    for check in found:
        assert check.fails or max(each.ratio.value for each in check.changes) <= 1 + THRESHOLD


@pytest.mark.parametrize(
    "stalls",
    [{"period": 10, "stall": 10}, {"period": 100, "stall": 30}, {"chance": 0.01, "stall": 100}],
    ids=str,
)
def test_stalls_that_raise_the_mean_count(stalls):
    found = checks(Side([0] * 4, **stalls), runs=20)
    assert all(each.fails for each in found)
    assert all(any(change.statistic == "mean" for change in each.changes) for each in found)
    assert not any(each.changes[0].verdict == "same" for each in found)


def test_more_stalls_than_the_baseline_has_count():
    assert failures(Side([0] * 4, period=10, stall=10), Side([0] * 4, period=20, stall=10), runs=20) == 20


def test_stalls_count_even_if_the_usual_call_got_faster():
    assert failures(Side([-0.2] * 2, period=10, stall=10), runs=10) == 10


def test_a_far_slower_case_needs_only_one_round():
    new, old = Turns(1, [1.0, 1.0], [1.0, 1.0], 2), Turns(2e-4, [2e-4, 2e-4], [2e-4, 2e-4], 2)
    profiles = [[[paired_round(0, new, old)]]]
    assert verdicts.overall(verdicts.decide(profiles, THRESHOLD)) == "slower"
    assert Schedule(THRESHOLD, None, 1).next_round(profiles, 1, 1) == {}


def test_a_faster_one_is_called_faster():
    assert {each.verdict for each in checks(Side([-0.3] * 3), runs=20)} == {"faster"}


def test_noise_is_inconclusive_and_more_rounds_are_asked_for():
    rounds = [PairedRound(number, log, log, 0, 20) for number, log in enumerate([0.06, -0.06] * 3)]
    assert verdicts.overall(verdicts.decide([[rounds]], THRESHOLD)) == "inconclusive"
    times = verdicts.more_needed([[rounds]], THRESHOLD)
    assert verdicts.overall(verdicts.decide([[rounds * times]], THRESHOLD)) == "same"


@pytest.mark.parametrize(
    ("strict", "obstacle", "fails"), [(1, "refuses", 1), (0, "refuses", 0), (1, "lacks", 0)]
)
def test_strict_fails_only_an_omission_that_was_not_declared(strict, obstacle, fails):
    omitted = [Omission("new", "case", "baseline", obstacle)]
    check = SpeedCheck(verdict="same", threshold=THRESHOLD, strict=strict, changes=[], not_compared=omitted)
    assert check.fails == fails


def test_intervals_cover_the_truth_about_95_times_in_100():
    generator = np.random.default_rng(3)
    intervals = [estimate(generator.normal(0, 0.1, n)).interval() for n in (3, 6, 7, 15) * 250]
    assert 920 < sum(each.low < 1 < each.high for each in intervals) < 975


@pytest.mark.parametrize("degrees_of_freedom", [1, 2, 3, 4, 7, 30, 201, 1000])
@pytest.mark.parametrize("chance", [0.4, 0.025, 1e-3, 1e-7])
def test_the_quantiles_of_t_are_scipys(chance, degrees_of_freedom):
    expected = t.isf(chance, degrees_of_freedom)
    assert upper_quantile(chance, degrees_of_freedom) == pytest.approx(expected, rel=1e-6)


def test_the_trimmed_mean_is_scipys():
    logs = np.random.default_rng(1).standard_t(3, 40)
    assert estimate(logs).mean == pytest.approx(trim_mean(logs, 0.15))
    assert estimate(logs).error == pytest.approx(trimmed_stde(logs, (0.15, 0.15)), rel=0.02)
