"""Naming the cause of one wrong output, where there is no backend to call."""

import numpy as np

from ...backends.arithmetic import Arithmetic
from ...backends.declaration import Backend, Profile
from ...conformance.cases.case import Case
from ...conformance.judge.sample import ResizeSample
from ...conformance.run.executor import WorkerExecutor
from ..probe.budget import Budget
from ..probe.prober import Prober, Sample
from ..probe.statements import Statement
from .operator_faults import truncation
from .spec_mismatch import explaining_spec, retried

# This is enough to try every neighbouring Spec on a picture of a megapixel.
MOST_JUDGEMENTS = 20_000


@np.errstate(all="ignore")  # a wrong output may hold anything
def explain_pair(
    sample: ResizeSample,
    allowed: tuple[Arithmetic, ...],
    like: str | None = None,
    scale: tuple[float, ...] | None = None,
) -> Statement | None:
    """Return the rounding or the other Spec that reproduces the output, if there is one."""
    batch, *source, channels = sample.layout.unpack(sample.source).shape
    size = tuple(sample.output.shape[axis] for axis in sample.layout.spatial)
    dtype, result_dtype = sample.source.dtype.name, sample.output.dtype.name
    case = Case(
        *("", dtype, sample.layout.name, tuple(source), size, scale, channels, batch),
        content="",
        out_dtype=None if result_dtype == dtype else result_dtype,
    )
    profile = Profile("", sample.spec, {result_dtype: allowed}, "", {}, (), like)
    # The hypotheses below only judge, so the executor starts no worker.
    prober = Prober(WorkerExecutor(), Backend("", (), {}, ""), profile, budget=Budget(MOST_JUDGEMENTS))
    failing = [Sample(case, sample.source, sample.output)]
    if statement := truncation(prober, failing):
        return statement
    if prober.passes(failing[0]):
        return None
    hypothesis = explaining_spec(prober, failing, ())
    return retried(profile, hypothesis, 1, 1, 1) if hypothesis else None
