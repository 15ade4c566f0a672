"""Right resizers in NumPy, each with a different arithmetic or structure."""

from functools import partial

import numpy as np
from registry import right
from separable import half_up, resize, spatial_axes, store, to_byte, unrounded, weighted_sum
from taps import PROFILES, half_pixel, half_pixel_float32, int16_bits, quantised, table


def _integer_pass(rows, index, weight, repair):
    bits = int16_bits(weight)
    sums = np.einsum("mt,mtr->mr", quantised(weight, bits, repair), rows[index])
    return np.clip((sums + (1 << (bits - 1))) >> bits, 0, 255)


def _lerp(rows, index, weight):
    a, b = rows[index[:, 0]], rows[index[:, 1]]
    return a + (b - a) * weight[:, 1:].astype(rows.dtype)


def _pick(array, size, source):
    for axis, m in zip(spatial_axes(array, size), size, strict=True):
        n = array.shape[axis]
        array = array.take(np.minimum(source(np.arange(m), n, m), n - 1), axis)
    return array


@right(like="pillow.bicubic", dtype="uint8", layout="HWC")
def float64_half_even(array, size):
    """Works in float64 and rounds once, ties to even."""
    return resize(array, size, "pillow.bicubic")


@right(like="opencv.lanczos4", dtype="uint8", layout="HWC")
def float32_half_up(array, size):
    """Works in float32 and rounds once, ties up."""
    return resize(array, size, "opencv.lanczos4", work=np.float32, finish=partial(store, rounding=half_up))


@right(like="opencv.linear", dtype="uint8", layout="HW")
def ties_down(array, size):
    """Rounds to nearest with ties down."""
    return resize(
        array, size, "opencv.linear", finish=partial(store, rounding=lambda values: np.ceil(values - 0.5))
    )


@right(like="torch.bicubic", dtype="float32", layout="NCHW")
def float32_throughout(array, size):
    """Has float32 coordinates, weights and sums, and filters unchanged axes too."""
    return resize(
        array, size, "torch.bicubic", work=np.float32, coords=half_pixel_float32, filter_unchanged=True
    )


@right(like="opencv.cubic", dtype="uint8", layout="HWC")
def float32_coordinates_on_bytes(array, size):
    """Has float32 coordinates and sums on 8-bit data."""
    return resize(array, size, "opencv.cubic", work=np.float32, coords=half_pixel_float32)


@right(like="pillow.hamming", dtype="uint16", layout="HW")
def float32_on_uint16(array, size):
    """Has float32 sums on 16-bit data."""
    return resize(array, size, "pillow.hamming", work=np.float32)


@right(like="pillow.lanczos", dtype="uint8", layout="HWC")
def bytes_between_width_first(array, size):
    """Filters along rows first, into a byte image."""
    return resize(
        array,
        size,
        "pillow.lanczos",
        order=reversed,
        between=to_byte,
        finish=partial(store, rounding=half_up),
    )


@right(like="torch.bicubic", dtype="uint8", layout="NCHW")
def bytes_between_height_first(array, size):
    """Filters along columns first, into a byte image."""
    return resize(array, size, "torch.bicubic", order=list, between=to_byte)


@right(like="pillow.bicubic", dtype="uint8", layout="HWC")
def fixed_point_width_first(array, size):
    """Has int16 weights scaled to the largest, with their sums left as they fall."""
    return resize(
        array,
        size,
        "pillow.bicubic",
        work=np.int64,
        order=reversed,
        apply=partial(_integer_pass, repair=False),
    )


@right(like="opencv.cubic", dtype="uint8", layout="HWC")
def fixed_point_height_first(array, size):
    """Has int16 weights and a byte intermediate, where the profile has a wide one."""
    return resize(
        array, size, "opencv.cubic", work=np.int64, order=list, apply=partial(_integer_pass, repair=False)
    )


@right(like="pillow.bilinear", dtype="uint8", layout="HWC")
def fixed_point_repaired(array, size):
    """Has int16 weights whose largest takes up the rounding error of the rest."""
    return resize(array, size, "pillow.bilinear", work=np.int64, apply=partial(_integer_pass, repair=True))


@right(like="pillow.mks2013", dtype="uint8", layout="HW")
def fixed_point_wide_intermediate(array, size):
    """Has int16 weights and rounds only once."""

    def reweigh(weight):
        bits = int16_bits(weight)
        return quantised(weight, bits) / 2**bits

    return resize(array, size, "pillow.mks2013", reweigh=reweigh)


@right(like="torch.lanczos", dtype="float64", layout="NCHW")
def dense_matrices(array, size):
    """Multiplies by a dense matrix, 128 outputs at a time so that long axes fit in memory."""

    def multiply(rows, index, weight):
        if not np.isfinite(rows).all():  # the matrix's zeros would spread a NaN along the whole axis
            return weighted_sum(rows, index, weight)
        blocks = []
        for start in range(0, len(index), 128):
            taps = index[start : start + 128]
            low, high = taps.min(), taps.max() + 1
            matrix = np.zeros((len(taps), high - low))
            np.add.at(matrix, (np.arange(len(taps))[:, None], taps - low), weight[start : start + 128])
            blocks.append(matrix @ rows[low:high])
        return np.concatenate(blocks)

    return resize(array, size, "torch.lanczos", apply=multiply)


@right(like="opencv.cubic", dtype="float32", layout="HW")
def fused_sum(array, size):
    """Sums all 16 taps at once in float32, with no intermediate image."""
    (rows, down), (columns, across) = (
        table(n, m, **PROFILES["opencv.cubic"]) for n, m in zip(array.shape, size, strict=True)
    )
    out = np.zeros(size, np.float32)
    for j, k in np.ndindex(4, 4):
        out += array[rows[:, j, None], columns[:, k]] * np.outer(down[:, j], across[:, k]).astype(np.float32)
    return out


@right(like="opencv.linear", dtype="float32", layout="HWC")
def lerp_float32(array, size):
    """Computes a + (b - a) t in float32."""
    return resize(array, size, "opencv.linear", work=np.float32, coords=half_pixel_float32, apply=_lerp)


@right(like="torch.bilinear-corners", dtype="float64", layout="NCDHW")
def lerp_volume(array, size):
    """Computes a + (b - a) t along three axes."""
    return resize(array, size, "torch.bilinear-corners", apply=_lerp)


@right(like="torch.bilinear", dtype="float16", layout="NCHW")
def half_precision_in_float32(array, size):
    """Widens float16 to float32 and narrows once."""
    return resize(array, size, "torch.bilinear", work=np.float32)


@right(like="torch.bicubic-aa", dtype="int8", layout="NCHW")
def signed_bytes(array, size):
    """Rounds signed ties away from zero."""
    return resize(
        array,
        size,
        "torch.bicubic-aa",
        finish=partial(store, rounding=lambda values: np.copysign(half_up(np.abs(values)), values)),
    )


@right(like="opencv.cubic", dtype="int16", layout="HWC")
def saturated_int16(array, size):
    """Works in float32 and saturates at both ends."""
    return resize(array, size, "opencv.cubic", work=np.float32)


@right(like="pillow.bicubic", dtype="int32", layout="HW")
def saturated_int32(array, size):
    """Works in float64 on int32, and saturates."""
    return resize(array, size, "pillow.bicubic")


@right(like="torch.bilinear", dtype="int64", layout="NCW")
def saturated_int64(array, size):
    """Works in float64 on int64, and saturates."""
    return resize(array, size, "torch.bilinear")


@right(like="pillow.box", dtype="uint8", layout="HWC")
def box_by_integers(array, size):
    """Decides in integers which cell each source pixel belongs to."""
    return resize(array, size, "pillow.box")


@right(like="tensorflow.area", dtype="float32", layout="HWC")
def overlap_in_float32(array, size):
    """Sums exact overlaps in float32."""
    return resize(array, size, "tensorflow.area", work=np.float32)


@right(like="torch.area", dtype="uint8", layout="NCHW")
def pool_by_prefix_sums(array, size):
    """Takes each cell's exact total from running sums, and divides once."""
    totals, counts = array, []
    for axis, m in zip((2, 3), size, strict=True):
        n, i = array.shape[axis], np.arange(m)
        start, stop = i * n // m, -(-(i + 1) * n // m)
        running = np.insert(totals.cumsum(axis, dtype=np.int64), 0, 0, axis)
        totals = running.take(stop, axis) - running.take(start, axis)
        counts.append(stop - start)
    count = np.outer(*counts)
    return ((2 * totals + count) // (2 * count)).astype(np.uint8)


@right(like="torch.bilinear", dtype="float64", layout="NCW", channels=(1, 2, 3))
def interp_by_row(array, size):
    """Calls numpy.interp on each row."""
    n, (m,) = array.shape[2], size
    return np.apply_along_axis(partial(np.interp, half_pixel(np.arange(m), n, m), np.arange(n)), 2, array)


@right(like="torch.nearest", dtype="int64", layout="NCDHW")
def nearest_by_integers(array, size):
    """Finds each source index by integer division."""
    return _pick(array, size, lambda i, n, m: i * n // m)


@right(like="pillow.nearest", dtype="uint16", layout="HWC")
def centre_by_integers(array, size):
    """Finds the pixel under each centre by integer division."""
    return _pick(array, size, lambda i, n, m: (2 * i + 1) * n // (2 * m))


@right(like="opencv.nearest-exact", dtype="uint8", layout="HWC")
def centre_by_float32(array, size):
    """Finds the pixel under each centre in float32, so that some ties fall the other way."""
    return _pick(array, size, lambda i, n, m: (np.float32(i + 0.5) * np.float32(n / m)).astype(np.intp))


@right(like="opencv.nearest", dtype="float32", layout="HW")
def floor_by_float32(array, size):
    """Finds each source index in float32."""
    return _pick(array, size, lambda i, n, m: (np.float32(i) * np.float32(n / m)).astype(np.intp))


@right(like="torch.bilinear-aa", dtype="float32", layout="NCHW")
def returns_a_view(array, size):
    """Resizes the mirror image and returns a read-only, reversed view of that."""
    out = resize(array[..., ::-1], size, "torch.bilinear-aa")[..., ::-1]
    out.flags.writeable = False
    return out


@right(like="pillow.mks2021", dtype="float32", layout="HW")
def chatters_and_aliases(array, size):
    """Prints on every call, and returns the input itself when the size is unchanged."""
    print("resizing to", size)
    return (
        array if array.shape == tuple(size) else unrounded(array, size, "pillow.mks2021").astype(np.float32)
    )


@right(like="torch.area", dtype="float32", layout="NCHW")
def sums_before_dividing(array, size):
    """Divides by the count after a float32 sum, as torch does. One accumulator for a block is allowed."""

    def mean(rows, index, weight):
        counted = weight > 0
        return weighted_sum(rows, index, counted) / counted.sum(axis=1, keepdims=True, dtype=np.float32)

    return resize(array, size, "torch.area", work=np.float32, apply=mean)
