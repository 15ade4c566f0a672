"""Testing the tester: `quick` fails every wrong resizer, and passes every right one."""

import subprocess
import sys

import pytest
from planted import BY_NAME, RIGHT, WRONG, names_the_cause, plan_for, thinned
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
]


def named(entries):
    return pytest.mark.parametrize("entry", entries, ids=lambda entry: entry.name)


def test_the_zoo_is_large():
    assert len(WRONG) >= 60
    assert len(RIGHT) >= 20


@pytest.mark.one_in(2)
@named(WRONG)
def test_a_wrong_resizer_fails(entry):
    assert run_plan(plan_for(entry), jobs=1, stop_at_first=True).results.exit_status == 1


@pytest.mark.one_in(8)
@named(RIGHT)
def test_a_right_resizer_passes(entry):
    results = run_plan(plan_for(entry), jobs=1, stop_at_first=True).results
    assert [(each.id, each.finding.message) for each in results.failures] == []
    assert results.summary.passed >= (5000 if entry.channels is None else 4000)


@pytest.mark.one_in(2)
@named([BY_NAME[name] for name in DIAGNOSED])
def test_the_cause_is_named_and_its_script_fails(entry, tmp_path, monkeypatch):
    monkeypatch.setattr(gate, "LEAST_DIAGNOSIS_SECONDS", 120)  # so that a busy machine changes nothing
    plan = plan_for(entry, cases=("unit", "views", "patterns", "sequence", "unchanged", "same-ratio", "bias"))
    results = gate.check(plan, jobs=1).results
    assert names_the_cause(entry, plan, results), [cause.labels for cause in results.causes]
    (tmp_path / "repro.py").write_text(script := results.causes[0].script)
    assert "resizecheck" not in script.replace(str(entry.file.parent), "")
    outcome = subprocess.run([sys.executable, "repro.py"], cwd=tmp_path, capture_output=True, text=True)
    assert outcome.returncode < 0 or "AssertionError" in outcome.stderr, outcome.stderr


@pytest.mark.full
def test_nine_in_ten_planted_causes_are_named():
    labelled, missed = [entry for entry in WRONG if entry.cause != "other"], []
    for entry in labelled:
        plan = thinned(plan_for(entry))
        if not names_the_cause(entry, plan, gate.check(plan, jobs=1).results):
            missed.append(entry.name)
    print(f"{len(labelled) - len(missed)} of {len(labelled)} named; missed: {missed}")
    assert len(missed) <= len(labelled) // 10
