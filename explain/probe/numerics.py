"""What kind of arithmetic fault is behind some failures."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from ...conformance.cases.case import Case
from ...conformance.judge.strips import Array, range_of
from .error_parts import ErrorParts, Fault, exact_of, rms
from .prober import Prober, Sample
from .weights import dropped_taps


def numeric_fault(prober: Prober, failing: Sequence[Sample], worst: Sequence[Case]) -> Fault | None:
    """The kind that the failing samples show, or that most of the `worst` cases do when they are probed."""
    if (
        fault := _wraparound(prober, failing)
        or _narrow_type(prober, failing)
        or _narrow_share(prober, failing)
    ):
        return fault
    found = [ErrorParts(prober, case).fault() for case in worst if prober.has_time]
    faults = [fault for fault in found if fault]
    common = Counter(fault.label for fault in faults).most_common(1)
    agreed = [
        each for label, count in common if 2 * count >= len(faults) for each in faults if each.label == label
    ]
    # A missing tap looks like a wrong position or a coarse weight, until the weights are measured.
    if not agreed or agreed[0].label in ("coordinate-precision", "weight-bits"):
        return dropped_taps(prober, failing) or next(iter(agreed), None)
    return agreed[0]


def _wraparound(prober: Prober, failing: Sequence[Sample]) -> Fault | None:
    """Errors of a good part of the range, which go away when the same image has less contrast."""
    votes = []
    for sample in failing:
        held = range_of(sample.output.dtype)
        if held.eps:
            return None
        exact = exact_of(prober, sample)
        gross = np.abs(sample.output - exact.clip(held.low, held.high)) > (held.high - held.low) / 8
        beyond = (exact >= held.high) | (exact <= held.low)
        quiet = sample.source // 16 + sample.source.dtype.type(0 if held.low else 8)
        calm = prober.sample(replace(sample.case, content="wide"), quiet) if gross.any() else None
        if calm and prober.passes(calm):
            votes.append(bool(beyond[gross].all()))
    if not votes or len(votes) < 0.6 * len(failing):
        return None
    if all(votes):
        return Fault("wraparound", "Results beyond the type's range wrap around. Saturate them.")
    words = "An intermediate value overflows: the same images pass with a sixteenth of the contrast."
    return Fault("wraparound", words)


def _narrow_type(prober: Prober, failing: Sequence[Sample]) -> Fault | None:
    """Nearly right outputs that a narrower type could hold, from inputs that it could not."""
    for narrow in ("float16", "float32", "float64"):
        telling = [sample for sample in failing if not _fits(sample.source, narrow)]
        if len(telling) >= min(3, len(failing)) and all(
            _fits(sample.output, narrow)
            and rms(sample.output - exact_of(prober, sample)) < 0.3 * rms(sample.output.astype(float))
            for sample in telling
        ):
            return Fault("narrow-type", f"Values pass through {narrow}, which is too narrow for them.")
    return None


def _narrow_share(prober: Prober, failing: Sequence[Sample]) -> Fault | None:
    """A block's sum times a share held in float16, which is easily taken for rounding down."""
    if prober.profile.spec.kernel != "pool" or any(each.output.dtype != np.float16 for each in failing):
        return None
    for sample in failing:
        problem = prober.problem(sample)
        shares = np.ones(sample.output.shape)
        for axis, taps in zip(problem.layout.spatial, problem.exact_taps(), strict=True):
            shares *= np.expand_dims(taps.weights.max(axis=1), tuple(range(1, shares.ndim - axis)))
        due = exact_of(prober, sample) / shares * shares.astype(np.float16)
        if np.mean(due.astype(np.float16) == sample.output) < 0.95:
            return None
    return Fault("weight-bits", "Each block's sum is multiplied by 1/count in float16, which is too coarse.")


def _fits(values: Array, narrow: str) -> bool:
    near_limit = values.dtype.kind == "i" and np.abs(values / np.iinfo(values.dtype).max) > 0.999
    return bool(((values.astype(narrow).astype(values.dtype) == values) | near_limit).all())
