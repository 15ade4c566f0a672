"""The public `resize`, `oracle` and `infer`, which take a Spec or the name of a profile."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .reference import Dimension, Inferred, Scale, Size, Spec, SymbolicSize, Tensor, shapes
from .reference.resizing import compute


@cache
def _profile_spec(name: str) -> Spec:
    from .backends.catalog import find_spec

    return find_spec(name)


def resize(
    x: ArrayLike,
    size: Size | None = None,
    *,
    scale: Scale | None = None,
    spec: Spec | str,
    layout: str = "HWC",
    out_dtype: DTypeLike | None = None,
    threads: int = 1,
) -> NDArray[Any]:
    """Resize `x` to `size`, or by `scale`, into a new C-contiguous array of its dtype or `out_dtype`.

    `size` follows the order of the layout's spatial axes, so it is (height, width) for "HWC".
    A profile's name stands for its Spec: the result is more exact than that library's, not the same bytes.
    Integers are rounded to nearest and saturated.
    """
    if isinstance(spec, str):
        spec = _profile_spec(spec)
    return compute(x, size, scale, spec, layout, out_dtype, threads)


def oracle(
    x: ArrayLike,
    size: Size | None = None,
    *,
    scale: Scale | None = None,
    spec: Spec | str,
    layout: str = "HWC",
    threads: int = 1,
) -> NDArray[np.float64]:
    """As `resize`, but computed and returned in float64, neither rounded nor clamped."""
    return resize(x, size, scale=scale, spec=spec, layout=layout, out_dtype=np.float64, threads=threads)


def infer(
    x: Tensor | Sequence[Dimension] | None,
    size: SymbolicSize | None = None,
    *,
    dtype: DTypeLike | None = None,
    scale: Scale | None = None,
    spec: Spec | str = shapes.DEFAULT_SPEC,
    layout: str = "HWC",
    out_dtype: DTypeLike | None = None,
) -> Inferred:
    """The shape and dtype that `resize` would return, after the same checks, without any data.

    `x` is a shape, anything with `shape` and `dtype`, or None if even its rank is unknown.
    A dimension, there or in `size`, is a number, a symbol such as "n", or None if it is unknown.
    """
    if isinstance(spec, str):
        spec = _profile_spec(spec)
    return shapes.infer(x, size, dtype=dtype, scale=scale, spec=spec, layout=layout, out_dtype=out_dtype)
