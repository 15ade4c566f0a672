"""Which of a diff's pairs a reader needs, where there are many."""

from ..records import Diff, Pair

MOST_PAIRS = 15


def closest_first(pairs: list[Pair]) -> list[Pair]:
    return sorted(pairs, key=lambda pair: pair.mean)


def ranked_against_first(diff: Diff) -> list[Pair]:
    """Return the pairs of the side that was named first, the closest first."""
    return closest_first([pair for pair in diff.pairs if pair.a == diff.first])


def featured_pairs(diff: Diff) -> list[Pair]:
    """Return the pairs to explain, in order.

    These are the first side's. If it has none, they are all of a few pairs, and of many, each side's closest.
    """
    if ranked := ranked_against_first(diff):
        return ranked
    if len(diff.pairs) <= MOST_PAIRS:
        return closest_first(diff.pairs)
    backends, featured = diff.backends, []
    have_closest: set[str] = set()
    have_closest_elsewhere: set[str] = set()
    for pair in closest_first(diff.pairs):
        names, is_across = {pair.a, pair.b}, backends[pair.a] != backends[pair.b]
        if names - have_closest or (is_across and names - have_closest_elsewhere):
            featured.append(pair)
        have_closest |= names
        if is_across:
            have_closest_elsewhere |= names
    return featured
