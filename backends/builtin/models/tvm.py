"""What TVM computes where it has a known defect."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from resizecheck.reference import apply_taps, kernel_values

FLOAT32_EPS = 2.0**-23


def read_as_float32(claim: Any) -> Iterator[Any]:
    """The input is rounded to float32 first. The largest int32 values then become either end of the range."""
    narrow, dtype = claim.source.astype(np.float32).astype(np.float64), claim.source.dtype
    if dtype.kind == "i":
        limits = np.iinfo(dtype)
        fits = narrow < 2.0 ** (limits.bits - 1)
        for end in (limits.min, limits.max):
            yield claim.but(source=np.where(fits, np.where(fits, narrow, 0).astype(dtype), end))
    else:
        yield claim.but(source=narrow)


def depth_clamped(claim: Any) -> Iterator[Any]:
    """Past the end of the depth, the last slice is repeated."""
    (depth, *others), roi = claim.case.source, list(claim.spec.roi)
    # With the depth made twice as long in that way, the same region lies inside it.
    longer = claim.source.take(np.arange(2 * depth - 1).clip(max=depth - 1), claim.layout.spatial[0])
    roi[0], roi[3] = roi[0] / 2, roi[3] / 2
    yield claim.with_spec(roi=tuple(roi)).with_case(source=(2 * depth - 1, *others)).but(source=longer)


def _positions(source: int, target: int, is_fused: bool) -> tuple[Any, Any]:
    """Each output's four pixels, and its float32 coordinate, from a fused multiply-add or from two steps."""
    products = (np.arange(target) + 0.5) * float(np.float32(source) / np.float32(target))
    coordinates = ((products if is_fused else products.astype(np.float32)) - 0.5).astype(np.float32)
    pixels = np.floor(coordinates).astype(np.int64)[:, None] + np.arange(-1, 3)
    return pixels, coordinates.astype(np.float64)


def depth_by_width_weights(claim: Any) -> Iterator[Any]:
    """The four slices get the weights of the four columns, less those whose index is past the height.
    Where none is left, the result is NaN."""
    for is_fused in (False, True):
        yield from _with_width_weights(claim, is_fused)


def _with_width_weights(claim: Any, is_fused: bool) -> Iterator[Any]:
    (depth, height, width), size = claim.case.source, claim.case.size
    slices, _ = _positions(depth, size[0], is_fused)
    columns, coordinates = _positions(width, size[2], is_fused)
    weights = kernel_values(claim.spec, (columns - coordinates[:, None]).ravel()).reshape(columns.shape)
    weights = np.where((columns >= 0) & (columns < height), weights, 0)
    total = weights.sum(axis=1, keepdims=True)

    image = claim.layout.unpack(claim.source)
    finite = np.nan_to_num(image, posinf=0, neginf=0)
    planes = apply_taps(finite, [2, 3], claim.taps[1:])[:, slices.clip(0, depth - 1)]
    values = np.einsum("ndkhwc,wk->ndhwc", planes, weights) / total

    # A weight is off by a few epsilons of its coordinate, and dividing by a small total magnifies that.
    gain = (1 + np.abs(weights).sum(axis=1, keepdims=True) / np.abs(total)) / np.minimum(np.abs(total), 1)
    peak = np.abs(finite).max(axis=(1, 2, 3), keepdims=True)
    slack = np.where(total == 0, 0, 16 * FLOAT32_EPS * (height + width + 16) * gain * peak)

    pack, output = claim.layout.pack, claim.layout.unpack(claim.output)
    # Float32 may make 0 of a tiny total, and a zero weight carries NaN or infinity.
    may_be_non_finite = (np.abs(total) < 16 * FLOAT32_EPS) | claim.layout.unpack(claim.reach([2, 1, 1]))
    unknown = may_be_non_finite & ~np.isfinite(output)
    if output.dtype.kind != "f":  # NaN may become any integer
        unknown = unknown | (total == 0)
    if unknown[:, :, :, total[:, 0] == 0].all():
        result = claim.resized_to(pack(np.where(total == 0, 0, values)))
        result = result.ignoring(pack(unknown))
        yield result.allowing(pack(np.broadcast_to(slack, values.shape)))


def input_dtype_kept(claim: Any) -> Iterator[Any]:
    """The result has the input's dtype."""
    yield claim.returning(claim.case.dtype)
