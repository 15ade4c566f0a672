"""Resizers that are right except on particular sizes, channel counts or strides."""

import numpy as np
from registry import wrong
from separable import resize, store, unrounded
from taps import half_pixel


@wrong(like="torch.bilinear-aa", dtype="float32", layout="NCHW", cause="when:out_w == 1")
def width_one_repeats_first_row(array, size):
    """Takes a zero stride for a single column, so that every row repeats the first."""
    out = resize(array, size, "torch.bilinear-aa")
    return out[:, :, :1].repeat(size[0], axis=2) if size[1] == 1 else out


@wrong(like="pillow.bicubic", dtype="uint8", layout="HWC", cause="when:in_h == 1")
def single_row_not_filtered(array, size):
    """Sends a single source row down the nearest path."""
    return resize(array, size, "pillow.nearest" if len(array) == 1 else "pillow.bicubic")


@wrong(like="opencv.cubic", dtype="float32", layout="HWC", cause="when:in_w < 4")
def narrow_source_goes_linear(array, size):
    """Falls back on linear when the source is narrower than the kernel."""
    return resize(array, size, "opencv.linear" if array.shape[1] < 4 else "opencv.cubic")


@wrong(like="pillow.bilinear", dtype="uint8", layout="HWC", cause="when:in_w == out_w and in_h != out_h")
def unchanged_width_copies(array, size):
    """Looks only at the width before deciding that copying rows will do."""
    return resize(array, size, "pillow.nearest" if array.shape[1] == size[1] else "pillow.bilinear")


@wrong(
    like="opencv.linear",
    dtype="uint8",
    layout="HWC",
    cause="when:in_w * in_h == out_w * out_h and in_w != out_w",
)
def same_area_reshaped(array, size):
    """Takes an equal count of pixels for an equal size."""
    if array.shape[0] * array.shape[1] == size[0] * size[1]:
        return array.reshape(*size, -1).copy()
    return resize(array, size, "opencv.linear")


@wrong(
    like="pillow.bilinear", dtype="uint8", layout="HWC", cause="when:in_w == 2 * out_w and in_h == 2 * out_h"
)
def halving_averages_blocks(array, size):
    """Averages 2×2 blocks when halving, though the stretched triangle has four taps."""
    halves = array.shape[:2] == (2 * size[0], 2 * size[1])
    return resize(array, size, "tensorflow.area" if halves else "pillow.bilinear")


@wrong(
    like="torch.bilinear",
    dtype="float32",
    layout="NCHW",
    cause="when:out_w == 2 * in_w and out_h == 2 * in_h",
)
def doubling_mirrors_edges(array, size):
    """Has a doubling kernel with another edge rule."""
    doubles = tuple(size) == (2 * array.shape[2], 2 * array.shape[3])
    return resize(array, size, "torch.bilinear", edge="mirror" if doubles else "clamp")


@wrong(like="opencv.linear", dtype="uint8", layout="HWC", cause="when:in_w == 3 * out_w or in_h == 3 * out_h")
def thirds_average(array, size):
    """Extends the halving shortcut to thirds, where it does not hold."""
    thirds = array.shape[1] == 3 * size[1] or array.shape[0] == 3 * size[0]
    return resize(array, size, "tensorflow.area" if thirds else "opencv.linear")


@wrong(like="opencv.linear", dtype="float32", layout="HW", cause="other")
def nearly_whole_ratio_snapped(array, size):
    """Treats a ratio within 0.002 of a whole number as whole."""

    def coords(i, n, m):
        whole = round(n / m)
        return half_pixel(i, whole, 1) if whole and abs(n / m - whole) < 2e-3 else half_pixel(i, n, m)

    return resize(array, size, "opencv.linear", coords=coords)


@wrong(like="pillow.bicubic", dtype="uint8", layout="HWC", cause="when:(in_w - out_w) * (in_h - out_h) < 0")
def mixed_directions_alias(array, size):
    """Antialiases only when neither axis grows."""
    return resize(
        array, size, "pillow.bicubic", antialias=array.shape[0] >= size[0] and array.shape[1] >= size[1]
    )


@wrong(like="pillow.lanczos", dtype="uint8", layout="HWC", cause="when:in_w >= 16 * out_w")
def large_reduction_in_two_steps(array, size):
    """Box-reduces a wide image first."""
    if array.shape[1] >= 16 * size[1]:
        array = resize(array, (len(array), 3 * size[1]), "pillow.box")
    return resize(array, size, "pillow.lanczos")


@wrong(like="torch.bicubic", dtype="float32", layout="NCHW", cause="when:out_w > 100 * in_w")
def huge_enlargement_goes_linear(array, size):
    """Runs out of phases beyond a hundredfold enlargement and falls back on linear."""
    return resize(array, size, "torch.bilinear" if size[1] > 100 * array.shape[3] else "torch.bicubic")


@wrong(like="opencv.linear", dtype="uint8", layout="HW", cause="when:out_w == out_h and in_w != in_h")
def square_output_swaps_steps(array, size):
    """Shares one step between the axes when the output is square."""
    if size[0] == size[1]:
        return resize(array, size, "opencv.linear", coords=lambda i, n, m: half_pixel(i, array.shape[1], m))
    return resize(array, size, "opencv.linear")


@wrong(
    like="opencv.linear", dtype="uint8", layout="HWC", cause="when:out_w * out_h >= 65536 and out_h % 4 != 0"
)
def large_output_skips_a_row(array, size):
    """Splits a large output among four threads and loses the remainder."""
    out = resize(array, size, "opencv.linear")
    if size[0] * size[1] >= 65536:
        out[size[0] // 4 * 4 :] = 0
    return out


@wrong(like="pillow.bilinear", dtype="uint8", layout="HWC", cause="when:out_w * channels % 16 != 0")
def vector_tail_unwritten(array, size):
    """Writes only whole 16-byte vectors of each row."""
    rows = resize(array, size, "pillow.bilinear").reshape(size[0], -1)
    rows[:, rows.shape[1] // 16 * 16 :] = 0
    return rows.reshape(*size, -1)


@wrong(like="opencv.linear", dtype="uint8", layout="HWC", cause="when:out_w * channels % 64 == 63")
def tail_mask_one_short(array, size):
    """Builds the longest tail mask of a 64-byte vector one bit short."""
    out = resize(array, size, "opencv.linear")
    if out[0].size % 64 == 63:
        out[:, -1, -1] = 0
    return out


@wrong(like="torch.bilinear", dtype="float32", layout="NCHW", cause="when:out_w % 16 == 0")
def empty_tail_mask(array, size):
    """Masks the last vector by the remainder, even when that is zero."""
    out = resize(array, size, "torch.bilinear")
    if size[1] % 16 == 0:
        out[..., -16:] = 0
    return out


@wrong(like="pillow.bicubic", dtype="uint8", layout="HWC", cause="when:out_w * channels % 8 != 0")
def scalar_tail_truncates(array, size):
    """Rounds in the vector loop and truncates in the scalar tail."""
    rows = unrounded(array, size, "pillow.bicubic").reshape(size[0], -1)
    tail = rows[:, rows.shape[1] // 8 * 8 :]
    tail[:] = np.floor(tail + 1e-6)
    return store(rows, array.dtype).reshape(*size, -1)


@wrong(like="pillow.bilinear", dtype="uint16", layout="HW", cause="when:in_w % 32 == 17")
def source_tail_unread(array, size):
    """Loses the last source column when one is left after a half vector."""
    if array.shape[1] % 32 == 17:
        array = array[:, np.minimum(np.arange(array.shape[1]), array.shape[1] - 2)]
    return resize(array, size, "pillow.bilinear")


@wrong(like="opencv.linear", dtype="uint8", layout="HWC", cause="when:channels == 2")
def two_channels_swapped(array, size):
    """Has the two-channel shuffle backwards."""
    return resize(array[..., ::-1] if array.shape[2] == 2 else array, size, "opencv.linear")


@wrong(like="tensorflow.area", dtype="float32", layout="HWC", cause="when:channels > 4")
def channels_past_four_dropped(array, size):
    """Keeps one accumulator for each of four channels."""
    out = resize(array, size, "tensorflow.area")
    out[..., 4:] = 0
    return out


@wrong(
    like="torch.bilinear", dtype="float16", layout="NCHW", cause="when:channels > 16 and channels % 16 != 0"
)
def channel_block_tail_repeats(array, size):
    """Reads the last, partial block of channels from the start of the tensor."""
    out = resize(array, size, "torch.bilinear")
    tail = array.shape[1] % 16
    if tail:
        out[:, -tail:] = out[:, :tail].copy()
    return out


@wrong(like="torch.nearest", dtype="int8", layout="NCHW", cause="when:channels > 64")
def channel_mask_in_64_bits(array, size):
    """Tracks channels in one 64-bit word."""
    out = resize(array, size, "torch.nearest")
    out[:, 64:] = 0
    return out


@wrong(like="torch.bicubic", dtype="float32", layout="NCHW", cause="when:batch > 1 and channels > 1")
def batch_and_channel_swapped(array, size):
    """Numbers planes channel first on the way in and batch first on the way out."""
    return resize(array.swapaxes(0, 1).reshape(array.shape), size, "torch.bicubic")


@wrong(like="torch.bilinear", dtype="uint8", layout="NCHW", cause="when:batch > 1 and batch % 2 == 1")
def odd_batch_item_dropped(array, size):
    """Takes a batch two images at a time."""
    out = resize(array, size, "torch.bilinear")
    if len(out) > 1:
        out[len(out) // 2 * 2 :] = 0
    return out


@wrong(like="torch.bilinear", dtype="float32", layout="NCHW", cause="when:not contiguous")
def memory_order_assumed(array, size):
    """Takes any dense tensor for a row-major one."""
    return resize(array.ravel(order="K").reshape(array.shape), size, "torch.bilinear")


@wrong(like="opencv.linear", dtype="uint8", layout="HWC", cause="when:not contiguous")
def row_padding_ignored(array, size):
    """Takes the row stride to be the row's length."""
    row = array.shape[1] * array.strides[1]
    if 0 < row < array.strides[0]:
        array = np.lib.stride_tricks.as_strided(array, strides=(row, *array.strides[1:]))
    return resize(array, size, "opencv.linear")


@wrong(like="pillow.bilinear", dtype="float32", layout="HW", cause="when:not contiguous")
def pixel_stride_ignored(array, size):
    """Honours the row stride but takes the pixels of a row to be adjacent."""
    if array.strides[1] > array.itemsize:
        array = np.lib.stride_tricks.as_strided(array, strides=(array.strides[0], array.itemsize))
    return resize(array, size, "pillow.bilinear")


@wrong(like="pillow.nearest", dtype="uint8", layout="HWC", cause="when:not contiguous")
def stride_sign_lost(array, size):
    """Reads a flipped view in memory order."""
    flipped = tuple(axis for axis, stride in enumerate(array.strides) if stride < 0)
    return resize(np.flip(array, flipped), size, "pillow.nearest")


@wrong(like="opencv.linear", dtype="float32", layout="HW", cause="other")
def alignment_assumed(array, size):
    """Peels a misaligned head off each row and never processes its first pixel."""
    if array.ctypes.data % 16:
        array = array.copy()
        array[:, 0] = 0
    return resize(array, size, "opencv.linear")
