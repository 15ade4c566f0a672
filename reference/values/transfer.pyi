import numpy as np
from numpy.typing import ArrayLike, NDArray

SLOPE: float
OFFSET: float
LIGHT_KNEE: float

def to_light(values: ArrayLike, full_scale: float) -> NDArray[np.float64]: ...
def from_light(light: ArrayLike, full_scale: float) -> NDArray[np.float64]: ...
