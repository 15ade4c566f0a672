"""Tap tables and kernels, against the twin's exact weights."""

import pickle
import random
from fractions import Fraction
from typing import get_args

import fraction_twin
import numpy as np
import pytest
from engine_checks import guarded
from resizecheck import reference
from resizecheck.reference import (
    AxisMap,
    InputError,
    Spec,
    Taps,
    apply_taps,
    axis_maps,
    build_taps,
    nearest_indices,
)
from resizecheck.reference.spec import Coords, Edge, Kernel, NearestRounding

EPS = 2.0**-52
PAIRS = [(1, 1), (1, 4), (5, 1), (2, 7), (13, 6), (12, 4), (6, 6), (4, 8)]


def dense(taps):
    return apply_taps(np.eye(taps.source), [0], [taps])


@pytest.mark.parametrize("kernel", get_args(Kernel))
def test_weights_are_exact_to_a_few_eps(kernel):
    variants = [{"edge": edge, "antialias": True} for edge in get_args(Edge)]
    for variant in variants + [{"coords": coords} for coords in get_args(Coords)]:
        spec = Spec(kernel=kernel, filter_unchanged=True, **variant)
        for n, m in PAIRS:
            expected = fraction_twin.matrix(fraction_twin.axis_rows(spec, n, m), n)
            assert np.abs(dense(build_taps(spec, *axis_maps(spec, [n], [m]))) - expected).max() <= 4 * EPS


@pytest.mark.parametrize("coords", ["half_pixel", "asymmetric"])
def test_weights_are_as_exact_at_index_a_million(coords):
    spec, n, m = Spec(kernel="cubic", coords=coords), 1_000_003, 999_331
    taps = build_taps(spec, *axis_maps(spec, [n], [m]))
    for i in (499_000, 999_000):
        exact = fraction_twin.row_weights(
            spec, fraction_twin.coordinate(spec, i, n, m, Fraction(n, m), (0, 1)), n, 1
        )
        assert taps.first[i] == min(exact)
        assert np.abs(taps.weights[i] - [float(weight) for weight in exact.values()]).max() <= 2 * EPS


@pytest.mark.parametrize("rounding", get_args(NearestRounding))
def test_nearest_ties_are_exact(rounding):
    for coords in ("half_pixel", "asymmetric", "align_corners"):
        spec = Spec(kernel="nearest", nearest_rounding=rounding, coords=coords)
        for n, m in [(2, 49), (14, 46), (6, 34), (5, 10), (14, 2), (4, 14), (9, 5)]:
            expected = [min(row) for row, _ in fraction_twin.axis_rows(spec, n, m)]
            assert nearest_indices(spec, *axis_maps(spec, [n], [m])).tolist() == expected


def test_a_denominator_wider_than_a_machine_word_is_still_exact():
    spec = Spec(kernel="nearest", nearest_rounding="ceil", coords="tf_crop_and_resize", roi=(1e-30, 1))
    assert nearest_indices(spec, *axis_maps(spec, [5], [5])).tolist() == [1, 2, 3, 4, 4]


def test_a_shift_moves_each_coordinate_in_proportion():
    for spec in (Spec(), Spec(kernel="area")):
        (axis_map,) = axis_maps(spec, [40], [10])
        plain, moved = (dense(build_taps(spec, axis_map, shift)) @ np.arange(40) for shift in (0, 1e-3))
        assert np.allclose((moved - plain)[:-1], 1e-3 * (plain[:-1] + 1), rtol=1e-9, atol=0)


@pytest.mark.parametrize("kernel", ["nearest", "box"])
def test_the_least_shift_decides_a_tie(kernel):
    spec = Spec(kernel=kernel)
    tables = [build_taps(spec, *axis_maps(spec, [8], [4]), shift) for shift in (-2 * EPS, 2 * EPS)]
    assert [dense(taps).argmax(1).tolist() for taps in tables] == [[0, 2, 4, 6], [1, 3, 5, 7]]


@pytest.mark.parametrize(
    "kernel", ["linear", "cubic", "mitchell", "lanczos", "hamming", "gaussian", "mks2013", "mks2021"]
)
def test_kernel_values(kernel):
    spec, places = Spec(kernel=kernel), [Fraction(k, 16) for k in range(-80, 81)]
    function, radius = fraction_twin.kernel_and_radius(spec)
    expected = [float(function(abs(t))) if abs(t) < radius else 0 for t in places]
    assert reference.kernel_radius(spec) == radius
    assert np.abs(reference.kernel_values(spec, np.array(places, float)) - expected).max() <= 2 * EPS


def test_a_table_cannot_be_changed():
    weights = np.full((2, 2), 0.5)
    taps = pickle.loads(pickle.dumps(Taps(3, [0, 1], weights, "zero")))
    own = Taps(3, taps.first, weights, "zero")
    weights[:] = 7
    assert dense(own).tolist() == dense(taps).tolist() == [[0.5, 0.5, 0], [0, 0.5, 0.5]]
    with pytest.raises(ValueError, match="read-only"):
        taps.weights[0, 0] = 1


def test_a_slice_of_a_table_reads_only_its_own_rows():
    readable = guarded((4, 100), "uint8", at_end=True)
    readable[:] = np.arange(4)[:, None]
    x = np.lib.stride_tricks.as_strided(readable, (8, 100))  # the last four rows are unreadable
    whole = build_taps(Spec(), *axis_maps(Spec(), [8], [4]))
    strip = Taps(8, whole.first[:2], whole.weights[:2], whole.outside)
    across = build_taps(Spec(), *axis_maps(Spec(), [100], [2]))
    assert apply_taps(x, (0, 1), (strip, across)).tolist() == [[0.5, 0.5], [2.5, 2.5]]


def test_bad_tables_and_axes_are_refused():
    taps = Taps(3, [0], [[1.0]], "clamp")
    for call, message in [
        (lambda: Taps(3, [0, 1], [[1.0]], "clamp"), "must have shape"),
        (lambda: Taps(0, [0], [[1.0]], "clamp"), "must lie between"),
        (lambda: Taps(3, [0], [[1.0]], "renormalize"), "unknown outside"),
        (lambda: apply_taps(np.zeros(4), [0], [taps]), "its table reads 3"),
        (lambda: apply_taps(np.zeros((3, 3)), [1, -1], [taps, taps]), "not distinct"),
        (lambda: apply_taps(np.zeros(3), [1], [taps]), "not distinct"),
        (lambda: apply_taps(np.zeros(3), [0], []), "a Taps for each"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_tables_are_cached_up_to_a_size_in_bytes():
    def table(n):
        return build_taps(Spec(), *axis_maps(Spec(), [n], [200_000]))

    first = table(10)
    assert table(10) is first
    for n in range(11, 16):
        table(n)
    assert table(10) is not first


@pytest.mark.parametrize("bits", [40, 61, 62, 63, 100, 122, 123, 124, 200])
def test_coordinates_are_exact_whatever_the_size_of_their_denominator(bits):
    rng, unit = random.Random(bits), 2**bits - 1
    slope = rng.randrange(unit, 3 * unit)
    for offset in (-7 * slope % unit, -7 * slope % unit - 1):  # output 7 lies on a pixel, or only just before
        axis_map = AxisMap(1000, 300, slope, offset, unit, 1, 1, False)
        indices = nearest_indices(Spec(kernel="nearest", nearest_rounding="floor"), axis_map)
        assert indices.tolist() == [(slope * i + offset) // unit for i in range(300)]
        taps = build_taps(Spec(), axis_map)
        centres = taps.first + taps.weights[:, 1]
        np.testing.assert_allclose(centres, [(slope * i + offset) / unit for i in range(300)], atol=1e-12)
