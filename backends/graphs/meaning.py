"""What a Resize or Upsample node means, by the ONNX standard."""

from fractions import Fraction
from math import floor
from typing import Any, Literal

import numpy as np
from msgspec import Struct

from ...reference import InputError, Rule, Spec, parse_layout
from ...reference.errors import unknown

Fit = Literal["not-larger", "not-smaller"]
KERNELS: dict[str, Any] = {"nearest": "nearest", "linear": "linear", "bilinear": "linear", "cubic": "cubic"}
FITS: dict[str, Fit | None] = {"stretch": None, "not_larger": "not-larger", "not_smaller": "not-smaller"}
# For each rank, the likeliest first.
LAYOUTS = {
    1: ("W",),
    2: ("HW",),
    3: ("NCW", "CHW", "HWC", "DHW"),
    4: ("NCHW", "NHWC", "CDHW", "DHWC"),
    5: ("NCDHW", "NDHWC"),
}


class Node(Struct, frozen=True):
    """A node, with one shape of its input. `open` names those of its other inputs that are not known."""

    name: str
    operator: str
    opset: int
    attributes: dict[str, Any]
    dtype: str
    shape: tuple[int | None, ...]
    roi: tuple[float, ...] | None = None
    scales: tuple[float, ...] | None = None
    sizes: tuple[int, ...] | None = None
    open: tuple[str, ...] = ()

    @property
    def axes(self) -> list[int]:
        """The axes that its scales, sizes and region are for."""
        rank = len(self.shape)
        return [axis % rank for axis in self.attributes.get("axes", range(rank))]

    @property
    def fit(self) -> Fit | None:
        policy = self.attributes.get("keep_aspect_ratio_policy", "stretch")
        if policy not in FITS:
            raise unknown("keep_aspect_ratio_policy", policy, FITS)
        return FITS[policy] if self.sizes or "sizes" in self.open else None


class Pass(Struct, frozen=True):
    """The nodes as they are for one set of the model's input shapes."""

    inputs: dict[str, tuple[int | None, ...] | None]
    nodes: list[Node]
    # The first few nodes that cannot take their inputs, each with the reason.
    conflicts: list[str]


class Survey(Struct, frozen=True):
    passes: list[Pass]
    # The name and the operator of each other node that samples an image.
    samplers: list[tuple[str, str]]


class Job(Struct, frozen=True):
    """The resize that a node computes at its shapes. `source`, `size` and `scale` are of the spatial axes."""

    spec: Spec
    layout: str
    source: tuple[int, ...]
    size: tuple[int, ...]
    scale: tuple[float, ...] | None


def spec_of(node: Node) -> Spec:
    """Return the node's Spec, but for a crop's region, which depends on the layout."""
    attributes = node.attributes
    mode = attributes.get("mode", "nearest")
    if mode not in KERNELS:
        raise unknown("mode", mode, KERNELS)
    spec = Spec(kernel=KERNELS[mode], filter_unchanged=True, strict_ties=mode == "nearest")
    if node.operator == "Upsample" or node.opset < 11:
        # The standard's own tests of these versions round up where they shrink.
        is_shrunk = mode == "nearest" and min(node.scales or [1]) < 1
        rules = (Rule(when="ratio > 1", nearest_rounding="ceil"),) if is_shrunk else ()
        return spec.changed(coords="asymmetric", nearest_rounding="floor", by_ratio=rules)
    spec = spec.changed(coords=attributes.get("coordinate_transformation_mode", "half_pixel"))
    if spec.crops:
        spec = spec.changed(extrapolation_value=attributes.get("extrapolation_value", 0.0))
    if node.fit:
        spec = spec.changed(size_rounding="round")
    if mode == "nearest":
        return spec.changed(nearest_rounding=attributes.get("nearest_mode", "round_prefer_floor"))
    if mode == "cubic":
        spec = spec.changed(cubic_a=meant(attributes.get("cubic_coeff_a", -0.75)))
    edge = "renormalize" if attributes.get("exclude_outside") else "clamp"
    return spec.changed(antialias=bool(attributes.get("antialias")), edge=edge)


def job_of(node: Node) -> Job:
    """Work out the resize of a node whose shape and target are known."""
    shape = [length or 0 for length in node.shape]
    spec, (size, scale) = spec_of(node), _target(node, shape)
    starts, ends = _region(node) if spec.crops else ([0.0] * len(shape), [1.0] * len(shape))
    touched = {
        axis
        for axis, n in enumerate(shape)
        if size[axis] != n or (scale and scale[axis] != 1) or (starts[axis], ends[axis]) != (0, 1)
    }
    name = next((n for n in LAYOUTS.get(len(shape), ()) if touched <= {*parse_layout(n).spatial}), None)
    if not name:
        raise InputError(
            f"it changes the axes {sorted(touched)} of {len(shape)}, which is no resize of images."
        )
    axes = parse_layout(name).spatial
    if spec.crops:
        spec = spec.changed(roi=tuple(each[axis] for each in (starts, ends) for axis in axes))
    source, size = (tuple(each[axis] for axis in axes) for each in (shape, size))
    return Job(spec, name, source, size, tuple(scale[axis] for axis in axes) if scale else None)


def _target(node: Node, shape: list[int]) -> tuple[Any, list[float] | None]:
    """Return the output's shape and, if they drive the coordinates, the factors for every axis."""
    given = node.sizes or node.scales or ()
    if bool(node.sizes) == bool(node.scales) or len(given) != len(node.axes) or min(given) <= 0:
        raise InputError(
            f"it needs either sizes or scales, with a number above 0 for each of {len(node.axes)} axes."
        )
    by_axis = dict(zip(node.axes, given, strict=True))
    if node.scales:
        scale = [meant(by_axis.get(axis, 1.0)) for axis in range(len(shape))]
        return [floor(n * factor) for n, factor in zip(shape, scale, strict=True)], scale
    if not node.fit:
        return [by_axis.get(axis, n) for axis, n in enumerate(shape)], None
    choose = min if node.fit == "not-larger" else max
    factor = choose(Fraction(int(m), shape[axis]) for axis, m in by_axis.items())
    factors = [factor if axis in by_axis else Fraction(1) for axis in range(len(shape))]
    return [floor(n * f + Fraction(1, 2)) for n, f in zip(shape, factors, strict=True)], [
        *map(float, factors)
    ]


def _region(node: Node) -> tuple[list[float], list[float]]:
    count = len(node.axes)
    if not node.roi or len(node.roi) != 2 * count:
        raise InputError("it crops, and its roi is not a constant with a start and an end for each axis.")
    starts, ends = [0.0] * len(node.shape), [1.0] * len(node.shape)
    for axis, start, end in zip(node.axes, node.roi[:count], node.roi[count:], strict=True):
        starts[axis], ends[axis] = meant(start), meant(end)
    return starts, ends


def meant(number: float) -> float:
    """Return what was meant by a float32, such as 1/3 or 0.33."""
    fractions = (Fraction(number).limit_denominator(10**digits) for digits in range(1, 16))
    return float(next((each for each in fractions if np.float32(float(each)) == np.float32(number)), number))
