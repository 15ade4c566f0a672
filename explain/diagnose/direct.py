"""The diagnosis outside a run: of a few calls that `diff` or `identify` made, or of one saved output."""

from collections.abc import Sequence

import numpy as np

from ...backends import bfloat16
from ...backends.arithmetic import Arithmetic
from ...backends.declaration import Backend, Profile
from ...conformance.cases.case import Case
from ...conformance.judge.derived import ANY_IMAGE
from ...conformance.judge.finding import NUMERIC
from ...conformance.judge.sample import ResizeSample
from ...conformance.results.records import Failure
from ...conformance.run.executor import WorkerExecutor
from ..probe.budget import Budget
from ..probe.prober import Example, Prober, Sample, finding_under
from ..probe.statements import Statement
from .choosing import LARGEST_SAMPLE
from .diagnosis import LEAST_CALLS, explained
from .measuring.errors import errors_of
from .measuring.summary import described
from .models.modelling import patch_of, reproduction
from .models.other_specs import identified_in
from .models.search import best_match, known_fault

# A Spec has too many free numbers to be fitted to fewer wrong values than this.
LEAST_VALUES_FOR_A_FIT = 100


@np.errstate(all="ignore")  # a wrong output may hold anything
def explain_cases(prober: Prober, cases: Sequence[Case]) -> list[list[Statement]]:
    """Judge these cases by the prober's profile, and explain those that fail as a run would.

    Each cause is a list of statements, of which the last is its smallest case.
    """
    budget = Budget(LEAST_CALLS + sum(case.values for case in cases) / 1000)
    prober = Prober(prober.executor, prober.backend, prober.profile, prober.check, budget)
    results = {case: prober.attempt(case) for case in cases if prober.takes(case)}
    failures = [
        Failure(prober.profile.name, case.id, case, each.finding) for case, each in results.items() if each
    ]
    passing = [case for case, each in results.items() if each is False]
    found = explained(prober, list(results), failures, passing) if failures else ()
    return [[*each.statements, each.example] for each, _ in found]


@np.errstate(all="ignore")
def explain_sample(profile: Profile, sample: Sample) -> list[Statement]:
    """Explain one output by the same models and measurements, as far as they need no further call."""
    finding = finding_under(sample, profile.spec, profile.arithmetic[sample.case.result_dtype])
    if not finding or finding.kind not in NUMERIC:
        return []
    # Nothing below calls a backend, so the executor starts no worker.
    prober = Prober(WorkerExecutor(), Backend("", (), {}, ""), profile, budget=Budget(4 * LEAST_CALLS))
    example = Example.of(sample, finding)
    patches = [patch_of(prober, example)]
    match = known_fault(prober, patches)
    is_spread = patches[0].error.differing > max(LEAST_VALUES_FOR_A_FIT, 0.05 * patches[0].got.size)
    if not match and is_spread and sample.case.values <= LARGEST_SAMPLE:
        match = best_match(prober, identified_in(prober, [sample]), patches)
    if match and patches[0].is_explained_by(match.model):
        return reproduction(prober, match.model, match.rivals, patches[0].passes_under(match.model), 1, 1)
    errors = errors_of(prober, example)
    return described(prober, [errors]) if errors else []


def explain_resize(
    sample: ResizeSample, allowed: tuple[Arithmetic, ...], like: str, scale: tuple[float, ...] | None
) -> list[Statement]:
    """Explain one output that no case made."""
    batch, *source, channels = sample.layout.unpack(sample.source).shape
    size = tuple(sample.output.shape[axis] for axis in sample.layout.spatial)
    dtype, result_dtype = sample.source.dtype.name, sample.output.dtype.name
    if sample.is_bfloat16:
        dtype = result_dtype = bfloat16.NAME
    case = Case(
        *("", dtype, sample.layout.name, tuple(source), size, scale, channels, batch),
        content=ANY_IMAGE,
        out_dtype=None if result_dtype == dtype else result_dtype,
    )
    profile = Profile("", sample.spec, {result_dtype: allowed}, "", {}, (), like)
    return explain_sample(profile, Sample(case, sample.source, sample.output))
