import numpy as np
import pytest
from resizecheck.explain.compare.gaps import Gap, measure
from resizecheck.explain.compare.levels import levels_of


@pytest.mark.parametrize("dtypes", ["BB", "bb", "hh", "Bf", "ee", "fd", "Hi"])
def test_joined_gaps_are_those_of_all_the_values(dtypes):
    random = np.random.default_rng(0)
    a, b = (random.integers(-128, 128, (12, 5, 3)).astype(dtype) for dtype in dtypes)
    b[::2] = a[::2].astype(b.dtype)
    gaps = np.abs(a.astype(float) - b) * 255 / 1000
    joined = Gap().joined(measure(a[:5], b[:5], 1000)).joined(measure(a[5:], b[5:], 1000))
    assert (joined.largest, joined.total, joined.differing_pixels, joined.psnr) == pytest.approx(
        (gaps.max(), gaps.sum(), gaps.any(axis=2).sum(), 10 * np.log10(255**2 / (gaps**2).mean()))
    )


def test_large_integers_are_told_apart():
    a = np.array([[[2**62, -(2**63)]]])
    assert measure(a, a + np.array([1, 0]), 255).largest == 1
    assert measure(a, ~a, 255).largest == pytest.approx(2.0**64)


def test_only_a_different_non_finite_value_is_a_difference():
    a = np.array([[[np.nan, np.inf, np.inf, np.nan, 1.0]]])
    b = np.array([[[np.nan, np.inf, -np.inf, 0.0, 1.0]]])
    assert measure(a, a, 1).differing_pixels == 0
    assert (measure(a, b, 1).non_finite, measure(a, b, 1).largest) == (2, 255)


@pytest.mark.parametrize(("largest", "white"), [(0.3, 1), (1.04, 1), (200, 255), (4000, 65535), (1e6, 1e6)])
@pytest.mark.parametrize("missing", [0, np.nan, -np.inf, 1e10, -3.4e38])
def test_white_does_not_follow_a_no_data_value(largest, white, missing):
    pixels = np.linspace(0, largest, 600, dtype=np.float32).reshape(20, 30, 1)
    pixels[:15] = missing
    assert levels_of(pixels).white == white
