"""What `resize`, `oracle` and `infer` make of tensors without a layout, and of PIL images."""

import numpy as np
import pytest
import torch
from PIL import Image
from resizecheck import InputError, Spec, infer, oracle, resize

PIXELS = np.random.default_rng(0).integers(0, 256, (20, 30, 4), np.uint8)


@pytest.mark.parametrize("function", [resize, oracle, infer])
@pytest.mark.parametrize("shape", [(3, 400, 600), (1, 28, 28), (4, 9, 9), (64, 56, 56), (256, 20, 14)])
def test_a_shape_that_is_not_plainly_hwc_needs_a_layout(function, shape):
    x = np.zeros(shape, np.uint8)
    with pytest.raises(InputError, match='layout="CHW"'):
        function(x, 8, spec=Spec())
    assert function(x, 8, spec=Spec(), layout="CHW").shape == (shape[0], 8, 8)
    assert function(x, 8, spec=Spec(), layout="HWC").shape == (8, 8, shape[2])


@pytest.mark.parametrize(
    "shape",
    [(400, 600, 3), (3, 600, 3), (1, 1, 4), (3, 4), (64, 64, 13), (1, 1, 5), (3, 7, 70), (32, 32, 64)],
)
def test_an_ordinary_image_needs_none(shape):
    assert resize(np.zeros(shape), 8, spec=Spec()).shape == (8, 8, *shape[2:])


@pytest.mark.parametrize("function", [resize, oracle, infer])
def test_another_librarys_tensor_is_refused_however_small(function):
    with pytest.raises(InputError, match='layout="CHW"'):
        function(torch.zeros(3, 6, 7), 8, spec=Spec())
    assert function(torch.zeros(6, 7, 3), 8, spec=Spec()).shape == (8, 8, 3)


def test_a_function_that_calls_resize_without_a_layout_passes_the_gate(project):
    project.write(
        "my.py", 'from resizecheck import resize\nf = lambda x, s: resize(x, s, spec="opencv.linear")'
    )
    assert "PASS" in project("run", "my.py:f", "--like", "opencv.linear", "-j", "1")


def test_symbols_are_refused_only_after_a_short_first_axis():
    assert infer(("h", "w", "c"), 8).shape == (8, 8, "c")
    assert infer((None, None, 16), 8).shape == (8, 8, 16)
    with pytest.raises(InputError, match="not plainly"):
        infer((3, "h", "w"), 8)


@pytest.mark.parametrize(("mode", "shown_as"), [("P", "RGB"), ("1", "L")])
def test_pillow_takes_the_nearest_colour_of_an_indexed_image(mode, shown_as):
    image = Image.fromarray(PIXELS[..., :3]).convert(mode)
    theirs = np.asarray(image.resize((17, 31), Image.BICUBIC).convert(shown_as))
    assert np.array_equal(resize(image, (31, 17), spec="pillow.bicubic"), theirs)
    assert infer(image, (31, 17), spec="pillow.bicubic") == (theirs.shape, np.uint8)


def test_another_spec_resizes_a_palettes_colours():
    image = Image.fromarray(PIXELS).quantize(16)
    colours = np.asarray(image.convert("RGBA"))
    assert np.array_equal(resize(image, 9, spec="opencv.linear"), resize(colours, 9, spec="opencv.linear"))


@pytest.mark.parametrize("mode", ["RGBA", "LA", "CMYK", "RGB"])
def test_pillow_premultiplies_just_the_modes_with_alpha(mode):
    image = Image.fromarray(PIXELS | np.uint8([0, 0, 0, 64])).convert(mode)
    theirs = np.asarray(image.resize((17, 31), Image.BILINEAR)).astype(int)
    assert np.abs(resize(image, (31, 17), spec="pillow.bilinear") - theirs).max() <= (6 if "A" in mode else 1)


def test_a_picture_without_alpha_has_no_channel_taken_for_it():
    image = Image.fromarray(PIXELS[..., :3])
    with_alpha, without = (resize(image, 9, spec=name) for name in ("pillow.bicubic-alpha", "pillow.bicubic"))
    assert np.array_equal(with_alpha, without)


@pytest.mark.parametrize("mode", ["HSV", "LAB", "PA"])
def test_values_that_cannot_be_averaged_are_refused(mode):
    with pytest.raises(InputError, match=f'mode "{mode}"'):
        resize(Image.new(mode, (8, 8)), 4, spec=Spec())
