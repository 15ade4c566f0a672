"""Bringing known-failure entries into line with a run: what to record, to bound and to remove."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from math import prod
from typing import NamedTuple

from msgspec.structs import replace

from ...reference.errors import InputError
from ..results.causes import Cause
from ..results.known import KnownRecord
from ..results.records import Failure, Results
from .bounds import COUNTED
from .entries import Entry
from .symptoms import symptom_of

# A profile that passes nothing is not accepted if this share of its outputs is mostly wrong.
HOPELESS_SHARE = 0.9


class Revision(NamedTuple):
    """A file's entries as they should be, and how they differ from what it holds."""

    # Each old entry's new form, or None if it goes.
    revised: list[Entry | None]
    new: list[Entry]
    # Numbers of cases: new ones, those that fail otherwise, those that had no bound, and those that pass.
    added: int
    replaced: int
    bounded: int
    removed: int
    # The names of stale entries that stay, since they may be about a backend that did not run.
    spared: list[str]


class _Scope(NamedTuple):
    """All that the failures of one entry have in common."""

    backend: str | None
    profiles: tuple[str, ...]
    checks: tuple[str, ...]
    policy: str | None


def check_acceptable(results: Results) -> None:
    """Refuse a run that is no verdict, and a profile of which next to nothing works."""
    if results.error:
        raise InputError(
            f"that run ended in an error, so it cannot be accepted. Mend it and run again:\n{results.error}"
        )
    # These runs show only a part of what a profile does.
    in_part = {each.name for each in results.backends if each.environment or results.stopped}
    for profile in results.profiles:
        if profile.counts.passed or not profile.counts.failed:
            continue
        if profile.name in results.without_output:
            raise InputError(f"no call of {profile.name} gave a result, so its failures cannot be accepted.")
        failures = [failure for failure in results.failures if failure.profile == profile.name]
        is_hopeless = sum(map(_is_mostly_wrong, failures)) >= HOPELESS_SHARE * len(failures)
        if is_hopeless and profile.backend not in in_part:
            raise InputError(
                f"{profile.name} passed no case and most of its values are wrong, so its failures cannot be "
                "accepted. If it means another resize, declare that one: `resizecheck identify` finds it."
            )


def _is_mostly_wrong(failure: Failure) -> bool:
    case, finding = failure.case, failure.finding
    # It differs from itself in another environment, and either may be right.
    if failure.check.startswith("@"):
        return False
    # Results of the first releases have no totals.
    total = finding.total or case.batch * case.channels * prod(case.size)
    return finding.kind not in COUNTED or 2 * finding.wrong > total


def revise(
    entries: Sequence[Entry], results: Results, takes_new: bool, declared: Collection[str]
) -> Revision:
    """Revise one file. Only one file `takes_new` failures. `declared` names the config's backends."""
    draft = _Draft(entries, results)
    new_failures = [failure for failure in results.failures if not failure.known] if takes_new else []
    unrecorded = [failure for failure in new_failures if not draft.has(failure)]
    current = {draft.key(failure) for failure in new_failures if draft.has(failure)}
    outdated: set[tuple[str, str]] = set()
    to_bound: list[tuple[Entry, Failure]] = []
    removed, spared = 0, []
    for entry in entries:
        records = [each for each in results.known if (each.name, each.reason) == (entry.name, entry.reason)]
        if _is_stale_condition(entry, records, results):
            if entry.backend or _all_agree(records, declared):
                draft.remove(entry)
            else:
                spared.append(entry.name)
        record = next((each for each in records if each.listed and entry.covers_backend(each.backend)), None)
        if record is None:
            continue
        passing, scope = entry.ids.intersection(record.passing), _scope(entry)
        changed = {each for each in entry.ids.intersection(record.changed) if (scope, each) not in current}
        loose = list(_loosely_excused(entry, record, results))
        draft.drop(entry, {*changed, *passing, *(failure.id for failure in loose)})
        outdated |= {(record.backend, each) for each in changed}
        to_bound += [(entry, failure) for failure in loose]
        removed += len(passing)
    for entry, failure in to_bound:
        draft.bound(entry, failure)
    reasons = {(cause.profile, cause.name): _reason(cause) for cause in results.causes}
    for failure in unrecorded:
        reason = reasons.get((failure.profile, failure.cause)) or f"It fails: {failure.finding.kind}."
        draft.record(failure, re.sub(r"[^\w.]+", "-", failure.cause or failure.profile), reason)
    replaced = sum((draft.backends[failure.profile], failure.id) in outdated for failure in unrecorded)
    removed += max(len(outdated) - replaced, 0)
    return Revision(*draft.finish(), len(unrecorded) - replaced, replaced, len(to_bound), removed, spared)


def _reason(cause: Cause) -> str:
    """A headline's counts depend on how long the diagnosis had, and would soon be out of date."""
    return cause.without_counts[0] if cause.without_counts else cause.headline


def _is_stale_condition(entry: Entry, records: Sequence[KnownRecord], results: Results) -> bool:
    """An entry that lists the cases of one profile goes case by case instead."""
    # The first releases called such a list stale even if the run had left its cases out.
    if entry.matrix and not entry.when:
        return False
    return any(not record.listed and record in results.stale for record in records)


def _all_agree(records: Sequence[KnownRecord], declared: Collection[str]) -> bool:
    """Whether every backend that an entry without a `backend` could be about has shown it to be stale."""
    agreeing = {record.backend for record in records if record.should_match or record.idle}
    return agreeing.issuperset(declared) and all(record.backend in agreeing for record in records)


def _loosely_excused(entry: Entry, record: KnownRecord, results: Results) -> Iterator[Failure]:
    """Yield the failures that the entry lists without saying fully how they fail."""
    if not record.unbounded or not record.unbounded.can_accept:
        return
    profiles, ids = {each.name for each in results.profiles if each.backend == record.backend}, entry.ids
    for failure in results.failures:
        is_its_own = entry.name in failure.unbounded and failure.profile in profiles and failure.id in ids
        if is_its_own and entry.failures.get(failure.id) != failure.symptom:
            yield failure


def _scope(entry: Entry) -> _Scope:
    return _Scope(entry.backend, entry.profiles, entry.checks, entry.policy)


def _line(failure: Failure) -> str:
    """Results of the first releases have no symptoms, and their findings stand in."""
    return failure.symptom or symptom_of(failure.finding).line()


@dataclass
class _Listing:
    """An entry's other keys, and the cases that it is to list."""

    entry: Entry
    cases: list[str]
    failures: dict[str, str]

    def finished(self) -> Entry | None:
        if self.entry.ids and not (self.cases or self.failures):
            return None
        entry = replace(self.entry, cases=tuple(self.cases), failures=self.failures)
        if self.entry.cases and not self.cases:  # each case's line now says this, and says it better
            return replace(entry, kinds=(), max_error=None, matrix=None)
        return entry


class _Draft:
    """A file's entries while they are being revised."""

    def __init__(self, entries: Sequence[Entry], results: Results) -> None:
        self._old: dict[str, _Listing | None] = {
            entry.name: _Listing(entry, list(entry.cases), dict(entry.failures)) for entry in entries
        }
        self._new: list[_Listing] = []
        # Results tell entries apart by name, so those of other files are taken too.
        self._other_names = {record.name for record in results.known} - self._old.keys()
        self._lines = {(_scope(entry), *pair) for entry in entries for pair in entry.failures.items()}
        self._homes = {
            (_scope(entry), entry.reason): self._old[entry.name] for entry in entries if _can_grow(entry)
        }
        self.backends = {record.name: record.backend for record in results.profiles}

    def key(self, failure: Failure) -> tuple[_Scope, str]:
        backend = self.backends[failure.profile]
        profiles = () if failure.profile == backend else (failure.profile,)
        checks = (failure.check,) if failure.check else ()
        return _Scope(backend, profiles, checks, failure.policy or None), failure.id

    def has(self, failure: Failure) -> bool:
        """Whether the file has this very line, as it does if these results were accepted before."""
        return (*self.key(failure), _line(failure)) in self._lines

    def remove(self, entry: Entry) -> None:
        self._old[entry.name] = None

    def drop(self, entry: Entry, ids: Collection[str]) -> None:
        if listing := self._old[entry.name]:
            listing.cases = [each for each in listing.cases if each not in ids]
            listing.failures = {each: line for each, line in listing.failures.items() if each not in ids}

    def bound(self, entry: Entry, failure: Failure) -> None:
        """Record a failure in the entry that listed it, unless that is about several checks or any policy."""
        scope, listing = self.key(failure)[0], self._old[entry.name]
        if listing and (entry.checks, entry.policy) == (scope.checks, scope.policy):
            listing.failures[failure.id] = _line(failure)
        else:
            self.record(failure, entry.name, entry.reason)

    def record(self, failure: Failure, name: str, reason: str) -> None:
        scope = self.key(failure)[0]
        home = self._homes.get((scope, reason))
        if home is None:
            failures = {failure.id: _line(failure)}
            home = _Listing(
                Entry(name=name, reason=reason, failures=failures, **scope._asdict()), [], failures
            )
            self._homes[scope, reason] = home
            self._new.append(home)
        home.failures[failure.id] = _line(failure)

    def finish(self) -> tuple[list[Entry | None], list[Entry]]:
        revised = [listing.finished() if listing else None for listing in self._old.values()]
        taken = self._other_names | {entry.name for entry in revised if entry}
        new = []
        for listing in sorted(self._new, key=lambda each: each.entry.name):
            name = stem = listing.entry.name
            numbers = count(2)
            while name in taken:
                name = f"{stem}-{next(numbers)}"
            taken.add(name)
            new.append(replace(listing.entry, name=name))
        return revised, new


def _can_grow(entry: Entry) -> bool:
    """Whether the entry sets no limit of its own, which a failure that is added to it might not meet."""
    if not entry.failures:
        return False
    plain = Entry(name=entry.name, reason=entry.reason, failures=entry.failures, **_scope(entry)._asdict())
    return entry == replace(plain, path=entry.path, reproduce=entry.reproduce)
