"""What a resize means, and computing it."""

from .coordinates import AxisMap, Scale, axis_maps, output_size
from .engine.dispatch import instruction_set, instruction_sets
from .engine.plan import apply_taps
from .errors import InputError, unknown
from .grids import affine_grid, infer_affine_grid
from .layout import Layout, parse_layout
from .resizing import oracle, resize
from .rules import Rule
from .shapes import DTYPES, Dimension, Geometry, Inferred, Size, SymbolicSize, Tensor, infer, resolve
from .spec import Spec
from .values import bordered, from_light, padded, to_light
from .weights.kernels import kernel_radius, kernel_values
from .weights.prefilters import Steps, last_step, reach
from .weights.tables import build_taps, nearest_indices, step_taps
from .weights.taps import Taps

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
