"""What `infer` and `infer_affine_grid` say about a result before there is any data."""

import numpy as np
import pytest
from resizecheck import InputError, Spec, infer, infer_affine_grid, resize

SYMBOLS = ("n", "c", "ih", "iw")


@pytest.mark.parametrize(
    ("layout", "shape", "size", "expected"),
    [
        ("NCHW", (2, 3, 32, 32), 28, (2, 3, 28, 28)),
        ("NCHW", (2, 3, 32, 32), (28, 30), (2, 3, 28, 30)),
        ("NHWC", (2, 32, 32, 3), 28, (2, 28, 28, 3)),
        ("NCHW16c", (2, 4, 32, 32, 16), 28, (2, 4, 28, 28, 16)),
        ("NCDHW", (2, 3, 8, 16, 32), (4, 8, 12), (2, 3, 4, 8, 12)),
        ("NDHWC", (2, 8, 16, 32, 3), 7, (2, 7, 7, 7, 3)),
        ("NCDHW8c", (2, 1, 8, 16, 32, 8), np.int64(7), (2, 1, 7, 7, 7, 8)),
        ("HWC", (5, 6), np.array([3, 4]), (3, 4)),
    ],
)
def test_known_shapes_agree_with_resize(layout, shape, size, expected):
    x = np.zeros(shape, "int8")
    y = resize(x, size, spec=Spec(), layout=layout)
    assert infer(shape, size, dtype="int8", layout=layout) == (expected, np.int8) == (y.shape, y.dtype)
    assert infer(x, size, layout=layout) == (expected, np.int8)


@pytest.mark.parametrize(
    ("shape", "arguments", "expected"),
    [
        (SYMBOLS, {"size": "oh"}, ("n", "c", "oh", "oh")),
        (SYMBOLS, {"size": ("oh", "ow")}, ("n", "c", "oh", "ow")),
        (SYMBOLS, {"scale": (1, 2)}, ("n", "c", "ih", None)),
        (("n", 3, 5, None), {"scale": 0.5, "spec": Spec(size_rounding="ceil")}, ("n", 3, 3, None)),
        ((2, 3, 32, 32), {"size": (None, None)}, (2, 3, None, None)),
        (None, {"size": 28, "spec": "pillow.bicubic"}, (None, None, 28, 28)),
        (None, {"scale": 2, "layout": "NCHW16c"}, (None, None, None, None, 16)),
    ],
)
def test_symbols_and_unknowns(shape, arguments, expected):
    assert infer(shape, **{"layout": "NCHW", **arguments}) == (expected, None)


@pytest.mark.parametrize("dtype", [None, "float16", "int8", ">i8"])
def test_the_dtype_is_the_inputs_unless_another_is_asked_for(dtype):
    assert infer(None, 4, dtype=dtype).dtype == (dtype and np.dtype(dtype).name)
    assert infer(None, 4, dtype=dtype, out_dtype="float16").dtype == np.float16


def test_the_tensors_and_dtypes_of_other_libraries_count_by_name():
    torch, image = pytest.importorskip("torch"), pytest.importorskip("PIL.Image").new("RGB", (5, 4))
    x = torch.empty(2, 3, 8, 10, device="meta")
    assert infer(x, 4, layout="NCHW") == ((2, 3, 4, 4), np.float32)
    assert infer(x.shape, 4, layout="NCHW", out_dtype=torch.float16).dtype == np.float16
    assert infer(image, scale=2) == ((8, 10, 3), np.uint8)
    with pytest.raises(TypeError, match="dtype bfloat16 is not supported"):
        infer(x.bfloat16(), 4, layout="NCHW")


@pytest.mark.parametrize(
    ("theta", "size", "hint"), [((2, 3, 3), 4, "the last row"), ((2, 2, 3), (2, 3, 4, 5), "without N and C")]
)
def test_a_grid_asked_for_as_elsewhere_gets_a_hint(theta, size, hint):
    with pytest.raises(InputError, match=hint):
        infer_affine_grid(theta, size)


def test_a_result_can_be_the_next_input():
    assert infer(infer((4, "w", 3), 6, dtype="uint8"), scale=2) == ((12, 12, 3), np.uint8)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"layout": "OIHW"}, InputError, "unknown layout"),
        ({"x": ("n", "c", "w")}, InputError, "has 4 axes"),
        ({"x": (-1, 3, 5, 5)}, InputError, "negative length"),
        ({"size": ("a", "b", "c")}, InputError, r"needs a size of \(H, W\)"),
        ({"size": ...}, InputError, "needs a size of"),
        ({"size": (4, ...)}, InputError, "needs a size of"),
        ({"size": ("oh", 0)}, InputError, "axis W from iw to 0"),
        ({"scale": 2}, InputError, "either size or scale"),
        ({"size": None, "scale": -1}, InputError, "positive and finite"),
        ({"spec": Spec(coords="tf_crop_and_resize", roi=(0, 1))}, InputError, "need 4"),
        ({"x": "nchw"}, TypeError, "must be a tensor"),
        ({"x": len}, TypeError, "must be a tensor"),
        ({"x": (2, 3, 4.0, 4)}, TypeError, "whole numbers"),
        ({"size": 2.5}, TypeError, r"whole numbers.*not 2\.5"),
        ({"size": {"height": 4, "width": 5}}, TypeError, r"in the order \(H, W\)"),
        ({"size": {4, 5}}, TypeError, "in the order"),
        ({"x": np.zeros((99, 99)).tolist()}, TypeError, "^a shape must be whole numbers.{,400}$"),
        ({"size": [(4, 4), 4]}, TypeError, "whole numbers"),
        ({"dtype": "uint32"}, TypeError, "not supported"),
    ],
)
def test_a_bad_request_is_refused(changes, error, message):
    with pytest.raises(error, match=message):
        infer(**{"x": SYMBOLS, "size": 4, "layout": "NCHW", **changes})


@pytest.mark.parametrize("size", ["oh", (4, None)])
def test_resize_takes_no_symbols(size):
    with pytest.raises(TypeError, match="whole numbers"):
        resize(np.zeros((5, 5)), size, spec=Spec())


@pytest.mark.parametrize(
    ("theta", "size", "layout", "expected"),
    [
        ((2, 2, 3), 16, "NCHW", (2, 2, 16, 16)),
        ((2, 2, 3), (16, 20), None, (2, 16, 20, 2)),
        (("n", 2, 3), ("oh", "ow"), "NCHW", ("n", 2, "oh", "ow")),
        (("n", None, 4), 5, None, ("n", 5, 5, 5, 3)),
        (None, 16, None, (None, 16, 16, 2)),
        (None, (4, "h", None), None, (None, 4, "h", None, 3)),
        (None, "s", "NCDHW", (None, 3, "s", "s", "s")),
    ],
)
def test_grid_shapes(theta, size, layout, expected):
    assert infer_affine_grid(theta, size, layout=layout) == (expected, None)
