"""Calls ONNX Runtime on a model of one node, whose shapes are left open so that one session serves all."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, Callable

import numpy as np
import onnxruntime
from onnx import helper

RESIZE_INPUTS = ("x", "roi", "scales", "sizes")


def start(model: str | bytes, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def declared(name: str, dtype: Any, shape: Any = None) -> Any:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)


def model_of(nodes: list[Any], inputs: list[Any], output: Any, opset: int) -> Any:
    graph = helper.make_graph(nodes, "graph", inputs, [output])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=9)


@lru_cache(maxsize=256)
def resize_session(dtypes: tuple[Any, ...], attributes: tuple[Any, ...], threads: int) -> Any:
    given = dict(dtypes)
    node = helper.make_node("Resize", [name * (name in given) for name in RESIZE_INPUTS], ["y"], **dict(attributes))
    model = model_of([node], [declared(*each) for each in dtypes], declared("y", given["x"]), 19)
    return start(model.SerializeToString(), threads)


def spatial_axes(layout: str) -> list[int]:
    return [axis for axis, letter in enumerate(layout) if letter in "DHW"]


def per_axis(values: Any, others: Any, layout: str) -> list[Any]:
    """`others`, with `values` in place of the entries for the spatial axes."""
    axes = spatial_axes(layout)
    return [*others[: axes[0]], *values, *others[axes[-1] + 1 :]]


def resize(
    array: Any,
    size: tuple[int, ...],
    layout: str,
    scale: tuple[float, ...] | None = None,
    roi: list[float] | None = None,
    fit: str | None = None,
    name_axes: bool = False,
    also_scales: bool = False,
    threads: int = 1,
    timed: Callable[[Callable[[], Any]], Any] = lambda call: call(),
    **attributes: Any,
) -> Any:
    """With `name_axes`, the `axes` attribute lists the spatial axes, last first."""
    if name_axes or fit:
        attributes.update(axes=tuple(spatial_axes(layout)[::-1]), keep_aspect_ratio_policy=fit or "stretch")

    def listed(values: Any, others: Any) -> list[Any]:
        return list(values[::-1]) if "axes" in attributes else per_axis(values, others, layout)

    inputs, rank = {"x": array}, array.ndim
    if roi:
        bounds = listed(roi[: len(size)], [0] * rank) + listed(roi[len(size) :], [1] * rank)
        inputs["roi"] = np.array(bounds, np.float32)
    if scale or also_scales:
        inputs["scales"] = np.array(listed(scale or [2] * len(size), [1] * rank), np.float32)
    if not scale:
        inputs["sizes"] = np.array(listed(size, array.shape))
    dtypes = tuple((name, each.dtype) for name, each in inputs.items())
    session = resize_session(dtypes, tuple(attributes.items()), threads)
    return timed(lambda: session.run(None, inputs))[0]
