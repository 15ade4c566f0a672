from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..weights.taps import Taps

def apply_taps(
    x: NDArray[Any], axes: Sequence[int], taps: Sequence[Taps], threads: int = 1
) -> NDArray[np.float64]: ...
