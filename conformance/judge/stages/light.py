"""Linear light. The tables' bound holds in light, and is carried through the curve to the output's levels."""

from math import inf

import numpy as np

from ....backends.arithmetic import Arithmetic
from ....reference import Spec, from_light, to_light
from ....reference.values.transfer import LIGHT_KNEE, OFFSET
from ..sample import Array, Flags, Floats, ResizeSample
from ..tolerance.uncertainty import working_eps
from ..tolerance.variants import Variant, direction_of
from .alpha import alpha_index, colour_limits, premultiplied, transparent, unpremultiplied
from .stage import Compared, Limits, Spread, Stage

# Decoding or encoding is a sum, a quotient and a power, whose exponent is rounded too.
CURVE_EPSILONS = 16
# The standard's two pieces miss each other by less than this share of white, so either may be taken there.
KNEE_GAP = 4e-8
# Light must leave this much room below the largest float, for the kernel to overshoot.
HEADROOM = 16


class Light(Stage):
    """Staged values are light, on the source's own scale. With alpha, it is light that is premultiplied."""

    compares_outputs = True

    def applies(self, spec: Spec) -> bool:
        return spec.has_transfer

    def before(self, sample: ResizeSample, values: Array) -> Floats:
        white = sample.white
        with np.errstate(over="ignore"):
            light = _decoded(values, white)
        if not sample.spec.has_alpha:
            return light
        where = alpha_index(sample.layout)
        light[where] = values[where]
        return premultiplied(light, sample.layout, white)

    def unstaged(self, sample: ResizeSample, image: Floats) -> Floats:
        white = sample.white
        if not sample.spec.has_alpha:
            return from_light(image / white, white)
        where = alpha_index(sample.layout)
        output = from_light(unpremultiplied(image, sample.layout, white) / white, white)
        output[where] = image[where]
        return output

    def overflowing(self, sample: ResizeSample) -> Flags:
        largest = np.finfo(np.promote_types(sample.source.dtype, np.float32)).max
        white = sample.white
        flags: Flags = sample.source > from_light(float(largest) / (HEADROOM * white), white)
        return flags

    def errors(self, sample: ResizeSample, arithmetic: Arithmetic, staged: Array | float) -> Floats:
        light = np.abs(staged)
        return light * _curve_error(light / sample.white, working_eps(arithmetic))

    def compared(self, sample: ResizeSample, source: Array, values: Compared, spread: Spread) -> Compared:
        expected = self.unstaged(sample, values.expected)
        if sample.spec.has_alpha:
            np.copyto(expected, values.got, where=transparent(values.got, sample.layout))
        return Compared(values.got, expected)

    def limits(
        self, sample: ResizeSample, variant: Variant, source: Array, staged: Limits, spread: Spread
    ) -> Limits:
        white, eps = sample.white, working_eps(variant.arithmetic)
        low, high = staged[0] - variant.light_rounding, staged[1] + variant.light_rounding
        where = alpha_index(sample.layout) if sample.spec.has_alpha else None
        if where:
            least, most = low[where].copy(), high[where].copy()
            # Integers that are held between the steps are clamped, alpha among them.
            divisor = least if sample.dtype_range.eps else np.minimum(least, white)
            is_seen = least > variant.rounding + sample.dtype_range.tiny
            low, high = colour_limits(low, high, divisor / white, most / white, is_seen)
            # The quotient may be held as light too, and cut short.
            low, high = low - 2 * variant.light_rounding, high + variant.light_rounding
        low, high = _encoded(low, white, eps, -1), _encoded(high, white, eps, 1)
        if where:
            low[where], high[where] = least, most
        if not sample.dtype_range.eps and variant.arithmetic.rounding != "nearest":
            low, high = (each + direction_of(variant.arithmetic.rounding, each) / 2 for each in (low, high))
        return low - variant.rounding, high + variant.rounding

    def undefined(self, sample: ResizeSample, output: Array) -> Flags | bool:
        return sample.spec.has_alpha and transparent(output, sample.layout)

    def flat_tolerance(self, sample: ResizeSample, level: Array) -> Floats | float:
        """Colour that is not opaque is rounded while premultiplied, which only the bound can follow."""
        if not sample.spec.has_alpha:
            return 0.0
        where = alpha_index(sample.layout)
        tolerance = np.where(np.broadcast_to(level[where], level.shape) == sample.white, 0.0, inf)
        tolerance[where] = 0
        return tolerance


def _decoded(values: Array, white: float) -> Floats:
    if values.dtype == np.uint8 and values.size > 256:
        return _decoded(np.arange(256), white).take(values)
    return to_light(values, white) * white


def _curve_error(shares: Floats, eps: float) -> Floats:
    """Return the curve's relative error at these shares of white. A power magnifies that of its exponent."""
    errors: Floats = (CURVE_EPSILONS + np.log(np.maximum(shares, 1.0))) * eps
    return errors


def _encoded(light: Floats, white: float, eps: float, sign: int) -> Floats:
    """Encode light, and move it one way as far as the curve's own errors can."""
    shares = light / white
    values = from_light(shares, white)
    # The power is larger than the result by the offset that is taken from it.
    power = np.abs(values) + (shares > LIGHT_KNEE) * (OFFSET * white)
    errors = power * _curve_error(shares, eps) + (np.abs(shares - LIGHT_KNEE) < KNEE_GAP) * (KNEE_GAP * white)
    with np.errstate(invalid="ignore"):
        return np.where(np.isinf(values), values, values + sign * errors)
