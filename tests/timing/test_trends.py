"""Finding steps and outliers in the history, on seeded synthetic timings."""

import numpy as np
import pytest
from resizecheck.timing.trends import aligned, newest_outlier, steps_in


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


def test_the_newest_run_is_out_of_line_only_if_it_stands_out():
    generator = np.random.default_rng(4)
    series = generator.normal(0, 0.01, (200, 20))
    assert sum(bool(newest_outlier(levels, 0)) for levels in series) <= 2
    series[:, -1] += np.log(1.15)
    assert [newest_outlier(levels, 0) for levels in series] == [pytest.approx(1.15, rel=0.05)] * 200


def test_no_noise_hides_a_newest_run_that_is_twice_as_slow():
    assert newest_outlier(np.log([1, 1.4, 0.7, 1.3, 0.8, 2]), 0.5) == pytest.approx(2)
