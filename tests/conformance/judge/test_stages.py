"""Alpha and crop, alone and together, with any layout, and with NaN."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from judging import LENGTHS, complaint, quick, sample_of, specs
from PIL import Image
from resizecheck import Spec, oracle, resize
from resizecheck.backends.arithmetic import DTYPES, careful
from resizecheck.conformance.cases.case import Case
from resizecheck.conformance.cases.inputs import make_image
from resizecheck.conformance.judge import strips
from resizecheck.conformance.judge.derived import judge_derived
from resizecheck.conformance.judge.envelopes import envelope, within, wrong_flags

ALPHA = "pillow.bicubic-alpha"


def by_pillow(x, size):
    return np.array(Image.fromarray(x).resize(size[::-1], Image.BICUBIC))


@pytest.mark.parametrize("content", ["noise", "flat", "nan", "infinity"])
@quick
@given(
    specs(alpha=True), LENGTHS, LENGTHS, st.sampled_from(DTYPES), st.sampled_from(["HWC", "NCHW", "NCHW2c"])
)
def test_a_right_output_passes_and_lies_within_its_limits(content, spec, source, size, dtype, layout):
    if content in ("nan", "infinity") and not dtype.startswith("float"):
        dtype = "float32"
    x = make_image(Case("", dtype, layout, source, size, channels=4, content=content), spec, source)
    sample, allowed = sample_of(x, resize(x, size, spec=spec, layout=layout), spec, layout), (careful(dtype),)
    assert judge_derived(sample, allowed, content, strict=True).finding is None
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(strips, "STRIP_OUTPUTS", 512)
        assert judge_derived(sample, allowed, content).finding is None
    assert within(sample.output, *envelope(sample, allowed)).all()


@pytest.mark.parametrize("like", [Spec(), Spec(kernel="nearest"), Spec(premultiply_alpha=True)], ids=repr)
def test_the_limits_catch_a_nan_that_is_lost_or_spread(like):
    x = np.random.default_rng(0).random((12, 12, 2), np.float32)
    x[2, 2, 0] = np.nan
    y, allowed = resize(x, (24, 19), spec=like), (careful("float32"),)
    limits = envelope(sample_of(x, y, like), allowed)
    assert not within(np.nan_to_num(y), *limits).all()
    y[20, 15, 0] = np.nan
    assert np.argwhere(~within(y, *limits)).tolist() == [[20, 15, 0]]
    assert np.argwhere(wrong_flags(sample_of(x, y, like), allowed)).tolist() == [[20, 15, 0]]


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_colour_may_be_infinite_only_where_dividing_by_alpha_overflows(dtype):
    largest = float(np.finfo(dtype).max)
    x = np.array([[[largest / 2, 1], [0, 0], [0, 0.11], [0, 0.11]]], dtype)
    y = resize(x, (1, 64), spec=ALPHA, layout="HWC")
    assert np.isinf(y).any()
    assert complaint(x, y, ALPHA) == ""
    assert complaint(x, np.where(np.isinf(y), -y, y), ALPHA)
    assert complaint(x, np.nan_to_num(y) / np.where(np.isinf(y), 2, 1).astype(dtype), ALPHA)
    y[0, 0, 0] = np.inf
    assert complaint(x, y, ALPHA)


def test_the_limits_on_colour_hold_pillow_but_not_a_plain_resize():
    x, like = np.random.default_rng(0).integers(0, 256, (9, 9, 4), np.uint8), Spec(premultiply_alpha=True)
    y = np.array(Image.fromarray(x).resize((13, 14), Image.BILINEAR))
    limits = envelope(sample_of(x, y, like), (careful("uint8"),))
    assert within(y, *limits).all()
    assert not within(resize(x, (14, 13), spec=Spec()), *limits).all()


@pytest.mark.parametrize(
    "colour", [(255, 255, 255, 255), (9, 130, 200, 255), (200, 100, 50, 128), (7, 7, 7, 3)]
)
def test_pillow_keeps_a_flat_colour_as_well_as_it_must(colour):
    x = np.tile(np.uint8(colour), (9, 11, 1))
    assert not complaint(x, by_pillow(x, (14, 5)), ALPHA)


@pytest.mark.parametrize("level", [254, 253])
@pytest.mark.parametrize("channels", [slice(3), slice(3, 4), slice(1, 2)])
def test_flat_opaque_white_stays_white(channels, level):
    x, y = np.full((9, 11, 4), 255, np.uint8), np.full((14, 5, 4), 255, np.uint8)
    y[..., channels] = level
    assert complaint(x, y, ALPHA)


def test_opaque_colour_gets_no_more_room_than_a_plain_channel():
    x = np.random.default_rng(0).integers(0, 256, (9, 9, 4), np.uint8)
    x[..., 3] = 255
    like, verdicts = Spec(premultiply_alpha=True), []
    for row, step in np.ndindex(14, 5):
        y = resize(x, (14, 13), spec=like)
        y[row, 6, 0] = int(y[row, 6, 0]) + step - 2
        verdicts.append(bool(complaint(x, y, like)))
        assert verdicts[-1] == bool(complaint(x, y, like.without_alpha()))
    assert 0 < sum(verdicts) < len(verdicts)


def test_truncated_alpha_breaks_the_law_on_bias():
    x = np.random.default_rng(0).integers(0, 256, (50, 50, 4), np.uint8)
    like = Spec(premultiply_alpha=True)
    y = resize(x, (71, 67), spec=like)
    y[..., 3] = oracle(x, (71, 67), spec=like)[..., 3]
    assert "the mean error" in complaint(x, y, like)
    assert not complaint(x, by_pillow(x, (71, 67)), ALPHA)
