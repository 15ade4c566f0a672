import numpy as np
from numpy.typing import NDArray

from ..coordinates import AxisMap
from ..spec import Spec
from .taps import Taps

MAX_TABLE_WEIGHTS: int

def build_taps(spec: Spec, axis_map: AxisMap, shift: float = 0.0) -> Taps: ...
def nearest_indices(spec: Spec, axis_map: AxisMap) -> NDArray[np.int64]: ...
