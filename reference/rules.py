"""Rules that give an axis other fields, depending on the ratio by which it is resized."""

import ast
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

from .errors import InputError, unknown
from .fields import Coords, Edge, NearestRounding, checked_mapping
from .traits import Kernel

if TYPE_CHECKING:
    from fractions import Fraction

Scope = Literal["axis", "any", "all"]

# Each rule doubles the number of Specs that an axis may get.
MAX_RULES = 8
MAX_CONDITION_LENGTH = 200
_NAMED_CONDITIONS = {"enlarging": "ratio < 1", "shrinking": "ratio > 1"}
_AXES = ("width", "height", "depth")
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


class Lengths(NamedTuple):
    """What a condition may ask of an axis. The ratio is source pixels per output pixel."""

    ratio: "Fraction"
    source: "Fraction"
    target: "Fraction"
    axis: "Fraction"  # its place among _AXES


@dataclass(frozen=True, repr=False)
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
        if self.scope not in get_args(Scope):
            raise unknown("scope", self.scope, get_args(Scope))
        if not isinstance(self.when, str):
            raise _not_a_condition(self.when)
        written = ast.unparse(_parsed(self.when))
        self.__dict__["when"] = {text: name for name, text in _NAMED_CONDITIONS.items()}.get(written, written)
        if self.mapping is not None:
            self.__dict__["mapping"] = checked_mapping("mapping", self.mapping)
        if not self.changes:
            raise InputError(f'the rule for "{self.when}" changes no field. Give it one, such as a kernel.')

    @property
    def changes(self) -> dict[str, Any]:
        """The fields that it sets."""
        return {name: value for name in RULE_FIELDS if (value := getattr(self, name)) is not None}

    def as_dict(self) -> dict[str, Any]:
        """Return its condition, its scope unless that is the default, and the fields that it sets."""
        return {"when": self.when} | ({} if self.scope == "axis" else {"scope": self.scope}) | self.changes

    def applies(self, axes: Sequence[Lengths]) -> list[bool]:
        """Return whether each of these axes gets the rule's values."""
        try:
            met = [bool(_value(_parsed(self.when), axis)) for axis in axes]
        except ZeroDivisionError:
            raise InputError(f'the condition "{self.when}" divides by zero at these sizes.') from None
        return met if self.scope == "axis" else [any(met) if self.scope == "any" else all(met)] * len(met)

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


def _not_a_condition(text: object) -> InputError:
    return InputError(
        f'{repr(text)[:MAX_CONDITION_LENGTH]} is not a condition. Write "enlarging", "shrinking", or a '
        'comparison of ratio, source, target and axis, such as "1 < ratio <= 4/3" or "axis == height".'
    )


@lru_cache(maxsize=256)
def _parsed(text: str) -> ast.expr:
    tidy = text.strip().lower()
    try:
        tree = ast.parse(_NAMED_CONDITIONS.get(tidy, tidy)[: MAX_CONDITION_LENGTH + 1], mode="eval").body
    except (SyntaxError, ValueError):
        raise _not_a_condition(text) from None
    if len(ast.unparse(tree)) > MAX_CONDITION_LENGTH or len(tidy) > MAX_CONDITION_LENGTH:
        raise InputError(f"a rule's condition is past the limit of {MAX_CONDITION_LENGTH} characters.")
    if not _is_condition(tree):
        raise _not_a_condition(text)
    return tree


def _is_condition(node: ast.expr) -> bool:
    if isinstance(node, ast.BoolOp):
        return all(map(_is_condition, node.values))
    return (
        isinstance(node, ast.Compare)
        and all(type(each) in _OPERATORS for each in node.ops)
        and all(map(_is_quantity, [node.left, *node.comparators]))
    )


def _is_quantity(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp):
        return type(node.op) in _OPERATORS and _is_quantity(node.left) and _is_quantity(node.right)
    if isinstance(node, ast.Constant):
        return isinstance(node.value, int | float) and not isinstance(node.value, bool) and node.value < 2**64
    return isinstance(node, ast.Name) and node.id in (*Lengths._fields, *_AXES)


def _value(node: ast.expr, axis: Lengths) -> Any:
    """Evaluate a part of a condition, in exact fractions."""
    if isinstance(node, ast.BoolOp):
        return (all if isinstance(node.op, ast.And) else any)(_value(each, axis) for each in node.values)
    if isinstance(node, ast.Compare):
        sides = pairwise(_value(each, axis) for each in [node.left, *node.comparators])
        return all(_OPERATORS[type(each)](*pair) for each, pair in zip(node.ops, sides, strict=True))
    if isinstance(node, ast.BinOp):
        return _OPERATORS[type(node.op)](_value(node.left, axis), _value(node.right, axis))
    if isinstance(node, ast.Name):
        return type(axis.ratio)(_AXES.index(node.id)) if node.id in _AXES else getattr(axis, node.id)
    return type(axis.ratio)(ast.unparse(node))
