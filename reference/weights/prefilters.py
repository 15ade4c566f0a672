"""The steps before the kernel, a box reduction and then a Gaussian blur, and folding them into its table."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..coordinates import AxisMap, Reduction
from ..rationals import simplest_fraction
from ..spec import Spec
from ..traits import KERNELS
from .products import check_size, product
from .taps import Taps, indices_read

# An axis that goes on by one of these rules, and is then blurred by it, still goes on by that rule.
_PERIODIC = ("mirror", "symmetric", "wrap")


class Steps(NamedTuple):
    """The tables that an axis goes through, in order. A library may round its image after each."""

    reduction: Taps | None
    blur: Taps | None
    kernel: Taps


def last_step(spec: Spec, axis_map: AxisMap) -> tuple[Spec, AxisMap]:
    """Return the Spec of the kernel's step alone, and its mapping onto the reduced axis."""
    spec = spec.on(axis_map)
    if spec.blur or spec.reducing_gap:
        spec = spec.changed(blur=0, reducing_gap=0)
    if not axis_map.reduction:
        return spec, axis_map
    factor, start, _ = axis_map.reduction
    length, target, unit = axis_map.reduction.length, axis_map.target, axis_map.denominator
    slope, offset = 2 * axis_map.slope, 2 * axis_map.offset + (1 - 2 * start - factor) * unit
    unit *= 2 * factor
    copied = (length, slope, offset) == (target, unit, 0) and not (spec.filter_unchanged or spec.crops)
    ratio = axis_map.ratio_numerator, axis_map.ratio_denominator * factor
    return spec, AxisMap(length, target, slope, offset, unit, *ratio, copied)


def blur_radius(spec: Spec, axis_map: AxisMap) -> int:
    """Return how many pixels of the reduced axis the blur reads on each side. With 0 there is no blur."""
    spec = spec.on(axis_map)
    sigma, unit = _sigma(spec, axis_map)
    if sigma <= 0:
        return 0
    cutoff, cutoff_unit = simplest_fraction(spec.blur_cutoff)
    radius, unit = sigma * cutoff, unit * cutoff_unit
    return max(radius // unit, 1) if spec.blur_rounding == "floor" else (2 * radius + unit) // (2 * unit)


def reach(spec: Spec, axis_map: AxisMap) -> float:
    """Return how far from its coordinate, in source pixels, an output may read through all the steps."""
    plain, reduced = last_step(spec, axis_map)
    traits, ratio = KERNELS[plain.kernel], reduced.ratio_numerator / reduced.ratio_denominator
    if traits.copies:  # it may round a whole pixel down or up
        radius = 1.0
    elif traits.averages_cells:
        radius = max(ratio, 1.0) / 2 + 0.5
    else:
        numerator, denominator = plain.radius
        radius = numerator / denominator * (max(ratio, 1.0) if plain.antialias else 1.0)
    factor = axis_map.reduction.factor if axis_map.reduction else 1
    return (radius + blur_radius(spec, axis_map)) * factor + (factor - 1) / 2


def reduction_taps(source: int, reduction: Reduction) -> Taps:
    factor, start, stop = reduction
    first = np.arange(start, stop, factor)
    counts = np.minimum(stop - first, factor)[:, None]
    return Taps(source, first, (np.arange(counts[0, 0]) < counts) / counts, "zero")


def blur_taps(spec: Spec, axis_map: AxisMap) -> Taps | None:
    """Return the table that blurs the reduced axis, for a Spec without rules."""
    if not (radius := blur_radius(spec, axis_map)):
        return None
    first, weights, outside = _blur(spec, axis_map, radius)
    check_size(len(first), len(first), weights.shape[1])
    return Taps(len(first), first, weights, outside)  # type: ignore[arg-type]


def folded(spec: Spec, axis_map: AxisMap, kernel: Taps) -> Taps:
    """Return one table that does the steps before `kernel`, and then it."""
    taps = kernel
    if radius := blur_radius(spec, axis_map):
        taps = _after(taps, taps.source, *_blur(spec, axis_map, radius))
    if axis_map.reduction:
        runs = reduction_taps(axis_map.source, axis_map.reduction)
        taps = _after(taps, runs.source, runs.first, runs.weights, runs.outside)
    return taps


def _sigma(spec: Spec, axis_map: AxisMap) -> tuple[int, int]:
    blur, unit = simplest_fraction(spec.blur)
    ratio_unit = axis_map.ratio_denominator * (axis_map.reduction.factor if axis_map.reduction else 1)
    return blur * (axis_map.ratio_numerator - ratio_unit), unit * ratio_unit


def _blur(spec: Spec, axis_map: AxisMap, radius: int) -> tuple[NDArray[np.int64], NDArray[np.float64], str]:
    """Return the parts of the blur's table. Its rows share their memory wherever they are all alike."""
    length = axis_map.reduction.length if axis_map.reduction else axis_map.source
    check_size(axis_map.source, axis_map.target, 2 * radius + 1)
    sigma, unit = _sigma(spec, axis_map)
    offsets = np.arange(-radius, radius + 1)
    with np.errstate(over="ignore", under="ignore"):
        bell = np.exp(-0.5 * (offsets / max(sigma / unit, 1e-300)) ** 2)
    first, edge = np.arange(length) - radius, spec.edge if spec.blur_edge == "same" else spec.blur_edge
    if edge != "renormalize":
        rows = np.broadcast_to(bell / bell.sum(), (length, len(bell)))
        return first, rows, "zero" if edge == "constant" else edge
    check_size(length, length, len(bell))
    rows = bell * (indices_read(np.arange(length)[:, None] + offsets, length, "zero") >= 0)
    return first, rows / rows.sum(axis=1, keepdims=True), "zero"


def _after(
    outer: Taps, source: int, first: NDArray[np.int64], weights: NDArray[np.float64], outside: str
) -> Taps:
    """Return the table that applies `outer` to the result of another, which is given by its parts."""
    wanted = outer.first[:, None] + np.arange(outer.weights.shape[1])
    rows = indices_read(wanted, outer.source, outer.outside)
    starts, shares = first[rows], outer.weights
    if outer.outside == outside and outside in _PERIODIC:
        # Left unfolded, a table that wraps around stays narrow.
        starts = wanted + first[0]
    elif outer.outside == outside == "zero":
        # The weight beyond an end stays there, for a constant border to get.
        starts = np.where(rows >= 0, starts, np.where(wanted < 0, -1, source))
    else:
        shares = np.where(rows >= 0, shares, 0)
    return Taps(source, *product(shares, rows, starts, weights, source), outside)  # type: ignore[arg-type]
