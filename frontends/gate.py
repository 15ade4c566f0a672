"""The gate as every front end runs it: the run loop, and then the diagnosis of its failures."""

import time
from collections.abc import Sequence
from functools import partial
from math import inf
from pathlib import Path

from msgspec.structs import replace

from ..backends.declaration import Backend
from ..conformance.cases.case import Case
from ..conformance.operators.pipeline.sizes import Size
from ..conformance.operators.pipeline.stages import Reference
from ..conformance.plan.planning import Plan, Request, make_plan
from ..conformance.results.merging import sorted_failures
from ..conformance.results.records import Results
from ..conformance.run.chunks import ChunkRunner
from ..conformance.run.executor import Executor, WorkerExecutor
from ..conformance.run.loop import Advance, Run, run_plan

# Under pytest a fault usually fails many items, and each is explained by itself.
CALLS_FOR_ONE_FAMILY = 4000


def plan_of(request: Request) -> Plan:
    """Plan a run. A pipeline's reference is identified first, since its stages decide the cases."""
    return make_plan(request, partial(_understand, timeout=request.timeout))


def _understand(
    backend: Backend, only_size: Size | None, also: Sequence[Case], timeout: float | None
) -> Reference:
    from . import pipelines  # a run of plain resizes need not wait for these imports

    return pipelines.reference_of(backend, only_size, also, timeout)


def check(
    plan: Plan,
    jobs: int | None = None,
    stop_at_first: bool = False,
    advance: Advance = lambda profile, cases: None,
    runner: ChunkRunner | None = None,
    diagnosis_calls: float = inf,
    out: Path | None = None,
) -> Run:
    """Run a plan, and add the causes of its failures to the results, which will be saved in `out`."""
    start = time.perf_counter()
    run = run_plan(plan, jobs, stop_at_first, advance, runner)
    if any(target.is_pipeline for target in plan.targets):
        from .pipelines import with_notes

        run = with_notes(run)
    if not run.results.summary.failed:
        return run
    with WorkerExecutor(plan.timeout) as own:
        executor = runner.executor if runner else own
        # With no calls, as after Ctrl-C, failures are grouped by what the run saw.
        calls = 0 if run.results.stopped == "interrupted" else diagnosis_calls
        try:
            results = _with_causes(run, executor, calls, out)
        except KeyboardInterrupt:
            results = _with_causes(run, executor, 0, out)
    return run._replace(results=replace(results, seconds=round(time.perf_counter() - start, 3)))


def _with_causes(run: Run, executor: Executor, calls: float, out: Path | None) -> Results:
    pipelines = {profile.name for each in run.plan.targets if each.is_pipeline for profile in each.profiles}
    if not any(failure.profile in pipelines for failure in run.results.failures):
        return _with_resize_causes(run, executor, calls, out)
    from .pipelines import with_stages

    def part(is_pipeline: bool) -> Run:
        failures = [each for each in run.results.failures if (each.profile in pipelines) == is_pipeline]
        return run._replace(results=replace(run.results, failures=failures))

    plain = (
        _with_resize_causes(part(False), executor, calls, out)
        if part(False).results.failures
        else part(False).results
    )
    staged = with_stages(
        part(True), executor if calls else None, out, taken=[each.name for each in plain.causes]
    )
    return replace(
        staged,
        causes=plain.causes + staged.causes,
        failures=sorted_failures(plain.failures + staged.failures),
    )


def _with_resize_causes(run: Run, executor: Executor, calls: float, out: Path | None) -> Results:
    # A passing run need not wait for these imports.
    from ..explain.diagnose.diagnosis import diagnose
    from ..reports.run.causes import cause_of

    explanations, failures = diagnose(run, executor, calls, out)
    causes = [cause_of(each, is_from_files=not executor.is_live) for each in explanations]
    return replace(run.results, causes=causes, failures=failures)
