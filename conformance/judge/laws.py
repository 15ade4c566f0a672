"""Laws, which catch the faults that fit inside a bound."""

from math import sqrt

import numpy as np

from .finding import Finding
from .strips import ErrorTotals, Floats, ResizeSample, Strip, Strips
from .tolerance.uncertainty import stored_weights
from .tolerance.variants import Variant

LEAST_SAMPLE = 1000
# Correct code shows a mean error this large where ties are common; truncation shows 0.34 and more.
BIAS_ALLOWANCE = 0.2
STANDARD_ERRORS = 4
TIE_WIDTH = 1e-7


def flatness(problem: ResizeSample) -> Finding | None:
    """A flat 8-bit image stays exactly flat. The caller knows that each plane of the source is flat."""
    source, output, spec = problem.source, problem.output, problem.spec
    if output.itemsize != 1 or source.dtype != output.dtype or spec.premultiply_alpha:
        return None
    if spec.edge == "zero" or spec.coords == "tf_crop_and_resize":
        return None
    level = source[tuple(slice(1 if axis in problem.layout.spatial else None) for axis in range(source.ndim))]
    changed = output != level
    if not changed.any():
        return None
    index = np.unravel_index(np.argmax(changed), output.shape)
    due, wrong = np.broadcast_to(level, output.shape)[index], int(np.count_nonzero(changed))
    message = (
        f"a flat image of {due} became {output[index]} at {list(map(int, index))} "
        f"({wrong:,} of {output.size:,} values changed)"
    )
    return Finding("flat", message, wrong, float(np.abs(output - level.astype(np.int16)).max()))


def bias(problem: ResizeSample, strips: Strips, variant: Variant, survey: ErrorTotals) -> Finding | None:
    """On uniform noise, the mean error is no more than a rule for ties and the stored weights could cause."""
    count = min(survey.unclamped, problem.source.size)
    is_half = problem.output.dtype == np.float16 or problem.is_bfloat16
    if (
        count < LEAST_SAMPLE
        or problem.spec.premultiply_alpha
        or (problem.output.dtype.kind == "f" and not is_half)
    ):
        return None
    mean = survey.total / survey.unclamped
    deviation = sqrt(max(survey.squares / survey.unclamped - mean * mean, 0.0))
    slack = variant.arithmetic.bias + BIAS_ALLOWANCE + STANDARD_ERRORS * deviation / sqrt(count)
    if not abs(mean) > slack or variant.arithmetic.rounding != "nearest":
        return None
    limit = (
        slack
        + sum(_explained_drift(strip, variant, 1 if mean > 0 else -1) for strip in strips) / survey.unclamped
    )
    if abs(mean) <= limit:
        return None
    unit = "ulps away from zero" if is_half else "levels"
    message = f"the mean error on noise is {mean:+.2f} {unit}; rounding to nearest stays within {limit:.2f}"
    return Finding("bias", message, 0, abs(mean))


def _explained_drift(strip: Strip, variant: Variant, sign: int) -> float:
    """The summed error, toward `sign`, from sending every tie that way and from storing the weights."""
    held = strip.dtype_range

    def rounded(values: Floats) -> Floats:
        return np.floor(values + (0.5 + sign * TIE_WIDTH))

    exact = strip.resized(strip.taps, variant.order)
    from_weights = (
        strip.resized([stored_weights(t, variant.arithmetic) for t in strip.taps], variant.order) - exact
    )
    if held.eps:
        binade = np.exp2(np.floor(np.log2(np.maximum(np.abs(exact), held.tiny))))
        ulp = np.copysign(binade * held.eps, exact)
        errors = [rounded(exact / ulp) - exact / ulp, from_weights / ulp]
    else:
        from_ties = rounded(strip.resized(strip.taps, variant.order, rounded)) - exact
        errors = [each[(exact > held.low) & (exact < held.high)] for each in (from_ties, from_weights)]
    return sum(max(sign * float(each.sum()), 0.0) for each in errors)
