"""Known failures: defects on record, which are counted but do not fail a run."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import asdict

from ...backends import releases
from ...backends.typed_files import read_as
from ...reference.errors import InputError
from ..cases.case import Case
from ..cases.conditions import parse_condition
from ..judge.policies import Policy, parse_policy
from . import models
from .bounds import Bounds, is_gross
from .evidence import FailedCall, default_policy
from .symptoms import Observation, parse_symptom

DEFAULT_FILE = "known-failures.toml"


class WrittenEntry(Bounds, frozen=True, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    """One `[[known]]` table. A failure is known if it meets every limit that the table sets."""

    name: str
    reason: str
    backend: str | None = None
    profiles: tuple[str, ...] = ()
    versions: str | None = None
    checks: tuple[str, ...] = ()
    policy: str | None = None
    environment: str | None = None
    matrix: str | None = None
    when: str | None = None
    cases: tuple[str, ...] = ()
    # How each case fails, by its id.
    failures: dict[str, str] = field(default_factory=dict)
    reproduce: str | None = None
    # True for a choice that no standard rules out and no Spec can state. It is checked like any other entry.
    convention: bool = False
    # True if it shows only on some processors, or with little memory. It is then never stale.
    machine_dependent: bool = False

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise InputError("a known failure needs a name.")
        if not (self.when or self.cases or self.failures):
            raise InputError(f'"{self.name}" must say which cases fail, with `when` or `cases`.')
        try:
            self.check_bounds()
            if self.when:
                parse_condition(self.when)
            if self.policy:
                parse_policy(self.policy)
            if self.versions:
                releases.is_in_range(None, self.versions)
        except InputError as error:
            raise InputError(f'"{self.name}": {error}') from None


class Entry(WrittenEntry, frozen=True, kw_only=True):
    """An entry, and the file that it was read from."""

    path: str = ""
    # If it is a backend's own, the releases on which that backend was tested.
    tested: tuple[str, ...] = ()
    # True for a runtime's entry that applies to a model, which need not meet the defect.
    is_inherited: bool = False

    @property
    def ids(self) -> frozenset[str]:
        """The cases that it lists, with or without how they fail."""
        return frozenset((*self.cases, *self.failures))

    def covers_version(self, version: str | None) -> bool:
        return not self.versions or releases.is_in_range(version, self.versions)

    def applies_to_version(self, version: str | None) -> bool:
        """A release older than any that was tested is taken to have the defects of the oldest."""
        is_older = releases.side_of(version, self.tested) == "older"
        return self.covers_version(self.tested[0] if is_older else version)

    def covers_backend(self, backend: str) -> bool:
        return (self.backend or backend).lower() == backend.lower()

    def covers_profile(self, backend: str, profile: str) -> bool:
        spellings = (profile.lower(), profile.removeprefix(f"{backend}.").lower())
        is_named = not self.profiles or any(name.lower() in spellings for name in self.profiles)
        return is_named and self.covers_backend(backend)

    def covers_check(self, name: str, policy: Policy, has_peer: bool) -> bool:
        """An entry that names no check is about the oracle, and excuses no difference from a peer."""
        if name not in self.checks and (self.checks or has_peer):
            return False
        return not self.policy or parse_policy(self.policy) == policy

    def was_recorded_under(self, name: str, policy: Policy, has_peer: bool) -> bool:
        """Whether its `failures` are those of this check. Under another, the same fault looks different."""
        own_policy = parse_policy(self.policy) if self.policy else default_policy(has_peer)
        return (
            self.covers_check(name, policy, has_peer)
            and own_policy == policy
            and bool(self.checks or not name)
        )

    def covers_case(self, case: Case) -> bool:
        """Whether the case meets its condition and is in its environment, be it listed or not."""
        if self.environment not in (None, case.environment):
            return False
        return not self.when or parse_condition(self.when)(case.facts())


class _KnownFile(Struct, forbid_unknown_fields=True):
    known: tuple[WrittenEntry, ...] = ()


def read_entries(path: str | Path) -> tuple[Entry, ...]:
    written, place = read_as(_KnownFile, Path(path)).known, Path(path).absolute()
    for name, count in Counter(entry.name for entry in written).items():
        if count > 1:
            raise InputError(f'{path}: two entries are named "{name}".')
    for entry in written:
        try:
            for line in entry.failures.values():
                parse_symptom(line)
            if entry.instead is not None:
                models.check_instead(entry.instead, place.parent)
        except InputError as error:
            raise InputError(f'{path}: "{entry.name}": {error}') from None
    return tuple(Entry(**asdict(entry), path=str(place)) for entry in written)


class Match(NamedTuple):
    """The entries that excuse a failure, and those of them that would excuse a far worse one too."""

    names: tuple[str, ...] = ()
    unbounded: tuple[str, ...] = ()


class KnownFailures:
    """The entries that apply to one profile in one version of its library."""

    def __init__(self, entries: Iterable[Entry], backend: str, profile: str, version: str | None) -> None:
        self._entries = [
            (entry, frozenset(entry.cases))
            for entry in entries
            if entry.covers_profile(backend, profile) and entry.applies_to_version(version)
        ]

    def names_for(self, failed: FailedCall) -> tuple[str, ...]:
        return self.match(Observation(failed)).names

    def match(self, seen: Observation, repeat: FailedCall | None = None) -> Match:
        """Find the entries that excuse a call, and its `repeat` too if that gave another wrong output."""
        case_id, names, unbounded = seen.failed.case.id, [], []
        for entry, listed in self._entries:
            if line := entry.failures.get(case_id):
                # The line's fingerprint is of both outputs.
                is_excused = _is_as_recorded(entry, line, seen) and _is_within(entry, seen.failed)
                is_bounded = is_excused and not seen.says_more_than(parse_symptom(line))
            elif case_id in listed or not (listed or entry.failures):
                calls = [seen.failed, repeat] if repeat else [seen.failed]
                is_excused = all(_is_within(entry, call) and not _is_too_gross(entry, call) for call in calls)
                is_bounded = is_excused and entry.bounds(seen.failed, is_listed=bool(listed))
            else:
                continue
            if is_excused:
                names.append(entry.name)
            if is_excused and not is_bounded:
                unbounded.append(entry.name)
        return Match(tuple(names), tuple(unbounded))


def _is_too_gross(entry: Entry, failed: FailedCall) -> bool:
    is_listed = bool(entry.cases)
    return not entry.bounds(failed, is_listed) and is_gross(failed, entry.reason, is_listed)


def _is_as_recorded(entry: Entry, line: str, seen: Observation) -> bool:
    failed, recorded = seen.failed, parse_symptom(line)
    # A call that gives no output fails alike under any check.
    if recorded.fingerprint and not entry.was_recorded_under(failed.check, failed.policy, failed.has_peer):
        return False
    return seen.fits(recorded)


def _is_within(entry: Entry, failed: FailedCall) -> bool:
    """Test the entry's limits, the cheapest first."""
    if not entry.covers_check(failed.check, failed.policy, failed.has_peer):
        return False
    if not entry.admits(failed) or not entry.covers_case(failed.case):
        return False
    if entry.instead is None:
        return True
    # A model is judged against the oracle, where a peer's policy has no meaning.
    for_model = failed._replace(policy=default_policy(has_peer=False)) if failed.has_peer else failed
    return models.explains(entry.instead, Path(entry.path).parent, for_model)
