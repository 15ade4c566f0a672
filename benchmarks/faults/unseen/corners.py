"""A right bilinear with aligned corners for float32 NCHW tensors, like torch's. faults.toml spoils it."""

import numpy as np

KEPT = {}


def positions(source, length):
    if length == 1:
        return np.zeros(1)
    return np.arange(length) * (source - 1) / (length - 1)


def blended(planes, axis, length):
    source = planes.shape[axis]
    if source == length:
        return planes
    position = positions(source, length)
    first = position.astype(np.intp)
    weight = (position - first).reshape(-1, *[1] * (2 - axis))
    before, after = planes.take(first, axis), planes.take(np.minimum(first + 1, source - 1), axis)
    return before * (1 - weight).astype(np.float32) + after * weight.astype(np.float32)


def resize(x, size):
    batch, channels, height, width = x.shape
    planes = x.reshape(batch * channels, height, width)
    planes = blended(blended(planes, 1, size[0]), 2, size[1])
    y = np.empty((batch, channels, *size), np.float32)
    y[...] = planes.reshape(y.shape)
    return y
