"""Comparing what two pipelines make of a label mask, where any other value is another class."""

import numpy as np
from msgspec import Struct

from ...conformance.judge.sample import Array

MOST_LABELS = 256
# In a mask, at least this share of the pixels are like the next one in their row, and in their column.
LEAST_SAME = 0.85
MOST_SHIFT = 16


class LabelChanges(Struct, frozen=True):
    """Shares of the pixels: those whose label differs, and those of each side whose label the mask lacks."""

    changed: float
    invented: tuple[float, float]
    # How many pixels down and to the right the second side's labels lie.
    shift: tuple[float, float]


def is_mask(pixels: Array, is_indexed: bool) -> bool:
    """Whether a picture is regions of whole numbers, in one channel or through a palette."""
    if pixels.dtype.kind == "f" or not (is_indexed or (pixels[..., :3] == pixels[..., :1]).all()):
        return False
    if min(pixels.shape[:2]) < 2 or pixels.min() < 0 or pixels.max() >= MOST_LABELS:
        return False
    both_ways = (pixels, pixels.swapaxes(0, 1))
    return all((each[1:] == each[:-1]).all(axis=2).mean() >= LEAST_SAME for each in both_ways)


def labels_of(levels: Array) -> Array:
    """Return one number for each pixel's channels. A value between two labels is a label of its own."""
    quarters = np.rint(4 * np.nan_to_num(levels).clip(-1, 1000)).astype(np.int64)
    return np.asarray(quarters @ (8192 ** np.arange(levels.shape[2])))


def invented_share(labels: Array, known: Array) -> float:
    return float(np.isin(labels, known, invert=True).mean())


def shift_between(first: Array, second: Array) -> tuple[float, float]:
    """Return the shift at which the most labels agree, to a tenth of a pixel."""
    margin = min(MOST_SHIFT, min(first.shape) // 4)
    inner = first[margin : first.shape[0] - margin, margin : first.shape[1] - margin]

    def misses(shift: Array) -> int:
        top, left = margin + shift.clip(-margin, margin)
        return int(
            np.count_nonzero(inner != second[top : top + inner.shape[0], left : left + inner.shape[1]])
        )

    steps, shift = np.eye(2, dtype=int), np.zeros(2, int)
    while (best := min([shift, *(shift + steps), *(shift - steps)], key=misses)) is not shift:
        shift = best
    # The misses grow evenly to both sides of the true shift, which need not be whole.
    at, exact = misses(shift), []
    for axis, step in enumerate(steps):
        before, after = misses(shift - step), misses(shift + step)
        part = (before - after) / (2 * (max(before, after) - at)) if at and max(before, after) > at else 0
        exact.append(round(float(shift[axis] + part), 1) + 0.0)
    return exact[0], exact[1]
