"""Putting the shards of a run back together."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from ...reference.errors import InputError
from .records import BackendRecord, Cause, Counts, KnownRecord, ProfileRecord, Results, read_results

_COUNTS = re.compile(r" \([^()]*such cases[^()]*\)|(?<=, all) [\d,]+(?= )")


def merge(places: Sequence[Path]) -> Results:
    return combine(_ordered({place: read_results(place) for place in dict.fromkeys(places)}, places))


def combine(shards: Sequence[Results]) -> Results:
    """Causes of one name are joined under the first one's wording, less the counts that were its own."""
    merged = Results(matrix=shards[0].matrix, selection=shards[0].selection)
    backends: dict[str, BackendRecord] = {}
    profiles: dict[str, ProfileRecord] = {}
    known: dict[tuple[str, str], KnownRecord] = {}
    causes: dict[tuple[str, str], Cause] = {}
    for shard in shards:
        merged.seconds += shard.seconds
        merged.failures += shard.failures
        merged.stopped = merged.stopped or shard.stopped
        for record in shard.backends:
            first = backends.setdefault(record.name, record)
            if (first.status, first.version) != (record.status, record.version):
                found = " and ".join(each.version or each.status for each in (first, record))
                raise InputError(f"the shards disagree about {record.name}: {found}.")
        for profile in shard.profiles:
            total = profiles.setdefault(
                profile.name, replace(profile, families={}, variants={}, counts=Counts())
            )
            for family, counts in profile.families.items():
                total.add(family, counts, {})
            total.variants |= {name: total.variants.get(name, 0) + n for name, n in profile.variants.items()}
        for entry in shard.known:
            joined = known.setdefault((entry.backend, entry.name), replace(entry, matched=0))
            joined.matched += entry.matched
        for cause in shard.causes:
            if (earlier := causes.setdefault((cause.profile, cause.name), cause)) is not cause:
                earlier.count += cause.count
                earlier.headline, *notes = (
                    _COUNTS.sub("", each) for each in (earlier.headline, *earlier.notes)
                )
                earlier.notes = tuple(notes)
    merged.backends, merged.profiles = list(backends.values()), list(profiles.values())
    merged.known, merged.causes = list(known.values()), list(causes.values())
    merged.tidy()
    return merged


def _ordered(loaded: dict[Path, Results], places: Sequence[Path]) -> list[Results]:
    """Every shard of one run, each once."""
    first = loaded[places[0]]
    by_number: dict[int, Path] = {}
    for place in places:
        results = loaded[place]
        if not results.shard or not first.shard:
            raise InputError(f"{place} is not a shard: it was run without --shard.")
        if results.stopped:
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
