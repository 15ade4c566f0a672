"""What a resize means, and computing it."""

from .coordinates import AxisMap, Scale, axis_maps, output_size
from .engine.dispatch import instruction_set, instruction_sets
from .engine.plan import apply_taps
from .errors import InputError, unknown
from .grids import affine_grid, infer_affine_grid
from .layout import Layout, parse_layout
from .resizing import oracle, resize
from .shapes import DTYPES, Dimension, Geometry, Inferred, Size, SymbolicSize, Tensor, infer, resolve
from .spec import Spec
from .weights.kernels import kernel_radius, kernel_values
from .weights.tables import build_taps, nearest_indices
from .weights.taps import Taps

__all__ = [
    "DTYPES",
    "AxisMap",
    "Dimension",
    "Geometry",
    "Inferred",
    "InputError",
    "Layout",
    "Scale",
    "Size",
    "Spec",
    "SymbolicSize",
    "Taps",
    "Tensor",
    "affine_grid",
    "apply_taps",
    "axis_maps",
    "build_taps",
    "infer",
    "infer_affine_grid",
    "instruction_set",
    "instruction_sets",
    "kernel_radius",
    "kernel_values",
    "nearest_indices",
    "oracle",
    "output_size",
    "parse_layout",
    "resize",
    "resolve",
    "unknown",
]
