"""The names and numbers that the fields of a Spec may hold."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Literal

from .errors import InputError

Coords = Literal[
    "half_pixel",
    "asymmetric",
    "align_corners",
    "pytorch_half_pixel",
    "half_pixel_symmetric",
    "tf_half_pixel_for_nn",
    "tf_crop_and_resize",
]
Edge = Literal["clamp", "renormalize", "mirror", "symmetric", "wrap", "zero", "symmetric_once", "constant"]
BlurEdge = Literal["same", "clamp", "renormalize", "mirror", "symmetric", "wrap", "zero"]
BlurRounding = Literal["round", "floor"]
NearestRounding = Literal["floor", "ceil", "round_prefer_floor", "round_prefer_ceil", "round_even"]
SizeRounding = Literal["floor", "ceil", "round", "round_even"]
Transfer = Literal["none", "srgb"]

CROP: Coords = "tf_crop_and_resize"
# The `coords` that are a `mapping` (p, a, b, q).
NAMED_MAPPINGS: dict[Coords, tuple[float, ...]] = {
    "half_pixel": (0.5, 0.0, 0.0, -0.5),
    "asymmetric": (0.0, 0.0, 0.0, 0.0),
    "align_corners": (0.0, -1.0, -1.0, 0.0),
    "tf_half_pixel_for_nn": (0.5, 0.0, 0.0, 0.0),
}

_RANGES = {
    "cubic_a": (-4.0, 4.0),
    "cubic_b": (-4.0, 4.0),
    "cubic_c": (-4.0, 4.0),
    "lobes": (1, 64),
    "degree": (2, 5),
    "sigma": (0.01, 64.0),
    "cutoff": (0.5, 16.0),
    "roi": (-1024.0, 1024.0),
    "window": (-1024.0, 1024.0),
    "mapping": (-1024.0, 1024.0),
    "blur": (0.0, 64.0),
    "blur_cutoff": (0.5, 64.0),
    "reducing_gap": (1.0, 1024.0),
    "bit_depth": (1, 32),
}
_NUMBERS = (float, int, Real)
# Zero turns these off, though it lies outside their range.
_OPTIONAL = ("reducing_gap", "bit_depth")


def checked_number(name: str, value: object) -> float:
    if name in _OPTIONAL and (value is None or value == 0):
        return 0.0
    if not isinstance(value, _NUMBERS):
        raise InputError(f"{name} must be a number, not {value!r}.")
    low, high = _RANGES.get(name, (-math.inf, math.inf))
    if name in _RANGES and (value < low or not value <= high):
        off = ", or be 0 for none" if name in _OPTIONAL else ""
        raise InputError(f"{name} must lie between {low:g} and {high:g}{off}, not {value!r}.")
    return float(value)


def checked_whole(name: str, value: object) -> int:
    if value is not None and not isinstance(value, int | Integral):
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    return int(checked_number(name, value))


def checked_numbers(name: str, values: object) -> tuple[float, ...]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"{name} must be a list of numbers, not {values!r}.")
    return tuple([checked_number(name, value) for value in values])


def checked_region(name: str, values: object) -> tuple[float, ...]:
    region = checked_numbers(name, values)
    if len(region) not in (2, 4, 6):
        raise InputError(f"{name} needs a start for each spatial axis, then an end for each: {region}.")
    return region


def checked_window(name: str, values: object) -> tuple[float, ...] | None:
    if isinstance(values, list | tuple) and not values:  # TOML has no other way to write None
        return None
    return checked_span(name, checked_region(name, values))


def checked_span(name: str, window: tuple[float, ...]) -> tuple[float, ...]:
    rank = len(window) // 2
    if any(end <= start for start, end in zip(window[:rank], window[rank:], strict=True)):
        raise InputError(f"{name} lists every start and then every end, each past its start, not {window}.")
    return window


def checked_mapping(name: str, values: object) -> tuple[float, ...] | None:
    mapping = checked_numbers(name, values)
    if len(mapping) not in (0, 4, 8, 12):
        raise InputError(f"{name} needs four numbers (p, a, b, q), or four for each spatial axis: {mapping}.")
    return mapping or None
