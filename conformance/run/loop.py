"""The one loop that every command runs: chunks go to an executor, and their results to a collector."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from typing import NamedTuple

from ...backends.limits import processor_count
from ..plan.chunks import Chunk
from ..plan.planning import Plan
from ..results.records import Results
from .chunks import ChunkResult, ChunkRunner
from .collector import Collector
from .executor import WorkerExecutor

MOST_JOBS_BY_DEFAULT = 8
Advance = Callable[[str, int], None]


class Run(NamedTuple):
    """A plan, its results without causes, and its chunks with just the cases that were judged."""

    plan: Plan
    results: Results
    chunks: list[Chunk]


def default_jobs() -> int:
    return min(processor_count(), MOST_JOBS_BY_DEFAULT)


def run_plan(
    plan: Plan,
    jobs: int | None = None,
    stop_at_first: bool = False,
    advance: Advance = lambda profile, cases: None,
    runner: ChunkRunner | None = None,
) -> Run:
    """Run a plan, in this process if a `runner` is given. On Ctrl-C, the results hold what was judged."""
    collector, start = Collector(plan), time.perf_counter()
    jobs = min(jobs or default_jobs(), len(plan.chunks))
    if runner or jobs <= 1:
        finished = _run_here(plan, stop_at_first, runner)
    else:
        from .process_pool import run_in_pool  # importing multiprocessing would slow a small run

        finished = run_in_pool(plan, jobs, stop_at_first)
    try:
        with closing(finished):
            for number, result in finished:
                collector.add(number, result)
                advance(plan.chunks[number].profile.name, len(plan.chunks[number].cases))
                if collector.has_enough:
                    break
    except KeyboardInterrupt:
        collector.stopped = "interrupted"
    return Run(plan, collector.results(time.perf_counter() - start), collector.judged_chunks())


def _run_here(
    plan: Plan, stop_at_first: bool, runner: ChunkRunner | None
) -> Generator[tuple[int, ChunkResult], None, None]:
    with WorkerExecutor(plan.timeout) as executor:
        runner = runner or ChunkRunner(plan, executor, stop_at_first)
        for number, chunk in enumerate(plan.chunks):
            result = runner.run(chunk)
            yield number, result
            if result.stopped == "interrupted":
                raise KeyboardInterrupt
