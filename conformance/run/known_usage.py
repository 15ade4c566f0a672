"""What became of each known-failure entry in a run: what it matched, and what it should have matched."""

from collections.abc import Sequence
from functools import cached_property

from msgspec.structs import replace

from ...backends import catalog
from ..cases.case import Case
from ..known.entries import Entry
from ..matrix.definition import builtin_matrices
from ..plan.chunks import Chunk, Comparison
from ..plan.planning import Plan
from ..plan.targets import Target, is_function
from ..results.known import Idle, KnownRecord, Unbounded
from ..results.records import BackendRecord, Failure


def known_records(
    plan: Plan, backends: Sequence[BackendRecord], failures: Sequence[Failure], judged: Sequence[Chunk]
) -> list[KnownRecord]:
    """`judged` holds the plan's chunks, less the cases that were never reached."""
    versions = {record.name: record.version for record in backends if record.status == "ran"}
    records: list[KnownRecord] = []
    for target in plan.targets:
        name = target.backend.name
        entries = [entry for entry in plan.entries[name] if entry.covers_backend(name)]
        if entries and name in versions:
            usage = _Usage(plan, target, versions[name], failures, judged)
            records += map(usage.record, entries)
    return records


class _Usage:
    """One backend's part of a run, as evidence on its entries."""

    def __init__(
        self,
        plan: Plan,
        target: Target,
        version: str | None,
        failures: Sequence[Failure],
        judged: Sequence[Chunk],
    ) -> None:
        self._plan, self._target, self._version = plan, target, version
        self._name = target.backend.name
        self._chunks = [chunk for chunk in judged if chunk.backend.name == self._name]
        profiles = {profile.name for profile in target.profiles}
        self._failures = [failure for failure in failures if failure.profile in profiles]
        self._matches: dict[str, list[Failure]] = {}
        for failure in self._failures:
            for name in failure.known:
                self._matches.setdefault(name, []).append(failure)
        self._ids: dict[int, dict[str, Case]] = {}

    def record(self, entry: Entry) -> KnownRecord:
        matches = self._matches.get(entry.name, [])
        every = (profile.name for profile in self._target.backend.profiles)
        profiles = [name for name in every if entry.covers_profile(self._name, name)]
        # Only of one profile can it be said that a case no longer fails, whichever part of a run this is.
        is_listed = bool(entry.ids and entry.backend and len(profiles) == 1)
        is_own_check = all(failure.check in (entry.checks or ("",)) for failure in matches)
        unbounded = _unbounded(entry, matches, can_accept=is_listed and is_own_check and not entry.when)
        record = KnownRecord(entry.name, self._name, entry.reason, False, len(matches), unbounded=unbounded)
        record = replace(record, versions=entry.versions or "", convention=entry.convention)
        record = replace(
            record, profiles=tuple(profiles), is_in_release=entry.applies_to_version(self._version)
        )
        if matches:
            record = replace(record, reproduce=entry.reproduce or "")
        is_expected = self._is_expected(entry, profiles)
        if is_listed:
            passing, changed = self._unmatched(entry, profiles[0], matches)
            record = replace(record, listed=len(entry.ids), passing=passing, changed=changed)
            # What accept wrote holds no misspelling, and may well be about another matrix.
            is_at_work = bool(passing or changed or entry.failures or entry.matrix)
        else:
            is_at_work = is_expected and bool(matches or entry.matrix or self._covers_a_case(entry, profiles))
            record = replace(record, should_match=is_at_work)
        return record if matches or is_at_work else replace(record, idle=self._why_idle(entry, is_expected))

    def _unmatched(
        self, entry: Entry, profile: str, matches: Sequence[Failure]
    ) -> tuple[tuple[str, ...], dict[str, str]]:
        """Of the listed cases that were judged and not matched, return those that pass, and the rest."""
        is_expected = entry.matrix in (None, self._plan.matrix.name) and entry.covers_version(self._version)
        if entry.machine_dependent or not is_expected:
            return (), {}
        unmatched = entry.ids - {failure.id for failure in matches}
        checks_by_id: dict[str, set[str]] = {}
        for chunk in self._chunks if unmatched else ():
            if chunk.profile.name == profile:
                cases = self._listed_cases(chunk)
                for case_id in unmatched & cases.keys():
                    checks_by_id.setdefault(case_id, set()).update(
                        self._checks_on(cases[case_id], entry, chunk)
                    )
        passing, changed = [], {}
        for case_id, checks in sorted(checks_by_id.items()):
            if not checks or not checks.issuperset(entry.checks):
                continue
            if any((profile, case_id, check) in self._failed for check in checks):
                changed[case_id] = entry.failures.get(case_id, "")
            else:
                passing.append(case_id)
        return tuple(passing), changed

    @cached_property
    def _failed(self) -> set[tuple[str, str, str]]:
        return {(failure.profile, failure.id, failure.check) for failure in self._failures}

    @cached_property
    def _listed_ids(self) -> set[str]:
        return {each for entry in self._plan.entries[self._name] for each in entry.ids}

    def _listed_cases(self, chunk: Chunk) -> dict[str, Case]:
        """Return the chunk's cases that any entry lists, by their ids."""
        if id(chunk) not in self._ids:
            self._ids[id(chunk)] = {
                name: case for case in chunk.cases if (name := case.id) in self._listed_ids
            }
        return self._ids[id(chunk)]

    def _checks_on(self, case: Case, entry: Entry, chunk: Chunk) -> list[str]:
        """Name the checks that gave the case a verdict, and under which the entry should have matched it."""
        if not entry.covers_case(case):
            return []
        return [
            check.name
            for check in chunk.comparisons
            if check.applies_to(case)
            and (not check.peer or check.peer.case_for(case, chunk.backend))
            and self._is_about(entry, check, is_recorded=case.id in entry.failures)
        ]

    def _is_about(self, entry: Entry, check: Comparison, is_recorded: bool = False) -> bool:
        described = (check.name, check.policy, bool(check.peer))
        if is_recorded:
            return entry.was_recorded_under(*described)
        # To pass under a looser policy than the matrix's own says nothing of the entry.
        is_strict = check.policy.is_derived or check.policy.kind == "exact" or not self._plan.request.policy
        return entry.covers_check(*described) and bool(is_strict or entry.policy)

    def _is_expected(self, entry: Entry, profiles: Sequence[str]) -> bool:
        """Whether this run takes all that an entry with a condition is about."""
        plan, target = self._plan, self._target
        checks = [check for chunk in self._chunks for check in chunk.comparisons]
        options = plan.request.function
        # For a plain function these options are its declaration. For any other backend they pick a part.
        is_narrowed = bool(options.dtypes or options.layouts or options.channels or options.contiguous)
        return (
            not (entry.is_inherited or entry.machine_dependent)
            and entry.matrix in (None, plan.matrix.name)
            and entry.environment == target.environment
            and entry.covers_version(self._version)
            and set(profiles) <= {profile.name for profile in target.profiles}
            and not (is_narrowed and not is_function(self._name))
            and (bool(entry.checks) or not plan.request.against)
            and (not entry.matrix or any(self._is_about(entry, each) for each in checks))
        )

    def _covers_a_case(self, entry: Entry, profiles: Sequence[str]) -> bool:
        ids = entry.ids
        return any(
            (not ids or case.id in ids) and self._checks_on(case, entry, chunk)
            for chunk in self._chunks
            if chunk.profile.name in profiles
            for case in chunk.cases
        )

    def _why_idle(self, entry: Entry, is_expected: bool) -> Idle:
        """Say why a user's entry could match nothing here, unless it is plainly meant for other runs."""
        if catalog.is_adapter(entry.path):
            return ""
        if entry.versions and not self._version:
            return "versions"
        is_other_matrix = entry.matrix not in (None, self._plan.matrix.name, *builtin_matrices())
        if is_other_matrix and _is_like(entry.matrix or "", self._plan.matrix.name):
            return "matrix"
        is_unknown_environment = entry.environment not in (None, *self._target.backend.environments)
        return "cases" if (is_expected and not self._plan.request.policy) or is_unknown_environment else ""


def _is_like(name: str, other: str) -> bool:
    from difflib import get_close_matches  # few runs need it

    return bool(get_close_matches(name, [other]))


def _unbounded(entry: Entry, matches: Sequence[Failure], can_accept: bool) -> Unbounded | None:
    findings = [failure.finding for failure in matches if entry.name in failure.unbounded]
    if not findings:
        return None
    return Unbounded(
        len(findings),
        tuple(sorted({finding.kind for finding in findings})),
        can_accept,
        max(finding.wrong for finding in findings),
        max(finding.error for finding in findings),
    )
