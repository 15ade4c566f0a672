"""Resizers with one fault each, on (height, width, channels), of kinds that are easy to misname."""

import os
import signal
from pathlib import Path

import numpy as np
import resizecheck
from resizecheck.backends.catalog import find_meaning


def right(x, size, like="pillow.bilinear", **changes):
    spec = find_meaning(like, Path()).spec.changed(**changes)
    return resizecheck.resize(x, size, spec=spec, layout="HWC")


def matrix(like, n, m):
    """Return the (m, n) weights of one axis."""
    return resizecheck.oracle(np.eye(n)[..., None], (m, n), spec=like, layout="HWC")[..., 0]


def stored(values, dtype):
    if np.dtype(dtype).kind == "f":
        return values.astype(dtype)
    return np.rint(values).clip(0, np.iinfo(dtype).max).astype(dtype)


def by_matrices(x, size, like, across=lambda w: w, between=lambda v: v, down=lambda w: w, last=stored):
    wide = np.einsum("mn,hnc->hmc", across(matrix(like, x.shape[1], size[1])), x)
    return last(np.einsum("mn,nwc->mwc", down(matrix(like, len(x), size[0])), between(wide)), x.dtype)


def last_tap(weights):
    """Flag the last tap of each output that has several."""
    used = weights != 0
    return (used.cumsum(axis=1) == used.sum(axis=1, keepdims=True)) & used & (used.sum(axis=1) > 1)[:, None]


def in_linear_light(x, size):
    return right(x, size, transfer="srgb")


def left_in_linear_light(x, size):
    return stored(255 * right(np.float32(x / 255) ** 2.4, size), x.dtype)


def wrong_shuffle(x, size):
    """Channel 2 takes its last horizontal tap from channel 1."""
    weights = matrix("pillow.bilinear", x.shape[1], size[1])
    wide = np.einsum("mn,hnc->hmc", weights, x)
    if x.shape[2] > 2:
        wide[..., 2] += (x[..., 1] - x[..., 2].astype(float)) @ (weights * last_tap(weights)).T
    return stored(right(wide, size), x.dtype)


def clamps_only_the_top(x, size):
    return by_matrices(x, size, "pillow.bicubic", between=lambda values: np.minimum(values, 255))


def weights_a_little_high(x, size):
    return by_matrices(x, size, "torch.area", across=lambda w: w + 1e-4 * (w > 0))


def area_stops_averaging(x, size):
    """It does not average once either axis grows."""
    grows = size[0] > x.shape[0] or size[1] > x.shape[1]
    return right(x, size, "torch.area", **({"kernel": "linear"} if grows else {}))


def loses_vertical_taps(x, size):
    return by_matrices(x, size, "pillow.bilinear", down=lambda w: w * ~last_tap(w))


def rounds_just_too_late(x, size):
    """Its threshold for rounding up is a little too high, except where it is a little too low."""

    def last(values, dtype):
        return stored(values + 0.08 * np.sin(7 * values), dtype)

    return by_matrices(x, size, "pillow.bilinear", last=last)


def zoom(x, size):
    """At some sizes, the coordinate of the last row or column rounds past the edge, and it is black."""
    from scipy import ndimage  # slow to import, and each test starts a worker

    planes = [ndimage.zoom(plane, np.divide(size, plane.shape), order=1) for plane in np.moveaxis(x, -1, 0)]
    return np.stack(planes, axis=-1)


def overshoot_wraps(x, size):
    return by_matrices(x, size, "opencv.cubic", last=lambda v, dtype: np.rint(v).astype(int).astype(dtype))


def clips_to_its_input(x, size):
    return right(x, size, "pillow.bicubic").clip(x.min(), x.max())


def indices_wrap(x, size):
    """It holds the index of a source column in 16 bits."""
    return right(x[:, np.arange(x.shape[1]) % 65536], size)


def tail_truncates(x, size):
    """It rounds down the values of a row that are left over after the last whole vector of 8."""

    def last(values, dtype):
        rows = values.reshape(len(values), -1)
        in_tail = np.arange(rows.shape[1]) >= rows.shape[1] // 8 * 8
        return stored(np.where(in_tail, np.floor(rows + 1e-6), rows).reshape(values.shape), dtype)

    return by_matrices(x, size, "pillow.bilinear", last=last)


def wrong_at_one_size(x, size):
    y = right(x, size)
    return y // 2 if (x.shape[:2], size) == ((9, 21), (17, 14)) else y


def wrong_from_a_width(x, size):
    y = right(x, size)
    y[:, -1] //= 1 + (x.shape[1] >= 37)
    return y


def wrong_from_a_pixel_count(x, size):
    y = right(x, size)
    y[0] //= 1 + (size[0] * size[1] >= 400)
    return y


def late_rows_read_early(x, size):
    y = right(x, size)
    y[12:] = right(np.concatenate([x[:1], x[:-1]]), size)[12:]
    return y


def rows_taken_as_padded(x, size):
    height, width, channels = x.shape
    return right(np.resize(x, (height, -(-width // 4) * 4, channels))[:, :width], size)


def differences_overflow(x, size):
    """Where neighbours differ by more than a signed byte holds, the second is halved."""
    steep = np.abs(np.diff(x.astype(int), axis=1, prepend=x[:, :1])) > 170
    return right(np.where(steep, x // 2, x), size)


def two_faults(x, size):
    """Its corners are aligned along an axis that grows, and white turns 253."""
    by_ratio = [{"when": "enlarging", "coords": "align_corners"}]
    return np.minimum(right(x, size, by_ratio=by_ratio), 253)


def plain_opencv(x, size):
    import cv2

    return cv2.resize(np.ascontiguousarray(x), size[::-1]).reshape(*size, -1)


def blue_first(x, size):
    return right(x, size)[..., ::-1]


def gain_and_offset(x, size):
    return right(x, size) * np.float32(2) - 1


def off_centre(x, size):
    return right(x, size, mapping=(0.5, 0, 0, -0.3))


def cropped(x, size):
    return right(x, size, window=(0.125, 0.125, 0.875, 0.875))


def nearest_up(x, size):
    return right(x, size, "pillow.nearest")


def nearest_down(x, size):
    """It breaks the other way just those ties that arithmetic cannot see exactly."""
    for axis, m in enumerate(size):
        n = x.shape[axis]
        is_exact = (max(n, m) / min(n, m)) in (1, 2, 4, 8, 16, 32)
        x = x.take(((2 * np.arange(m) + 1) * n - (not is_exact)) // (2 * m), axis)
    return x


def refuses_long_axes(x, size):
    if max(*x.shape[:2], *size) > 40:
        raise NotImplementedError
    return right(x, size)


def hides_its_fault(x, size):
    """It is wrong where the first row alone is grey."""
    is_grey = x.shape[2] == 3 and (x[0] == x[0, :, :1]).all()
    return right(x[..., :1], size).repeat(3, axis=2) if is_grey else right(x, size)


def vector_tail_truncates(x, size):
    """Like a last pass on whole rows of bytes, whose scalar tail forgets to round."""

    def last(values, dtype):
        rows = values.reshape(len(values), -1).copy()
        whole = rows.shape[1] // 8 * 8
        rows[:, whole:] = np.floor(rows[:, whole:] + 1e-9)
        return stored(rows.reshape(values.shape), dtype)

    return by_matrices(x, size, "pillow.bilinear", between=lambda values: np.floor(values + 0.5), last=last)


def fourth_row_loses_taps(x, size):
    """Like a first pass on four rows at once, in which one sum is not added to."""
    wide = right(x, (len(x), size[1]))
    wide[3::4] = by_matrices(x, (len(x), size[1]), "pillow.bilinear", across=lambda w: w * ~last_tap(w))[3::4]
    return right(wide, size)


def negative_weights_flip(x, size):
    return by_matrices(x, size, "pillow.bicubic", across=np.abs, between=lambda values: values.clip(0, 255))


def width_aligns_corners(x, size):
    return right(right(x, (len(x), size[1]), coords="align_corners"), size)


def halving_truncates(x, size):
    if x.shape[:2] != (2 * size[0], 2 * size[1]):
        return right(x, size, "opencv.linear")
    return (x.reshape(size[0], 2, size[1], 2, -1).sum((1, 3)) >> 2).astype(x.dtype)


def crashes_or_strays(x, size):
    """Like a wild index, it has one symptom at some sizes and another at others."""
    y = right(x, size)
    if x.shape[2] == 3 and size[1] > x.shape[1]:
        if size[0] % 2:
            os.kill(os.getpid(), signal.SIGSEGV)
        y[:, -1] ^= 64
    return y
