"""Asks a model that is one resize what it takes, by tracing it with a few shapes."""

from __future__ import annotations

from typing import Any

import numpy as np
import onnxruntime

from .model_files import load_without_weights
from .resize_nodes import described, is_resize
from .tracing import Trace, declared, inputs_of, tensor_of

# No two axes are alike in any of these, and the usual factors give the last one's lengths whole numbers.
PROBES = (
    {"N": 2, "C": 3, "D": 37, "H": 67, "W": 101},
    {"N": 5, "C": 4, "D": 113, "H": 331, "W": 157},
    {"N": 2, "C": 3, "D": 151_200, "H": 252_000, "W": 504_000},
)
# A second input is given these, so that it can be seen which of its numbers goes to which axis.
MARKS = (7, 11, 13, 17, 19)


def describe(layout: str, model: str, **_: Any) -> dict[str, Any]:
    """Return the fields of a `models.Description`, or else an "error" that says why it cannot be run."""
    try:
        return _description(model, layout)
    except Exception as error:
        return {"error": str(error)}


def _description(path: str, layout: str) -> dict[str, Any]:
    model = load_without_weights(path)
    onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    image, *others = inputs_of(model)
    if len(others) > 1:
        raise ValueError(
            f"it has {len(others) + 1} inputs, but may have only an image and its sizes or scales."
        )
    stated = declared(image.type)
    fixed = stated.shape if stated.shape is not None else (None,) * len(layout)
    if len(fixed) != len(layout):
        text = "x".join(str(length or "?") for length in fixed)
        raise ValueError(f"its input has shape {text}, which is not {layout}. Pass --layout.")
    given, target = {}, None
    for other in others:
        kind = declared(other.type)
        marks = MARKS[: (kind.shape or (None,))[0] or len(layout)]
        given[other.name] = tensor_of(np.array(marks, kind.dtype))
        target = {"marks": marks, "is_scale": "int" not in kind.dtype}
    probes = []
    for lengths in PROBES:
        shape = tuple(length or lengths[letter] for length, letter in zip(fixed, layout))
        trace = Trace(model, path, {**given, image.name: stated._replace(shape=shape)})
        nodes = [described(each) for each in trace.visits if is_resize(each)]
        probes.append({"shape": shape, "output": trace.outputs[0].shape, "nodes": nodes})
    out_dtype = declared(model.graph.output[0].type).dtype
    return {"dtype": stated.dtype, "out_dtype": out_dtype, "fixed": fixed, "target": target, "probes": probes}
