"""The policies with a fixed tolerance, against the oracle or against another output."""

import numpy as np
from numpy.typing import NDArray

from .alpha import AlphaStrip, channels_last
from .comparison import compare
from .finding import Finding, wrong_values
from .policies import Policy
from .strips import STRIP_OUTPUTS, Array, ErrorTotals, Floats, ResizeSample, Strip, Strips, along, range_of

# The oracle's own rounding, which must not decide a tie.
ORACLE_ERROR = 1e-9


def same_values(got: Array, expected: Array) -> NDArray[np.bool_]:
    flags: NDArray[np.bool_] = got == expected
    return flags | (np.isnan(got) & np.isnan(expected)) if got.dtype.kind == "f" else flags


def differences(got: Array, expected: Array) -> Finding | None:
    """Integers are compared as integers: float64 cannot tell large ones apart."""
    return against_output(got, expected, Policy("exact"))


def _too_many(policy: Policy, wrong: int, total: int) -> bool:
    return wrong > max(policy.share * total, policy.count)


def against_output(got: Array, expected: Array, policy: Policy) -> Finding | None:
    wrong, worst, largest = 0, (0,) * got.ndim, -1.0
    axis = int(np.argmax(got.shape))
    step = max(1, 16 * STRIP_OUTPUTS * got.shape[axis] // got.size)
    for start in range(0, got.shape[axis], step):
        ours, theirs = (array[along(axis, slice(start, start + step))] for array in (got, expected))
        if np.array_equal(ours, theirs):
            continue
        differing = np.nonzero(~same_values(ours, theirs))
        due = theirs[differing].astype(np.float64)
        with np.errstate(invalid="ignore", over="ignore"):
            errors = np.nan_to_num(np.abs(ours[differing] - due), nan=np.inf, posinf=np.inf)
        if got.dtype.kind != "f":
            errors = np.maximum(errors, 1)
        errors[errors <= policy.atol + policy.rtol * np.nan_to_num(np.abs(due), posinf=0)] = -1
        wrong += int(np.count_nonzero(errors >= 0))
        if errors.size and errors.max() > largest:
            largest, at = float(errors.max()), errors.argmax()
            worst = tuple(int(index[at]) + start * (a == axis) for a, index in enumerate(differing))
    if not _too_many(policy, wrong, got.size):
        return None
    bound = policy.atol + policy.rtol * abs(float(expected[worst])) if np.isfinite(expected[worst]) else 0
    return wrong_values(worst, got[worst].item(), expected[worst].item(), bound, wrong, got.size, largest)


def against_exact(got: Array, expected: Floats, policy: Policy, bound: Floats | None) -> Finding | None:
    """Floats against an operator's exact result, within the policy's tolerance plus `bound`."""
    held = range_of(got.dtype)
    tally = compare(got, expected, bound, policy.atol + held.tiny, policy.rtol, held)
    if not _too_many(policy, tally.wrong, got.size):
        return None
    at = tuple(map(int, np.unravel_index(tally.worst, got.shape)))
    return wrong_values(
        at, got[at].item(), expected[at].item(), tally.allowed, tally.wrong, got.size, tally.error
    )


def against_oracle(problem: ResizeSample, policy: Policy) -> Finding | None:
    """Against the exact result as the dtype holds it: clamped, and rounded either way at a tie."""
    has_alpha = problem.spec.premultiply_alpha and problem.spec.kernel != "nearest"
    problem = channels_last(problem) if has_alpha else problem
    held = problem.dtype_range
    floor = policy.atol if held.eps else np.floor(policy.atol) + 0.5 + ORACLE_ERROR
    taps = problem.exact_taps()
    survey = ErrorTotals()
    for strip in Strips(problem, taps, AlphaStrip if has_alpha else Strip):
        expected = strip.resized(strip.taps)
        got, due, slack = strip.judged(expected)
        if not held.eps and floor >= 1:  # the tolerance counts from the clamped value
            due = due.clip(held.low, held.high, out=due)
        survey.add(strip, compare(got, due, slack, floor, policy.rtol, held), expected)
    return survey.finding() if _too_many(policy, survey.wrong, problem.output.size) else None
