"""What a resize means, and computing it."""

from importlib import import_module
from typing import TYPE_CHECKING

from .coordinates import AxisMap, Scale, axis_maps, output_size
from .engine.dispatch import instruction_set, instruction_sets
from .engine.plan import apply_taps
from .errors import InputError, unknown
from .layout import Layout, parse_layout
from .resizing import oracle, resize
from .rules import Rule
from .shapes import DTYPES, Dimension, Geometry, Inferred, Size, SymbolicSize, Tensor, infer, resolve
from .spec import Spec
from .weights.kernels import kernel_radius, kernel_values
from .weights.tables import build_taps, nearest_indices, step_taps
from .weights.taps import Taps

if TYPE_CHECKING:
    from .grids import affine_grid, infer_affine_grid
    from .values import bordered, from_light, padded, to_light
    from .weights.prefilters import Steps, last_step, reach

__all__ = [
    "DTYPES",
    "AxisMap",
    "Dimension",
    "Geometry",
    "Inferred",
    "InputError",
    "Layout",
    "Rule",
    "Scale",
    "Size",
    "Spec",
    "Steps",
    "SymbolicSize",
    "Taps",
    "Tensor",
    "affine_grid",
    "apply_taps",
    "axis_maps",
    "bordered",
    "build_taps",
    "from_light",
    "infer",
    "infer_affine_grid",
    "instruction_set",
    "instruction_sets",
    "kernel_radius",
    "kernel_values",
    "last_step",
    "nearest_indices",
    "oracle",
    "output_size",
    "padded",
    "parse_layout",
    "reach",
    "resize",
    "resolve",
    "step_taps",
    "to_light",
    "unknown",
]

# A plain resize needs none of these, so each is imported on first use.
_HOMES = {
    **dict.fromkeys(("affine_grid", "infer_affine_grid"), ".grids"),
    **dict.fromkeys(("bordered", "from_light", "padded", "to_light"), ".values"),
    **dict.fromkeys(("Steps", "last_step", "reach"), ".weights.prefilters"),
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name], __name__), name)
