"""What kind of arithmetic fault is behind some failures."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from ...conformance.cases.case import Case
from ...conformance.judge.sample import Array, range_of
from .error_parts import ErrorParts, arithmetic_fault, exact_of, rms
from .prober import Prober, Sample
from .statements import Statement
from .weights import dropped_taps

# A missing tap looks like one of these, until the weights are measured.
_MIMICKED_BY_DROPPED_TAPS = ("arithmetic:coordinate-precision", "arithmetic:weight-bits")


def numeric_fault(prober: Prober, failing: Sequence[Sample], worst: Sequence[Case]) -> Statement | None:
    """Name the fault that the failing samples show, or that most of the `worst` cases do when probed."""
    for test in (_wraparound, _narrow_type, _narrow_share):
        if fault := test(prober, failing):
            return fault
    fault = _majority([ErrorParts(prober, case).fault() for case in worst if prober.budget.has_calls])
    if fault and fault.label not in _MIMICKED_BY_DROPPED_TAPS:
        return fault
    return dropped_taps(prober, failing) or fault


def _majority(found: Sequence[Statement | None]) -> Statement | None:
    """Return the first fault whose label at least half of them have."""
    faults = [fault for fault in found if fault]
    counts = Counter(fault.label for fault in faults)
    return next((fault for fault in faults if 2 * counts[fault.label] >= len(faults)), None)


def _wraparound(prober: Prober, failing: Sequence[Sample]) -> Statement | None:
    """Look for errors of a good part of the range, which go away when the same image has less contrast."""
    votes = []
    for sample in failing:
        limits = range_of(sample.output.dtype)
        if limits.eps:
            return None
        exact = exact_of(prober, sample)
        gross = np.abs(sample.output - exact.clip(limits.low, limits.high)) > (limits.high - limits.low) / 8
        beyond = (exact >= limits.high) | (exact <= limits.low)
        quiet = sample.source // 16 + sample.source.dtype.type(0 if limits.low else 8)
        calm = prober.sample(replace(sample.case, content="wide"), quiet) if gross.any() else None
        if calm and prober.passes(calm):
            votes.append(bool(beyond[gross].all()))
    if not votes or len(votes) < 0.6 * len(failing):
        return None
    return arithmetic_fault("wraparound", "results-wrap" if all(votes) else "intermediate-overflows")


def _narrow_type(prober: Prober, failing: Sequence[Sample]) -> Statement | None:
    """Look for nearly right outputs that a narrower type could hold, from inputs that it could not."""
    for narrow in ("float16", "float32", "float64"):
        telling = [sample for sample in failing if not _fits(sample.source, narrow)]
        if len(telling) >= min(3, len(failing)) and all(
            _fits(sample.output, narrow)
            and rms(sample.output - exact_of(prober, sample)) < 0.3 * rms(sample.output.astype(float))
            for sample in telling
        ):
            return arithmetic_fault("narrow-type", "narrow-type", dtype=narrow)
    return None


def _narrow_share(prober: Prober, failing: Sequence[Sample]) -> Statement | None:
    """Look for a block's sum times a share in float16, which is easily taken for rounding down."""
    traits = prober.profile.spec.traits
    is_pool = traits.averages_cells and traits.equal_weights
    if not is_pool or any(each.output.dtype != np.float16 for each in failing):
        return None
    for sample in failing:
        problem = prober.problem(sample)
        shares = np.ones(sample.output.shape)
        for axis, taps in zip(problem.layout.spatial, problem.exact_taps(), strict=True):
            shares *= np.expand_dims(taps.weights.max(axis=1), tuple(range(1, shares.ndim - axis)))
        expected = exact_of(prober, sample) / shares * shares.astype(np.float16)
        if np.mean(expected.astype(np.float16) == sample.output) < 0.95:
            return None
    return arithmetic_fault("weight-bits", "narrow-share")


def _fits(values: Array, narrow: str) -> bool:
    near_limit = values.dtype.kind == "i" and np.abs(values / np.iinfo(values.dtype).max) > 0.999
    return bool(((values.astype(narrow).astype(values.dtype) == values) | near_limit).all())
