"""Putting the shards of a run back together."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from ..reference.errors import InputError
from .results import Counts, Results, read_results


def merge(places: Sequence[Path]) -> Results:
    shards = _ordered({place: read_results(place) for place in dict.fromkeys(places)}, places)
    merged = Results(matrix=shards[0].matrix, selection=shards[0].selection)
    backends, profiles, known, causes = {}, {}, {}, {}
    for shard in shards:
        merged.seconds += shard.seconds
        merged.failures += shard.failures
        for record in shard.backends:
            first = backends.setdefault(record.name, record)
            if (first.status, first.version) != (record.status, record.version):
                found = " and ".join(each.version or each.status for each in (first, record))
                raise InputError(f"the shards disagree about {record.name}: {found}.")
        for profile in shard.profiles:
            total = profiles.setdefault(profile.name, replace(profile, families={}, variants={}, counts=Counts()))
            for family, counts in profile.families.items():
                total.add(family, counts, {})
            total.variants |= {name: total.variants.get(name, 0) + n for name, n in profile.variants.items()}
        for entry in shard.known:
            known.setdefault((entry.backend, entry.name), replace(entry, matched=0)).matched += entry.matched
        for cause in shard.causes:
            causes.setdefault((cause.profile, cause.name), replace(cause, count=0)).count += cause.count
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
            raise InputError(f"{places[0]} and {place} are not shards of the same backends, matrix and count.")
        if (number := results.shard[0]) in by_number:
            raise InputError(f"shard {number}/{first.shard[1]} is given twice: {by_number[number]} and {place}.")
        by_number[number] = place
    count = first.shard[1] if first.shard else 0
    if missing := [f"{number}/{count}" for number in range(1, count + 1) if number not in by_number]:
        raise InputError(f"missing shard {', '.join(missing)}.")
    return [loaded[by_number[number]] for number in sorted(by_number)]
