"""Calls `jax.image.resize`, which compiles for each pair of shapes."""

from __future__ import annotations

from typing import Any, Callable

import jax
import numpy as np

# JAX keeps about 4 MB for each program that it has compiled.
MOST_COMPILED = 50
compiled: set[Any] = set()


def shape_with(size: Any, array: Any, layout: str) -> tuple[int, ...]:
    axes = [axis for axis, letter in enumerate(layout) if letter in "DHW"]
    shape = (*array.shape[: axes[0]], *size, *array.shape[axes[-1] + 1 :])
    compiled.add((array.shape, shape))
    if len(compiled) > MOST_COMPILED:
        jax.clear_caches()
        compiled.clear()
    return shape


def resize(
    array: Any,
    size: tuple[int, ...],
    layout: str,
    out_dtype: str | None = None,
    timed: Callable[[Callable[[], Any]], Any] = lambda call: call(),
    **options: Any,
) -> Any:
    """There is no choice of `out_dtype`: every method but nearest turns integers into float32."""
    x, shape = jax.numpy.array(array), shape_with(size, array, layout)
    return np.asarray(timed(lambda: jax.image.resize(x, shape, **options).block_until_ready()))


def gradient(array: Any, size: tuple[int, ...], layout: str, **options: Any) -> Any:
    x = np.zeros(shape_with(size, array, layout), array.dtype)
    backward = jax.vjp(lambda x: jax.image.resize(x, array.shape, **options), x)[1]
    return np.asarray(backward(jax.numpy.array(array))[0])
