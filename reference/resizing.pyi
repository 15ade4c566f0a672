from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .coordinates import Scale
from .shapes import Size
from .spec import Spec

def resize(
    x: ArrayLike,
    size: Size | None = None,
    *,
    scale: Scale | None = None,
    spec: Spec,
    layout: str = "HWC",
    out_dtype: DTypeLike | None = None,
    threads: int = 1,
    window: Sequence[float] | None = None,
    out: NDArray[Any] | None = None,
) -> NDArray[Any]: ...
def oracle(
    x: ArrayLike,
    size: Size | None = None,
    *,
    scale: Scale | None = None,
    spec: Spec,
    layout: str = "HWC",
    threads: int = 1,
    window: Sequence[float] | None = None,
) -> NDArray[np.float64]: ...
def compute(
    x: ArrayLike,
    size: Size | None,
    scale: Scale | None,
    spec: Spec,
    layout: str | None,
    out_dtype: DTypeLike | None,
    threads: int,
    window: Sequence[float] | None = None,
    out: NDArray[Any] | None = None,
    /,
) -> NDArray[Any]: ...
