"""A variant's expected image and per-value bound. A bound depends only on the values under its own taps."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from itertools import combinations
from math import prod
from typing import Any, TypeVar

import numpy as np

from ...backends.arithmetic import Arithmetic
from ...reference import AxisMap, Spec, Taps, apply_taps
from .comparison import Tally, compare, distance
from .sample import Array, Flags, Floats, ResizeSample, largest_magnitude, magnitudes, remembered
from .stages.stage import Compared
from .strips import ErrorTotals, Strip, Strips
from .tolerance.diffusion import Diffused, Diffusion, difference_tables, diffused
from .tolerance.uncertainty import Drift, drift_of, moves_smoothly, on_axis
from .tolerance.variants import Variant, direction_of
from .tolerance.weight_errors import divides_by_reciprocal, prefilter_errors, product_error, uncertain_weights

# A recursive filter's tails and rounding reach the whole array, with at most this share of its largest value.
RECURSION_ERROR = 1024 * 2.0**-52

T = TypeVar("T")
# The order of the passes, and the limits of the image between them.
Clamping = tuple[tuple[int, ...], tuple[float, float]]
Tallier = Callable[[Strip, Variant], tuple[Tally, Compared]]


def _once_per_strip(function: Callable[..., T], is_shared: bool = False) -> Callable[..., T]:
    @wraps(function)
    def once(strip: Strip, *arguments: Any) -> T:
        key, memo = (function, *arguments), strip.shared_memo if is_shared else strip.memo
        result: T | None = memo.get(key)
        if result is None:
            result = memo[key] = function(strip, *arguments)
        return result

    return once


def _once_per_sample(function: Callable[..., T]) -> Callable[..., T]:
    """For the tables of whole axes, which may take longer to build than a strip takes to judge."""
    return _once_per_strip(function, is_shared=True)


def clamping_of(sample: ResizeSample, variant: Variant) -> Clamping | None:
    """Return the clamping between passes, where that can change a result."""
    if not variant.order or sample.dtype_range.eps or not sample.overshoots:
        return None
    return variant.order, variant.intermediate.limits


@_once_per_strip
def _expected(strip: Strip, clamping: Clamping | None, way: Diffusion | None) -> Floats:
    return _resized(strip, tables_of(strip, way) if way else strip.taps, clamping)


def _resized(strip: Strip, taps: Sequence[Taps], clamping: Clamping | None) -> Floats:
    return strip.resized(taps, clamping[0], None, clamping[1]) if clamping else strip.resized(taps)


def tables_of(strip: Strip, way: Diffusion | None) -> Sequence[Taps]:
    """Return the strip's tables, with their weights diffused if there is a `way`."""
    if not way or not way.precision:
        return strip.taps
    return [strip.cut(p, each.weights) for p, each in enumerate(_diffused(strip, way))]


@_once_per_sample
def _diffused(strip: Strip, way: Diffusion) -> list[Diffused]:
    kernels = strip.sample.kernels
    return [diffused(taps, *kernels[p], way, p) for p, taps in enumerate(strip.whole_taps)]


def expected_image(strip: Strip, variant: Variant) -> Floats:
    """Return the middle of its staged results, which is half a step aside for each one-way rounding."""
    exact = _expected(strip, clamping_of(strip.sample, variant), variant.diffusion)
    if variant.rounds_to_nearest or strip.dtype_range.eps:
        return exact
    last, held = variant.arithmetic.rounding, variant.intermediate
    steps = direction_of(held.rounding, exact) * held.step * (variant.held_before + len(variant.order[1:]))
    return exact + (steps if strip.compares_outputs else steps + direction_of(last, exact)) / 2


def totals_of(strips: Strips, variant: Variant, tally: Tallier) -> ErrorTotals:
    totals = ErrorTotals()
    for strip in strips:
        totals.add(strip, *tally(strip, variant))
    return totals


def cheap_tally(strip: Strip, variant: Variant) -> tuple[Tally, Compared]:
    """Compare with the least that the bound can be, which most outputs meet."""
    values = strip.compared(expected_image(strip, variant))
    return compare(*values, variant.floor, variant.relative, strip.dtype_range), values


def full_tally(strip: Strip, variant: Variant, fits: Flags | None = None) -> tuple[Tally, Compared]:
    """Compare with the whole bound, computing no more of it than it takes to pass."""
    staged = expected_image(strip, variant)
    got, expected, slack = values = strip.compared(staged)
    for bound, relative in growing_bounds(strip, variant):
        bound, rounding = bound if slack is None else bound + slack, variant.rounding
        if strip.compares_outputs:
            low, high = strip.limits(variant, (staged - bound, staged + bound))
            bound, rounding = np.maximum(np.where(got > expected, high - expected, expected - low), 0), 0.0
        if fits is not None:
            fits[...] = True
        tally = compare(got, expected, bound, rounding, relative, strip.dtype_range, fits)
        if not tally.wrong:
            break
    return tally, values


def whole_bound(strip: Strip, variant: Variant) -> Floats:
    """Return each value's bound, less the final rounding."""
    bound, _ = deque(growing_bounds(strip, variant, is_whole_wanted=True), maxlen=1)[0]
    return bound


def growing_bounds(
    strip: Strip, variant: Variant, is_whole_wanted: bool = False
) -> Iterator[tuple[Floats, float]]:
    """Yield larger and larger parts of the bound, and last the whole of it, less the final rounding.

    With each comes a share of the expected value, which stands in for terms that are not yet computed.
    """
    arithmetic, sample = variant.arithmetic, strip.sample
    clamping, drift = clamping_of(sample, variant), drift_of(arithmetic)
    between = _value_terms(strip, variant)
    positions = [p for p, kernel in enumerate(sample.kernels) if moves_smoothly(*kernel)]
    if not any(drift) or not positions:
        yield _weights_term(strip, arithmetic) + between, 0.0
        return
    coordinates_matter_most = strip.dtype_range.eps and arithmetic.coordinates == "float32"
    if coordinates_matter_most and not is_whole_wanted:
        forward = [_coordinate_term(strip, clamping, p, drift, 1) for p in positions]
        yield sum(forward[1:], forward[0]), variant.relative
    bound = _weights_term(strip, arithmetic) + between
    if not coordinates_matter_most:
        yield bound, 0.0
    for position in positions:
        bound = bound + _either_way(strip, clamping, position, drift)
    yield bound, 0.0
    if len(positions) > 1:
        yield bound + _cross_term(strip, tuple(positions), drift), 0.0


def _value_terms(strip: Strip, variant: Variant) -> Floats | float:
    """Return what does not come from the kernel's weights and coordinates."""
    sample, arithmetic = strip.sample, variant.arithmetic
    term = _intermediate_rounding(strip, variant)
    term += product_error(strip.whole_taps, sample.layout.spatial_names, arithmetic)
    if variant.diffusion:
        term = term + _diffusion_term(strip, variant.diffusion)
    relative = strip.dtype_range.eps / 2 * (variant.held_before + len(variant.order[1:]))
    if relative:
        term = term + relative * strip.summed(_magnitudes(strip))
    if strip.stages:
        term = term + _staging_term(strip, arithmetic)
    if strip.readings:
        term = term + _prefilter_term(strip, arithmetic) + _border_term(strip)
    if any(spec.traits.recursive for spec, _ in sample.kernels):
        term = term + RECURSION_ERROR * largest_magnitude(strip.staged(sample.source))
    return term


def _intermediate_rounding(strip: Strip, variant: Variant) -> Floats | float:
    """Return half a step for each intermediate image, carried through the passes after it.

    For floats this is the step between subnormal numbers.
    """
    dtype_range, later = strip.dtype_range, variant.order[1:]
    half_step = (dtype_range.tiny * dtype_range.eps if dtype_range.eps else variant.intermediate.step) / 2
    error: Floats | float = variant.held_before * half_step
    if variant.held_before:
        for position in set(range(len(strip.axes))).difference(later):
            error = error * _gains(strip, position)
    for position in later:
        error = (error + half_step) * _gains(strip, position)
    return error


@_once_per_strip
def _gains(strip: Strip, position: int) -> Floats:
    """Return Σ|W| for each output of an axis."""
    return _laid_along(strip, position, np.abs(strip.taps[position].weights).sum(axis=1))


def _laid_along(strip: Strip, position: int, values: Array) -> Array:
    """Shape one value for each index of a spatial axis, so that they broadcast over the image."""
    return values.reshape([-1 if axis == strip.axes[position] else 1 for axis in range(strip.output.ndim)])


@_once_per_strip
def _staging_term(strip: Strip, arithmetic: Arithmetic) -> Floats | float:
    """Return the error from computing the staged source, and the staged border."""
    errors, border = (
        sum(stage.errors(strip.sample, arithmetic, values) for stage in strip.stages)
        for values in (strip.source, strip.border)
    )
    return strip.summed(strip.prepare(errors, border)) if isinstance(errors, np.ndarray) else 0.0


@_once_per_strip
def _prefilter_term(strip: Strip, arithmetic: Arithmetic) -> Floats | float:
    """Return the error from a prefilter's weights and sums, one axis at a time as for the kernel's."""
    spec, maps, prefilters = strip.sample.spec, strip.sample.maps, strip.prefilters
    if not prefilters:
        return 0.0
    block = prod(each.reduction.factor for each in maps if each.reduction)
    source, border, terms = _absolute(strip.source), np.abs(strip.border), []
    for position, taps in strip.prefilters.items():
        error, widened = prefilter_errors(taps, spec, maps[position], arithmetic, block)
        terms.append(strip.prefiltered(source, border, prefilters | {position: error}))
        prefilters[position] = widened
    errors = sum(terms[1:], terms[0])
    if block > 1 and divides_by_reciprocal(arithmetic) and not strip.dtype_range.eps:
        counts = _cell_counts(strip)
        errors += np.where((counts % 2 == 1) & (counts > 1), 0.5 / counts, 0.0)
    return strip.summed(strip.with_border(errors, 0.0))


def _cell_counts(strip: Strip) -> Array:
    """Return how many pixels are averaged in each cell of a reduction."""
    counts = np.ones((), np.int64)
    for position, (each, reading) in enumerate(zip(strip.sample.maps, strip.readings, strict=True)):
        if each.reduction and reading.kept is not None:
            factor, start, stop = each.reduction
            counts = counts * _laid_along(
                strip, position, np.minimum(stop - start - factor * reading.kept, factor)
            )
    return counts


@_once_per_strip
def _border_term(strip: Strip) -> Floats | float:
    """Return the error from a border that is rounded to the dtype, as it is where a library pads."""
    sample, value = strip.sample, strip.sample.spec.border_value
    is_in_range = strip.dtype_range.low <= value <= strip.dtype_range.high
    if not (sample.spec.has_border and is_in_range) or (stored := float(sample.stored(value))) == value:
        return 0.0
    errors = strip.prepare(np.zeros(strip.source.shape), np.abs(strip.staged_pixel(stored) - strip.border))
    return strip.summed(errors)


@_once_per_strip
def _diffusion_term(strip: Strip, way: Diffusion) -> Floats | float:
    """Return the doubt in each running sum of the weights, times the step that the image takes there."""
    axes = _diffused(strip, way)
    term: Floats | float = 0.0
    for position, axis in enumerate(axes):
        if not axis.is_in_doubt:
            continue
        differences, doubt = difference_tables(strip.cut(position, axis.doubt))
        steps = np.abs(apply_taps(strip.prepared, [strip.axes[position]], [differences]))
        tables = [doubt if p == position else strip.cut(p, each.widened) for p, each in enumerate(axes)]
        term = term + strip.carried(steps, tables)
    return term


@_once_per_strip
def _coordinate_term(
    strip: Strip, clamping: Clamping | None, position: int, drift: Drift, sign: int
) -> Floats:
    """Return the result's change, |ΔW·x|. With |ΔW|·|x|, nearest would pass as linear on a large offset."""
    taps = list(strip.taps)
    taps[position] = strip.cut(position, _drifted(strip, position, drift, sign))
    return distance(_resized(strip, taps, clamping), _expected(strip, clamping, None))


@_once_per_strip
def _either_way(strip: Strip, clamping: Clamping | None, position: int, drift: Drift) -> Floats:
    forward, backward = (_coordinate_term(strip, clamping, position, drift, sign) for sign in (1, -1))
    return np.maximum(forward, backward)


@_once_per_sample
def _drifted(strip: Strip, position: int, drift: Drift, sign: int) -> Taps:
    return drift.taps(*strip.sample.kernels[position], sign)


@_once_per_sample
def _weight_changes(strip: Strip, position: int, drift: Drift) -> Taps:
    return _changes_on_axis(strip.whole_taps[position], *strip.sample.kernels[position], drift)


@remembered
def _changes_on_axis(_: Taps, spec: Spec, axis_map: AxisMap, drift: Drift) -> Taps:
    return drift.weight_changes(spec, axis_map)


@_once_per_strip
def _cross_term(strip: Strip, positions: tuple[int, ...], drift: Drift) -> Floats:
    """Return |ΔW|·|ΔW|·|x|: only coordinates that move at once reach a diagonal neighbour."""
    changes = {p: strip.cut(p, _weight_changes(strip, p, drift)) for p in positions}
    terms = []
    for count in range(2, len(positions) + 1):
        for moved in combinations(positions, count):
            tables = [changes[p] if p in moved else magnitudes(taps) for p, taps in enumerate(strip.taps)]
            terms.append(strip.carried(_magnitudes(strip), tables))
    return sum(terms[1:], terms[0])


@_once_per_strip
def _magnitudes(strip: Strip) -> Array:
    """Return |x| as the kernel reads it. Values that cancel in a prefilter still leave their errors."""
    return strip.prepare(_absolute(strip.source), np.abs(strip.border))


def _absolute(values: Array) -> Array:
    if values.dtype.kind == "u":
        return values
    result: Array = np.abs(values, dtype=np.float64 if values.dtype.kind == "i" else None)
    return result


@_once_per_sample
def _uncertain(strip: Strip, arithmetic: Arithmetic) -> list[tuple[Taps, Taps, Taps]]:
    kernels = strip.sample.kernels
    widths = [taps.weights.shape[1] for taps in strip.whole_taps]
    if strip.sample.averages_cells:  # the whole block may go into one accumulator
        widths[0] = prod(widths)
    passes = [on_axis(arithmetic, name) for name in strip.sample.layout.spatial_names]
    return [
        uncertain_weights(taps, *kernels[p], passes[p], widths[p] + 1)
        for p, taps in enumerate(strip.whole_taps)
    ]


@_once_per_strip
def _weights_term(strip: Strip, arithmetic: Arithmetic) -> Floats:
    """Return (|W|+U)·|x| − |W|·|x|, taken one axis at a time so that nothing cancels."""
    tables = [[strip.cut(p, table) for table in each] for p, each in enumerate(_uncertain(strip, arithmetic))]
    plain, errors, widened = zip(*tables, strict=True)
    source = _magnitudes(strip)
    terms = [strip.carried(source, [*plain[:p], errors[p], *widened[p + 1 :]]) for p in range(len(tables))]
    return sum(terms[1:], terms[0])
