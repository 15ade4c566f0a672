"""Asks an ONNX model what it takes. Like an adapter, it runs in a worker."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import numpy as np
import onnx
import onnxruntime

# The usual factors give this length a whole number.
SHORT, LONG = 64, 5040


def dtype_of(argument: Any) -> str:
    name: str = argument.type[len("tensor(") : -1]
    return {"float": "float32", "double": "float64"}.get(name, name)


def describe(layout: str, model: str, **_: Any) -> dict[str, Any]:
    """Return the keys of the model's `supports` table, or else an "error" that says why it cannot be run."""
    try:
        return supports_of(model, layout)
    except Exception as error:
        return {"error": str(error)}


def supports_of(model: str, layout: str) -> dict[str, Any]:
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    image, *others = session.get_inputs()
    out_dtype = dtype_of(session.get_outputs()[0])
    if len(others) > 1:
        raise RuntimeError(
            f"it has {len(others) + 1} inputs, but may have only an image and its sizes or scales."
        )
    if image.shape and len(image.shape) != len(layout):
        raise RuntimeError(f"its input has shape {image.shape}, which is not {layout}. Pass --layout.")
    spatial = [letter for letter in layout if letter in "DHW"]
    scales, sizes = constants_of(onnx.load(model).graph, layout) if not others else ({}, {})
    fixed = {letter: sizes[letter] for letter in "NC" if letter in sizes}
    fixed.update({letter: n for letter, n in zip(layout, image.shape) if isinstance(n, int)})
    found: dict[str, Any] = {
        "dtypes": dtype_of(image),
        "fixed_out_dtype": out_dtype if out_dtype != dtype_of(image) else None,
        "fixed_batch": fixed.get("N"),
        "channels": fixed.get("C"),
        "fixed_input": [fixed.get(letter, 0) for letter in spatial] if set(spatial) & set(fixed) else None,
    }

    def resized(letter: str, length: int) -> tuple[int, int]:
        """Return that axis's length before and after, with the others short."""
        lengths = {**dict.fromkeys(spatial, SHORT), letter: length, **fixed}
        x = np.zeros([lengths.get(each, 1) for each in layout], dtype_of(image))
        return lengths[letter], session.run(None, {image.name: x})[0].shape[layout.index(letter)]

    if others:
        found["scale"] = "int" not in others[0].type
    else:
        short, long = ([resized(letter, length) for letter in spatial] for length in (SHORT, LONG))
        found.update(own_target([scales.get(letter, 1) for letter in spatial], short, long))
    return {key: value for key, value in found.items() if value}


def own_target(stated: list[float], short: list[Any], long: list[Any]) -> dict[str, Any]:
    """Return the scale that the graph states, if the results bear it out, or else what they show."""
    scale = list(map(simplest, stated))
    if all(math.floor(n * s) == m for pairs in (short, long) for (n, m), s in zip(pairs, scale)):
        return {"fixed_scale": scale, "scale": True}
    if [m for _, m in short] == [m for _, m in long]:
        return {"fixed_size": [m for _, m in long]}
    return {"fixed_scale": [m / n for n, m in long], "scale": True}


def simplest(factor: float) -> float:
    """Return what was meant by a float32, such as 1/3 or 0.33."""
    fractions = (Fraction(factor).limit_denominator(10**digits) for digits in range(1, 16))
    return float(next((each for each in fractions if np.float32(float(each)) == factor), factor))


def constants_of(graph: Any, layout: str) -> tuple[dict[str, float], dict[str, int]]:
    """Return the scales and the sizes of its one resize, by axis letter, where they are constants."""
    resizes = [node for node in graph.node if node.op_type in ("Resize", "Upsample")]
    if len(resizes) != 1:
        return {}, {}
    tensors = {each.name: each for each in graph.initializer}
    tensors.update({n.output[0]: n.attribute[0].t for n in graph.node if n.op_type == "Constant"})
    if any(node.op_type == "Transpose" for node in graph.node):
        layout = "NC" + layout.replace("N", "").replace("C", "")
    attributes = {each.name: onnx.helper.get_attribute_value(each) for each in resizes[0].attribute}
    letters = [layout[axis] for axis in attributes.get("axes", range(len(layout)))]
    # Before opset 11, the scales come second and there are no sizes.
    names = [*resizes[0].input[1:], ""] if len(resizes[0].input) < 3 else [*resizes[0].input[2:], ""]
    scales: list[float]
    sizes: list[int]
    scales, sizes = (
        onnx.numpy_helper.to_array(tensors[name]).tolist() if name in tensors and tensors[name].dims else []
        for name in [*names, ""][:2]
    )
    return dict(zip(letters, scales or attributes.get("scales", []))), dict(zip(letters, sizes))
