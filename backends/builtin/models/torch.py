"""What torch computes where it has a known defect."""

from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np
from resizecheck.backends import bfloat16

FLOAT16_EPS = 2.0**-10
# The spacing of float16's subnormal numbers.
FLOAT16_STEP = 2.0**-24
# A smaller output is left to one thread, and the declared environments have no more than two.
LEAST_SHARED_OUTPUT = 32768
MOST_THREADS = 2


def first_row_repeated(claim: Any) -> Iterator[Any]:
    """Every row is what the first should be. Where threads share the rows, each repeats its own first."""
    case, axis = claim.case, claim.layout.spatial[0]
    first_row = claim.output.take([0], axis)
    if np.array_equal(claim.output, np.broadcast_to(first_row, claim.output.shape), equal_nan=True):
        scale = case.scale or tuple(m / n for n, m in zip(case.source, case.size, strict=True))
        yield claim.with_case(size=(1, 1), scale=scale).but(output=first_row)
    elif claim.output.size > LEAST_SHARED_OUTPUT:
        repeats = np.diff(claim.output.astype(np.float64), axis=axis, prepend=np.nan) == 0
        if (~repeats).sum(axis).max() <= MOST_THREADS:
            yield claim.ignoring(repeats)


def whole_factors(claim: Any) -> Iterator[Any]:
    """The factor is 1 on an axis whose length stays, and 2 on one whose length doubles."""
    case = claim.case
    axes = zip(case.source, case.size, case.scale, strict=True)
    yield claim.with_case(scale=tuple(m / n if m in (n, 2 * n) else factor for n, m, factor in axes))


def _cells(claim: Any) -> tuple[Any, list[Any]]:
    """Each cell's pixels in the order in which they are added, padded with zeros, and its lengths."""
    image, lengths = claim.layout.unpack(claim.source), []
    rank = len(claim.case.size)
    image = np.moveaxis(image, -1, 1)
    for position, (n, m) in enumerate(zip(claim.case.source, claim.case.size, strict=True)):
        start, stop = np.arange(m) * n // m, -(-np.arange(1, m + 1) * n // m)
        pixels = start[:, None] + np.arange((stop - start).max())
        taken = np.moveaxis(image, 2, -1)[..., pixels.clip(max=n - 1)]
        image = np.where(pixels < stop[:, None], taken, 0)
        lengths.append((stop - start).reshape(-1, *[1] * (rank - 1 - position)))
    outputs, within = range(2, image.ndim, 2), range(3, image.ndim, 2)
    cells = image.transpose(0, 1, *outputs, *within)
    return cells.reshape(*cells.shape[: 2 + rank], -1), lengths


def summed_in_float16(claim: Any) -> Iterator[Any]:
    """A cell's pixels are added one by one in float16, and the sum is divided by each of its lengths."""
    cells, lengths = _cells(claim)
    mean = cells.cumsum(axis=-1, dtype=np.float16)[..., -1].astype(np.float64)
    for each in lengths:
        mean = mean / each.astype(np.float16)
    # The result of each division may be rounded to float16.
    slack = len(lengths) * (np.abs(np.nan_to_num(mean)) * FLOAT16_EPS + FLOAT16_STEP)
    yield claim.equal_to(*(claim.layout.pack(np.moveaxis(each, 1, -1)) for each in (mean, slack)))


def share_in_16_bits(claim: Any) -> Iterator[Any]:
    """The sum is multiplied by 1/count, where the count and that share are rounded to the tensor's type."""
    count = np.asarray(prod(_cells(claim)[1]), np.float64)[None, ..., None]
    share = bfloat16.rounded(1 / bfloat16.rounded(count, claim.case.dtype), claim.case.dtype)
    expected = claim.layout.unpack(claim.expected)
    yield claim.allowing(claim.layout.pack(np.abs(expected * (count * share - 1)))).without_laws()
