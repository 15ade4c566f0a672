from typing import Any

import numpy as np
from numpy.typing import NDArray

class Range:
    low: float
    high: float
    eps: float
    tiny: float
    def __init__(
        self, dtype: np.dtype[Any], eps: float | None = None, limits: tuple[float, float] | None = None
    ) -> None: ...

class Tally:
    wrong: int
    worst: int
    inexact: int
    excess: float
    allowed: float
    error: float
    total: float
    wrong_error: float

def compare(
    got: NDArray[Any],
    expected: NDArray[Any],
    bound: NDArray[np.float64] | None,
    floor: float,
    relative: float,
    dtype_range: Range,
    fits: NDArray[np.bool_] | None = None,
    stops_early: bool = False,
) -> Tally: ...
def distance(changed: NDArray[np.float64], expected: NDArray[np.float64]) -> NDArray[np.float64]: ...
def clamp(image: NDArray[np.float64], low: float, high: float) -> NDArray[np.float64]: ...
def weight_errors(
    weights: NDArray[np.float64],
    margin: int,
    centres: NDArray[np.float64],
    radii: NDArray[np.float64],
    relative: float,
    of_largest: float,
    step: float,
    at_ends: NDArray[np.float64] | None = None,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
