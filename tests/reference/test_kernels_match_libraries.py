"""Our kernels and mappings are those of real libraries. Floats keep their arithmetic out of it."""

import numpy as np
import pytest
from resizecheck.reference import Spec, affine_grid, oracle

X = np.random.default_rng(0).random((23, 31), np.float32)
# No output of these lands on a tie.
SIZES = [(9, 13), (41, 47)]
SMOOTH = {"antialias": True, "edge": "renormalize"}


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(
    ("name", "kernel"),
    [
        ("NEAREST", "nearest"),
        ("BOX", "box"),
        ("BILINEAR", "linear"),
        ("HAMMING", "hamming"),
        ("BICUBIC", "cubic"),
        ("LANCZOS", "lanczos"),
        ("MKS2013", "mks2013"),
        ("MKS2021", "mks2021"),
    ],
)
def test_pillow(name, kernel, size):
    image = pytest.importorskip("PIL.Image")
    if name not in image.Resampling.__members__:
        pytest.skip(f"this Pillow has no {name}")
    theirs = image.fromarray(X).resize(size[::-1], image.Resampling[name])
    assert np.abs(oracle(X, size, spec=Spec(kernel=kernel, **SMOOTH)) - theirs).max() < 2e-7


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(
    ("name", "spec"),
    [
        ("NEAREST", Spec(kernel="nearest", coords="asymmetric", nearest_rounding="floor")),
        ("LINEAR", Spec()),
        ("CUBIC", Spec(kernel="cubic", cubic_a=-0.75)),
        ("LANCZOS4", Spec(kernel="lanczos", lobes=4)),
        ("AREA", Spec(kernel="area")),
    ],
)
def test_opencv(name, spec, size):
    cv2 = pytest.importorskip("cv2")
    theirs = cv2.resize(X, size[::-1], interpolation=getattr(cv2, f"INTER_{name}"))
    assert np.abs(oracle(X, size, spec=spec) - theirs).max() < 1e-5  # its coordinates are float32


@pytest.mark.parametrize("request_", [{"size": (9, 47)}, {"scale_factor": (2.3, 0.45)}], ids=str)
@pytest.mark.parametrize(
    ("options", "spec"),
    [
        ({"mode": "bilinear"}, Spec()),
        ({"mode": "bilinear", "align_corners": True}, Spec(coords="align_corners")),
        ({"mode": "bicubic"}, Spec(kernel="cubic", cubic_a=-0.75)),
        ({"mode": "bicubic", "antialias": True}, Spec(kernel="cubic", **SMOOTH)),
        ({"mode": "area"}, Spec(kernel="pool", use_scale=False)),
    ],
)
def test_torch(options, spec, request_):
    torch = pytest.importorskip("torch")
    theirs = torch.nn.functional.interpolate(torch.from_numpy(X).double()[None, None], **request_, **options)
    ours = oracle(X, request_.get("size"), scale=request_.get("scale_factor"), spec=spec)
    assert np.abs(ours - theirs[0, 0].numpy()).max() < 1e-13


@pytest.mark.filterwarnings("ignore:Since version 1.3.0")
@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize("size", [(16, 16), (8, 12), (1, 5), (3, 4, 5), (2, 1, 7)])
def test_affine_grid_matches_torch(size, align_corners):
    torch = pytest.importorskip("torch")
    theta = np.random.default_rng(0).uniform(-1, 1, (2, len(size), len(size) + 1))
    expected = torch.nn.functional.affine_grid(torch.from_numpy(theta), (2, 1, *size), align_corners)
    assert np.abs(affine_grid(theta, size, align_corners=align_corners) - expected.numpy()).max() < 1e-14
