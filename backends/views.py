"""The ways in which an input lies in memory."""

from functools import lru_cache
from typing import NamedTuple

from ..reference import Layout

# Fills the gaps in a view: NaN as float16, about -4e37 as float32, near the top of the unsigned types.
GAP_BYTE = 0xFD


class Placement(NamedTuple):
    """An array within `length` bytes, the first and last of which belong to it."""

    length: int
    strides: tuple[int, ...] | None
    offset: int


@lru_cache(maxsize=1024)
def place(view: str, shape: tuple[int, ...], itemsize: int, layout: Layout) -> Placement:
    """Return how an array of this shape lies in memory in the named view."""
    order = list(range(len(shape)))  # from the slowest axis to the fastest
    steps, gaps = [1] * len(shape), [0] * len(shape)
    width, channel = layout.spatial[-1], layout.channel_axis
    if view == "fortran" or (view == "permuted" and channel is None):
        order.reverse()
    elif view == "permuted" and channel is not None:
        order.remove(channel)
        order.insert(len(shape) if channel < width else layout.spatial[0], channel)
    elif view == "cropped":
        gaps = [3 if axis in layout.spatial else 0 for axis in order]
    elif view == "strided":
        steps = [2 if axis in layout.spatial else 1 for axis in order]
        if channel is not None:
            gaps[channel] = 1
    elif view == "flipped":
        steps = [-1 if axis in (layout.spatial[0], width, channel) else 1 for axis in order]
    strides, pitch = [0] * len(shape), itemsize
    for axis in reversed(order):
        strides[axis] = pitch * steps[axis]
        pitch *= shape[axis] * abs(steps[axis]) + gaps[axis]
    reaches = [stride * (length - 1) for stride, length in zip(strides, shape, strict=True)]
    offset = -sum(reach for reach in reaches if reach < 0)
    return Placement(sum(map(abs, reaches)) + itemsize, tuple(strides), offset)


def place_output(view: str, shape: tuple[int, ...], itemsize: int, layout: Layout) -> Placement:
    """Place an output, whose rows are padded where the input's are."""
    return place("cropped" if view == "cropped" else "contiguous", shape, itemsize, layout)
