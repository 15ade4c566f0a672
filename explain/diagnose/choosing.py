"""Choosing which of many failures are worth a call."""

from collections.abc import Sequence
from typing import TypeVar

from ...conformance.cases.case import Case

# In values, the largest case that is called again, and the largest that is called many times.
LARGEST_SAMPLE, LARGEST_PROBE = 400_000, 60_000
T = TypeVar("T")


def spread(items: Sequence[T], count: int) -> list[T]:
    """Pick at most so many items, evenly spaced."""
    if len(items) <= count:
        return list(items)
    return [items[index * len(items) // count] for index in range(count)]


def affordable(cases: Sequence[Case], count: int) -> list[Case]:
    """Pick so many cases of all sizes that are cheap to call or, if there are none, the two smallest."""
    by_size = sorted(cases, key=lambda case: case.values)
    for most, wanted in ((LARGEST_PROBE, count), (LARGEST_SAMPLE, 4)):
        cheap = [case for case in by_size if case.values <= most]
        if len(cheap) > 2:
            return spread(cheap[::-1], wanted)[::-1]
    return by_size[:2]


def plainness(case: Case) -> int:
    """Rank a case's content by how few of its values differ: 0 for noise, and 2 for patterns."""
    if case.content in ("noise", "wide"):
        return 0
    return (
        1
        if case.content.endswith(("binary", "grey", "opaque", "rows", "columns", "regions", "picture"))
        else 2
    )


def clearest(cases: Sequence[Case], count: int) -> list[Case]:
    """Pick the cases in which a fault is easiest to read: noise, on short axes that all have an interior."""

    def obscurity(case: Case) -> float:
        axes = list(zip(case.source, case.size, strict=True))
        odd = sum((min(n, m) < 2) + (min(n, m) < 5) + (n == m) + (max(n, m) > 40) for n, m in axes)
        return float((case.values + 400) * 4**odd * 4 ** plainness(case))

    by_lengths: dict[tuple[tuple[int, ...], ...], Case] = {}
    for case in sorted(cases, key=obscurity):
        by_lengths.setdefault((case.source, case.size), case)
    return list(by_lengths.values())[:count]
