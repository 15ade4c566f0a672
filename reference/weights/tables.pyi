import numpy as np
from numpy.typing import NDArray

from ..coordinates import AxisMap
from ..spec import Spec
from .prefilters import Steps
from .taps import Taps

def build_taps(spec: Spec, axis_map: AxisMap, shift: float = 0.0) -> Taps: ...
def step_taps(spec: Spec, axis_map: AxisMap, shift: float = 0.0) -> Steps: ...
def nearest_indices(spec: Spec, axis_map: AxisMap) -> NDArray[np.int64]: ...
