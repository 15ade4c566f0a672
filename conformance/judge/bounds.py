"""A variant's expected image and per-value bound. A bound depends only on the values under its own taps."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from itertools import combinations
from math import prod
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ...backends.arithmetic import Arithmetic, Rounding
from ...reference import Taps, apply_taps
from .comparison import Tally, compare, distance
from .sample import Array, Flags, Floats, magnitudes
from .stages.stage import Compared
from .strips import ErrorTotals, Strip, Strips
from .tolerance.diffusion import Diffused, Diffusion, difference_tables, diffused
from .tolerance.uncertainty import Drift, drift_of, on_axis, product_error, uncertain_weights
from .tolerance.variants import Variant

T = TypeVar("T")
Tallier = Callable[[Strip, Variant], tuple[Tally, Compared]]


def _once_per_strip(function: Callable[..., T]) -> Callable[..., T]:
    @wraps(function)
    def remembered(strip: Strip, *arguments: Any) -> T:
        key = (function, *arguments)
        if key not in strip.memo:
            strip.memo[key] = function(strip, *arguments)
        result: T = strip.memo[key]
        return result

    return remembered


class _Clamping(NamedTuple):
    """The order of the passes and the limits of the image between them, where that can change a result."""

    order: tuple[int, ...] = ()
    limits: tuple[float, float] | None = None


_UNCLAMPED = _Clamping()


def _clamping(strip: Strip, variant: Variant) -> _Clamping:
    if not variant.order or strip.dtype_range.eps or not strip.sample.spec.traits.overshoots:
        return _UNCLAMPED
    return _Clamping(variant.order, variant.intermediate.limits)


@_once_per_strip
def _expected(strip: Strip, clamping: _Clamping, way: Diffusion | None) -> Floats:
    return strip.resized(tables_of(strip, way), clamping.order, None, clamping.limits)


def tables_of(strip: Strip, way: Diffusion | None) -> Sequence[Taps]:
    """Return the strip's tables, with their weights diffused if there is a `way`."""
    if not way or not way.precision:
        return strip.taps
    return [strip.cut(p, each.weights) for p, each in enumerate(_diffused(strip, way))]


@_once_per_strip
def _diffused(strip: Strip, way: Diffusion) -> list[Diffused]:
    spec, maps = strip.sample.spec, strip.sample.maps
    return [diffused(taps, spec, maps[p], way, p) for p, taps in enumerate(strip.whole_taps)]


def expected_image(strip: Strip, variant: Variant) -> Floats:
    """Return the middle of what the variant may give: half a step aside each time that it rounds one way."""
    exact = _expected(strip, _clamping(strip, variant), variant.diffusion)
    last, held = variant.arithmetic.rounding, variant.intermediate
    if last == held.rounding == "nearest" or strip.dtype_range.eps:
        return exact
    steps = direction_of(last, exact) + direction_of(held.rounding, exact) * held.step * len(
        variant.order[1:]
    )
    return exact + steps / 2


def direction_of(rounding: Rounding, values: Floats) -> Floats | float:
    return -np.sign(values) if rounding == "toward-zero" else {"up": 1, "down": -1, "nearest": 0}[rounding]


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
    values = strip.compared(expected_image(strip, variant))
    got, expected, slack = values
    for bound, relative in growing_bounds(strip, variant):
        bound = bound if slack is None else bound + slack
        if fits is not None:
            fits[...] = True
        tally = compare(got, expected, bound, variant.rounding, relative, strip.dtype_range, fits)
        if not tally.wrong:
            break
    return tally, values


def whole_bound(strip: Strip, variant: Variant) -> Floats:
    """Return each value's bound, less the final rounding."""
    bound, _ = deque(growing_bounds(strip, variant), maxlen=1)[0]
    return bound


def growing_bounds(strip: Strip, variant: Variant) -> Iterator[tuple[Floats, float]]:
    """Yield larger and larger parts of the bound, and last the whole of it, less the final rounding.

    With each comes a share of the expected value, which stands in for terms that are not yet computed.
    """
    arithmetic, sample = variant.arithmetic, strip.sample
    clamping, drift = _clamping(strip, variant), drift_of(arithmetic)
    between = _intermediate_rounding(strip, variant)
    between += product_error(strip.whole_taps, sample.layout.spatial_names, arithmetic)
    if variant.diffusion:
        between = between + _diffusion_term(strip, variant.diffusion)
    positions = [p for p, each in enumerate(sample.maps) if not each.copied]
    if not any(drift) or not positions or sample.spec.traits.equal_weights:
        yield _weights_term(strip, arithmetic) + between, 0.0
        return
    coordinates_matter_most = strip.dtype_range.eps and arithmetic.coordinates == "float32"
    if not coordinates_matter_most:
        yield _weights_term(strip, arithmetic) + between, 0.0
    forward = [_coordinate_term(strip, clamping, p, drift, 1) for p in positions]
    if coordinates_matter_most:
        yield sum(forward[1:], forward[0]), variant.relative
    bound = _weights_term(strip, arithmetic) + between
    for position, term in zip(positions, forward, strict=True):
        bound += np.maximum(term, _coordinate_term(strip, clamping, position, drift, -1))
    yield bound, 0.0
    if len(positions) > 1:
        yield bound + _cross_term(strip, tuple(positions), drift), 0.0


def _intermediate_rounding(strip: Strip, variant: Variant) -> Floats | float:
    """Return half a step or half an ulp for each intermediate image, carried through the passes after it."""
    later, eps = variant.order[1:], strip.dtype_range.eps
    half_step = strip.dtype_range.tiny * eps / 2 if eps else variant.intermediate.step / 2
    error: Floats | float = 0.0
    for position in later:
        shape = [-1 if axis == strip.axes[position] else 1 for axis in range(strip.output.ndim)]
        error = (error + half_step) * np.abs(strip.taps[position].weights).sum(axis=1).reshape(shape)
    if eps and later:
        return error + len(later) * eps / 2 * strip.spread(_source_magnitudes(strip))
    return error


@_once_per_strip
def _diffusion_term(strip: Strip, way: Diffusion) -> Floats | float:
    """Return the doubt in each running sum of the weights, times the step that the image takes there."""
    axes, term = _diffused(strip, way), np.float64(0)
    for position, axis in enumerate(axes):
        if not axis.doubt.weights.any():
            continue
        differences, doubt = difference_tables(strip.cut(position, axis.doubt))
        steps = np.abs(apply_taps(strip.source, [strip.axes[position]], [differences]))
        tables = [doubt if p == position else strip.cut(p, each.widened()) for p, each in enumerate(axes)]
        term = term + strip.carried(steps, tables)
    return term


@_once_per_strip
def _coordinate_term(strip: Strip, clamping: _Clamping, position: int, drift: Drift, sign: int) -> Floats:
    """Return the result's change, |ΔW·x|. With |ΔW|·|x|, nearest would pass as linear on a large offset."""
    taps = list(strip.taps)
    taps[position] = strip.cut(position, drift.taps(strip.sample.spec, strip.sample.maps[position], sign))
    change = strip.resized(taps, clamping.order, None, clamping.limits)
    return distance(change, _expected(strip, clamping, None))


@_once_per_strip
def _cross_term(strip: Strip, positions: tuple[int, ...], drift: Drift) -> Floats:
    """Return |ΔW|·|ΔW|·|x|: only coordinates that move at once reach a diagonal neighbour."""
    sample = strip.sample
    changes = {p: strip.cut(p, drift.weight_changes(sample.spec, sample.maps[p])) for p in positions}
    terms = []
    for count in range(2, len(positions) + 1):
        for moved in combinations(positions, count):
            tables = [changes[p] if p in moved else magnitudes(taps) for p, taps in enumerate(strip.taps)]
            terms.append(strip.carried(_source_magnitudes(strip), tables))
    return sum(terms[1:], terms[0])


@_once_per_strip
def _source_magnitudes(strip: Strip) -> Array:
    source = strip.source
    if source.dtype.kind == "u":
        return source
    result: Array = np.abs(source, dtype=np.float64 if source.dtype.kind == "i" else None)
    return result


@_once_per_strip
def _weights_term(strip: Strip, arithmetic: Arithmetic) -> Floats:
    """Return (|W|+U)·|x| − |W|·|x|, taken one axis at a time so that nothing cancels."""
    spec, maps = strip.sample.spec, strip.sample.maps
    widths = [taps.weights.shape[1] for taps in strip.whole_taps]
    if spec.traits.averages_cells:  # the whole block may go into one accumulator
        widths[0] = prod(widths)
    passes = [on_axis(arithmetic, name) for name in strip.sample.layout.spatial_names]
    tables = [
        [strip.cut(p, table) for table in uncertain_weights(taps, spec, maps[p], passes[p], widths[p] + 1)]
        for p, taps in enumerate(strip.whole_taps)
    ]
    plain, errors, widened = zip(*tables, strict=True)
    source = _source_magnitudes(strip)
    terms = [strip.carried(source, [*plain[:p], errors[p], *widened[p + 1 :]]) for p in range(len(tables))]
    return sum(terms[1:], terms[0])
