"""The statistics of the regression gate and of the history, on seeded synthetic timings."""

import numpy as np
import pytest
from resizecheck.timing import verdicts
from resizecheck.timing.trends import aligned, steps_in


def run_gate(generator, slowdowns, noise=0.02):
    """Each process has an offset of its own on every case, a shared one, and now and then an accident."""
    table = noise * (generator.standard_t(3, (len(slowdowns), 18)) + generator.normal(0, 0.5, 18))
    table += np.log1p(slowdowns)[:, None]
    rounds = next((n for n in range(1, 18) if verdicts.is_clear([table[:, :n]], 0.05)), 18)
    return verdicts.decide([table[:, :rounds]], 0.05)


def outcomes(slowdowns, runs=100):
    generator = np.random.default_rng(7)
    return [run_gate(generator, np.array(slowdowns)) for _ in range(runs)]


def test_identical_code_raises_at_most_one_alarm_in_a_hundred():
    assert [verdicts.overall(each) for each in outcomes([0] * 8, 200)].count("slower") <= 2


def test_five_per_cent_is_caught():
    assert [verdicts.overall(each) for each in outcomes([0.05] * 8)].count("slower") >= 95


def test_one_slow_case_is_named_even_where_the_others_got_faster():
    assert [each[0][3].verdict for each in outcomes([-0.1, -0.1, 0.2, -0.1])].count("slower") >= 95


def test_a_faster_one_is_called_faster():
    assert {verdicts.overall(each) for each in outcomes([-0.3] * 3, 20)} == {"faster"}


def test_noise_is_inconclusive_and_more_rounds_are_asked_for():
    table = np.array([[0.06, -0.06] * 3])
    assert verdicts.overall(verdicts.decide([table], 0.05)) == "inconclusive"
    times = verdicts.more_needed([table], 0.05)
    assert verdicts.overall(verdicts.decide([np.tile(table, times)], 0.05)) == "same"


def test_intervals_cover_the_truth_about_95_times_in_100():
    generator = np.random.default_rng(3)
    intervals = [verdicts.estimate(generator.normal(0, 0.1, n)).interval() for n in (3, 6, 7, 15) * 250]
    assert 920 < sum(each.low < 1 < each.high for each in intervals) < 975


@pytest.mark.parametrize(
    "planted", [{}, {20: 1.2}, {10: 1.15, 30: 0.8}, {15: 1.3, 19: 1 / 1.3}, {38: 1.25}], ids=str
)
def test_steps_are_found_where_they_are_and_accidents_are_not(planted):
    generator, right = np.random.default_rng(5), 0
    for _ in range(50):
        levels = generator.normal(0, 0.015, 40)
        levels[generator.choice([5, 25])] += 0.4
        for index, ratio in planted.items():
            levels[index:] += np.log(ratio)
        found = {step.index: step.ratio for step in steps_in(levels, 0)}
        right += found.keys() == planted.keys() and found == pytest.approx(planted, rel=0.05)
    assert right >= 48


@pytest.mark.parametrize("kinds", ["a" * 10 + "b" * 20, "abc" * 10, "aaabbbaaabccabcabbbaaacccabcab"])
def test_another_machine_is_no_step_but_a_step_shows_across_machines(kinds):
    offsets = np.array([{"a": 0, "b": 0.7, "c": -0.3}[kind] for kind in kinds])
    levels = np.random.default_rng(2).normal(0, 0.01, 30) + offsets
    assert steps_in(aligned(levels, kinds), 0) == []
    levels[17:] += np.log(1.2)
    assert [step.index for step in steps_in(aligned(levels, kinds), 0)] == [17]
