"""Resizers that are right except in one part of the output."""

import numpy as np
from registry import wrong
from separable import resize, store, unrounded


def _confined(index, tile):
    """Keep each tile of outputs from reading past the first source pixel of its last output."""
    last = np.minimum(np.arange(len(index)) // tile * tile + tile - 1, len(index) - 1)
    return np.where((last < len(index) - 1)[:, None], np.minimum(index, index[last, :1]), index)


@wrong(like="pillow.bilinear", dtype="uint8", layout="HWC", cause="where:first-row")
def first_row_unfiltered(array, size):
    """Primes its row buffer with the first source row, and writes that out."""
    out = resize(array, size, "pillow.bilinear")
    out[0] = resize(array[:1], (1, size[1]), "pillow.bilinear")[0]
    return out


@wrong(like="opencv.cubic", dtype="uint16", layout="HWC", cause="where:last-row")
def last_row_repeated(array, size):
    """Stops a row early and pads."""
    out = resize(array, size, "opencv.cubic")
    out[-1] = out[max(size[0] - 2, 0)]
    return out


@wrong(like="pillow.bicubic", dtype="uint8", layout="HWC", cause="where:first-column")
def first_column_overwritten(array, size):
    """Lets a wide store spill from the end of a row onto the first byte of the next."""
    out = resize(array, size, "pillow.bicubic")
    out[1:, 0, 0] = out[:-1, -1, -1]
    return out


@wrong(like="opencv.linear", dtype="float32", layout="HW", cause="where:last-column")
def last_column_reads_next_row(array, size):
    """Lets the last output's right tap run on into the next row."""
    out = resize(array, size, "opencv.linear")
    past = (1 - array.shape[1] / size[1]) / 2
    if past > 0:
        following = resize(np.roll(array[:, :1], -1, axis=0), (size[0], 1), "opencv.linear")
        out[:, -1] = (1 - past) * out[:, -1] + past * following[:, 0]
    return out


@wrong(like="torch.bicubic", dtype="float32", layout="NCHW", cause="where:borders")
def border_goes_linear(array, size):
    """Computes the outermost ring of pixels with a cheaper kernel."""
    out = resize(array, size, "torch.bilinear")
    out[..., 1:-1, 1:-1] = resize(array, size, "torch.bicubic")[..., 1:-1, 1:-1]
    return out


@wrong(like="pillow.bilinear", dtype="uint8", layout="HWC", cause="where:last-row")
def last_value_off_by_two(array, size):
    """Gets one bit of the very last value wrong."""
    out = resize(array, size, "pillow.bilinear")
    out[-1, -1, -1] ^= 2
    return out


@wrong(like="pillow.lanczos", dtype="uint8", layout="HWC", cause="where:channel")
def fourth_channel_opaque(array, size):
    """Treats a fourth channel as padding and fills it."""
    out = resize(array, size, "pillow.lanczos")
    out[..., 3:4] = 255
    return out


@wrong(like="torch.bilinear", dtype="uint8", layout="NCW", cause="where:channel")
def second_channel_truncated(array, size):
    """Has no rounding constant in the second lane."""
    values = unrounded(array, size, "torch.bilinear")
    values[:, 1:2] = np.floor(values[:, 1:2] + 1e-6)
    return store(values, array.dtype)


@wrong(like="opencv.linear", dtype="uint8", layout="HWC", channels=(3, 4), cause="where:channel")
def carry_between_channels(array, size):
    """Packs channels in one word, so that the first one's top bits leak into the second."""
    values = unrounded(array, size, "opencv.linear")
    values[..., 1] += values[..., 0] // 64
    return store(values, array.dtype)


@wrong(like="opencv.linear", dtype="uint8", layout="HWC", cause="where:periodic-rows")
def strip_seams(array, size):
    """Works in strips of 16 rows and loads one source row too few for each."""
    wide = unrounded(array, (len(array), size[1]), "opencv.linear")
    return store(resize(wide, size, "opencv.linear", reindex=lambda index: _confined(index, 16)), array.dtype)


@wrong(like="torch.bilinear", dtype="float32", layout="NCW", cause="where:periodic-columns")
def tile_seams(array, size):
    """Works in tiles of 256 outputs that do not overlap in the source."""
    return resize(array, size, "torch.bilinear", reindex=lambda index: _confined(index, 256))


@wrong(like="pillow.bicubic", dtype="uint8", layout="HW", cause="where:periodic-columns")
def distant_seams(array, size):
    """Repeats a column at the start of each tile of 4096."""
    out = resize(array, size, "pillow.bicubic")
    out[:, 4096::4096] = out[:, 4095:-1:4096]
    return out


@wrong(like="opencv.linear", dtype="int16", layout="HW", cause="where:periodic-columns")
def lanes_not_reordered(array, size):
    """Packs two 256-bit vectors and leaves their 128-bit halves interleaved."""
    out = resize(array, size, "opencv.linear")
    whole = size[1] // 16 * 16
    out[:, :whole] = out[:, :whole].reshape(size[0], -1, 4, 4)[:, :, [0, 2, 1, 3]].reshape(size[0], whole)
    return out


@wrong(like="pillow.hamming", dtype="float32", layout="HW", cause="where:periodic-rows")
def unrolled_row_reuses_weights(array, size):
    """Takes four rows at a time and gives the fourth the third's weights."""
    out = resize(array, size, "pillow.hamming")
    out[3::4] = out[2:-1:4]
    return out


@wrong(like="torch.bilinear", dtype="float32", layout="NCHW", cause="where:batch-item")
def later_images_read_the_first(array, size):
    """Forgets the batch stride on the input."""
    return resize(array[:1], size, "torch.bilinear").repeat(len(array), axis=0)


@wrong(like="torch.area", dtype="float64", layout="NCW", cause="where:batch-item")
def accumulator_kept_between_images(array, size):
    """Does not clear the first accumulator between the items of a batch."""
    out = resize(array, size, "torch.area")
    out[1:, 0, 0] += out[:-1, -1, -1]
    return out


@wrong(like="torch.nearest-exact", dtype="int16", layout="NCDHW", cause="other")
def last_slice_unwritten(array, size):
    """Takes slices in pairs and leaves an odd last one empty."""
    out = resize(array, size, "torch.nearest-exact")
    if size[0] > 1:
        out[:, :, size[0] // 2 * 2 :] = 0
    return out
