"""Ties: where nearest or box may go either way, finding the choices that explain an output.

Each output index on each axis has a few options, each a run of source pixels. A choice holds for the
whole row or column, and where box cells tile the axis, a tied pixel belongs to exactly one of them.
"""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....backends.arithmetic import Arithmetic
from ....reference import AxisMap, Spec, Taps, build_taps
from ....reference.weights.prefilters import blur_radius
from ..reading import reads_source_itself
from ..sample import Flags, ResizeSample
from .uncertainty import Drift, coordinates, jumps, largest_drift

Indices = NDArray[np.int64]
Cells = tuple[Indices, Indices]
# Where the source index is floor(c + this), ties apart.
_ROUNDING_OFFSET = {"floor": 0.0, "ceil": 1.0}
# A coordinate that may lie in more pixels than this is followed only through the first of them.
MOST_DRIFT = 16
HAIR = 2**60


class Options(NamedTuple):
    """Row k of each array is option k of every output index: source pixels start..stop-1."""

    start: Indices
    stop: Indices
    tiled: bool = False
    # The cells of exact arithmetic.
    exact: Cells | None = None

    def distances(self) -> Indices:
        """Return by how many pixels the ends of each option are from those of the exact cell."""
        start, stop = self.exact or (self.start, self.stop)
        distances: Indices = np.abs(self.start - start) + np.abs(self.stop - stop)
        return distances

    def chosen(self, picks: Indices | int) -> Cells:
        columns = np.arange(self.start.shape[1])
        return self.start[picks, columns], self.stop[picks, columns]


def _is_power_of_two(numerator: int, denominator: int) -> bool:
    small, large = sorted((abs(numerator), denominator))
    return small == 0 or (large % small == 0 and (large // small).bit_count() == 1)


def is_computed_exactly(spec: Spec, axis_map: AxisMap) -> bool:
    """Whether any binary arithmetic gets these coordinates without rounding."""
    source, target, slope, _, denominator, p, q, copied = axis_map[:8]
    if copied:
        return True
    if spec.coords == "half_pixel_symmetric" and source * q != target * p:
        return False
    if any(end * 1024 % 1 for end in (*(spec.roi or ()), *(spec.window or ()), *(spec.mapping or ()))):
        return False
    return _is_power_of_two(slope, denominator)


def _either_side(edges: NDArray[np.float64], centres: NDArray[np.float64], drift: Drift) -> Indices:
    """Return floor(edge), from just below and from just above."""
    width = drift.at_least_float64().at(centres)
    return np.floor([edges - width, edges + width]).astype(np.int64)


def _within_drift(edges: NDArray[np.float64], centres: NDArray[np.float64], drift: Drift) -> Indices:
    """Return each floor(edge) that the drift allows. A fixed-point step may drift by several pixels."""
    low, high = _either_side(edges, centres, drift)
    indices: Indices = np.minimum(low + np.arange(min((high - low).max(), MOST_DRIFT) + 1)[:, None], high)
    return indices


def has_ties(spec: Spec, axis_map: AxisMap) -> bool:
    return spec.traits.has_ties or jumps(spec, axis_map)


def tie_options(sample: ResizeSample, allowed: Sequence[Arithmetic]) -> list[Options] | None:
    """Return the options on each axis, or None if the sample has no tie that may go either way."""
    kernels = sample.kernels
    if not any(has_ties(*kernel) for kernel in kernels):
        return None
    drift = largest_drift(allowed)
    tables = [build_taps(*kernel) for kernel in kernels]
    options = [options_for(*kernel, drift, taps) for kernel, taps in zip(kernels, tables, strict=True)]
    if all(len(each.start) == 1 for each in options):
        return None
    return [each._replace(exact=_cells_of(taps)) for each, taps in zip(options, tables, strict=True)]


def _cells_of(taps: Taps) -> Cells:
    covered = taps.weights != 0
    start = taps.first + covered.argmax(axis=1)
    return start, start + covered.sum(axis=1)


def shorter_blurs(sample: ResizeSample, allowed: Sequence[Arithmetic]) -> list[ResizeSample]:
    """Return the sample with each other choice, where a blur's cut-off is a tie between two radii."""
    spec = sample.spec
    if reads_source_itself(spec) or spec.strict_ties or not any(largest_drift(allowed)):
        return []
    choices = []
    for each in sample.maps:
        # A ratio that is less by a hair changes nothing else.
        less = each._replace(
            ratio_numerator=each.ratio_numerator * (HAIR - 1), ratio_denominator=each.ratio_denominator * HAIR
        )
        own = spec.on(each)
        terms = own.blur, own.blur_cutoff, each.ratio_numerator / each.ratio_denominator
        is_tied = any(term * 1024 % 1 for term in terms) and blur_radius(own, less) != blur_radius(own, each)
        choices.append([each, less] if is_tied else [each])
    return [sample._replace(maps=maps) for maps in product(*choices)][1:]


def per_position(sample: ResizeSample, flags: Flags) -> Flags:
    """Flag the spatial positions at which every batch item and channel is flagged."""
    return np.asarray(flags.all(axis=tuple(a for a in range(flags.ndim) if a not in sample.layout.spatial)))


def options_for(spec: Spec, axis_map: AxisMap, drift: Drift, exact: Taps) -> Options:
    """Return one option where the arithmetic is exact or the rule is binding, otherwise two or four."""
    fixed = not any(drift) or spec.strict_ties or is_computed_exactly(spec, axis_map)
    centres = coordinates(axis_map)
    drift = drift.on(spec, axis_map)
    if not has_ties(spec, axis_map) or (fixed and (spec.traits.copies or spec.traits.jumps)):
        return Options(exact.first[None], exact.first[None] + 1)
    if spec.traits.copies:
        start = _within_drift(centres + _ROUNDING_OFFSET.get(spec.nearest_rounding, 0.5), centres, drift)
        beyond = int(spec.edge == "constant")
        start = start.clip(-beyond, axis_map.source - 1 + beyond)
        return _distinct(Options(start, start + 1))
    if spec.traits.jumps:
        start = _within_drift(_cell_starts(axis_map), centres, drift)
        return _distinct(Options(start, start + 1))
    if fixed:
        start, stop = _cells_of(exact)
        return Options(start[None], stop[None])
    cell = max(axis_map.ratio_numerator / axis_map.ratio_denominator, 1.0) if spec.antialias else 1.0
    if cell == 1:
        start = _within_drift(centres + 0.5, centres, drift)
        return _distinct(Options(start, start + 1))
    tiled = axis_map.slope * axis_map.ratio_denominator == axis_map.ratio_numerator * axis_map.denominator
    if tiled:
        edges = coordinates(axis_map, axis_map.target + 1) - cell / 2 + 1
        both = _either_side(edges, edges + cell / 2, drift)
        start, stop = both[:, :-1], both[:, 1:]
    else:
        start, stop = (
            _either_side(centres + side + 1, centres + cell, drift) for side in (-cell / 2, cell / 2)
        )
    if ((start[0] != start[1]) & (stop[0] != stop[1])).any():
        start, stop = start[[0, 0, 1, 1]], stop[[0, 1, 0, 1]]
    return _distinct(Options(start, stop, tiled))


def _distinct(options: Options) -> Options:
    if (options.start == options.start[0]).all() and (options.stop == options.stop[0]).all():
        return Options(options.start[:1], options.stop[:1])
    return options


def _cell_starts(axis_map: AxisMap) -> NDArray[np.float64]:
    """Return where each output's cell starts, counted so that pixel j covers j to j + 1."""
    return coordinates(axis_map) + (1 - axis_map.ratio_numerator / axis_map.ratio_denominator) / 2


def chosen_tables(sample: ResizeSample, exact: Sequence[Taps], cells: Sequence[Cells]) -> list[Taps]:
    """Return each axis's table, with its ties as `cells` has them."""
    return [cell_taps(c, taps, *kernel) for c, taps, kernel in zip(cells, exact, sample.kernels, strict=True)]


def _two_taps(start: Indices, exact: Taps, spec: Spec, axis_map: AxisMap) -> Taps:
    """Build the table in which pixel `start` gets its overlap with the cell, and the next one the rest."""
    cell = axis_map.ratio_numerator / axis_map.ratio_denominator
    share = ((start + 1 - _cell_starts(axis_map)) / cell).clip(0, 1)
    outside = "clamp" if spec.edge == "renormalize" else exact.outside
    return Taps(exact.source, start, np.stack([share, 1 - share], axis=1), outside)


def cell_taps(cells: Cells, exact: Taps, spec: Spec, axis_map: AxisMap) -> Taps:
    """Build the table that reads each cell's pixels. An axis without ties keeps its `exact` one."""
    start, stop = cells
    if not spec.traits.has_ties:
        return _two_taps(start, exact, spec, axis_map) if jumps(spec, axis_map) else exact
    if spec.edge == "renormalize":
        start = start.clip(0, exact.source - 1)
        stop = np.maximum(np.minimum(stop, exact.source), start + 1)
    counts = np.maximum(stop - start, 1)[:, None]
    return Taps(exact.source, start, (np.arange(counts.max()) < counts) / counts, exact.outside)


def settle(options: Sequence[Options], fits: Callable[[list[Cells]], Flags]) -> tuple[list[Cells], bool]:
    """Return a choice for every index, and whether it explains the output. If none does, it is the closest.

    `fits` says which output positions are right under some cells, with one flag per spatial position.
    """
    counts = [range(len(each.start)) for each in options]
    fitting = {
        combination: fits([each.chosen(k) for each, k in zip(options, combination, strict=True)])
        for combination in product(*counts)
    }
    picks = _search(options, fitting)
    nearly = (
        picks
        or _search([each._replace(tiled=False) for each in options], fitting)
        or _closest(options, fitting)
    )
    return [each.chosen(p) for each, p in zip(options, nearly, strict=True)], picks is not None


Fitting = dict[tuple[int, ...], Flags]


def _search(options: Sequence[Options], fitting: Fitting) -> list[Indices] | None:
    """Narrows the choices, and decides one at a time. In two dimensions this is 2-SAT, so it is complete."""
    open_options = _narrow(options, fitting, [_unrepeated(each) for each in options])
    while open_options is not None:
        picks = [allowed.argmax(axis=0) for allowed in open_options]
        first_only = [
            np.arange(len(allowed))[:, None] == p for allowed, p in zip(open_options, picks, strict=True)
        ]
        if _narrow(options, fitting, first_only) is not None:
            return picks
        undecided = [allowed.sum(axis=0) > 1 for allowed in open_options]
        axis = next(axis for axis, flags in enumerate(undecided) if flags.any())
        index = undecided[axis].argmax()
        before = open_options
        for option in np.flatnonzero(before[axis][:, index]):
            trial = [allowed.copy() for allowed in before]
            trial[axis][:, index] = np.arange(len(trial[axis])) == option
            if (open_options := _narrow(options, fitting, trial)) is not None:
                break
    return None


def _unrepeated(options: Options) -> Flags:
    same = (options.start[:, None] == options.start) & (options.stop[:, None] == options.stop)
    flags: Flags = same.argmax(axis=0) == np.arange(len(same))[:, None]
    return flags


def _supported(fitting: Fitting, allowed: list[Flags], axis: int, option: int) -> Flags:
    """Flag the positions that fit with this option on this axis, and some open option on each other axis."""
    rank = len(allowed)
    supported: Flags = np.zeros((), bool)
    for combination, flags in fitting.items():
        if combination[axis] == option:
            for other in range(rank):
                if other != axis and len(allowed[other]) > 1:
                    flags = flags & allowed[other][combination[other]].reshape(-1, *[1] * (rank - 1 - other))
            supported = supported | flags
    return supported


def _narrow(options: Sequence[Options], fitting: Fitting, allowed: list[Flags]) -> list[Flags] | None:
    """Drops the options that cannot be part of an answer, until none is left to drop."""
    allowed = [flags.copy() for flags in allowed]
    while True:
        before = sum(map(np.count_nonzero, allowed))
        for axis, (each, flags) in enumerate(zip(options, allowed, strict=True)):
            others = tuple(other for other in range(len(allowed)) if other != axis)
            for option in range(len(flags)):
                flags[option] &= _supported(fitting, allowed, axis, option).all(axis=others)
            if each.tiled:
                meet = each.stop[:, None, :-1] == each.start[None, :, 1:]
                flags[:, :-1] &= (meet & flags[None, :, 1:]).any(axis=1)
                flags[:, 1:] &= (meet & flags[:, None, :-1]).any(axis=0)
            if not flags.any(axis=0).all():
                return None
        if sum(map(np.count_nonzero, allowed)) == before:
            return allowed


def _closest(options: Sequence[Options], fitting: Fitting) -> list[Indices]:
    """Pick the options that fit the most positions, and of those the nearest to the exact cells.

    Where none fits, a small error would otherwise be measured from another pixel's value.
    """
    anything = [np.ones(each.start.shape, bool) for each in options]
    picks = []
    for axis, flags in enumerate(anything):
        others = tuple(other for other in range(len(options)) if other != axis)
        scores = [_supported(fitting, anything, axis, k).sum(axis=others) for k in range(len(flags))]
        distances = options[axis].distances()
        picks.append(np.argmax(np.multiply(scores, distances.max() + 1) - distances, axis=0))
    return picks
