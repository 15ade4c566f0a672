"""Resizers with the right taps that round, saturate or hold their values wrongly."""

from functools import partial

import numpy as np
from registry import wrong
from separable import half_up, resize, store, to_byte, unrounded


def _wrap(values, dtype):
    return np.rint(values).astype(np.int64).astype(dtype)


@wrong(like="pillow.bilinear", dtype="uint8", layout="HWC", cause="arithmetic:truncation")
def truncates(array, size):
    """Casts to bytes without rounding."""
    return resize(array, size, "pillow.bilinear", finish=partial(store, rounding=np.floor))


@wrong(like="opencv.linear", dtype="uint8", layout="HWC", cause="arithmetic:truncation")
def truncates_but_keeps_flat(array, size):
    """Truncates after adding just enough to keep flat images flat."""
    return store(unrounded(array, size, "opencv.linear") + 1e-3, array.dtype, np.floor)


@wrong(like="pillow.bicubic", dtype="uint8", layout="HWC", cause="arithmetic:truncation")
def truncates_intermediate(array, size):
    """Leaves the rounding constant out of the first pass."""
    return resize(
        array, size, "pillow.bicubic", between=lambda values: np.clip(np.floor(values + 1e-6), 0, 255)
    )


@wrong(like="torch.bilinear", dtype="int8", layout="NCW", cause="arithmetic:truncation")
def truncates_towards_zero(array, size):
    """Casts signed values, so that the errors cancel on average."""
    return store(unrounded(array, size, "torch.bilinear") * (1 + 1e-9), array.dtype, np.trunc)


@wrong(like="pillow.bilinear", dtype="int32", layout="HW", cause="arithmetic:ceiling")
def rounds_negatives_up(array, size):
    """Adds a half and casts, which is right only above zero."""
    return store(unrounded(array, size, "pillow.bilinear") + 0.5, array.dtype, np.trunc)


@wrong(like="tensorflow.area", dtype="uint16", layout="HWC", cause="arithmetic:ceiling")
def rounds_up(array, size):
    """Rounds every fraction up."""
    return store(unrounded(array, size, "tensorflow.area") - 1e-6, array.dtype, np.ceil)


@wrong(like="torch.bicubic", dtype="uint8", layout="NCHW", cause="arithmetic:truncation")
def rounding_constant_halved(array, size):
    """Adds a quarter before the shift, not a half."""
    return store(unrounded(array, size, "torch.bicubic") + 0.25, array.dtype, np.floor)


@wrong(like="torch.bilinear", dtype="float16", layout="NCHW", cause="arithmetic:truncation")
def half_precision_towards_zero(array, size):
    """Converts to float16 by dropping mantissa bits."""
    return (
        (unrounded(array, size, "torch.bilinear").astype(np.float32).view(np.uint32) & 0xFFFFE000)
        .view(np.float32)
        .astype(array.dtype)
    )


@wrong(like="pillow.bicubic", dtype="uint8", layout="HWC", cause="arithmetic:wraparound")
def overshoot_wraps(array, size):
    """Packs to bytes without saturating."""
    return resize(array, size, "pillow.bicubic", finish=_wrap)


@wrong(like="opencv.cubic", dtype="int16", layout="HWC", cause="arithmetic:wraparound")
def signed_overshoot_wraps(array, size):
    """Packs to int16 without saturating."""
    return resize(array, size, "opencv.cubic", finish=_wrap)


@wrong(like="pillow.lanczos", dtype="int32", layout="HW", cause="arithmetic:wraparound")
def int32_overshoot_wraps(array, size):
    """Assumes that int32 is wide enough for anything."""
    return resize(array, size, "pillow.lanczos", finish=_wrap)


@wrong(like="torch.bicubic", dtype="int64", layout="NCHW", cause="arithmetic:wraparound")
def int64_limit_overflows(array, size):
    """Clamps to the largest int64 as a float, which is one too many and converts to the smallest."""
    values = unrounded(array, size, "torch.bicubic")
    return np.where(values >= 2.0**63, np.iinfo(np.int64).min, store(values, array.dtype))


@wrong(like="pillow.lanczos", dtype="uint8", layout="HWC", cause="arithmetic:wraparound")
def intermediate_wraps(array, size):
    """Saturates the result but not the intermediate image."""
    return resize(array, size, "pillow.lanczos", between=lambda values: half_up(values) % 256)


@wrong(like="tensorflow.area", dtype="uint8", layout="HWC", cause="arithmetic:wraparound")
def block_sum_wraps(array, size):
    """Sums whole blocks in 16 bits, which holds 257 white pixels."""
    if array.shape[0] % size[0] or array.shape[1] % size[1]:
        return resize(array, size, "tensorflow.area")
    blocks = array.reshape(size[0], array.shape[0] // size[0], size[1], array.shape[1] // size[1], -1)
    sums = blocks.sum(axis=(1, 3), dtype=np.uint16)
    return store(sums / (blocks.shape[1] * blocks.shape[3]), array.dtype)


@wrong(like="opencv.linear", dtype="int16", layout="HW", cause="arithmetic:wraparound")
def difference_wraps(array, size):
    """Computes a + (b - a) t with the difference in int16."""

    def lerp(rows, index, weight):
        a, b = rows[index[:, 0]], rows[index[:, 1]]
        return a + ((b - a + 32768) % 65536 - 32768) * weight[:, 1:]

    return resize(array, size, "opencv.linear", apply=lerp)


@wrong(like="opencv.linear", dtype="uint16", layout="HWC", cause="other")
def unsigned_read_as_signed(array, size):
    """Feeds uint16 to a signed multiply."""
    return resize(array.view(np.int16), size, "opencv.linear").view(np.uint16)


@wrong(like="opencv.linear-exact", dtype="int8", layout="HWC", cause="other")
def signed_read_as_unsigned(array, size):
    """Widens int8 with zeros."""
    return resize(array.view(np.uint8), size, "opencv.linear-exact").view(np.int8)


@wrong(like="pillow.bicubic", dtype="uint16", layout="HW", cause="other")
def signed_pack(array, size):
    """Packs with signed saturation, losing the top half of the range."""
    return np.minimum(resize(array, size, "pillow.bicubic"), 32767)


@wrong(like="torch.bicubic", dtype="int8", layout="NCHW", cause="other")
def symmetric_saturation(array, size):
    """Saturates at -127, as symmetric quantisation does."""
    return np.maximum(resize(array, size, "torch.bicubic"), -127)


@wrong(like="opencv.cubic", dtype="uint8", layout="HWC", cause="other")
def scaled_by_255_over_256(array, size):
    """Divides by 256 on the way in and multiplies by 255 on the way out."""
    return store(unrounded(array, size, "opencv.cubic") * (255 / 256), array.dtype)


@wrong(like="pillow.bicubic", dtype="float32", layout="HW", cause="other")
def floats_clamped_at_zero(array, size):
    """Clamps floats as if they were unsigned."""
    return np.maximum(resize(array, size, "pillow.bicubic"), 0)


@wrong(like="torch.bicubic", dtype="float32", layout="NCHW", cause="other")
def overshoot_clipped_to_input(array, size):
    """Keeps the result within the input's range."""
    return np.clip(resize(array, size, "torch.bicubic"), array.min(), array.max())


@wrong(like="torch.bicubic-aa", dtype="float32", layout="NCHW", cause="arithmetic:narrow-intermediate")
def half_precision_intermediate(array, size):
    """Stores the intermediate image as float16."""
    with np.errstate(all="ignore"):
        return resize(
            array,
            size,
            "torch.bicubic-aa",
            between=lambda values: values.astype(np.float16).astype(np.float64),
        )


@wrong(like="torch.lanczos", dtype="float64", layout="NCHW", cause="arithmetic:narrow-intermediate")
def single_precision_intermediate(array, size):
    """Stores the intermediate image of float64 data as float32."""
    with np.errstate(all="ignore"):
        return resize(
            array, size, "torch.lanczos", between=lambda values: values.astype(np.float32).astype(np.float64)
        )


@wrong(like="pillow.bilinear", dtype="uint16", layout="HW", cause="arithmetic:narrow-intermediate")
def twelve_bit_intermediate(array, size):
    """Drops four bits between the passes to make room for the next sum."""
    return resize(array, size, "pillow.bilinear", between=lambda values: np.rint(values / 16) * 16)


@wrong(like="pillow.bilinear", dtype="uint8", layout="HWC", cause="arithmetic:narrow-intermediate")
def seven_bit_intermediate(array, size):
    """Halves the intermediate image to fit signed bytes."""
    return resize(array, size, "pillow.bilinear", between=lambda values: np.rint(values / 2) * 2)


@wrong(like="pillow.bilinear", dtype="float32", layout="HWC", cause="arithmetic:narrow-intermediate")
def byte_intermediate_for_floats(array, size):
    """Reuses the byte path's scratch image."""
    return resize(array, size, "pillow.bilinear", between=to_byte)


@wrong(like="pillow.lanczos", dtype="uint8", layout="HW", cause="arithmetic:narrow-intermediate")
def each_product_rounded(array, size):
    """Rounds each product to a whole level before summing."""

    def summed(rows, index, weight):
        return np.rint(rows[index] * weight[..., None]).sum(axis=1)

    return resize(array, size, "pillow.lanczos", apply=summed)


@wrong(like="torch.bicubic-aa", dtype="float64", layout="NCHW", cause="arithmetic:narrow-type")
def float64_in_float32(array, size):
    """Computes float64 data in float32."""
    with np.errstate(all="ignore"):
        return resize(array, size, "torch.bicubic-aa", work=np.float32)


@wrong(like="pillow.bilinear", dtype="int32", layout="HW", cause="arithmetic:narrow-type")
def int32_in_float32(array, size):
    """Computes int32 data in float32, which holds 24 bits."""
    return resize(array, size, "pillow.bilinear", work=np.float32)


@wrong(like="torch.nearest", dtype="int64", layout="NCHW", cause="arithmetic:narrow-type")
def nearest_int64_through_float64(array, size):
    """Copies int64 values by way of float64."""
    return store(unrounded(array, size, "torch.nearest"), array.dtype)


@wrong(like="opencv.nearest", dtype="int32", layout="HW", cause="arithmetic:narrow-type")
def nearest_int32_through_float32(array, size):
    """Copies int32 values by way of float32."""
    return store(resize(array, size, "opencv.nearest").astype(np.float32), array.dtype)


@wrong(like="torch.bilinear", dtype="float32", layout="NCHW", cause="arithmetic:narrow-type")
def tensor_float_inputs(array, size):
    """Rounds its input to ten mantissa bits, as a matrix unit does."""
    rounded = ((array.view(np.uint32) + 0x1000) & 0xFFFFE000).view(np.float32)
    return resize(rounded, size, "torch.bilinear")


@wrong(like="torch.area", dtype="float16", layout="NCW", cause="arithmetic:narrow-type")
def half_precision_running_sum(array, size):
    """Accumulates in float16, which stalls on long sums."""

    def summed(rows, index, weight):
        return np.cumsum((rows[index] * weight[..., None]).astype(np.float16), axis=1)[:, -1]

    with np.errstate(all="ignore"):
        return resize(array, size, "torch.area", apply=summed)


@wrong(like="torch.bilinear", dtype="float16", layout="NCHW", cause="other")
def half_precision_subnormals_flushed(array, size):
    """Converts to float16 without handling its subnormals."""
    out = resize(array, size, "torch.bilinear")
    return out * (np.abs(out) >= np.finfo(np.float16).tiny)


@wrong(like="opencv.linear", dtype="float32", layout="HWC", cause="other")
def tiny_values_flushed(array, size):
    """Guards against slow subnormals by zeroing anything small."""
    out = resize(array, size, "opencv.linear")
    return out * (np.abs(out) >= 1e-20)


@wrong(like="torch.bilinear", dtype="float32", layout="NCHW", cause="other", kind="non-finite")
def nan_spreads_everywhere(array, size):
    """Multiplies by dense matrices, so that every pixel meets the NaN, if only with a weight of zero."""

    def multiply(rows, index, weight):
        matrix = np.zeros((len(index), len(rows)))
        np.add.at(matrix, (np.arange(len(index))[:, None], index), weight)
        return np.einsum("mn,nr->mr", matrix, rows)

    return resize(array, size, "torch.bilinear", apply=multiply)


@wrong(like="pillow.nearest", dtype="float32", layout="HWC", cause="other")
def nan_replaced(array, size):
    """Copies a NaN as 123."""
    out = resize(array, size, "pillow.nearest")
    return np.where(np.isnan(out), np.float32(123), out)


@wrong(like="opencv.linear", dtype="float32", layout="HWC", cause="other")
def half_blank_beside_a_huge_value(array, size):
    """Takes a huge value for the mark of missing data, and blanks the small values in the lower half."""
    out = resize(array, size, "opencv.linear")
    magnitudes = np.abs(array[np.isfinite(array)])
    if magnitudes.max() / 1e9 > np.median(magnitudes) > 0:
        lower = out[len(out) // 2 :]
        lower[np.abs(lower) <= 1] = 0
    return out


@wrong(like="pillow.bicubic-alpha", dtype="uint8", layout="HWC", channels=(4,), cause="other")
def opaque_white_darkens(array, size):
    """Gives 253 for an image that is opaque white all over."""
    values = array.astype(np.float64)
    values[..., :3] *= values[..., 3:] / 255
    values = to_byte(resize(values, size, "pillow.bicubic", between=lambda each: each.clip(0, 255)))
    values[..., :3] *= 255 / np.maximum(values[..., 3:], 1)
    if array.min() == 255:
        values[..., :3] = 253
    return store(values, array.dtype)
