import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..spec import Spec

def kernel_radius(spec: Spec) -> float: ...
def kernel_values(spec: Spec, t: ArrayLike) -> NDArray[np.float64]: ...
