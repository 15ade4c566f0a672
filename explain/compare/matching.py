"""Which call in each other library means the same as a given resize."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from ...backends import catalog
from ...backends.arithmetic import DTYPES
from ...backends.caller import NotInstalled
from ...backends.declaration import Backend, Profile
from ...reference import Spec, kernel_radius, oracle
from .. import specs
from ..probe import probes
from ..probe.images import generated
from ..probe.prober import Prober
from .resizers import ImageResizer

SAME = 1e-9


class Regime(NamedTuple):
    words: str
    geometries: tuple[probes.Geometry, ...]
    picture_sizes: tuple[tuple[int, int], ...]  # from 96 by 120, as (height, width)


_ENLARGING = Regime(
    "only when enlarging", (((23, 59), (19, 37)), ((20, 50), (16, 32))), ((151, 211), (192, 240))
)
_SHRINKING = Regime("only when shrinking", (((97, 23), (59, 37)), ((50, 20), (48, 24))), ((41, 53), (48, 60)))
_REGIMES = (
    Regime(
        "", _ENLARGING.geometries + _SHRINKING.geometries, _ENLARGING.picture_sizes + _SHRINKING.picture_sizes
    ),
    _ENLARGING,
    _SHRINKING,
    Regime(
        "only when shrinking by whole factors",
        (((60, 20), (96, 24)), ((40, 20), (100, 20))),
        ((32, 30), (48, 60)),
    ),
    Regime(
        "only when enlarging by whole factors", (((20, 60), (16, 64)), ((20, 40), (16, 80))), ((288, 240),)
    ),
    Regime("only when halving exactly", (((48, 24), (40, 20)),), ((48, 60),)),
)


class Match(Struct, kw_only=True):
    """With no `call`, the library has no such resize, and `profile` is its nearest."""

    library: str
    profile: str
    call: str | None = None
    condition: str = ""
    obstacle: str = ""
    largest_difference: float | None = None
    dtype: str | None = None
    installed: bool = True


class Agreement(NamedTuple):
    """A lower `rank` is a wider agreement. `margin` is how much to leave out at the borders."""

    rank: int
    regime: Regime
    margin: float


@cache
def agreement(a: Spec, b: Spec, ranks: int | None = None) -> Agreement | None:
    """Among the widest so many `ranks`, or all."""
    reach = max(kernel_radius(a), kernel_radius(b)) + 1
    choices = [
        (regime, margin)
        for group in (_REGIMES[:3], _REGIMES[3:])
        for margin in (0, reach)
        for regime in group
    ]
    for rank, (regime, margin) in enumerate(choices[:ranks]):
        if probes.largest_gap(a, b, regime.geometries, margin=margin) < SAME:
            return Agreement(rank, regime, margin)
    return None


def _nearest(spec: Spec, library: Backend) -> dict[str, Profile]:
    """By the exact results on a picture: a shared name says little. One call may not serve both ways."""
    picture, found = generated(96, 120)["photo-like"][..., 1], {}
    plain = [each for each in library.profiles if not (each.spec.roi or each.spec.premultiply_alpha)]
    for words, size in (("when shrinking", (29, 37)), ("when enlarging", (151, 211))):
        own = oracle(picture, size, spec=replace(spec, premultiply_alpha=False, roi=None))
        gaps = [np.abs(oracle(picture, size, spec=each.spec) - own).mean() for each in plain]
        found[words] = plain[int(np.argmin(np.round(gaps, 6)))]
    first, second = found.values()
    return {"": first} if first is second else found


def matches(own: ImageResizer, libraries: Sequence[Backend]) -> Iterator[Match]:
    spec = own.profile.spec
    for library in libraries:
        agreements = [
            (found, profile) for profile in library.profiles if (found := agreement(spec, profile.spec))
        ]
        best = min((found.rank for found, _ in agreements), default=None)
        if best is None:
            for words, nearest in _nearest(spec, library).items():
                obstacle = _obstacle(own.profile, nearest)
                yield Match(library=library.name, profile=nearest.name, condition=words, obstacle=obstacle)
        for (rank, regime, margin), profile in agreements:
            # One call may serve for enlarging and another for shrinking.
            if rank == best or (best, rank) == (1, 2):
                condition = ", ".join(filter(None, [regime.words, "away from the borders" * bool(margin)]))
                match = Match(
                    library=library.name, profile=profile.name, call=profile.call, condition=condition
                )
                match.obstacle = _obstacle(own.profile, profile) if condition else ""
                match.installed = not catalog.is_absent(library)
                if match.installed:
                    other = ImageResizer(Prober(own.prober.executor, library, profile))
                    _measure(match, own, other, regime, margin)
                yield match


def _obstacle(own: Profile, other: Profile) -> str:
    return specs.contrast(own.spec, other.spec, other.name, specs.SELDOM_SEEN)


def _measure(match: Match, own: ImageResizer, other: ImageResizer, regime: Regime, margin: float) -> None:
    pictures = list(generated(96, 120).values())
    if own.profile.spec.premultiply_alpha:
        pictures = [np.dstack([each, pictures[-1][..., 0]]) for each in pictures]
    for dtype in dict.fromkeys(each for t in own.profile.supports for each in t.dtypes if each in DTYPES):
        gaps = []
        for picture in pictures:
            for size in regime.picture_sizes:
                try:
                    ours, theirs = (each.resize(picture.astype(dtype), size) for each in (own, other))
                except NotInstalled:
                    match.installed = False
                    return
                if ours and theirs:
                    inside = probes.interior(ours.case, margin)
                    gaps.append(float(np.abs(ours.output.astype(float) - theirs.output)[inside].max()))
        if gaps:
            match.largest_difference, match.dtype = max(gaps), dtype
            return
