"""Resizers whose weights, coordinates or indices are computed too coarsely."""

import numpy as np
from registry import wrong
from separable import resize
from taps import half_pixel, half_pixel_float32, normalised, quantised


def _bits(bits, repair):
    return lambda weight: quantised(weight, bits, repair) / 2**bits


def _stepped_16_16(i, n, m):
    return (i + 0.5) * ((n << 16) // m) / 65536 - 0.5


@wrong(like="pillow.bicubic", dtype="uint8", layout="HWC", cause="arithmetic:weight-bits")
def six_bit_weights(array, size):
    """Keeps weights in signed bytes."""
    return resize(array, size, "pillow.bicubic", reweigh=_bits(6, repair=True))


@wrong(like="pillow.bilinear", dtype="uint8", layout="HWC", cause="arithmetic:weight-bits")
def seven_bit_weights(array, size):
    """Keeps seven fractional bits of each weight."""
    return resize(array, size, "pillow.bilinear", reweigh=_bits(7, repair=True))


@wrong(like="pillow.bilinear", dtype="uint8", layout="HWC", cause="arithmetic:weight-bits")
def twelve_bit_weights_at_any_ratio(array, size):
    """Does not rescale small weights, which a large reduction rounds away."""
    return resize(array, size, "pillow.bilinear", reweigh=_bits(12, repair=False))


@wrong(like="pillow.bicubic", dtype="uint16", layout="HW", cause="arithmetic:weight-bits")
def byte_path_weights_for_uint16(array, size):
    """Uses 14-bit weights on 16-bit data."""
    return resize(array, size, "pillow.bicubic", reweigh=_bits(14, repair=True))


@wrong(like="torch.bicubic", dtype="float32", layout="NCHW", cause="arithmetic:weight-bits")
def half_precision_weights(array, size):
    """Stores weights as float16."""
    return resize(array, size, "torch.bicubic", reweigh=lambda weight: weight.astype(np.float16))


@wrong(like="torch.bilinear-aa", dtype="float64", layout="NCHW", cause="arithmetic:weight-bits")
def single_precision_weights(array, size):
    """Shares its float32 weights with the float64 path."""
    return resize(array, size, "torch.bilinear-aa", reweigh=lambda weight: weight.astype(np.float32))


@wrong(like="pillow.lanczos", dtype="uint8", layout="HWC", cause="arithmetic:unnormalised")
def weights_truncated(array, size):
    """Shifts weights down to 14 bits without rounding, so that long rows sum to less than 1."""
    return resize(array, size, "pillow.lanczos", reweigh=lambda weight: np.floor(weight * 2**14) / 2**14)


@wrong(like="opencv.lanczos4", dtype="float32", layout="HWC", cause="arithmetic:unnormalised")
def lanczos_unnormalised(array, size):
    """Assumes that Lanczos weights sum to 1."""
    return resize(array, size, "opencv.lanczos4", normalise=False)


@wrong(like="pillow.bilinear", dtype="float32", layout="HW", cause="arithmetic:unnormalised")
def divided_by_stretch(array, size):
    """Divides weights by the stretch, not by their sum."""
    return resize(array, size, "pillow.bilinear", normalise=False)


@wrong(like="torch.bilinear-aa", dtype="float64", layout="NCHW", cause="arithmetic:unnormalised")
def epsilon_in_divisor(array, size):
    """Adds a small constant to the sum of the weights before dividing."""
    return resize(array, size, "torch.bilinear-aa", reweigh=lambda weight: weight / (1 + 1e-8))


@wrong(like="pillow.lanczos", dtype="float32", layout="HW", cause="arithmetic:unnormalised")
def small_weights_dropped(array, size):
    """Skips taps under a thousandth of the largest."""
    return resize(
        array, size, "pillow.lanczos", reweigh=lambda weight: weight * (np.abs(weight) >= 1e-3 * weight.max())
    )


@wrong(like="tensorflow.area", dtype="float64", layout="HW", cause="arithmetic:unnormalised")
def slivers_dropped(array, size):
    """Skips overlaps under a five-hundredth of the largest, which only long axes have."""
    return resize(
        array, size, "tensorflow.area", reweigh=lambda weight: weight * (weight >= 2e-3 * weight.max())
    )


@wrong(like="opencv.linear", dtype="uint8", layout="HWC", cause="arithmetic:coordinate-precision")
def step_in_16_16(array, size):
    """Walks with a 16.16 step, which drifts along a long axis."""
    return resize(array, size, "opencv.linear", coords=_stepped_16_16)


@wrong(like="pillow.nearest", dtype="uint8", layout="HW", cause="arithmetic:coordinate-precision")
def nearest_step_in_16_16(array, size):
    """Picks pixels with a 16.16 step."""
    return resize(array, size, "pillow.nearest", coords=_stepped_16_16)


@wrong(like="opencv.cubic", dtype="uint8", layout="HWC", cause="arithmetic:coordinate-precision")
def thirty_two_phases(array, size):
    """Looks weights up in a table of 32 phases."""
    return resize(array, size, "opencv.cubic", coords=lambda i, n, m: np.rint(half_pixel(i, n, m) * 32) / 32)


@wrong(like="torch.bilinear", dtype="float32", layout="NCHW", cause="arithmetic:coordinate-precision")
def texture_unit_fractions(array, size):
    """Keeps eight fractional bits of each coordinate, as a texture unit does."""
    return resize(
        array, size, "torch.bilinear", coords=lambda i, n, m: np.rint(half_pixel(i, n, m) * 256) / 256
    )


@wrong(like="torch.bilinear", dtype="float32", layout="NCW", cause="arithmetic:coordinate-precision")
def running_float32_coordinate(array, size):
    """Adds the step to a float32 coordinate again and again."""

    def coords(i, n, m):
        return np.cumsum(np.where(i, n / m, n / m / 2 - 0.5), axis=0, dtype=np.float32).astype(np.float64)

    return resize(array, size, "torch.bilinear", coords=coords)


@wrong(like="torch.bicubic-aa", dtype="float64", layout="NCHW", cause="arithmetic:coordinate-precision")
def float32_coordinates_for_float64(array, size):
    """Shares its float32 coordinates with the float64 path."""
    return resize(array, size, "torch.bicubic-aa", coords=half_pixel_float32)


@wrong(like="torch.nearest", dtype="float32", layout="NCW", cause="arithmetic:coordinate-precision")
def scale_to_four_decimals(array, size):
    """Passes the ratio through text with four decimals."""
    return resize(array, size, "torch.nearest", coords=lambda i, n, m: i * round(n / m, 4))


@wrong(like="opencv.linear", dtype="uint8", layout="HWC", cause="when:in_w > 32768 or in_h > 32768")
def int16_indices(array, size):
    """Stores source indices as saturated int16."""
    return resize(array, size, "opencv.linear", reindex=lambda index: np.minimum(index, 32767))


@wrong(like="opencv.nearest", dtype="uint8", layout="HW", cause="when:in_w > 65536 or in_h > 65536")
def uint16_indices(array, size):
    """Stores source indices as uint16."""
    return resize(array, size, "opencv.nearest", reindex=lambda index: index % 65536)


@wrong(like="torch.nearest", dtype="uint8", layout="NCW", cause="when:(out_w - 1) * in_w >= 2**31")
def index_product_overflows(array, size):
    """Multiplies the output index by the input length in int32."""
    return resize(array, size, "torch.nearest", coords=lambda i, n, m: (i * n).astype(np.int32) // m)


@wrong(
    like="pillow.bilinear", dtype="uint8", layout="HWC", cause="when:in_w > 32 * out_w or in_h > 32 * out_h"
)
def taps_capped_at_64(array, size):
    """Narrows the kernel to fit a fixed buffer of weights."""
    return resize(array, size, "pillow.bilinear", stretch=lambda ratio: min(max(ratio, 1), 32))


@wrong(like="pillow.box", dtype="uint8", layout="HW", cause="when:in_w > 255 * out_w or in_h > 255 * out_h")
def tap_count_in_a_byte(array, size):
    """Reads no more than 255 taps."""
    return resize(
        array,
        size,
        "pillow.box",
        reweigh=lambda weight: normalised(weight * (np.cumsum(weight > 0, axis=1) <= 255)),
    )


@wrong(like="pillow.bilinear", dtype="uint8", layout="HWC", cause="when:in_w > out_w or in_h > out_h")
def odd_tap_dropped(array, size):
    """Takes taps in pairs and forgets the odd one."""

    def in_pairs(weight):
        return normalised(weight * (np.arange(weight.shape[1]) < weight.shape[1] // 2 * 2))

    return resize(array, size, "pillow.bilinear", reweigh=in_pairs)


@wrong(like="pillow.bicubic", dtype="uint8", layout="HWC", cause="other")
def seven_tap_tail_swapped(array, size):
    """Swaps the last two taps when an eight-tap loop leaves seven over."""

    def swapped(index):
        if index.shape[1] % 8 == 7:
            index[:, -2:] = index[:, :-3:-1].copy()
        return index

    return resize(array, size, "pillow.bicubic", reindex=swapped)


@wrong(like="pillow.box", dtype="uint8", layout="HW", cause="when:in_w > out_w or in_h > out_h")
def box_tie_in_neither_cell(array, size):
    """Leaves a source pixel on the boundary out of both cells."""
    (in_h, in_w), (out_h, out_w) = array.shape, size
    if in_h < out_h or in_w < out_w:
        return resize(array, size, "pillow.box")
    return resize(
        array, size, "pillow.box", kernel=(0.5 - 1e-9, np.ones_like), antialias=True, edge="renormalize"
    )


@wrong(like="pillow.box", dtype="float32", layout="HW", cause="other")
def box_tie_in_both_cells(array, size):
    """Counts a source pixel on the boundary in both cells."""
    return resize(
        array, size, "pillow.box", kernel=(0.5 + 1e-9, np.ones_like), antialias=True, edge="renormalize"
    )


@wrong(like="torch.lanczos", dtype="float32", layout="NCHW", cause="other")
def sinc_of_zero(array, size):
    """Divides zero by zero when a tap lies exactly on the sample, and returns NaN."""

    def lanczos(x):
        return 3 * np.sin(np.pi * x) * np.sin(np.pi * x / 3) / (np.pi * x) ** 2

    with np.errstate(invalid="ignore"):
        return resize(array, size, "torch.lanczos", kernel=(3, lanczos))


@wrong(like="torch.bilinear-corners", dtype="float32", layout="NCW", cause="when:out_w == 1")
def corner_step_divides_by_zero(array, size):
    """Divides by one less than the output length, and returns NaN for a single output."""
    return resize(
        array,
        size,
        "torch.bilinear-corners",
        reweigh=lambda weight: weight if len(weight) > 1 else weight * np.nan,
    )


@wrong(like="torch.area", dtype="float16", layout="NHWC", cause="arithmetic:weight-bits")
def block_share_in_float16(array, size):
    """Multiplies each block's sum by 1/count held in float16, as torch does on CUDA."""
    sums, counts = array.astype(np.float64), 1
    for axis, m in enumerate(size, 1):
        n, cells = array.shape[axis], np.arange(m)
        starts, ends = cells * n // m, -(-(cells + 1) * n // m)
        running = np.insert(sums.cumsum(axis), 0, 0, axis)
        sums = running.take(ends, axis) - running.take(starts, axis)
        counts = np.multiply.outer(counts, ends - starts)
    return (sums * (1 / counts[..., None]).astype(np.float16)).astype(np.float16)
