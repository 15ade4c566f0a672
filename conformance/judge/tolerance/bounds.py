"""A variant's expected image and per-value bound, both from the engine."""

from collections.abc import Callable, Iterator
from functools import wraps
from itertools import combinations
from math import isfinite, prod
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ....backends.arithmetic import Arithmetic
from ....reference import apply_taps
from ..comparison import Tally, compare, distance
from ..strips import Floats, Strip, largest_magnitude
from .uncertainty import Drift, drift_of, uncertain_weights
from .variants import Variant

_NEVER_OVERSHOOT = ("box", "linear", "area", "pool", "gaussian", "hamming")
_WHOLE_CELLS = ("nearest", "box", "pool")  # a coordinate's error can only flip a tie
T = TypeVar("T")


def _once_per_strip(function: Callable[..., T]) -> Callable[..., T]:
    @wraps(function)
    def remembered(strip: Strip, *arguments: Any) -> T:
        key = (function, *arguments)
        if key not in strip.memo:
            strip.memo[key] = function(strip, *arguments)
        result: T = strip.memo[key]
        return result

    return remembered


def _clamping_order(strip: Strip, variant: Variant) -> tuple[int, ...]:
    return () if strip.problem.spec.kernel in _NEVER_OVERSHOOT else variant.order


@_once_per_strip
def _expected(strip: Strip, order: tuple[int, ...]) -> Floats:
    return strip.resized(strip.taps, order)


def expected_image(strip: Strip, variant: Variant) -> Floats:
    """The middle of what the variant may give: half a level aside for each time that it rounds one way."""
    exact, rounding = _expected(strip, _clamping_order(strip, variant)), variant.arithmetic.rounding
    if rounding == "nearest" or strip.dtype_range.eps:
        return exact
    direction = -np.sign(exact) if rounding == "toward-zero" else 1.0 if rounding == "up" else -1.0
    return exact + direction * 0.5 * max(len(variant.order), 1)


def cheap_tally(strip: Strip, variant: Variant) -> tuple[Tally, Floats]:
    """Against the lower bound of the bound, which most outputs meet."""
    expected = expected_image(strip, variant)
    got, due, slack = strip.judged(expected)
    return compare(got, due, slack, variant.floor, variant.relative, strip.dtype_range), expected


def full_tally(strip: Strip, variant: Variant, fits: NDArray[np.bool_] | None = None) -> tuple[Tally, Floats]:
    """Against the whole bound, of which no more is computed than it takes to pass."""
    expected = expected_image(strip, variant)
    got, due, slack = strip.judged(expected)
    for bound, relative in growing_bounds(strip, variant):
        bound = bound if slack is None else bound + slack
        if fits is not None:
            fits[...] = True
        tally = compare(got, due, bound, variant.rounding, relative, strip.dtype_range, fits)
        if not tally.wrong:
            break
    return tally, expected


def growing_bounds(strip: Strip, variant: Variant) -> Iterator[tuple[Floats, float]]:
    """Ever more of the bound, less the final rounding. A relative part stands in for the rest."""
    order, drift = _clamping_order(strip, variant), drift_of(variant.arithmetic)
    between = _intermediate_rounding(strip, variant.order)
    positions = [p for p, each in enumerate(strip.problem.maps) if not each.copied]
    if not any(drift) or not positions or strip.problem.spec.kernel in _WHOLE_CELLS:
        yield _weights_term(strip, variant.arithmetic) + between, 0.0
        return
    coordinates_matter_most = strip.dtype_range.eps and variant.arithmetic.coordinates == "float32"
    if not coordinates_matter_most:
        yield _weights_term(strip, variant.arithmetic) + between, 0.0
    forward = [_coordinate_term(strip, order, p, drift, 1) for p in positions]
    if coordinates_matter_most:
        yield sum(forward[1:], forward[0]), variant.relative
    either_way = (
        np.maximum(term, _coordinate_term(strip, order, p, drift, -1))
        for p, term in zip(positions, forward, strict=True)
    )
    yield (
        sum(either_way, _weights_term(strip, variant.arithmetic) + (between + _cross_term(strip, drift))),
        0.0,
    )


def _cross_term(strip: Strip, drift: Drift) -> float:
    """Two coordinates that move at once reach a diagonal neighbour, which neither reaches alone."""
    maps, is_area = strip.problem.maps, strip.problem.spec.kernel == "area"
    moves = [drift.largest(each) * (max(1, each.target / each.source) if is_area else 1) for each in maps]
    return sum(a * b for a, b in combinations(moves, 2)) * _largest(strip) * 4


@_once_per_strip
def _largest(strip: Strip) -> float:
    largest = largest_magnitude(strip.source)
    return (
        largest if isfinite(largest) else largest_magnitude(np.nan_to_num(strip.source, posinf=0, neginf=0))
    )


def _intermediate_rounding(strip: Strip, order: tuple[int, ...]) -> Floats | float:
    """Half a level for each intermediate image, carried through the passes after it."""
    error: Floats | float = 0.0
    for position in order[1:]:
        shape = [-1 if axis == strip.axes[position] else 1 for axis in range(strip.output.ndim)]
        error = (error + 0.5) * np.abs(strip.taps[position].weights).sum(axis=1).reshape(shape)
    return error


@_once_per_strip
def _coordinate_term(strip: Strip, order: tuple[int, ...], position: int, drift: Drift, sign: int) -> Floats:
    """The change in the result, |ΔW·x|. With |ΔW|·|x|, nearest would pass as linear on a large offset."""
    taps = list(strip.taps)
    taps[position] = strip.cut(position, drift.taps(strip.problem.spec, strip.problem.maps[position], sign))
    change = strip.resized(taps, order)
    return distance(change, _expected(strip, order))


@_once_per_strip
def _weights_term(strip: Strip, arithmetic: Arithmetic) -> Floats:
    """(|W|+U)·|x| − |W|·|x|, taken one axis at a time so that nothing cancels."""
    spec, maps = strip.problem.spec, strip.problem.maps
    widths = [taps.weights.shape[1] for taps in strip.whole_taps]
    if spec.kernel in ("area", "pool"):  # the whole block may go into one accumulator
        widths[0] = prod(widths)
    tables = [
        [strip.cut(p, table) for table in uncertain_weights(taps, spec, maps[p], arithmetic, widths[p] + 1)]
        for p, taps in enumerate(strip.whole_taps)
    ]
    source = strip.source
    if source.dtype.kind != "u":
        source = np.abs(source, dtype=np.float64 if source.dtype.kind == "i" else None)
    terms = [
        apply_taps(
            source,
            strip.axes,
            [each[0 if p < turn else 1 if p == turn else 2] for p, each in enumerate(tables)],
        )
        for turn in range(len(tables))
    ]
    return sum(terms[1:], terms[0])
