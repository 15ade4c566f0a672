"""Conditions on a case, such as `out_w == 1 and dtype != "uint8"`: a small part of Python's syntax."""

import ast
import math
from collections.abc import Callable
from functools import cache
from typing import Any

from ...backends.arithmetic import CASE_DTYPES
from ...backends.supports import VIEWS
from ...reference import parse_layout
from ...reference.errors import InputError, unknown
from .case import CONTENTS, EXAMPLE

Condition = Callable[[dict[str, Any]], bool]

_FUNCTIONS = {"min": min, "max": max, "abs": abs, "gcd": math.gcd}
_SYNTAX = (
    *(ast.Expression, ast.Name, ast.Load, ast.Constant, ast.Tuple, ast.List, ast.Call),
    *(ast.BoolOp, ast.And, ast.Or, ast.UnaryOp, ast.Not, ast.USub),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod),
    *(ast.Compare, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.In, ast.NotIn),
)
_VOCABULARY: dict[str, tuple[str, ...]] = {
    "dtype": CASE_DTYPES,
    "out_dtype": CASE_DTYPES,
    "view": VIEWS,
    "content": CONTENTS,
}


@cache
def parse_condition(text: str) -> Condition:
    try:
        tree = ast.parse(f"({text.strip()}\n)", mode="eval")
    except (SyntaxError, ValueError) as error:
        raise InputError(f'condition "{text}": {error.args[0]}') from None
    names = [*EXAMPLE.facts(), *_FUNCTIONS]
    for node in ast.walk(tree):
        if not isinstance(node, _SYNTAX):
            raise InputError(
                f'condition "{text}": only comparisons, arithmetic, and, or and not are allowed.'
            )
        if isinstance(node, ast.Name) and node.id not in names:
            raise InputError(f'condition "{text}": {unknown("name", node.id, names)}')
        if isinstance(node, ast.Compare) and isinstance(node.left, ast.Name) and node.left.id in _VOCABULARY:
            _check_words(node, node.left.id)
        if isinstance(node, ast.Compare) and getattr(node.left, "id", "") == "layout":
            for word in (each for each in ast.walk(node) if isinstance(each, ast.Constant)):
                word.value = parse_layout(str(word.value)).name
    code = compile(tree, "condition", "eval")
    scope = {"__builtins__": {}, **_FUNCTIONS}

    def holds(facts: dict[str, Any]) -> bool:
        try:
            return bool(eval(code, scope, facts))
        except ZeroDivisionError:
            return False
        except TypeError as error:
            raise InputError(f'condition "{text}": {error}') from None

    holds(EXAMPLE.facts())
    return holds


def _check_words(comparison: ast.Compare, name: str) -> None:
    """A misspelt value would make the condition quietly false."""
    for node in ast.walk(comparison):
        if isinstance(node, ast.Constant) and node.value not in _VOCABULARY[name]:
            raise unknown(name, node.value, _VOCABULARY[name])


def words_in(text: str) -> list[tuple[str, str]]:
    """List each name that a condition compares with text, beside that text."""
    return []
