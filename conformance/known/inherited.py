"""A backend's own known failures, and those that it has because it runs a built-in library's code."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ...backends import catalog
from ...backends.declaration import Backend, Profile
from .entries import Entry, read_entries


def entries_of(backend: Backend, profiles: Sequence[Profile]) -> list[Entry]:
    entries = list(_written_for(backend))
    for library in dict.fromkeys(name.partition(".")[0] for each in profiles for name in each.runs_as):
        for entry in _written_for(catalog.builtin(library)):
            heirs = (p.name for p in profiles if any(entry.covers_profile(library, n) for n in p.runs_as))
            if names := tuple(heirs):
                entries.append(replace(entry, backend=None, profiles=names, is_inherited=True))
    return entries


def _written_for(backend: Backend) -> Iterator[Entry]:
    for path in backend.known_failures:
        yield from (replace(entry, tested=backend.tested) for entry in read_entries(path))
