"""Right resizers for the files in `meanings/`, each with the steps that a wrong one replaces as arguments.

All take HW or HWC arrays.
"""

from pathlib import Path

import numpy as np
from separable import half_up, resize, store, weighted_sum
from taps import folded, normalised, table


def meaning(name):
    """The file that a resizer is declared to be like."""
    return str(Path(__file__).resolve().parent / "meanings" / f"{name}.toml")


def along(values, axis, index, weight):
    """One pass, in the values' own type."""
    rows = values.swapaxes(0, axis)
    summed = weighted_sum(rows.reshape(len(rows), -1), index, weight)
    return summed.reshape(len(index), *rows.shape[1:]).swapaxes(0, axis)


def changing(array, size):
    """The axes that change, as (axis, n, m), with the one that shrinks most first."""
    axes = [(axis, array.shape[axis], m) for axis, m in enumerate(size) if array.shape[axis] != m]
    return sorted(axes, key=lambda each: each[2] / each[1])


def filtered_table(n, m, start, length, stretch=None):
    """Antialiased Catmull-Rom on the pixels from `start` to `start + length`."""
    return table(
        n,
        m,
        "cubic",
        cubic_a=-0.5,
        coords=lambda i, n, m: start + (i + 0.5) * length / m - 0.5,
        antialias=True,
        edge="renormalize",
        stretch=lambda _: max((stretch or length) / m, 1),
    )


def windowed(array, size, snap=float, whole_stretch=False):
    values = array.astype(np.float64)
    for axis, (first, last) in enumerate([(0.13, 0.91), (0.3, 0.8)]):
        n, m = array.shape[axis], size[axis]
        start, stop = snap(first * n), snap(last * n)
        values = along(values, axis, *filtered_table(n, m, start, stop - start, n if whole_stretch else None))
    return store(values, array.dtype)


def by_direction(array, size, grows=lambda n, m, any_grows: m > n):
    values, axes = array.astype(np.float32), changing(array, size)
    for axis, n, m in axes:
        if grows(n, m, any(m > n for _, n, m in axes)):
            values = along(values, axis, *table(n, m, coords="align_corners"))
        else:  # in float32, so that some ties fall the other way
            centres = np.float32(np.arange(m) + 0.5) * np.float32(n / m)
            values = values.take(np.minimum(centres.astype(np.intp), n - 1), axis)
    return store(values, array.dtype)


def spline36(x):
    """The natural cubic through six pixels. Each piece is in powers of the distance past a whole number."""
    pieces = np.array([[247, -453, -3, 209], [-114, 270, -156, 0], [19, -45, 26, 0]]) / 209
    whole = np.minimum(x.astype(np.intp), 2)
    (a, b, c, d), t = np.moveaxis(pieces[whole], -1, 0), x - whole
    return ((a * t + b) * t + c) * t + d


def bc_cubic(b, c):
    def curve(x):
        near = (12 - 9 * b - 6 * c) * x**3 + (12 * b + 6 * c - 18) * x**2 + 6 - 2 * b
        far = -(b + 6 * c) * x**3 + (6 * b + 30 * c) * x**2 - (12 * b + 48 * c) * x + 8 * b + 24 * c
        return np.where(x < 1, near, far) / 6

    return 2, curve


def blurred(array, size, sigma_of=lambda ratio: (ratio - 1) / 2, edge="mirror", keep=lambda values: values):
    """Blurs only the pixels that are then read, and passes them through `keep`."""
    values = array.astype(np.float64)
    tables = {}
    for axis, n, m in changing(array, size):
        index, weight = table(n, m, edge="mirror")
        sigma = sigma_of(n / m) if n > m else 0
        if radius := int(3 * sigma + 0.5):
            offsets = np.arange(-radius, radius + 1)
            bell = normalised(np.exp(-0.5 * (offsets[None] / sigma) ** 2)).repeat(index.size, axis=0)
            values = keep(along(values, axis, folded(index.reshape(-1, 1) + offsets, n, edge), bell))
            index = np.arange(index.size).reshape(index.shape)
        tables[axis] = index, weight
    for axis, (index, weight) in tables.items():
        values = along(values, axis, index, weight)
    return store(values, array.dtype)


def reduced(array, size, rounding=half_up, counts_full_cells=False):
    factors = [max(n // (2 * m), 1) for n, m in zip(array.shape, size, strict=False)]
    values = array.astype(np.float64)
    for axis, factor in enumerate(factors):
        starts = np.arange(0, array.shape[axis], factor)
        counts = np.diff(starts, append=array.shape[axis])
        shape = [-1 if each == axis else 1 for each in range(array.ndim)]
        values = np.add.reduceat(values, starts, axis) / (
            factor if counts_full_cells else counts.reshape(shape)
        )
    values = rounding(values + 1e-9)
    for axis, n, m in changing(array, size):
        values = along(values, axis, *filtered_table(values.shape[axis], m, 0, n / factors[axis]))
    return store(values, array.dtype)


def bordered(array, size, borders=(255, 255)):
    values = array.astype(np.float32)
    for axis, n, m in changing(array, size):
        widths = [(2, 2) if each == axis else (0, 0) for each in range(array.ndim)]
        index, weight = table(n + 4, m, "cubic", coords=lambda i, _, m, n=n: i * n / m + 2)
        values = along(np.pad(values, widths, constant_values=borders[axis]), axis, index, weight)
    return store(values, array.dtype)


def diffused(weight, bits):
    """Weights as whole multiples of 2 ** -bits, each with the error of those before it."""
    sums = np.floor(np.cumsum(weight, axis=1) * 2**bits + 0.5)
    return np.diff(sums, axis=1, prepend=0).astype(np.int64)


def ten_bit(array, size, top=1023):
    values = array.astype(np.int64)
    for axis, n, m in changing(array, size):
        index, weight = table(n, m, bc_cubic(0.2, 0.7), antialias=True)
        values = np.clip((along(values, axis, index, diffused(weight, 14)) + (1 << 13)) >> 14, 0, top)
    return values.astype(array.dtype)


def video(array, size, hold=lambda values: np.minimum(values, 2**15 - 1), quantise=diffused):
    """14-bit weights into a 15-bit intermediate, and then 12-bit weights."""
    tables = [
        table(n, m, "cubic", cubic_a=-0.6, antialias=True) for n, m in zip(array.shape, size, strict=False)
    ]
    values = along(array.astype(np.int64), 1, tables[1][0], quantise(tables[1][1], 14))
    values = along(hold(values >> 7), 0, tables[0][0], quantise(tables[0][1], 12))
    return np.clip((values + (1 << 18)) >> 19, 0, 255).astype(np.uint8)


def decode(v):
    return np.where(v <= 0.04045, v / 12.92, ((np.maximum(v, 0) + 0.055) / 1.055) ** 2.4)


def encode(light):
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * np.maximum(light, 0) ** (1 / 2.4) - 0.055)


def in_light(array, size, curves=(decode, encode), bits=None):
    """With `bits`, light is held in integers before, between and after the passes."""

    def hold(light):
        return half_up(light.clip(0, 1) * (2**bits - 1)) / (2**bits - 1) if bits else light

    light = hold(curves[0](np.arange(256) / 255))[array]
    return store(255 * curves[1](hold(resize(light, size, "pillow.bicubic", between=hold))), array.dtype)


def in_light_with_alpha(array, size, premultiply=lambda values, alpha: decode(values) * alpha):
    values = array / np.float32(255)
    values[..., :-1] = premultiply(values[..., :-1], values[..., -1:])
    values = resize(values, size, "pillow.bilinear", work=np.float32)
    values[..., :-1] = encode(values[..., :-1] / np.maximum(values[..., -1:], np.float32(1e-20)))
    return store(255 * values, array.dtype)
