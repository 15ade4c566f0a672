"""The public `resize` and `oracle`, which take a Spec or the name of a profile."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .reference import Scale, Size, Spec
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
