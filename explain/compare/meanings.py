"""Which of a run's profiles mean the same."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ...backends.catalog import REFERENCE
from ...conformance.results.records import ProfileRecord
from ...reference import Spec
from ..specs import summary


class Meaning(NamedTuple):
    """Profiles whose exact results are equal whenever they are given an output size."""

    spec: Spec
    profiles: list[ProfileRecord]


def meanings_of(profiles: Sequence[ProfileRecord]) -> list[Meaning]:
    """Group profiles by their Specs, the largest group first. In each, those that got no case come last.

    The reference has every Spec, so beside other backends it is left out unless it fails.
    """
    with_spec = [each for each in profiles if each.has_spec]
    shown = [each for each in with_spec if each.backend != REFERENCE or each.counts.failed] or with_spec
    groups = defaultdict(list)
    for profile in sorted(shown, key=lambda each: not each.counts.ran):
        groups[summary(profile.spec.canonical(scaled=False))].append(profile)
    meanings = [Meaning(group[0].spec.canonical(scaled=False), group) for group in groups.values()]
    return sorted(meanings, key=lambda each: (-len(each.profiles), each.spec.kernel))
