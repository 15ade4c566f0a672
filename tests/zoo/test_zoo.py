"""Testing the tester: `quick` passes every right resizer, and names the faults of wrong ones."""

import pytest
from planted import BY_NAME, RIGHT, WRONG, names_the_cause, plan_for
from resizecheck.conformance.run.loop import run_plan
from resizecheck.frontends import gate

DIAGNOSED = [
    "edge_mirrored",
    "cubic_coefficient_mistyped",
    "nearest_ties_down",
    "truncates",
    "seven_bit_weights",
    "thirty_two_phases",
    "overshoot_wraps",
    "half_precision_intermediate",
    "block_share_in_float16",
    "last_row_repeated",
    "fourth_channel_opaque",
    "width_one_repeats_first_row",
    "row_padding_ignored",
    "reads_before_the_start",
    "input_used_as_scratch",
    "plan_keyed_on_output",
    "aligned_path_aligns_corners",
]


def named(entries):
    return pytest.mark.parametrize("entry", entries, ids=lambda entry: entry.name)


def test_the_zoo_is_whole():
    assert (len(WRONG), len(RIGHT)) == (199, 55)


def passed_without_failure(plan):
    results = run_plan(plan, jobs=1, stop_at_first=True).results
    assert [(each.id, each.finding.message) for each in results.failures] == []
    return results.summary.passed


@named(RIGHT)
def test_a_right_resizer_passes_half_of_small(entry):
    half = (1 + RIGHT.index(entry) % 2, 2)
    assert passed_without_failure(plan_for(entry, matrix="small", shard=half)) >= 1500


@pytest.mark.full
@named(RIGHT)
def test_a_right_resizer_passes_quick(entry):
    assert passed_without_failure(plan_for(entry)) >= (5000 if entry.channels is None else 4000)


@named([BY_NAME[name] for name in DIAGNOSED])
def test_the_cause_is_named(entry):
    plan = plan_for(entry, cases=("unit", "views", "patterns", "sequence", "unchanged", "same-ratio", "bias"))
    results = gate.check(plan, jobs=1).results
    assert names_the_cause(entry, plan, results), [cause.labels for cause in results.causes]
