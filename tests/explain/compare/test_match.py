import json

import cv2
import numpy as np
import pytest
import resizecheck
from PIL import Image
from resizecheck.explain.probe.images import generated

PHOTO = generated(24, 32)["photo-like"]


def matches_of(project, *arguments):
    return {each["profile"]: each for each in json.loads(project("match", *arguments, "--json"))["matches"]}


def test_match_gives_calls_that_run_and_agree(project):
    found = matches_of(project, "opencv.linear")
    conditions = {"pillow.bilinear": "only when enlarging", "torch.bilinear": "", "onnxruntime.linear": ""}
    assert {name: found[name]["condition"] for name in conditions} == conditions
    assert (found["megengine.linear"]["condition"], found["megengine.linear"]["installed"]) == ("", False)
    names = {"Image": Image, "image": Image.fromarray(PHOTO), "width": 50, "height": 41}
    gap = np.abs(np.asarray(eval(found["pillow.bilinear"]["call"], names), int) - cv2.resize(PHOTO, (50, 41)))
    assert gap.max() <= found["pillow.bilinear"]["largest_difference"] == 1

    # What is given with no condition holds at any size.
    random = np.random.default_rng(0)
    for name in (name for name, match in found.items() if match["call"] and not match["condition"]):
        for size in [(1, 1), (24, 1), (24, 7), *random.integers(1, 70, (10, 2)).tolist()]:
            exact = [resizecheck.oracle(PHOTO, size, spec=each) for each in (name, "opencv.linear")]
            np.testing.assert_allclose(*exact, atol=1e-9, err_msg=f"{name} {size}")


def test_match_says_what_is_in_the_way(project):
    output = project("match", "pillow.bicubic")
    assert "opencv: none" in output
    assert "cubic coefficient is -0.5; opencv.cubic uses -0.75" in output
    assert 'mode="bicubic", antialias=True' in output


@pytest.mark.parametrize(
    ("profile", "other", "condition"),
    [
        ("onnxruntime.cubic-exclude", "tensorflow.bicubic", "except where an axis shrinks to one pixel"),
        ("onnxruntime.nearest", "tvm.nearest", "except at some sizes, such as 4 to 3"),
    ],
)
def test_specs_that_differ_only_at_odd_sizes_are_not_called_the_same(project, profile, other, condition):
    assert matches_of(project, profile)[other]["condition"] == condition


def test_a_crop_matches_no_plain_resize(project):
    found = matches_of(project, "onnxruntime.linear-crop")
    assert found["torch.bilinear-corners"]["call"] is None
    assert all(match["obstacle"].strip(".") for match in found.values() if not match["call"])


def test_a_function_that_raises_is_not_said_to_lack_a_dtype(project):
    project.plant("raise ValueError('too large')", when="x.shape[0] > 90")
    output = project("match", "my.py:resize", "--like", "pillow.nearest")
    assert "my.py:resize is declared as" in output
    assert "Not measured: my.py:resize failed: ValueError: too large" in output
