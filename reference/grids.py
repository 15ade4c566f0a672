"""Affine sampling grids: for each output position, the source coordinates that a matrix sends it to."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .checks import MAX_AXIS_LENGTH, check_value_count, concrete, spatial_sizes, usable_length
from .errors import InputError, unknown
from .layout import Layout, parse_layout
from .shapes import Dimension, Inferred, Shape, Size, SymbolicSize, Tensor, described

# C is the axis that holds a position's coordinates.
GRID_LAYOUTS = ("NHWC", "NCHW", "NDHWC", "NCDHW")


def affine_grid(
    theta: ArrayLike, size: Size, *, align_corners: bool = False, layout: str | None = None
) -> NDArray[Any]:
    """Apply each matrix of `theta`, (N, 2, 3) or (N, 3, 4), to a grid of `size` that spans -1 to 1.

    Coordinates come in the order x, y, z, on the layout's C axis, which by default is the last.
    They are computed in float64 and returned in theta's dtype.
    """
    if align_corners not in (True, False):
        raise InputError(f"align_corners must be true or false, not {align_corners!r}.")
    matrices = np.asarray(theta)
    inferred, parsed = _infer(matrices, size, None, layout)
    grid = np.empty(concrete(inferred.shape, size), inferred.dtype)
    points = grid.transpose(parsed.canonical_order)
    rank = len(parsed.spatial)
    positions = np.ix_(*[_positions(length, align_corners) for length in points.shape[1:-1]])
    for row in range(rank):
        *factors, total = matrices[:, row].astype(np.float64).T.reshape(rank + 1, len(grid), *[1] * rank)
        for factor, along in zip(factors, reversed(positions), strict=True):
            total = total + factor * along
        points[..., row] = total
    return grid


def infer_affine_grid(
    theta: Tensor | Sequence[Dimension] | None,
    size: SymbolicSize,
    *,
    dtype: DTypeLike | None = None,
    layout: str | None = None,
) -> Inferred:
    """Infer the shape and dtype of `affine_grid`. Theta is a tensor, a shape, or None if unknown."""
    return _infer(theta, size, dtype, layout)[0]


def _infer(theta: object, size: object, dtype: DTypeLike | None, text: str | None) -> tuple[Inferred, Layout]:
    shape, known_dtype = described(theta, dtype)
    if known_dtype is not None and known_dtype.kind != "f":
        raise TypeError(f"theta must be of floats, not {known_dtype}.")
    if shape is None:
        shape = (None, None, None)
    if len(shape) != 3:
        raise InputError(f"theta needs a shape of (N, 2, 3) or (N, 3, 4), not {shape}.")
    if size is None:
        raise TypeError("size must be whole numbers, not None.")
    if text is None and tuple(shape[1:]) in ((3, 3), (4, 4)):
        raise InputError(
            f"theta needs a shape of (N, 2, 3) or (N, 3, 4), not {shape}. Leave out the last row."
        )
    layout = parse_layout(_default_layout(shape, size) if text is None else text)
    if layout.name not in GRID_LAYOUTS:
        raise unknown("grid layout", text, GRID_LAYOUTS)
    rank = len(layout.spatial)
    if any(isinstance(n, int) and n != due for n, due in zip(shape[1:], (rank, rank + 1), strict=True)):
        raise InputError(f"layout {layout} needs a theta of shape (N, {rank}, {rank + 1}), not {shape}.")
    if isinstance(size, Sequence) and len(size) == rank + 2 and not isinstance(size, str):
        names = ", ".join(layout.spatial_names)
        raise InputError(f"layout {layout} needs a size of ({names}), without N and C, not {tuple(size)}.")
    sizes = spatial_sizes(size, layout)
    if not all(map(usable_length, sizes)):
        raise InputError(f"cannot make a grid of size {sizes}: lengths run from 1 to {MAX_AXIS_LENGTH:,}.")
    result = (shape[0], *sizes, rank) if layout.channel_axis == rank + 1 else (shape[0], rank, *sizes)
    check_value_count(result)
    return Inferred(result, known_dtype), layout


def _default_layout(theta: Shape, size: object) -> str:
    """Theta's shape says whether the grid is a volume. Failing that, the size does."""
    if isinstance(theta[1], int) or isinstance(theta[2], int):
        return "NDHWC" if theta[1] == 3 or theta[2] == 4 else "NHWC"
    return "NDHWC" if np.shape(np.array(size, object)) == (3,) else "NHWC"


def _positions(length: int, align_corners: bool) -> NDArray[np.float64]:
    """Pixel centres. The outer ones lie at -1 and 1 if corners are aligned, and otherwise their edges do."""
    return np.arange(1 - length, length, 2, dtype=np.float64) / max(length - align_corners, 1)
