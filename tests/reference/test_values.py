"""Borders, bit depths, linear light and masks on the fast engine, and results written in place."""

import fraction_twin
import numpy as np
import pytest
from engine_checks import STORAGES, noise, stored
from resizecheck.reference import (
    DTYPES,
    InputError,
    Spec,
    from_light,
    infer,
    oracle,
    parse_layout,
    resize,
    to_light,
)
from resizecheck.reference.spec import CHOICES, CROP
from resizecheck.reference.values import light, lookup, transfer

LIGHT = Spec(kernel="lanczos", antialias=True, transfer="srgb")


def assert_close_to_twin(x, size, spec, layout="HWC", out_dtype=None):
    unpack = parse_layout(layout).unpack
    result = unpack(resize(x, size, spec=spec, layout=layout, out_dtype=out_dtype))
    exact = fraction_twin.resize(unpack(x), size, spec, exact=False)
    magnitude = np.abs(exact).max()
    if result.dtype.kind == "f":
        slack = magnitude * max(np.finfo(result.dtype).eps, 1e-12 if result.itemsize == 8 else 1e-5)
    else:
        exact = exact.clip(*spec.value_range(result.dtype))
        slack = 0.56 + magnitude * (1e-12 if result.itemsize > 2 else 2e-6)
    assert np.abs(result - exact).max() <= slack


@pytest.fixture
def thin_bands(monkeypatch):
    monkeypatch.setattr(light, "BAND_BYTES", 1)
    monkeypatch.setattr(light, "LEAST_ROWS_PER_TAP", 1)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("spec", [LIGHT, Spec(kernel="cubic", edge="constant", border_value=100.3)], ids=repr)
def test_each_type(spec, dtype):
    for out_dtype in (None, "uint8", "float32"):
        assert_close_to_twin(noise((13, 9, 3), dtype), (5, 14), spec, out_dtype=out_dtype)


@pytest.mark.parametrize("storage", STORAGES)
def test_each_way_of_storing_the_source(storage):
    x = stored(noise((12, 7, 3), "uint16"), storage)
    for spec in (LIGHT, Spec(edge="constant", border_value=9)):
        assert_close_to_twin(x, (17, 5), spec)


@pytest.mark.usefixtures("thin_bands")
@pytest.mark.parametrize("edge", CHOICES["edge"])
def test_linear_light_in_bands(edge):
    spec = Spec(kernel="cubic", edge=edge, border_value=200, transfer="srgb")
    for height in (9, 64):
        assert_close_to_twin(noise((41, 5, 2), "uint8"), (height, 4), spec)
        assert_close_to_twin(
            noise((2, 41, 5), "uint8"), (height, 4), spec.changed(window=(-1, 0, 2.5, 1)), "CHW"
        )
    upside_down = spec.changed(coords=CROP, roi=(1, 0, -0.1, 1), extrapolation_value=77)
    assert_close_to_twin(noise((41, 5, 2), "uint8"), (30, 4), upside_down)


@pytest.mark.usefixtures("thin_bands")
@pytest.mark.parametrize(("layout", "shape"), [("HWC", (31, 6, 4)), ("NCHW4c", (2, 2, 31, 6, 4))])
def test_alpha_weights_light_and_is_not_decoded(layout, shape):
    spec = Spec(antialias=True, transfer="srgb", premultiply_alpha=True, edge="constant", border_value=50)
    for dtype in ("uint8", "uint16"):
        assert_close_to_twin(noise(shape, dtype), (11, 9), spec, layout)


def test_black_and_white_average_to_188_in_linear_light():
    pair = np.uint8([[[0, 255], [255, 255]], [[255, 0], [255, 0]]])
    spec = Spec(kernel="area", transfer="srgb")
    assert resize(pair, (1, 1), spec=spec.changed(premultiply_alpha=True)).tolist() == [[[188, 128]]]


@pytest.mark.parametrize(("dtype", "bits"), [("uint8", 0), ("uint8", 5), ("uint16", 10), ("uint16", 0)])
def test_every_flat_level_stays_flat_in_linear_light(dtype, bits):
    spec = LIGHT.changed(bit_depth=bits)
    levels = np.arange(spec.value_range(dtype)[1] + 1).astype(dtype)
    assert (resize(np.broadcast_to(levels, (5, len(levels))), 3, spec=spec, layout="WC") == levels).all()


@pytest.mark.parametrize("full_scale", [1.0, 255.0, 1023.0, 65535.0])
def test_encoding_by_table_changes_its_code_at_each_half_level(full_scale):
    levels = np.arange(full_scale)
    values = np.concatenate([to_light(levels + share, full_scale) for share in (0, 0.499, 0.501)])
    values = np.append(values, [-np.inf, -1, np.nan, 1, 1.5, np.inf])
    codes = np.empty(len(values), np.uint16)
    lookup.encode(values, *light._encoding_tables(full_scale), codes)
    assert np.array_equal(codes, np.nan_to_num(from_light(values, full_scale)).clip(0, full_scale).round())


def test_the_curve_is_exact_to_a_few_ulps_and_encoding_undoes_it():
    values = np.concatenate([np.linspace(-0.1, 1.2, 5001), 10 ** np.linspace(-30, 100, 999)])
    light = to_light(values, 1)
    np.testing.assert_allclose(light, list(map(fraction_twin.decoded, values)), rtol=1e-15)
    np.testing.assert_allclose(from_light(light, 1), list(map(fraction_twin.encoded, light)), rtol=2e-15)
    np.testing.assert_allclose(from_light(light[:5001], 1), values[:5001], rtol=2e-15)
    odd = [np.nan, -np.nan, np.inf, -np.inf]
    np.testing.assert_equal([to_light(odd, 255), from_light(odd, 255)], [odd, odd])
    assert (to_light(255, 255), to_light(1e300, 1)) == (1, np.inf)


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("full_scale", [1.0, 1023.0])
def test_the_curve_in_float32_is_within_8_ulps(full_scale):
    values, eps = np.linspace(-2 * full_scale, 2 * full_scale, 200_003, dtype=np.float32), 2.0**-23
    decoded, encoded = np.empty_like(values), np.empty_like(values)
    assert transfer.decode_floats(values, decoded, full_scale)
    np.testing.assert_allclose(decoded, to_light(values, full_scale), rtol=8 * eps)
    transfer.encode_floats(decoded, encoded, full_scale)
    np.testing.assert_allclose(encoded, from_light(decoded, full_scale), rtol=8 * eps)


@pytest.mark.usefixtures("isa", "thin_bands")
@pytest.mark.parametrize("odd", [2.1, 1e30, -1e30, np.inf, np.nan])
def test_floats_far_out_of_range_are_resized_in_float64(odd):
    x = np.abs(noise((40, 9, 3), "float32"))
    x[-1, -1, -1] = odd
    exact = oracle(x, (31, 14), spec=LIGHT)
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(resize(x, (31, 14), spec=LIGHT), exact.astype(np.float32))


def test_a_bit_depth_saturates_integers_but_not_the_oracle():
    step, spec = np.repeat(np.uint16([0, 1023]), 4), Spec(kernel="lanczos", bit_depth=10)
    exact = oracle(step, 21, spec=spec, layout="W")
    assert exact.max() > 1030
    for dtype in ("uint16", "int16", "int32"):
        result = resize(step.astype(dtype), 21, spec=spec, layout="W")
        assert np.array_equal(result, exact.clip(0, 1023).round())
    assert resize(step, 21, spec=spec, layout="W", out_dtype="uint8").max() == 255


def test_nearest_copies_every_bit_beside_a_border():
    spec = Spec(kernel="nearest", edge="constant", border_value=-1, window=(-0.5, 1.5))
    assert resize(np.int64([2**62 + 1, 3]), 4, spec=spec, layout="W").tolist() == [-1, 2**62 + 1, 3, -1]


@pytest.mark.parametrize("spec", [LIGHT, Spec(edge="constant"), Spec(bit_depth=4)], ids=repr)
def test_an_empty_batch_is_resized(spec):
    assert resize(np.zeros((0, 3, 5, 5), np.uint8), 2, spec=spec, layout="NCHW").shape == (0, 3, 2, 2)


@pytest.mark.parametrize("true", [1, 255])
@pytest.mark.parametrize(
    "spec",
    [Spec(kernel="nearest"), Spec(), Spec(kernel="lanczos", edge="constant", border_value=1)],
    ids=repr,
)
def test_a_mask_is_true_where_its_resize_passes_a_half(spec, true):
    ones = noise((40, 50), "uint8") % 2
    mask = (ones * np.uint8(true)).view(bool)
    result, exact = resize(mask, (67, 31), spec=spec), oracle(ones, (67, 31), spec=spec)
    assert (result.shape, result.dtype) == infer(mask, (67, 31), spec=spec) == ((67, 31), bool)
    clear = np.abs(exact - 0.5) > 1e-3
    assert np.array_equal(result.view(np.uint8)[clear], (exact > 0.5)[clear])
    assert np.array_equal(oracle(mask, (67, 31), spec=spec), exact)


@pytest.mark.parametrize("storage", [each for each in STORAGES if each != "broadcast"])
@pytest.mark.parametrize(
    "spec", [Spec(), LIGHT.changed(bit_depth=12), Spec(coords=CROP, roi=(0, 0, 2, 2))], ids=repr
)
def test_out_gets_the_result_however_it_is_stored(spec, storage):
    x, out = noise((12, 7, 3), "uint8"), stored(np.ones((5, 9, 3), np.uint16), storage)
    assert resize(x, (5, 9), spec=spec, out=out) is out
    assert np.array_equal(out, resize(x, (5, 9), spec=spec, out_dtype="uint16"))


def test_out_may_lie_beside_the_source_in_one_array():
    canvas = noise((8, 12), "uint8")
    expected = resize(canvas[:, :8], (8, 4), spec=Spec())
    resize(canvas[:, :8], (8, 4), spec=Spec(), out=canvas[:, 8:])
    assert np.array_equal(canvas[:, 8:], expected)


@pytest.mark.parametrize("dtype", ["uint8", "bool"])
def test_an_unfit_out_is_refused_and_left_alone(dtype):
    x = noise((8, 8), "uint8").astype(dtype)
    before = x.copy()
    for changes, error, message in [
        ({"out": np.empty((4, 5), dtype)}, InputError, "has shape"),
        ({"out": np.empty((4, 4), dtype), "out_dtype": "int8"}, TypeError, "Leave out_dtype out"),
        ({"out": np.empty((4, 4), complex)}, TypeError, "not supported"),
        ({"out": np.broadcast_to(np.uint8(0), (4, 4))}, InputError, "read-only"),
        ({"out": x[::2, ::2]}, InputError, "overlaps"),
        ({"out": [[0] * 4] * 4}, TypeError, "must be a NumPy array"),
    ]:
        with pytest.raises(error, match=message):
            resize(x, (4, 4), spec=Spec(), **changes)
    assert np.array_equal(x, before)


@pytest.mark.parametrize(
    "spec", [Spec(antialias=True), Spec(kernel="area"), Spec(kernel="lanczos")], ids=repr
)
def test_16_bits_in_linear_light_keep_dark_values_beside_bright_ones(spec):
    rng = np.random.default_rng(0)
    x = np.where(rng.random((150, 150, 1)) < 0.3, 65535, rng.integers(0, 40, (150, 150, 1))).astype("uint16")
    spec = spec.changed(transfer="srgb")
    for size in (5, 61, 149, 333):
        exact = oracle(x, size, spec=spec).clip(0, 65535)
        assert np.abs(resize(x, size, spec=spec) - exact).max() <= 0.55
