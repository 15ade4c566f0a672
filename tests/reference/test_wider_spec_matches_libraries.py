"""Windows, prefilters, borders, splines and rules mean what real libraries compute."""

import random

import numpy as np
import pytest
from resizecheck.reference import Rule, Spec, oracle

X = np.random.default_rng(0).random((47, 61), np.float32)
SIZES = [(9, 13), (5, 90), (70, 20), (47, 7), (53, 122), (1, 2)]
SMOOTH = {"antialias": True, "edge": "renormalize"}


@pytest.mark.parametrize(
    ("name", "kernel"),
    [("BILINEAR", "linear"), ("HAMMING", "hamming"), ("BICUBIC", "cubic"), ("LANCZOS", "lanczos")],
)
@pytest.mark.parametrize("gap", [None, 1.0, 1.5, 3.0])
def test_pillows_box_and_reducing_gap(name, kernel, gap):
    image, rng = pytest.importorskip("PIL.Image"), random.Random(0)
    spec = Spec(kernel=kernel, reducing_gap=gap, **SMOOTH)
    for size in SIZES * 4:
        top, left, bottom, right = (
            rng.choice([end, end + inward * rng.randint(1, 80) / 4])
            for end, inward in ((0, 1), (0, 1), (47, -1), (61, -1))
        )
        theirs = image.fromarray(X).resize(
            size[::-1], image.Resampling[name], (left, top, right, bottom), gap
        )
        ours = oracle(X, size, spec=spec, window=(top, left, bottom, right))
        assert np.abs(ours - theirs).max() < 2e-6  # its box is float32


def test_pillows_thumbnail():
    picture = pytest.importorskip("PIL.Image").fromarray(X)
    picture.thumbnail((10, 10))
    ours = oracle(X, picture.size[::-1], spec=Spec(kernel="cubic", reducing_gap=2, **SMOOTH))
    assert np.abs(ours - picture).max() < 2e-7


@pytest.mark.parametrize("size", SIZES)
def test_opencvs_area_in_every_direction(size):
    cv2 = pytest.importorskip("cv2")
    spec = Spec(kernel="area", by_ratio=(Rule("enlarging", "any", kernel="area_linear"),))
    assert (
        np.abs(oracle(X, size, spec=spec) - cv2.resize(X, size[::-1], interpolation=cv2.INTER_AREA)).max()
        < 1e-5
    )


@pytest.mark.parametrize(
    ("name", "kernel"), [("NEAREST", "nearest"), ("LINEAR", "linear"), ("CUBIC", "cubic")]
)
def test_opencvs_warp_with_a_border(name, kernel):
    cv2 = pytest.importorskip("cv2")
    # Every coordinate is a whole number of 32nds, which some releases round to, and none is a tie.
    inverse = np.float64([[1.25, 0, -7.125], [0, 0.75, -3.375]])
    flags = getattr(cv2, f"INTER_{name}") | cv2.WARP_INVERSE_MAP
    theirs = cv2.warpAffine(X, inverse, (60, 72), flags=flags, borderValue=2)
    spec = Spec(kernel=kernel, cubic_a=-0.75, coords="asymmetric", edge="constant", border_value=2)
    assert (
        np.abs(oracle(X, (72, 60), spec=spec, window=(-3.375, -7.125, 50.625, 67.875)) - theirs).max() < 1e-5
    )


@pytest.mark.parametrize("order", range(6))
@pytest.mark.parametrize(
    ("mode", "edge"),
    [
        ("mirror", "mirror"),
        ("reflect", "symmetric"),
        ("grid-wrap", "wrap"),
        ("nearest", "clamp"),
        ("grid-constant", "constant"),
    ],
)
def test_scipys_zoom(order, mode, edge):
    ndimage, x = pytest.importorskip("scipy.ndimage"), X.astype(np.float64)
    kernel = {"kernel": "bspline", "degree": order} if order > 1 else {"kernel": ("nearest", "linear")[order]}
    # For two of the modes it pads by 12 pixels, where the spline has not quite died away.
    limit = 1e-8 if order > 1 and edge in ("clamp", "constant") else 1e-12
    for grid_mode, coords in ((False, "align_corners"), (True, "half_pixel")):
        spec = Spec(**kernel, coords=coords, edge=edge, border_value=3)
        for size in ((10, 14), (70, 20), (47, 90)):
            factors = size[0] / 47, size[1] / 61
            theirs = ndimage.zoom(x, factors, order=order, mode=mode, cval=3, grid_mode=grid_mode)
            assert np.abs(oracle(x, size, spec=spec) - theirs).max() < limit


@pytest.mark.parametrize(("order", "kernel"), [(0, "nearest"), (1, "linear"), (3, "bspline")])
@pytest.mark.parametrize(
    ("mode", "edge"), [("reflect", "mirror"), ("edge", "clamp"), ("wrap", "wrap"), ("constant", "constant")]
)
def test_scikit_images_resize(order, kernel, mode, edge):
    transform, x = pytest.importorskip("skimage.transform"), X.astype(np.float64)
    spec = Spec(kernel=kernel, blur=0.5, edge=edge, border_value=3)
    for size in SIZES:
        theirs = transform.resize(x, size, order, mode, cval=3, clip=False)
        assert np.abs(oracle(x, size, spec=spec) - theirs).max() < 1e-12


@pytest.mark.full
@pytest.mark.parametrize(("mode", "kernel"), [("bilinear", "linear"), ("bicubic", "cubic")])
def test_kornias_antialias(mode, kernel):
    torch, transform = pytest.importorskip("torch"), pytest.importorskip("kornia.geometry.transform")
    blur = {"blur": 0.5, "blur_cutoff": 2, "blur_rounding": "floor", "blur_edge": "mirror"}
    for size in SIZES:
        theirs = transform.resize(torch.from_numpy(X).double(), size, mode, False, antialias=True).numpy()
        assert np.abs(oracle(X, size, spec=Spec(kernel=kernel, cubic_a=-0.75, **blur)) - theirs).max() < 1e-7
