"""Laws, which catch the faults that fit inside a bound. They hold for any image that can show them."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import cache
from math import prod, sqrt
from typing import NamedTuple

import numpy as np

from ...backends.arithmetic import Arithmetic
from ...reference import Taps, parse_layout
from .bounds import cheap_tally, tables_of, totals_of
from .comparison import Tally
from .finding import Finding, biased, flat_changed, wrong_values
from .sample import Flags, Floats, ResizeSample
from .stages import stages_of
from .stages.alpha import undivided_part
from .strips import ErrorTotals, Strip, Strips
from .tolerance.uncertainty import INT16_STEP, drift_of, moves_smoothly, on_axis, stored_weights, working_eps
from .tolerance.variants import Variant, direction_of
from .tolerance.weight_errors import divides_by_reciprocal, product_error

# A flat image stays flat if it has no more levels than this. With more, int16 weights may move it.
MOST_FLAT_LEVELS = 1024
# The bias law needs this many values in the source and the output, and this many distinct exact results.
LEAST_VALUES = 1000
LEAST_DISTINCT = 200
# More distinct results than this would cost memory, and make the mean no surer.
ENOUGH_DISTINCT = 1 << 18
# Exact results that are closer than this many levels or ulps count as one.
RESOLUTION = 2.0**-12
# A mean error up to this is never a bias. Truncation shows 0.34 and more.
BIAS_ALLOWANCE = 0.2
# The simulation of a declared arithmetic is not exact, so a right resize may be this much further off.
SIMULATION_ALLOWANCE = 0.08
STANDARD_ERRORS = 4
# A result this close to a tie may go either way. On a smooth image, most results may be that close.
TIE_WIDTH = 1 / 64

Narrow = Callable[[Floats], Floats]


@cache
def _corners(name: str) -> tuple[tuple[slice, ...], tuple[int, ...]]:
    """Return the index of each plane's first value in this layout, and that of the first plane's last."""
    layout = parse_layout(name)
    is_spatial = [axis in layout.spatial for axis in range(layout.rank)]
    first = tuple(slice(1 if each else None) for each in is_spatial)
    return first, tuple(-1 if each else 0 for each in is_spatial)


def beyond_depth(sample: ResizeSample) -> Flags:
    """Flag the integers that the Spec's bit depth cannot hold."""
    dtype_range = sample.dtype_range
    return ((sample.output < dtype_range.low) | (sample.output > dtype_range.high)) & (not dtype_range.eps)


def depth(sample: ResizeSample) -> Finding | None:
    """A result is clamped to its bit depth, however near to the exact one it would be otherwise."""
    if not (wrong := int(np.count_nonzero(beyond_depth(sample)))):
        return None
    clamped = sample.output.clip(sample.dtype_range.low, sample.dtype_range.high)
    errors = np.abs(sample.output - clamped)
    index = tuple(map(int, np.unravel_index(errors.argmax(), errors.shape)))
    return wrong_values(
        index, sample.output[index].item(), int(clamped[index]), 0, wrong, errors.size, errors[index]
    )


def flatness(sample: ResizeSample, allowed: Sequence[Arithmetic]) -> Finding | None:
    """An image of up to 10 bits whose planes are each flat stays exactly flat."""
    source, output = sample.source, sample.output
    if output.itemsize > 1 and not 1 < 2**sample.spec.bit_depth <= MOST_FLAT_LEVELS:
        return None
    if source.dtype != output.dtype or output.dtype.kind == "f":
        return None
    first, last = _corners(sample.layout.name)
    if source.item(0) != source.item(last):
        return None
    level = source[first]
    if not (source == level).all() or (output == level).all() or not sample.keeps_flat:
        return None
    errors = np.abs(output - level.astype(np.int64))
    taps, names = sample.exact_taps(), sample.layout.spatial_names
    # Equal products are all cut alike, so their errors add up.
    cut = max(np.floor(product_error(taps, names, arithmetic) + 0.5) for arithmetic in allowed)
    changed = errors > cut + sum(stage.flat_tolerance(sample, level) for stage in stages_of(sample.spec))
    if not changed.any():
        return None
    index = tuple(map(int, np.unravel_index(np.argmax(changed), output.shape)))
    expected = np.broadcast_to(level, output.shape)[index].item()
    wrong = int(np.count_nonzero(changed))
    return flat_changed(index, output[index].item(), expected, wrong, output.size, errors[changed].max())


class _Errors(NamedTuple):
    """For each value, in levels or in ulps away from zero: its exact result, and errors from that."""

    exact: Floats
    measured: Floats
    # From sending every tie one way, with the weights exact or as they are stored, whichever goes further.
    from_rounding: Floats
    # On a slope, an error in the coordinates is an error of one sign.
    from_later_coordinates: Floats
    from_earlier_coordinates: Floats


def may_show_bias(errors: Tally | ErrorTotals) -> bool:
    return errors.inexact >= LEAST_DISTINCT and not abs(errors.total) <= BIAS_ALLOWANCE * errors.inexact


def bias(strips: Strips, variant: Variant, totals: ErrorTotals, on_noise: bool) -> Finding | None:
    """The mean error is no more than a rule for ties and the declared arithmetic could cause.

    Equal results have equal errors, so each distinct result counts once. Flat areas then hide nothing,
    and a pattern that repeats proves nothing.
    """
    sample, arithmetic = strips.sample, variant.arithmetic
    if min(sample.output.size, sample.source.size) < LEAST_VALUES or arithmetic.rounding != "nearest":
        return None
    is_half = sample.output.dtype == np.float16 or sample.is_bfloat16
    if sample.dtype_range.eps and not is_half:
        return None
    if sample.spec.has_alpha:
        strips = Strips(undivided_part(sample), strips.taps)
        totals = totals_of(strips, variant, cheap_tally)
    if not may_show_bias(totals):
        return None
    sign = 1 if totals.total > 0 else -1
    errors = _distinct_errors(strips, variant, sign)
    if len(errors.exact) < LEAST_DISTINCT:
        return None
    if on_noise and variant.order and not _scatter(sample, errors):
        # Rounding between the passes would have given one exact result several errors, so it explains none.
        errors = _distinct_errors(strips, variant._replace(order=()), sign)
    mean, limit = float(errors.measured.mean()), _bias_limit(strips, variant, errors, sign)
    if not sign * mean > limit:
        return None
    wrong = sum(_not_nearest(strip, variant) for strip in strips)
    return biased(mean, limit, wrong, sample.output.size, in_ulps=is_half, on_noise=on_noise)


def _bias_limit(strips: Strips, variant: Variant, errors: _Errors, sign: int) -> float:
    def toward(values: Floats) -> float:
        return max(sign * float(values.mean()), 0.0)

    arithmetic = variant.arithmetic
    simulated = toward(errors.from_rounding)
    simulated += max(toward(errors.from_later_coordinates), toward(errors.from_earlier_coordinates))
    # A row of weights may not sum to exactly 1, which moves every result by a share of itself.
    widths = [taps.weights.shape[1] for taps in strips.taps]
    terms = prod(widths) if strips.sample.averages_cells else sum(widths)
    block = prod(each.reduction.factor for each in strips.sample.maps if each.reduction)
    gain_error = (terms + block - 1) * working_eps(arithmetic)
    if block > 1 and divides_by_reciprocal(arithmetic):
        simulated += block % 2 / block if sign < 0 else 0.0
        gain_error += block * 2.0 ** -(arithmetic.weight_bits + 1)
    if arithmetic.weights == "int16":
        gain_error += len(widths) * INT16_STEP
    simulated += gain_error * abs(float(errors.exact.mean()))
    simulated += product_error(strips.taps, strips.sample.layout.spatial_names, arithmetic)
    for stage in stages_of(strips.sample.spec):  # once on the way in, and once on the way out
        simulated += 2 * float(np.mean(stage.errors(strips.sample, arithmetic, errors.exact)))
    count = min(len(errors.exact), strips.sample.source.size)
    chance = STANDARD_ERRORS * _scatter(strips.sample, errors) / sqrt(count)
    return arithmetic.bias + max(BIAS_ALLOWANCE, simulated + SIMULATION_ALLOWANCE) + chance


def _scatter(sample: ResizeSample, errors: _Errors) -> float:
    """Return how much the errors vary by chance.

    Exact halving leaves only quarters, which all occur. The error that goes with each is then no chance.
    """
    quarters = errors.exact * 4 % 4
    if (quarters % 1).any() or any(each.source != 2 * each.target for each in sample.maps):
        return float(errors.measured.std())
    return max(float(errors.measured[quarters == each].std()) for each in np.unique(quarters))


def _unit(strip: Strip, exact: Floats) -> Floats | float:
    """Return one level, or for floats each value's ulp with its sign."""
    dtype_range = strip.dtype_range
    if not dtype_range.eps:
        return 1.0
    binade = np.exp2(np.floor(np.log2(np.maximum(np.abs(exact), dtype_range.tiny))))
    ulp: Floats = np.copysign(binade * dtype_range.eps, exact)
    return ulp


def _distinct_errors(strips: Strips, variant: Variant, sign: int) -> _Errors:
    found = np.empty((len(_Errors._fields), 0))
    for strip in strips:
        found = np.hstack([found, _errors_of(strip, variant, sign)])
        _, first = np.unique(np.rint(found[0] / RESOLUTION), return_index=True)
        found = found[:, first]
        if len(first) >= ENOUGH_DISTINCT:
            break
    return _Errors(*found)


def _errors_of(strip: Strip, variant: Variant, sign: int) -> Floats:
    """Return a row for each field of `_Errors`, and a column for each unclamped value."""
    sample, dtype_range = strip.sample, strip.dtype_range
    step, _, rounding = variant.intermediate

    def rounded(values: Floats) -> Floats:
        return np.floor(values + (0.5 + sign * TIE_WIDTH))

    def held(values: Floats) -> Floats:
        if dtype_range.eps:
            return np.asarray(sample.rounded(values), np.float64)
        return rounded(values / step + direction_of(rounding, values) / 2) * step

    exact = _result(strip, variant, strip.taps)
    unit = _unit(strip, exact)
    tables = zip(tables_of(strip, variant.diffusion), sample.layout.spatial_names, strict=True)
    stored = [stored_weights(taps, on_axis(variant.arithmetic, name)) for taps, name in tables]
    rough = _with_prefilters_held(strip, variant.arithmetic, held)
    simulated = [rounded(_result(rough, variant, taps, held) / unit) for taps in (strip.taps, stored)]
    results = [strip.output, (np.maximum if sign > 0 else np.minimum)(*simulated) * unit]
    drift = drift_of(variant.arithmetic)
    for direction in (1, -1):
        moved = list(strip.taps)
        for position, kernel in enumerate(sample.kernels):
            if (drift.position or drift.step) and moves_smoothly(*kernel):
                moved[position] = strip.cut(position, drift.taps(*kernel, direction))
        results.append(exact if moved == strip.taps else _result(strip, variant, moved))
    counts = (exact > dtype_range.low) & (exact < dtype_range.high) & np.isfinite(strip.output)
    if strip.ignored is not None:
        counts &= ~strip.ignored
    rows = [exact / unit, *((each - exact) / unit for each in results)]
    return np.array([row[counts] for row in rows])


def _result(strip: Strip, variant: Variant, taps: Sequence[Taps], held: Narrow | None = None) -> Floats:
    """Return what these tables give in the variant's order, before the last rounding."""
    return strip.unstaged(strip.resized(taps, variant.order, held, variant.intermediate.limits))


def _with_prefilters_held(strip: Strip, arithmetic: Arithmetic, held: Narrow) -> Strip:
    """Return the strip with its image rounded after the prefilters, as the arithmetic says."""
    prefilters = strip.prefilters
    if not prefilters or arithmetic.prefilter_intermediate == "none":
        return strip
    is_once = arithmetic.prefilter_intermediate == "once"
    image, rough = strip.source, copy(strip)
    for tables in [prefilters] if is_once else [{position: taps} for position, taps in prefilters.items()]:
        image = held(strip.prefiltered(image, strip.border, tables))
    rough.prepared = strip.with_border(image, strip.border)
    return rough


def _not_nearest(strip: Strip, variant: Variant) -> int:
    """Count the values that are not the exact result, rounded to nearest."""
    got, exact, _ = strip.compared(
        strip.resized(strip.taps, variant.order, None, variant.intermediate.limits)
    )
    exact = exact.clip(strip.dtype_range.low, strip.dtype_range.high)
    return int(np.count_nonzero(np.abs((got - exact) / _unit(strip, exact)) > 0.5 + TIE_WIDTH))
