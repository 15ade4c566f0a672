"""Importing a backend's function, and showing where it raised."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import os
import sys
from functools import reduce
from typing import Any


def load_function(reference: str, project: str) -> Any:
    where, _, attribute = reference.rpartition(":")
    if where.endswith(".py"):
        folder, name = os.path.split(where[:-3])
        sys.path[:] = [folder, *sys.path, project]
        module = sys.modules.get(where)
        if module is None:
            spec: Any = importlib.util.spec_from_file_location(f"backend_{name}", where)
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            sys.modules[where] = module
    else:
        sys.path.insert(0, project)
        module = importlib.import_module(where)
    function = reduce(getattr, attribute.split("."), module)
    if not callable(function):
        raise TypeError(f"{attribute} is not a function")
    return function


def parameters_of(function: Any) -> tuple[str, ...]:
    """Return the names that the function takes by keyword."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # a compiled function need not state its signature
        return ()
    return tuple(
        each.name for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
    )
