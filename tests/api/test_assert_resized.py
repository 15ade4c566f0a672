import cv2
import numpy as np
import pytest
import torch
from PIL import Image
from resizecheck import InputError, Spec, assert_resized, oracle, resize

LIKE = "opencv.linear"
FLOATS = np.random.default_rng(0).random((48, 64, 3), np.float32)
ROWS, COLUMNS = np.mgrid[:120, :160]


def photograph():
    """Smooth shapes, a little grain, and a third of it blank."""
    random = np.random.default_rng(0)
    shapes = resize(random.random((6, 8, 3)) * 200 + 20, (120, 160), spec=Spec(kernel="cubic"))
    image = (shapes + random.normal(0, 2, shapes.shape)).clip(0, 255).astype(np.uint8)
    image[:40] = 255
    return image


def test_the_unresized_input_fails_unless_that_size_was_asked_for():
    with pytest.raises(AssertionError, match="Pass size="):
        assert_resized(FLOATS, FLOATS, LIKE)
    assert_resized(FLOATS, FLOATS, LIKE, size=(48, 64))
    assert_resized(FLOATS, FLOATS, LIKE, scale=1)


@pytest.mark.parametrize("asked", [{"size": (30, 20)}, {"size": 20}, {"scale": 0.5}])
def test_a_right_resize_to_another_size_fails(asked):
    with pytest.raises(AssertionError, match=r"shape is \(20, 30, 3\), not"):
        assert_resized(FLOATS, cv2.resize(FLOATS, (30, 20)), LIKE, **asked)


@pytest.mark.parametrize("shape", [(0, 5, 3), (5, 5), (5, 5, 1), (1, 5, 5, 3)])
def test_a_shape_that_no_resize_gives_fails(shape):
    with pytest.raises(AssertionError, match="is not a resize of"):
        assert_resized(FLOATS, np.zeros(shape, np.float32), LIKE)


@pytest.mark.parametrize("dtype", ["uint8", "float64", "bool"])
def test_another_dtype_fails(dtype):
    with pytest.raises(AssertionError, match=f"dtype is {dtype}, not float32"):
        assert_resized(FLOATS, np.zeros((20, 30, 3), dtype), LIKE)


def test_a_conversion_is_judged_when_it_is_declared():
    x = photograph()
    y = resize(x, (50, 70), spec=LIKE, out_dtype="float32")
    assert_resized(x, y, LIKE, out_dtype=np.float32)
    with pytest.raises(AssertionError, match="expected"):
        assert_resized(x, y.round(), LIKE, out_dtype=np.float32)
    with pytest.raises(AssertionError, match="dtype is float32, not float16"):
        assert_resized(x, y, LIKE, out_dtype="float16")


def test_byte_order_is_no_part_of_the_dtype():
    x = np.arange(2**62, 2**62 + 12).reshape(3, 4).astype(">i8")
    y = resize(x, (6, 8), spec="torch.nearest")
    assert_resized(x, y, "torch.nearest")
    with pytest.raises(AssertionError):
        assert_resized(x, y + 1, "torch.nearest")


@pytest.mark.parametrize("like", [LIKE, "pillow.bicubic", "torch.bilinear-aa"])
@pytest.mark.parametrize("size", [(224, 224), (240, 320), (67, 91)])
def test_truncation_fails_on_an_ordinary_image(like, size):
    x = photograph()
    truncated = (oracle(x, size, spec=like) + 1e-9).clip(0, 255).astype(np.uint8)
    with pytest.raises(AssertionError, match="the mean error is -0"):
        assert_resized(x, truncated, like)


@pytest.mark.parametrize(
    "image",
    [COLUMNS, ROWS + COLUMNS // 2, COLUMNS + 2 * ROWS, COLUMNS + ROWS % 2, (COLUMNS % 3 == 0) * (ROWS + 100)],
    ids=["ramp", "stairs", "saw", "dither", "stripes"],
)
@pytest.mark.parametrize("size", [(60, 80), (240, 320), (90, 120)])
def test_a_pattern_full_of_ties_is_no_bias(image, size):
    x = image.astype(np.uint8)
    for like, flag in {LIKE: cv2.INTER_LINEAR, "opencv.lanczos4": cv2.INTER_LANCZOS4}.items():
        assert_resized(x, cv2.resize(x, size[::-1], interpolation=flag), like)
    assert_resized(x, np.asarray(Image.fromarray(x).resize(size[::-1], Image.BILINEAR)), "pillow.bilinear")


def test_a_flat_colour_stays_flat_though_its_channels_differ():
    x, y = np.tile(np.uint8([10, 100, 200]), (5, 7, 1)), np.tile(np.uint8([10, 100, 199]), (8, 9, 1))
    with pytest.raises(AssertionError, match="a flat image of 200 became 199"):
        assert_resized(x, y, "pillow.bilinear")


def test_bfloat16_is_judged_in_its_own_precision():
    x = torch.from_numpy(FLOATS).permute(2, 0, 1)[None].bfloat16()
    y = torch.nn.functional.interpolate(x, (20, 30), mode="bilinear")
    assert_resized(x, y, "torch.bilinear", "NCHW")
    with pytest.raises(AssertionError, match="expected"):
        assert_resized(x, y * 1.03, "torch.bilinear", "NCHW")
    with pytest.raises(AssertionError, match="dtype is float32, not bfloat16"):
        assert_resized(x, y.float(), "torch.bilinear", "NCHW")


def test_the_cause_is_named():
    with pytest.raises(AssertionError, match="It rounds its results down"):
        assert_resized(photograph(), oracle(photograph(), 99, spec=LIKE).astype(np.uint8), LIKE)
    with pytest.raises(AssertionError, match='coordinate mapping is "align_corners"'):
        assert_resized(FLOATS, resize(FLOATS, (20, 30), spec="torch.bilinear-corners"), LIKE)


def test_a_tensor_needs_its_layout():
    x = FLOATS.transpose(2, 0, 1)
    y = resize(x, (20, 30), spec=LIKE, layout="CHW")
    assert_resized(x, y, LIKE, "CHW")
    with pytest.raises(InputError, match='layout="CHW"'):
        assert_resized(x, y, LIKE)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA", "P", "1", "I;16"])
def test_pillows_own_images_pass(mode):
    pixels = np.random.default_rng(0).integers(0, 256, (20, 30, 4), np.uint8)
    image = Image.fromarray(pixels).convert("L" if mode == "I;16" else "RGBA").convert(mode)
    assert_resized(image, image.resize((17, 31), Image.BICUBIC), "pillow.bicubic")
