"""The policies with a fixed tolerance, against the oracle or against another output."""

from math import inf

import numpy as np

from ...reference import Taps, apply_taps, build_taps
from .comparison import compare
from .copies import copies_values, exact_copies, gathered, same_values
from .finding import Finding, wrong_values
from .policies import Policy
from .sample import Array, Floats, ResizeSample, along, largest_magnitude, range_of
from .stages.stage import Compared
from .strips import STRIP_OUTPUTS, ErrorTotals, Strips

__all__ = ["against_exact", "against_oracle", "against_output", "differences", "same_values"]

# The oracle's own rounding, which must not decide a tie.
ORACLE_ERROR = 1e-9
INT32_ORACLE_ERROR = 2.0**-18
# float64 holds every integer up to here.
EXACT_INTEGERS = 2**53


def differences(got: Array, expected: Array) -> Finding | None:
    """Return the finding on two arrays that are not the same."""
    return against_output(got, expected, Policy("exact"))


def _breaks(policy: Policy, wrong: int, total: int, error: float) -> bool:
    """A wrong NaN or infinity is infinitely far off, and no share of those is allowed."""
    return wrong > max(policy.share * total, policy.count) or error == inf


def _distances(ours: Array, theirs: Array) -> Floats:
    """Return the distances between unequal values. float64 cannot tell large integers apart."""
    if ours.dtype.kind == theirs.dtype.kind == "i":
        larger, smaller = np.maximum(ours, theirs), np.minimum(ours, theirs)
        return np.asarray(larger.astype(np.uint64) - smaller.astype(np.uint64), np.float64)
    with np.errstate(invalid="ignore", over="ignore"):
        return np.nan_to_num(np.abs(np.subtract(ours, theirs, dtype=np.float64)), nan=inf, posinf=inf)


def against_output(got: Array, expected: Array, policy: Policy) -> Finding | None:
    """Judge an array by another, such as a peer's."""
    wrong, worst, largest, bound = 0, [0] * got.ndim, 0.0, 0.0
    axis = int(np.argmax(got.shape))
    step = max(1, 16 * STRIP_OUTPUTS * got.shape[axis] // got.size)
    for start in range(0, got.shape[axis], step):
        ours, theirs = (array[along(axis, slice(start, start + step))] for array in (got, expected))
        if np.array_equal(ours, theirs):
            continue
        differing = np.nonzero(~same_values(ours, theirs))
        errors = _distances(ours[differing], theirs[differing])
        sizes = np.nan_to_num(np.abs(theirs[differing], dtype=np.float64), posinf=0)
        bounds = policy.atol + policy.rtol * sizes
        errors[errors <= bounds] = 0
        wrong += int(np.count_nonzero(errors))
        if errors.max(initial=0) > largest:
            at = errors.argmax()
            largest, bound = float(errors[at]), float(bounds[at])
            worst = [int(index[at]) for index in differing]
            worst[axis] += start
    if not _breaks(policy, wrong, got.size, largest):
        return None
    index = tuple(worst)
    bound = bound if np.isfinite(expected[index]) else 0.0
    return wrong_values(index, got[index].item(), expected[index].item(), bound, wrong, got.size, largest)


def against_exact(got: Array, expected: Floats, policy: Policy, bound: Floats | None) -> Finding | None:
    """Judge floats by an operator's exact result, within the policy's tolerance plus `bound`."""
    dtype_range = range_of(got.dtype)
    tally = compare(got, expected, bound, policy.atol + dtype_range.tiny, policy.rtol, dtype_range)
    if not _breaks(policy, tally.wrong, got.size, tally.wrong_error):
        return None
    at = tuple(map(int, np.unravel_index(tally.worst, got.shape)))
    return wrong_values(
        at, got[at].item(), expected[at].item(), tally.allowed, tally.wrong, got.size, tally.wrong_error
    )


def against_oracle(sample: ResizeSample, policy: Policy) -> Finding | None:
    """Judge by the exact result as the dtype holds it: clamped, and rounded either way at a tie."""
    whole_numbers = exact_copies(sample) if copies_values(sample) else _exact_large_integers(sample)
    if whole_numbers is not None:
        return against_output(sample.output, whole_numbers, policy)
    dtype_range = sample.dtype_range
    floor = policy.atol if dtype_range.eps else np.floor(policy.atol) + 0.5 + ORACLE_ERROR
    if sample.source.dtype == np.int32 and not dtype_range.eps:
        floor += INT32_ORACLE_ERROR
    totals = ErrorTotals()
    for strip in Strips(sample, sample.exact_taps()):
        got, expected = strip.output, strip.exact_output()
        if not dtype_range.eps:  # NaN becomes 0, and the tolerance counts from the clamped value
            np.nan_to_num(expected, copy=False).clip(dtype_range.low, dtype_range.high, out=expected)
        if strip.stages:
            np.copyto(expected, got, where=strip.undefined(got) | strip.undefined(expected))
        tally = compare(got, expected, None, floor, policy.rtol, dtype_range)
        totals.add(strip, tally, Compared(got, expected))
    return totals.finding() if _breaks(policy, totals.wrong, sample.output.size, totals.wrong_error) else None


def _exact_large_integers(sample: ResizeSample) -> Array | None:
    """Compute the result of integers that float64 cannot hold, if they are copied or lie close together."""
    source, output, spec = sample.source, sample.output, sample.spec
    if not (source.dtype == output.dtype == np.int64) or largest_magnitude(source) < EXACT_INTEGERS:
        return None
    if spec.has_transfer:
        return None
    taps = list(sample.tables or (build_taps(spec, each) for each in sample.maps))
    if not spec.has_alpha and (indices := _selected_indices(taps)):
        return gathered(sample, indices)
    lowest, limits = int(source.min()), np.iinfo(np.int64)
    if not spec.is_plain or not sample.keeps_flat or int(source.max()) - lowest >= EXACT_INTEGERS:
        return None
    # The weights sum to 1, so the lowest value can be taken out and added back.
    rest = apply_taps(source - lowest, sample.layout.spatial, taps)
    rest = rest.clip(float(limits.min - lowest), float(limits.max - lowest))
    low = np.ceil(rest - 0.5 - ORACLE_ERROR).astype(np.int64) + lowest
    high = np.floor(rest + 0.5 + ORACLE_ERROR).astype(np.int64) + lowest
    return np.clip(output, low, high)


def _selected_indices(tables: list[Taps]) -> list[Array] | None:
    """Return the source index of each output, if on every axis each output is one source value."""
    indices = []
    for taps in tables:
        # Counting from 1 tells the first pixel from the zeros beyond the edge.
        picked = apply_taps(np.arange(1.0, taps.source + 1), [0], [taps])
        if (np.count_nonzero(taps.weights, axis=1) != 1).any() or not picked.all():
            return None
        indices.append(picked.astype(np.int64) - 1)
    return indices
