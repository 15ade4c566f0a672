"""A slow resize in exact fractions, written from the definitions. It shares no code with the engine.

Only sines, exponentials and powers are inexact: they are taken in float64 and then held as fractions.
"""

import math
import re
from dataclasses import asdict, replace
from fractions import Fraction
from functools import cache

import numpy as np

HALF = Fraction(1, 2)
# Stands among source indices for the constant border.
BORDER = "border"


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


def bc_cubic(t, b, c):
    if t < 1:
        return ((12 - 9 * b - 6 * c) * t**3 + (12 * b + 6 * c - 18) * t**2 + 6 - 2 * b) / 6
    return ((-b - 6 * c) * t**3 + (6 * b + 30 * c) * t**2 - (12 * b + 48 * c) * t + 8 * b + 24 * c) / 6


# The published cubic, square and linear terms of each whole pixel of distance.
SPLINES = {
    "spline16": ("1 -9/5 -1/5", "-1/3 4/5 -7/15"),
    "spline36": ("13/11 -453/209 -3/209", "-6/11 270/209 -156/209", "1/11 -45/209 26/209"),
    "spline64": (
        "49/41 -6387/2911 -3/2911",
        "-24/41 4032/2911 -2328/2911",
        "6/41 -1008/2911 582/2911",
        "-1/41 168/2911 -97/2911",
    ),
}


@cache
def windowed_spline(t, name):
    whole, u = divmod(t, 1)
    cubic, square, linear = map(Fraction, SPLINES[name][whole].split())
    return cubic * u**3 + square * u**2 + linear * u + (whole == 0)


@cache
def b_spline(t, degree):
    if degree == 0:
        return Fraction(-HALF <= t < HALF)
    reach = Fraction(degree + 1, 2)
    return (
        (reach + t) * b_spline(t + HALF, degree - 1) + (reach - t) * b_spline(t - HALF, degree - 1)
    ) / degree


@cache
def impulse_coefficients(degree, reach=64):
    """The B-splines' coefficients that interpolate an impulse, by elimination and back substitution."""
    places = range(-reach, reach + 1)
    rows = {
        i: {j: b_spline(Fraction(i - j), degree) for j in range(i - 2, i + 3) if j in places} for i in places
    }
    values = {i: Fraction(i == 0) for i in places}
    for i in places:
        for below in range(i + 1, min(i + 2, reach) + 1):
            factor = rows[below].pop(i) / rows[i][i]
            values[below] -= factor * values[i]
            for j in rows[i].keys() - {i}:
                rows[below][j] -= factor * rows[i][j]
    for i in reversed(places):
        values[i] = (values[i] - sum(rows[i][j] * values[j] for j in rows[i] if j > i)) / rows[i][i]
    return {i: Fraction(round(value * 2**80), 2**80) for i, value in values.items()}


@cache
def cardinal_spline(t, degree):
    whole, u = divmod(t, 1)
    if u == 0:
        return Fraction(whole == 0)
    return sum(impulse_coefficients(degree)[whole + k] * b_spline(u - k, degree) for k in range(-2, 4))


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
        "gaussian": (lambda t: Fraction(math.exp(-(t**2) / (2 * sigma**2))), meant(spec.cutoff) * sigma),
        "mks2013": (lambda t: sharpened_spline(t, (-1, 6, -1)), Fraction(5, 2)),
        "mks2021": (lambda t: sharpened_spline(t, (-1, 6, -35, 204, -35, 6, -1)), Fraction(9, 2)),
        "bc": (lambda t: bc_cubic(t, Fraction(spec.cubic_b), Fraction(spec.cubic_c)), 2),
        **{name: (lambda t: windowed_spline(t, spec.kernel), len(terms)) for name, terms in SPLINES.items()},
        "bspline": (lambda t: cardinal_spline(t, spec.degree), {2: 22, 3: 29, 4: 37, 5: 45}[spec.degree]),
        "sinc": (lambda t: Fraction(sinc(t)), spec.lobes),
    }[spec.kernel]


def coordinate(spec, i, n, m, ratio, roi):
    """Where output i lies, counted from the start of a window of length n."""
    if spec.mapping:
        p, a, b, q = map(meant, spec.mapping)
        if a == b == 0:
            return (i + p) * ratio + q
        return q if m + b <= 0 else (i + p) * (n + a) / (m + b) + q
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


def nearest_index(rounding, c):
    return {
        "floor": math.floor(c),
        "ceil": math.ceil(c),
        "round_prefer_floor": math.ceil(c - HALF),
        "round_prefer_ceil": math.floor(c + HALF),
        "round_even": round(c),
    }[rounding]


def raw_weights(spec, c, ratio):
    if spec.kernel == "area_linear":
        left = c + HALF - ratio / 2
        share = min((math.floor(left) + 1 - left) / ratio, 1)
        return {math.floor(left): Fraction(share), math.floor(left) + 1: 1 - share}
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
        if edge == "constant":
            return BORDER
        if edge == "symmetric_once":
            return index_read("clamp", -1 - j if j < 0 else 2 * n - 1 - j, n)
        if edge == "wrap":
            j += n if j < 0 else -n
        elif edge == "symmetric":
            j = -1 - j if j < 0 else 2 * n - 1 - j
        elif edge == "mirror" and n > 1:
            j = -j if j < 0 else 2 * n - 2 - j
        else:
            j = 0 if j < 0 else n - 1
    return j


def with_edges(raw, edge, n):
    """Scale weights to sum to 1, and give each to the index that it reads. None if they sum to nothing."""
    raw = {j: w for j, w in raw.items() if edge != "renormalize" or 0 <= j < n}
    total = sum(raw.values())
    if total == 0:
        return None
    folded = {}
    for j, weight in raw.items():
        if weight and (index := index_read(edge, j, n)) is not None:
            folded[index] = folded[index] + weight if index in folded else weight
    return {index: weight / total for index, weight in folded.items()}


def row_weights(spec, c, n, ratio):
    """The weight of each source index for the output at coordinate c."""
    if spec.kernel == "nearest":
        edge = "constant" if spec.edge == "constant" else "clamp"
        return {index_read(edge, nearest_index(spec.nearest_rounding, c), n): Fraction(1)}
    row = with_edges(raw_weights(spec, c, ratio), spec.edge, n)
    return (
        {index_read("clamp", nearest_index("round_prefer_ceil", c), n): Fraction(1)} if row is None else row
    )


def blur_rows(spec, n, ratio):
    sigma = meant(spec.blur) * (ratio - 1)
    if sigma <= 0:
        return [{j: 1} for j in range(n)]
    radius = meant(spec.blur_cutoff) * sigma
    radius = math.floor(radius + HALF) if spec.blur_rounding == "round" else max(math.floor(radius), 1)
    bell = {k: Fraction(math.exp(-(k**2) / (2 * sigma**2))) for k in range(-radius, radius + 1)}
    edge = spec.edge if spec.blur_edge == "same" else spec.blur_edge
    return [with_edges({j + k: w for k, w in bell.items()}, edge, n) for j in range(n)]


def through(row, earlier):
    """The weights of a row that reads the results of `earlier` rows."""
    total = {}
    for j, share in row.items():
        for index, weight in ({BORDER: 1} if j == BORDER else earlier[j]).items():
            total[index] = total.get(index, 0) + share * weight
    return total


def reducing_factor(spec, ratio):
    """None if the Spec never reduces."""
    if spec.reducing_gap and spec.kernel != "nearest":
        return max(math.floor(ratio / meant(spec.reducing_gap)), 1)
    return None


def axis_ratio(spec, n, m, scale, window):
    length = (meant(window[1]) - meant(window[0])) * n
    return length / (n * meant(scale) if scale is not None and spec.use_scale else m)


def is_copied(spec, n, m, window):
    return (
        n == m
        and tuple(window) == (0, 1)
        and not spec.filter_unchanged
        and spec.coords != "tf_crop_and_resize"
    )


@cache
def axis_rows(spec, n, m, scale=None, roi=(0, 1), window=(0, 1), some_axis_reduced=False):
    """For each output, its weights and whether a crop fills it instead. The Spec is that of one axis."""
    if is_copied(spec, n, m, window):
        return [({i: Fraction(1)}, False) for i in range(m)]
    cropping = spec.coords == "tf_crop_and_resize"
    start, end = (meant(share) * n for share in window)
    ratio = axis_ratio(spec, n, m, scale, window)
    places = [start + coordinate(spec, i, end - start, m, ratio, roi) for i in range(m)]
    filled = [cropping and not 0 <= c <= n - 1 for c in places]
    runs = None
    if some_axis_reduced and (factor := reducing_factor(spec, ratio)):
        boxlike = spec.kernel in ("box", "area", "pool", "area_linear")
        margin = 0 if boxlike else max(kernel_and_radius(spec)[1] - HALF, 0) * ratio
        low = index_read("clamp", math.floor(start - margin), n)
        pixels = range(low, max(min(math.ceil(end + margin), n), low + 1))
        runs = [pixels[at : at + factor] for at in range(0, len(pixels), factor)]
        places = [(c + HALF - low) / factor - HALF for c in places]
        n, ratio = len(runs), ratio / factor
    if runs and places == list(range(n)) and ratio == 1 and not (spec.filter_unchanged or cropping):
        rows = [{i: Fraction(1)} for i in range(m)]
    else:
        rows = [row_weights(spec, c, n, ratio) for c in places]
    if spec.blur:
        blurred = blur_rows(spec, n, ratio)
        rows = [through(row, blurred) for row in rows]
    if runs:
        means = [dict.fromkeys(run, Fraction(1, len(run))) for run in runs]
        rows = [through(row, means) for row in rows]
    return list(zip(rows, filled, strict=True))


def holds(when, **names):
    when = {"enlarging": "ratio < 1", "shrinking": "ratio > 1"}.get(when, when)
    in_fractions = re.sub(r"[\d.]+", lambda number: f"Fraction('{number[0]}')", when)
    return eval(in_fractions, {"Fraction": Fraction, "width": 0, "height": 1, "depth": 2, **names})


def with_rule(spec, rule):
    changes = {name: value for name, value in asdict(rule).items() if value is not None}
    changes = {name: value for name, value in changes.items() if name not in ("when", "scope")}
    if changes.keys() & {"coords", "mapping"}:
        changes = {"coords": "half_pixel", "mapping": None} | changes
    return replace(spec, **changes)


def rows_of_each_axis(spec, source, size, scales):
    rank = len(size)
    scales = scales or [None] * rank
    rois, windows = (
        [each[axis::rank] if each else (0, 1) for axis in range(rank)] for each in (spec.roi, spec.window)
    )
    ratios = [axis_ratio(spec, *each) for each in zip(source, size, scales, windows, strict=True)]
    specs = [replace(spec, by_ratio=(), roi=None, window=None)] * rank
    for rule in spec.by_ratio:
        met = [
            holds(
                rule.when,
                ratio=ratio,
                source=(meant(end) - meant(start)) * n,
                target=Fraction(m),
                axis=rank - 1 - at,
            )
            for at, (ratio, (start, end), n, m) in enumerate(zip(ratios, windows, source, size, strict=True))
        ]
        met = {"axis": met, "any": [any(met)] * rank, "all": [all(met)] * rank}[rule.scope]
        specs = [with_rule(each, rule) if applies else each for each, applies in zip(specs, met, strict=True)]
    for axis, each in enumerate(specs):
        if each.mapping and len(each.mapping) > 4:
            specs[axis] = replace(each, mapping=each.mapping[4 * axis : 4 * axis + 4])
    reduced = any(
        (reducing_factor(each, ratio) or 1) > 1 and not is_copied(each, n, m, window)
        for each, ratio, n, m, window in zip(specs, ratios, source, size, windows, strict=True)
    )
    return [
        axis_rows(*each, reduced) for each in zip(specs, source, size, scales, rois, windows, strict=True)
    ]


def decoded(value):
    return value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4


def encoded(light):
    return light * 12.92 if light * 12.92 <= 0.04045 else 1.055 * light ** (1 / 2.4) - 0.055


def white(spec, dtype):
    greatest = np.iinfo(dtype).max if dtype.kind in "iu" else math.inf
    return min(2**spec.bit_depth - 1, greatest) if spec.bit_depth else greatest if dtype.kind in "iu" else 1


def only_copies(spec):
    """Whether no choice of rules makes it filter."""
    rules = spec.by_ratio
    kernels = {spec.kernel, *(rule.kernel for rule in rules if rule.kernel)}
    return kernels == {"nearest"} and not spec.blur and not any(rule.blur for rule in rules)


def matrix(rows, n, with_border=False):
    """The rows as a dense float64 matrix. The border's weight is left out, or is one more column."""
    dense = np.zeros((len(rows), n + 1))
    for i, (weights, _) in enumerate(rows):
        dense[i, [n if j == BORDER else j for j in weights]] = [float(weight) for weight in weights.values()]
    return dense if with_border else dense[:, :n]


def resize(x, size, spec, scales=None, exact=True):
    """Resize an (N, *spatial, C) array to float64.

    With `exact` the data are summed as fractions too; without, by float64 matrix products.
    """
    alpha = spec.premultiply_alpha and not only_copies(spec)
    in_light = spec.transfer == "srgb" and not only_copies(spec)
    colours, full_scale = slice(-1 if alpha else None), white(spec, x.dtype)

    def prepared(values):
        values = values.astype(np.float64)
        if in_light:
            values[..., colours] = np.vectorize(decoded, [float])(values[..., colours] / full_scale)
        if exact:
            values = np.frompyfunc(Fraction, 1, 1)(values)
        if alpha:
            values[..., :-1] *= values[..., -1:]
        return values

    border = prepared(np.full(x.shape[-1], spec.border_value))
    y = prepared(x)
    filled = np.zeros((x.shape[0], *size, x.shape[-1]), bool)
    for axis, rows in enumerate(rows_of_each_axis(spec, x.shape[1:-1], size, scales)):
        lines = np.moveaxis(y, axis + 1, 0)
        n = len(lines)
        if any(BORDER in row for row, _ in rows):
            lines = np.concatenate([lines, np.broadcast_to(border, lines[:1].shape)])
        if exact:
            terms = ([w * lines[n if j == BORDER else j] for j, w in row.items()] for row, _ in rows)
            lines = np.stack([sum(each, 0 * lines[0]) for each in terms])
        else:
            lines = np.tensordot(matrix(rows, n, len(lines) > n), lines, 1)
        y = np.moveaxis(lines, 0, axis + 1)
        np.moveaxis(filled, axis + 1, 0)[[fill for _, fill in rows]] = True
    if alpha:
        visible = y[..., -1:] > 0
        y[..., :-1] = np.where(visible, y[..., :-1] / np.where(visible, y[..., -1:], 1), 0)
    y = y.astype(np.float64)
    if in_light:
        y[..., colours] = np.vectorize(encoded, [float])(y[..., colours]) * full_scale
    return np.where(filled, spec.extrapolation_value, y)
