"""Calls `skimage.transform.resize`."""

from __future__ import annotations

from typing import Any

from skimage import transform


def resize(
    array: Any,
    size: tuple[int, ...],
    out_dtype: str | None = None,
    timed: Any = lambda call: call(),
    **options: Any,
) -> Any:
    """There is no choice of `out_dtype`. Integers keep their range, where the default would divide by it."""
    return timed(lambda: transform.resize(array, size, preserve_range=True, **options))
