"""A model as a backend: what it takes is read from its graph."""

from collections.abc import Sequence
from contextlib import closing
from fractions import Fraction
from math import floor
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from ..reference import parse_layout
from ..reference.errors import InputError
from . import catalog
from .arguments import relatives
from .caller import Caller
from .declaration import DEFAULT_ENVIRONMENT, Backend, Profile
from .graphs.meaning import Node, meant, spec_of
from .supports import Supports
from .typed_files import convert

RUNTIME = "onnxruntime"
RUN_MODEL = ":run_model"
GRAPHS = Path(__file__).parent.resolve() / "graphs"
# A model's own size is seldom small, and every case is as large as it.
CASES_PER_FAMILY_AT_A_FIXED_SIZE = 12
T = TypeVar("T")


class Probe(Struct, frozen=True):
    """A shape of the input, with the output's shape and the resize nodes that follow from it."""

    shape: tuple[int, ...]
    output: tuple[int | None, ...] | None
    nodes: list[Node]


class TargetInput(Struct, frozen=True):
    """A second input, and the numbers that it was given."""

    marks: tuple[int, ...]
    is_scale: bool


class Description(Struct, frozen=True):
    dtype: str
    out_dtype: str
    # The input's lengths, or None where they are open.
    fixed: tuple[int | None, ...]
    target: TargetInput | None
    probes: list[Probe]


def is_model(profile: Profile) -> bool:
    return profile.function.endswith(RUN_MODEL) and "model" in profile.args


def ask_about(caller: Caller, profile: Profile, function: str, kind: type[T], **keywords: Any) -> T:
    """Put a question on the profile's model to a function in `graphs/`."""
    outcome = caller.ask(replace(profile, function=str(GRAPHS / function)), keywords)
    if outcome.answer is None or "error" in outcome.answer:
        reason = outcome.answer["error"] if outcome.answer else outcome.message
        raise InputError(f"{profile.name} will not load: {reason}")
    return convert(outcome.answer, kind, profile.name)


def read_supports_from_models(
    backend: Backend, profiles: tuple[Profile, ...]
) -> tuple[Backend, tuple[Profile, ...]]:
    """Return the backend and profiles with each model's dtype, and whatever it has fixed, in its supports."""
    default = backend.environments[DEFAULT_ENVIRONMENT]
    with closing(Caller(backend, default, None, repeats=False)) as caller:
        profiles = tuple(_described(caller, each) if is_model(each) else each for each in profiles)
    if default.cases_per_family is None and any(_is_one_size(t) for each in profiles for t in each.supports):
        default = replace(default, cases_per_family=CASES_PER_FAMILY_AT_A_FIXED_SIZE)
    return replace(backend, environments=backend.environments | {DEFAULT_ENVIRONMENT: default}), profiles


def _is_one_size(table: Supports) -> bool:
    return bool(table.fixed_size or table.fixed_input)


def _described(caller: Caller, profile: Profile) -> Profile:
    tables, orders, runs_as = [], {}, []
    for table in profile.supports:
        for name in table.layouts:
            if len(parse_layout(name).channel_axes) > 1:
                raise InputError(f"{profile.name}: a model cannot be given the blocked layout {name}.")
            model = ask_about(caller, profile, "describe_model.py:describe", Description, layout=name)
            try:
                keys = {key: value for key, value in _supports_keys(model, name).items() if value}
                specs = [spec_of(node) for node in model.probes[0].nodes]
                orders[name] = _order_of_target(model, name) if model.target else []
            except InputError as error:
                raise InputError(f"{profile.name} cannot be checked as one resize: {error}") from None
            found = convert(keys | {"layouts": name}, Supports, profile.name)
            tables.append(replace(table, layouts=(name,), **{key: getattr(found, key) for key in keys}))
            runs_as += [each.name for spec in specs for each in relatives(catalog.builtin(RUNTIME), spec)]
    args = profile.args | {"target_axes": orders}
    return replace(profile, supports=tuple(tables), args=args, runs_as=tuple(dict.fromkeys(runs_as)))


def _supports_keys(model: Description, layout: str) -> dict[str, Any]:
    spatial, outputs = parse_layout(layout).spatial, [each.output for each in model.probes]
    if any(each is None or None in each or len(each) != len(layout) for each in outputs):
        raise InputError(f"its output's shape does not follow from its inputs, or is not {layout}.")
    fixed = dict(zip(layout, model.fixed, strict=True))
    nodes = model.probes[0].nodes
    keys: dict[str, Any] = {
        "dtypes": model.dtype,
        "fixed_out_dtype": model.out_dtype if model.out_dtype != model.dtype else None,
    }
    if any(fixed_input := [model.fixed[axis] or 0 for axis in spatial]):
        keys["fixed_input"] = fixed_input
    if len(nodes) == 1 and nodes[0].fit:
        if len(nodes[0].axes) != len(spatial):
            raise InputError("it keeps the aspect ratio over all its axes, batch and channels among them.")
        keys |= {"fit": nodes[0].fit, "forms": nodes[0].fit, "scale": True}
    if model.target:
        keys["scale"] = keys.get("scale") or model.target.is_scale
    else:
        # Constant sizes fix the batch and the channels too.
        lengths = dict(zip(layout, zip(*outputs, strict=True), strict=True))
        fixed |= {letter: each[0] for letter, each in lengths.items() if letter in "NC" and len({*each}) == 1}
        keys |= _own_target(model.probes, spatial)
    return keys | {"fixed_batch": fixed.get("N"), "channels": fixed.get("C")}


def _own_target(probes: Sequence[Probe], spatial: Sequence[int]) -> dict[str, Any]:
    """Return the size or the scale that the graph holds. Any rule must fit every probe."""
    sources = [[probe.shape[axis] for axis in spatial] for probe in probes]
    sizes = [[(probe.output or ())[axis] or 0 for axis in spatial] for probe in probes]
    node = probes[0].nodes[0] if len(probes[0].nodes) == 1 else None
    stated = node and all((p.nodes[0].scales, p.nodes[0].sizes) == (node.scales, node.sizes) for p in probes)
    if node and stated and (node.scales or node.fit):
        by_axis = dict(zip(node.axes, node.scales or node.sizes or (), strict=True))
        numbers = [by_axis.get(axis, 1) for axis in _axes_in_node(probes[0], node, spatial)]
        if node.fit:
            return {"fixed_size": numbers}
        scale = list(map(meant, numbers))
        if _is_scaled_by(scale, sources[:-1], sizes[:-1]):  # float32 cannot scale the longest exactly
            return {"fixed_scale": scale, "scale": True}
    if all(size == sizes[0] for size in sizes):
        return {"fixed_size": sizes[0]}
    pairs = zip(sources[-1], sizes[-1], strict=True)
    scale = [float(Fraction(m, n).limit_denominator(1000)) for n, m in pairs]
    if not _is_scaled_by(scale, sources[:-1], sizes[:-1]):
        examples = " and ".join(f"{a} becomes {b}" for a, b in zip(sources[:2], sizes, strict=False))
        raise InputError(f"it has neither one size nor one scale: {examples}.")
    return {"fixed_scale": scale}


def _is_scaled_by(scale: Sequence[float], sources: list[list[int]], sizes: list[list[int]]) -> bool:
    return sizes == [[floor(n * s) for n, s in zip(source, scale, strict=True)] for source in sources]


def _axes_in_node(probe: Probe, node: Node, axes: Sequence[int]) -> list[int]:
    """Find these axes of the input in a node's, by their lengths, since the graph may transpose it."""
    if node.shape == probe.shape:
        return list(axes)
    free = dict(enumerate(node.shape))
    found: list[int] = []
    for axis in reversed(axes):
        place = next((place for place in reversed(free) if free[place] == probe.shape[axis]), None)
        if place is None:
            raise InputError(f"it resizes the shape {list(node.shape)}, given {list(probe.shape)}.")
        found.insert(0, place)
        del free[place]
    return found


def _order_of_target(model: Description, layout: str) -> list[int]:
    """Return the axis of the input that each number of the second input is for."""
    assert model.target
    probe, marks, every = model.probes[0], model.target.marks, range(len(layout))
    if len(probe.nodes) == 1 and (node := probe.nodes[0]).fit:
        spatial = parse_layout(layout).spatial
        by_place = dict(zip(node.axes, node.sizes or (), strict=True))
        places = zip(spatial, _axes_in_node(probe, node, spatial), strict=True)
        effects: dict[float | None, int] = {by_place.get(place): axis for axis, place in places}
    else:
        units = probe.shape if model.target.is_scale else (1,) * len(layout)
        effects = {((probe.output or ())[axis] or 0) / units[axis]: axis for axis in every}
    order = [effects[mark] for mark in marks if mark in effects]
    if len(order) != len(marks) or not {*parse_layout(layout).spatial} <= {*order}:
        raise InputError("its second input is neither the output's sizes nor a factor for each axis.")
    return order
