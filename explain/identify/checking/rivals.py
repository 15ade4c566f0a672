"""The other Specs that fit as well as the best one, and which of them all to name."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ....reference import Spec
from ... import specs
from ...probe import probes
from ..naming.fitting import COST_OF_RARE_FIELD, canonical, complexity
from ..naming.observations import NoiseObservation
from ..naming.search import GAPS, is_intricate, library_specs
from ..survey import Survey

# A Spec whose error is within 3 % of the best one's, in every observation, is not ruled out.
AS_GOOD = 0.03
# Where ties go both ways, no rule for them is exact, and each is wrong about as often.
AS_GOOD_AT_TIES = 1.0
MOST_RIVALS, MOST_EXPERIMENTS = 40, 8
_TELLING = probes.PLAIN[:2] + probes.PLAIN[4:] + probes.TIES[1:] + probes.SPECIAL + probes.TINY
# A reduction's factor steps up at some ratio, which only a fine series of them finds.
_STEEP: tuple[probes.Geometry, ...] = tuple(((n, 7), (9, 7), (2, 3)) for n in range(15, 130, 2))


class Rivals(NamedTuple):
    """The Spec to name, the built-in profiles that fit, and the other Specs that do."""

    chosen: Spec
    profiles: list[str]
    equivalent: list[Spec]
    within_rounding: list[Spec]
    alternatives: list[Spec]


def tied_with(
    best: Spec,
    observations: Sequence[NoiseObservation],
    others: Iterable[Spec] = (),
    any_tie_rule: bool = False,
) -> list[Spec]:
    """Return the libraries' Specs, the neighbours and those of the `others` that fit as well as the best.

    With `any_tie_rule`, it is left to the judge to tell one nearest from another.
    """
    rank, has_alpha = len(observations[0].view.size), any(each.channels in (2, 4) for each in observations)
    # Where several fit, a library's Spec is likelier than one that differs from it unseen.
    commonest = [spec for spec, _ in Counter(library_specs().values()).most_common()]
    gaps = [best.changed(reducing_gap=gap) for gap in GAPS] if best.reducing_gap else []
    neighbours = () if is_intricate(best) else specs.neighbours(best)
    near = (each for each in (*others, *neighbours, *gaps) if _is_as_plain(canonical(each), best))

    def is_tied(spec: Spec) -> bool:
        if (
            not probes.suits(spec, rank)
            or (spec.has_alpha and not has_alpha)
            or spec.bit_depth != best.bit_depth
        ):
            return False
        at_ties = spec.traits.has_ties and best.traits.has_ties
        return (at_ties and any_tie_rule and spec.kernel == best.kernel and not spec.by_ratio) or all(
            each.misfit(spec) - each.misfit(best)
            <= (AS_GOOD_AT_TIES if at_ties and not each.is_rounding(best) else AS_GOOD)
            for each in observations
        )

    return list(filter(is_tied, dict.fromkeys(map(canonical, [*commonest, best, *near]))))


def _is_as_plain(spec: Spec, best: Spec) -> bool:
    """Whether it has no rare field that the best lacks. Any such field fits where it has no effect."""
    if spec.has_prefilter and not best.has_prefilter:
        return False
    return complexity(spec) < complexity(best) + 0.95 * COST_OF_RARE_FIELD or bool(
        best.reducing_gap and spec.reducing_gap
    )


def settled(best: Spec, observations: list[NoiseObservation], survey: Survey) -> Spec:
    """Call the function where its rivals differ most from the best Spec. Each call adds an observation."""
    rank, level, tried = len(observations[0].view.size), observations[0].level, {best}
    for _ in range(MOST_EXPERIMENTS if survey.chooses_sizes else 0):
        for rival in (each for each in tied_with(best, observations) if each not in tried):
            tried.add(rival)
            gap, geometry = _largest_gap(best, rival, rank)
            if gap > max(level, 1e-4) and (found := survey.probes([geometry])):
                observations += [each.observation for each in found]
                mends = all(each.observation.is_rounding(rival) for each in found)
                if mends and any(
                    each.observation.misfit(rival) < each.observation.misfit(best) - 0.1 for each in found
                ):
                    best = rival
                break
        else:
            break
    return best


def rivals_of(best: Spec, tied: Sequence[Spec], observations: Sequence[NoiseObservation]) -> Rivals:
    """Sort the Specs that are tied with the best one."""
    rank, level = len(observations[0].view.size), observations[0].level
    plain = [each for each in tied if _is_as_plain(each, best)][:MOST_RIVALS]
    is_a_library_s = set(library_specs().values()).__contains__
    chosen = next(
        (each for each in plain if is_a_library_s(each) and _fits_as_well(each, best, observations)), best
    )
    gaps = {
        each: _largest_gap(chosen, each, rank)[0] for each in dict.fromkeys([*plain, best]) if each != chosen
    }
    # Of a Spec with rules, many fields are overridden or unread, and changing those says nothing.
    same = [each for each, gap in gaps.items() if gap < probes.SAME and not chosen.by_ratio]
    others = [each for each, gap in gaps.items() if gap >= max(level / 2, probes.SAME, 1e-5)]
    return Rivals(
        chosen,
        [name for name, spec in library_specs().items() if spec in tied],
        _worth_naming(chosen, same),
        _worth_naming(
            chosen, [each for each, gap in gaps.items() if gap >= probes.SAME and each not in others]
        ),
        _worth_naming(chosen, others) or others,
    )


def _fits_as_well(spec: Spec, best: Spec, observations: Sequence[NoiseObservation]) -> bool:
    behind = [each.misfit(spec) - each.misfit(best) for each in observations]
    return spec.traits.has_ties or sum(behind) <= AS_GOOD / 3 * len(behind)


def _largest_gap(a: Spec, b: Spec, rank: int) -> tuple[float, probes.Geometry]:
    geometries = _TELLING + (_STEEP if a.reducing_gap != b.reducing_gap else ())
    return max((probes.largest_gap(a, b, (each,), rank), each) for each in geometries)


def _worth_naming(spec: Spec, others: list[Spec]) -> list[Spec]:
    """Leave out the differences that only a scale factor can show, and those that combine others."""
    found = {}
    for other in others:
        changed = specs.changes(spec, other)
        changed.pop("filter_unchanged", None)
        if changed and changed.get("coords") != "half_pixel_symmetric":
            found[frozenset(changed.items())] = spec.changed(**changed)
    return [other for changed, other in found.items() if not any(fewer < changed for fewer in found)]
