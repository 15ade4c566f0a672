"""Crops and half_pixel_symmetric, computed in float32 by the formulas of the ONNX standard."""

from itertools import product

import numpy as np
import pytest
from judging import complaint
from resizecheck import Spec

f = np.float32


def sampled(row, centres, kernel):
    centres = centres.clip(0, len(row) - 1)
    left = centres.astype(int)
    share = centres - left.astype(f) if kernel == "linear" else f(0)
    return row[left] * (1 - share) + row[np.minimum(left + 1, len(row) - 1)] * share


def cropped(row, m, roi, kernel, is_outside=lambda c, last: (c < 0) | (c > last)):
    start, end, last = f(roi[0]), f(roi[1]), f(len(row) - 1)
    centres = start * last + np.arange(m, dtype=f) * (end - start) * last / f(m - 1)
    return np.where(is_outside(centres, last), f(9), sampled(row, centres, kernel))


def passes(row, result, scale=None, **fields):
    spec = Spec(nearest_rounding="floor", filter_unchanged=True, **fields)
    return not complaint(row, result, spec, "W", scale)


def crop_failures(kernel, roi, strict_ties=False, **fault):
    fields = {"kernel": kernel, "coords": "tf_crop_and_resize", "roi": roi, "extrapolation_value": 9}
    rows = (np.random.default_rng(n).random(n, f) for n in (2, 8, 11, 26, 67, 1002))
    return sum(
        not passes(row, cropped(row, m, roi, kernel, **fault), strict_ties=strict_ties, **fields)
        for row, m in product(rows, (2, 5, 16, 37, 41, 1001))
    )


@pytest.mark.parametrize("kernel", ["nearest", "linear"])
@pytest.mark.parametrize("roi", [(-0.3, 0.9), (0.1, 1.0), (0.7, 0.0), (0.25, 1.25)])
def test_a_crop_may_fill_a_line_that_rounding_puts_outside(kernel, roi):
    assert crop_failures(kernel, roi) == 0


def test_strict_ties_take_that_freedom_away():
    assert crop_failures("linear", (-0.3, 0.9), strict_ties=True) > 0


@pytest.mark.parametrize("roi", [(0.0, 0.9), (0.0, 1.0), (0.5, 1.0)])
def test_a_crop_that_always_fills_the_border_fails(roi):
    assert crop_failures("linear", roi, is_outside=lambda c, last: (c <= 0) | (c >= last)) > 0


@pytest.mark.parametrize("kernel", ["nearest", "linear"])
@pytest.mark.parametrize(("n", "scale"), list(product((7, 11, 101, 4001), (0.5, 0.25, 0.7, 1.5))))
def test_a_symmetric_offset_may_be_rounded_but_not_moved(kernel, n, scale):
    row, m = np.random.default_rng(n).random(n, f), int(n * scale)
    offset = f(n / 2) * (1 - f(m) / (f(scale) * f(n)))
    centres = offset + (np.arange(m, dtype=f) + f(0.5)) / f(scale) - f(0.5)
    fields = {"kernel": kernel, "coords": "half_pixel_symmetric"}
    assert passes(row, sampled(row, centres, kernel), scale, **fields)
    moved = centres + f(0.002 if kernel == "linear" else 1)
    assert not passes(row, sampled(row, moved, kernel), scale, **fields)
