"""Resizers for `identify` to probe. They share no code with the engine."""

import numpy as np


def _cubic(t, a):
    return np.where(
        t < 1, ((a + 2) * t - a - 3) * t * t + 1, np.where(t < 2, a * (((t - 5) * t + 8) * t - 4), 0)
    )


def _mitchell(t):
    near, far = 7 * t**3 - 12 * t**2 + 16 / 3, -7 / 3 * t**3 + 12 * t**2 - 20 * t + 32 / 3
    return np.where(t < 1, near, np.where(t < 2, far, 0))


# Each is (radius, function of the distance).
KERNELS = {
    "linear": lambda: (1, lambda t: np.maximum(1 - t, 0)),
    "cubic": lambda cubic_a: (2, lambda t: _cubic(t, cubic_a)),
    "lanczos": lambda lobes: (lobes, lambda t: np.sinc(t) * np.sinc(t / lobes) * (t < lobes)),
    "hamming": lambda: (1, lambda t: np.sinc(t) * (0.54 + 0.46 * np.cos(np.pi * t)) * (t < 1)),
    "mitchell": lambda: (2, _mitchell),
    "blackman": lambda: (
        3,
        lambda t: np.sinc(t) * (t < 3) * np.polyval([0.16, 0.5, 0.34], np.cos(np.pi * t / 3)),
    ),
    "hann": lambda: (1, lambda t: np.sinc(t) * (0.5 + 0.5 * np.cos(np.pi * t)) * (t < 1)),
    "spline": lambda: (2, lambda t: np.maximum(2 - t, 0) ** 3 - 4 * np.maximum(1 - t, 0) ** 3),
}
PADDING = {"clamp": "edge", "mirror": "reflect", "symmetric": "symmetric", "wrap": "wrap"}


def _coordinates(n, m, coords):
    """As a numerator for each output and one denominator."""
    i = np.arange(m)
    if coords == "align_corners":
        return i * (n - 1), max(m - 1, 1)
    if coords == "pytorch_half_pixel" and m == 1:
        return i, 1
    return {"asymmetric": 2 * i * n, "tf_half_pixel_for_nn": (2 * i + 1) * n}.get(
        coords, (2 * i + 1) * n - m
    ), 2 * m


def _matrix(n, m, kernel, coords, antialias=False, edge="clamp", nearest_rounding=None, **parameter):
    top, bottom = _coordinates(n, m, coords)
    if kernel == "nearest":
        index = {
            "floor": top // bottom,
            "ceil": -(-top // bottom),
            "round_prefer_ceil": (2 * top + bottom) // (2 * bottom),
            "round_prefer_floor": -((bottom - 2 * top) // (2 * bottom)),
            "round_even": np.rint(top / bottom).astype(int),
        }[nearest_rounding]
        return np.eye(n)[index.clip(0, n - 1)]
    radius, function = KERNELS[kernel](**parameter)
    stretch = max(n / m, 1) if antialias else 1
    reach = int(radius * stretch) + 2
    taps = np.arange(-reach, n + reach)
    weights = function(np.abs(taps - (top / bottom)[:, None]) / stretch)
    if edge == "renormalize":
        weights = weights * ((taps >= 0) & (taps < n))
    weights = weights / weights.sum(axis=1, keepdims=True)
    return weights @ np.pad(np.eye(n), ((reach, reach), (0, 0)), PADDING.get(edge, "constant"))


def resize(array, size, bits=None, rounding="rint", first=None, **spec):
    """HWC. `bits` quantises the weights, and `first` is an axis after which the image is rounded."""

    def stored(values):
        if array.dtype.kind == "f":
            return values
        rounded = (
            np.floor(values + 0.5 + 1e-9) if rounding == "half_up" else getattr(np, rounding)(values.round(9))
        )
        return rounded.clip(np.iinfo(array.dtype).min, np.iinfo(array.dtype).max)

    values = array.astype(np.float64)
    for axis in (1, 0) if first == 1 else (0, 1):
        if array.shape[axis] != size[axis]:
            matrix = _matrix(array.shape[axis], size[axis], **spec)
            matrix = np.rint(matrix * 2**bits) / 2**bits if bits else matrix
            values = np.moveaxis(np.tensordot(matrix, values, (1, axis)), 0, axis)
            values = stored(values) if axis == first else values
    return stored(values).astype(array.dtype)


def random_spec(random):
    def pick(*values):
        return values[random.integers(len(values))]

    spec = {"kernel": pick("nearest", "linear", "cubic", "cubic", "lanczos", "hamming", "mitchell")}
    spec["coords"] = pick("half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel")
    if spec["kernel"] == "nearest":
        return spec | {
            "nearest_rounding": pick("floor", "ceil", "round_prefer_ceil", "round_prefer_floor", "round_even")
        }
    spec |= {"antialias": pick(False, True), "edge": pick(*PADDING, "renormalize", "zero")}
    spec |= {"cubic_a": round(random.uniform(-1.2, -0.2), 3)} if spec["kernel"] == "cubic" else {}
    return spec | ({"lobes": pick(2, 3, 4, 5)} if spec["kernel"] == "lanczos" else {})
