"""Layouts: which axis of an array is which. How memory is strided is a separate matter."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from numpy.typing import NDArray

from .errors import InputError, unknown

_COMMON = (
    "HWC",
    "CHW",
    "HW",
    "NHWC",
    "NCHW",
    "W",
    "NWC",
    "NCW",
    "DHWC",
    "NDHWC",
    "NCDHW",
    "NCHW4c",
    "NCHW16c",
)
_ALIASES = {"NHWCD4": "NHCW4C"}
_GRAMMAR = re.compile(r"([NCDHW]+)(?:([1-9][0-9]{0,3})C?)?")


@dataclass(frozen=True)
class Layout:
    """Axis numbers for a layout such as `NCHW16c`, whose last axis is a block of 16 channels."""

    name: str
    spatial: tuple[int, ...]
    spatial_names: str
    batch_axis: int | None
    channel_axis: int | None
    block: int
    rank: int

    def __str__(self) -> str:
        return self.name

    @property
    def channel_axes(self) -> tuple[int, ...]:
        """The channel axis, then the block's axis if there is one."""
        if self.channel_axis is None:
            return ()
        return (self.channel_axis, self.rank - 1) if self.name.endswith("c") else (self.channel_axis,)

    def shape(self, batch: int, channels: int, spatial_sizes: Sequence[int]) -> tuple[int, ...]:
        """Return the shape of the stored array."""
        if len(spatial_sizes) != len(self.spatial):
            raise InputError(f"layout {self} has {len(self.spatial)} spatial axes, not {len(spatial_sizes)}.")
        if self.batch_axis is None and batch != 1:
            raise InputError(f"layout {self} has no batch axis, so it cannot hold a batch of {batch}.")
        if channels % self.block or (self.channel_axis is None and channels != 1):
            raise InputError(f"layout {self} cannot hold {channels} channels.")
        sizes = dict(zip(self.spatial, spatial_sizes, strict=True))
        sizes.update(zip(self.channel_axes, (channels // self.block, self.block), strict=False))
        return tuple([sizes.get(axis, batch) for axis in range(self.rank)])

    def pack(self, canonical: NDArray[Any]) -> NDArray[Any]:
        """Rearrange an (N, *spatial, C) array into this layout, as a view where NumPy can make one."""
        shape = self.shape(canonical.shape[0], canonical.shape[-1], canonical.shape[1:-1])
        order = self.canonical_order
        split = canonical.reshape([shape[axis] for axis in order])
        return split.transpose([order.index(axis) for axis in range(self.rank)])

    def unpack(self, stored: NDArray[Any]) -> NDArray[Any]:
        """Rearrange an array in this layout into (N, *spatial, C), as a view where NumPy can make one."""
        if stored.ndim != self.rank:
            raise InputError(f"layout {self} has {self.rank} axes, but the array's shape is {stored.shape}.")
        shape = stored.shape
        batch = 1 if self.batch_axis is None else shape[self.batch_axis]
        channels = 1 if self.channel_axis is None else shape[self.channel_axis] * self.block
        ordered = stored.transpose(self.canonical_order)
        return ordered.reshape(batch, *[shape[axis] for axis in self.spatial], channels)

    @property
    def canonical_order(self) -> tuple[int, ...]:
        """The stored axes, in the order batch, spatial, channels."""
        return (() if self.batch_axis is None else (self.batch_axis,)) + self.spatial + self.channel_axes


@lru_cache(maxsize=256)
def parse_layout(text: str) -> Layout:
    """Read axis letters (N, C, D, H, W, each at most once) and an optional block of channels."""
    if not isinstance(text, str):
        raise TypeError(f'layout must be a string such as "HWC", not {text!r}.')
    match = _GRAMMAR.fullmatch(_ALIASES.get(text.upper(), text.upper()))
    letters, block = match.groups() if match else ("", None)
    spatial = tuple(axis for axis, letter in enumerate(letters) if letter in "DHW")
    if not spatial or len(set(letters)) < len(letters) or (block and "C" not in letters):
        raise unknown("layout", text, _COMMON)
    return Layout(
        name=f"{letters}{block}c" if block else letters,
        spatial=spatial,
        spatial_names="".join(letters[axis] for axis in spatial),
        batch_axis=letters.index("N") if "N" in letters else None,
        channel_axis=letters.index("C") if "C" in letters else None,
        block=int(block or 1),
        rank=len(letters) + bool(block),
    )
