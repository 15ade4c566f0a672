"""Naming a Python callable so that a worker process loads that very object."""

import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from types import MethodType, ModuleType
from typing import Any

from .backends.caller import Caller, WillNotLoad
from .backends.catalog import build
from .backends.declaration import DEFAULT_ENVIRONMENT, Declaration
from .backends.worker.fingerprints import fingerprint
from .reference import InputError

Backend = str | Callable[..., Any]
# Trying a name costs a process.
MOST_NAMES_TRIED = 4


def name_of(backend: Backend) -> str:
    """Return the name by which a worker loads this callable as it is now, or raise if there is none."""
    if isinstance(backend, str):
        return backend
    if not callable(backend):
        raise InputError(f"{backend!r} is neither a function nor the name of a backend.")
    objections = []
    for name in islice(_names_for(backend), MOST_NAMES_TRIED):
        objections.append(_objection_to(name, backend))
        if not objections[-1]:
            return name
    reason = objections[0] if objections else "no module holds it under a name."
    raise InputError(
        f"a worker process cannot import {backend!r}: {reason}\n"
        'Define it at the top level of a file, outside `if __name__ == "__main__":`, and leave it unpatched. '
        'To test a file as it is on disk, pass "FILE.py:NAME".'
    )


def _names_for(function: Callable[..., Any]) -> Iterator[str]:
    """Yield the names under which modules hold the callable, first in the module that it claims."""
    owner = function.__self__ if isinstance(function, MethodType) else None
    home = sys.modules.get(getattr(function, "__module__", None) or "")
    modules = [each for each in (home, *reversed(sys.modules.values())) if type(each) is ModuleType]
    for module in dict.fromkeys(modules):
        file = vars(module).get("__file__")
        if not file:
            continue
        claimed = getattr(function, "__qualname__", "")
        attributes = [claimed] if module is home and _attribute(module, claimed) == function else []
        for name, value in list(vars(module).items()):
            if value is function:
                attributes.append(name)
            elif owner is not None and value is owner:
                attributes.append(f"{name}.{function.__name__}")
        for attribute in dict.fromkeys(attributes):
            if module.__name__ != "__main__" and (module.__package__ or not file.endswith(".py")):
                yield f"{module.__name__}:{attribute}"
            if file.endswith(".py"):
                yield f"{file}:{attribute}"


def _attribute(holder: object, path: str) -> object:
    for name in path.split("."):
        holder = getattr(holder, name, None)
    return holder


def _objection_to(name: str, function: Callable[..., Any]) -> str:
    """Say how what a worker loads by this name differs from the callable, or return "" if it does not."""
    ours = fingerprint(function)
    try:
        theirs = _fingerprint_in_worker(name)
        different = [path for path, summary in theirs.items() if ours.get(path, summary) != summary]
        if different:  # a value such as a temporary folder's name is new at each import
            again = _fingerprint_in_worker(name)
            different = [path for path in different if again.get(path) == theirs[path]]
    except WillNotLoad as error:
        return str(error)
    if not different:
        return ""
    path = different[0]
    part = f"its {path}" if path else "it"
    return (
        f"here {part} is {ours[path][:200]}, but in a fresh import of {name} {part} is {theirs[path][:200]}."
    )


def _fingerprint_in_worker(name: str) -> dict[str, str]:
    backend = build(name, Declaration(function=name, spec={"kernel": "linear"}), Path.cwd())
    with closing(Caller(backend, backend.environments[DEFAULT_ENVIRONMENT], None, repeats=False)) as caller:
        return caller.fingerprint(backend.profiles[0])
