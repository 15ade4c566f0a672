"""Which call in each other library means the same as a given resize, or else comes nearest."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ...backends import catalog
from ...backends.arguments import built_from
from ...backends.arithmetic import DTYPES
from ...backends.caller import NotInstalled
from ...backends.declaration import Backend, Profile
from ...conformance.judge.finding import Finding
from ...conformance.judge.sample import Array
from ...reference import InputError, Spec, oracle, parse_layout
from ..probe import probes
from ..probe.images import generated
from ..probe.prober import Prober, Sample
from .gaps import FULL_SCALE, measure
from .judged_calls import Defect
from .regimes import ENLARGING, SHRINKING, WIDE_REGIMES, Agreement, agreement, exceptions_to
from .resizers import ImageResizer
from .sweeping import Sweep, defects_on_record, swept

PICTURE_SIZE = (96, 120)
DIRECTIONS = {"shrinking": (29, 37), "enlarging": (151, 211)}


class Match(Struct, frozen=True, kw_only=True):
    """A library's profile that agrees with ours. With no `agreement` none does, and this is the nearest."""

    library: str
    profile: Profile
    agreement: Agreement | None = None
    # The (in, out) lengths within the agreement's regime at which the two Specs differ all the same.
    exceptions: tuple[tuple[int, int], ...] = ()
    # "shrinking" or "enlarging", if it is the nearest only then.
    direction: str = ""
    # Of the nearest: the mean and the largest distance of its exact result from ours, in levels of 255.
    distance: tuple[float, float] | None = None
    # The library, theirs or ours, that is not here to be run.
    absent: str = ""
    # Whether that is because it is only described, from its documentation.
    from_documentation: bool = False
    # In levels of 255, between the two real results on pictures of `dtype`.
    largest_difference: float | None = None
    dtype: str | None = None
    # The two real results at many sizes.
    sweep: Sweep | None = None
    # The defects that the sweep met or, without one, those on record for such calls.
    defects: tuple[Defect, ...] = ()
    # The name of a side whose call failed, and how.
    failure: tuple[str, Finding] | None = None

    @property
    def has_departures(self) -> bool:
        """Whether the real call is known to give other results than its Spec's at some sizes."""
        return bool(self.sweep.differing if self.sweep else self.defects)


def matches(own: ImageResizer, libraries: Sequence[Backend]) -> list[Match]:
    """Return each library's calls that agree most widely with ours, or else its nearest.

    The best come first. If no Spec fits ours, they are all ranked by their distance.
    """
    results = _results_on_a_picture(own)
    if own.spec is None:
        nearest = [match for library in libraries for match in _nearest(results, library)]
        return sorted(nearest, key=lambda match: (match.direction, match.distance))
    found: list[Match] = []
    for library in libraries:
        agreeing = [_measured(match, own, library) for match in _agreeing(own.spec, library)]
        found += agreeing or _nearest(results, library)
    described = {each.name for each in (own.prober.backend, *libraries) if each.from_documentation}
    return sorted((replace(each, from_documentation=each.absent in described) for each in found), key=_rank)


def _rank(match: Match) -> tuple[float, bool, bool]:
    width = match.agreement.rank if match.agreement else np.inf
    return width, bool(match.exceptions), match.has_departures


def for_pictures(library: Backend) -> list[Profile]:
    """Return the profiles that can resize two axes. The call of any other would not run on a picture."""
    return [
        profile
        for profile in library.profiles
        if any(len(parse_layout(name).spatial) == 2 for table in profile.supports for name in table.layouts)
    ]


def profile_that_means(spec: Spec, library: Backend) -> Profile | None:
    """Return the library's first call whose exact result is the Spec's at every size."""
    return next((each for each in _candidates(spec, library) if _means(spec, each)), None)


def _candidates(spec: Spec, library: Backend) -> list[Profile]:
    """Return the library's profiles or, if none of them means the Spec, a call that is built from it."""
    # Specs are compared on floats, where a bit depth does not show.
    profiles = [each for each in for_pictures(library) if each.spec.bit_depth in (0, spec.bit_depth)]
    if not any(_means(spec, each) for each in profiles) and (built := built_from(spec, library)):
        return [built]
    return profiles


def _agreeing(spec: Spec, library: Backend) -> Iterator[Match]:
    agreeing = [
        (each, agreed) for each in _candidates(spec, library) if (agreed := agreement(spec, each.spec))
    ]
    if not agreeing:
        return
    widest = min((agreed for _, agreed in agreeing), key=lambda agreed: agreed.rank)
    ranks = {widest.rank}
    if widest.regime is ENLARGING and not widest.margin:  # another call may serve for shrinking
        ranks.add(WIDE_REGIMES.index(SHRINKING))
    for profile, agreed in agreeing:
        if agreed.rank in ranks:
            exceptions = exceptions_to(agreed, spec, profile.spec)
            yield Match(library=library.name, profile=profile, agreement=agreed, exceptions=exceptions)


def _means(spec: Spec, profile: Profile) -> bool:
    agreed = agreement(spec, profile.spec, ranks=1)
    return agreed is not None and not exceptions_to(agreed, spec, profile.spec)


def _results_on_a_picture(own: ImageResizer) -> dict[str, Array]:
    """Return our result in each direction: the exact one if there is a Spec, and else the real one."""
    picture = generated(*PICTURE_SIZE)["photo-like"]
    if own.spec:
        spec = own.spec.without_alpha().changed(roi=None)
        return {
            name: oracle(picture, size, spec=spec).clip(0, FULL_SCALE) for name, size in DIRECTIONS.items()
        }
    for dtype in _dtypes_of(own.profile):
        results = {name: own.resize(picture.astype(dtype), size) for name, size in DIRECTIONS.items()}
        if found := {name: each.output for name, each in results.items() if isinstance(each, Sample)}:
            return found
    raise InputError(
        f"no Spec fits {own.profile.name}, and it gives no result on a picture to measure. "
        "Say what it takes with --dtype and --layout."
    )


def _nearest(results: dict[str, Array], library: Backend) -> list[Match]:
    """Choose by the results on a picture, since a shared name says little."""
    picture = generated(*PICTURE_SIZE)["photo-like"]
    plain = [each for each in for_pictures(library) if each.spec.is_plain and probes.suits(each.spec, 2)]
    found = []
    for direction, ours in results.items():
        exact = (oracle(picture, ours.shape[:2], spec=each.spec).clip(0, FULL_SCALE) for each in plain)
        gaps = (np.nan_to_num(np.abs(each - ours), nan=FULL_SCALE) for each in exact)
        distances = [(round(float(gap.mean()), 6), float(gap.max())) for gap in gaps]
        distance, profile = min(zip(distances, plain, strict=True), key=lambda pair: pair[0][0])
        match = Match(library=library.name, profile=profile, direction=direction, distance=distance)
        found.append(replace(match, absent=_if_absent(library)))
    if len(found) == 2 and found[0].profile is found[1].profile:
        return [replace(max(found, key=lambda match: match.distance or ()), direction="")]
    return found


def _dtypes_of(profile: Profile) -> list[str]:
    """List the dtypes to measure in, the usual ones first."""
    taken = {each for table in profile.supports for each in table.dtypes}
    return [each for each in dict.fromkeys(("uint8", "float32", *DTYPES)) if each in taken]


def _measured(match: Match, own: ImageResizer, library: Backend) -> Match:
    """Add how the real results compare: on pictures, and at many sizes."""
    assert match.agreement
    try:
        if not catalog.is_absent(library):
            match = _on_pictures(match, match.agreement, own, library)
    except NotInstalled:
        match = replace(match, absent=library.name if _is_here(own) else own.prober.backend.name)
    assert match.agreement
    if match.dtype and not match.agreement.margin:
        other = Prober(own.prober.executor, library, match.profile)
        sweep, defects = swept(own.prober, other, match.agreement.regime, match.dtype, match.exceptions)
        if sweep:
            return replace(match, sweep=sweep, defects=defects)
    defects = defects_on_record(library, match.profile, match.agreement.regime)
    return replace(match, defects=defects, absent=match.absent or _if_absent(library))


def _if_absent(library: Backend) -> str:
    return library.name if catalog.is_absent(library) else ""


def _is_here(own: ImageResizer) -> bool:
    try:
        own.prober.load()
    except NotInstalled:
        return False
    return True


def _on_pictures(match: Match, agreed: Agreement, own: ImageResizer, library: Backend) -> Match:
    """Add the largest difference between the real results, in the first dtype that both take."""
    sides = own, ImageResizer(Prober(own.prober.executor, library, match.profile))
    pictures = list(generated(*PICTURE_SIZE).values())
    if own.profile.spec.has_alpha:
        pictures = [np.dstack([each, pictures[-1][..., 0]]) for each in pictures]
    for dtype in _dtypes_of(own.profile):
        gaps = []
        for picture, size in product(pictures, agreed.regime.picture_sizes):
            ours, theirs = results = [side.resize(picture.astype(dtype), size) for side in sides]
            for side, result in zip(sides, results, strict=True):
                if isinstance(result, Finding):
                    return replace(match, failure=(side.profile.name, result))
            if isinstance(ours, Sample) and isinstance(theirs, Sample):
                inside = probes.interior(ours.case, agreed.margin)
                gaps.append(measure(ours.output[inside], theirs.output[inside], FULL_SCALE).largest)
        if gaps:
            return replace(match, largest_difference=max(gaps), dtype=dtype)
    return match
