"""The other Specs that fit as well as the best one, and which of them all to name."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ...backends import catalog
from ...backends.arithmetic import Arithmetic
from ...reference import Spec
from .. import specs
from ..probe import probes
from ..probe.fitting import Fit
from ..probe.prober import Sample
from .precision import explains

# A Spec whose residual is within 1 % of the best one's is not ruled out by it.
AS_GOOD = 0.01
MOST_RIVALS = 40
CHECKS_PER_RIVAL = 6
_TELLING_GEOMETRIES = probes.PLAIN[:2] + probes.PLAIN[4:] + probes.TIES[1:] + probes.SPECIAL


class Rivals(NamedTuple):
    """The Spec to name, the built-in profiles that fit, and the other Specs that do."""

    chosen: Spec
    profiles: list[str]
    equivalent: list[Spec]
    alternatives: list[Spec]


def rivals_of(best: Spec, fit: Fit, arithmetic: Arithmetic, checks: Sequence[Sample]) -> Rivals:
    rank, score = len(checks[0].case.size), fit.score(best)
    profiles = {
        profile.name: profile.spec.canonical(scaled=False)
        for profile in catalog.library_profiles()
        if probes.suits(profile.spec, rank) and fit.score(profile.spec) <= score + AS_GOOD
    }
    # Where several fit, a library's Spec is likelier than one that differs from it unseen.
    commonest = [spec for spec, _ in Counter(profiles.values()).most_common()]
    candidates = list(dict.fromkeys([*commonest, *fit.equals(best), *fit.equals(best, AS_GOOD)]))
    rivals = [
        each
        for each in dict.fromkeys([*candidates[:MOST_RIVALS], best])
        if each == best or explains(each, (arithmetic,), checks[:CHECKS_PER_RIVAL])
    ]
    chosen = next(each for each in rivals if fit.score(each) <= score + AS_GOOD / 2)
    same = [each for each in rivals if _are_equivalent(chosen, each, rank)]
    others = [each for each in rivals if each not in same and not _is_only_finer(chosen, each)]
    return Rivals(
        chosen,
        [name for name, spec in profiles.items() if spec in rivals],
        _worth_naming(chosen, same),
        _worth_naming(chosen, others) or others,
    )


def _are_equivalent(a: Spec, b: Spec, rank: int) -> bool:
    return a == b or probes.largest_gap(a, b, _TELLING_GEOMETRIES, rank) < probes.SAME


def _is_only_finer(spec: Spec, other: Spec) -> bool:
    """Whether `other` is the same Spec but for more digits of a fitted parameter."""
    field = spec.traits.parameter
    if other.kernel != spec.kernel or not field or abs(getattr(spec, field) - getattr(other, field)) > 0.01:
        return False
    return _are_equivalent(spec, other.changed(**{field: getattr(spec, field)}), 2)


def _worth_naming(spec: Spec, others: list[Spec]) -> list[Spec]:
    """Leave out the differences that only a scale factor can show, and those that combine others."""
    found = {}
    for other in others:
        changed = specs.changes(spec, other)
        changed.pop("filter_unchanged", None)
        if changed and changed.get("coords") != "half_pixel_symmetric":
            found[frozenset(changed.items())] = spec.changed(**changed)
    return [other for changed, other in found.items() if not any(fewer < changed for fewer in found)]
