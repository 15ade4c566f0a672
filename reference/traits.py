"""The kernels' names, and what the rest of the program needs to know about each."""

from typing import Literal, NamedTuple

Kernel = Literal[
    "nearest",
    "box",
    "linear",
    "cubic",
    "lanczos",
    "hamming",
    "area",
    "pool",
    "mitchell",
    "gaussian",
    "mks2013",
    "mks2021",
    "bc",
    "spline16",
    "spline36",
    "spline64",
    "bspline",
    "area_linear",
    "sinc",
]


class Traits(NamedTuple):
    """The properties of a kernel. The judge's bounds rest on them, so a test checks them by the weights."""

    # The fields of the Spec that shape the kernel.
    parameters: tuple[str, ...] = ()
    # Each output is one source value, so there is no arithmetic on values.
    copies: bool = False
    # It averages the pixels under a cell as wide as the ratio, so `antialias` means nothing.
    averages_cells: bool = False
    # All the taps of an output have one weight, so an error in a coordinate can only change which are read.
    equal_weights: bool = False
    # Some weights are negative, so a result may leave the range of its inputs.
    overshoots: bool = False
    # At a whole coordinate it gives that pixel, so filtering an unchanged axis changes nothing.
    interpolates: bool = True
    # A small move of a coordinate can move much of the weight, though the weights are not equal.
    steep: bool = False
    # As it is defined, its area is close to 1.
    normalised: bool = True
    # Its true support is the whole axis, so a library computes it by a recursive filter.
    recursive: bool = False
    # Where it shrinks, its weights jump as a cell's start passes from one pixel to the next.
    jumps: bool = False

    @property
    def parameter(self) -> str:
        """The first of its parameters, or "" if it has none."""
        return self.parameters[0] if self.parameters else ""

    @property
    def has_ties(self) -> bool:
        """Whether a pixel can lie exactly between two outputs, so that rounding decides which reads it."""
        return self.equal_weights and not self.averages_cells


KERNELS: dict[Kernel, Traits] = {
    "nearest": Traits(copies=True, equal_weights=True),
    "box": Traits(equal_weights=True),
    "linear": Traits(),
    "cubic": Traits(parameters=("cubic_a",), overshoots=True),
    "lanczos": Traits(parameters=("lobes",), overshoots=True),
    "hamming": Traits(normalised=False),
    "area": Traits(averages_cells=True, steep=True),
    "pool": Traits(averages_cells=True, equal_weights=True),
    "mitchell": Traits(overshoots=True, interpolates=False),
    "gaussian": Traits(parameters=("sigma", "cutoff"), interpolates=False, steep=True, normalised=False),
    "mks2013": Traits(overshoots=True, interpolates=False),
    "mks2021": Traits(overshoots=True, interpolates=False),
    "bc": Traits(parameters=("cubic_b", "cubic_c"), overshoots=True, interpolates=False),
    "spline16": Traits(overshoots=True),
    "spline36": Traits(overshoots=True),
    "spline64": Traits(overshoots=True),
    "bspline": Traits(parameters=("degree",), overshoots=True, recursive=True),
    "area_linear": Traits(averages_cells=True, steep=True, jumps=True),
    "sinc": Traits(parameters=("lobes",), overshoots=True, normalised=False),
}
# Twice each fixed radius. Seen as kernels, nearest and the cell averages are boxes.
DIAMETERS = {
    **dict.fromkeys(("nearest", "box", "area", "pool", "area_linear"), 1),
    **dict.fromkeys(("linear", "hamming"), 2),
    **dict.fromkeys(("cubic", "mitchell", "bc", "spline16"), 4),
    "mks2013": 5,
    "spline36": 6,
    "spline64": 8,
    "mks2021": 9,
}
# How far the interpolating B-spline of each degree reaches, before it falls below float64's precision.
BSPLINE_RADII = {2: 22, 3: 29, 4: 37, 5: 45}
