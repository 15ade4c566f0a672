"""The gate as every front end runs it: the run loop, then diagnosis, and saving the results."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from ..conformance.plan.planning import Plan
from ..conformance.results.records import Results
from ..conformance.run.chunks import ChunkRunner
from ..conformance.run.executor import WorkerExecutor
from ..conformance.run.loop import Advance, Run, run_plan
from ..reference.errors import InputError
from ..reports import folder
from ..reports.run import report

LEAST_DIAGNOSIS_SECONDS = 3.5


def check(
    plan: Plan,
    jobs: int | None = None,
    stop_at_first: bool = False,
    advance: Advance = lambda profile, cases: None,
    runner: ChunkRunner | None = None,
    diagnosis_seconds: float | None = None,
) -> Run:
    """Run a plan, and add the causes of its failures to the results."""
    start = time.perf_counter()
    run = run_plan(plan, jobs, stop_at_first, advance, runner)
    if not run.results.summary.failed:
        return run
    from ..explain.diagnose.diagnosis import diagnose  # a passing run need not wait for this import

    seconds = diagnosis_seconds or max(LEAST_DIAGNOSIS_SECONDS, 0.7 * run.results.seconds)
    with WorkerExecutor(plan.timeout) as own:
        executor = runner.executor if runner else own
        # With no time, as after Ctrl-C, failures are grouped without calling the backend again.
        try:
            results = diagnose(run, executor, 0 if run.results.stopped == "interrupted" else seconds)
        except KeyboardInterrupt:
            results = diagnose(run, executor, 0)
    return run._replace(results=replace(results, seconds=round(time.perf_counter() - start, 3)))


def save(results: Results, out: Path) -> None:
    folder.write_results(results, report.files(results), out)


@contextmanager
def results_folder(out: Path) -> Iterator[None]:
    """Claim the folder and put its earlier results aside. If the command ends in an error, save that."""
    with folder.claimed(out):
        folder.put_results_aside(out)
        try:
            yield
        except InputError as error:
            if not (out / folder.RESULTS_FILE).exists():
                save(Results(matrix="", aborted=str(error)), out)
            raise
