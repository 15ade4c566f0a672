from typing import Any

import numpy as np
from numpy.typing import NDArray

def decode(codes: NDArray[Any], table: NDArray[Any], light: NDArray[Any]) -> None: ...
def encode(
    light: NDArray[Any], guesses: NDArray[np.uint16], thresholds: NDArray[Any], codes: NDArray[Any]
) -> None: ...
