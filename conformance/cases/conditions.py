"""Conditions on a case, such as `out_w == 1 and dtype != "uint8"`: a small part of Python's syntax.

Python would take `channels == 1 or 4` as always true, and `channels == "3"` as always false. So every
condition is checked for its types, and for the words that it compares with, before it is used.
"""

import ast
import math
from collections.abc import Callable, Iterator, Mapping
from functools import cache, reduce
from itertools import pairwise
from types import CodeType
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ...backends.arithmetic import CASE_DTYPES
from ...backends.forms import FORMS, REFUSED, UNSUPPORTED
from ...backends.supports import VIEWS
from ...reference import parse_layout
from ...reference.errors import InputError, unknown
from .case import CONTENTS, EXAMPLE, SEQUENCES

Condition = Callable[[dict[str, Any]], bool]
_Type = Literal["a number", "text", "true or false"]

MAX_LENGTH = 2000
MAX_NUMBER = 2**64
_FUNCTIONS = {"min": min, "max": max, "abs": abs, "gcd": math.gcd}
_ELEMENTWISE = {
    "min": lambda *columns: reduce(np.minimum, columns),
    "max": lambda *columns: reduce(np.maximum, columns),
    "abs": np.abs,
    "gcd": np.gcd,
}
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod)
# Environments, families and operators depend on the run, whose plan checks them with `words_in`.
_VOCABULARY: dict[str, tuple[str, ...]] = {
    "dtype": CASE_DTYPES,
    "out_dtype": CASE_DTYPES,
    "view": VIEWS,
    "content": CONTENTS,
    "sequence": ("", *SEQUENCES),
    "form": ("", *FORMS, UNSUPPORTED),
}


@cache
def parse_condition(text: str) -> Condition:
    """Return a function that says whether the condition holds for a case's facts."""
    code = compile(_checked_tree(text), "condition", "eval")
    scope = {"__builtins__": {}, **_FUNCTIONS}

    def holds(facts: dict[str, Any]) -> bool:
        try:
            return bool(eval(code, scope, facts))
        except ZeroDivisionError:
            return False
        except (TypeError, OverflowError) as error:
            raise InputError(f'condition "{text}": {error}') from None

    holds(EXAMPLE.facts())
    return holds


def evaluate(text: str, columns: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
    """Compute a number or a single comparison for many cases at once, from a column for each fact."""
    return np.asarray(eval(_compiled(text), {"__builtins__": {}, **_ELEMENTWISE}, columns))


@cache
def _compiled(text: str) -> CodeType:
    tree = ast.parse(text, mode="eval")
    _type_of(tree.body)
    return compile(tree, "condition", "eval")


def words_in(text: str) -> list[tuple[str, str]]:
    """List each name that a condition tests for equality with some text, beside that text."""
    return [(name, str(word.value)) for name, word in _words(_checked_tree(text))]


def _checked_tree(text: str) -> ast.Expression:
    if len(text) > MAX_LENGTH:
        raise InputError(f'condition "{text[:40]}...": it is past the limit of {MAX_LENGTH:,} characters.')
    try:
        tree = ast.parse(f"({text.strip()}\n)", mode="eval")
        _expect("true or false", tree.body)
        for name, word in _words(tree):
            word.value = _spelling(name, str(word.value))
    except (SyntaxError, ValueError) as error:
        raise InputError(f'condition "{text}": {error.args[0]}') from None
    except (RecursionError, MemoryError):
        raise InputError(f'condition "{text[:40]}...": it is nested too deeply.') from None
    return tree


def _words(tree: ast.AST) -> Iterator[tuple[str, ast.Constant]]:
    for node in ast.walk(tree):
        if not isinstance(node, ast.Compare):
            continue
        for (left, right), test in zip(pairwise([node.left, *node.comparators]), node.ops, strict=True):
            pairs = (
                [(left, right)] if isinstance(test, ast.In | ast.NotIn) else [(left, right), (right, left)]
            )
            for name, other in pairs:
                for word in other.elts if isinstance(other, ast.Tuple | ast.List) else [other]:
                    if (
                        isinstance(name, ast.Name)
                        and isinstance(word, ast.Constant)
                        and isinstance(word.value, str)
                    ):
                        yield name.id, word


def _spelling(name: str, word: str) -> str:
    """Return the word as a case's facts spell it. A misspelt one would make the condition quietly false."""
    if name == "layout":
        return parse_layout(word).name
    is_refusal = name == "form" and word.startswith(f"{REFUSED}-")
    if name in _VOCABULARY and word not in _VOCABULARY[name] and not is_refusal:
        raise unknown(name, word, _VOCABULARY[name])
    return word


def _type_of_value(value: object) -> _Type:
    if isinstance(value, bool):
        return "true or false"
    if isinstance(value, str):
        return "text"
    if isinstance(value, int | float) and abs(value) <= MAX_NUMBER:
        return "a number"
    raise InputError(f"a value must be text, or a number up to {MAX_NUMBER:.1e}.")


def _expect(expected: _Type, node: ast.expr) -> None:
    found = _type_of(node)
    # A comparison may count as 0 or 1.
    if found != expected and (found, expected) != ("true or false", "a number"):
        hint = " Write each comparison out, or use `in`." if expected == "true or false" else ""
        raise InputError(f"`{ast.unparse(node)}` is {found}, where {expected} is needed.{hint}")


def _type_of(node: ast.expr) -> _Type:
    match node:
        case ast.Constant(value):
            return _type_of_value(value)
        case ast.Name(name):
            facts = EXAMPLE.facts()
            if name not in facts:
                raise unknown("name", name, facts)
            return _type_of_value(facts[name])
        case ast.BoolOp(_, operands):
            for operand in operands:
                _expect_test(operand)
        case ast.UnaryOp(ast.Not(), operand):
            _expect_test(operand)
        case ast.Compare(left, tests, others):
            for (first, second), test in zip(pairwise([left, *others]), tests, strict=True):
                _check_comparison(first, test, second)
        case _:
            for operand in _numeric_operands(node):
                _expect("a number", operand)
            return "a number"
    return "true or false"


def _expect_test(node: ast.expr) -> None:
    """Check an operand of and, or or not. Only a number that can be 0 may stand for a test."""
    can_be_zero = isinstance(node, ast.BinOp) or (isinstance(node, ast.Name) and node.id.startswith("scale_"))
    if can_be_zero or (isinstance(node, ast.Name) and node.id == "form"):
        _type_of(node)
    else:
        _expect("true or false", node)


def _numeric_operands(node: ast.expr) -> list[ast.expr]:
    match node:
        case ast.UnaryOp(ast.USub(), operand):
            return [operand]
        case ast.BinOp(left, operation, right) if isinstance(operation, _ARITHMETIC):
            return [left, right]
        case ast.Call(ast.Name(name), arguments, []):
            if name not in _FUNCTIONS:
                raise unknown("function", name, _FUNCTIONS)
            if len(arguments) == 1 and isinstance(arguments[0], ast.Tuple | ast.List):
                arguments = arguments[0].elts
            if not arguments:
                raise InputError(f"{name} needs some numbers.")
            return arguments
    raise InputError("only comparisons, arithmetic, and, or and not are allowed.")


def _check_comparison(left: ast.expr, test: ast.cmpop, right: ast.expr) -> None:
    if isinstance(test, ast.Is | ast.IsNot):
        raise InputError("write == or != in the place of `is`.")
    if not isinstance(test, ast.In | ast.NotIn):
        _check_alike(left, right)
    elif isinstance(right, ast.Tuple | ast.List):
        for item in right.elts:
            _check_alike(left, item)
    elif isinstance(left, ast.Constant) and isinstance(right, ast.Name):  # as in `"float" in dtype`
        _expect("text", left)
        _expect("text", right)
        if right.id in _VOCABULARY and not any(str(left.value) in word for word in _VOCABULARY[right.id]):
            raise InputError(f'no {right.id} has "{left.value!s}" in it.')
    else:  # `dtype in ("uint8")` would hold for int8 too
        raise InputError(f"`in` needs a list, such as [{ast.unparse(right)}].")


def _check_alike(left: ast.expr, right: ast.expr) -> None:
    if (
        isinstance(left, ast.Tuple | ast.List)
        and isinstance(right, type(left))
        and len(left.elts) == len(right.elts)
    ):
        for pair in zip(left.elts, right.elts, strict=True):
            _check_alike(*pair)
    elif isinstance(left, ast.Tuple | ast.List) or isinstance(right, ast.Tuple | ast.List):
        raise InputError(
            f"`{ast.unparse(left)}` can never equal `{ast.unparse(right)}`. For one of several, use `in`."
        )
    else:
        _expect("text" if _type_of(left) == "text" else "a number", right)
