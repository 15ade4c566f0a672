"""A port passes if it differs only by rounding. Otherwise just the stages that differ are named."""

from functools import partial

import cv2
import numpy as np
import pytest
import torch
from PIL import Image
from preprocessors import MEAN, STD, classifier, letterbox, normalised, opencv, pillow
from resizecheck.backends.worker.pipelines import tensor_in
from resizecheck.conformance.operators.pipeline.judging import judge_output
from resizecheck.conformance.operators.pipeline.operator import image_for
from resizecheck.conformance.operators.pipeline.stages import STAGES
from resizecheck.conformance.operators.pipeline.sweep import cases_at, sweep_for
from resizecheck.explain.pipelines.differences import Port


def in_floats(image, size, **options):
    tensor = torch.from_numpy(image).permute(2, 0, 1)[None].float()
    options = {"mode": "bicubic", "antialias": True} | options
    return torch.nn.functional.interpolate(tensor, size, **options)[0].permute(1, 2, 0).numpy()


def scaled_in_two_steps(image):
    factor = 64 / min(image.shape[:2])
    height, width = (max(int(n * factor), 64) for n in image.shape[:2])
    top, left = (height - 56) // 2, (width - 56) // 2
    return normalised(pillow(image, (height, width))[top : top + 56, left : left + 56])


def cropped_first(image):
    side = min(image.shape[:2]) * 56 // 64
    top, left = ((n - side) // 2 for n in image.shape[:2])
    return normalised(pillow(image[top : top + side, left : left + side], (56, 56)))


def failures(stages, port):
    for case in cases_at(sweep_for(stages.geometry)):
        if case.values < 2_000_000:  # the others only take longer
            image = image_for(case).copy()
            if judge_output(stages, image, output := tensor_in(port(image))).finding:
                yield image, output


RIGHT = {
    "floats": partial(classifier, resize=in_floats),
    "floats, clamped": partial(classifier, resize=lambda x, size: in_floats(x, size).clip(0, 255)),
    "floats, rounded": partial(classifier, resize=lambda x, size: in_floats(x, size).clip(0, 255).round()),
    "float16 in a batch": lambda image: classifier(image)[None].astype(np.float16),
    "other constants": partial(
        classifier, finish=lambda x: ((x - MEAN * 255.0) / (STD * 255.0)).transpose(2, 0, 1)
    ),
}


@pytest.mark.parametrize("name", RIGHT)
def test_honest_rounding_passes(identified, name):
    assert [image.shape for image, _ in failures(identified(classifier).reference.stages, RIGHT[name])] == []


def slip(reference, stages, port=None, quick=False, **changes):
    marks = () if quick else pytest.mark.full
    return pytest.param(
        reference, port or partial(reference, **changes), stages.split(), marks=marks, id=stages
    )


SLIPS = [
    slip(classifier, "size", length=round),
    slip(classifier, "size", scaled_in_two_steps),
    slip(classifier, "size", lambda image: normalised(pillow(image, (56, 56)))),
    slip(classifier, "resize", resize=opencv),
    slip(classifier, "resize", resize=partial(opencv, kernel=cv2.INTER_AREA)),
    slip(classifier, "resize", resize=partial(opencv, kernel=cv2.INTER_NEAREST)),
    slip(classifier, "resize", resize=partial(pillow, kernel=Image.LANCZOS)),
    slip(classifier, "resize", resize=partial(in_floats, antialias=False, align_corners=True)),
    slip(classifier, "resize", resize=lambda x, size: in_floats(x, size).clip(0, 255).astype(np.uint8)),
    slip(classifier, "crop", offset=lambda spare: round(spare / 2)),
    slip(classifier, "crop", offset=lambda spare: spare // 2 + 1),
    slip(classifier, "crop", offset=lambda spare: 0),
    slip(classifier, "crop", cropped_first),
    slip(classifier, "channels", finish=lambda x: normalised(x[..., ::-1])),
    slip(classifier, "channels", finish=lambda x: normalised(x)[::-1]),
    slip(classifier, "normalize", finish=lambda x: normalised(x * np.float32(255 / 256))),
    slip(classifier, "normalize", finish=lambda x: normalised(x, mean=MEAN + np.float32(0.001))),
    slip(classifier, "layout", finish=lambda x: normalised(x).transpose(1, 2, 0)),
    slip(classifier, "layout", finish=lambda x: normalised(x).transpose(0, 2, 1)),
    slip(
        classifier,
        "size resize crop channels normalize layout",
        quick=True,
        length=round,
        resize=opencv,
        offset=lambda spare: (spare + 1) // 2,
        finish=lambda x: x[..., ::-1] / 255,
    ),
    slip(letterbox, "pad", quick=True, lead=lambda spare: (spare + 1) // 2),
    slip(letterbox, "pad", fill=128),
    slip(letterbox, "pad", stride=32),
    slip(letterbox, "size", most=1.0),
]


@pytest.mark.parametrize(("reference", "port", "expected"), SLIPS)
def test_a_slip_fails_and_only_its_stage_is_named(identified, study, reference, port, expected):
    stages = identified(reference).reference.stages
    compared = Port(study(port), stages)
    named = [compared.seen(*each).stages for each in failures(stages, port)]
    assert all(named)
    assert [stage for stage in STAGES if any(stage in each for each in named)] == expected


@pytest.mark.parametrize("port", [each.values[1] for each in SLIPS if each.values[0] is classifier])
def test_every_slip_fails_the_sweep(identified, port):
    assert any(True for _ in failures(identified(classifier).reference.stages, port))


@pytest.mark.parametrize("value", [np.nan, np.inf, -3.0])
def test_one_wild_value_fails(identified, value):
    image = np.zeros((40, 50, 3), np.uint8)
    output = classifier(image)
    output[1, 20, 30] = value
    assert judge_output(identified(classifier).reference.stages, image, output).finding.index == (1, 20, 30)
