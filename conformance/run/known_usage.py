"""How many of a run's failures each known-failure entry matched, and whether it should have matched any."""

from collections import Counter
from collections.abc import Sequence

from ..matrix.definition import ORACLE
from ..plan.planning import Plan
from ..results.records import BackendRecord, Failure, KnownRecord


def known_records(
    plan: Plan, backends: Sequence[BackendRecord], failures: Sequence[Failure]
) -> list[KnownRecord]:
    owners = {profile.name: target.backend.name for target in plan.targets for profile in target.profiles}
    matches = Counter((owners[each.profile], name) for each in failures for name in each.known)
    comparisons = [each for chunk in plan.chunks for each in chunk.comparisons]
    checks = {each.name for each in comparisons} | {ORACLE for each in comparisons if not each.peer}
    versions = {record.name: record.version for record in backends if record.status == "ran"}
    records = []
    for target in plan.targets:
        name = target.backend.name
        if name not in versions:
            continue
        for entry in plan.entries[name]:
            if not entry.covers_backend(name):
                continue
            covered = [each for each in target.backend.profiles if entry.covers_profile(name, each.name)]
            should_match = (
                entry.matrix in (None, plan.matrix.name)
                and entry.environment == target.environment
                and not checks.isdisjoint(entry.checks or [ORACLE])
                and entry.covers_version(versions[name])
                and all(profile in target.profiles for profile in covered)
            )
            records.append(
                KnownRecord(entry.name, name, entry.reason, should_match, matches[name, entry.name])
            )
    return records
