"""Every stage of a pipeline is recovered from the outside, and what is no such stage is reported as that."""

import numpy as np
import preprocessors
import pytest
import skimage.data
from resizecheck.backends.worker.pipelines import tensor_in
from resizecheck.conformance.operators.pipeline.judging import judge_output
from resizecheck.explain.pipelines.pairs import identify_saved
from resizecheck.reports.pipelines import identity_text

IMAGENET = "(x / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)"
CENTRED = "in the centre, with the offset rounded down"
# For each pipeline, some of the words on its stages.
EXPECTED = {
    "classifier": {
        "size": "short side to 64; the long side is truncated",
        "resize": 'cubic_a=-0.5, coords="half_pixel", antialias=true, edge="renormalize"; '
        "rounded to bytes after each",
        "crop": f"to 56×56, {CENTRED}",
        "pad": "none",
        "channels": "RGB",
        "normalize": IMAGENET,
        "layout": "CHW, float32, without a batch axis",
    },
    "letterbox": {
        "size": "long side to 96; the short side is rounded (a half goes to even)",
        "pad": f"to 96×96, the image {CENTRED}; filled with level 114",
        "normalize": "x / 255",
        "layout": "NCHW",
    },
    "cropped_first": {
        "crop": "before the resize, to a square of 0.875 of the short side, truncated, "
        "in the centre, with the offset rounded up",
        "resize": "in floats",
        "normalize": "(x / 255 - 0.5) / 0.5",
    },
    "caffe": {
        "size": "80×60",
        "channels": "BGR",
        "normalize": "x - (103.939, 116.779, 123.68)",
        "layout": "HWC",
    },
    "letterbox_with_stride": {"size": "long side to 96, never enlarged", "pad": "to multiples of 32"},
    "padded_after_normalising": {
        "size": "(a half goes up)",
        "pad": "top left; filled with 0 after normalising",
    },
    "capped": {"size": "short side to 100, long side at most 167", "pad": "to multiples of 32"},
    "within_pixels": {"size": "at least 3,136 and at most 50,176 pixels"},
    "squared_first": {"pad": "before the resize, to a square", "layout": "HWC, uint8"},
    "by_factor": {"size": "mapped by the factor"},
    "half_precision": {"normalize": IMAGENET, "layout": "float16"},
    "quantised": {"resize": 'edge="renormalize"', "layout": "int8"},
    "mask": {"resize": "nearest", "channels": "R alone", "layout": "HW, int64"},
    "opencv_mask": {"size": "short side to 64; the long side is truncated", "resize": "asymmetric"},
    "reflected": {"resize": "lanczos", "pad": "a reflection that leaves out the edge"},
}
QUICK = 4


def named(names, quick):
    return [pytest.param(name, marks=() if k < quick else pytest.mark.full) for k, name in enumerate(names)]


def assert_says(identity, expected):
    assert identity.reference, identity_text.text(identity)
    words = identity_text.document(identity)["words"]
    assert {stage: words[stage] for stage, part in expected.items() if part not in words[stage]} == {}


@pytest.mark.parametrize("name", named(EXPECTED, QUICK))
def test_every_stage_is_recovered_and_holds_on_other_sizes(identified, name):
    function = getattr(preprocessors, name)
    identity = identified(function)
    assert_says(identity, EXPECTED[name])
    random = np.random.default_rng(1)
    for size in random.integers(60, 400, (25, 2)):
        image = random.integers(0, 256, (*size, 3), np.uint8)
        assert not judge_output(identity.reference.stages, image, tensor_in(function(image))).finding, size


def test_a_letterbox_says_how_boxes_map_back(identified):
    example = identified(preprocessors.letterbox).example
    _, factor, (left, top) = preprocessors.letterbox(np.zeros((*example.source, 3), np.uint8))
    assert (example.gains, example.origin) == ((factor, factor), (top, left))


@pytest.mark.parametrize(
    ("name", "topic"),
    [
        ("randomly_flipped", "random"),
        ("standardised", "ignores-colour"),
        ("grey", "mixes-channels"),
        ("with_gamma", "not-linear"),
        ("mirrored", "mirrored"),
        pytest.param("sharpened", "no-spec", marks=pytest.mark.full),
        pytest.param("contrast_stretched", None, marks=pytest.mark.full),
    ],
)
def test_what_does_something_else_gets_no_spec(identified, name, topic):
    identity = identified(getattr(preprocessors, name))
    assert identity.obstacle.topic == (topic or identity.obstacle.topic)
    assert identity_text.document(identity)["stages"] is None
    assert "kernel" not in identity_text.text(identity)


PAIRS = {
    "classifier": {"size": "451×300 becomes 96×64", "crop": "at x = 20, y = 4", "normalize": IMAGENET},
    "letterbox": {"size": "becomes 96×64", "pad": "at x = 0, y = 16; filled with level 114"},
    "caffe": {"channels": "BGR", "normalize": "x - (103.939, 116.779, 123.68)"},
    "cropped_first": {"crop": "from 451×300 to 262×262 at x = 95, y = 19"},
    "squared_first": {"pad": "451×451 at x = 0, y = 75; filled with level (122, 116, 104)"},
    "padded_after_normalising": {"pad": "0 after normalising"},
    "by_factor": {"size": "mapped by the factor"},
    "half_precision": {"layout": "float16"},
}


@pytest.mark.parametrize("name", named(PAIRS, 2))
def test_a_saved_pair_shows_its_stages(name):
    photo = skimage.data.chelsea()
    assert_says(identify_saved(name, photo, tensor_in(getattr(preprocessors, name)(photo))), PAIRS[name])


def test_a_pair_of_unrelated_pictures_gets_no_stages():
    output = preprocessors.classifier(skimage.data.coffee())
    assert identify_saved("pair", skimage.data.chelsea(), output).obstacle.topic == "unrelated"
