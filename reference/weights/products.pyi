import numpy as np
from numpy.typing import NDArray

def check_size(source: int, target: int, width: int) -> None: ...
def product(
    shares: NDArray[np.float64],
    rows: NDArray[np.int64],
    starts: NDArray[np.int64],
    inner: NDArray[np.float64],
    source: int,
) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...
