"""Choosing the check with which a script tells a wrong output from a right one."""

import zlib
from collections.abc import Callable, Iterator
from math import copysign
from typing import Any, NamedTuple

import numpy as np

from ....backends import bfloat16
from ....conformance.judge.envelopes import within
from ....conformance.judge.laws import RESOLUTION
from ....conformance.judge.policies import Policy
from ....conformance.judge.sample import Array, as_integers, range_of
from ....conformance.operators.registry import array_operator_of
from ....conformance.run.evidence import relaid
from ...probe.prober import Example, Prober
from ..call_faults import OF_VALUES
from . import runtime

# A larger output has limits only for its wrong values.
MOST_LIMITS = 4096
MOST_LISTED_VALUES = 16
# The oracle's own rounding, which must not decide a tie.
TIE_WIDTH = 1e-9


class Check(NamedTuple):
    """A function of `runtime`, and its arguments after the output."""

    function: Callable[..., None]
    arguments: dict[str, Any]

    def rejects(self, output: Any) -> bool:
        try:
            self.function(output, **self.arguments)
        except AssertionError:
            return True
        return False


def has_sound_check(prober: Prober, example: Example) -> bool:
    """Whether a script could show the fault by something that every right output satisfies."""
    return (
        example.finding.kind not in OF_VALUES
        or value_check(prober, example).function is not runtime.check_changed
    )


def value_check(prober: Prober, example: Example) -> Check:
    """Return the first check that the example's output fails."""
    output = example.sample.output
    for check in _candidates(prober, example):
        if check.rejects(output):
            return check
    return Check(runtime.check_changed, {"checksum": zlib.crc32(output.tobytes())})


def peer_result(prober: Prober, example: Example) -> Any:
    if not prober.check.peer or not example.evidence:
        return None
    trial = example.evidence.peers.get(prober.check.peer.label)
    if trial is None or trial.outcome.result is None:
        return None
    return relaid(trial.outcome.result, trial.case, example.case)


def _candidates(prober: Prober, example: Example) -> Iterator[Check]:
    case, source, output = example.sample
    finding, policy, profile = example.finding, prober.check.policy, prober.profile
    operator = array_operator_of(case)
    theirs = peer_result(prober, example)
    if theirs is not None:
        yield _within(output, *_widened(theirs, theirs, policy), policy)
        return
    low, high = operator.limits(profile, case, source)
    if not policy.is_derived:
        nearest = _nearest(operator.expected(profile, case, source), case.result_dtype)
        # Where the limits meet they are exact, as the oracle's floats are not for the largest integers.
        below, above = (np.where(low == high, low, each) for each in nearest)
        if output.dtype.kind == "f":  # a NaN may reach further than its weight does
            is_free = np.isinf(low) & np.isinf(high)
            below, above = np.where(is_free, low, below), np.where(is_free, high, above)
        yield _within(output, *_widened(below, above, policy), policy)
    if policy.is_derived or policy.kind == "exact":
        yield _within(output, low, high, policy)
    if finding.kind == "bias":
        yield _bias_law(example, operator.expected(profile, case, source))
    elif finding.kind == "non-finite":
        yield Check(
            runtime.check_finite, {"at": finding.index, "finite": not np.isfinite(output[finding.index])}
        )
    elif finding.expected is not None and _is_binding(prober, example):
        expected, bound = float(finding.expected), finding.bound
        if finding.kind == "flat" and profile.spec.has_alpha:  # colour may move a little, but not this far
            bound = abs(output[finding.index] - expected) - 1
        yield Check(
            runtime.check_limits, {"low": expected - bound, "high": expected + bound, "at": [finding.index]}
        )


def _is_binding(prober: Prober, example: Example) -> bool:
    """Whether every right output is as the finding says, whatever its arithmetic and its ties."""
    finding = example.finding
    if finding.kind == "flat" or (example.evidence and example.evidence.companion):
        return True
    is_fixed = not prober.check.policy.is_derived and finding.kind == "value" and not finding.only_ties
    return is_fixed and not prober.profile.spec.has_alpha


def _within(output: Array, low: Array, high: Array, policy: Policy) -> Check:
    arguments: dict[str, Any] = {"low": low, "high": high}
    allowed = int(max(policy.share * output.size, policy.count))
    if output.size > MOST_LIMITS:
        at = np.argwhere(~within(output, low, high))[: allowed + MOST_LISTED_VALUES]
        arguments = {"low": low[tuple(at.T)], "high": high[tuple(at.T)], "at": at}
    if allowed:
        arguments["allowed"] = allowed
    return Check(runtime.check_limits, arguments)


def _nearest(exact: Array, dtype: str) -> tuple[Array, Array]:
    """Round exact values to a dtype, going down at a tie and going up."""
    stored = bfloat16.array_dtype(dtype)
    if stored.kind == "f":
        below, above = (bfloat16.rounded(np.nextafter(exact, end), dtype) for end in (-np.inf, np.inf))
        return below, above
    return as_integers(np.ceil(exact - 0.5 - TIE_WIDTH), stored), as_integers(
        np.floor(exact + 0.5 + TIE_WIDTH), stored
    )


def _widened(low: Array, high: Array, policy: Policy) -> tuple[Array, Array]:
    if not policy.atol and not policy.rtol:
        return low, high
    low, high = low.astype(np.float64), high.astype(np.float64)
    slack = policy.atol + policy.rtol * np.nan_to_num(np.abs(high), posinf=0)
    return low - slack, high + slack


def _bias_law(example: Example, exact: Array) -> Check:
    """Measure errors in levels or in ulps away from zero. Each distinct unclamped result counts once."""
    limits = range_of(example.sample.output.dtype)
    unit = np.ones(exact.shape, np.float32)
    if limits.eps:
        eps = 2.0**-7 if example.case.result_dtype == bfloat16.NAME else limits.eps
        unit[...] = np.copysign(
            np.exp2(np.floor(np.log2(np.maximum(np.abs(exact), limits.tiny)))) * eps, exact
        )
    counts = np.zeros(exact.shape, bool)
    counts.flat[np.unique(np.rint(exact / unit / RESOLUTION), return_index=True)[1]] = True
    unit[~counts | (exact <= limits.low) | (exact >= limits.high)] = 0
    limit = copysign(example.finding.bound, float(example.finding.got or 0))
    return Check(runtime.check_mean_error, {"exact": exact, "unit": unit, "limit": limit})
