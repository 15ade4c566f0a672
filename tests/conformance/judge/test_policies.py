"""No policy is looser than it says."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from judging import LENGTHS, complaint, quick, sample_of, specs
from resizecheck import Spec, oracle, resize
from resizecheck.backends.arithmetic import DTYPES, careful
from resizecheck.conformance.cases.case import Case
from resizecheck.conformance.cases.inputs import make_image
from resizecheck.conformance.judge.derived import judge_by
from resizecheck.conformance.judge.fixed import against_output
from resizecheck.conformance.judge.policies import parse_policy

FIXED = ["exact", "absolute:1", "relative:rtol=1e-18,atol=1", "share:atol=1,share=10%"]
CONTENTS = ["noise", "flat", "flat-max", "offset", "binary", "nan", "infinity"]


@quick
@given(
    specs(alpha=True),
    LENGTHS,
    LENGTHS,
    st.sampled_from(DTYPES),
    st.sampled_from(CONTENTS),
    st.integers(0, 99),
)
def test_what_fails_by_default_fails_exact(spec, source, size, dtype, content, seed):
    is_float = dtype.startswith("float")
    content = content if is_float or content not in ("nan", "infinity") else "noise"
    x = make_image(Case("", dtype, "HWC", source, size, channels=2, content=content), spec, source)
    y = resize(x, size, spec=spec)
    at = seed * 7919 % y.size
    y.flat[at] = (
        [np.nan, np.inf, 0.5, y.flat[at] * 0.999][seed % 4] if is_float else y.flat[at] ^ (1 + seed % 3)
    )
    default, exact = (
        judge_by(parse_policy(policy), sample_of(x, y, spec), (careful(dtype),), content).finding
        for policy in ("derived", "exact")
    )
    assert exact or not default


@pytest.mark.parametrize("policy", FIXED)
@pytest.mark.parametrize(
    ("spec", "size", "spread"),
    [(Spec(kernel="nearest"), (9, 8), 2**61), (Spec(), (6, 7), 2**61), (Spec(), (9, 8), 100)],
    ids=["nearest", "unchanged", "filtered"],
)
def test_large_integers_may_not_pass_through_float64(spec, size, spread, policy):
    rest = np.random.default_rng(0).integers(0, spread, (6, 7, 1))
    x, right = rest + 2**62, resize(rest, size, spec=spec) + 2**62
    rounded = right.astype(np.float64).astype(np.int64)
    assert not complaint(x, right, spec, policy=policy)
    assert complaint(x, rounded, spec, policy=policy)
    assert against_output(rounded, right, parse_policy(policy))


def test_the_distance_between_integers_does_not_wrap():
    limits = np.iinfo(np.int64)
    finding = against_output(np.array([limits.min]), np.array([limits.max]), parse_policy("absolute:5"))
    assert finding.error == 2.0**64


@pytest.mark.parametrize("policy", ["derived", *FIXED])
@pytest.mark.parametrize("like", ["pillow.nearest", "opencv.linear", "pillow.bicubic-alpha"])
@pytest.mark.parametrize("planted", [np.nan, np.inf])
def test_a_nonfinite_value_may_be_neither_lost_nor_spread(like, planted, policy):
    x = np.random.default_rng(0).random((20, 20, 2))
    x[4, 4, 0] = planted
    right = oracle(x, (31, 33), spec=like)
    assert not complaint(x, right, like, policy=policy)
    spread = right.copy()
    spread[25, 25, 0] = np.nan
    faults = [np.where(np.isfinite(right), right, 123), spread]
    if planted == np.inf:
        faults.append(np.where(np.isinf(right), -right, right))
    for wrong in faults:
        assert complaint(x, wrong, like, policy=policy)
        assert policy == "derived" or against_output(wrong, right, parse_policy(policy))


@pytest.mark.parametrize("like", ["opencv.linear", "pillow.lanczos"])
def test_exact_allows_float64_sums_in_either_order_and_no_more(like):
    x = np.random.default_rng(0).random((20, 23, 2))
    for between in [(20, 33), (31, 23)]:
        y = oracle(oracle(x, between, spec=like), (31, 33), spec=like)
        assert not complaint(x, y, like, policy="exact")
        y[15, 15, 1] *= 1 + 1e-12
        assert complaint(x, y, like, policy="exact")


def test_a_fixed_policy_gives_colour_no_slack():
    x = np.random.default_rng(0).integers(1, 256, (9, 9, 4), np.uint8)
    like = Spec(premultiply_alpha=True)
    y = resize(x, (14, 13), spec=like)
    assert not complaint(x, y, like, policy="exact")
    y[5, 5, 0] ^= 1
    assert complaint(x, y, like, policy="exact")
    assert not complaint(x, y, like, policy="absolute:1")
