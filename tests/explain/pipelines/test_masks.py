"""A label mask is told from a photograph, and a shift of its labels is measured."""

import numpy as np
import pytest
import skimage.data
from resizecheck.explain.pipelines import masks
from scipy import ndimage

LABELS = np.digitize(
    ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(1200, 1200)), 30), [0, 0.01]
)


def test_a_mask_is_told_from_a_grey_photograph():
    assert masks.is_mask(LABELS[..., None], is_indexed=False)
    assert not masks.is_mask(skimage.data.camera()[..., None], is_indexed=False)


@pytest.mark.parametrize(("down", "right"), [(0, 0), (4, 0), (-12, 8), (2, -2), (0, 1)])
def test_a_shift_is_measured_to_a_fraction_of_a_pixel(down, right):
    moved = np.roll(LABELS, (down, right), axis=(0, 1))
    assert masks.shift_between(LABELS[::4, ::4], moved[::4, ::4]) == pytest.approx(
        (down / 4, right / 4), abs=0.15
    )
