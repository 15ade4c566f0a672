"""What PaddlePaddle computes where it has a known defect."""

from collections.abc import Iterator
from math import floor, prod
from typing import Any


def channels_first(claim: Any) -> Iterator[Any]:
    """The first two axes are kept, and the others are resized."""
    case = claim.case
    batch, channels, *lengths = case.shape
    size = (*case.size[:-1], 0) if case.form == "zero-size" else case.size
    if not claim.has_wrong_values:
        yield claim.returning((batch, channels, *size))
        yield claim.exhausting_memory(batch * channels * prod(size) * claim.source.itemsize)
    elif claim.output.shape == (batch, channels, *size):
        layout = f"NC{claim.layout.spatial_names}"
        yield claim.with_case(layout=layout, channels=channels, source=tuple(lengths))


def width_and_channels_scaled(claim: Any) -> Iterator[Any]:
    """The height is the width times the first factor, and the width is the channel count times the second."""
    case = claim.case
    size = [floor(n * factor) for n, factor in zip(case.shape[2:], case.scale, strict=True)]
    yield claim.returning_size(size)


def zeros(claim: Any) -> Iterator[Any]:
    """Every value is 0."""
    yield claim.equal_to(0)
