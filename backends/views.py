"""The ways in which an input lies in memory."""

from functools import lru_cache
from typing import NamedTuple

from ..reference import Layout

# Fills the gaps in a view: NaN as float16, about -4e37 as float32, near the top of the unsigned types.
GAP_BYTE = 0xFD


class Placement(NamedTuple):
    """An array within `length` bytes, the first and last of which belong to it or to its rows' padding."""

    length: int
    strides: tuple[int, ...] | None
    offset: int


class Rows(NamedTuple):
    """Each row has at least `padding` bytes after it, and with them fills a multiple of `alignment`."""

    alignment: int
    padding: int
    is_writable: bool

    def padded(self, length: int) -> int:
        return -(-(length + self.padding) // self.alignment) * self.alignment


@lru_cache(maxsize=1024)
def place(
    view: str, shape: tuple[int, ...], itemsize: int, layout: Layout, rows: Rows | None = None
) -> Placement:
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
        if rows and axis == width:
            # A cropped view has a gap beyond the padding, however much that is.
            pitch = rows.padded(shape[axis] * strides[axis])
            pitch += rows._replace(padding=0).padded(gaps[axis] * strides[axis])
            pitch += -pitch % itemsize
    reaches = [stride * (length - 1) for stride, length in zip(strides, shape, strict=True)]
    offset = -sum(reach for reach in reaches if reach < 0)
    row = shape[width] * strides[width]
    last_padding = rows.padded(row) - row if rows else 0
    last_padding += -last_padding % itemsize
    return Placement(sum(map(abs, reaches)) + itemsize + last_padding, tuple(strides), offset)


def place_output(
    view: str, shape: tuple[int, ...], itemsize: int, layout: Layout, rows: Rows | None = None
) -> Placement:
    """Place an output, whose rows are padded where the input's are."""
    return place("cropped" if view == "cropped" else "contiguous", shape, itemsize, layout, rows)


def writable_bytes(
    placement: Placement, shape: tuple[int, ...], layout: Layout, rows: Rows | None
) -> tuple[tuple[int, ...], tuple[int, ...]] | None:
    """Return the shape and strides of an output's padded rows as bytes, if the padding may be written."""
    if not (rows and rows.is_writable and placement.strides):
        return None
    width = layout.spatial[-1]
    row = rows.padded(shape[width] * placement.strides[width])
    return (*shape[:width], row), (*placement.strides[:width], 1)
