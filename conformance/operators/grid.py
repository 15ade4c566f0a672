"""The affine grid: for each output pixel, the position that a matrix `theta` sends it to."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from ...backends import bfloat16
from ...backends.declaration import Profile
from ...reference import Spec, affine_grid, parse_layout
from ..cases.case import Case
from ..cases.inputs import make_noise
from ..judge.sample import Array, Floats, range_of
from .bounded import BoundedOperator

# A position in -1..1 is a rounded step, a product and an offset; then come a product and a sum for each axis.
GRID_EPSILONS = 4


def theta_shape(case: Case) -> tuple[int, ...]:
    return case.batch, len(case.size), len(case.size) + 1


def grid_case(case: Case) -> Case:
    """A grid has no source and no scale, and one channel for each axis."""
    return replace(case, source=(1,) * len(case.size), scale=None, channels=len(case.size))


class AffineGrid(BoundedOperator):
    name = "affine-grid"
    has_source_lengths = False
    can_change_layout = False

    def complete(self, case: Case) -> Case:
        return grid_case(case)

    def input_shape(self, case: Case) -> tuple[int, ...]:
        return theta_shape(case)

    def input(self, case: Case, spec: Spec) -> Array:
        return np.asarray(make_noise(case, theta_shape(case)) * 2 - 1)

    def keywords(self, profile: Profile, case: Case) -> dict[str, Any]:
        return {"align_corners": profile.spec.coords == "align_corners"}

    def expected(self, profile: Profile, case: Case, source: Array) -> Floats:
        theta = source.astype(np.float64)
        return affine_grid(theta, case.size, layout=case.layout, **self.keywords(profile, case))

    def bound(self, profile: Profile, case: Case, source: Array) -> Floats:
        reach = np.abs(source).sum(axis=-1, dtype=np.float64).reshape(case.batch, *[1] * len(case.size), -1)
        eps = range_of(bfloat16.array_dtype(case.result_dtype)).eps
        bound = parse_layout(case.layout).pack(reach) * GRID_EPSILONS * eps
        return np.broadcast_to(bound, self.output_shape(case))
