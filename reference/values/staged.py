"""A resize whose tap tables have a constant border or a transfer curve around them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine.plan import Plan, plan_for
from ..shapes import Geometry
from ..spec import Spec
from ..weights.taps import Taps
from .border import bordered, padded, padded_like
from .light import InLight


class Staged:
    """Planned for arrays of one shape, strides and dtype. It pads, decodes, filters and encodes."""

    def __init__(self, x: NDArray[Any], geometry: Geometry, tables: Sequence[Taps], spec: Spec) -> None:
        self._shape, self._dtype, layout, maps = geometry
        self._border_value, self._padded_axes = spec.border_value, []
        full_scale, tables = spec.full_scale(x.dtype), list(tables)
        for at, (axis, axis_map) in enumerate(zip(layout.spatial, maps, strict=True)):
            if spec.on(axis_map).edge == "constant" and not axis_map.copied:
                self._padded_axes.append(axis)
                tables[at] = bordered(tables[at])
        if self._padded_axes:
            x = padded_like(x, self._padded_axes, self._border_value)
        self._filter: Plan | InLight
        if spec.has_transfer and x.size and (spec.has_alpha or not all(each.copied for each in maps)):
            self._filter = InLight(x, layout, tables, spec, full_scale, self._dtype)
        else:
            order = layout.canonical_order if spec.has_alpha else None
            self._filter = plan_for(x, layout.spatial, tables, self._dtype, order)
        self.own_bytes = self._filter.own_bytes

    def __call__(self, x: NDArray[Any], result: NDArray[Any] | None, threads: int) -> NDArray[Any]:
        if self._padded_axes:
            x = padded(x, self._padded_axes, self._border_value)
        return self._filter(x, np.empty(self._shape, self._dtype) if result is None else result, threads)
