"""Finding and loading the system's shared libraries. A declaration names one as in "libzimg.so"."""

from __future__ import annotations

import ctypes
import glob
import os
from ctypes.util import find_library
from functools import lru_cache
from typing import Any


@lru_cache(maxsize=None)
def find_shared_library(name: str) -> str | None:
    """Return what to load for a library, or None if it is not installed."""
    # `find_library` asks the system's cache first, which would hide a copy with another major version.
    for folder in filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)):
        if found := glob.glob(os.path.join(glob.escape(folder), f"{name}*")):
            return min(found, key=len)
    return find_library(name[len("lib") : -len(".so")])


def load_shared_library(name: str, signatures: dict[str, tuple[Any, ...]]) -> Any:
    """Load a library. A signature is a function's result type, and then the types of its arguments."""
    path = find_shared_library(name)
    if path is None:
        raise ModuleNotFoundError(f"{name} is not installed", name=name)
    library = ctypes.CDLL(path)
    for symbol, (result, *arguments) in signatures.items():
        function = getattr(library, symbol)
        function.restype, function.argtypes = result, arguments
    return library
