"""Which call in each other library means the same as a given resize."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ...backends import catalog
from ...backends.arithmetic import DTYPES
from ...backends.caller import NotInstalled
from ...backends.declaration import Backend, Profile
from ...conformance.judge.finding import Finding
from ...reference import Spec, kernel_radius, oracle
from ..probe import probes
from ..probe.images import generated
from ..probe.prober import Prober, Sample
from .gaps import FULL_SCALE, measure
from .resizers import ImageResizer

PICTURE_SIZE = (96, 120)
# Two Specs that are not equal are tried from and to every length up to this.
LONGEST_SWEPT = 16


class Regime(NamedTuple):
    """A kind of resize in which two Specs may agree. `holds` says if an axis's two lengths are of it."""

    name: str
    holds: Callable[[int, int], bool]
    geometries: tuple[probes.Geometry, ...]
    # What the pictures are resized to, as (height, width).
    picture_sizes: tuple[tuple[int, int], ...]


_ENLARGING = Regime(
    "enlarging", lambda n, m: m > n, (((23, 59), (19, 37)), ((20, 50), (16, 32))), ((151, 211), (192, 240))
)
_SHRINKING = Regime(
    "shrinking", lambda n, m: m < n, (((97, 23), (59, 37)), ((50, 20), (48, 24))), ((41, 53), (48, 60))
)
_ALWAYS = Regime(
    "always",
    lambda n, m: True,
    _ENLARGING.geometries + _SHRINKING.geometries,
    _ENLARGING.picture_sizes + _SHRINKING.picture_sizes,
)
_WIDE_REGIMES = (_ALWAYS, _ENLARGING, _SHRINKING)
_NARROW_REGIMES = (
    Regime(
        "shrinking-by-whole-factors",
        lambda n, m: m < n and n % m == 0,
        (((60, 20), (96, 24)), ((40, 20), (100, 20))),
        ((32, 30), (48, 60)),
    ),
    Regime(
        "enlarging-by-whole-factors",
        lambda n, m: m > n and m % n == 0,
        (((20, 60), (16, 64)), ((20, 40), (16, 80))),
        ((288, 240),),
    ),
    Regime("halving", lambda n, m: n == 2 * m, (((48, 24), (40, 20)),), ((48, 60),)),
)


class Agreement(NamedTuple):
    """Where two Specs agree, less `margin` pixels at the borders. A lower `rank` is a wider agreement."""

    rank: int
    regime: Regime
    margin: float


class Match(Struct, frozen=True, kw_only=True):
    """A library's profile that agrees with ours. With no `agreement` none does, and this is the nearest."""

    library: str
    profile: Profile
    agreement: Agreement | None = None
    # The (in, out) lengths within the agreement's regime at which the two Specs differ all the same.
    exceptions: tuple[tuple[int, int], ...] = ()
    # "shrinking" or "enlarging", if it is the nearest only then.
    direction: str = ""
    installed: bool = True
    # In levels of 255, between the two real results on pictures of `dtype`.
    largest_difference: float | None = None
    dtype: str | None = None
    # The name of a side whose call failed, and how.
    failure: tuple[str, Finding] | None = None


@cache
def agreement(a: Spec, b: Spec, ranks: int | None = None) -> Agreement | None:
    """Return the widest agreement of two Specs, trying only the first `ranks` if that is given."""
    reach = max(kernel_radius(a), kernel_radius(b)) + 1
    choices = [
        (regime, margin)
        for regimes in (_WIDE_REGIMES, _NARROW_REGIMES)
        for margin in (0, reach)
        for regime in regimes
    ]
    for rank, (regime, margin) in enumerate(choices[:ranks]):
        if probes.largest_gap(a, b, regime.geometries, margin=margin) < probes.SAME:
            return Agreement(rank, regime, margin)
    return None


@cache
def exceptions_to(agreed: Agreement, a: Spec, b: Spec) -> tuple[tuple[int, int], ...]:
    """Find where an agreement fails. It rests on a few sizes, and only equal Specs agree for certain."""
    if a.canonical(scaled=False) == b.canonical(scaled=False):
        return ()
    lengths = range(1, LONGEST_SWEPT + 1)
    return tuple(
        axis
        for axis in product(lengths, lengths)
        if agreed.regime.holds(*axis)
        and probes.largest_gap(a, b, ((axis, axis),), margin=agreed.margin) >= probes.SAME
    )


def matches(own: ImageResizer, libraries: Sequence[Backend]) -> Iterator[Match]:
    """Yield each library's profiles that agree most widely with ours, or else its nearest."""
    spec = own.profile.spec
    for library in libraries:
        agreeing = [(each, agreed) for each in library.profiles if (agreed := agreement(spec, each.spec))]
        if not agreeing:
            yield from _nearest(spec, library)
            continue
        widest = min((agreed for _, agreed in agreeing), key=lambda agreed: agreed.rank)
        ranks = {widest.rank}
        if widest.regime is _ENLARGING and not widest.margin:  # another call may serve for shrinking
            ranks.add(_WIDE_REGIMES.index(_SHRINKING))
        for profile, agreed in agreeing:
            if agreed.rank in ranks:
                exceptions = exceptions_to(agreed, spec, profile.spec)
                match = Match(library=library.name, profile=profile, agreement=agreed, exceptions=exceptions)
                yield _measured(match, agreed, own, library)


def _nearest(spec: Spec, library: Backend) -> list[Match]:
    """Choose by the exact results on a picture, since a shared name says little."""
    picture = generated(*PICTURE_SIZE)["photo-like"][..., 1]
    spec = spec.without_alpha().changed(roi=None)
    plain = [each for each in library.profiles if each.spec.is_plain]
    found = []
    for direction, size in (("shrinking", (29, 37)), ("enlarging", (151, 211))):
        own = oracle(picture, size, spec=spec)
        gaps = [np.abs(oracle(picture, size, spec=each.spec) - own).mean() for each in plain]
        nearest = plain[int(np.argmin(np.round(gaps, 6)))]
        found.append(Match(library=library.name, profile=nearest, direction=direction))
    return [replace(found[0], direction="")] if found[0].profile is found[1].profile else found


def _measured(match: Match, agreed: Agreement, own: ImageResizer, library: Backend) -> Match:
    """Add the largest difference between the real results, in the first dtype that both take."""
    if catalog.is_absent(library):
        return replace(match, installed=False)
    sides = own, ImageResizer(Prober(own.prober.executor, library, match.profile))
    pictures = list(generated(*PICTURE_SIZE).values())
    if own.profile.spec.has_alpha:
        pictures = [np.dstack([each, pictures[-1][..., 0]]) for each in pictures]
    dtypes = [each for table in own.profile.supports for each in table.dtypes if each in DTYPES]
    for dtype in dict.fromkeys(dtypes):
        gaps = []
        for picture, size in product(pictures, agreed.regime.picture_sizes):
            try:
                ours, theirs = results = [side.resize(picture.astype(dtype), size) for side in sides]
            except NotInstalled:
                return replace(match, installed=False)
            for side, result in zip(sides, results, strict=True):
                if isinstance(result, Finding):
                    return replace(match, failure=(side.profile.name, result))
            if isinstance(ours, Sample) and isinstance(theirs, Sample):
                inside = probes.interior(ours.case, agreed.margin)
                gaps.append(measure(ours.output[inside], theirs.output[inside], FULL_SCALE).largest)
        if gaps:
            return replace(match, largest_difference=max(gaps), dtype=dtype)
    return match
