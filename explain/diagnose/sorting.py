"""Sorting many failures into kinds, by calling as few of them again as will do."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from math import frexp
from typing import NamedTuple

from ...conformance.results.records import Failure
from ..probe.prober import Prober, Sample
from .choosing import LARGEST_SAMPLE, spread

MOST_STRATA = 160


class Sorted(NamedTuple):
    """The failures of each kind, and how many of them were tried."""

    members: dict[str, list[Failure]]
    tried: Counter[str]


def _stratum(failure: Failure) -> tuple[object, ...]:
    """Failures that agree in all of this are likely to be of one kind."""
    case, finding = failure.case, failure.finding
    return finding.kind, frexp(finding.error)[1] // 3, case.dtype, case.content == "noise", case.family


def sort_failures(
    prober: Prober, failures: Sequence[Failure], kind_of: Callable[[Failure, Sample], str]
) -> Sorted:
    """Try one failure of each stratum. If they are not all of one kind, try all that the budget allows."""
    kinds: dict[Failure, str] = {}

    def try_again(some: Sequence[Failure]) -> None:
        by_case = {each.case: each for each in some if each not in kinds and each.case.values <= limit}
        for sample in prober.samples(list(by_case)):
            kinds[by_case[sample.case]] = kind_of(by_case[sample.case], sample)

    limit = max(LARGEST_SAMPLE, failures[:3][-1].case.values)
    strata: dict[tuple[object, ...], list[Failure]] = defaultdict(list)
    for failure in failures:
        strata[_stratum(failure)].append(failure)
    typical = [each[len(each) // 3] for each in strata.values()]
    try_again([*spread(typical, MOST_STRATA), *spread(failures, 40)])
    if len(set(kinds.values())) > 1:
        rarer = {kind for kind, _ in Counter(kinds.values()).most_common()[1:]}
        mixed = {_stratum(failure) for failure, kind in kinds.items() if kind in rarer}
        try_again([each for each in failures if _stratum(each) in mixed])
        try_again([each[0] for each in strata.values()])
    # One that was not tried goes with most of those that are most like it.
    votes: dict[tuple[object, ...], Counter[str]] = defaultdict(Counter)
    for failure, kind in kinds.items():
        for length in range(6):
            votes[_stratum(failure)[:length]][kind] += 1
    members: dict[str, list[Failure]] = defaultdict(list)
    for failure in failures:
        alike = (
            votes[key].most_common(1)[0][0]
            for length in range(5, -1, -1)
            if (key := _stratum(failure)[:length]) in votes
        )
        members[kinds[failure] if failure in kinds else next(alike, "")].append(failure)
    return Sorted(members, Counter(kinds.values()))
