"""The processors of published models, loaded by name, and the evaluation transforms of timm and torchvision.

Those that need torchvision are left to `tox -e pipelines`.
"""

import json
from importlib.util import find_spec

import pytest
from onnx_ports import save_classifier

IMAGENET = "(x / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)"
CROP = "to 224×224, in the centre, with the offset rounded "
CLASSIFIER = ("short side to 256; the long side is truncated", "cubic", CROP + "down", IMAGENET)
# Each one's size, kernel, crop and normalisation, as its library's source has them.
PROCESSORS = {
    "google/vit-base-patch16-224": ("224×224", "linear", "none", "(x / 255 - 0.5) / 0.5"),
    "facebook/dinov2-small": CLASSIFIER,
    "microsoft/resnet-50": CLASSIFIER,
    "facebook/detr-resnet-50": ("short side to 800, long side at most 1333", "linear", "none", IMAGENET),
}
TRANSFORMS = """
import timm.data
import torchvision
from PIL import Image

config = timm.data.resolve_data_config(timm.get_pretrained_cfg("resnet50.a1_in1k").to_dict())
of_timm = timm.data.create_transform(**config)
for_training = timm.data.create_transform(**config, is_training=True)
of_torchvision = torchvision.models.ResNet50_Weights.IMAGENET1K_V2.transforms()

timm_evaluation = lambda image: of_timm(Image.fromarray(image))
timm_training = lambda image: for_training(Image.fromarray(image))
on_pil = lambda image: of_torchvision(Image.fromarray(image))
on_tensors = lambda image: of_torchvision(torchvision.transforms.functional.to_tensor(image))
"""
needs_torchvision = pytest.mark.skipif(not find_spec("torchvision"), reason="tox -e pipelines runs it")


def assert_stages(project, name, size, kernel, crop, normalize):
    words = json.loads(project("identify", name, "--json"))["words"]
    assert words["size"].startswith(size)
    assert f'kernel="{kernel}"' in words["resize"]
    assert "antialias=true" in words["resize"]
    assert [words[stage] for stage in ("crop", "pad", "channels", "normalize")] == [
        crop,
        "none",
        "RGB",
        normalize,
    ]


def test_a_right_model_passes_as_a_real_processor(project):
    save_classifier(project.path / "serve.onnx", 256, 224)
    assert "0 failed" in project("run", "serve.onnx", "--like", "hf:facebook/dinov2-small", "-j", "1")


@pytest.mark.full
@pytest.mark.parametrize("form", ["pillow", pytest.param("torchvision", marks=needs_torchvision)])
@pytest.mark.parametrize("name", PROCESSORS)
def test_a_processor_is_identified(project, name, form):
    assert_stages(project, f"hf:{name}@{form}", *PROCESSORS[name])


@pytest.mark.full
@needs_torchvision
def test_the_two_forms_of_a_processor_mean_the_same(project):
    project("run", "hf:microsoft/resnet-50@torchvision", "--like", "hf:microsoft/resnet-50@pillow", "-j", "1")


@pytest.mark.full
@needs_torchvision
@pytest.mark.parametrize(
    ("name", "side", "kernel"),
    [("timm_evaluation", 235, "cubic"), ("on_pil", 232, "linear"), ("on_tensors", 232, "linear")],
)
def test_an_evaluation_transform_is_identified(project, name, side, kernel):
    project.write("transforms.py", TRANSFORMS)
    size = f"short side to {side}; the long side is truncated"
    assert_stages(project, f"transforms.py:{name}", size, kernel, CROP + "to even", IMAGENET)


@pytest.mark.full
@needs_torchvision
def test_a_training_transform_is_random(project):
    project.write("transforms.py", TRANSFORMS)
    assert "It is random" in project("identify", "transforms.py:timm_training", status=1)
