"""What JAX computes where it has a known defect."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from resizecheck.reference import Taps, apply_taps

# A smaller weight may be 0 in float32.
LEAST_WEIGHT = 1e-4


def dense_matrices(claim: Any) -> Iterator[Any]:
    """NaN and infinity reach all along each axis whose length changes, and no further.
    They make NaN of each output that has no weight for one of them."""
    axes = zip(claim.layout.spatial, claim.case.source, claim.case.size, strict=True)
    changed = tuple(axis for axis, n, m in axes if n != m)
    non_finite = 1.0 * ~np.isfinite(claim.source)
    tables = [Taps(t.source, t.first, 1.0 * (np.abs(t.weights) > LEAST_WEIGHT), "zero") for t in claim.taps]
    weighted = apply_taps(non_finite, claim.layout.spatial, tables)
    reaching = non_finite.sum(changed, keepdims=True)
    spoilt = weighted < reaching
    if not (np.isnan(claim.output) & ~spoilt & np.isinf(claim.expected)).any():
        yield claim.ignoring(spoilt & np.isnan(claim.output))
