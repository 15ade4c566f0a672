"""An affine grid against the reference's."""

import numpy as np

from ...reference import Spec, affine_grid, parse_layout
from ..judge.finding import Finding
from ..judge.fixed import against_exact
from ..judge.policies import Policy
from ..judge.strips import Array, Floats, range_of

# A position in -1..1 is a rounded step, a product and an offset; then come a product and a sum for each axis.
GRID_EPSILONS = 4


def exact_grid(theta: Array, size: tuple[int, ...], spec: Spec, layout: str) -> Floats:
    aligned = spec.coords == "align_corners"
    return affine_grid(theta.astype(np.float64), size, align_corners=aligned, layout=layout)


def judge_grid(theta: Array, output: Array, spec: Spec, layout: str, policy: Policy) -> Finding | None:
    parsed = parse_layout(layout)
    size = tuple(output.shape[axis] for axis in parsed.spatial)
    reach = np.abs(theta).sum(axis=-1, dtype=np.float64).reshape(len(theta), *[1] * len(size), -1)
    bound = np.broadcast_to(parsed.pack(reach) * GRID_EPSILONS * range_of(output.dtype).eps, output.shape)
    return against_exact(
        output, exact_grid(theta, size, spec, layout), policy, bound if policy.is_derived else None
    )
