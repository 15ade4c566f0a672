"""Weights that are rounded with error diffusion: each hands its rounding error on to the next.

That is the same as rounding a row's running sums. If sum k is off by s[k], the result is off by
Σ s[k]·(x[k] − x[k+1]), so a flat image has no error at all. The judge rounds the sums itself, and is left
in doubt only of those that lie so near a tie that the library's own precision decides.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ....backends.arithmetic import Arithmetic
from ....reference import AxisMap, Spec, Taps
from ....reference.weights.taps import indices_read
from ..sample import Floats, remembered
from .uncertainty import coordinates, drift_of, is_cut_off
from .weight_errors import unstored_weight_errors

# Moving a coordinate by t moves no running sum by more than this many times t and the largest weight.
SUM_SLOPE = 4
# A row with a running sum that is less certain than this many steps is not followed.
MOST_DOUBT = 0.25
# The judge's own error in a running sum, in steps.
OWN_ERROR = 1e-6
REFLECTING = ("mirror", "symmetric", "symmetric_once")


class Diffusion(NamedTuple):
    """One way of diffusing, to so many fractional bits on each spatial axis."""

    bits: tuple[int, ...]
    # The arithmetic of the weights before they are rounded. With None, every sum may be half a step off.
    precision: Arithmetic | None
    # A running sum is rounded down after this is added.
    rounding_offset: float = 0.5
    # Whether the taps beyond an edge are first added to those that they reflect.
    folded: bool = False


@dataclass(frozen=True)
class Diffused:
    """The rounded weights, and the doubt in each running sum, placed at the sum's last tap."""

    weights: Taps
    doubt: Taps

    @cached_property
    def is_in_doubt(self) -> bool:
        return bool(self.doubt.weights.any())

    @cached_property
    def widened(self) -> Taps:
        """Return the most that the magnitude of each weight can be."""
        taps, doubt = self.weights, self.doubt.weights
        largest = np.abs(taps.weights) + doubt
        largest[:, 1:] += doubt[:, :-1]
        return Taps(taps.source, taps.first, largest, taps.outside)


@remembered
def diffused(taps: Taps, spec: Spec, axis_map: AxisMap, way: Diffusion, position: int) -> Diffused:
    """Round the table of the spatial axis at `position`."""
    steps = 2.0 ** way.bits[position]
    margin = _sum_errors(taps, spec, axis_map, way.precision) * steps + OWN_ERROR
    if way.folded and taps.outside in REFLECTING:
        taps = _folded(taps)
    sums = np.cumsum(taps.weights, axis=1) * steps
    low, high = (np.floor(sums + (way.rounding_offset + side)) for side in (-margin, margin))
    is_followed = margin <= MOST_DOUBT
    rounded, doubt = np.where(is_followed, (low + high) / 2, sums), np.where(is_followed, high - low, 1.0) / 2
    # Before a row's first weight the sum is 0, and from its last on it is 1, in any arithmetic.
    read = np.cumsum(taps.weights != 0, axis=1)
    is_certain = (read == 0) | (read == read[:, -1:])
    rounded[is_certain], doubt[is_certain] = np.rint(sums[is_certain]), 0
    rounded[:, 1:] -= rounded[:, :-1].copy()
    return Diffused(*(Taps(taps.source, taps.first, each / steps, taps.outside) for each in (rounded, doubt)))


def _sum_errors(taps: Taps, spec: Spec, axis_map: AxisMap, precision: Arithmetic | None) -> Floats:
    """Return a column of how far each row's running sums may be off before they are rounded."""
    if precision is None or is_cut_off(spec):
        return np.ones((len(taps.first), 1))
    errors = unstored_weight_errors(taps, spec, axis_map, precision)
    if not spec.traits.equal_weights:
        drift = drift_of(precision).on(spec, axis_map).at(coordinates(axis_map))
        errors += SUM_SLOPE * drift * np.abs(taps.weights).max(axis=1)
    return errors[:, None]


def _folded(taps: Taps) -> Taps:
    """Return the same table with no tap outside the source. A reflected row is no wider than it was."""
    count, width = taps.weights.shape
    indices = indices_read(taps.first[:, None] + np.arange(width), taps.source, taps.outside)
    first = indices.min(axis=1)
    places = indices + (np.arange(count) * width - first)[:, None]
    weights = np.bincount(places.ravel(), taps.weights.ravel(), count * width).reshape(count, width)
    return Taps(taps.source, first, weights, taps.outside)


def difference_tables(doubt: Taps) -> tuple[Taps, Taps]:
    """Return the table that takes x[k+1] − x[k] wherever a row reaches, and the doubt as a table on those."""
    start = int(doubt.first.min())
    reach = np.arange(start, int(doubt.first.max()) + doubt.weights.shape[1])
    differences = Taps(doubt.source, reach, np.broadcast_to([-1.0, 1.0], (len(reach), 2)), doubt.outside)
    return differences, Taps(len(reach), doubt.first - start, doubt.weights, "zero")
