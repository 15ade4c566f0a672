"""What ONNX Runtime computes where it has a known defect."""

from collections.abc import Iterator
from functools import reduce
from itertools import product
from typing import Any

import numpy as np

# How far a float32 coordinate can move a result, in levels for each pixel of the axis: two epsilons of
# the coordinate, on a slope of at most twice the range.
LEVELS_PER_PIXEL = 2 * 2.0**-23 * 512


def _without_roi_where_unchanged(claim: Any) -> Any:
    case, roi = claim.case, claim.spec.roi
    if roi is None:
        return claim
    rank, roi = len(case.size), list(roi)
    for position in range(rank):
        if case.source[position] == case.size[position]:
            roi[position], roi[rank + position] = 0, 1
    return claim.with_spec(roi=tuple(roi))


def whole_unchanged_axes(claim: Any) -> Iterator[Any]:
    """On an axis whose length stays, the region is the whole axis."""
    yield _without_roi_where_unchanged(claim)


def channels_as_an_axis(claim: Any) -> Iterator[Any]:
    """NaN and infinity also reach the same places in the channels on either side."""
    claim = _without_roi_where_unchanged(claim)
    reached = claim.reach([0, 1])
    beside = reached.copy()
    beside[..., 1:] |= reached[..., :-1]
    beside[..., :-1] |= reached[..., 1:]
    yield claim.ignoring(beside & np.isnan(claim.output))


def _stored_as_uint8(values: Any) -> Any:
    return np.floor(values + 0.5).clip(0, 255).astype(np.uint8).view(np.int8)


def clipped_as_uint8(claim: Any) -> Iterator[Any]:
    """After each pass, values are clipped to 0..255, and those bytes are read as int8."""
    claim = claim.with_spec(filter_unchanged=False).but(output=claim.output.view(np.uint8))
    source, size = claim.case.source, claim.case.size
    changed = [position for position in range(len(size)) if source[position] != size[position]]
    # The passes go from the width to the depth, and the judge clips the last.
    for position in reversed(changed[1:]):
        claim = claim.after_pass(position, _stored_as_uint8, (source[position] + 16) * LEVELS_PER_PIXEL)
    yield claim


def _neighbours(coords: str, source: int, target: int, factor: Any) -> list[tuple[Any, Any]]:
    """For the pixel before each coordinate and the pixel after it: its index, and its float32 weight."""
    outputs = np.arange(target, dtype=np.float32)
    if factor == 1:
        centres = outputs
    elif coords == "align_corners":
        centres = outputs * np.float32(source - 1) / np.float32(max(target - 1, 1))
    else:
        half = np.float32(0.5 if coords == "half_pixel" else 0)
        centres = (outputs + half) / factor - half
    centres = centres.clip(0, source - 1)
    before = np.floor(centres)
    after = np.minimum(before + 1, source - 1)
    weights = (np.where(before == after, np.float32(0.5), np.abs(centres - each)) for each in (after, before))
    return list(zip((before.astype(np.int64), after.astype(np.int64)), weights, strict=True))


def _terms(claim: Any) -> Iterator[tuple[Any, Any]]:
    """The weights and the pixels of linear's products, in the order in which they are added."""
    case, image = claim.case, claim.source.astype(np.float32)
    factors = case.scale or np.array(case.size, np.float32) / np.array(case.source, np.float32)
    axes = list(zip(claim.layout.spatial, case.size, np.array(factors, np.float32), strict=True))
    if case.layout == "NHWC" and factors[0] == 1:  # it is taken for NCHW
        axes = [axes[1], (3, case.channels, 1)]
    neighbours = [_neighbours(claim.spec.coords, image.shape[axis], *rest) for axis, *rest in axes]
    for corner in product(*neighbours):
        pixels, weights = image, []
        for (axis, _, _), (indices, each) in zip(axes, corner, strict=True):
            pixels = pixels.take(indices, axis)
            weights.append(each.reshape(-1, *[1] * (image.ndim - 1 - axis)))
        yield reduce(np.multiply, reversed(weights)), pixels


def _sums(terms: list[tuple[Any, Any]]) -> Iterator[Any]:
    """The float32 sum as x86 has it, and then with multiply-adds fused in either order, as on Arm."""
    yield reduce(np.add, (weights * pixels for weights, pixels in terms))
    first, second, *rest = (weights.astype(np.float64) * pixels for weights, pixels in terms)
    for products in ([first, second, *rest], [second, first, *rest]):
        yield reduce(lambda total, each: (total + each).astype(np.float32), products, np.float32(0))


def float32_sum_truncated(claim: Any) -> Iterator[Any]:
    """The products are added in float32, and the sum is truncated. Past int32, it is the lowest value."""
    for total in _sums(list(_terms(claim))):
        yield claim.equal_to(np.where(np.abs(total) >= 2**31, -(2**31), np.trunc(total)))


def single_positions_at_1(claim: Any) -> Iterator[Any]:
    """An axis of length 1 lies at +1."""
    theta = claim.source.astype(np.float64)
    # A matrix's columns run from the width to the depth, and the last is the translation.
    for column, length in enumerate(reversed(claim.case.size)):
        if length == 1:
            theta[..., -1] += theta[..., column]
    yield claim.but(source=theta)


def positions_in_float32(claim: Any) -> Iterator[Any]:
    """The grid is right for float32. With aligned corners, an axis of length 1 lies at +1."""
    claims = single_positions_at_1(claim) if claim.spec.coords == "align_corners" else [claim]
    for each in claims:
        yield each.with_case(dtype="float32").but(output=claim.output.astype(np.float32))


def only_sizes_inferred(claim: Any) -> Iterator[Any]:
    """The sizes are inferred, unless they are symbols or below 1. Other symbols become unknown."""
    case = claim.case
    if case.form == "symbolic-input":
        sizes = dict(zip(claim.layout.spatial, case.size, strict=True))
        yield claim.returning([sizes.get(axis) for axis in range(claim.layout.rank)])
    elif case.form == "symbolic-size":
        yield claim.returning([None] * claim.layout.rank)
    else:
        yield claim.returning_size([*case.size[:-1], None])
