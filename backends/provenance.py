"""Which code a worker has really loaded, and whether the two sides of a comparison are really two."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from ..reference.errors import InputError
from .declaration import Environment, Profile


class LoadedCode(Struct, frozen=True):
    """A function that a worker has loaded."""

    version: str | None = None
    python: str = ""
    # The names that the function takes by keyword.
    parameters: tuple[str, ...] = ()
    # A digest of each file of the backend's own, by a name that is the same on any machine.
    files: dict[str, str] = {}
    # The rest are real paths on this machine. This one is the interpreter's.
    prefix: str = ""
    # FILE:NAME, which is the same by whichever alias or re-export the function was named.
    definition: str = ""
    named_file: str = ""
    checkout: str = ""
    # The files that were loaded and are not installed.
    own_paths: frozenset[str] = frozenset()
    # The files that would have been imported, if the checkout had no module of the same name.
    hidden: frozenset[str] = frozenset()


class Side(NamedTuple):
    """One side of a comparison, as it was declared and as it was loaded."""

    profile: Profile
    environment: Environment
    code: LoadedCode


def refuse_same_code(new: Side, old: Side, role: str) -> None:
    """Raise if `old`, whose role is "peer" or "baseline", runs the code that it is to be compared with."""
    if not (new.code.definition and old.code.definition):  # stored outputs come from no worker
        return
    other = f"the {role} {old.profile.name}"
    if new.code.definition == old.code.definition and _arguments(new) == _arguments(old):
        # Only a shared library and a command have a load check, and no interpreter can matter to them.
        has_same_python = new.code.prefix == old.code.prefix or bool(old.profile.load_check)
        if has_same_python and new.environment.env == old.environment.env:
            raise InputError(
                f"{other} is the very same function as {new.profile.name}, with the same args and "
                "environment, so comparing them would show nothing."
            )
        if hidden := old.code.hidden - new.code.hidden:
            raise InputError(
                f"{other} runs the same code as {new.profile.name}: a module in {old.code.checkout} hides "
                f"{min(hidden)}. Name a copy of the function that lies outside that checkout."
            )
    new_top, old_top = _checkouts(new.code, old.code)
    if not (new_top and old_top) or new_top == old_top:
        return
    if borrowed := _files_of(new_top, old_top, old.code.own_paths):
        raise InputError(
            f"{other} is named in {old_top}, but it loaded {borrowed[0]}, which is the new code. "
            "Its checkout needs its own copy of that file, built if it is compiled."
        )
    shared = _files_of(old_top, new_top, old.code.own_paths & new.code.own_paths)
    if shared and not Path(new_top).is_relative_to(old_top):
        raise InputError(
            f"{new.profile.name} is named in {new_top}, but it loaded {shared[0]}, "
            f"which is the code of {other}."
        )


def _arguments(side: Side) -> dict[str, Any]:
    """Return the function's args. A library or a model among them is the same by any path."""
    return {
        name: os.path.realpath(value) if isinstance(value, str) and os.path.isabs(value) else value
        for name, value in (side.profile.args | side.environment.args).items()
    }


def _checkouts(new: LoadedCode, old: LoadedCode) -> tuple[str, str]:
    """Return each side's checkout. Two folders that hold the named file at the same place are two as well."""
    ours, theirs = Path(new.named_file), Path(old.named_file)
    if new.checkout != old.checkout or ours == theirs or ours.name != theirs.name:
        return new.checkout, old.checkout
    while ours.name == theirs.name:
        ours, theirs = ours.parent, theirs.parent
    # One that lies within the other may be meant to share its helpers.
    if ours.is_relative_to(theirs) or theirs.is_relative_to(ours):
        return new.checkout, old.checkout
    return str(ours), str(theirs)


def _files_of(checkout: str, other: str, paths: frozenset[str]) -> list[str]:
    """Return the paths that belong to a checkout, and not to another that lies within it."""
    is_nested = Path(other).is_relative_to(checkout)
    inside = (path for path in paths if Path(path).is_relative_to(checkout))
    return sorted(path for path in inside if not (is_nested and Path(path).is_relative_to(other)))
