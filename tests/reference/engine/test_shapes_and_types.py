"""`resize` on awkward shapes, types, storage and values, by whichever path the planner chooses."""

from dataclasses import replace

import fraction_twin
import numpy as np
import pytest
from engine_checks import STORAGES, assert_matches_twin, assert_rounded_from, noise, stored
from resizecheck.reference import DTYPES, Spec, oracle, parse_layout, resize

pytestmark = pytest.mark.usefixtures("isa")

NEAREST, LINEAR, CUBIC = Spec(kernel="nearest"), Spec(), Spec(kernel="cubic", cubic_a=-0.75)
LANCZOS = Spec(kernel="lanczos", antialias=True, edge="renormalize")
FAMILIES = [NEAREST, LINEAR, CUBIC, LANCZOS, Spec(kernel="area"), replace(CUBIC, edge="wrap")]


@pytest.mark.parametrize("spec", [NEAREST, LINEAR, LANCZOS], ids=repr)
@pytest.mark.parametrize(("channels", "size"), [(1, (97, 530)), (3, (210, 45)), (64, (90, 5))])
@pytest.mark.parametrize("row", [300, 1100])
def test_arrays_large_enough_to_be_fetched_ahead(spec, channels, size, row):
    """Each is one small image again and again, which must give the same result again and again."""
    for dtype, copies in [("uint8", 64), ("float32", 16)]:
        x, copies = noise((1, 250, row // channels, channels), dtype), copies * 1100 // row
        one = assert_matches_twin(x, size, spec, "NHWC")
        many = resize(stored(x.repeat(copies, 0), "plain"), size, spec=spec, layout="NHWC")
        assert np.array_equal(many, many[:1].repeat(copies, 0))
        assert np.abs(many[0] - one[0].astype(float)).max() <= (1 if dtype == "uint8" else 1e-5)


@pytest.mark.parametrize("spec", [NEAREST, LINEAR, LANCZOS], ids=repr)
@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
def test_every_row_length_against_guard_pages(spec, dtype):
    for width in range(1, 132):
        x = stored(noise((9, width, 1 + width % 2 * 2), dtype), "plain", at_end=width % 3 > 0)
        assert_matches_twin(x, (4 + width % 5 * 3, 132 - width), spec)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32", "float64"])
@pytest.mark.parametrize("ratio", [1.5, 2, 3.7, 9])
def test_shrinking_by_nearest_at_every_row_length_around_two_vectors(dtype, ratio):
    for width in range(12, 270, 3):
        x = stored(noise((3, width, 1), dtype), "plain", at_end=width % 2)
        assert_matches_twin(x, (4, round(width / ratio)), NEAREST)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_nearest_on_many_small_planes(dtype, storage):
    for at_end, (layout, shape, size) in enumerate(
        [
            ("NCHW", (2, 5, 27, 14), (13, 10)),
            ("NCHW", (3, 3, 2, 3), (31, 17)),
            ("NCHW", (1, 9, 40, 11), (40, 5)),
            ("NCHW", (1, 9, 40, 11), (7, 11)),
            ("NHWC", (8, 9, 30, 3), (12, 7)),
            ("NCDHW", (1, 3, 5, 9, 14), (8, 6, 10)),
            ("NCW", (9, 4, 21), (8,)),
        ]
    ):
        assert_matches_twin(stored(noise(shape, dtype), storage, at_end % 2), size, NEAREST, layout)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_in_every_storage(dtype, storage):
    for at_end, (spec, size) in enumerate([(NEAREST, (9, 50)), (CUBIC, (30, 9)), (LANCZOS, (9, 50))]):
        assert_matches_twin(stored(noise((20, 90, 3), dtype), storage, at_end % 2), size, spec)


@pytest.mark.parametrize("channels", [*range(1, 20), 31, 33, 48, 64, 65, 80, 100, 150])
def test_every_channel_count(channels):
    for spec, size in [(NEAREST, (5, 31)), (LINEAR, (40, 41)), (LANCZOS, (17, 10))]:
        assert_matches_twin(stored(noise((21, 23, channels), "uint8"), "plain"), size, spec)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
@pytest.mark.parametrize("size", [(20, 50, 9), (4, 6, 70), (11, 3, 33)])
def test_volumes(dtype, size):
    for spec in (NEAREST, LINEAR, LANCZOS, replace(LINEAR, edge="wrap")):
        assert_matches_twin(noise((2, 2, 11, 37, 80), dtype), size, spec, "NCDHW")


@pytest.mark.parametrize("source", DTYPES)
@pytest.mark.parametrize("target", DTYPES)
def test_every_conversion(source, target):
    assert_matches_twin(noise((7, 40, 3), source), (9, 50), CUBIC, out_dtype=target)


@pytest.mark.parametrize("layout", ["HWC", "NCHW", "NCHW2c", "CHWN", "NDHWC"])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_premultiplied_alpha(layout, dtype):
    parsed = parse_layout(layout)
    rank, spec = len(parsed.spatial), Spec(antialias=True, premultiply_alpha=True)
    x = np.abs(noise((1, *(6, 20, 30)[-rank:], 4), dtype))
    x[..., :9, -1] = 0
    for size in [(4, 9, 11), (7, 45, 41), (6, 20, 30)]:
        result = assert_matches_twin(np.ascontiguousarray(parsed.pack(x)), size[-rank:], spec, layout)
        assert not parsed.unpack(result)[..., 0, :].any()


@pytest.mark.parametrize("spec", FAMILIES, ids=repr)
@pytest.mark.parametrize("size", [(23, 31), (90, 140), (5, 6)])
def test_nan_and_infinity_reach_exactly_the_outputs_that_weigh_them(spec, size):
    reads = [
        fraction_twin.matrix(fraction_twin.axis_rows(spec, n, m), n) != 0
        for n, m in zip((46, 63), size, strict=True)
    ]
    for dtype, channels in [("float32", 1), ("float32", 3), ("float16", 20), ("float64", 2)]:
        x = noise((46, 63, channels), dtype)
        x[0, 0, 0], x[20, 31, -1], x[45, 62, 0] = np.nan, np.inf, np.nan
        expected = np.einsum("ia,jb,abc->ijc", *reads, ~np.isfinite(x), optimize=True)
        assert np.array_equal(~np.isfinite(resize(x, size, spec=spec)), expected)


def test_float16_converts_as_numpy_does():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    with np.errstate(invalid="ignore", over="ignore"):
        exact = halves.astype(np.float32)
        between = exact[:-1] / 2 + exact[1:] / 2
        singles = np.concatenate(
            [between, np.nextafter(between, 0), np.float32([65520, 65519.9, 1e9, 1e-12])]
        )
        for x, dtype in [(halves, "float32"), (halves, "float64"), (singles, "float16")]:
            result = resize(x, len(x), spec=NEAREST, layout="W", out_dtype=dtype)
            assert np.array_equal(result, x.astype(dtype), equal_nan=True)


@pytest.mark.parametrize("dtype", [name for name in DTYPES if "int" in name])
def test_integers_saturate_and_ties_go_to_even(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    x = np.array([np.inf, 1e30, -1e30, -np.inf, np.nan, 0.5, 1.5, 2.5, 2.51, -0.5], np.float32)
    result = resize(x, len(x), spec=LINEAR, layout="W", out_dtype=dtype)
    assert result.tolist() == [high, high, low, low, 0, 0, 2, 2, 3, 0]


def test_nearest_copies_bits():
    x = np.random.default_rng(0).integers(-(2**63), 2**63, (9, 11), np.int64)
    for dtype in ("int64", "float64"):
        result = resize(x.view(dtype), (18, 22), spec=NEAREST)
        assert np.array_equal(result.view(np.int64), x.repeat(2, 0).repeat(2, 1))


@pytest.mark.parametrize("spec", FAMILIES, ids=repr)
def test_flat_images_stay_flat(spec):
    for dtype, level in [
        ("uint8", 255),
        ("uint8", 1),
        ("int8", -128),
        ("uint16", 65535),
        ("int32", 2**31 - 1),
    ]:
        for source, size in [
            ((200, 300), (7, 11)),
            ((200, 9), (3, 30)),
            ((5, 7), (61, 67)),
            ((1, 10**5), (1, 1)),
        ]:
            assert np.all(resize(np.full(source, level, dtype), size, spec=spec) == level)


@pytest.mark.parametrize(
    "spec", [*FAMILIES[1:], Spec(kernel="gaussian", sigma=9), replace(LANCZOS, lobes=12)], ids=repr
)
@pytest.mark.parametrize("size", [(150, 200), (91, 77), (9, 400), (410, 500)])
def test_eight_bits_are_within_0_56_and_unbiased(spec, size):
    uniform = noise((300, 400), "uint8")
    for x in (uniform, (uniform & 1) * 255):
        error = resize(x, size, spec=spec) - oracle(x, size, spec=spec).clip(0, 255)
        assert np.abs(error).max() <= 0.56
        assert x is not uniform or abs(error.mean()) < 0.02


@pytest.mark.parametrize("length", [500, 513, 10**6])
def test_long_windows_keep_their_precision(length):
    x = noise((2, length), "float32") + np.float32(100)
    result = resize(x, (2, 1), spec=Spec(kernel="area"))
    assert_rounded_from(result, x.mean(1, np.float64, keepdims=True), 101, 2.0**-24)
