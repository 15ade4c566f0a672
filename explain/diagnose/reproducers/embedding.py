"""Copying definitions out of our own modules, so that a script can use them without resizecheck."""

import ast
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple


class _Statement(NamedTuple):
    """A top-level statement, with the names that it binds and those that it uses."""

    node: ast.stmt
    text: str
    binds: frozenset[str]
    uses: frozenset[str]


class Embedder:
    """Gives the source that some names need, and gives no statement twice."""

    def __init__(self) -> None:
        self._given: set[str] = set()

    def source(self, module: Path, names: Iterable[str]) -> str:
        imports: list[str] = []
        others: list[str] = []
        has_run_code = False
        for statement in _closure(module, frozenset(names)):
            if statement.text in self._given:
                continue
            self._given.add(statement.text)
            # An import that follows a call stays after it, since the call may be a setting for it.
            has_run_code = has_run_code or isinstance(statement.node, ast.Expr)
            if isinstance(statement.node, ast.Import | ast.ImportFrom) and not has_run_code:
                imports.append(statement.text)
            else:
                others.append(statement.text)
        return "\n\n\n".join(filter(None, ["\n".join(imports), *others]))


def _closure(module: Path, names: frozenset[str]) -> Iterator[_Statement]:
    """Yield, in order, the statements that these names depend on, and those that bind no name."""
    statements = _statements(module)
    needed = set(names)
    while True:
        kept = [each for each in statements if each.binds & needed or not each.binds]
        used = {name for each in kept for name in each.uses}
        if used <= needed:
            break
        needed |= used
    for statement in kept:
        node = statement.node
        if isinstance(node, ast.ImportFrom) and node.level:
            other = module.parents[node.level - 1].joinpath(*str(node.module).split(".")).with_suffix(".py")
            yield from _closure(other, statement.binds & needed)
        else:
            yield statement


@cache
def _statements(module: Path) -> list[_Statement]:
    source = module.read_text(encoding="utf-8")
    lines = source.splitlines()
    statements = []
    for node in ast.parse(source).body[1:]:  # the first is the docstring
        if isinstance(node, ast.ImportFrom) and node.module == "__future__":
            continue
        start = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        text = "\n".join(lines[start - 1 : node.end_lineno])
        statements.append(_Statement(node, text, _bound_by(node), frozenset(_used_by(node))))
    return statements


def _used_by(node: ast.AST) -> Iterator[str]:
    """Yield the names in a node, less those in annotations, which a script never evaluates."""
    if isinstance(node, ast.Name):
        yield node.id
    annotations = getattr(node, "annotation", None), getattr(node, "returns", None)
    for child in ast.iter_child_nodes(node):
        if child not in annotations:
            yield from _used_by(child)


def _bound_by(node: ast.stmt) -> frozenset[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return frozenset([node.name])
    if isinstance(node, ast.Import | ast.ImportFrom):
        return frozenset(each.asname or each.name.partition(".")[0] for each in node.names)
    stored = (
        each for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
    )
    return frozenset(each.id for each in stored)
