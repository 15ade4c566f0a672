import json

import cv2
import numpy as np
import pytest
import resizecheck
from PIL import Image
from resizecheck.explain.probe.images import generated

PHOTO = generated(24, 32)["photo-like"]


def to(*libraries):
    return [f"--to={name}" for name in libraries]


def matches_of(project, *arguments):
    return {each["profile"]: each for each in json.loads(project("match", *arguments, "--json"))["matches"]}


def test_match_gives_calls_that_run_and_agree(project):
    found = matches_of(project, "opencv.linear", *to("pillow", "torch", "onnxruntime", "megengine"))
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


def test_a_call_for_ten_bits_is_no_match_for_bytes(project):
    assert list(matches_of(project, "pillow.bicubic", *to("zimg"))) == ["zimg.bicubic"]


def test_a_library_that_is_only_described_is_not_called_missing(project):
    output = project("match", "pillow.bicubic", *to("matlab"))
    assert "matlab is described from its documentation, and is never run" in output
    assert "not installed" not in output


def test_match_says_what_is_in_the_way(project):
    output = project("match", "pillow.bicubic", *to("opencv", "paddle"))
    assert "opencv: none" in output
    assert "cubic coefficient is -0.5; opencv.cubic uses -0.75" in output
    assert 'mode="bicubic", antialias=True' in output


@pytest.mark.parametrize(
    ("profile", "attributes"),
    [
        ("pillow.bilinear", 'mode="linear", antialias=1, exclude_outside=1'),
        ("pillow.nearest", 'mode="nearest", nearest_mode="round_prefer_ceil"'),
        ("matlab.nearest", 'mode="nearest", nearest_mode="round_prefer_ceil"'),
    ],
)
def test_a_call_is_built_from_the_spec(project, profile, attributes):
    (found,) = matches_of(project, profile, "--to", "onnxruntime").values()
    assert found["call"].endswith(f"{attributes})")
    assert "only" not in found["condition"]


def test_ties_and_known_defects_are_not_called_the_same(project):
    found = matches_of(project, "opencv.nearest", *to("onnxruntime", "tvm"))
    assert "ties go another way" in found["onnxruntime.nearest-floor"]["condition"]
    assert 4 <= found["onnxruntime.nearest-floor"]["sweep"]["differing"] <= 40
    assert "a tie may go either way" in found["tvm.nearest-floor"]["condition"]
    found = matches_of(project, "pillow.bilinear", "--to", "openvino")
    assert [(name, each["condition"]) for name, each in found.items()] == [
        ("openvino.bilinear-pillow", ""),
        ("openvino.linear-aa", "the same meaning, but for its known defects"),
    ]


def test_a_wide_kernel_agrees_with_nothing_away_from_the_borders(project):
    assert not matches_of(project, "pillow.bilinear", "--to", "skimage").get("skimage.cubic", {}).get("call")


def test_where_no_spec_fits_the_nearest_are_ranked(project):
    project.write(
        "my.py",
        """
        import cv2
        def resize(x, size):
            y = cv2.resize(x, size[::-1], interpolation=cv2.INTER_LANCZOS4)
            return cv2.addWeighted(y, 0.9, cv2.medianBlur(y, 3), 0.1, 0)
        """,
    )
    output = project("match", "my.py:resize", "--channels", "3", *to("opencv", "pillow"), status=1)
    assert output.startswith("No Spec fits my.py:resize.")
    assert output.index("opencv.") < output.index("pillow.")
    assert "apart on average" in output


@pytest.mark.parametrize(
    ("profile", "other", "condition"),
    [
        ("onnxruntime.cubic-exclude", "tensorflow.bicubic", "except where an axis shrinks to one pixel"),
        ("tvm.nearest", "onnxruntime.nearest", "except at some sizes, such as 4 to 3"),
    ],
)
def test_specs_that_differ_only_at_odd_sizes_are_not_called_the_same(project, profile, other, condition):
    assert matches_of(project, profile, *to(other.split(".")[0]))[other]["condition"].startswith(condition)


def test_a_crop_matches_no_plain_resize(project):
    found = matches_of(project, "onnxruntime.linear-crop", *to("torch", "pillow"))
    assert found["torch.bilinear-corners"]["call"] is None
    assert all(match["obstacle"].strip(".") for match in found.values() if not match["call"])


def test_a_function_that_raises_is_not_said_to_lack_a_dtype(project):
    project.plant("raise ValueError('too large')", when="x.shape[0] > 90")
    output = project("match", "my.py:resize", "--like", "pillow.nearest", "--to", "pillow")
    assert "my.py:resize is declared as" in output
    assert "Not measured: my.py:resize failed: ValueError: too large" in output
