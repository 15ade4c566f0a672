"""A bound depends only on the values under its own taps."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from judging import LENGTHS, complaint, quick, sample_of, specs
from resizecheck import resize
from resizecheck.backends import catalog
from resizecheck.backends.arithmetic import DTYPES, Arithmetic, careful
from resizecheck.conformance.cases.case import Case
from resizecheck.conformance.judge.bounds import whole_bound
from resizecheck.conformance.judge.strips import Strip
from resizecheck.conformance.judge.tolerance.uncertainty import coordinates
from resizecheck.conformance.judge.tolerance.variants import variants_for
from resizecheck.conformance.operators.gradient import Gradient
from resizecheck.reference import Taps, apply_taps, kernel_radius

DECLARED = {
    each for profile in catalog.library_profiles() for row in profile.arithmetic.values() for each in row
}
ARITHMETICS = sorted({*DECLARED, *map(careful, DTYPES), Arithmetic(position_bits=8, step_bits=16)}, key=repr)


def under_the_kernel(sample, marks):
    """Flag the outputs within the kernel's radius of a marked pixel, and the coordinates' error."""
    tables, traits = [], sample.spec.traits
    for axis_map, exact in zip(sample.maps, sample.exact_taps(), strict=True):
        cell = max(axis_map.ratio_numerator / axis_map.ratio_denominator, 1)
        radius = kernel_radius(sample.spec) * (cell if sample.spec.antialias else 1)
        radius = (cell + 1) / 2 if traits.averages_cells else 1 if traits.copies else radius
        centres, half = coordinates(axis_map), int(radius) + 2
        first = np.floor(centres).astype(int) - half
        distances = np.abs(first[:, None] + np.arange(2 * half + 2) - centres[:, None])
        tables.append(Taps(exact.source, first, distances <= radius + 0.01, exact.outside))
    weights = [Taps(t.source, t.first, np.abs(t.weights), t.outside) for t in sample.exact_taps()]
    return apply_taps(marks, (0, 1), tables) + apply_taps(marks, (0, 1), weights) > 0


@pytest.mark.parametrize("dtype", ["float32", "int32"])
@quick
@given(specs(), LENGTHS, LENGTHS, st.sampled_from(ARITHMETICS), st.integers(0, 2**32))
def test_a_huge_value_changes_no_bound_beyond_the_kernel(dtype, spec, source, size, arithmetic, seed):
    assume(not spec.traits.recursive)
    random = np.random.default_rng(seed)
    x = (random.random((*source, 2)) * 100).astype(dtype)
    marks = np.zeros(x.shape)
    marks.flat[random.integers(x.size)] = 1
    huge = np.where(marks, -3e38 if dtype == "float32" else 2**31 - 1, x).astype(dtype)
    plain, loud = (sample_of(each, np.empty((*size, 2), dtype), spec) for each in (x, huge))
    far = ~under_the_kernel(plain, marks)
    for variant in variants_for(plain, (arithmetic,)):
        before, after = (whole_bound(Strip(each, each.exact_taps()), variant) for each in (plain, loud))
        np.testing.assert_allclose(after[far], before[far], rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("value", [1e10, -3.4e38])
@pytest.mark.parametrize("like", ["opencv.linear", "pillow.lanczos", "opencv.area", "pillow.bicubic-alpha"])
def test_a_no_data_value_excuses_nothing_far_from_it(like, value):
    x = np.random.default_rng(0).random((48, 64, 4), np.float32)
    x[0, 0, 0] = value
    y = resize(x, (20, 30), spec=like)
    assert not complaint(x, y, like)
    y[10, 20, 0] += 0.001
    assert "at [10, 20, 0]" in complaint(x, y, like)


def test_the_pixel_just_beyond_the_radius_excuses_nothing():
    x = np.ones((1, 8, 1), np.float32)
    x[0, 4] = 1e10
    y = resize(x, (1, 16), spec="opencv.linear")
    assert y[0, 6] == 1
    y[0, 6] = 1.001
    assert complaint(x, y, "opencv.linear")


@pytest.mark.parametrize("name", ["torch.bilinear", "torch.bicubic-aa", "torch.area", "torch.nearest"])
def test_a_gradients_bound_is_as_local(name):
    profile, case = catalog.find_profile(name), Case("", "float32", "HWC", (31, 40), (23, 57), channels=1)
    gradient = np.random.default_rng(0).random((23, 57, 1), np.float32)
    before = Gradient().bound(profile, case, gradient)
    gradient[0, 0] = 1e30
    after = Gradient().bound(profile, case, gradient)
    after[:5, :3] = before[:5, :3]
    np.testing.assert_allclose(after, before, rtol=1e-6)
