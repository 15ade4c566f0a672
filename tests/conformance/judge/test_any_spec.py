"""What holds for every Spec: rules, windows, prefilters, borders, depths and light, in any mixture."""

import random
import sys
from pathlib import Path

import numpy as np
import pytest
from judging import sample_of
from resizecheck import oracle, resize
from resizecheck.backends.arithmetic import careful
from resizecheck.conformance.cases.case import Case
from resizecheck.conformance.cases.inputs import make_image
from resizecheck.conformance.judge import strips
from resizecheck.conformance.judge.bounds import whole_bound
from resizecheck.conformance.judge.derived import ANY_IMAGE, judge_by
from resizecheck.conformance.judge.envelopes import envelope, within, wrong_flags
from resizecheck.conformance.judge.policies import parse_policy
from resizecheck.conformance.judge.sample import range_of
from resizecheck.conformance.judge.tolerance.variants import variants_for

sys.path.append(str(Path(__file__).parents[2] / "reference"))
from random_specs import draw_spec

DTYPES = ("uint8", "uint8", "int8", "uint16", "int32", "float16", "float32", "float64")
CONTENTS = ("noise", "binary", "wide", "flat", "impulses")
FLOAT_CONTENTS = (*CONTENTS, "nan", "infinity", "outlier", "tiny")
SEEDS = [range(120), pytest.param(range(120, 4000), marks=pytest.mark.full)]


def drawn(seed):
    """A sample whose output is the reference's, and the arithmetic that `--like` allows it."""
    rng = random.Random(seed)
    spec, dtype = draw_spec(rng), rng.choice(DTYPES)
    source, size = ((rng.randint(1, rng.choice([12, 90])), rng.randint(1, 30)) for _ in range(2))
    content = rng.choice(FLOAT_CONTENTS if dtype.startswith("float") else CONTENTS)
    x = make_image(Case("", dtype, "HWC", source, size, channels=2, content=content), spec, source)
    return sample_of(x, resize(x, size, spec=spec), spec), (careful(dtype, spec.bit_depth),)


def finding_on(sample, allowed, policy="derived"):
    return judge_by(parse_policy(policy), sample, allowed, ANY_IMAGE).finding


@pytest.mark.parametrize("seeds", SEEDS)
def test_the_reference_passes_and_lies_within_the_limits(seeds):
    for seed in seeds:
        sample, allowed = drawn(seed)
        assert finding_on(sample, allowed, "strict-non-finite") is None, (seed, sample.spec)
        assert within(sample.output, *envelope(sample, allowed)).all(), (seed, sample.spec)
        if not sample.dtype_range.eps and not sample.spec.has_alpha:
            exact = oracle(sample.source, sample.output.shape[:2], spec=sample.spec)
            sample.output[...] = np.rint(exact).clip(sample.dtype_range.low, sample.dtype_range.high)
            assert finding_on(sample, allowed, "absolute:0") is None, (seed, sample.spec)


@pytest.mark.parametrize("seeds", SEEDS)
def test_a_value_just_beyond_the_limits_fails(seeds):
    tried = 0
    for seed in seeds:
        sample, allowed = drawn(seed)
        output, (low, high) = sample.output, envelope(sample, allowed)
        index = np.unravel_index(seed * 7919 % output.size, output.shape)
        if sample.dtype_range.eps:
            beyond = float(high[index]) + max(100 * sample.dtype_range.eps * abs(float(high[index])), 1e-3)
        else:
            beyond = int(low[index]) - 1 if low[index] > np.iinfo(output.dtype).min else int(high[index]) + 1
        if not abs(beyond) <= range_of(output.dtype).high + (beyond < 0):
            continue
        output[index] = beyond
        tried += 1
        assert finding_on(sample, allowed), (seed, sample.spec)
        assert finding_on(sample, allowed, "exact"), (seed, sample.spec)
        assert wrong_flags(sample, allowed)[index], (seed, sample.spec)
    assert tried > 0.7 * len(seeds)


@pytest.mark.parametrize("seeds", SEEDS)
def test_strips_give_the_oracles_result_and_the_whole_images_bound(seeds, monkeypatch):
    monkeypatch.setattr(strips, "STRIP_OUTPUTS", 256)
    for seed in seeds:
        sample, allowed = drawn(seed)
        if not np.abs(sample.source.astype(float)).max() < 1e30:
            continue
        taps, variant = sample.exact_taps(), variants_for(sample, allowed)[-1]
        pieces, whole = list(strips.Strips(sample, taps)), strips.Strip(sample, taps)
        bounds = np.concatenate([whole_bound(each, variant) for each in pieces])
        noise = 1e-12 * max(np.abs(whole.source.astype(float)).max(), 1)
        np.testing.assert_allclose(bounds, whole_bound(whole, variant), 1e-6, noise, err_msg=str(seed))
        if not sample.spec.has_alpha:  # where alpha is nearly 0, colour is anything
            exact = oracle(sample.source, sample.output.shape[:2], spec=sample.spec)
            results = np.concatenate([each.exact_output() for each in pieces])
            np.testing.assert_allclose(
                results, exact, atol=1e-9 * np.abs(exact).max() + 1e-9, err_msg=str(seed)
            )
