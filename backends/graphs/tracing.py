"""Following shapes and small constants through a model, without running it.

Exporters compute a resize's sizes from other shapes, so ONNX's inference alone leaves most of them open.
Here each node is inferred in turn, and one whose inputs are all small and known is computed.
"""

from __future__ import annotations

from collections import ChainMap
from math import prod
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper, shape_inference

from .model_files import SMALL_BYTES, values_of

STANDARD = ("", "ai.onnx")
DEEPEST_NESTING = 32
# These give new values each time, however constant their inputs are.
RANDOM = (
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
    "Bernoulli",
    "Multinomial",
)


class Tensor(NamedTuple):
    """What is known of a tensor. A length, the whole shape and the values are None if they are not."""

    element: int = 0
    shape: tuple[int | None, ...] | None = None
    values: Any = None

    @property
    def is_static(self) -> bool:
        return self.shape is not None and None not in self.shape

    @property
    def lengths(self) -> tuple[int, ...]:
        """The lengths that are known."""
        return tuple(length for length in self.shape or () if length is not None)

    @property
    def dtype(self) -> str:
        return str(helper.tensor_dtype_to_np_dtype(self.element).name) if self.element else ""


class Visit(NamedTuple):
    """A node, with its function's attributes filled in, and its inputs. An omitted one is None."""

    path: str
    node: Any
    opset: int
    inputs: list[Tensor | None]


def tensor_of(values: Any) -> Tensor:
    values = np.asarray(values)
    return Tensor(helper.np_dtype_to_tensor_dtype(values.dtype), values.shape, values)


def declared(kind: Any) -> Tensor:
    """Return what a TypeProto says."""
    tensor = kind.tensor_type
    lengths = tuple(
        d.dim_value if d.HasField("dim_value") and d.dim_value >= 0 else None for d in tensor.shape.dim
    )
    return Tensor(tensor.elem_type, lengths if tensor.HasField("shape") else None)


def inputs_of(model: Any) -> list[Any]:
    """Return the inputs that a caller has to give. Old models list their weights among them."""
    weights = {each.name for each in model.graph.initializer}
    return [each for each in model.graph.input if each.name not in weights]


def attributes_of(node: Any) -> dict[str, Any]:
    values = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    return {name: value.decode() if isinstance(value, bytes) else value for name, value in values.items()}


class Trace:
    """One pass over a model, with given inputs. `conflicts` has each node that cannot take its inputs."""

    def __init__(self, model: Any, path: str, given: dict[str, Tensor]) -> None:
        self._path = path
        self._functions = {
            (each.domain, each.name, getattr(each, "overload", "")): each for each in model.functions
        }
        self.visits: list[Visit] = []
        self.conflicts: list[str] = []
        self.outputs = self._graph(model.graph, ChainMap(dict(given)), _versions(model), "", {})

    def _graph(self, graph: Any, scope: Any, opsets: dict[str, int], path: str, bound: Any) -> list[Tensor]:
        for each in graph.initializer:
            scope[each.name] = self._stored(each)
        stated = {each.name: declared(each.type) for each in (*graph.value_info, *graph.output)}
        self._nodes(graph.node, scope, opsets, path, bound, stated)
        return [scope.get(each.name, Tensor()) for each in graph.output]

    def _nodes(
        self, nodes: Any, scope: Any, opsets: dict[str, int], path: str, bound: Any, stated: dict[str, Tensor]
    ) -> None:
        if path.count(" > ") > DEEPEST_NESTING:
            raise ValueError(f"its functions or subgraphs nest over {DEEPEST_NESTING} deep.")
        for number, written in enumerate(nodes):
            node = _with_attributes(written, bound)
            inputs = [scope.get(name, Tensor()) if name else None for name in node.input]
            domain = "" if node.domain in STANDARD else node.domain
            visit = Visit(
                path + (node.name or f"{node.op_type} {number}"), node, opsets.get(domain, 1), inputs
            )
            outputs = self._outputs(visit, scope, opsets, bound)
            for position, name in enumerate(node.output):
                found = outputs[position] if position < len(outputs) else Tensor()
                scope[name] = _completed(found, stated.get(name, Tensor()))

    def _outputs(self, visit: Visit, scope: Any, opsets: dict[str, int], bound: Any) -> list[Tensor]:
        node = visit.node
        if function := self._functions.get((node.domain, node.op_type, getattr(node, "overload", ""))):
            return self._call(visit, function, opsets)
        self.visits.append(visit)
        if any(each.type == each.GRAPH for each in node.attribute):
            return self._subgraphs(visit, scope, opsets, bound)
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            return [self._stored(node.attribute[0].t)]
        inferred = self._inferred(visit)
        return _computed(visit, inferred) or inferred

    def _stored(self, tensor: Any) -> Tensor:
        return Tensor(tensor.data_type, tuple(tensor.dims), values_of(tensor, self._path))

    def _call(self, visit: Visit, function: Any, opsets: dict[str, int]) -> list[Tensor]:
        # An input that the call omits is omitted inside too.
        scope = ChainMap({**dict.fromkeys(function.input), **dict(zip(function.input, visit.inputs))})
        bound = {each.name: each for each in (*function.attribute_proto, *visit.node.attribute)}
        self._nodes(function.node, scope, {**opsets, **_versions(function)}, f"{visit.path} > ", bound, {})
        return [scope.get(name) or Tensor() for name in function.output]

    def _subgraphs(self, visit: Visit, scope: Any, opsets: dict[str, int], bound: Any) -> list[Tensor]:
        """Visit every branch or body. A body is given the shapes of its first round."""
        node, results = visit.node, {}
        attributes = attributes_of(node)
        given = [(each or Tensor())._replace(values=None) for each in visit.inputs]
        if node.op_type == "Scan":
            count = attributes["num_scan_inputs"]
            axes = attributes.get("scan_input_axes", [0] * count)
            given[-count:] = map(_without_axis, given[-count:], axes)
        for name, graph in ((each.name, each.g) for each in node.attribute if each.type == each.GRAPH):
            inner = scope.new_child({each.name: declared(each.type) for each in graph.input})
            if node.op_type in ("Loop", "Scan") and len(given) == len(graph.input):
                inner.update({a.name: _completed(b, inner[a.name]) for a, b in zip(graph.input, given)})
            conflicts = len(self.conflicts)
            results[name] = self._graph(graph, inner, opsets, f"{visit.path} > {name} > ", bound)
            del self.conflicts[conflicts:]  # it may never run
        if node.op_type != "If":
            return []
        then, otherwise = results["then_branch"], results["else_branch"]
        condition = (visit.inputs[0] or Tensor()).values
        if condition is not None:
            return then if condition.all() else otherwise
        return [Tensor(a.element, a.shape if a.shape == b.shape else None) for a, b in zip(then, otherwise)]

    def _inferred(self, visit: Visit) -> list[Tensor]:
        node = visit.node
        domain = "" if node.domain in STANDARD else node.domain
        inputs = {name: each for name, each in zip(node.input, visit.inputs) if each}
        if not onnx.defs.has(node.op_type, domain) or not all(each.element for each in inputs.values()):
            return []
        types = {
            name: helper.make_tensor_type_proto(each.element, each.shape) for name, each in inputs.items()
        }
        data = {name: numpy_helper.from_array(t.values) for name, t in inputs.items() if t.values is not None}
        try:
            schema = onnx.defs.get_schema(node.op_type, visit.opset, domain)
            imports = [helper.make_opsetid(domain, visit.opset)]
            found = shape_inference.infer_node_outputs(schema, _as_called(visit), types, data, None, imports)
        except (shape_inference.InferenceError, onnx.checker.ValidationError, onnx.defs.SchemaError) as error:
            self.conflicts.append(f"{visit.path}: {error}")
            return []
        return [declared(found[name]) if name in found else Tensor() for name in node.output]


def _versions(owner: Any) -> dict[str, int]:
    return {"" if each.domain in STANDARD else each.domain: each.version for each in owner.opset_import}


def _with_attributes(node: Any, bound: dict[str, Any]) -> Any:
    """Replace each reference to an attribute of the enclosing function by its value, if it has one."""
    if not any(each.ref_attr_name for each in node.attribute):
        return node
    filled = helper.make_node(node.op_type, node.input, node.output, node.name, domain=node.domain)
    for attribute in node.attribute:
        if value := bound.get(attribute.ref_attr_name) if attribute.ref_attr_name else attribute:
            filled.attribute.append(value)
            filled.attribute[-1].name = attribute.name
    return filled


def _as_called(visit: Visit) -> Any:
    """Return the node with no name for an input that is omitted."""
    names = [name if tensor else "" for name, tensor in zip(visit.node.input, visit.inputs)]
    node = helper.make_node(visit.node.op_type, names, visit.node.output, domain=visit.node.domain)
    node.attribute.extend(visit.node.attribute)
    return node


def _completed(found: Tensor, stated: Tensor) -> Tensor:
    """Add what the model states of a tensor to what was inferred."""
    shape = found.shape if found.shape is not None else stated.shape
    if found.shape and stated.shape and len(found.shape) == len(stated.shape):
        shape = tuple(b if a is None else a for a, b in zip(found.shape, stated.shape))
    return Tensor(found.element or stated.element, shape, found.values)


def _without_axis(tensor: Tensor, axis: int) -> Tensor:
    if not tensor.shape:
        return tensor
    axis %= len(tensor.shape)
    return tensor._replace(shape=tensor.shape[:axis] + tensor.shape[axis + 1 :])


def _computed(visit: Visit, inferred: list[Tensor]) -> list[Tensor] | None:
    """Compute a node's outputs if they are small, and follow from what is known."""
    node = visit.node
    inputs = {name: each for name, each in zip(node.input, visit.inputs) if each}
    if node.op_type in ("Shape", "Size") and all(each.is_static for each in inputs.values()):
        values = {name: np.broadcast_to(np.float32(0), each.lengths) for name, each in inputs.items()}
    else:
        values = {name: each.values for name, each in inputs.items()}
    is_large = any(each.is_static and prod(each.lengths) > SMALL_BYTES for each in inferred)
    if not inferred or is_large or node.op_type in RANDOM or any(each is None for each in values.values()):
        return None
    from onnx.reference import ReferenceEvaluator  # it is slow to import, and a small model may not need it

    try:
        # Given a bare node, the evaluator would take the newest opset.
        ends = ([*map(helper.make_empty_tensor_value_info, names)] for names in (values, node.output))
        graph = helper.make_graph([_as_called(visit)], "node", *ends)
        evaluator = ReferenceEvaluator(graph, opsets={node.domain: visit.opset})
        return list(map(tensor_of, evaluator.run(None, values)))
    except Exception:  # it lacks some old operators, and their outputs are then just not known
        return None
