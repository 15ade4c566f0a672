"""Premultiplied alpha. Values are judged premultiplied, since colour means little where alpha is small."""

import numpy as np

from ....reference import Layout, Spec
from ..sample import Array, Flags, Floats, ResizeSample
from ..tolerance.variants import Variant
from .stage import Compared, Limits, Spread, Stage


def premultiplied(values: Array, layout: Layout, opaque: float = 1.0) -> Floats:
    """Multiply each colour by its alpha, as a share of `opaque`."""
    where = alpha_index(layout)
    alpha = values[where].astype(np.float64)
    with np.errstate(invalid="ignore", over="ignore"):
        result: Floats = np.multiply(values, alpha / opaque, order="C")
    result[where] = alpha
    return result


def unpremultiplied(values: Floats, layout: Layout, opaque: float = 1.0) -> Floats:
    """Divide each colour by its alpha. It is 0 where alpha is 0 or less."""
    where = alpha_index(layout)
    alpha = values[where]
    with np.errstate(all="ignore"):
        result = np.where(alpha <= 0, 0.0, values / (alpha / opaque))
    result[where] = alpha
    return result


class Alpha(Stage):
    def applies(self, spec: Spec) -> bool:
        return spec.has_alpha and not spec.has_transfer  # `Light` premultiplies light itself

    def before(self, sample: ResizeSample, values: Array) -> Floats:
        return premultiplied(values, sample.layout, _opaque(sample))

    def unstaged(self, sample: ResizeSample, image: Floats) -> Floats:
        return unpremultiplied(image, sample.layout, _opaque(sample))

    def compared(self, sample: ResizeSample, source: Array, values: Compared, spread: Spread) -> Compared:
        where, opaque, dtype_range = alpha_index(sample.layout), _opaque(sample), sample.dtype_range
        output, expected = values.got, values.expected.copy()
        at_limit: Flags | bool = True
        if dtype_range.eps:  # dividing by a small alpha can overflow
            at_limit = np.isinf(output) & np.isfinite(expected)
            at_limit[where] = False
            output = np.where(at_limit, output.clip(dtype_range.low, dtype_range.high), output)
        got = self.before(sample, output)
        alpha, exact_alpha = got[where], values.expected[where]
        # A value that was clamped or overflowed stands for everything beyond the end of the range.
        np.minimum(expected, got, out=expected, where=at_limit & (output == dtype_range.high))
        np.maximum(expected, got, out=expected, where=at_limit & (output == dtype_range.low))
        with np.errstate(invalid="ignore"):  # where alpha is 0, colour may be anything
            direction = np.sign(got - expected)
            # Colour may have been divided by alpha before alpha was rounded or clamped.
            slack = np.maximum(direction * output * ((alpha - exact_alpha) / opaque), 0)
        slack += _storing_error(sample, source, expected, spread)
        if not dtype_range.eps:
            # The quotient is rounded, or cut short. Dividing by an opaque alpha is exact.
            slack += np.where(alpha < opaque, alpha / opaque, 0) * np.where(direction < 0, 1.0, 0.5)
            slack += 0.5 * np.maximum(exact_alpha / opaque - 1, 0)
        slack[where] = 0
        undefined = self.undefined(sample, output)
        got[undefined] = expected[undefined] = slack[undefined] = 0
        return Compared(got, expected, slack)

    def limits(
        self, sample: ResizeSample, variant: Variant, source: Array, staged: Limits, spread: Spread
    ) -> Limits:
        low, high = staged[0] - variant.rounding, staged[1] + variant.rounding
        where, opaque, eps = alpha_index(sample.layout), _opaque(sample), sample.dtype_range.eps
        least, most = low[where] / opaque * (1 - eps), high[where] / opaque * (1 + eps)
        largest = np.maximum(np.abs(low), np.abs(high))
        slack = _storing_error(sample, source, largest, spread) + eps * largest
        if not eps:
            least = np.minimum(least, 1)
            slack += np.maximum(most, 1)
        is_seen = least > sample.dtype_range.tiny
        lowest, highest = colour_limits(low - slack, high + slack, least, most, is_seen)
        lowest[where], highest[where] = low[where], high[where]
        return lowest, highest

    def undefined(self, sample: ResizeSample, output: Array) -> Flags:
        return transparent(output, sample.layout)

    def flat_tolerance(self, sample: ResizeSample, level: Array) -> Floats:
        """Alpha and opaque colour stay exact. Other colour is rounded while premultiplied, then divided."""
        where, opaque = alpha_index(sample.layout), _opaque(sample)
        alpha = np.broadcast_to(level[where], level.shape)
        tolerance = np.where(alpha > 0, 0.5 * opaque / np.maximum(alpha, 1) + 1, np.inf)
        tolerance[alpha == opaque] = 0
        tolerance[where] = 0
        return tolerance


def transparent(output: Array, layout: Layout) -> Flags:
    """Flag each colour whose alpha is 0 or less."""
    where = alpha_index(layout)
    flags = np.broadcast_to(output[where] <= 0, output.shape).copy()
    flags[where] = False
    return flags


def colour_limits(low: Floats, high: Floats, least: Floats, most: Floats, is_seen: Flags) -> Limits:
    """Divide limits on premultiplied colour by those on alpha. Colour that may not be seen has none."""
    with np.errstate(all="ignore"):
        lowest, highest = np.minimum(low / least, low / most), np.maximum(high / least, high / most)
    return np.where(is_seen, lowest, -np.inf), np.where(is_seen, highest, np.inf)


def undivided_part(sample: ResizeSample) -> ResizeSample:
    """Return the part that no division by alpha can have cut short: alpha, or all of an opaque image."""
    where, spec = alpha_index(sample.layout), sample.spec.without_alpha()
    if sample.keeps_flat and (sample.source[where] == _opaque(sample)).all():
        return sample._replace(spec=spec)
    ignored = None if sample.ignored is None else sample.ignored[where]
    source, output = sample.source[where], sample.output[where]
    return sample._replace(spec=spec.changed(transfer="none"), source=source, output=output, ignored=ignored)


def alpha_index(layout: Layout) -> tuple[slice, ...]:
    """Return the index of the last channel. It keeps every axis, so that alpha broadcasts over colour."""
    channel_axes = layout.channel_axes
    return tuple(slice(-1 if axis in channel_axes else None, None) for axis in range(layout.rank))


def _opaque(sample: ResizeSample) -> float:
    return 1.0 if sample.dtype_range.eps else sample.dtype_range.high


def _storing_error(sample: ResizeSample, source: Array, result: Floats, spread: Spread) -> Floats:
    """Return the error from holding premultiplied values in the output's dtype."""
    dtype_range = sample.dtype_range
    if dtype_range.eps:
        return 2 * dtype_range.eps * np.abs(result) + dtype_range.tiny * dtype_range.eps
    return 0.5 * spread((source != np.rint(source)).view(np.uint8))
