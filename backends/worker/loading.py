"""Importing a backend's function, and showing where it raised."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
import traceback
from functools import reduce
from typing import Any

FOLDER = os.path.dirname(__file__)
FOREIGN = os.path.join(os.path.dirname(FOLDER), "foreign")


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


def describe(error: BaseException) -> str:
    """The traceback, from the backend's own first frame."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if os.path.dirname(frame.filename) != FOLDER]
    theirs = [frame for frame in theirs if "importlib" not in frame.filename]
    theirs = [frame for frame in theirs if "lambda call: call()" not in (frame.line or "")]
    if isinstance(
        error, RuntimeError
    ):  # what a C symbol, a command or a model did is not our adapter's doing
        theirs = [frame for frame in theirs if os.path.dirname(frame.filename) != FOREIGN]
    return "".join(traceback.format_list(theirs[-4:]) + traceback.format_exception_only(type(error), error))
