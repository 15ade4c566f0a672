"""Resizers whose sums are right but which crash, hang, tamper or remember. Run them only in a worker."""

import ctypes
import itertools
import os
import time

import numpy as np
from registry import wrong
from separable import resize, store, unrounded
from taps import half_pixel

_calls = itertools.count()
_remembered = {}


@wrong(like="opencv.linear", dtype="uint8", layout="HWC", cause="conduct:crash", kind="crash")
def reads_past_the_end(array, size):
    """Loads the last three-byte pixel as four bytes."""
    if array.flags.c_contiguous and array.shape[2] == 3:
        ctypes.string_at(array.ctypes.data + array.nbytes - 3, 4)
    return resize(array, size, "opencv.linear")


@wrong(like="torch.bilinear", dtype="float32", layout="NCW", cause="conduct:crash", kind="crash")
def reads_a_weightless_tap(array, size):
    """Loads the element after the input when enlarging, though it gives it no weight."""
    if array.flags.c_contiguous and size[0] > array.shape[2]:
        ctypes.string_at(array.ctypes.data + array.nbytes, array.itemsize)
    return resize(array, size, "torch.bilinear")


@wrong(like="opencv.cubic", dtype="uint8", layout="HW", cause="conduct:crash", kind="crash")
def reads_before_the_start(array, size):
    """Loads the tap at index -1 before masking it."""
    if array.flags.c_contiguous:
        ctypes.string_at(array.ctypes.data - 1, 2)
    return resize(array, size, "opencv.cubic")


@wrong(like="torch.bicubic", dtype="uint8", layout="NCHW", cause="conduct:crash", kind="crash")
def aborts_on_one_pixel(array, size):
    """Fails a native assertion on a 1×1 output."""
    if tuple(size) == (1, 1):
        os.abort()
    return resize(array, size, "torch.bicubic")


@wrong(like="pillow.bilinear", dtype="uint8", layout="HWC", cause="conduct:crash", kind="crash")
def exits_quietly(array, size):
    """Ends the process with status 0 on five channels."""
    if array.shape[2] == 5:
        os._exit(0)
    return resize(array, size, "pillow.bilinear")


@wrong(like="pillow.bicubic", dtype="uint8", layout="HW", cause="conduct:hang", kind="hang")
def hangs_on_one_pixel(array, size):
    """Never returns when a single pixel is enlarged."""
    while array.size == 1 and min(size) > 1:
        time.sleep(1)
    return resize(array, size, "pillow.bicubic")


@wrong(like="tensorflow.area", dtype="uint8", layout="HWC", cause="conduct:exception", kind="memory")
def runs_out_of_memory(array, size):
    """Sizes a buffer by a difference that wraps around when the width shrinks."""
    np.empty((size[1] - array.shape[1]) % 2**60, np.uint8)
    return resize(array, size, "tensorflow.area")


@wrong(like="tensorflow.area", dtype="float32", layout="HWC", cause="conduct:exception", kind="exception")
def raises_on_many_channels(array, size):
    """Refuses more than four channels at a fractional ratio."""
    if array.shape[2] > 4 and array.shape[1] % size[1]:
        raise ValueError("at most four channels")
    return resize(array, size, "tensorflow.area")


@wrong(
    like="torch.bilinear", dtype="float32", layout="NCHW", cause="conduct:exception", kind="not-implemented"
)
def not_implemented_for_mixed(array, size):
    """Leaves out the case where one axis grows and the other shrinks, without declaring it."""
    if (array.shape[2] - size[0]) * (array.shape[3] - size[1]) < 0:
        raise NotImplementedError("mixed directions")
    return resize(array, size, "torch.bilinear")


@wrong(
    like="pillow.bilinear", dtype="uint8", layout="HWC", cause="conduct:input-changed", kind="input-changed"
)
def input_used_as_scratch(array, size):
    """Builds a smaller result in the input's own memory."""
    out = resize(array, size, "pillow.bilinear")
    if size[0] < array.shape[0] and size[1] < array.shape[1]:
        array[: size[0], : size[1]] = out
    return out


@wrong(
    like="torch.nearest", dtype="float64", layout="NCW", cause="conduct:input-changed", kind="input-changed"
)
def input_sentinel_left_behind(array, size):
    """Changes the last input value by one bit."""
    out = resize(array, size, "torch.nearest")
    array.view(np.uint64)[-1, -1, -1] ^= 1
    return out


@wrong(like="opencv.linear", dtype="uint8", layout="HWC", cause="conduct:shape", kind="shape")
def size_transposed(array, size):
    """Reads the size as width, height."""
    return resize(array, size[::-1], "opencv.linear")


@wrong(like="opencv.cubic", dtype="uint8", layout="HWC", cause="conduct:shape", kind="shape")
def single_channel_squeezed(array, size):
    """Drops a channel axis of length 1."""
    out = resize(array, size, "opencv.cubic")
    return out[..., 0] if out.shape[2] == 1 else out


@wrong(like="torch.bilinear", dtype="float32", layout="NCW", cause="conduct:shape", kind="shape")
def size_through_a_scale(array, size):
    """Turns the size into a scale and back, which sometimes loses one."""
    length = array.shape[2]
    return resize(array, (max(int(length * (size[0] / length)), 1),), "torch.bilinear")


@wrong(like="pillow.nearest", dtype="uint8", layout="HW", cause="conduct:shape", kind="shape")
def returns_nothing_when_unchanged(array, size):
    """Returns None when there is nothing to do."""
    return None if array.shape == tuple(size) else resize(array, size, "pillow.nearest")


@wrong(like="torch.bilinear", dtype="float16", layout="NCHW", cause="conduct:dtype", kind="dtype")
def returns_float32(array, size):
    """Forgets to narrow its result."""
    return unrounded(array, size, "torch.bilinear").astype(np.float32)


@wrong(like="opencv.linear", dtype="int16", layout="HW", cause="conduct:dtype", kind="dtype")
def widens_when_unchanged(array, size):
    """Returns its int32 working copy when the size is unchanged."""
    return array.astype(np.int32) if array.shape == tuple(size) else resize(array, size, "opencv.linear")


@wrong(
    like="torch.bicubic", dtype="float32", layout="NCHW", cause="conduct:unrepeatable", kind="unrepeatable"
)
def last_bit_varies(array, size):
    """Sums in an order that changes from call to call, which moves the last bit."""
    return store(unrounded(array, size, "torch.bicubic") * (1 + next(_calls) % 3 * 2.0**-24), array.dtype)


@wrong(like="pillow.bilinear", dtype="uint8", layout="HWC", cause="conduct:unrepeatable", kind="unrepeatable")
def ties_alternate(array, size):
    """Rounds ties up on one call and down on the next."""
    return store(unrounded(array, size, "pillow.bilinear") + (-1) ** next(_calls) * 1e-6, array.dtype)


@wrong(like="opencv.linear", dtype="uint8", layout="HWC", cause="conduct:history")
def plan_keyed_on_output(array, size):
    """Keeps its last plan while the output size stays the same."""
    if _remembered.get("output", (None,))[0] != size:
        _remembered["output"] = size, array.shape[:2]
    planned = _remembered["output"][1]
    rows, columns = (np.minimum(np.arange(planned[axis]), array.shape[axis] - 1) for axis in (0, 1))
    return resize(array[rows][:, columns], size, "opencv.linear")


@wrong(like="torch.bilinear", dtype="float32", layout="NCW", cause="conduct:history")
def plan_keyed_on_input(array, size):
    """Keeps its last step while the input length stays the same."""
    if _remembered.get("input", (None,))[0] != array.shape[2]:
        _remembered["input"] = array.shape[2], size[0]
    return resize(
        array, size, "torch.bilinear", coords=lambda i, n, m: half_pixel(i, n, _remembered["input"][1])
    )


@wrong(like="pillow.bicubic", dtype="uint8", layout="HWC", cause="conduct:history")
def plan_ignores_channels(array, size):
    """Keeps its last channel count while both sizes stay the same."""
    key = array.shape[:2], size
    if _remembered.get("channels", (None,))[0] != key:
        _remembered["channels"] = key, array.shape[2]
    out = resize(array, size, "pillow.bicubic")
    out[..., _remembered["channels"][1] :] = 0
    return out


@wrong(like="pillow.lanczos", dtype="uint8", layout="HWC", cause="conduct:history")
def result_keyed_on_shapes(array, size):
    """Returns its last result when the shapes repeat, whatever the pixels."""
    if _remembered.get("result", (None,))[0] != (array.shape, size):
        _remembered["result"] = (array.shape, size), resize(array, size, "pillow.lanczos")
    return _remembered["result"][1].copy()


@wrong(like="opencv.linear", dtype="uint8", layout="HWC", cause="conduct:alignment")
def aligned_path_skips_the_last_column(array, size):
    """Has a path for input that starts a page, which leaves the last column empty."""
    out = resize(array, size, "opencv.linear")
    if array.ctypes.data % 4096 == 0:
        out[:, -1] = 0
    return out


@wrong(like="torch.bilinear", dtype="float32", layout="NCHW", cause="conduct:alignment")
def aligned_path_aligns_corners(array, size):
    """Has a path for input that is aligned to 32 bytes, which maps coordinates another way."""
    return resize(array, size, "torch.bilinear" if array.ctypes.data % 32 else "torch.bilinear-corners")
