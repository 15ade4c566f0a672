"""The rules that the shapes of a request obey. Compiled, because every new size pays for them.

A dimension is a number, a symbol (a str), or None if it is unknown.
"""

from cpython.number cimport PyNumber_Index

from collections.abc import Mapping, Set
from reprlib import repr as brief

import numpy as np

from .coordinates import check_rank, output_size, scales_per_axis
from .errors import InputError
from .layout import parse_layout
from .spec import Spec

MAX_AXIS_LENGTH = 2 ** 24
MAX_RESULT_VALUES = 2 ** 32
# A picture has at most this many channels, and sides longer than THIN_AXIS.
PICTURE_CHANNELS = 4
THIN_AXIS = 8
# So many candidates are tried before two interleaved arrays are taken to overlap.
OVERLAP_WORK = 100_000


cpdef tuple dimensions(str what, values, given=None):
    try:
        return tuple([v if v is None or isinstance(v, str) else PyNumber_Index(v) for v in values])
    except TypeError:
        raise not_whole(what, values if given is None else given) from None


cdef not_whole(str what, given):
    return TypeError(f'{what} must be whole numbers (or, to infer, names such as "n"), not {brief(given)}.')


cpdef tuple spatial_sizes(size, layout):
    """Return one dimension for each spatial axis. A lone number or symbol stands for them all."""
    cdef Py_ssize_t rank = len(layout.spatial)
    cdef bint several = isinstance(size, tuple) or (not isinstance(size, str) and np.iterable(size))
    if several and not isinstance(size, tuple) and isinstance(size, (Mapping, Set, bytes)):
        raise not_whole(f"size, in the order ({', '.join(layout.spatial_names)}),", size)
    cdef tuple sizes = tuple(size) if several else (size,) * rank
    if len(sizes) != rank or any([length is Ellipsis for length in sizes]):
        names = ", ".join(layout.spatial_names)
        raise InputError(f"layout {layout} needs a size of ({names}), not {brief(size)}.")
    return dimensions("size", sizes, size)


cpdef tuple concrete(tuple shape, size):
    """Check that a shape has no symbols, since an array of it is about to be computed."""
    for length in shape:
        if not isinstance(length, int):
            raise TypeError(f"size must be whole numbers, not {size!r}.")
    return shape


cpdef bint usable_length(length) except -1:
    return not isinstance(length, int) or 0 < length <= MAX_AXIS_LENGTH


cpdef check_value_count(tuple shape):
    values = 1
    for length in shape:
        if not isinstance(length, int):
            return
        values *= length
    if values > MAX_RESULT_VALUES:
        raise InputError(f"a result of shape {shape} is past the limit of {MAX_RESULT_VALUES:,} values.")


def result_shape(tuple shape, size, scale, spec, text):
    """Check a resize of `shape`, which is None if its rank is unknown. Also returns the parsed layout.

    `text` names the layout, or is None if the caller gave none.
    """
    cdef list result
    cdef Py_ssize_t i
    if not isinstance(spec, Spec):
        raise TypeError(f"spec must be a Spec, not {spec!r}.")
    result, layout = laid_out(shape, text)
    if spec.has_alpha and layout.channel_axis is None:
        raise InputError(f"premultiply_alpha needs a channel axis, and layout {layout} has none.")
    if (size is None) == (scale is None):
        raise InputError("give either size or scale, and not both.")
    cdef tuple axes = layout.spatial
    cdef list source = [result[axis] for axis in axes]
    cdef tuple target = spatial_sizes(size, layout) if scale is None else scaled(spec, source, scale)
    for i in range(len(axes)):
        if not (usable_length(source[i]) and usable_length(target[i])):
            raise InputError(
                f"cannot resize axis {layout.spatial_names[i]} from {source[i]} to {target[i]}: "
                f"lengths run from 1 to {MAX_AXIS_LENGTH:,}."
            )
        result[axes[i]] = target[i]
    shape = tuple(result)
    check_value_count(shape)
    if spec.rank:
        check_rank(spec, len(axes))
    return shape, layout


def windowed(spec, window, tuple shape, size, scale, text):
    """Return the Spec with a window that is given in source pixels."""
    _, layout = result_shape(shape, size, scale, spec, text)
    return spec.with_window(window, [shape[axis] for axis in layout.spatial])


def check_out(out, source, tuple shape, dtype):
    """Refuse an array that cannot take a result of this shape and dtype."""
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, not {type(out).__name__}.")
    if out.shape != shape:
        raise InputError(f"out has shape {out.shape}, but the result has shape {shape}.")
    if out.dtype != dtype and out.dtype.newbyteorder() != dtype:
        raise TypeError(f"out has dtype {out.dtype}, but out_dtype is {dtype}. Leave out_dtype out.")
    if not out.flags.writeable:
        raise InputError("out is read-only. Give an array that can be written to.")
    if np.may_share_memory(out, source) and overlaps(out, source):
        raise InputError("out overlaps the source, which it would spoil. Resize a copy of the source.")


cdef bint overlaps(first, second) except -1:
    try:
        return np.shares_memory(first, second, max_work=OVERLAP_WORK)
    except np.exceptions.TooHardError:
        return True


cpdef check_plainly_hwc(tuple shape, bint is_tensor):
    """Refuse a shape, given without a layout, that may as well have its channels first."""
    if len(shape) == 3 and not is_plainly_hwc(shape, is_tensor):
        raise InputError(
            f"shape {shape} is not plainly height, width and channels. "
            'Say which axis is which, as with layout="CHW" or layout="HWC".'
        )


cdef bint is_plainly_hwc(tuple shape, bint is_tensor) except -1:
    height, width, channels = shape
    # HWC is NumPy's custom, so an array gets the benefit of the doubt if its last two axes make no picture.
    if not is_tensor and (is_at_most(width, THIN_AXIS) or is_at_most(channels, THIN_AXIS)):
        return True
    if not is_tensor and isinstance(height, int) and height == width != channels:  # or the first two a square
        return True
    if not isinstance(channels, int):
        return not is_at_most(height, PICTURE_CHANNELS)
    if channels <= PICTURE_CHANNELS:
        return True
    return not (is_at_most(height, 2 * channels - 1) or is_at_most(width, 2 * channels - 1))


cdef bint is_at_most(length, limit) except -1:
    return isinstance(length, int) and length <= limit


cdef tuple laid_out(tuple shape, text):
    """Return the shape, with whatever the layout says about it filled in, and the layout."""
    if text is None and shape is not None:
        check_plainly_hwc(shape, False)
    layout = parse_layout("HWC" if text is None else text)
    cdef list lengths = [None] * layout.rank if shape is None else list(shape)
    if len(lengths) == 2 and layout.name == "HWC":
        return lengths, parse_layout("HW")
    if len(lengths) != layout.rank:
        raise InputError(f"layout {layout} has {layout.rank} axes, but the array's shape is {shape}.")
    if (<str>layout.name).endswith("c"):
        block = lengths.pop()
        if isinstance(block, int) and block != layout.block:
            raise InputError(
                f"layout {layout} needs a last axis of {layout.block}, but the shape is {shape}."
            )
        lengths.append(layout.block)
    return lengths, layout


cdef tuple scaled(spec, list source, scale):
    """A symbol survives only a factor of 1, since there is no name for any other multiple of it."""
    return tuple([
        output_size(spec, [n], factor)[0] if isinstance(n, int) else n if factor == 1 else None
        for n, factor in zip(source, scales_per_axis(scale, len(source)))
    ])
