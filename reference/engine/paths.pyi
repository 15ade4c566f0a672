from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from numpy.typing import DTypeLike, NDArray

from ..weights.taps import Taps

DECISIONS: dict[str, dict[str | int, int]]

class ForcedPlan:
    path: dict[str, str | int]
    cycles: float
    gather_cycles: float
    def __init__(
        self,
        x: NDArray[Any],
        axes: Sequence[int],
        taps: Sequence[Taps],
        out_dtype: DTypeLike,
        alpha_order: tuple[int, ...] | None = None,
        forced: Mapping[str, str | int] | None = None,
        costs: Mapping[str, float] = ...,
    ) -> None: ...
    def run(self, threads: int = 1) -> NDArray[Any]: ...

def every_plan(
    make_plan: Callable[..., ForcedPlan], decisions: Collection[str] = ...
) -> list[ForcedPlan]: ...
