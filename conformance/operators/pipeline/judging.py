"""Computing what a pipeline's stages give, and judging an output by that.

The output is first turned back into levels of 255. Those are rounded to bytes and go to the resize's own
judge, so a port that works in floats and one that works in bytes meet the same derived bounds.
"""

from functools import cache
from math import floor
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ....backends.arithmetic import Arithmetic, careful
from ....reference import parse_layout
from ...judge.derived import ANY_IMAGE, judge_derived
from ...judge.envelopes import envelope
from ...judge.finding import Finding, Verdict, wrong_values
from ...judge.sample import Array, Flags, ResizeSample
from ...judge.strips import Strip
from .frames import Pad, Window
from .geometry import Placement
from .stages import WHITE, Normalization, Stages, Storage, without_batch

# In levels. A mean and a deviation that were typed to four digits are this far from the true ones.
CONSTANTS_ERROR = 0.05
# Normalising in float16 rounds so many times, each time by half a step.
HALF_ROUNDINGS = 3
# Bytes with 11-bit weights, whose products are cut short before they are summed. No mainstream resize
# that rounds to nearest is less exact.
_CUT_PRODUCTS = Arithmetic(
    coordinates="float32", weights="fixed", weight_bits=11, extra_error=0.385, bias=0.125
)
# Clamping between two passes moves a value by no more than this.
CLAMPED_LEVELS = 48
# It ends the name of a variant whose resize stays in floats, where the reference's is rounded to bytes.
UNROUNDED = ", resized in floats"
_HWC = parse_layout("HWC")


class Mismatch(NamedTuple):
    """A finding in levels, and where its index counts from in the output."""

    finding: Finding
    origin: tuple[int, int] = (0, 0)


def padded(image: Array, window: Window, pad: Pad | None) -> Array:
    """Put the kept part of an image in its place. The fill is rounded if the image holds bytes."""
    if not pad or not window.is_padded:
        return image
    if pad.mode != "constant":
        sides = zip(window.lead, window.kept, window.total, strict=True)
        return np.pad(image, [*((lead, total - n - lead) for lead, n, total in sides), (0, 0)], pad.mode)
    fill = np.rint(pad.fill).clip(0, WHITE) if image.dtype == np.uint8 else np.array(pad.fill)
    whole = np.full((*window.total, image.shape[2]), fill.astype(image.dtype))
    whole[window.placed] = image
    return whole


def _resize_sample(stages: Stages, placement: Placement, image: Array, output: Array) -> ResizeSample:
    kept = image[placement.before.taken]
    kept = kept if stages.channels == (0, 1, 2) else kept[..., list(stages.channels)]
    source, spec = np.ascontiguousarray(padded(kept, placement.before, stages.pad)), stages.resize.spec
    return ResizeSample(source, output, spec, _HWC, placement.maps(spec))


def _exact(sample: ResizeSample) -> Array:
    return Strip(sample, sample.exact_taps()).exact_output()


def exact_levels(stages: Stages, placement: Placement, image: Array) -> Array:
    """Compute the result in levels, as (height, width, channels). It is clamped if the resize is in bytes."""
    like = np.broadcast_to(np.uint8(0), (*placement.after.kept, len(stages.channels)))
    levels = _exact(_resize_sample(stages, placement, image, like))
    return padded(levels.clip(0, WHITE) if stages.resize.in_bytes else levels, placement.after, stages.pad)


def exact_output(stages: Stages, image: Array) -> Array:
    """Compute the result in float64, as the pipeline stores it."""
    levels = exact_levels(stages, stages.geometry.placement(image.shape[:2]), image)
    stored = stages.layout.stored(stages.normalize.values(levels))
    return stored[None] if stages.layout.batch else stored


def storing_error(normalize: Normalization, eps: float) -> float:
    """Return the most levels that normalising loses, in a float type with this relative step."""
    ends = normalize.values(np.array([[0.0], [WHITE]]))
    largest = np.maximum(np.abs(ends).max(axis=0) / np.abs(normalize.gain), WHITE)
    return float(HALF_ROUNDINGS * eps / 2 * largest.max())


def slack_for(stages: Stages, dtype: np.dtype[np.generic]) -> float:
    """Return how many levels an output of that type may be from the resize's result."""
    is_coarser = dtype == np.float16 and stages.layout.dtype != dtype.name
    own = storing_error(stages.normalize, float(np.finfo(np.float16).eps)) if is_coarser else 0.0
    return CONSTANTS_ERROR + stages.normalize.error + own


@cache
def _allowed(own: Arithmetic, extra: float) -> tuple[Arithmetic, ...]:
    every = dict.fromkeys([own, careful("uint8"), _CUT_PRODUCTS])
    return tuple(
        replace(each, extra_error=each.extra_error + extra, bias=each.bias + extra) for each in every
    )


def judge_output(stages: Stages, image: Array, output: Array, placement: Placement | None = None) -> Verdict:
    """Judge a pipeline's output. A batch axis, and the width of a float, are no differences."""
    placement = placement or stages.geometry.placement(image.shape[:2])
    layout, shape = stages.layout, (*placement.after.total, len(stages.channels))
    values = layout.image(output)
    if values is None or values.shape != shape:
        expected = layout.stored(np.broadcast_to(0, shape)).shape
        returned = f"shape {output.shape}"
        message = f"it returned {returned}, expected {expected} as {layout.order}"
        return Verdict(Finding("shape", message, returned=returned))
    if (output.dtype.kind == "f") != layout.dtype.startswith("float"):
        message = f"it returned {output.dtype}, expected {layout.dtype}"
        return Verdict(Finding("dtype", message, returned=output.dtype.name))
    with np.errstate(all="ignore"):
        slack = slack_for(stages, output.dtype)
        mismatch = resize_mismatch(stages, placement, image, output, slack)
        if not mismatch and stages.pad and placement.after.is_padded:
            mismatch = _pad_mismatch(stages.pad, placement.after, stages.normalize.levels(values), slack)
        row = stages.normalize.levels(values[placement.after.placed][:: max(placement.after.kept[0] // 4, 1)])
    if mismatch:
        return Verdict(_as_stored(mismatch, stages, output))
    own = Storage(layout.order, output.dtype.name, batch=output.ndim > len(layout.order))
    is_unrounded = stages.resize.in_bytes and np.abs(row - np.rint(row).clip(0, WHITE)).max() > slack
    return Verdict(None, own.name + UNROUNDED * bool(is_unrounded))


def _saturated(stages: Stages, placement: Placement, image: Array, values: Array) -> Flags | None:
    """Flag where a quantised output is at the end of its range, and the exact result is there or beyond."""
    if values.dtype.kind == "f" or not stages.normalize.error:
        return None
    limits, wanted = np.iinfo(values.dtype), stages.normalize.values(exact_levels(stages, placement, image))
    margin = CLAMPED_LEVELS * np.abs(stages.normalize.gain)
    is_low = (values == limits.min) & (wanted < limits.min + margin)
    flags: Flags = is_low | ((values == limits.max) & (wanted > limits.max - margin))
    return flags


def resize_mismatch(
    stages: Stages, placement: Placement, image: Array, output: Array, slack: float
) -> Mismatch | None:
    """Judge the part of the output that is not padding."""
    values, pad, inside = stages.layout.image(output), stages.pad, placement.after.placed
    assert values is not None
    seen = stages.normalize.levels(values[inside])
    rounded = np.fmin(np.fmax(np.rint(seen), 0), WHITE)  # a NaN becomes 0, and is found further on
    farthest = float(np.abs(seen - rounded).max())
    if slack >= 0.5:  # it may have been clamped
        rounded[seen <= slack], rounded[seen >= WHITE - slack] = 0, WHITE
    sample = _resize_sample(stages, placement, image, rounded.astype(np.uint8))
    if (saturated := _saturated(stages, placement, image, values)) is not None:
        sample = sample._replace(ignored=saturated[inside])
        seen = np.where(saturated[inside], _exact(sample), seen)
    # Within half a level, rounding gives back the very bytes that were normalised.
    # Beyond that it may give their neighbours.
    extra = 0.0 if farthest <= slack < 0.5 else max(slack, floor(slack + 0.5))
    if pad and placement.before.is_padded and pad.fill != tuple(np.rint(pad.fill)):
        extra += 0.5
    if extra >= 0.5 and sample.spec.traits.copies:  # a copy has no bound to which the slack could be added
        finding = _beyond(seen, _exact(sample), extra)
    else:
        own = stages.resize.arithmetic
        has_laws = own.rounding == "nearest" and extra < 0.5
        finding = judge_derived(sample, _allowed(own, extra), ANY_IMAGE if has_laws else "").finding
    if not finding and extra:
        finding = _unrounded_fault(sample, seen, slack)
    return Mismatch(finding, placement.after.lead) if finding else None


def _is_flat(sample: ResizeSample) -> bool:
    source, spec = sample.source, sample.spec
    keeps_flat = spec.is_plain and spec.edge != "zero"
    return bool(keeps_flat and (source[0] == source[0, 0]).all() and (source == source[0]).all())


def _unrounded_fault(sample: ResizeSample, seen: Array, slack: float) -> Finding | None:
    """Judge what rounding to bytes hid: an overshoot past black or white, and any change to a flat image."""
    if _is_flat(sample):
        return _beyond(seen, _exact(sample), slack)
    is_outside = ~((seen >= -slack) & (seen <= WHITE + slack))
    if not is_outside.any():
        return None
    # A clamp between the passes is for bytes, and those have no overshoot.
    return _beyond(seen, np.where(is_outside, _exact(sample), seen), slack + 0.5)


def _pad_mismatch(pad: Pad, window: Window, levels: Array, slack: float) -> Mismatch | None:
    """Judge the padding. A port that works in bytes may have the nearest byte for its fill."""
    inside = levels[window.placed]
    finding = _beyond(levels, padded(inside, window, pad), slack)
    if finding and _beyond(
        levels, padded(inside, window, replace(pad, fill=tuple(np.rint(pad.fill)))), slack
    ):
        return Mismatch(finding)
    return None


def _beyond(got: Array, expected: Array, bound: float) -> Finding | None:
    errors = np.abs(got - expected)
    if errors.max() <= bound:
        return None
    errors[np.isnan(errors)] = np.inf
    at = tuple(map(int, np.unravel_index(errors.argmax(), errors.shape)))
    wrong = int(np.count_nonzero(errors > bound))
    return wrong_values(at, float(got[at]), float(expected[at]), bound, wrong, got.size, float(errors[at]))


def _as_stored(mismatch: Mismatch, stages: Stages, output: Array) -> Finding:
    """Restate a finding on levels in the output's own indices and values."""
    finding, (top, left) = mismatch
    if not finding.index or finding.expected is None:
        return finding
    row, column, channel = finding.index
    place = {"H": row + top, "W": column + left, "C": channel}
    order = stages.layout.order
    index = (0,) * (output.ndim - len(order)) + tuple(place[axis] for axis in order)
    gain, offset = stages.normalize.gain[channel], stages.normalize.offset[channel]
    expected, got = float(finding.expected) * gain + offset, output[index].item()
    bound, error = finding.bound * abs(gain), finding.error * abs(gain)
    return wrong_values(index, got, expected, bound, finding.wrong, output.size, error)


def limits_of(stages: Stages, image: Array, dtype: np.dtype[np.generic]) -> tuple[Array, Array]:
    """Return the lowest and the highest output that could pass, as it is stored without a batch axis."""
    placement, slack = stages.geometry.placement(image.shape[:2]), slack_for(stages, dtype)
    exact = exact_levels(replace(stages, resize=replace(stages.resize, in_bytes=False)), placement, image)
    like = np.zeros((*placement.after.kept, len(stages.channels)), np.uint8)
    sample, low, high = _resize_sample(stages, placement, image, like), exact.copy(), exact.copy()
    if not _is_flat(sample):
        inside = placement.after.placed
        least, most = envelope(sample, _allowed(stages.resize.arithmetic, slack))
        low[inside], high[inside] = np.minimum(least, exact[inside]), np.maximum(most, exact[inside])
    low, high = np.minimum(low, np.rint(low)) - slack, np.maximum(high, np.rint(high)) + slack
    one, other = (stages.layout.stored(stages.normalize.values(each)) for each in (low, high))
    return np.minimum(one, other), np.maximum(one, other)


def same_rank(ours: Array, theirs: Array) -> Array:
    """Return the second array with a batch axis if, and only if, the first has one."""
    theirs = without_batch(theirs, ours.ndim)
    is_batched = ours.ndim > theirs.ndim and without_batch(ours, theirs.ndim).ndim == theirs.ndim
    return theirs.reshape((1,) * (ours.ndim - theirs.ndim) + theirs.shape) if is_batched else theirs
