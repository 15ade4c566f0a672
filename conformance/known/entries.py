"""Known failures: defects on record, which are counted but do not fail a run."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec import Struct

from ...backends.typed_files import read_as
from ...reference.errors import InputError
from ..cases.conditions import parse_condition
from ..judge.finding import Kind
from .evidence import FailedCall

DEFAULT_FILE = "known-failures.toml"


class Entry(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    """A failure is known if it meets every limit that the entry sets."""

    name: str
    reason: str
    backend: str | None = None
    profiles: tuple[str, ...] = ()
    versions: str | None = None
    kinds: tuple[Kind, ...] = ()
    checks: tuple[str, ...] = ()
    message: str | None = None
    max_error: float | None = None
    when: str | None = None
    matrix: str | None = None
    environment: str | None = None
    reproduce: str | None = None
    cases: tuple[str, ...] = ()
    instead: Any = None

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise InputError("a known failure needs a name.")
        if not (self.when or self.cases):
            raise InputError(f'"{self.name}" must say which cases fail, with `when` or `cases`.')
        if self.when:
            parse_condition(self.when)

    def covers_version(self, version: str | None) -> bool:
        if not self.versions:
            return True
        from packaging.specifiers import InvalidSpecifier, SpecifierSet

        # Some libraries put a build number and a commit after a dash.
        release = (version or "").partition("-")[0]
        try:
            return bool(release) and SpecifierSet(self.versions).contains(release, prereleases=True)
        except InvalidSpecifier:
            raise InputError(f'"{self.name}": versions must be a range such as ">=2.1,<3".') from None

    def covers_profile(self, backend: str, profile: str) -> bool:
        short = profile.removeprefix(f"{backend}.")
        return self.covers_backend(backend) and (
            not self.profiles or bool({profile.lower(), short.lower()} & {*map(str.lower, self.profiles)})
        )

    def covers_backend(self, backend: str) -> bool:
        return (self.backend or backend).lower() == backend.lower()


class _KnownFile(Struct, forbid_unknown_fields=True):
    known: tuple[Entry, ...] = ()


def read_entries(path: str | Path) -> tuple[Entry, ...]:
    entries = read_as(_KnownFile, Path(path)).known
    names = [entry.name for entry in entries]
    if repeated := {name for name in names if names.count(name) > 1}:
        raise InputError(f'{path}: two entries are named "{repeated.pop()}".')
    return entries


class KnownFailures:
    """The entries that apply to one profile in one version of its library."""

    def __init__(self, entries: Iterable[Entry], backend: str, profile: str, version: str | None) -> None:
        self._entries = [
            (entry, frozenset(entry.cases))
            for entry in entries
            if entry.covers_profile(backend, profile) and entry.covers_version(version)
        ]

    def names_for(self, failed: FailedCall) -> tuple[str, ...]:
        case, check, finding = failed.case, failed.check, failed.finding
        facts, case_id = case.facts(), case.id
        return tuple(
            entry.name
            for entry, ids in self._entries
            if (not entry.kinds or finding.kind in entry.kinds)
            and (check in entry.checks or not (entry.checks or failed.has_peer))
            and (entry.message or "") in finding.message
            and (entry.max_error is None or finding.error <= entry.max_error)
            and entry.environment in (None, case.environment)
            and (not ids or case_id in ids)
            and (not entry.when or parse_condition(entry.when)(facts))
        )
