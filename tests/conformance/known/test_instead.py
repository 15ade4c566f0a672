"""An entry's `instead`, as a user writes it."""

from pathlib import Path

import numpy as np
import pytest
import resizecheck
from resizecheck.backends import catalog
from resizecheck.conformance.cases.case import Case
from resizecheck.conformance.judge.finding import Finding
from resizecheck.conformance.judge.policies import Policy
from resizecheck.conformance.known.evidence import FailedCall
from resizecheck.conformance.known.models import check_instead, explains
from resizecheck.conformance.operators.registry import operator_of
from resizecheck.reference import InputError

LAST_ROW_BLACK = """
import numpy as np

def last_row_black(claim):
    last_row = np.zeros(claim.output.shape, bool)
    last_row[-1] = True
    if not claim.output[last_row].any():
        yield claim.ignoring(last_row)

def broken(claim):
    yield claim.no_such_method()
"""
PROFILES = {each.name: each for each in catalog.builtin("opencv").profiles}
CASE = Case("any", "uint8", "HWC", (9, 14), (20, 31), channels=3, content="binary")


def write_entry(project, instead):
    project.write("defects.py", LAST_ROW_BLACK)
    entry = f'[[known]]\nname = "ours"\nreason = "It is ours."\nwhen = "out_w > 0"\ninstead = {instead}'
    project.write("known-failures.toml", entry)


def failure(profile, compute, kind="value", **fields):
    source = operator_of(CASE).input(CASE, PROFILES[profile].spec)
    return FailedCall(PROFILES[profile], CASE, Finding(kind, ""), source, compute(source), **fields)


def linear(source):
    return resizecheck.resize(source, CASE.size, spec="opencv.linear")


def test_a_model_in_a_file_excuses_its_defect_and_no_second_one(project):
    write_entry(project, '"defects.py:last_row_black"')
    project.plant("y[-1] = 0", when="True")
    project.gate()
    assert project.results()["summary"]["known"] >= 25
    project.plant("y[-1] = 0; y[0, 0] += 1", when="True")
    project.gate(status=1)
    assert project.results()["summary"]["known"] == 0


@pytest.mark.parametrize(
    ("kind", "source", "size", "is_explained"),
    [
        ("memory", (2160, 3840), (1080, 1920), True),
        ("memory", (20, 30), (10, 15), False),
        ("hang", (2160, 3840), (1080, 1920), False),
    ],
)
def test_running_out_of_memory_is_explained_only_by_a_huge_result(kind, source, size, is_explained):
    case = Case("any", "float32", "NHWC", source, size, channels=3)
    pixels = np.broadcast_to(np.float32(0), case.shape)
    failed = FailedCall(catalog.find_profile("paddle.area"), case, Finding(kind, ""), pixels, None)
    assert explains("models/paddle.py:channels_first", catalog.BUILTIN_FOLDER, failed) == is_explained


def test_a_model_that_raises_is_an_error_that_names_it(project):
    write_entry(project, '"defects.py:broken"')
    project.plant("y[-1] = 0")
    assert "no_such_method" in project.gate(status=2)


@pytest.mark.parametrize(
    ("instead", "cause"),
    [
        ("overshot-wraps", "overshoot-wraps"),
        ("missing.py:model", "FileNotFoundError"),
        ("defects.py:last_row_blak", "last_row_black"),
        ("defects.py:np", "last_row_black"),
        ({"spec": {"antialiass": True}}, "antialias"),
        ({"spec": {"kernel": "cubbic"}}, "cubic"),
        ({"arithmetic": {"rounding": "sideways"}}, "nearest"),
        ({"model": "not-flat"}, "models"),
        ({}, "says nothing"),
        (3, "instead"),
    ],
)
def test_a_malformed_one_is_refused_when_it_is_read(tmp_path, instead, cause):
    (tmp_path / "defects.py").write_text(LAST_ROW_BLACK)
    with pytest.raises(InputError, match=cause):
        check_instead(instead, tmp_path)


def test_another_spec_explains_only_its_own_result():
    instead = {"spec": {"kernel": "linear"}}
    assert explains(instead, Path(), failure("opencv.cubic", linear))
    assert not explains(instead, Path(), failure("opencv.cubic", lambda x: linear(x)[::-1]))
    assert not explains({"spec": {"kernel": "area"}}, Path(), failure("opencv.cubic", linear))


def test_right_values_explain_no_other_kind_of_failure():
    assert explains("right-result", Path(), failure("opencv.linear", linear))
    assert not explains("right-result", Path(), failure("opencv.linear", linear, "input-changed"))
    assert not explains("overshoot-wraps", Path(), failure("opencv.linear", lambda x: None, "exception"))


def test_a_model_is_judged_by_the_policy_of_the_check():
    def truncated(source):
        return resizecheck.resize(source / 1, CASE.size, spec="opencv.linear").astype(np.uint8)

    instead = {"arithmetic": {"rounding": "down"}}
    assert explains(instead, Path(), failure("opencv.linear", truncated))
    assert not explains(instead, Path(), failure("opencv.linear", truncated, policy=Policy("exact")))


def test_a_peers_output_must_meet_the_model_too():
    failed = failure("opencv.linear", linear)
    assert explains("right-result", Path(), failed._replace(peer_output=failed.output))
    assert not explains("right-result", Path(), failed._replace(peer_output=failed.output // 2))


def test_an_overshoot_must_wrap_to_its_own_value():
    def wrapped(source, error=0):
        exact = np.rint(resizecheck.resize(source / 1, CASE.size, spec="opencv.cubic")).astype(int)
        return np.where(exact > 255, exact + error, exact).astype(np.uint8)

    assert explains("overshoot-wraps", Path(), failure("opencv.cubic", wrapped))
    assert not explains("overshoot-wraps", Path(), failure("opencv.cubic", lambda x: wrapped(x, 5)))


def test_a_wrong_shape_must_be_the_one_that_is_modelled():
    case = Case("any", "uint8", "HWC", (6, 10), (12, 12), channels=3, form="zero-size")
    for returned, is_known in (("shape (12, 0, 3)", True), ("shape (0, 12, 3)", False)):
        finding = Finding("not-refused", "", returned=returned)
        failed = FailedCall(PROFILES["opencv.linear"], case, finding, np.empty(0), None)
        assert explains("size-as-given", Path(), failed) == is_known
