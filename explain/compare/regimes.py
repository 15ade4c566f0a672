"""The kinds of resize in which two Specs give the same exact result."""

from collections.abc import Callable
from functools import cache
from itertools import product
from typing import NamedTuple

from ...reference import Spec, kernel_radius
from ..probe import probes

# Two Specs that are not equal are tried from and to every length up to this.
LONGEST_SWEPT = 16
# A wider margin would leave nothing of the shortest axis below to compare.
WIDEST_MARGIN = 7


class Regime(NamedTuple):
    """A kind of resize in which two Specs may agree. `holds` says if an axis's two lengths are of it."""

    name: str
    holds: Callable[[int, int], bool]
    geometries: tuple[probes.Geometry, ...]
    # What the pictures are resized to, as (height, width).
    picture_sizes: tuple[tuple[int, int], ...]


ENLARGING = Regime(
    "enlarging", lambda n, m: m > n, (((23, 59), (19, 37)), ((20, 50), (16, 32))), ((151, 211), (192, 240))
)
SHRINKING = Regime(
    "shrinking", lambda n, m: m < n, (((97, 23), (59, 37)), ((50, 20), (48, 24))), ((41, 53), (48, 60))
)
ALWAYS = Regime(
    "always",
    lambda n, m: True,
    ENLARGING.geometries + SHRINKING.geometries,
    ENLARGING.picture_sizes + SHRINKING.picture_sizes,
)
WIDE_REGIMES = (ALWAYS, ENLARGING, SHRINKING)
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


@cache
def agreement(a: Spec, b: Spec, ranks: int | None = None) -> Agreement | None:
    """Return the widest agreement of two Specs, trying only the first `ranks` if that is given."""
    reach = max(kernel_radius(each) for spec in (a, b) for each in spec.variants) + 1
    margins = (0, reach) if reach <= WIDEST_MARGIN else (0,)
    choices = [
        (regime, margin)
        for regimes in (WIDE_REGIMES, _NARROW_REGIMES)
        for margin in margins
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
