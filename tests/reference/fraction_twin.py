"""A slow resize in exact fractions, written from the definitions. It shares no code with the engine.

Only sines and exponentials are inexact: they are taken in float64 and then held as fractions.
"""

import math
from fractions import Fraction
from functools import cache

import numpy as np

HALF = Fraction(1, 2)


@cache
def meant(number):
    """The fraction that a float such as 0.1 or 1/3 stands for; tests use small denominators."""
    return Fraction(number).limit_denominator(10**6)


def sinc(t):
    if t.denominator == 1:
        return float(t == 0)
    return math.sin(math.pi * float(t)) / (math.pi * float(t))


def keys(t, a):
    if t <= 1:
        return (a + 2) * t**3 - (a + 3) * t**2 + 1
    return a * (t**3 - 5 * t**2 + 8 * t - 4)


def mitchell(t):
    if t < 1:
        return (21 * t**3 - 36 * t**2 + 16) / 18
    return (-7 * t**3 + 36 * t**2 - 60 * t + 32) / 18


@cache
def sharpened_spline(t, sharpener):
    def spline(u):
        return sum(c * max(u + Fraction(3, 2) - k, 0) ** 2 for k, c in enumerate((1, -3, 3, -1))) * HALF

    return sum(c * spline(t + k - len(sharpener) // 2) for k, c in enumerate(sharpener)) / sum(sharpener)


@cache
def kernel_and_radius(spec):
    sigma = meant(spec.sigma)
    return {
        "linear": (lambda t: 1 - t, 1),
        "cubic": (lambda t: keys(t, Fraction(spec.cubic_a)), 2),
        "mitchell": (mitchell, 2),
        "lanczos": (lambda t: Fraction(sinc(t) * sinc(t / spec.lobes)), spec.lobes),
        "hamming": (lambda t: Fraction(sinc(t) * (0.54 + 0.46 * math.cos(math.pi * t))), 1),
        "gaussian": (lambda t: Fraction(math.exp(-(t**2) / (2 * sigma**2))), 3 * sigma),
        "mks2013": (lambda t: sharpened_spline(t, (-1, 6, -1)), Fraction(5, 2)),
        "mks2021": (lambda t: sharpened_spline(t, (-1, 6, -35, 204, -35, 6, -1)), Fraction(9, 2)),
    }[spec.kernel]


def coordinate(spec, i, n, m, ratio, roi):
    match spec.coords:
        case "asymmetric":
            return i * ratio
        case "tf_half_pixel_for_nn":
            return (i + HALF) * ratio
        case "align_corners":
            return Fraction(i * (n - 1), max(m - 1, 1))
        case "tf_crop_and_resize":
            start, end = map(meant, roi)
            return (start + (end - start) * (Fraction(i, m - 1) if m > 1 else HALF)) * (n - 1)
        case "half_pixel_symmetric":
            return n * HALF * (1 - m * ratio / n) + (i + HALF) * ratio - HALF
        case "pytorch_half_pixel" if m == 1:
            return Fraction(0)
    return (i + HALF) * ratio - HALF


def nearest_index(rounding, c, n):
    index = {
        "floor": math.floor(c),
        "ceil": math.ceil(c),
        "round_prefer_floor": math.ceil(c - HALF),
        "round_prefer_ceil": math.floor(c + HALF),
        "round_even": round(c),
    }[rounding]
    return min(max(index, 0), n - 1)


def raw_weights(spec, c, ratio):
    if spec.kernel in ("area", "pool"):
        left, right = c + HALF - ratio / 2, c + HALF + ratio / 2
        touched = range(math.floor(left), math.ceil(right))
        return {
            j: min(right, j + 1) - max(left, j) if spec.kernel == "area" else Fraction(1) for j in touched
        }
    stretch = max(ratio, 1) if spec.antialias else 1
    kernel, radius = (None, HALF) if spec.kernel == "box" else kernel_and_radius(spec)
    near = range(math.floor(c - radius * stretch), math.ceil(c + radius * stretch) + 1)
    distances = {j: (j - c) / stretch for j in near}
    if spec.kernel == "box":
        return {j: Fraction(1) for j, t in distances.items() if -HALF < t <= HALF}
    return {j: kernel(abs(t)) for j, t in distances.items() if abs(t) < radius}


def index_read(edge, j, n):
    while not 0 <= j < n:
        if edge == "zero":
            return None
        if edge == "wrap":
            j += n if j < 0 else -n
        elif edge == "symmetric":
            j = -1 - j if j < 0 else 2 * n - 1 - j
        elif edge == "mirror" and n > 1:
            j = -j if j < 0 else 2 * n - 2 - j
        else:
            j = 0 if j < 0 else n - 1
    return j


def row_weights(spec, c, n, ratio):
    """The weight of each source index for the output at coordinate c."""
    if spec.kernel == "nearest":
        return {nearest_index(spec.nearest_rounding, c, n): Fraction(1)}
    raw = {j: w for j, w in raw_weights(spec, c, ratio).items() if spec.edge != "renormalize" or 0 <= j < n}
    total = sum(raw.values())
    if total == 0:
        return {nearest_index("round_prefer_ceil", c, n): Fraction(1)}
    folded = {}
    for j, weight in raw.items():
        if weight and (index := index_read(spec.edge, j, n)) is not None:
            folded[index] = folded[index] + weight if index in folded else weight
    return {index: weight / total for index, weight in folded.items()}


@cache
def axis_rows(spec, n, m, scale=None, roi=(0, 1)):
    """For each output, its weights and whether a crop fills it instead."""
    cropping = spec.coords == "tf_crop_and_resize"
    if n == m and not spec.filter_unchanged and not cropping:
        return [({i: Fraction(1)}, False) for i in range(m)]
    ratio = 1 / meant(scale) if scale is not None and spec.use_scale else Fraction(n, m)
    places = [coordinate(spec, i, n, m, ratio, roi) for i in range(m)]
    return [(row_weights(spec, c, n, ratio), cropping and not 0 <= c <= n - 1) for c in places]


def matrix(rows, n):
    """The rows as a dense float64 matrix."""
    dense = np.zeros((len(rows), n))
    for i, (weights, _) in enumerate(rows):
        dense[i, list(weights)] = [float(weight) for weight in weights.values()]
    return dense


def resize(x, size, spec, scales=None, exact=True):
    """Resize an (N, *spatial, C) array to float64.

    With `exact` the data are summed as fractions too; without, by float64 matrix products.
    """
    rank = len(size)
    y = x.astype(np.float64)
    if exact:
        y = np.frompyfunc(Fraction, 1, 1)(y)
    alpha = spec.premultiply_alpha and spec.kernel != "nearest"
    if alpha:
        y[..., :-1] *= y[..., -1:]
    filled = np.zeros((x.shape[0], *size, x.shape[-1]), bool)
    for axis, m in enumerate(size):
        n = x.shape[axis + 1]
        roi = (spec.roi[axis], spec.roi[rank + axis]) if spec.roi else (0, 1)
        rows = axis_rows(spec, n, m, scales and scales[axis], roi)
        lines = np.moveaxis(y, axis + 1, 0)
        if exact:
            lines = np.stack([sum((w * lines[j] for j, w in row.items()), 0 * lines[0]) for row, _ in rows])
        else:
            lines = np.tensordot(matrix(rows, n), lines, 1)
        y = np.moveaxis(lines, 0, axis + 1)
        np.moveaxis(filled, axis + 1, 0)[[fill for _, fill in rows]] = True
    if alpha:
        visible = y[..., -1:] > 0
        y[..., :-1] = np.where(visible, y[..., :-1] / np.where(visible, y[..., -1:], 1), 0)
    return np.where(filled, spec.extrapolation_value, y.astype(np.float64))
