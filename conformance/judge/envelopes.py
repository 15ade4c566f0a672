"""Per-value views of the derived policy, for small images: which values are wrong, and what would do."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import product

import numpy as np

from ...backends.arithmetic import Arithmetic
from ...reference import Taps
from . import nonfinite
from .bounds import expected_image, full_tally, whole_bound
from .copies import closest_copies, copies_values, exact_copies, gathered, same_values
from .derived import with_stage_ties
from .laws import beyond_depth
from .sample import Array, Flags, ResizeSample, as_integers
from .stages import stages_of
from .strips import Strip, Strips
from .tolerance.ties import chosen_tables, shorter_blurs, tie_options
from .tolerance.uncertainty import largest_drift
from .tolerance.variants import Variant, other_diffusions, variants_for

Limits = tuple[Array, Array]
# In rows no wider than this, the worst case of diffused weights widens limits by under half a level.
NARROW_ROW = 48


def wrong_flags(sample: ResizeSample, allowed: tuple[Arithmetic, ...]) -> Flags:
    """Flag the values that are wrong under the variant that comes closest."""
    sample = with_stage_ties(sample, allowed)
    if copies_values(sample):
        return ~same_values(sample.output, closest_copies(sample, allowed))
    broken: dict[str, Flags] = {}
    if nonfinite.holds_nonfinite(sample):
        sample, broken = nonfinite.split_off(sample, largest_drift(allowed), strict=False)
    strip, variants = Strip(sample, sample.exact_taps()), variants_for(sample, allowed)
    fits = np.empty((len(variants), *sample.output.shape), bool)
    wrong = [full_tally(strip, variant, each)[0].wrong for variant, each in zip(variants, fits, strict=True)]
    flags: Flags = reduce(np.logical_or, broken.values(), ~fits[np.argmin(wrong)])
    return flags | beyond_depth(sample) if sample.spec.bit_depth else flags


def envelope(sample: ResizeSample, allowed: tuple[Arithmetic, ...]) -> Limits:
    """Return the lowest and highest output that any variant, with any choice of ties, could give.

    `within` says how limits that are not finite are read. They are looser than the policy, which also
    wants one explanation for the whole image, and its laws kept.
    """
    ways = [sample, *shorter_blurs(sample, allowed)]
    for stage in stages_of(sample.spec):
        ways = [each for way in ways for each in stage.tie_extremes(way, largest_drift(allowed))]
    low, high = reduce(_union, (limits for way in ways for limits in _intervals(way, allowed)))
    if copies_values(sample):
        return low, high
    if sample.dtype_range.eps:
        with np.errstate(over="ignore"):
            return sample.rounded(low), sample.rounded(high)  # rounding is monotonic, and comes last
    # A limit that is NaN becomes the end of the range.
    bottom, top = sample.dtype_range.low, sample.dtype_range.high
    low, high = np.minimum(np.fmax(low, bottom), top), np.maximum(np.fmin(high, top), bottom)
    return as_integers(np.ceil(low), sample.output.dtype), as_integers(np.floor(high), sample.output.dtype)


def within(output: Array, low: Array, high: Array) -> Flags:
    """Flag the values that meet their limits.

    Limits of -inf and inf allow anything, NaN included. Limits of NaN ask for a NaN or an infinity.
    """
    is_free = (low == -np.inf) & (high == np.inf)
    flags: Flags = ((low <= output) & (output <= high)) | is_free | (np.isnan(low) & ~np.isfinite(output))
    return flags


def _union(one: Limits, other: Limits) -> Limits:
    low, high = np.minimum(one[0], other[0]), np.maximum(one[1], other[1])
    if low.dtype.kind == "f" and np.isnan(low.min()):
        either = np.isnan(one[0]) != np.isnan(other[0])
        low[either], high[either] = -np.inf, np.inf
    return low, high


def _loosest_variants(
    sample: ResizeSample, allowed: tuple[Arithmetic, ...], taps: Sequence[Taps]
) -> Iterator[Variant]:
    for variant in variants_for(sample, allowed):
        others = list(other_diffusions(variant, taps, NARROW_ROW))
        yield from others
        if not any(each.diffusion and not each.diffusion.precision for each in others):
            yield variant  # otherwise the worst case of diffusing allows all that it does


def _intervals(sample: ResizeSample, allowed: tuple[Arithmetic, ...]) -> Iterator[Limits]:
    """Yield limits for each choice of ties and each variant."""
    options = tie_options(sample, allowed) or []
    choices = list(product(*([each.chosen(k) for k in range(len(each.start))] for each in options)))
    if copies_values(sample):
        for cells in choices:
            image = gathered(sample, [start for start, _ in cells]) if options else exact_copies(sample)
            yield image, image
        return
    reach = None
    if nonfinite.holds_nonfinite(sample):
        reach = nonfinite.reach_of(sample, largest_drift(allowed))
        sample = nonfinite.with_finite_source(sample)
    exact = sample.exact_taps()
    for cells in choices:
        taps = chosen_tables(sample, exact, cells) if options else exact
        variants = list(_loosest_variants(sample, allowed, taps))
        parts = [reduce(_union, _limits(strip, variants)) for strip in Strips(sample, taps)]
        low, high = (np.concatenate(each, sample.layout.spatial[0]) for each in zip(*parts, strict=True))
        if reach:
            required = reach.required & (low > -np.inf)  # a value that means nothing stays free
            low[reach.allowed], high[reach.allowed] = -np.inf, np.inf
            low[required] = high[required] = np.nan
        yield low, high


def _limits(strip: Strip, variants: Sequence[Variant]) -> Iterator[Limits]:
    for variant in variants:
        expected, bound = expected_image(strip, variant), whole_bound(strip, variant)
        yield strip.limits(variant, (expected - bound, expected + bound))
