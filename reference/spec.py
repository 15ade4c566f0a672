"""What a resize means, whoever computes it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from itertools import combinations
from math import isfinite
from operator import attrgetter, itemgetter
from typing import Any, Literal, Protocol, get_args, get_origin

import numpy as np
from numpy.typing import DTypeLike

from .errors import InputError, unknown
from .fields import (
    CROP,
    NAMED_MAPPINGS,
    BlurEdge,
    BlurRounding,
    Coords,
    Edge,
    NearestRounding,
    SizeRounding,
    Transfer,
    checked_mapping,
    checked_number,
    checked_numbers,
    checked_region,
    checked_span,
    checked_whole,
    checked_window,
)
from .rationals import simplest_fraction
from .rules import Rule, checked_rules
from .traits import BSPLINE_RADII, DIAMETERS, KERNELS, Kernel, Traits

__all__ = [
    "CHOICES",
    "CROP",
    "CROP_FIELDS",
    "DEFAULTS",
    "FLAGS",
    "Spec",
    "overridden",
    "without_ignored_crop",
]

# The fields that only a crop reads, and those that only a blur does.
CROP_FIELDS = ("roi", "extrapolation_value")
BLUR_FIELDS = ("blur_cutoff", "blur_rounding", "blur_edge")
# The cached properties that no window changes.
_WINDOWLESS = ("traits", "radius", "has_alpha", "crops", "has_prefilter", "is_plain")
_KERNEL_PARAMETERS = frozenset(name for traits in KERNELS.values() for name in traits.parameters)


class _Ruled(Protocol):
    """An AxisMap, whose module imports this one."""

    @property
    def rules(self) -> tuple[Rule, ...]: ...


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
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
    cubic_b: float = 1 / 3
    cubic_c: float = 1 / 3
    degree: int = 3
    cutoff: float = 3.0
    mapping: tuple[float, ...] | None = None
    window: tuple[float, ...] | None = None
    border_value: float = 0.0
    blur: float = 0.0
    blur_cutoff: float = 4.0
    blur_rounding: BlurRounding = "round"
    blur_edge: BlurEdge = "same"
    reducing_gap: float = 0.0
    bit_depth: int = 0
    transfer: Transfer = "none"
    by_ratio: tuple[Rule, ...] = ()

    def __post_init__(self) -> None:
        state = self.__dict__
        for name, default in DEFAULTS.items():
            if state.setdefault(name, default) is not default:  # msgspec leaves out what was not given
                state[name] = _CHECKS[name](name, state[name])
        self._finish()

    def _finish(self) -> None:
        state = self.__dict__
        # Every cache is keyed by a Spec, so the hash is worked out once.
        state["_hash"] = hash(_field_values(state))
        self._check_together()

    def _check_together(self) -> None:
        crops = self.coords == CROP
        for name in CROP_FIELDS:
            if not crops and getattr(self, name) != DEFAULTS[name]:
                raise InputError(f'{name} needs coords = "{CROP}", and means nothing with "{self.coords}".')
        if self.mapping and self.coords != DEFAULTS["coords"]:
            raise InputError(f'mapping takes the place of coords = "{self.coords}". Give only one of them.')
        if crops and self.window:
            raise InputError(f'coords = "{CROP}" takes its region from roi, and not from window.')
        if not isfinite(self.border_value):
            raise InputError(f"border_value must be finite, not {self.border_value}.")
        if self.blur and self.edge == "constant" and self.blur_edge != "same":
            raise InputError('with edge = "constant", the blur reads the same border. Leave blur_edge out.')
        if self.by_ratio and any(each.crops != crops for each in self.variants):
            raise InputError(f'a rule of by_ratio cannot change coords to or from "{CROP}".')
        if (self.by_ratio or self.mapping) and len(self._ranks) > 1:
            raise InputError("window, roi and each mapping must be for the same number of spatial axes.")

    @cached_property
    def variants(self) -> tuple["Spec", ...]:
        """Every Spec that its rules could give an axis, starting with that of an axis that meets none."""
        rules = self.by_ratio
        if not rules:
            return (self,)
        chosen = (each for count in range(len(rules) + 1) for each in combinations(rules, count))
        return tuple(dict.fromkeys(_with_rules(self, each) for each in chosen))

    def with_rules(self, rules: tuple[Rule, ...]) -> "Spec":
        """Return a copy with the fields that these rules give it, and no rules of its own."""
        return _with_rules(self, rules)

    def on(self, axis_map: _Ruled) -> "Spec":
        """Return the Spec of one axis: the rules that hold there are applied, and it has none left."""
        return _with_rules(self, axis_map.rules) if self.by_ratio else self

    @cached_property
    def traits(self) -> Traits:
        """The kernel's traits. With rules they hold for some axes only, so ask those of `on(axis_map)`."""
        traits = KERNELS[self.kernel]
        if traits.copies and (self.blur or self.by_ratio):
            copies = all(KERNELS[each.kernel].copies and not each.blur for each in self.variants)
            return traits._replace(copies=copies)
        return traits._replace(interpolates=True) if self.kernel == "bc" and not self.cubic_b else traits

    @cached_property
    def radius(self) -> tuple[int, int]:
        """How far the unstretched kernel reaches on each side, as a numerator and a denominator."""
        if self.kernel in DIAMETERS:
            return DIAMETERS[self.kernel], 2
        if self.kernel == "gaussian":
            (sigma, unit), (cutoff, cutoff_unit) = map(simplest_fraction, (self.sigma, self.cutoff))
            return sigma * cutoff, unit * cutoff_unit
        return BSPLINE_RADII[self.degree] if self.kernel == "bspline" else self.lobes, 1

    @cached_property
    def has_alpha(self) -> bool:
        """Whether the last channel weights the others. A kernel that copies ignores `premultiply_alpha`."""
        return self.premultiply_alpha and not self.traits.copies

    @cached_property
    def crops(self) -> bool:
        """Whether it samples a region, and fills the outputs that lie outside the source."""
        return self.coords == CROP

    @property
    def has_border(self) -> bool:
        """Whether some axis may read `border_value` beyond its ends."""
        return any(each.edge == "constant" for each in self.variants)

    @property
    def has_transfer(self) -> bool:
        """Whether it filters in linear light. A kernel that copies ignores `transfer`."""
        return self.transfer != "none" and not self.traits.copies

    @cached_property
    def has_prefilter(self) -> bool:
        """Whether some axis may be blurred or reduced before the kernel reads it."""
        return any(each.blur or each.reduces for each in self.variants)

    @property
    def reduces(self) -> bool:
        """Whether `reducing_gap` counts. Nearest ignores it."""
        return bool(self.reducing_gap) and not KERNELS[self.kernel].copies

    @cached_property
    def is_plain(self) -> bool:
        """Whether it is tap tables alone, with no stage around them, and so suits any image."""
        return not (self.has_alpha or self.crops or self.has_border or self.has_transfer or self.bit_depth)

    @property
    def _ranks(self) -> set[int]:
        regions = {len(region) // 2 for region in (self.roi, self.window) if region}
        return regions | ({len(each.mapping) // 4 for each in self.variants if each.mapping} - {1})

    @cached_property
    def rank(self) -> int | None:
        """The number of spatial axes that it is for, or None if it suits any number."""
        return min(self._ranks, default=None)

    def value_range(self, dtype: DTypeLike) -> tuple[int, int]:
        """Return the least and greatest value of an integer type, within `bit_depth`."""
        limits = np.iinfo(np.dtype(dtype).name)
        return (0, min(2**self.bit_depth - 1, limits.max)) if self.bit_depth else (limits.min, limits.max)

    def full_scale(self, dtype: DTypeLike) -> float:
        """Return the value that `transfer` takes for white in a source of this type."""
        if np.dtype(dtype).kind in "iu":
            return float(self.value_range(dtype)[1])
        return 2.0**self.bit_depth - 1 if self.bit_depth else 1.0

    def without_alpha(self) -> "Spec":
        """Return the Spec for an image whose channels are all alike."""
        return replace(self, premultiply_alpha=False) if self.premultiply_alpha else self

    def with_window(self, pixels: Sequence[float], source_sizes: Sequence[int]) -> "Spec":
        """Return a copy with this window, in source pixels: each axis's start, then each one's end."""
        rank = len(source_sizes)
        if not (isinstance(pixels, list | tuple) or np.ndim(pixels) == 1) or len(pixels) != 2 * rank:
            raise InputError(
                f"window needs {2 * rank} numbers: a start for each spatial axis, "
                f"then an end for each, not {pixels!r}."
            )
        places = checked_span("window", checked_numbers("a window's edge", pixels))
        window = checked_window("window", [at / source_sizes[i % rank] for i, at in enumerate(places)])
        # Random crops make a Spec on every call, so its other fields are not checked or asked about again.
        copy = object.__new__(Spec)
        state = copy.__dict__
        state.update(zip(_FIELDS_AND_WINDOWLESS, _with_windowless(self), strict=True), window=window)
        copy._finish()
        return copy

    def changed(self, **changes: Any) -> "Spec":
        """Return a copy with these values, and without those that they displace."""
        return Spec(**overridden(self._values(), changes))

    def as_dict(self) -> dict[str, Any]:
        """Return the kernel and each field that is not at its default, as a config file would give them."""
        found = {name: value for name, value in self._values().items() if value != DEFAULTS[name]}
        if self.by_ratio:
            found["by_ratio"] = tuple(rule.as_dict() for rule in self.by_ratio)
        return {"kernel": self.kernel} | found

    def relevant_fields(self, *, scaled: bool = True, keeps_an_axis: bool = True) -> list[str]:
        """Name the fields that can change a result: all of them, less those that a rule here drops.

        Pass `scaled=False` if sizes are given and never factors, and `keeps_an_axis=False` if every axis
        changes its length.
        """
        ignored = set.intersection(*(each._ignored(scaled, keeps_an_axis) for each in self.variants))
        return [name for name in DEFAULTS if name not in ignored]

    def _ignored(self, scaled: bool, keeps_an_axis: bool) -> set[str]:
        traits = KERNELS[self.kernel]
        ignored = {"strict_ties", *_KERNEL_PARAMETERS}.difference(traits.parameters)
        if not traits.copies:
            ignored.add("nearest_rounding")
        elif self.blur:
            ignored |= {"antialias", "reducing_gap"}
        else:
            ignored |= {"antialias", "reducing_gap", "premultiply_alpha", "transfer"}
            if self.edge != "constant":
                ignored.add("edge")
        if traits.averages_cells:
            ignored.add("antialias")
            is_whole = not (self.mapping or self.window or self.blur or self.reducing_gap)
            if is_whole and self.coords == "half_pixel" and not (scaled and self.use_scale):
                ignored |= {"edge", "border_value", "filter_unchanged"}  # the cells tile the source
        if not scaled:
            ignored |= {"size_rounding", "use_scale"}
        if self.crops or not (keeps_an_axis or self.reduces):  # a reduction may leave just the length wanted
            ignored.add("filter_unchanged")
        if not self.crops:
            ignored.update(CROP_FIELDS)
        if self.edge != "constant":
            ignored.add("border_value")
        if not self.blur:
            ignored.update(BLUR_FIELDS)
        return ignored

    def canonical(self, *, scaled: bool = True, keeps_an_axis: bool = True) -> "Spec":
        """Return the Spec with defaults in all but its `relevant_fields`, and names where there are any.

        Equal ones give equal results.
        """
        if self.by_ratio:
            return _canonical_with_rules(self, scaled, keeps_an_axis)
        named = self._named()
        relevant = named.relevant_fields(scaled=scaled, keeps_an_axis=keeps_an_axis)
        return Spec(**{name: getattr(named, name) for name in relevant})

    def _named(self) -> "Spec":
        """Return the same Spec, with each general form replaced by the simpler one that equals it."""
        changes: dict[str, Any] = {}
        if self.kernel == "bc" and not self.cubic_b:
            changes |= {"kernel": "cubic", "cubic_a": 0 - self.cubic_c}
        elif self.kernel == "bc" and self.cubic_b == self.cubic_c == 1 / 3:
            changes["kernel"] = "mitchell"
        if self.mapping and self.mapping == self.mapping[:4] * (len(self.mapping) // 4):
            names = [name for name, mapping in NAMED_MAPPINGS.items() if mapping == self.mapping[:4]]
            changes |= {"coords": names[0]} if names else {"mapping": self.mapping[:4]}
        if self.window and self.window == (0,) * (rank := len(self.window) // 2) + (1,) * rank:
            changes["window"] = None
        if self.edge == "constant" and not self.border_value and not KERNELS[self.kernel].copies:
            changes["edge"] = "zero"
        if self.blur_edge == self.edge:
            changes["blur_edge"] = "same"
        return self.changed(**changes) if changes else self

    def _values(self) -> dict[str, Any]:
        state = self.__dict__
        return {name: state[name] for name in DEFAULTS}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Spec):
            return NotImplemented
        return bool(_field_values(self.__dict__) == _field_values(other.__dict__))

    def __hash__(self) -> int:
        return self._hash  # type: ignore[attr-defined, no-any-return]

    def __reduce__(self) -> tuple[Any, ...]:
        # Strings hash differently in each process, so the stored hash must not travel.
        return _rebuild, (self._values(),)

    def __repr__(self) -> str:
        shown = (f for f in fields(self) if f.name == "kernel" or getattr(self, f.name) != f.default)
        return f"Spec({', '.join(f'{f.name}={getattr(self, f.name)!r}' for f in shown)})"


DEFAULTS: dict[str, Any] = {field.name: field.default for field in fields(Spec)}
_field_values = itemgetter(*DEFAULTS)
_FIELDS_AND_WINDOWLESS = (*DEFAULTS, *_WINDOWLESS)
_with_windowless = attrgetter(*_FIELDS_AND_WINDOWLESS)
# A field's type says how it is checked.
CHOICES = {field.name: get_args(field.type) for field in fields(Spec) if get_origin(field.type) is Literal}
FLAGS = tuple(field.name for field in fields(Spec) if field.type is bool)


def _checked_choice(name: str, value: object) -> object:
    if value not in CHOICES[name]:
        raise unknown(name, value, CHOICES[name])
    return value


def _checked_flag(name: str, value: object) -> bool:
    if value not in (True, False):
        raise InputError(f"{name} must be true or false, not {value!r}.")
    return bool(value)


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    **{field.name: checked_number for field in fields(Spec) if field.type is float},
    **{field.name: checked_whole for field in fields(Spec) if field.type is int},
    **dict.fromkeys(CHOICES, _checked_choice),
    **dict.fromkeys(FLAGS, _checked_flag),
    "roi": checked_region,
    "window": checked_window,
    "mapping": checked_mapping,
    "by_ratio": checked_rules,
}


def overridden(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Merge two sets of a Spec's fields. `coords` and `mapping` displace each other, and a crop's fields."""
    displaced: list[str] = []
    if changes.get("mapping"):
        displaced += ["coords", *CROP_FIELDS]
    if "coords" in changes:
        displaced += ["mapping", *(["window"] if changes["coords"] == CROP else CROP_FIELDS)]
    return {**values, **{name: DEFAULTS[name] for name in displaced}, **changes}


@lru_cache(maxsize=1024)
def _with_rules(spec: Spec, rules: tuple[Rule, ...]) -> Spec:
    values = overridden(spec._values(), {"by_ratio": ()})
    for rule in rules:
        values = overridden(values, rule.changes)
    return Spec(**values)


@lru_cache(maxsize=256)
def _canonical_with_rules(spec: Spec, scaled: bool, keeps_an_axis: bool) -> Spec:
    """Drop the rules that change no result, and the fields that no axis reads."""

    def meaning(rules: Sequence[Rule]) -> Spec:
        return _with_rules(spec, tuple(rules)).canonical(scaled=scaled, keeps_an_axis=keeps_an_axis)

    rules = list(spec.by_ratio)
    for at in reversed(range(len(rules))):
        others = [place for place in range(len(rules)) if place != at]
        subsets = (each for count in range(len(rules)) for each in combinations(others, count))
        if all(
            meaning([rules[i] for i in each]) == meaning([rules[i] for i in sorted([*each, at])])
            for each in subsets
        ):
            del rules[at]
    if not rules:
        return meaning([])
    kept = replace(spec, by_ratio=tuple(rules))
    relevant = kept.relevant_fields(scaled=scaled, keeps_an_axis=keeps_an_axis)
    return Spec(**{name: getattr(kept, name) for name in relevant})


def without_ignored_crop(stored: dict[str, Any]) -> dict[str, Any]:
    """Reset the crop's fields of a stored Spec that does not crop. Format 1 allowed them, to no effect.

    Any other JSON object is returned as it is, so this can be an `object_hook`.
    """
    if stored.get("coords", CROP) == CROP or "kernel" not in stored:
        return stored
    return stored | {name: DEFAULTS[name] for name in CROP_FIELDS if name in stored}


def _rebuild(values: dict[str, Any]) -> Spec:
    return Spec(**values)
