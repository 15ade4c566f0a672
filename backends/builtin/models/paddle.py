"""What PaddlePaddle computes where it has a known defect."""

from collections.abc import Iterator
from math import floor
from typing import Any

import numpy as np

# A factor that makes the step as good as 0, which is what Paddle takes it to be.
ENDLESS = 2.0**50


def step_0_at_length_1(claim: Any) -> Iterator[Any]:
    """On an axis whose output has length 1 the step is 0, so that the coordinate is -0.5."""
    case = claim.case
    given = claim.spec.use_scale and case.scale
    factors = given or [m / n for n, m in zip(case.source, case.size, strict=True)]
    scale = tuple(ENDLESS if m == 1 else factor for m, factor in zip(case.size, factors, strict=True))
    yield claim.with_spec(use_scale=True).with_case(scale=scale)


def channels_first(claim: Any) -> Iterator[Any]:
    """The first two axes are kept, and the others are resized."""
    case = claim.case
    batch, channels, *lengths = case.shape
    size = (*case.size[:-1], 0) if case.form == "zero-size" else case.size
    if not claim.has_wrong_values:
        yield claim.returning((batch, channels, *size))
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


def not_a_number(claim: Any) -> Iterator[Any]:
    """Every value is NaN."""
    yield claim.equal_to(np.nan)


def as_bfloat16(claim: Any) -> Iterator[Any]:
    """The resize of the bfloat16 numbers that have those bits."""
    source, output = (
        (each.astype(np.uint32) << 16).view(np.float32) for each in (claim.source, claim.output)
    )
    claim = claim.computed_as("float32").with_arithmetic(weights="bfloat16")
    yield claim.with_case(dtype="bfloat16").but(source=source, output=output).without_laws()
