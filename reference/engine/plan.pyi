from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..weights.taps import Taps

def apply_taps(
    x: NDArray[Any], axes: Sequence[int], taps: Sequence[Taps], threads: int = 1
) -> NDArray[np.float64]: ...

class Plan:
    @property
    def own_bytes(self) -> int: ...
    def __call__(self, x: NDArray[Any], result: NDArray[Any] | None, threads: int) -> NDArray[Any]: ...

def plan_for(
    x: NDArray[Any],
    axes: Sequence[int],
    taps: Sequence[Taps],
    dtype: np.dtype[Any],
    alpha_order: tuple[int, ...] | None,
) -> Plan: ...
def converted(values: ArrayLike, dtype: np.dtype[Any]) -> NDArray[Any]: ...
