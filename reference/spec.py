"""What a resize means, whoever computes it."""

import math
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal, get_args

from .errors import InputError, unknown

Kernel = Literal[
    "nearest",
    "box",
    "linear",
    "cubic",
    "lanczos",
    "hamming",
    "area",
    "pool",
    "mitchell",
    "gaussian",
    "mks2013",
    "mks2021",
]
Coords = Literal[
    "half_pixel",
    "asymmetric",
    "align_corners",
    "pytorch_half_pixel",
    "half_pixel_symmetric",
    "tf_half_pixel_for_nn",
    "tf_crop_and_resize",
]
Edge = Literal["clamp", "renormalize", "mirror", "symmetric", "wrap", "zero"]
NearestRounding = Literal["floor", "ceil", "round_prefer_floor", "round_prefer_ceil", "round_even"]
SizeRounding = Literal["floor", "ceil", "round", "round_even"]

_CHOICES = {
    "kernel": get_args(Kernel),
    "coords": get_args(Coords),
    "edge": get_args(Edge),
    "nearest_rounding": get_args(NearestRounding),
    "size_rounding": get_args(SizeRounding),
}
_FLAGS = ("antialias", "strict_ties", "use_scale", "premultiply_alpha", "filter_unchanged")
_RANGES = {"cubic_a": (-4.0, 4.0), "lobes": (1, 64), "sigma": (0.01, 64.0), "roi": (-1024.0, 1024.0)}


@dataclass(frozen=True, kw_only=True, repr=False)
class Spec:
    """The mathematics of a resize: kernel, coordinates and edges, but no arithmetic."""

    kernel: Kernel = "linear"
    cubic_a: float = -0.5
    lobes: int = 3
    sigma: float = 0.5
    coords: Coords = "half_pixel"
    antialias: bool = False
    edge: Edge = "clamp"
    nearest_rounding: NearestRounding = "round_prefer_ceil"
    strict_ties: bool = False
    size_rounding: SizeRounding = "floor"
    use_scale: bool = True
    premultiply_alpha: bool = False
    filter_unchanged: bool = False
    roi: tuple[float, ...] | None = None
    extrapolation_value: float = 0.0

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise unknown(name, getattr(self, name), choices)
        for name in _FLAGS:
            if getattr(self, name) not in (True, False):
                raise InputError(f"{name} must be true or false, not {getattr(self, name)!r}.")
        if not isinstance(self.lobes, Integral):
            raise InputError(f"lobes must be a whole number, not {self.lobes!r}.")
        state = self.__dict__
        state["lobes"] = int(_number("lobes", self.lobes))
        for name in ("cubic_a", "sigma", "extrapolation_value"):
            state[name] = _number(name, getattr(self, name))
        if self.roi is not None:
            state["roi"] = tuple(_number("roi", bound) for bound in self.roi)
            if len(self.roi) not in (2, 4, 6):
                raise InputError(
                    f"roi needs a start for each spatial axis, then an end for each: {self.roi}."
                )
        # Every cache is keyed by a Spec, so the hash is worked out once.
        state["_hash"] = hash(tuple(self._values().values()))

    def _values(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __hash__(self) -> int:
        value: int = self.__dict__["_hash"]
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        # Strings hash differently in each process, so the stored hash must not travel.
        return _rebuild, (self._values(),)

    def __repr__(self) -> str:
        shown = (f for f in fields(self) if f.name == "kernel" or getattr(self, f.name) != f.default)
        return f"Spec({', '.join(f'{f.name}={getattr(self, f.name)!r}' for f in shown)})"


def _rebuild(values: dict[str, Any]) -> Spec:
    return Spec(**values)


def _number(name: str, value: object) -> float:
    if not isinstance(value, Real):
        raise InputError(f"{name} must be a number, not {value!r}.")
    number = float(value)
    low, high = _RANGES.get(name, (-math.inf, math.inf))
    if name in _RANGES and not low <= number <= high:
        raise InputError(f"{name} must lie between {low:g} and {high:g}, not {value!r}.")
    return number
