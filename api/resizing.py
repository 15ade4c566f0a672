"""The public `resize`, `oracle` and `infer`, which take a Spec or the name of a profile."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .inputs import check_layout, is_picture, pixels_of, profile_spec, spec_for
from .reference import Dimension, Inferred, Scale, Size, Spec, SymbolicSize, Tensor, shapes
from .reference.resizing import compute


def resize(
    x: ArrayLike,
    size: Size | None = None,
    *,
    scale: Scale | None = None,
    spec: Spec | str,
    layout: str | None = None,
    out_dtype: DTypeLike | None = None,
    threads: int = 1,
    window: Sequence[float] | None = None,
    out: NDArray[Any] | None = None,
) -> NDArray[Any]:
    """Resize `x` to `size`, or by `scale`, into a new C-contiguous array of its dtype or `out_dtype`.

    `size` follows the order of the layout's spatial axes, so it is (height, width) for "HWC".
    A profile's name stands for its Spec: the result is more exact than that library's, not the same bytes.
    Integers are rounded to nearest and saturated. Without a `layout`, `x` must plainly be "HWC" or "HW".
    `window` is the part to resize, in source pixels: (top, left, bottom, right) for "HWC".
    `out` is an array to write the result to, in its own dtype.
    """
    if type(x) is not ndarray:
        check_layout(x, layout)
        if is_picture(x):
            x, spec = pixels_of(x), spec_for(x, spec)
    if isinstance(spec, str):
        spec = profile_spec(spec)
    return compute(x, size, scale, spec, layout, out_dtype, threads, window, out)


def oracle(
    x: ArrayLike,
    size: Size | None = None,
    *,
    scale: Scale | None = None,
    spec: Spec | str,
    layout: str | None = None,
    threads: int = 1,
    window: Sequence[float] | None = None,
) -> NDArray[np.float64]:
    """Resize `x` as `resize` does, but in float64, and neither round nor clamp the result."""
    return resize(
        x, size, scale=scale, spec=spec, layout=layout, out_dtype=np.float64, threads=threads, window=window
    )


def infer(
    x: Tensor | Sequence[Dimension] | None,
    size: SymbolicSize | None = None,
    *,
    dtype: DTypeLike | None = None,
    scale: Scale | None = None,
    spec: Spec | str = shapes.DEFAULT_SPEC,
    layout: str | None = None,
    out_dtype: DTypeLike | None = None,
) -> Inferred:
    """Return the shape and dtype that `resize` would, after the same checks, without any data.

    `x` is a shape, anything with `shape` and `dtype`, or None if even its rank is unknown.
    A dimension, there or in `size`, is a number, a symbol such as "n", or None if it is unknown.
    """
    check_layout(x, layout)
    if is_picture(x):
        spec = spec_for(x, spec)
        x = pixels_of(x)
    elif isinstance(spec, str):
        spec = profile_spec(spec)
    return shapes.infer(x, size, dtype=dtype, scale=scale, spec=spec, layout=layout, out_dtype=out_dtype)
