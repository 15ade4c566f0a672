"""Calling a pipeline, `f(image)`, whose result may have any shape and dtype."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Callable

import numpy as np

from .guards import CallFault
from .messages import PackedArray, Question

# Where a result has several arrays, these name the image.
IMAGE_KEYS = ("pixel_values", "image", "images", "img", "input", "inputs")


def tensor_in(result: Any) -> Any:
    """Return the image in what a pipeline returned, as an array, or None if there is none.

    Of the arrays in a mapping, a tuple or a list, the image is the one with a usual key, or else the largest.
    """
    if isinstance(result, Mapping):
        named = [result[key] for key in IMAGE_KEYS if key in result]
        result = named[:1] or list(result.values())
    if isinstance(result, (tuple, list)):
        arrays = [each for each in map(tensor_in, result) if each is not None]
        return max(arrays, key=lambda each: each.size, default=None)
    if hasattr(result, "detach"):
        result = result.detach().cpu()
        result = result.float() if str(result.dtype).endswith("bfloat16") else result
    if not any(hasattr(result, name) for name in ("__array__", "__array_interface__")):
        return None
    array = np.asarray(result)
    return array if array.ndim >= 2 and array.dtype.kind in "iuf" else None


def preprocessed(function: Callable[..., Any], question: Question, repeats: bool) -> PackedArray:
    """Return the pipeline's result. Each call gets its own copy of the image, which it may change."""
    assert question.image
    shape, dtype, data = question.image

    def call() -> PackedArray:
        result = function(np.frombuffer(data, dtype).reshape(shape).copy(), **question.keywords)
        tensor = tensor_in(result)
        if tensor is None:
            name = type(result).__name__
            raise CallFault("shape", f"it returned {name}, which holds no image", returned=name)
        return PackedArray(tensor.shape, tensor.dtype.str, tensor.tobytes())

    first = call()
    if repeats and call() != first:
        raise CallFault("unrepeatable", "the same call, repeated at once, gave other bytes")
    return first
