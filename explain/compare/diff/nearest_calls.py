"""Which call of each other library in a diff comes nearest to the first side."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from ....backends.arguments import built_from
from ....backends.catalog import REFERENCE
from ....backends.declaration import Backend
from ....reference import InputError
from ...probe import probes
from ..gaps import measure
from ..matching import for_pictures
from ..records import AGREEING_KINDS, NearestCall, Pair
from ..resizers import spec_on
from .sides import ExactResults, Result, Side


def nearest_calls(
    ranked: Sequence[Pair], sides: Sequence[Side], result: Result, exact: ExactResults
) -> Iterator[NearestCall]:
    """`ranked` has the first side's pairs, the closest first. `result` is its own, of `exact`'s picture."""
    by_name = {side.name: side.resizer for side in sides}
    own = by_name[ranked[0].a].prober.backend
    libraries = {each.name: each for each in (by_name[pair.b].prober.backend for pair in ranked)}
    for library in libraries.values():
        if not library.is_builtin or library.name in (own.name, REFERENCE):
            continue
        closest = next(pair for pair in ranked if by_name[pair.b].prober.backend.name == library.name)
        is_same = closest.kind in AGREEING_KINDS
        call = by_name[closest.b].profile.call
        measured = NearestCall(library.name, closest.b, call, is_same, closest.mean)
        other = None if is_same else _by_spec(library, result, exact)
        is_whole = all(profile.name in by_name for profile in library.profiles)
        is_news = other and other.profile not in by_name and (other.is_same or not is_whole)
        yield other if other and is_news else measured


def _by_spec(library: Backend, result: Result, exact: ExactResults) -> NearestCall | None:
    """Choose among all the library's calls by their exact results, without running any."""
    own = result.treatment
    if own.levels:  # no library changes the range
        return None
    built = built_from(own.spec, library) if own.spec else None
    found = []
    for profile in filter(None, [*for_pictures(library), built]):
        if not (profile.call and profile.spec.is_plain and probes.suits(profile.spec, 2)):
            continue
        treatment = replace(own, spec=spec_on(profile, exact.image, exact.size), tone=None)
        with suppress(InputError):  # its Spec may not allow this size
            gap = measure(result.output, exact.result(treatment), exact.levels.span)
            is_same = bool(own.spec) and not result.refutes_spec and not exact.gap(own, treatment)
            found.append(
                NearestCall(library.name, profile.name, profile.call, is_same, gap.mean, exact.image.name)
            )
    return min(found, key=lambda each: (not each.is_same, round(each.mean, 6)), default=None)
