from typing import Literal, TypeAlias, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Outside: TypeAlias = Literal["clamp", "mirror", "symmetric", "symmetric_once", "wrap", "zero"]

@final
class Taps:
    def __init__(self, source: int, first: ArrayLike, weights: ArrayLike, outside: _Outside) -> None: ...
    @property
    def source(self) -> int: ...
    @property
    def first(self) -> NDArray[np.int64]: ...
    @property
    def weights(self) -> NDArray[np.float64]: ...
    @property
    def outside(self) -> _Outside: ...

def indices_read(indices: ArrayLike, length: int, outside: str) -> NDArray[np.int64]: ...
