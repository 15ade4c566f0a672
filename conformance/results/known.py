"""What a run found out about each known-failure entry."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

# Why an entry did nothing: its backend has no version, its matrix looks misspelt, or it covers no case.
Idle = Literal["", "versions", "matrix", "cases"]


class Unbounded(Struct, frozen=True):
    """The failures that an entry excused with no bound on them, and the bounds that they would need."""

    count: int
    kinds: tuple[str, ...]
    # Whether `accept` can bound them, as it can where the entry lists its cases.
    can_accept: bool = False
    most_wrong: int = 0
    largest_error: float = 0.0

    def __add__(self, other: "Unbounded") -> "Unbounded":
        return Unbounded(
            self.count + other.count,
            tuple(sorted({*self.kinds, *other.kinds})),
            self.can_accept and other.can_accept,
            max(self.most_wrong, other.most_wrong),
            max(self.largest_error, other.largest_error),
        )


class KnownRecord(Struct, frozen=True):
    """How many failures an entry matched, and what it no longer matches."""

    name: str
    backend: str
    reason: str
    # Whether a whole run of these backends and this matrix should match it.
    should_match: bool = field(name="due")
    matched: int = 0
    # How many cases it lists for its one profile. Of those, the ones that were judged and passed,
    # and the ones that fail otherwise than it says, each with the line that it has for them.
    listed: int = 0
    passing: tuple[str, ...] = ()
    changed: dict[str, str] = {}
    unbounded: Unbounded | None = None
    idle: Idle = ""
    # The backend's profiles that it is about, and whether it is about the release that ran.
    profiles: tuple[str, ...] = ()
    is_in_release: bool = True
    # As in the entry. The program that shows the defect is kept only if the entry matched.
    versions: str = ""
    convention: bool = False
    reproduce: str = ""

    @property
    def all_its_cases_pass(self) -> bool:
        return 0 < self.listed == len(self.passing)


def join_known(records: Iterable[KnownRecord]) -> list[KnownRecord]:
    """Join each entry's records from the parts of a run."""
    joined: dict[tuple[str, str, str], KnownRecord] = {}
    for record in records:
        key = (record.backend, record.name, record.reason)
        joined[key] = _joined(joined[key], record) if key in joined else record
    return list(joined.values())


def _joined(first: KnownRecord, second: KnownRecord) -> KnownRecord:
    both_unbounded = first.unbounded and second.unbounded and first.unbounded + second.unbounded
    return replace(
        first,
        should_match=first.should_match or second.should_match,
        matched=first.matched + second.matched,
        passing=tuple(sorted({*first.passing, *second.passing})),
        changed=dict(sorted((first.changed | second.changed).items())),
        unbounded=both_unbounded or first.unbounded or second.unbounded,
        idle=first.idle and second.idle,
        reproduce=first.reproduce or second.reproduce,
    )


def stale_among(records: Sequence[KnownRecord], is_whole_run: bool) -> list[KnownRecord]:
    """Return the entries that have nothing left to excuse. Of a condition, only a whole run can show that."""
    # An entry that names no backend is in use if it matches the failures of any.
    in_use = {(each.name, each.reason) for each in records if each.matched}
    return [
        each
        for each in records
        if each.all_its_cases_pass
        or (is_whole_run and each.should_match and (each.name, each.reason) not in in_use)
    ]


def idle_among(records: Sequence[KnownRecord]) -> list[KnownRecord]:
    """Return the entries that are idle for every backend that they cover, each once."""
    at_work = {(each.name, each.reason) for each in records if not each.idle}
    idle = {(each.name, each.reason): each for each in records}
    return [each for key, each in idle.items() if key not in at_work]
