"""Calls `tf.image.resize`, or its namesake from TensorFlow 1."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, Callable

import tensorflow as tf


@lru_cache(maxsize=None)
def use_threads(count: int) -> None:
    """TensorFlow refuses another count once it has run anything."""
    tf.config.threading.set_intra_op_parallelism_threads(count)


def resize(
    array: Any,
    size: tuple[int, ...],
    legacy: bool = False,
    out_dtype: str | None = None,
    threads: int = 1,
    timed: Callable[[Callable[[], Any]], Any] = lambda call: call(),
    **options: Any,
) -> Any:
    """There is no choice of `out_dtype`: every method but nearest gives float32."""
    use_threads(threads)
    with tf.device("CPU"):
        tensor, function = tf.constant(array), tf.compat.v1.image.resize if legacy else tf.image.resize
        return timed(lambda: function(tensor, size, **options)).numpy()
