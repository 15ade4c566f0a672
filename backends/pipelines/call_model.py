"""Calls an ONNX model whose one input is an image, in whichever layout and dtype it declares."""

from __future__ import annotations

from functools import cache
from typing import Any

import onnxruntime

# A model that does only these things to its image, and keeps its layout, is a plain resize.
RESIZE_ONLY = {"Resize", "Upsample", "Identity", "Cast", "Round", "Clip", "Transpose"}


@cache
def session_of(model: str) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def layout_of(model: str) -> str:
    """Return the layout of the model's input. Where its shape does not tell, the channels are last."""
    image, *others = session_of(model).get_inputs()
    if others:
        raise RuntimeError(f"it has {len(others) + 1} inputs, but a pipeline takes only an image.")
    shape = image.shape or [None] * 3
    is_open = [not isinstance(length, int) for length in shape]
    if len(shape) in (3, 4) and (len(shape) == 3 or is_open[0] or shape[0] == 1):
        if shape[-1] == 3 or (is_open[-1] and shape[-3] != 3):
            return "NHWC"[-len(shape) :]
        if shape[-3] == 3:
            return "NCHW"[-len(shape) :]
    raise RuntimeError(f"its input has shape {shape}, which is not that of one RGB image.")


def preprocess(image: Any, model: str) -> Any:
    """A model that takes floats gets the same values of 0 to 255."""
    session, layout = session_of(model), layout_of(model)
    argument = session.get_inputs()[0]
    dtype = {"tensor(float)": "float32", "tensor(double)": "float64"}.get(argument.type, argument.type[7:-1])
    array = image.transpose(["HWC".index(axis) for axis in layout[-3:]]).astype(dtype, order="C")
    outputs = session.run(None, {argument.name: array[None] if len(layout) == 4 else array})
    return {each.name: value for each, value in zip(session.get_outputs(), outputs)}


def describe(model: str) -> dict[str, Any]:
    """Say which lengths of its input are fixed, with 0 for the others, or why it cannot be a pipeline."""
    try:
        lengths = dict(zip(layout_of(model), session_of(model).get_inputs()[0].shape))
    except Exception as error:
        return {"error": str(error)}
    fixed = [lengths[axis] if isinstance(lengths.get(axis), int) else 0 for axis in "HW"]
    return {"fixed": fixed, "does_more": does_more_than_resize(model)}


def does_more_than_resize(model: str) -> bool:
    """Whether it changes the layout, keeps the aspect ratio, or does anything else to its image."""
    import onnx

    graph = onnx.load(model, load_external_data=False).graph
    images, transposes = {session_of(model).get_inputs()[0].name}, 0
    for node in graph.node:
        if node.op_type == "Shape" or images.isdisjoint(node.input):
            continue
        keeps_aspect = any(each.s in (b"not_larger", b"not_smaller") for each in node.attribute)
        if node.op_type not in RESIZE_ONLY or keeps_aspect:
            return True
        images.update(node.output)
        transposes += node.op_type == "Transpose"
    return transposes % 2 == 1
