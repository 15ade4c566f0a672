"""Describing a callable by its code and the values that it uses, so that two processes can compare theirs."""

from __future__ import annotations

import dis
import functools
import os
import sys
import types
import zlib
from contextlib import suppress
from enum import Enum
from typing import Any, Iterator

from .checkouts import is_in_package_folder, is_inside

PLAIN_TYPES = (type(None), bool, int, float, complex, str, bytes)
# The parts nearest to the callable come first, and a large program is not described whole.
MOST_PARTS = 20_000
# A table's first entries tell it from another.
MOST_ITEMS = 256


def fingerprint(function: Any) -> dict[str, str]:
    """Describe each part of a callable, by the path that leads to it, such as "helper.__defaults__[0]"."""
    parts: dict[str, str] = {}
    seen: dict[object, Any] = {}
    # Each value comes with the names that the code which uses it mentions.
    level: list[tuple[str, Any, tuple[str, ...]]] = [("", function, ())]
    state: set[str] = set()
    while level:
        found, level = level, []
        for path, value, names in found:
            parts[path] = _summary(value)
            # Each function uses other names of a module.
            key = (id(value), names if isinstance(value, types.ModuleType) else ())
            if key not in seen and len(parts) + len(level) < MOST_PARTS:
                seen[key] = value
                state.update(_names_assigned_by(value))
                level += [(path + step, *rest) for step, *rest in _members(value, names)]  # type: ignore[misc]
    # What the code itself assigns, such as a counter or a lazily made session, depends on earlier calls.
    return {
        path.lstrip("."): summary
        for path, summary in parts.items()
        if state.isdisjoint(step.partition("[")[0] for step in path.split("."))
    }


def _summary(value: Any) -> str:
    if isinstance(value, (*PLAIN_TYPES, Enum)):
        return repr(value)
    if isinstance(value, types.FunctionType):
        code = value.__code__
        return f"{code.co_name} at {os.path.realpath(code.co_filename)}:{code.co_firstlineno}"
    if isinstance(value, types.CodeType):
        constants = [each for each in value.co_consts if isinstance(each, PLAIN_TYPES)]
        return f"code {zlib.crc32(value.co_code + ascii((constants, value.co_names)).encode())}"
    if isinstance(value, (type, types.BuiltinFunctionType)):
        return str(value.__qualname__)
    if type(value).__module__ == "numpy" and hasattr(value, "tobytes") and not value.dtype.hasobject:
        return f"{value.dtype}{list(value.shape)} {zlib.crc32(value.tobytes())}"
    return type(value).__qualname__


def _members(value: Any, names: tuple[str, ...]) -> Iterator[tuple[str, Any, tuple[str, ...]]]:
    if isinstance(value, types.FunctionType):
        yield from _members_of_function(value)
    elif isinstance(value, types.CodeType):
        inner = [each for each in value.co_consts if isinstance(each, types.CodeType)]
        yield from ((f"[{index}]", each, ()) for index, each in enumerate(inner))
    elif isinstance(value, (tuple, list)):
        yield from ((f"[{index}]", each, names) for index, each in enumerate(value[:MOST_ITEMS]))
    elif isinstance(value, dict):
        items = [item for item in value.items() if isinstance(item[0], PLAIN_TYPES)]
        yield from ((f"[{key!r}]", each, names) for key, each in items[:MOST_ITEMS])
    elif isinstance(value, types.ModuleType):
        yield from _attributes(vars(value), names, names)
    elif isinstance(value, functools.partial):
        yield from ((f".{name}", getattr(value, name), ()) for name in ("func", "args", "keywords"))
    elif isinstance(value, (types.MethodType, staticmethod, classmethod)):
        yield from ((f".{name}", getattr(value, name, None), ()) for name in ("__func__", "__self__"))
    elif isinstance(value, type):
        for base in filter(_is_own_class, value.__mro__):
            yield from _attributes(vars(base), ("__call__", *filter(_is_ordinary, vars(base))), ())
    else:
        attributes = getattr(value, "__dict__", None) or {}
        if _is_own_class(type(value)) or isinstance(value, types.SimpleNamespace):
            yield ".__class__", type(value), ()
            yield from _attributes(attributes, tuple(attributes), ())
        else:
            yield from _attributes(attributes, ("__wrapped__",), ())


def _members_of_function(function: types.FunctionType) -> Iterator[tuple[str, Any, tuple[str, ...]]]:
    code = function.__code__
    cells = {}
    for name, cell in zip(code.co_freevars, function.__closure__ or ()):
        with suppress(ValueError):  # the cell is empty
            cells[name] = cell.cell_contents
    if not _is_own_file(code.co_filename):  # of a library's wrapper, only what it wraps is the user's
        yield from _attributes(cells, tuple(name for name in cells if callable(cells[name])), ())
        return
    names = tuple(name for each in _nested(code) for name in each.co_names if _is_ordinary(name))
    # pytest rewrites the assertions in a test's file, and -O drops them.
    if "@pytest_ar" not in function.__globals__ and not sys.flags.optimize:
        yield ".__code__", code, ()
    yield ".__defaults__", function.__defaults__, ()
    yield ".__kwdefaults__", function.__kwdefaults__, ()
    yield from _attributes(cells, tuple(cells), names)
    yield from _attributes(function.__globals__, names, names)


def _attributes(
    values: Any, wanted: tuple[str, ...], names: tuple[str, ...]
) -> Iterator[tuple[str, Any, tuple[str, ...]]]:
    for name in dict.fromkeys(wanted):
        if name in values:
            is_module = isinstance(values[name], types.ModuleType)
            # The standard library's state, such as sys.argv and sys.stdout, is each process's own.
            if not is_module or not _is_standard(values[name]):
                yield f".{name}", values[name], names


def _names_assigned_by(value: Any) -> Iterator[str]:
    if not isinstance(value, types.FunctionType) or not _is_own_file(value.__code__.co_filename):
        return
    for code in _nested(value.__code__):
        for each in dis.get_instructions(code):
            is_nonlocal = each.opname == "STORE_DEREF" and each.argval in value.__code__.co_freevars
            if is_nonlocal or each.opname in ("STORE_GLOBAL", "STORE_ATTR"):
                yield each.argval


def _nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for each in code.co_consts:
        if isinstance(each, types.CodeType):
            yield from _nested(each)


def _is_ordinary(name: str) -> bool:
    return not name.startswith("__")


def _is_standard(module: types.ModuleType) -> bool:
    file = vars(module).get("__file__")
    return not file or not (_is_own_file(file) or is_in_package_folder(file))


def _is_own_class(kind: type) -> bool:
    return _is_own_file(getattr(sys.modules.get(kind.__module__), "__file__", None) or "<built in>")


@functools.lru_cache(maxsize=None)
def _is_own_file(path: str) -> bool:
    places = (path, os.path.realpath(path))
    is_library = any(map(is_in_package_folder, places)) or is_inside(path, os.path.dirname(os.__file__))
    return not is_library and not path.startswith("<")
