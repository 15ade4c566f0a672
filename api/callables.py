"""Naming a Python callable so that a worker process can load it."""

import sys
from collections.abc import Callable
from typing import Any

from .reference import InputError

Backend = str | Callable[..., Any]


def name_of(backend: Backend) -> str:
    if isinstance(backend, str):
        return backend
    module, name = sys.modules.get(backend.__module__), getattr(backend, "__qualname__", "<>")
    file = getattr(module, "__file__", None)
    if "<" in name or not module or not file:
        raise InputError(f"a worker process cannot import {backend!r}. Define it at the top level of a file.")
    return f"{module.__name__}:{name}" if module.__package__ or not file.endswith(".py") else f"{file}:{name}"
