"""Which of an axis's n source pixels each of its m outputs reads, and with what weights."""

import math
from functools import lru_cache

import numpy as np

_FILTERED = {"antialias": True, "edge": "renormalize"}
_CENTRE = {"kernel": "nearest", "nearest_rounding": "round_prefer_ceil"}
_FLOOR = {"kernel": "nearest", "nearest_rounding": "floor", "coords": "asymmetric"}

# Each profile, as the arguments of `table` that differ from its defaults.
PROFILES = {
    "pillow.nearest": _CENTRE,
    "pillow.box": {"kernel": "box"},
    "pillow.bilinear": _FILTERED,
    "pillow.hamming": {"kernel": "hamming", **_FILTERED},
    "pillow.bicubic": {"kernel": "cubic", "cubic_a": -0.5, **_FILTERED},
    "pillow.lanczos": {"kernel": "lanczos", **_FILTERED},
    "pillow.mks2013": {"kernel": "mks2013", **_FILTERED},
    "pillow.mks2021": {"kernel": "mks2021", **_FILTERED},
    "opencv.nearest": _FLOOR,
    "opencv.nearest-exact": _CENTRE,
    "opencv.linear": {},
    "opencv.linear-exact": {},
    "opencv.cubic": {"kernel": "cubic"},
    "tensorflow.area": {"kernel": "area"},
    "opencv.lanczos4": {"kernel": "lanczos", "lobes": 4},
    "torch.nearest": _FLOOR,
    "torch.nearest-exact": _CENTRE,
    "torch.bilinear": {},
    "torch.bilinear-corners": {"coords": "align_corners"},
    "torch.bilinear-aa": _FILTERED,
    "torch.bicubic": {"kernel": "cubic"},
    "torch.bicubic-corners": {"kernel": "cubic", "coords": "align_corners"},
    "torch.bicubic-aa": {"kernel": "cubic", "cubic_a": -0.5, **_FILTERED},
    "torch.lanczos": {"kernel": "lanczos", **_FILTERED},
    "torch.area": {"kernel": "pool"},
}

# Each is one division of integers, so a tie comes out as an exact tie.
COORDS = {
    "half_pixel": lambda i, n, m: ((2 * i + 1) * n - m) / (2 * m),
    "pytorch_half_pixel": lambda i, n, m: ((2 * i + 1) * n - m) / (2 * m) * (m > 1),
    "tf_half_pixel_for_nn": lambda i, n, m: (2 * i + 1) * n / (2 * m),
    "asymmetric": lambda i, n, m: i * n / m,
    "align_corners": lambda i, n, m: i * (n - 1) / max(m - 1, 1),
}
half_pixel = COORDS["half_pixel"]

_ROUNDINGS = {
    "floor": np.floor,
    "ceil": np.ceil,
    "round_prefer_floor": lambda c: np.ceil(c - 0.5),
    "round_prefer_ceil": lambda c: np.floor(c + 0.5),
    "round_even": np.rint,
}


def half_pixel_float32(i, n, m):
    single = np.float32
    return ((i.astype(single) + single(0.5)) * single(n / m) - single(0.5)).astype(np.float64)


def table(n, m, *arguments, **options):
    """Return what `_new_table` does. Each call is made twice, and short axes recur, so tables are kept."""
    is_plain = max(n, m) <= 256 and all(isinstance(each, str | int | float) for each in options.values())
    index, weight = (_kept_table if is_plain else _new_table)(n, m, *arguments, **options)
    return index.copy(), None if weight is None else weight.copy()


def _new_table(
    n,
    m,
    kernel="linear",
    cubic_a=-0.75,
    lobes=3,
    coords="half_pixel",
    antialias=False,
    edge="clamp",
    nearest_rounding="floor",
    normalise=True,
    stretch=lambda ratio: max(ratio, 1),
):
    """Indices and weights, both of shape (m, taps). Nearest has one tap and its weights are None.

    `coords` may also be a function of (i, n, m), and `kernel` a pair of radius and function of distance.
    """
    i = np.arange(m)[:, None]
    if kernel in ("box", "area", "pool"):
        index, weight = _cells(kernel, i, n, m)
        return np.clip(index, 0, n - 1), normalised(weight * (index >= 0) * (index < n))
    centre = COORDS.get(coords, coords)(i, n, m)
    if kernel == "nearest":
        return np.clip(_ROUNDINGS[nearest_rounding](centre), 0, n - 1).astype(np.intp), None
    radius, curve = _curve(kernel, cubic_a, lobes) if isinstance(kernel, str) else kernel
    width = stretch(n / m) if antialias else 1
    index = np.floor(centre - radius * width).astype(np.intp) + 1 + np.arange(math.ceil(2 * radius * width))
    distance = np.abs(index - centre) / width
    weight = curve(distance) * (distance < radius)
    inside = (index >= 0) & (index < n)
    if edge == "renormalize":
        weight = weight * inside
    weight = normalised(weight) if normalise else weight / width
    return folded(index, n, edge), weight * inside if edge == "zero" else weight


_kept_table = lru_cache(maxsize=4096)(_new_table)


def normalised(weight):
    return weight / weight.sum(axis=1, keepdims=True)


def int16_bits(weight):
    """The most fractional bits with which the largest weight still fits in int16."""
    return math.floor(math.log2(32767 / weight.max()))


def quantised(weight, bits, repair=False):
    """Weights as integers with `bits` fractional bits; `repair` gives a row's shortfall to its largest."""
    whole = np.rint(weight * 2.0**bits).astype(np.int64)
    if repair:
        whole[np.arange(len(whole)), whole.argmax(axis=1)] += (1 << bits) - whole.sum(axis=1)
    return whole


def _cells(kernel, i, n, m):
    """The kernels with jumps, in integers."""
    index = i * n // m + np.arange(-(-n // m) + 1)
    if kernel == "box":
        offset = (2 * index + 1) * m - (2 * i + 1) * n
        return index, (-max(n, m) < offset) & (offset <= max(n, m))
    overlap = np.maximum(np.minimum((index + 1) * m, (i + 1) * n) - np.maximum(index * m, i * n), 0)
    return index, overlap if kernel == "area" else overlap > 0


def _curve(kernel, a, lobes):
    return {
        "linear": (1, lambda x: 1 - x),
        "hamming": (1, lambda x: np.sinc(x) * (0.54 + 0.46 * np.cos(np.pi * x))),
        "cubic": (2, lambda x: (x - 1) * np.where(x < 1, ((a + 2) * x - 1) * x - 1, a * (x - 2) ** 2)),
        "lanczos": (lobes, lambda x: np.sinc(x) * np.sinc(x / lobes)),
        "mks2013": (2.5, lambda x: _sharpened_spline(x, [-1, 6, -1])),
        "mks2021": (4.5, lambda x: _sharpened_spline(x, [-1, 6, -35, 204, -35, 6, -1])),
    }[kernel]


def _sharpened_spline(x, sharpen):
    x = np.abs(x[..., None] + np.arange(len(sharpen)) - len(sharpen) // 2)
    spline = np.where(x < 0.5, 0.75 - x * x, 0.5 * np.maximum(1.5 - x, 0) ** 2)
    return spline @ np.divide(sharpen, sum(sharpen))


def folded(index, n, edge):
    if edge == "wrap":
        return index % n
    if edge == "mirror":
        period = max(2 * n - 2, 1)
        return np.minimum(index % period, -index % period)
    if edge == "symmetric":
        return np.minimum(index % (2 * n), (-1 - index) % (2 * n))
    return np.clip(index, 0, n - 1)
