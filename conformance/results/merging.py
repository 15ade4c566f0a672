"""Joining the parts of a run: its chunks, its pytest items, or its shards."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from ...reference.errors import InputError
from ..operators.pipeline.stages import STAGES
from .causes import join_causes
from .files import read_results
from .known import join_known
from .records import BackendRecord, Counts, Failure, ProfileRecord, Results


def join_backends(records: Iterable[BackendRecord]) -> list[BackendRecord]:
    """Keep one record for each backend. If any part could not load it, that is what counts."""
    joined: dict[str, BackendRecord] = {}
    for record in records:
        first = joined.setdefault(record.name, record)
        if first.status == "ran" and (record.status != "ran" or not first.python):
            joined[record.name] = record
    return list(joined.values())


def join_profiles(records: Iterable[ProfileRecord]) -> tuple[list[ProfileRecord], list[str]]:
    """Add up each profile's records. Also name the files of which two parts loaded different contents."""
    by_name: dict[str, list[ProfileRecord]] = {}
    for record in records:
        by_name.setdefault(record.name, []).append(record)
    joined, changed = [], dict[str, None]()
    for parts in by_name.values():
        families: dict[str, Counts] = {}
        code: dict[str, str] = {}
        for part in parts:
            for family, counts in part.families.items():
                families[family] = families.get(family, Counts()) + counts
            for name, digest in part.code.items():
                if code.setdefault(name, digest) != digest:
                    changed[name] = None
        joined.append(
            replace(
                parts[0],
                families=dict(sorted(families.items())),
                counts=sum(families.values(), Counts()),
                variants=_added(part.variants for part in parts),
                unsupported=_added(part.unsupported for part in parts),
                code=dict(sorted(code.items())),
            )
        )
    return joined, list(changed)


def _added(tallies: Iterable[Mapping[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for tally in tallies:
        total.update(tally)
    return dict(sorted(total.items()))


def sorted_failures(failures: Iterable[Failure]) -> list[Failure]:
    """Put failures in an order that does not depend on which process finished first."""
    return sorted(failures, key=lambda failure: (failure.profile, failure.id, failure.check))


def combine(parts: Sequence[Results]) -> Results:
    """Join the results of several parts of one plan."""
    profiles, changed = join_profiles(record for part in parts for record in part.profiles)
    errors = [part.aborted for part in parts if part.aborted]
    errors += [f"the parts of this run loaded different code: {name} differs." for name in changed]
    return Results(
        summary=sum((record.counts for record in profiles), Counts()),
        matrix=parts[0].matrix,
        selection=parts[0].selection,
        stopped=next((part.stopped for part in parts if part.stopped), ""),
        seconds=round(sum(part.seconds for part in parts), 3),
        backends=join_backends(record for part in parts for record in part.backends),
        profiles=profiles,
        not_run=parts[0].not_run,
        aborted=errors[0] if errors else "",
        causes=join_causes(cause for part in parts for cause in part.causes),
        stages=[stage for stage in STAGES if any(stage in part.stages for part in parts)],
        notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
        known=join_known(entry for part in parts for entry in part.known),
        failures=sorted_failures(failure for part in parts for failure in part.failures),
    )


def merge(places: Sequence[Path]) -> Results:
    """Read the shards of a run, and join them if they are all of it and ran the same code."""
    shards = _ordered({place: read_results(place) for place in dict.fromkeys(places)}, places)
    seen: dict[str, BackendRecord] = {}
    for record in (each for shard in shards for each in shard.backends):
        first = seen.setdefault(record.name, record)
        if (first.status, first.version) != (record.status, record.version):
            found = " and ".join(each.version or each.status for each in (first, record))
            raise InputError(f"the shards disagree about {record.name}: {found}.")
    merged = combine(shards)
    if merged.aborted:
        raise InputError(f"{merged.aborted} Run the shards again.")
    return merged


def _ordered(loaded: dict[Path, Results], places: Sequence[Path]) -> list[Results]:
    """Check that these are every shard of one run, each once, and put them in order."""
    first = loaded[places[0]]
    by_number: dict[int, Path] = {}
    for place in places:
        results = loaded[place]
        if results.aborted or any(each.status == "will-not-load" for each in results.backends):
            raise InputError(f"{place} ended in an error. Run that shard again.\n{results.error}")
        if not results.shard or not first.shard:
            raise InputError(f"{place} is not a shard: it was run without --shard.")
        if results.stopped not in ("", "selected-cases"):
            raise InputError(f"{place} is incomplete ({results.stopped}). Run that shard again.")
        if (results.selection, results.shard[1]) != (first.selection, first.shard[1]):
            raise InputError(
                f"{places[0]} and {place} are not shards of the same backends, matrix and count, "
                "in the same environments."
            )
        if (number := results.shard[0]) in by_number:
            raise InputError(
                f"shard {number}/{first.shard[1]} is given twice: {by_number[number]} and {place}."
            )
        by_number[number] = place
    count = first.shard[1] if first.shard else 0
    if missing := [f"{number}/{count}" for number in range(1, count + 1) if number not in by_number]:
        raise InputError(f"missing shard {', '.join(missing)}.")
    return [loaded[by_number[number]] for number in sorted(by_number)]
