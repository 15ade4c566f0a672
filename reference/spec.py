"""What a resize means, whoever computes it."""

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin

from .errors import InputError, unknown
from .traits import KERNELS, Kernel, Traits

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

CROP: Coords = "tf_crop_and_resize"
# The fields that only a crop reads.
CROP_FIELDS = ("roi", "extrapolation_value")
_RANGES = {"cubic_a": (-4.0, 4.0), "lobes": (1, 64), "sigma": (0.01, 64.0), "roi": (-1024.0, 1024.0)}
_KERNEL_PARAMETERS = frozenset(traits.parameter for traits in KERNELS.values() if traits.parameter)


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
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise unknown(name, getattr(self, name), choices)
        for name in FLAGS:
            if getattr(self, name) not in (True, False):
                raise InputError(f"{name} must be true or false, not {getattr(self, name)!r}.")
        if not isinstance(self.lobes, Integral):
            raise InputError(f"lobes must be a whole number, not {self.lobes!r}.")
        state = self.__dict__
        state["lobes"] = int(_number("lobes", self.lobes))
        for name in _REALS:
            state[name] = _number(name, getattr(self, name))
        if self.roi is not None:
            state["roi"] = tuple(_number("roi", bound) for bound in self.roi)
            if len(self.roi) not in (2, 4, 6):
                raise InputError(
                    f"roi needs a start for each spatial axis, then an end for each: {self.roi}."
                )
        for name in CROP_FIELDS:
            if not self.crops and getattr(self, name) != DEFAULTS[name]:
                raise InputError(f'{name} needs coords = "{CROP}", and means nothing with "{self.coords}".')
        # Every cache is keyed by a Spec, so the hash is worked out once.
        state["_hash"] = hash(tuple(self._values().values()))

    @cached_property
    def traits(self) -> Traits:
        return KERNELS[self.kernel]

    @cached_property
    def has_alpha(self) -> bool:
        """Whether the last channel weights the others. A kernel that copies ignores `premultiply_alpha`."""
        return self.premultiply_alpha and not self.traits.copies

    @cached_property
    def crops(self) -> bool:
        """Whether it samples a region, and fills the outputs that lie outside the source."""
        return self.coords == CROP

    @property
    def rank(self) -> int | None:
        """The number of spatial axes that it is for, or None if it suits any number."""
        return None if self.roi is None else len(self.roi) // 2

    @property
    def is_plain(self) -> bool:
        """Whether it is tap tables alone, with no stage around them, and so suits any image."""
        return not (self.has_alpha or self.crops)

    def without_alpha(self) -> "Spec":
        """Return the Spec for an image whose channels are all alike."""
        return replace(self, premultiply_alpha=False) if self.premultiply_alpha else self

    def changed(self, **changes: Any) -> "Spec":
        """Return a copy with these values. If it no longer crops, the crop's fields are reset."""
        if changes.get("coords", CROP) != CROP:
            changes = {name: DEFAULTS[name] for name in CROP_FIELDS} | changes
        return replace(self, **changes)

    def relevant_fields(self, *, scaled: bool = True, keeps_an_axis: bool = True) -> list[str]:
        """Name the fields that can change a result: all of them, less those that a rule here drops.

        Pass `scaled=False` if sizes are given and never factors, and `keeps_an_axis=False` if every axis
        changes its length.
        """
        traits = self.traits
        ignored = {"strict_ties", *_KERNEL_PARAMETERS} - {traits.parameter}
        if traits.copies:
            ignored |= {"antialias", "edge", "premultiply_alpha"}
        else:
            ignored.add("nearest_rounding")
        if traits.averages_cells:
            ignored.add("antialias")
            if self.coords == "half_pixel" and not (scaled and self.use_scale):  # the cells tile the source
                ignored |= {"edge", "filter_unchanged"}
        if not scaled:
            ignored |= {"size_rounding", "use_scale"}
        if self.crops or not keeps_an_axis:
            ignored.add("filter_unchanged")
        if not self.crops:
            ignored.update(CROP_FIELDS)
        return [name for name in DEFAULTS if name not in ignored]

    def canonical(self, *, scaled: bool = True, keeps_an_axis: bool = True) -> "Spec":
        """Return the Spec with defaults in all but its `relevant_fields`. Equal ones give equal results."""
        relevant = self.relevant_fields(scaled=scaled, keeps_an_axis=keeps_an_axis)
        return Spec(**{name: getattr(self, name) for name in relevant})

    def _values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in DEFAULTS}

    def __hash__(self) -> int:
        value: int = self.__dict__["_hash"]
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        # Strings hash differently in each process, so the stored hash must not travel.
        return _rebuild, (self._values(),)

    def __repr__(self) -> str:
        shown = (f for f in fields(self) if f.name == "kernel" or getattr(self, f.name) != f.default)
        return f"Spec({', '.join(f'{f.name}={getattr(self, f.name)!r}' for f in shown)})"


DEFAULTS: dict[str, Any] = {field.name: field.default for field in fields(Spec)}
# A field's type says how it is checked.
CHOICES = {field.name: get_args(field.type) for field in fields(Spec) if get_origin(field.type) is Literal}
FLAGS = tuple(field.name for field in fields(Spec) if field.type is bool)
_REALS = tuple(field.name for field in fields(Spec) if field.type is float)


def without_ignored_crop(stored: dict[str, Any]) -> dict[str, Any]:
    """Reset the crop's fields of a stored Spec that does not crop. Format 1 allowed them, to no effect.

    Any other JSON object is returned as it is, so this can be an `object_hook`.
    """
    if stored.get("coords", CROP) == CROP or "kernel" not in stored:
        return stored
    return stored | {name: DEFAULTS[name] for name in CROP_FIELDS if name in stored}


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
