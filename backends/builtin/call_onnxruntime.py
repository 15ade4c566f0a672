"""Calls ONNX Runtime on a model of one node, whose shapes are left open so that one session serves all."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, Callable

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper, shape_inference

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
    node = helper.make_node(
        "Resize", [name * (name in given) for name in RESIZE_INPUTS], ["y"], **dict(attributes)
    )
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


@lru_cache(maxsize=None)
def grid_session(dtype: Any, align_corners: bool) -> Any:
    node = helper.make_node("AffineGrid", ["theta", "size"], ["y"], align_corners=int(align_corners))
    model = model_of([node], [declared("theta", dtype), declared("size", np.int64)], declared("y", dtype), 20)
    return start(model.SerializeToString(), 1)


def affine_grid(theta: Any, size: tuple[int, ...], align_corners: bool, **_: Any) -> Any:
    inputs = {"theta": theta, "size": np.array([len(theta), 1, *size])}
    return grid_session(theta.dtype, align_corners).run(None, inputs)[0]


def infer(shape: Any, size: Any, dtype: str | None, layout: str, mode: str, **_: Any) -> Any:
    """By ONNX's own shape inference. Sizes that are not numbers are the shape of a second input."""
    axes, inputs = spatial_axes(layout), [declared("x", dtype, shape)]
    if all(isinstance(length, (int, float)) for length in size):
        sizes = helper.make_node("Constant", [], ["sizes"], value=numpy_helper.from_array(np.array(size)))
    else:
        sizes = helper.make_node("Shape", ["like"], ["sizes"])
        inputs.append(declared("like", "float32", size))
    nodes = [sizes, helper.make_node("Resize", ["x", "", "", "sizes"], ["y"], mode=mode, axes=axes)]
    model = model_of(nodes, inputs, helper.make_empty_tensor_value_info("y"), 19)
    y = shape_inference.infer_shapes(model, True, True, True).graph.output[0].type.tensor_type
    lengths = [each.dim_param or each.dim_value if each.WhichOneof("value") else None for each in y.shape.dim]
    lengths = [None if str(each).startswith("unk__") else each for each in lengths]
    return tuple(lengths) if y.HasField("shape") else None, helper.tensor_dtype_to_np_dtype(y.elem_type).name


model_session = lru_cache(maxsize=None)(start)


def factor_for(n: int, m: int) -> Any:
    """m / n, or the next float32 if that would give an output one short."""
    factor = np.float32(m / n)
    return factor if np.float32(n) * factor >= m else np.nextafter(factor, np.float32(np.inf))


def run_model(
    array: Any,
    size: tuple[int, ...],
    layout: str,
    model: str,
    target_axes: dict[str, list[int]],
    scale: tuple[float, ...] | None = None,
    threads: int = 1,
    timed: Callable[[Callable[[], Any]], Any] = lambda call: call(),
    **_: Any,
) -> Any:
    """A user's model. Its first input is the image, and any second has sizes or scales for `target_axes`."""
    session = model_session(model, threads)
    image, *others = session.get_inputs()
    inputs = {image.name: array}
    for other in others:
        values: Any = size
        rest = array.shape
        if "int" not in other.type:
            source = [array.shape[axis] for axis in spatial_axes(layout)]
            values, rest = scale or list(map(factor_for, source, size)), (1,) * array.ndim
        listed = [per_axis(values, rest, layout)[axis] for axis in target_axes[layout]]
        inputs[other.name] = np.array(listed, other.type[len("tensor(") : -1].replace("float", "float32"))
    return timed(lambda: session.run(None, inputs))[0]


def run_node(array: Any, size: Any, node: dict[str, Any], **_: Any) -> Any:
    """One node of a network, alone, with its own opset, attributes and constants."""
    attributes, has_roi = dict(node["attributes"]), node["operator"] == "Resize" and node["opset"] >= 11
    names: tuple[str, ...] = ("roi", "scales", "sizes") if has_roi else ("scales",)
    if node["opset"] < 9:
        attributes["scales"], names = list(node["scales"]), ()
    constants = [
        numpy_helper.from_array(np.array(node[name] or [], "int64" if name == "sizes" else "float32"), name)
        for name in names
        if node[name] or (node["opset"] < 13 and name != "sizes")
    ]
    given = [each.name for each in constants]
    inputs = [name if name in given else "" for name in names]
    operator = helper.make_node(node["operator"], ["x", *inputs], ["y"], **attributes)
    model = model_of(
        [operator], [declared("x", array.dtype, array.shape)], declared("y", array.dtype), node["opset"]
    )
    model.graph.initializer.extend(constants)
    return start(model.SerializeToString(), 1).run(None, {"x": array})[0]
