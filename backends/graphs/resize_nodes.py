"""Finding a model's resizes, with their shapes and constants, as plain data."""

from __future__ import annotations

from typing import Any

from .model_files import load_without_weights
from .tracing import STANDARD, Tensor, Trace, Visit, attributes_of, declared, inputs_of

RESIZES = ("Resize", "Upsample")
# These sample an image at coordinates too. Another domain's operator counts if its name has one of them.
SAMPLERS = ("GridSample", "RoiAlign", "RoiPool", "DeformConv", "CropAndResize", "Interpolate", *RESIZES)
OLDEST_OPSET = 7
CHANNELS_OF_A_PICTURE = 3


def is_resize(visit: Visit) -> bool:
    return visit.node.op_type in RESIZES and visit.node.domain in STANDARD and visit.opset >= OLDEST_OPSET


def described(visit: Visit) -> dict[str, Any]:
    """Return the fields of a `meaning.Node`. An input that is given, but not known, is named in "open"."""
    node, attributes = visit.node, attributes_of(visit.node)
    has_roi = node.op_type == "Resize" and visit.opset >= 11
    image, *others = visit.inputs
    found = {"scales": attributes.pop("scales", None), "open": []}
    for name, tensor in zip(("roi", "scales", "sizes") if has_roi else ("scales",), others):
        if tensor is None or tensor.shape == (0,):  # before opset 13, an empty tensor stands for none
            continue
        if tensor.values is None:
            found["open"].append(name)
        else:
            found[name] = tensor.values.tolist()
    image = image or Tensor()
    lengths = (each.shape[0] for each in others[has_roi:] if each and each.shape and each.shape[0])
    rank = None if "axes" in attributes else next(lengths, len(found["scales"] or ()))
    return {
        **found,
        "name": visit.path,
        "operator": node.op_type,
        "opset": visit.opset,
        "attributes": attributes,
        "dtype": image.dtype,
        "shape": image.shape if image.shape is not None else [None] * (rank or 0),
    }


def find(model: str, shapes: dict[str, list[int]], sweep: list[list[int]], **_: Any) -> dict[str, Any]:
    """Return the fields of a `meaning.Survey`, or else an "error"."""
    try:
        return _survey(model, shapes, sweep)
    except Exception as error:
        return {"error": str(error)}


def _survey(path: str, shapes: dict[str, list[int]], sweep: list[list[int]]) -> dict[str, Any]:
    model = load_without_weights(path)
    inputs = inputs_of(model)
    _check_names(inputs, shapes)
    trials: list[tuple[dict[str, Tensor], Trace]] = []
    for lengths in sweep:
        given = {each.name: _shaped(each, shapes, lengths) for each in inputs}
        if all(given != other for other, _ in trials):
            trials.append((given, Trace(model, path, given)))
    # A network may take only some sizes, such as multiples of its stride.
    fewest = min(len(trace.conflicts) for _, trace in trials)
    trials = [(given, trace) for given, trace in trials if len(trace.conflicts) == fewest]
    samplers = (each for each in trials[0][1].visits if not is_resize(each))
    return {
        "passes": [
            {
                "inputs": {name: each.shape for name, each in given.items()},
                "nodes": [described(each) for each in trace.visits if is_resize(each)],
                "conflicts": trace.conflicts[:3],
            }
            for given, trace in trials
        ],
        "samplers": [
            (each.path, each.node.op_type)
            for each in samplers
            if any(name.lower() in each.node.op_type.lower() for name in SAMPLERS)
        ],
    }


def _check_names(inputs: list[Any], shapes: dict[str, list[int]]) -> None:
    ranks = {each.name: declared(each.type).shape for each in inputs}
    symbols = {dim.dim_param for each in inputs for dim in each.type.tensor_type.shape.dim} - {""}
    for name, lengths in shapes.items():
        if name in symbols and len(lengths) == 1:
            continue
        if not name and len(inputs) == 1:
            name = inputs[0].name
        if name not in ranks:
            known = f"its inputs are {', '.join(ranks)}"
            known += f", and its named lengths {', '.join(sorted(symbols))}" if symbols else ""
            raise ValueError(f"--shape {name or 'needs a name here'}: {known}.")
        fixed = ranks[name]
        if fixed is not None and (
            len(fixed) != len(lengths) or any(a not in (None, b) for a, b in zip(fixed, lengths))
        ):
            stated = "x".join(str(each or "?") for each in fixed)
            raise ValueError(f"--shape: the input {name} is {stated}, not {'x'.join(map(str, lengths))}.")


def _shaped(argument: Any, shapes: dict[str, list[int]], sweep: list[int]) -> Tensor:
    """Give an input a whole shape: as it was asked for, or else with the sweep's lengths where it is open."""
    tensor = declared(argument.type)
    if asked := shapes.get(argument.name) or shapes.get(""):
        return tensor._replace(shape=tuple(asked))
    if tensor.shape is None:
        return tensor
    dims = argument.type.tensor_type.shape.dim
    lengths = [shapes.get(dim.dim_param or "?", [n])[0] for dim, n in zip(dims, tensor.shape)]
    if len(lengths) >= 4 and lengths[0] is None:
        lengths[0] = 1
    if len(lengths) >= 4 and all(length is None for length in tensor.shape[1:]):
        lengths[1] = lengths[1] or CHANNELS_OF_A_PICTURE
    remaining = list(sweep)
    for axis in reversed(range(len(lengths))):
        if lengths[axis] is None:
            lengths[axis] = remaining.pop() if remaining else 1 if axis == 0 else sweep[0] // 8
    return tensor._replace(shape=tuple(lengths))
