"""Specs, layouts, coordinates, and the errors that a bad request gets."""

import os
import pickle
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from resizecheck.reference import InputError, Spec, axis_maps, output_size, parse_layout, resize, resolve
from resizecheck.reference.rationals import simplest_fraction


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"kernel": "cubik"}, 'Did you mean "cubic"'),
        ({"coords": "halfpixel"}, 'Did you mean "half_pixel"'),
        ({"edge": "renormalise"}, 'Did you mean "renormalize"'),
        ({"lobes": 0}, "between 1 and 64"),
        ({"lobes": 2.5}, "whole number"),
        ({"sigma": float("nan")}, "sigma must lie between"),
        ({"cubic_a": "-0.5"}, "must be a number"),
        ({"antialias": "no"}, "true or false"),
        ({"roi": (0, 0.5, 1)}, "a start for each"),
    ],
)
def test_a_bad_spec_says_what_is_wrong(fields, message):
    with pytest.raises(InputError, match=message):
        Spec(**fields)


def test_equal_specs_are_one_key_even_from_another_process():
    program = "import pickle, sys, resizecheck.reference as r; print(pickle.dumps(r.Spec(lobes=2)).hex())"
    environment = {**os.environ, "PYTHONHASHSEED": "12345"}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert len({pickle.loads(bytes.fromhex(printed)), Spec(lobes=np.int8(2))}) == 1


def test_a_spec_prints_as_the_call_that_makes_it():
    assert repr(Spec(antialias=True)) == "Spec(kernel='linear', antialias=True)"


@pytest.mark.parametrize(
    ("text", "name", "spatial", "shape"),
    [
        ("nhwc", "NHWC", (1, 2), (2, 5, 7, 8)),
        ("NCHW", "NCHW", (2, 3), (2, 8, 5, 7)),
        ("CHWN", "CHWN", (1, 2), (8, 5, 7, 2)),
        ("NCHW4", "NCHW4c", (2, 3), (2, 2, 5, 7, 4)),
        ("NCHW8c", "NCHW8c", (2, 3), (2, 1, 5, 7, 8)),
        ("NHWCD4", "NHCW4c", (1, 3), (2, 5, 2, 7, 4)),
    ],
)
def test_layouts_pack_and_unpack(text, name, spatial, shape):
    layout, canonical = parse_layout(text), np.arange(2 * 5 * 7 * 8).reshape(2, 5, 7, 8)
    stored = layout.pack(canonical)
    assert (layout.name, layout.spatial, stored.shape) == (name, spatial, shape)
    assert np.shares_memory(stored, canonical)
    assert np.array_equal(layout.unpack(stored.copy()), canonical)


def test_a_block_holds_consecutive_channels():
    stored = parse_layout("NCHW4c").pack(np.arange(8).reshape(1, 1, 1, 8))
    assert stored[0, :, 0, 0].tolist() == [[0, 1, 2, 3], [4, 5, 6, 7]]


@pytest.mark.parametrize("text", ["NCWHW", "NC", "", "HW4c", "NCHW0c", "RGB"])
def test_bad_layouts(text):
    with pytest.raises(InputError, match="unknown layout"):
        parse_layout(text)


@pytest.mark.parametrize(
    ("rule", "sizes"),
    [("floor", (1, 2, 28)), ("ceil", (2, 3, 29)), ("round", (2, 3, 29)), ("round_even", (2, 2, 29))],
)
def test_sizes_round_the_float64_product(rule, sizes):
    assert output_size(Spec(size_rounding=rule), (3, 5, 100), (0.5, 0.5, 0.29)) == sizes


def test_a_float_means_the_simplest_fraction_that_rounds_to_it():
    for fraction in (Fraction(p, q) for p in range(-40, 41) for q in range(1, 41)):
        assert Fraction(*simplest_fraction(float(fraction))) == fraction
    for value in (np.pi, 1e-300, 1 + 2.0**-52, float(np.float32(0.7))):
        assert float(Fraction(*simplest_fraction(value))) == value


def test_no_simpler_fraction_rounds_to_a_float():
    rng = np.random.default_rng(0)
    for value in [
        *(rng.random(300) * 2.0 ** rng.integers(-14, 14, 300)).tolist(),
        2.0**-8,
        2.0**-9,
        2.0**-60,
    ]:
        fraction = Fraction(*simplest_fraction(value))
        assert float(fraction) == value
        assert float(Fraction(value).limit_denominator(fraction.denominator - 1)) != value


def test_a_spec_given_a_window_in_pixels_is_like_one_built_with_it():
    spec = Spec(kernel="gaussian", blur=0.5, by_ratio={"kernel": "linear"})
    assert (spec.rank, len(spec.variants)) == (None, 2)
    copy, built = spec.with_window((1, 2, 5, 8), (10, 8)), spec.changed(window=(0.1, 0.25, 0.5, 1))
    assert (copy, hash(copy), copy.rank, copy.variants) == (built, hash(built), 2, built.variants)
    assert all(getattr(built, name) == value for name, value in vars(copy).items())


def test_an_unchanged_axis_is_copied_unless_the_spec_filters_it():
    specs = Spec(), Spec(filter_unchanged=True), Spec(coords="tf_crop_and_resize")
    assert [axis_maps(spec, [10], [10], 1.05)[0].copied for spec in specs] == [True, False, False]


def test_shape_and_dtype_are_inferred_without_data():
    geometry = resolve((2, 3, 10, 20), ">u2", None, (2, 0.5), Spec(), "NCHW", None)
    assert (geometry.shape, geometry.dtype) == ((2, 3, 20, 10), np.uint16)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"size": None}, InputError, "either size or scale"),
        ({"scale": 2}, InputError, "either size or scale"),
        ({"size": (4,)}, InputError, r"needs a size of \(H, W\)"),
        ({"size": (4.0, 4)}, TypeError, "whole numbers"),
        ({"size": (4, 0)}, InputError, "axis W from 5 to 0"),
        ({"size": (4, 10**30)}, InputError, "lengths run from 1"),
        ({"size": (2**20, 2**20)}, InputError, "past the limit"),
        ({"size": (1, 2**24), "spec": Spec(kernel="lanczos")}, InputError, "weights, past the limit"),
        ({"size": None, "scale": 0.01}, InputError, "axis H from 5 to 0"),
        ({"size": None, "scale": float("nan")}, InputError, "positive and finite"),
        ({"size": None, "scale": [2, 2, 2]}, InputError, "3 factors"),
        ({"size": None, "scale": "22"}, TypeError, "must be a number"),
        ({"layout": "NCHW"}, InputError, "has 4 axes"),
        ({"layout": "NCHw16"}, InputError, "has 5 axes"),
        ({"layout": "CW4c"}, InputError, "last axis of 4"),
        ({"layout": "HWX"}, InputError, "Did you mean"),
        ({"layout": 3}, TypeError, "must be a string"),
        ({"out_dtype": "uint32"}, TypeError, "not supported"),
        ({"x": np.zeros((5, 5, 3), complex)}, TypeError, "not supported"),
        ({"x": np.zeros((0, 5, 3))}, InputError, "axis H from 0"),
        ({"x": np.zeros((5, 5)), "spec": Spec(premultiply_alpha=True)}, InputError, "needs a channel axis"),
        ({"spec": Spec(coords="tf_crop_and_resize", roi=(0, 1))}, InputError, "need 4"),
        ({"spec": "cubic"}, TypeError, "must be a Spec"),
        ({"threads": 0}, InputError, "at least 1"),
        ({"threads": 1.5}, TypeError, "whole number"),
    ],
)
def test_a_bad_request_is_refused_even_after_a_good_one(changes, error, message):
    good = {"x": np.zeros((5, 5, 3), np.uint8), "size": (4, 4), "spec": Spec()}
    resize(**good)
    with pytest.raises(error, match=message):
        resize(**{**good, **changes})


def test_lists_numpy_integers_and_empty_batches_are_accepted():
    assert resize([[0.0, 4.0]], [np.int32(1), 4], spec=Spec()).tolist() == [[0, 1, 3, 4]]
    assert resize([0.0, 4.0], scale=np.array([2.0]), spec=Spec(), layout="W").tolist() == [0, 1, 3, 4]
    assert resize(np.zeros((0, 3, 5, 5)), (2, 9), spec=Spec(), layout="NCHW").shape == (0, 3, 2, 9)
