"""The timing matrix as pytest-benchmark tests, whose clock moves by the worker's own times."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Any

import pytest
from msgspec.structs import replace

from ..conformance.cases.case import Case
from ..conformance.plan.chunks import Chunk
from ..conformance.plan.config import load_config
from ..conformance.plan.planning import Request
from ..conformance.results.records import Results
from ..conformance.run.chunks import ChunkRunner
from ..conformance.run.executor import WorkerExecutor
from ..explain import specs
from ..reference.errors import InputError
from ..reports.bench import timing_text
from ..reports.bench.causes import with_timing_causes
from ..timing.groups import TimedCall, group_key, judged_calls
from ..timing.late_failures import with_late_failure
from ..timing.planning import BenchOptions, BenchPlan, plan_bench
from ..timing.workers import TURN_SECONDS, CallFailed, WorkerSet
from . import gate
from .pytest_items import conclude_item

SECONDS_EACH = 0.2
LEAST_TURNS, MOST_TURNS = 5, 200


class BenchFile(pytest.File):
    """A resizecheck.toml as one benchmark for each profile and case."""

    def collect(self) -> Iterator[pytest.Function]:
        option = self.config.getoption
        if not self.config.pluginmanager.hasplugin("benchmark"):
            raise self.CollectError("--resizecheck-bench needs pytest-benchmark. Install it.")
        request = Request(matrix=option("resizecheck_matrix"), cases=tuple(option("resizecheck_case")))
        try:
            benchmarks = _Benchmarks(plan_bench(request, load_config(self.path), BenchOptions()))
        except InputError as error:
            raise self.CollectError(str(error)) from None
        self.config.add_cleanup(benchmarks.close)
        if not benchmarks.cases:
            raise self.CollectError("no case can run: these backends support none of the matrix.")
        for chunk, case in benchmarks.cases:

            def test(
                benchmark: Any, request: pytest.FixtureRequest, chunk: Chunk = chunk, case: Case = case
            ) -> None:
                if hasattr(request.config, "workerinput"):  # other tests are running beside this one
                    benchmark.disabled = True
                results = benchmarks.run(chunk, case, benchmark)
                conclude_item(request.node, results, len(benchmarks.cases))

            item = pytest.Function.from_parent(self, name=f"{chunk.profile.name}/{case.id}", callobj=test)
            spec, job = group_key(chunk, case)
            group = f"{timing_text.job(job)}; {specs.summary(spec)}"
            item.add_marker(pytest.mark.benchmark(timer=benchmarks.now, group=group))
            yield item


class _Benchmarks:
    """Judges and times one config's cases. A worker is kept while the tests stay with its profile."""

    def __init__(self, bench: BenchPlan) -> None:
        self._bench = bench
        self._runner = ChunkRunner(bench.plan, WorkerExecutor(bench.plan.timeout))
        self._workers: dict[tuple[str, str], WorkerSet] = {}
        self._clock = 0.0
        with closing(self._runner.executor):
            chunks = [self._as_loaded(chunk) for chunk in bench.plan.chunks]
        self.cases = [(chunk, case) for chunk in chunks for case in chunk.cases]

    def now(self) -> float:
        return self._clock

    def close(self) -> None:
        self._runner.executor.close()
        self._close_workers()

    def _close_workers(self) -> None:
        while self._workers:
            self._workers.popitem()[1].close()

    def _as_loaded(self, chunk: Chunk) -> Chunk:
        """Settle which cases a chunk has, where that depends on whether its function takes `scale`."""
        scaled = chunk.if_scale
        if scaled and scaled.cases != chunk.cases:
            empty = replace(chunk, cases=[], if_scale=replace(scaled, cases=[]))
            if self._runner.run(empty).used_scale:
                return scaled
        return replace(chunk, if_scale=None)

    def run(self, chunk: Chunk, case: Case, benchmark: Any) -> Results:
        """Judge a case as `bench` does, and time it if `bench` would."""
        plan = replace(self._bench.plan, chunks=[replace(chunk, cases=[case], unsupported={})])
        run = gate.check(plan, runner=self._runner, diagnosis_calls=gate.CALLS_FOR_ONE_FAMILY)
        results = replace(run.results, stopped=run.results.stopped or "selected-cases")  # so none is stale
        call = next(judged_calls(run), None)
        if call and not call.obstacle and not benchmark.disabled:
            try:
                self._time(call, benchmark)
                return results
            except CallFailed as failed:
                self._close_workers()
                results = with_timing_causes(with_late_failure(results, failed))
        benchmark.disabled = True
        benchmark(lambda: None)  # or it would warn that the fixture was not used
        return results

    def _workers_for(self, call: TimedCall) -> WorkerSet:
        key = (call.name, call.case.operator)
        if key not in self._workers:
            self._close_workers()
            self._workers[key] = WorkerSet([call], self._bench.plan.timeout, self._bench.threads)
        return self._workers[key]

    def _time(self, call: TimedCall, benchmark: Any) -> None:
        workers = self._workers_for(call)
        first_seconds = workers.stage(call)
        pace = workers.pace(call)
        count = min(max(int(SECONDS_EACH / max(pace, TURN_SECONDS)), LEAST_TURNS), MOST_TURNS)
        # No other worker takes the caches here, and a stall on a warm-up call would be left out of the mean.
        turns = [workers.turn(call, pace, may_warm_up=False).seconds for _ in range(count)]
        workers.inspect(call)
        workers.forget(call)
        benchmark.extra_info.update(
            first_seconds=first_seconds,
            peak_bytes=call.peak_bytes,
            error=call.error,
            threads=self._bench.threads,
        )
        benchmark.cprofile = None  # a profile would show this process, which only waits
        benchmark.pedantic(partial(self._advance, iter(turns)), rounds=count)

    def _advance(self, turns: Iterator[float]) -> None:
        self._clock += next(turns)
