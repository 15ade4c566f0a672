"""What Pillow computes where it has a known defect."""

from collections.abc import Iterator
from typing import Any

import numpy as np

INT32 = np.iinfo(np.int32)
# Far more than a float64 sum of int32 values can be off by, and far less than a level.
SUM_ERROR = 1e-3


def _has_two_passes(case: Any) -> bool:
    """An axis is left alone only if its length stays, and any window takes all of it."""
    window = case.window or (0, 0, 1, 1)
    return all(case.source[axis] != case.size[axis] or window[axis::2] != (0, 1) for axis in (0, 1))


def _stored_as_int32(values: Any) -> Any:
    rounded = np.rint(values)
    return np.where((rounded > INT32.max) | (rounded < INT32.min), INT32.min, rounded)


def overflow_in_each_pass(claim: Any) -> Iterator[Any]:
    """After either pass, a value past the range is -2147483648."""
    (in_h, in_w), (out_h, out_w) = claim.case.source, claim.case.size
    if not _has_two_passes(claim.case):
        yield claim.overflowing_to_lowest()
        return
    # Either order will do. The one that Pillow 13 takes comes first, to save time.
    height_first = in_h - out_h > max(0, 2 * (in_w - out_w))
    for position in (0, 1) if height_first else (1, 0):
        yield claim.after_pass(position, _stored_as_int32, SUM_ERROR).overflowing_to_lowest()


def _with_wrapped_low_byte(values: Any) -> Any:
    rounded = np.rint(values).clip(min=0)
    return np.where(rounded > 0xFFFF, 0xFF00 + rounded % 256, rounded)


def low_byte_wraps(claim: Any) -> Iterator[Any]:
    """After either pass, a value past 65535 has a high byte of 255, and keeps its own low byte."""
    if _has_two_passes(claim.case):
        claim = claim.after_pass(1, _with_wrapped_low_byte, SUM_ERROR)
    output, expected = claim.output.astype(np.int32), claim.expected
    carries = np.where((output >= 0xFF00) & (expected > 0xFF00), np.rint((expected - output) / 256), 0)
    unwrapped = output + 256 * carries.clip(min=0).astype(np.int32)
    yield claim.but(output=unwrapped).ignoring((output == 0) & (expected < 0))


def no_rows(claim: Any) -> Iterator[Any]:
    """The result has the right width, and a height of 0."""
    yield claim.returning_size((0, claim.case.size[1]))


def cropped(claim: Any) -> Iterator[Any]:
    """The result is the window's pixels. With alpha, they have been premultiplied and divided again."""
    top, left, bottom, right = claim.case.window_pixels
    if top % 1 == left % 1 == 0 and (bottom - top, right - left) == claim.case.size:
        yield claim.with_spec(kernel="linear")
