"""Rules that give an axis other fields, depending on the ratio by which it is resized."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal, get_args

from .errors import InputError, unknown
from .fields import Coords, Edge, NearestRounding, checked_mapping
from .traits import Kernel

Scope = Literal["axis", "any", "all"]

# Each rule doubles the number of Specs that an axis may get.
MAX_RULES = 8


@dataclass(frozen=True, repr=False, eq=False)
class Rule:
    """Other values for some of a Spec's fields, on the axes for which a condition holds.

    With the scope "axis", each axis is asked alone. With "any" or "all", every axis gets the values once any
    axis, or all of them, meet the condition. A field that is None is left as it was.
    """

    when: str = "enlarging"
    scope: Scope = "axis"
    kernel: Kernel | None = None
    cubic_a: float | None = None
    cubic_b: float | None = None
    cubic_c: float | None = None
    lobes: int | None = None
    sigma: float | None = None
    cutoff: float | None = None
    degree: int | None = None
    coords: Coords | None = None
    mapping: tuple[float, ...] | None = None
    antialias: bool | None = None
    edge: Edge | None = None
    nearest_rounding: NearestRounding | None = None
    filter_unchanged: bool | None = None
    blur: float | None = None
    reducing_gap: float | None = None

    def __post_init__(self) -> None:
        from .conditions import tidied  # slow to import, and most Specs have no rules

        if self.scope not in get_args(Scope):
            raise unknown("scope", self.scope, get_args(Scope))
        self.__dict__["when"] = tidied(self.when)
        if self.mapping is not None:
            self.__dict__["mapping"] = checked_mapping("mapping", self.mapping)
        if not self.changes:
            raise InputError(f'the rule for "{self.when}" changes no field. Give it one, such as a kernel.')

    @cached_property
    def _key(self) -> tuple[Any, ...]:
        return self.when, self.scope, *self.changes.items()

    @cached_property
    def changes(self) -> dict[str, Any]:
        """The fields that it sets."""
        return {name: value for name in RULE_FIELDS if (value := getattr(self, name)) is not None}

    def as_dict(self) -> dict[str, Any]:
        """Return its condition, its scope unless that is the default, and the fields that it sets."""
        return {"when": self.when} | ({} if self.scope == "axis" else {"scope": self.scope}) | self.changes

    def spread(self, met: list[bool]) -> list[bool]:
        """Return whether each axis gets the rule's values, given whether each meets its condition."""
        return met if self.scope == "axis" else [any(met) if self.scope == "any" else all(met)] * len(met)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rule) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        return f"Rule({', '.join(f'{name}={value!r}' for name, value in self.as_dict().items())})"


_KEYS = tuple(field.name for field in fields(Rule))
RULE_FIELDS = _KEYS[2:]


def checked_rules(name: str, given: object) -> tuple[Rule, ...]:
    """Return one rule or several as a tuple. A rule may be a dictionary."""
    listed = given if isinstance(given, list | tuple) else [] if given is None else [given]
    if len(listed) > MAX_RULES:
        raise InputError(f"{name} has {len(listed)} rules, past the limit of {MAX_RULES}.")
    return tuple(_rule(name, each) for each in listed)


def _rule(name: str, given: object) -> Rule:
    if isinstance(given, Rule):
        return given
    if not isinstance(given, Mapping):
        raise InputError(f'{name} lists rules, such as Rule("enlarging", kernel="linear"), not {given!r}.')
    for key in given:
        if key not in _KEYS:
            raise unknown(f"{name} key", key, _KEYS)
    return Rule(**given)
