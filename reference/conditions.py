"""The conditions of rules: comparisons of an axis's lengths, in exact fractions."""

import ast
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import Any

from .errors import InputError

MAX_CONDITION_LENGTH = 200
_NAMED_CONDITIONS = {"enlarging": "ratio < 1", "shrinking": "ratio > 1"}
_QUANTITIES = ("ratio", "source", "target", "axis")
# The values of `axis`, which counts from the last.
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


def tidied(condition: object) -> str:
    """Check a condition, and return its usual spelling."""
    if not isinstance(condition, str):
        raise _not_a_condition(condition)
    written = ast.unparse(_parsed(condition))
    return {text: name for name, text in _NAMED_CONDITIONS.items()}.get(written, written)


def is_met(condition: str, ratio: tuple[int, int], source: tuple[int, int], target: int, axis: int) -> bool:
    """Whether it holds for one axis. The ratio and the source's length are numerators and denominators."""
    values = Fraction(*ratio), Fraction(*source), Fraction(target), Fraction(axis)
    try:
        return bool(_value(_parsed(condition), dict(zip(_QUANTITIES, values, strict=True))))
    except ZeroDivisionError:
        raise InputError(f'the condition "{condition}" divides by zero at these sizes.') from None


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
    return isinstance(node, ast.Name) and node.id in (*_QUANTITIES, *_AXES)


def _value(node: ast.expr, axis: dict[str, Fraction]) -> Any:
    """Evaluate a part of a condition, in exact fractions."""
    if isinstance(node, ast.BoolOp):
        return (all if isinstance(node.op, ast.And) else any)(_value(each, axis) for each in node.values)
    if isinstance(node, ast.Compare):
        sides = pairwise(_value(each, axis) for each in [node.left, *node.comparators])
        return all(_OPERATORS[type(each)](*pair) for each, pair in zip(node.ops, sides, strict=True))
    if isinstance(node, ast.BinOp):
        return _OPERATORS[type(node.op)](_value(node.left, axis), _value(node.right, axis))
    if isinstance(node, ast.Name):
        return Fraction(_AXES.index(node.id)) if node.id in _AXES else axis[node.id]
    return Fraction(ast.unparse(node))
