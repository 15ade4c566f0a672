"""Pipelines through the commands: the same results, reports, exit statuses and known failures as any gate."""

import json
import shutil
from pathlib import Path

import numpy as np
import preprocessors
import pytest
import skimage.data
from onnx_ports import save_classifier
from PIL import Image
from resizecheck.backends.typed_files import to_json
from resizecheck.reports.pipelines import identity_text
from scipy import ndimage

PORTS = """
import numpy as np
import preprocessors
from PIL import Image
from preprocessors import classifier

def right(image):
    return {"pixel_values": [classifier(image)]}

def rounds(image):
    return classifier(image, length=round)

def with_opencv(image):
    return classifier(image, resize=preprocessors.opencv)

def swaps_channels(image):
    return classifier(image[..., ::-1])

def truncates_values(image):
    def resize(image, size):
        planes = [preprocessors.pillow(np.float32(each), size) for each in image.transpose(2, 0, 1)]
        return np.uint8(np.dstack(planes).clip(0, 255))
    return classifier(image, resize=resize)

def in_float64(image):
    return preprocessors.normalised(classifier(image, finish=lambda x: x), np.float64(preprocessors.MEAN))

def raises_when_upright(image):
    assert image.shape[0] <= image.shape[1], "upright"
    return classifier(image)

def takes_a_pil_image(image):
    return image.convert("RGB")

def blurs_labels(image):
    return preprocessors.mask(image, Image.BILINEAR)
"""
REFERENCE = "preprocessors.py:classifier"
CASE = "sweep/uint8-HWC-33x47-to-56x56-c3-noise"


@pytest.fixture
def folder(project, identified):
    """A project with the pipelines, and with the classifier's stages in a file."""
    shutil.copy(preprocessors.__file__, project.path)
    project.write("ports.py", PORTS)
    document = identity_text.document(identified(preprocessors.classifier))
    (project.path / "stages.json").write_bytes(to_json(document))
    (project.path / "photos").mkdir()
    for name in ("chelsea.png", "camera.png"):
        shutil.copy(Path(skimage.data.data_dir, name), project.path / "photos")
    return project


def test_a_slip_is_named_with_the_smallest_size_and_its_script_fails_until_it_is_mended(folder):
    save_classifier(folder.path / "serve.onnx", rounds=True)
    output = folder("run", "serve.onnx", "--like", "stages.json", "--image", "photos", "-j", "1", status=1)
    assert "size: The long side is rounded (a half goes up); the original truncates it." in output
    assert "photos/chelsea.png" not in output  # 96.2 rounds as it truncates
    results = folder.results()
    assert (results["stages"], len(results["causes"])) == (["size"], 1)
    assert {failure["cause"] for failure in results["failures"]} == {results["causes"][0]["name"]}
    differing = (
        (height * width, width, height)
        for height in range(32, 64)
        for width in range(32, 64)
        if 128 * max(height, width) // min(height, width) % 2
    )
    _, width, height = min(differing, key=lambda each: (each[0], each[2]))
    assert f"Smallest size that shows it: {width}×{height}." in output
    [script] = (folder.path / "resizecheck-out/repro").iterdir()
    assert "AssertionError" in folder.python(script).stderr
    save_classifier(folder.path / "serve.onnx", in_floats=True)
    assert folder.python(script).stdout == "ok\n"


def test_pytest_gates_a_pipeline(folder):
    folder.write(
        "serve.py", "from preprocessors import *\nf = lambda x: classifier(x, offset=lambda n: n // 2)"
    )
    folder("init", "serve.py:f", "--like", "stages.json")
    assert "1 passed" in folder.python("-m", "pytest", "resizecheck.toml", "--resizecheck-case", CASE).stdout


@pytest.mark.full
def test_a_known_failure_excuses_no_other(folder):
    def plant(offset):
        folder.write(
            "serve.py", f"from preprocessors import *\nf = lambda x: classifier(x, offset=lambda n: {offset})"
        )

    plant("(n + 1) // 2")
    folder("init", "serve.py:f", "--like", "stages.json")
    outcome = folder.python("-m", "pytest", "resizecheck.toml", "--resizecheck-out", "resizecheck-out")
    assert "crop: The crop lies in the centre, with the offset rounded up" in outcome.stdout
    assert folder.results()["stages"] == ["crop"]
    folder("accept")
    folder("run", "-j", "1")
    plant("n // 2 - n % 2")  # it fails the same cases, by as much
    folder("run", "-j", "1", status=1)
    assert folder.results()["summary"]["known"] == 0


def test_a_reference_that_is_not_understood_gives_no_verdict(folder):
    output = folder("run", "ports.py:right", "--like", "preprocessors.py:randomly_flipped", status=2)
    assert "It is random" in output
    folder.write("none.json", folder("identify", "preprocessors.py:standardised", "--json", status=1))
    assert "has no stages" in folder("run", "ports.py:right", "--like", "none.json", status=2)
    assert "such as a PIL image" in folder("identify", "ports.py:takes_a_pil_image", status=2)


@pytest.mark.full
def test_identify_writes_what_like_takes(folder):
    folder.write("found.json", folder("identify", "preprocessors.py:letterbox", "--json"))
    assert "0 failed" in folder("run", "preprocessors.py:letterbox", "--like", "found.json")
    folder("run", "preprocessors.py:letterbox_with_stride", "--like", "found.json", status=1)
    assert folder.results()["stages"] == ["size", "pad"]


@pytest.mark.full
def test_against_demands_the_bytes_and_needs_no_identification(folder):
    folder("run", "ports.py:right", "--against", REFERENCE)
    assert "only in its dtype" in folder("run", "ports.py:in_float64", "--against", REFERENCE, status=1)
    folder("run", "ports.py:in_float64", "--against", REFERENCE, "--policy", "absolute:1e-5")
    folder("run", "ports.py:rounds", "--against", REFERENCE, status=1)
    assert folder.results()["stages"] == ["size"]
    folder.write("other.py", "from preprocessors import standardised\nf = lambda x: standardised(x) + 0")
    folder("run", "other.py:f", "--against", "preprocessors.py:standardised")
    assert "original was not understood" in folder("run", REFERENCE, "--against", "other.py:f", status=1)


@pytest.mark.full
@pytest.mark.parametrize(
    ("port", "words", "stages"),
    [
        ("preprocessors.py:randomly_flipped", "It is random", []),
        ("preprocessors.py:mirrored", "mirrored, left to right", []),
        ("preprocessors.py:sharpened", "may do something else", ["resize"]),
        ("preprocessors.py:with_gamma", "no gain and offset", ["normalize"]),
        ("ports.py:raises_when_upright", "AssertionError: upright", []),
    ],
)
def test_a_port_that_does_something_else_fails_as_that(folder, port, words, stages):
    assert words in folder("run", port, "--like", "stages.json", status=1)
    assert folder.results()["stages"] == stages
    for script in (folder.path / "resizecheck-out/repro").iterdir():
        assert "AssertionError" in folder.python(script).stderr


@pytest.mark.full
@pytest.mark.parametrize(
    ("slip", "stages"),
    [
        ({}, []),
        ({"in_floats": True}, []),
        ({"input_size": (300, 453)}, []),
        ({"input_size": (300, 453), "rounds": True}, ["size"]),
        ({"keeps_aspect_itself": True}, ["size"]),
        ({"resize": {"mode": "cubic"}, "in_floats": True}, ["resize"]),
        ({"crop_rounds_up": True}, ["crop"]),
        ({"order": (2, 1, 0)}, ["channels"]),
        ({"mean": (0.48145466, 0.4578275, 0.40821073)}, ["normalize"]),
        ({"axes": (0, 2, 3, 1)}, ["layout"]),
    ],
    ids=str,
)
def test_each_slip_of_a_model_is_named(folder, slip, stages):
    save_classifier(folder.path / "serve.onnx", **slip)
    folder("run", "serve.onnx", "--like", "stages.json", "-j", "1", status=int(bool(stages)))
    assert folder.results()["stages"] == stages


@pytest.mark.full
def test_diff_groups_those_that_agree_and_names_the_stages_of_the_others(folder):
    photo = skimage.data.coffee()[:, :597]
    Image.fromarray(photo).save(folder.path / "photos/wide.png")
    results = json.loads(
        folder("diff", REFERENCE, "ports.py:rounds", "ports.py:right", "--image", "photos", "--json")
    )
    assert results["groups"] == [[REFERENCE, "ports.py:right"], ["ports.py:rounds"]]
    assert results["stages"] == ["size"]
    ours, theirs = (preprocessors.classifier(photo, length, finish=np.int64) for length in (round, int))
    assert results["pairs"][0]["largest"] == pytest.approx(np.abs(ours - theirs).max(), abs=0.01)
    assert [each["agrees"] for each in results["pairs"][0]["pictures"]] == [True, True, False]


PORT_WITH_CALL = """
import numpy as np, torch
from PIL import Image
from preprocessors import classifier

def resize(pixels, size):
    height, width = size
    image, x = Image.fromarray(pixels), torch.tensor(pixels).permute(2, 0, 1)[None]
    result = {}
    return result[0].permute(1, 2, 0).numpy() if torch.is_tensor(result) else np.asarray(result)

def port(image):
    return classifier(image, resize=resize)
"""


@pytest.mark.full
def test_diff_gives_calls_that_mend_the_resize(folder):
    output = folder("diff", REFERENCE, "ports.py:with_opencv", "--image", "photos")
    calls = {each["library"]: each.get("call") for each in folder.results()["calls"]}
    assert calls["opencv"] is None
    assert "opencv" in output.partition("None was found in")[2].splitlines()[0]
    for library in ("pillow", "torch"):
        assert calls[library] in output
        folder.write("mended.py", PORT_WITH_CALL.format(calls[library]))
        folder("run", "mended.py:port", "--like", "stages.json", "-j", "1")


@pytest.mark.full
@pytest.mark.parametrize(
    ("original", "port", "stage"),
    [
        (REFERENCE, "ports.py:swaps_channels", "channels"),
        (REFERENCE, "ports.py:truncates_values", "resize"),
        ("preprocessors.py:by_factor", REFERENCE, "resize"),
    ],
)
def test_diff_gives_no_call_where_none_would_help(folder, original, port, stage):
    results = json.loads(folder("diff", original, port, "--image", "photos", "--json"))
    assert stage in results["stages"]
    assert results["calls"] == []


def test_diff_counts_the_labels_that_are_changed_or_invented(folder):
    regions = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(128, 128)), 8)
    labels = np.uint8(7 * np.digitize(regions, [-0.02, 0.02]))
    Image.fromarray(labels).save(folder.path / "mask.png")
    sides = ["preprocessors.py:mask", "ports.py:blurs_labels"]
    [pair] = json.loads(folder("diff", *sides, "--image", "mask.png", "--json"))["pairs"]
    image = np.dstack([labels] * 3)
    theirs, ours = preprocessors.mask(image), preprocessors.mask(image, Image.BILINEAR)
    found = pair["pictures"][0]["labels"]
    assert found["changed"] == pytest.approx((ours != theirs).mean(), abs=1e-6)
    assert found["invented"] == pytest.approx([0, (ours % 7 != 0).mean()], abs=1e-6)
    assert pair["stages"] == ["resize"]


def test_a_saved_tensor_is_identified_in_any_layout(folder):
    np.save(folder.path / "tensor.npy", preprocessors.classifier(skimage.data.chelsea())[None])
    output = folder("identify", "--input", "photos/chelsea.png", "--output", "tensor.npy")
    assert "451×300 becomes 96×64, which keeps its proportions" in output
