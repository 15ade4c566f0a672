"""Refusing an entry that a misspelt name would leave without effect."""

import shutil
from collections.abc import Collection, Iterable, Sequence

from ...backends import catalog
from ...backends.declaration import Backend
from ...reference.errors import InputError, unknown
from ..cases.conditions import words_in
from ..matrix.definition import Matrix
from ..operators.registry import OPERATORS
from .entries import Entry

# What `verify` calls the backend whose outputs it reads.
EXPORTED = "exported"


def check_entries(
    entries: Iterable[Entry], backends: Sequence[Backend], declared: Collection[str], matrix: Matrix
) -> None:
    """Check a user's entries against the `backends` of a run, and the names that its config has `declared`.

    An entry that only lists cases was written by `accept`, for names that were right then.
    """
    for entry in entries:
        if not entry.when or catalog.is_adapter(entry.path):
            continue
        try:
            _check_words(entry, "operator", OPERATORS)
            if entry.matrix == matrix.name:
                _check_words(entry, "family", [family.name for family in matrix.families])
            if not entry.backend:
                continue
            own = next((each for each in backends if entry.covers_backend(each.name)), None)
            if own:
                _check_against_backend(entry, own)
            else:
                _check_backend_name(entry.backend, [*(each.name for each in backends), *declared])
        except InputError as error:
            raise InputError(f'{entry.path}: "{entry.name}": {error}') from None


def _check_words(entry: Entry, name: str, valid: Collection[str]) -> None:
    for each, word in words_in(entry.when or "True"):
        if each == name and word not in valid:
            raise unknown(name, word, valid)


def _check_against_backend(entry: Entry, backend: Backend) -> None:
    names = [profile.name for profile in backend.profiles]
    spellings = {each.lower() for name in names for each in (name, name.removeprefix(f"{backend.name}."))}
    for profile in entry.profiles:
        if profile.lower() not in spellings:
            raise unknown(f"profile of {backend.name}", profile, names)
    if entry.environment is not None and entry.environment not in backend.environments:
        raise unknown(f"environment of {backend.name}", entry.environment, backend.environments)
    _check_words(entry, "environment", backend.environments)
    if entry.versions and not backend.library:
        raise InputError(f"`versions` has no effect, since {backend.name} declares no `library`.")


def _check_backend_name(name: str, declared: Sequence[str]) -> None:
    """A function or a program goes by a name that nothing declares."""
    valid = [*declared, *catalog.builtin_names(), EXPORTED]
    if name.partition("@")[0].lower() in map(str.lower, valid):
        return
    is_function = ":" in name or "/" in name or name.lower().endswith((".py", ".onnx")) or shutil.which(name)
    if not is_function and name not in catalog.entry_points():
        raise unknown("backend", name, valid)
