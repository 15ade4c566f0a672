"""A run's results by backend, by cause and by known failure, as its reports show them."""

from collections import defaultdict
from typing import NamedTuple

from ...backends.catalog import REFERENCE
from .known import KnownRecord
from .records import BackendRecord, Counts, Failure, ProfileRecord, Results


class KnownEntry(NamedTuple):
    """An entry, and the failures that it matched, by profile."""

    record: KnownRecord
    failures: dict[str, list[Failure]]


class BackendResults(NamedTuple):
    """One backend's part of a run. `known` has the entries that are about any of its profiles that ran."""

    record: BackendRecord
    profiles: list[ProfileRecord]
    known: list[KnownEntry]

    @property
    def counts(self) -> Counts:
        return sum((profile.counts for profile in self.profiles), Counts())

    @property
    def matched(self) -> list[KnownEntry]:
        return [each for each in self.known if each.record.matched]

    @property
    def defects(self) -> list[KnownEntry]:
        return [each for each in self.matched if not each.record.convention]


def by_backend(results: Results) -> list[BackendResults]:
    """List the backends that ran. The reference, which judges itself, comes last."""
    owners = {profile.name: profile.backend for profile in results.profiles}
    matches: dict[tuple[str, str], dict[str, list[Failure]]] = defaultdict(lambda: defaultdict(list))
    for failure in results.failures:
        for name in failure.known:
            matches[owners[failure.profile], name][failure.profile].append(failure)
    backends = []
    for record in results.backends:
        profiles = [each for each in results.profiles if each.backend == record.name]
        names = {each.name for each in profiles}
        known = [
            KnownEntry(entry, dict(matches[record.name, entry.name]))
            for entry in results.known
            if entry.backend == record.name and (entry.matched or names.intersection(entry.profiles))
        ]
        if profiles:
            backends.append(BackendResults(record, profiles, known))
    return sorted(backends, key=lambda each: each.record.name == REFERENCE)


def by_cause(results: Results) -> dict[tuple[str, str], list[Failure]]:
    """Group the new failures by their profile and the name of their cause."""
    failures = defaultdict(list)
    for failure in results.failures:
        if not failure.known:
            failures[failure.profile, failure.cause].append(failure)
    return failures
