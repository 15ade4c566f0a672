"""The timing matrix as pytest-benchmark tests, whose clock moves by the worker's own times."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

import pytest
from msgspec.structs import replace

from ..conformance.plan.config import load_config
from ..conformance.plan.planning import Request
from ..conformance.run.chunks import ChunkRunner
from ..conformance.run.executor import WorkerExecutor
from ..explain import specs
from ..reference.errors import InputError
from ..reports import wording
from ..reports.bench import timing_text
from ..timing import bench
from ..timing.groups import Entrant, heats_of
from ..timing.sampling import TURN_SECONDS, Disqualified, Track

SECONDS_EACH = 0.2
LEAST_ROUNDS, MOST_ROUNDS = 5, 200


class WorkerClock:
    def __init__(self) -> None:
        self.seconds = 0.0

    def now(self) -> float:
        return self.seconds


class Tracks(ExitStack):
    """One worker at a time, kept for as long as the tests stay with its backend."""

    def __init__(self, prepared: bench.Bench, entrants: list[Entrant]) -> None:
        super().__init__()
        self.prepared, self._entrants = prepared, entrants
        self.judges = ChunkRunner(prepared.plan, WorkerExecutor(prepared.plan.timeout))
        self._current: tuple[str, Track] | None = None

    def of(self, entrant: Entrant) -> Track:
        name = entrant.backend.name
        if not self._current or self._current[0] != name:
            self.close()
            own = [each for each in self._entrants if each.backend.name == name]
            self._current = (
                name,
                self.enter_context(Track(own, self.prepared.plan.timeout, self.prepared.threads)),
            )
        return self._current[1]

    def close(self) -> None:
        self._current = None
        super().close()


class BenchFile(pytest.File):
    def collect(self) -> Iterator[pytest.Function]:
        option = self.config.getoption
        if not self.config.pluginmanager.hasplugin("benchmark"):
            raise self.CollectError("--resizecheck-bench needs pytest-benchmark. Install it.")
        request = Request(matrix=option("resizecheck_matrix"), cases=tuple(option("resizecheck_case")))
        try:
            prepared = bench.prepare(request, load_config(self.path), bench.BenchOptions())
        except InputError as error:
            raise self.CollectError(str(error)) from None
        heats = {each: heat for heat in heats_of(prepared.plan, set(), set()) for each in heat.of("subject")}
        if not heats:
            raise self.CollectError(f"these backends support no case of {prepared.plan.matrix.name}.")
        tracks, clock = Tracks(prepared, list(heats)), WorkerClock()
        self.config.add_cleanup(tracks.close)
        self.config.add_cleanup(tracks.judges.executor.close)
        for entrant in sorted(heats, key=lambda each: each.backend.name):

            def test(benchmark: Any, request: pytest.FixtureRequest, entrant: Entrant = entrant) -> None:
                _judge(tracks, entrant)
                if hasattr(request.config, "workerinput"):  # other tests are running beside this one
                    benchmark.disabled = True
                _time(benchmark, tracks, entrant, clock)

            item = pytest.Function.from_parent(
                self, name=f"{entrant.profile.name}/{entrant.case.id}", callobj=test
            )
            group = (
                f"{timing_text.job(heats[entrant].entrants[0].case)}; {specs.summary(heats[entrant].spec)}"
            )
            item.add_marker(pytest.mark.benchmark(timer=clock.now, group=group))
            yield item


def _judge(tracks: Tracks, entrant: Entrant) -> None:
    plan = tracks.prepared.plan
    chunk = next(
        each for each in plan.chunks if each.profile is entrant.profile and entrant.case in each.cases
    )
    result = tracks.judges.run(replace(chunk, cases=[entrant.case]))
    if result.backend.status != "ran":
        pytest.fail(wording.printable(result.backend.message), pytrace=False)
    for failure in sorted(result.failures, key=lambda each: bool(each.known)):
        message = wording.printable(f"wrong, so not timed: {failure.finding.message}")
        pytest.xfail(message) if failure.known else pytest.fail(message, pytrace=False)


def _time(benchmark: Any, tracks: Tracks, entrant: Entrant, clock: WorkerClock) -> None:
    if benchmark.disabled:
        benchmark(lambda: None)
        return
    track = tracks.of(entrant)

    def turn(turns: Iterator[float]) -> None:
        clock.seconds += next(turns)

    try:
        first = track.stage(entrant)
        rounds = min(
            max(int(SECONDS_EACH / max(track.turn(entrant), TURN_SECONDS)), LEAST_ROUNDS), MOST_ROUNDS
        )
        turns = [track.turn(entrant) for _ in range(rounds)]
        track.inspect(entrant)
        track.forget(entrant)
    except Disqualified as fault:
        tracks.close()
        pytest.fail(wording.printable(f"it went wrong while it was timed: {fault}"), pytrace=False)
    benchmark.extra_info.update(
        first_seconds=first,
        peak_bytes=entrant.peak_bytes,
        error=entrant.error,
        threads=tracks.prepared.threads,
    )
    benchmark.cprofile = None  # a profile would show this process, which only waits
    benchmark.pedantic(partial(turn, iter(turns)), rounds=rounds)
