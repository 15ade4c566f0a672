"""Right resizes of float32 NCHW tensors, like torch's. faults.toml spoils them."""

import numpy as np

CHANNELS_AT_ONCE = 128
KEPT = {}


def centres(axis, source, size):
    return (np.arange(size[axis]) + 0.5) * (source[axis] / size[axis]) - 0.5


def linear_taps(axis, source, size):
    position = np.maximum(centres(axis, source, size), 0)
    first = np.floor(position)
    return [(first, 1 - (position - first)), (first + 1, position - first)]


def cubic_taps(axis, source, size):
    position = centres(axis, source, size)
    first = np.floor(position)
    return [(first + step, cubic(np.abs(first + step - position))) for step in (-1, 0, 1, 2)]


def cubic(x, a=-0.75):
    return np.where(x <= 1, ((a + 2) * x - (a + 3)) * x * x + 1, ((a * x - 5 * a) * x + 8 * a) * x - 4 * a)


def filtered(x, axis, taps):
    total = 0
    for index, weight in taps:
        values = x.take(np.clip(index, 0, x.shape[2 + axis] - 1).astype(np.intp), 2 + axis)
        total = total + values * weight.astype(np.float32).reshape(-1, *[1] * (1 - axis))
    return total


def separable(x, size, taps_for):
    rows, columns = (taps_for(axis, x.shape[2:], size) for axis in (0, 1))
    y = np.zeros((*x.shape[:2], *size), np.float32)
    for start in range(0, x.shape[1], CHANNELS_AT_ONCE):
        block = slice(start, start + CHANNELS_AT_ONCE)
        between = filtered(x[:, block], 0, rows)
        y[:, block] = filtered(between, 1, columns)
    return y


def bilinear(x, size):
    if x.shape[1] == 3 and np.array_equal(x[:, 0], x[:, 1]) and np.array_equal(x[:, 0], x[:, 2]):
        return separable(x[:, :1], size, linear_taps).repeat(3, 1)
    return separable(x, size, linear_taps)


def bicubic(x, size):
    return separable(x, size, cubic_taps)


def nearest(x, size):
    for axis, length in enumerate(size, 2):
        x = x.take(np.arange(length) * x.shape[axis] // length, axis)
    return x
