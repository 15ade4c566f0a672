"""Where a NaN or an infinity in the input must show in the output, and how far it may spread."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...reference import AxisMap, Spec, Taps
from .finding import Finding, misplaced_nonfinite
from .sample import Array, Flags, Floats, ResizeSample
from .stages import stages_of
from .strips import Strip
from .tolerance.uncertainty import Drift, coordinates, window_radius

# A smaller weight may be zero in the backend's arithmetic.
LEAST_TELLING_WEIGHT = 2.0**-10


class Reach(NamedTuple):
    """The outputs that the source's NaN and infinite values affect. Each set lies within the next."""

    # These give one a weight that no right arithmetic loses.
    required: Flags
    # These give one any weight.
    weighted: Flags
    # These have one within the kernel's radius, perhaps with a weight of zero.
    allowed: Flags


def holds_nonfinite(sample: ResizeSample) -> bool:
    """Whether the source has a NaN or an infinity, or a value that a stage turns into one."""
    if sample.source.dtype.kind != "f":
        return False
    if not np.isfinite(sample.source).all():
        return True
    return not sample.spec.is_plain and bool(_overflowing(sample).any())


def _overflowing(sample: ResizeSample) -> Flags:
    flags: Flags = np.zeros((), bool)
    for stage in stages_of(sample.spec):
        flags = flags | stage.overflowing(sample)
    return flags


def with_finite_source(sample: ResizeSample) -> ResizeSample:
    """Return the sample with 0 for each such value of its source."""
    return sample._replace(
        source=np.where(np.isfinite(sample.source) & ~_overflowing(sample), sample.source, 0)
    )


def reach_of(sample: ResizeSample, drift: Drift) -> Reach:
    kernels, exact = sample.kernels, sample.exact_taps()
    strip = Strip(sample, exact)

    def carried(prepared: Array, tables: Iterable[Taps]) -> Floats:
        return np.abs(strip.carried(prepared, [strip.cut(p, taps) for p, taps in enumerate(tables)]))

    marks = (~np.isfinite(strip.source) | _overflowing(sample)).view(np.uint8)
    weighted = strip.spread(marks) > 0
    # A blur's last weights may be so small that they are zero.
    extra = int(sample.spec.has_prefilter)
    windows = [_window(*kernel, taps, drift, extra) for kernel, taps in zip(kernels, exact, strict=True)]
    allowed = weighted | (carried(strip.prepare(marks), windows) > 0)
    if any(spec.traits.recursive for spec, _ in kernels):
        allowed[...] = True
    # An infinite colour that is wholly transparent has no weight, though premultiplying makes it NaN.
    telling = strip.prepare((~np.isfinite(sample.source) & ~strip.undefined(sample.source)).view(np.uint8))
    required = carried(telling, exact) > LEAST_TELLING_WEIGHT
    if any(drift):
        for sign in (1, -1):
            required &= carried(telling, (drift.taps(*each, sign) for each in kernels)) > LEAST_TELLING_WEIGHT
    return Reach(required, weighted, allowed)


def split_off(sample: ResizeSample, drift: Drift, strict: bool) -> tuple[ResizeSample, dict[str, Flags]]:
    """Return the finite part of the sample, and for each rule on the rest, the outputs that break it.

    If `strict`, an output that gives a NaN or infinity no weight must be finite.
    """
    output, reach = sample.output, reach_of(sample, drift)
    allowed, finite = reach.weighted if strict else reach.allowed, with_finite_source(sample)
    if not sample.dtype_range.eps:  # converting NaN to an integer may give anything
        return finite._replace(ignored=allowed), {}
    strip = Strip(sample, sample.exact_taps())
    is_finite, is_defined = np.isfinite(output), ~strip.undefined(output)
    broken = {
        "weight" if strict else "reach": ~is_finite & ~allowed & is_defined,
        "lost": is_finite & reach.required & is_defined,
    }
    if np.isinf(output).any():
        broken["sign"] = (
            np.isinf(output) & (output == -strip.resized(strip.taps)) & reach.required & is_defined
        )
    # A stage may make one output depend on another, as colour does on alpha.
    ignored = ~np.isfinite(strip.staged(output)) | reach.weighted
    rest = finite._replace(output=np.where(is_finite, output, 0), ignored=ignored)
    return rest, {rule: flags for rule, flags in broken.items() if flags.any()}


def finding_on(sample: ResizeSample, broken: dict[str, Flags], rest: Finding | None) -> Finding:
    """Describe the first value that breaks a rule. The count includes the finding on the finite `rest`."""
    rule, flags = next(iter(broken.items()))
    index = tuple(np.argwhere(flags)[0].tolist())
    expected = float(Strip(sample, sample.exact_taps()).exact_output()[index])
    wrong, error = sum(int(np.count_nonzero(each)) for each in broken.values()), 0.0
    if rest:
        wrong += rest.wrong
        error = rest.error
    return misplaced_nonfinite(rule, index, sample.output[index].item(), expected, wrong, flags.size, error)


def _window(spec: Spec, axis_map: AxisMap, exact: Taps, drift: Drift, extra: int) -> Taps:
    """Give a 1 to each pixel within the kernel's radius of the coordinate, clamped to the axis or not."""
    centres = coordinates(axis_map)
    clamped = centres.clip(0, axis_map.source - 1)
    reach = window_radius(spec, axis_map, drift, centres) + extra
    # A window's rounded ends may take a ratio of 1 just past it.
    is_shrinking = axis_map.ratio_numerator + bool(spec.window) > axis_map.ratio_denominator
    if spec.traits.averages_cells or (is_shrinking and spec.antialias):
        reach += 1  # these windows differ in length, and a table of one width pads the shorter ones
    first = np.ceil(np.minimum(centres, clamped) - reach).astype(np.int64)
    counts = np.floor(np.maximum(centres, clamped) + reach).astype(np.int64) - first + 1
    return Taps(exact.source, first, np.arange(counts.max()) < counts[:, None], exact.outside)
