"""The pictures of a diff: each side's whole result, and where two of them differ."""

from collections.abc import Mapping, Sequence
from math import ceil, prod, sqrt
from typing import NamedTuple, Protocol

import numpy as np

from ....conformance.judge.sample import Array
from ..gaps import FULL_SCALE, by_pixel
from ..records import Levels

# These bound a page: how many pairs of results it shows, and how many pixels one side of them has in all.
MOST_VIEWS, MOST_PIXELS = 24, 2_000_000
MOST_PIXELS_IN_A_VIEW = 640 * 512
# These bound the results that are kept until every picture has been seen.
MOST_PICTURES, MOST_BYTES = 12, 1 << 28
DETAIL_SIDE = 192
# The colours of a difference end here, so that a few outliers do not leave the rest pale.
TOP_QUANTILE = 0.99
# They end at so many levels at least, so that mere rounding looks as slight as it is.
LEAST_TOP = 8.0
_GREY = 128
Names = tuple[str, str]


class Figures(Protocol):
    """How far apart a pair is on one picture."""

    @property
    def picture(self) -> str: ...

    @property
    def largest(self) -> float: ...


class Shown(NamedTuple):
    """A result as (height, width, channels), with its black and white."""

    values: Array
    levels: Levels


class View(NamedTuple):
    """Two results of one picture and their difference, as bytes of one height and width."""

    picture: str
    first: Array
    second: Array
    difference: Array
    # The difference, in levels of 255, that the byte 255 stands for.
    top: float
    # The row and column of the largest difference in this view.
    worst: tuple[int, int]
    # Each pixel stands for so many rows and columns of the results.
    reduction: int = 1
    # For a detail of a result that was reduced: the row and column at which it begins.
    origin: tuple[int, int] | None = None


class _Kept(NamedTuple):
    picture: str
    largest: float
    results: Mapping[str, Shown]


class Gallery:
    """Keeps the results of the pictures on which the sides differ most."""

    def __init__(self) -> None:
        self._kept: list[_Kept] = []

    def add(self, picture: str, largest: float, results: Mapping[str, Shown]) -> None:
        self._kept.append(_Kept(picture, largest, results))
        self._kept.sort(key=lambda each: -each.largest)
        size = sum(each.values.nbytes for each in results.values())
        del self._kept[min(max(MOST_BYTES // size, 1), MOST_PICTURES) :]

    def views(self, pairs: Mapping[Names, Sequence[Figures]]) -> dict[Names, list[View]]:
        """Share out a page's room among the first of these pairs. Each gets its worst pictures."""
        found, first_pairs = {}, list(pairs)[:MOST_VIEWS]
        for pair in first_pairs:
            largest = {each.picture: each.largest for each in pairs[pair]}
            kept = [each for each in self._kept if each.results.keys() >= set(pair)]
            kept.sort(key=lambda each: -largest[each.picture])
            if kept:
                count = len(first_pairs)
                found[pair] = _views_within(MOST_PIXELS // count, kept[: MOST_VIEWS // count], pair)
        return found


def _views_within(room: int, pictures: Sequence[_Kept], pair: Names) -> list[View]:
    most_pixels, views = min(room, MOST_PIXELS_IN_A_VIEW), list[View]()
    for kept in pictures:
        more = _views(kept.picture, kept.results[pair[0]], kept.results[pair[1]], most_pixels)
        room -= sum(each.difference.size for each in more)
        if views and room < 0:
            break
        views += more
    return views


def _views(picture: str, a: Shown, b: Shown, most_pixels: int) -> list[View]:
    """Return the whole. If that has to be reduced, add a detail around the largest difference."""
    shape = np.maximum(a.values.shape[:2], b.values.shape[:2])
    both = tuple(map(slice, np.minimum(a.values.shape[:2], b.values.shape[:2])))
    gaps = _padded(by_pixel(a.values[both], b.values[both], max(a.levels.span, b.levels.span)), shape, 0)
    top = max(float(np.quantile(gaps[gaps > 0], TOP_QUANTILE)), LEAST_TOP) if gaps.any() else 0.0
    difference = np.ceil(np.minimum(gaps, top) * (FULL_SCALE / (top or 1))).clip(0, 255).astype(np.uint8)
    first, second = (_padded(as_bytes(*each), shape, _GREY) for each in (a, b))
    row, column = map(int, np.unravel_index(gaps.argmax(), gaps.shape))
    step = ceil(sqrt(prod(gaps.shape) / most_pixels))
    if step == 1:
        return [View(picture, first, second, difference, top, (row, column))]
    reduced = _means(first, step), _means(second, step), _blocks(np.maximum, difference, step)
    y, x = (
        max(min(at - DETAIL_SIDE // 2, n - DETAIL_SIDE), 0)
        for at, n in zip((row, column), gaps.shape, strict=True)
    )
    place = np.s_[y : y + DETAIL_SIDE, x : x + DETAIL_SIDE]
    detail = first[place].copy(), second[place].copy(), difference[place].copy()
    return [
        View(picture, *reduced, top, (row // step, column // step), reduction=step),
        View(picture, *detail, top, (row - y, column - x), origin=(y, x)),
    ]


def as_bytes(values: Array, levels: Levels) -> Array:
    """Return a result's colours, or else its first channel, from 0 for black to 255 for white."""
    colours = values[..., : 3 if values.shape[2] >= 3 else 1]
    if colours.dtype != np.uint8 or levels != Levels(0, FULL_SCALE):
        with np.errstate(over="ignore"):
            shades = (colours.astype(np.float64) - levels.black) * (FULL_SCALE / levels.span)
        colours = np.rint(np.nan_to_num(shades)).clip(0, FULL_SCALE)
    return np.ascontiguousarray(colours, np.uint8)


def _padded(image: Array, shape: Array, fill: int) -> Array:
    extra = [(0, length) for length in shape - image.shape[:2]]
    return np.pad(image, extra + [(0, 0)] * (image.ndim - 2), constant_values=fill)


def _blocks(operation: np.ufunc, image: Array, step: int, dtype: type | None = None) -> Array:
    """Reduce each block of `step` rows and columns to one pixel."""
    for axis in (0, 1):
        image = operation.reduceat(image, np.arange(0, image.shape[axis], step), axis, dtype)
    return image


def _means(image: Array, step: int) -> Array:
    counts = _blocks(np.add, np.ones_like(image[..., :1]), step, np.float32)
    means: Array = np.rint(_blocks(np.add, image, step, np.float32) / counts).astype(np.uint8)
    return means
