"""Which of a diff's pairs to show, where there are too many for a terminal."""

from ...explain.compare.records import Diff, Pair

MOST_PAIRS = 15
MOST_RANKED = 8


def _backends(diff: Diff) -> dict[str, str]:
    return {output.name: output.backend or output.name for output in diff.outputs}


def _closest_first(diff: Diff) -> list[Pair]:
    return sorted(diff.pairs, key=lambda pair: pair.mean)


def ranked_against_first(diff: Diff) -> list[Pair]:
    """Return the first side's pairs, the closest first, if whole libraries were named after it."""
    first, *others = _backends(diff).values()
    if first in others or len(set(others)) == len(others):
        return []
    return [pair for pair in _closest_first(diff) if pair.a == diff.outputs[0].name]


def shown_pairs(diff: Diff) -> list[Pair]:
    """Return all of a few pairs. Of many, choose those closest to the first side, or each side's closest."""
    if len(diff.pairs) <= MOST_PAIRS:
        return diff.pairs
    backends, shown = _backends(diff), []
    if ranked := ranked_against_first(diff):
        seen = set()
        for place, pair in enumerate(ranked):
            if place < MOST_RANKED or backends[pair.b] not in seen:
                shown.append(pair)
            seen.add(backends[pair.b])
        return shown
    have_closest: set[str] = set()
    have_closest_elsewhere: set[str] = set()
    for pair in _closest_first(diff):
        names, is_across = {pair.a, pair.b}, backends[pair.a] != backends[pair.b]
        if names - have_closest or (is_across and names - have_closest_elsewhere):
            shown.append(pair)
        have_closest |= names
        if is_across:
            have_closest_elsewhere |= names
    return shown
