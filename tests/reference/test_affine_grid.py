"""`affine_grid`: its conventions and its errors. It is compared with torch's beside the kernels."""

import numpy as np
import pytest
from resizecheck import InputError, affine_grid, infer_affine_grid

IDENTITY = np.eye(2, 3)[None]


@pytest.mark.parametrize(("align_corners", "xs"), [(False, [-0.75, -0.25, 0.25, 0.75]), (True, [-1, 0, 1])])
def test_x_comes_first_and_a_lone_row_is_central(align_corners, xs):
    grid = affine_grid(IDENTITY, (1, len(xs)), align_corners=align_corners)
    assert grid.tolist() == [[[[x, 0] for x in xs]]]


@pytest.mark.parametrize("dtype", ["float16", ">f4"])
@pytest.mark.parametrize("layout", ["NCHW", "NCDHW"])
@pytest.mark.parametrize("batch", [0, 2])
def test_a_grid_is_rounded_once_in_any_layout(dtype, layout, batch):
    rank = len(layout) - 2
    theta, size = np.random.default_rng(0).uniform(-1, 1, (batch, rank, rank + 1)).astype(dtype), (3, 5, 7)
    grid = affine_grid(theta, size[:rank], layout=layout)
    assert infer_affine_grid(theta, size[:rank], layout=layout) == (grid.shape, np.dtype(dtype).name)
    assert grid.flags.c_contiguous
    assert np.array_equal(
        np.moveaxis(grid, 1, -1), affine_grid(theta.astype(float), size[:rank]).astype(dtype)
    )


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"theta": IDENTITY[0]}, InputError, r"\(N, 2, 3\) or \(N, 3, 4\)"),
        ({"theta": np.zeros((1, 2, 2))}, InputError, r"theta of shape \(N, 2, 3\)"),
        ({"layout": "NDHWC"}, InputError, r"theta of shape \(N, 3, 4\)"),
        ({"layout": "HWC"}, InputError, "unknown grid layout"),
        ({"size": (1, 3, 4, 4)}, InputError, r"size of \(H, W\)"),
        ({"size": (4, 0)}, InputError, "lengths run from 1"),
        ({"size": 2**20}, InputError, "past the limit"),
        ({"align_corners": "no"}, InputError, "true or false"),
        ({"size": "oh"}, TypeError, "whole numbers"),
        ({"size": None}, TypeError, "whole numbers"),
        ({"theta": IDENTITY.astype(int)}, TypeError, "of floats"),
        ({"theta": "identity"}, TypeError, "not supported"),
    ],
)
def test_a_bad_request_is_refused(changes, error, message):
    with pytest.raises(error, match=message):
        affine_grid(**{"theta": IDENTITY, "size": 4, **changes})
