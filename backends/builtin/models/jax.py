"""What JAX computes where it has a known defect."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def dense_matrices(claim: Any) -> Iterator[Any]:
    """NaN and infinity reach all along each axis whose length changes, and no further."""
    axes = zip(claim.layout.spatial, claim.case.source, claim.case.size, strict=True)
    changed = tuple(axis for axis, n, m in axes if n != m)
    reached = (~np.isfinite(claim.source)).any(axis=changed, keepdims=True)
    yield claim.ignoring(reached & np.isnan(claim.output))
