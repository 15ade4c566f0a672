"""A whole bench: judge every output, then time rounds until the answer is clear or the time is up."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from importlib.metadata import version
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict, replace

from ..conformance.judge.finding import NUMERIC
from ..conformance.plan.config import Config, per_cent
from ..conformance.plan.planning import Plan, Request
from ..conformance.results.causes import Cause
from ..conformance.results.merging import combine
from ..conformance.results.records import Counts, Failure, Results
from ..conformance.run.loop import Run
from ..reference import InputError
from . import measuring, verdicts
from .groups import Heat, heats_of, is_gate, without_yardstick
from .machine import commit_of, this_machine, usable_cores
from .planning import only, timing_plan
from .records import BenchResults, Timing
from .sampling import Disqualified, run_round

# For each profile of a comparison. With starting and reporting, one profile stays under half a minute.
DEFAULT_BUDGET = 27.0
PLAIN_ROUNDS = (3, 6)
# What each entrant gets of each round, if its calls are short enough.
PLAIN_SECONDS, GATE_SECONDS = 0.015, 0.04


class BenchOptions(Struct, frozen=True, kw_only=True):
    """What is left out comes from the config. `threshold` is in per cent."""

    baseline: str | None = None
    baseline_python: str | None = None
    budget: float | None = None
    threshold: float | str | None = None
    threads: int | None = None
    strict: bool = False
    commit: str | None = None


class Bench(NamedTuple):
    plan: Plan
    config: Config
    options: BenchOptions
    threads: int
    # As a share.
    threshold: float


def prepare(request: Request, config: Config, options: BenchOptions) -> Bench:
    threshold = per_cent(options.threshold or config.settings.bench.threshold) / 100
    threads = options.threads or config.settings.bench.threads
    if threads > (cores := len(usable_cores()) or threads):
        raise InputError(f"{threads} threads cannot be timed on {cores} core{'s' * (cores > 1)}.")
    plan = only(timing_plan(request, config, options.baseline, options.baseline_python), request.cases)
    if is_gate(plan) and not measuring.pairs_of(list(heats_of(plan, set(), set()))):
        raise InputError(
            f"the two sides have no case of {plan.matrix.name} in common. Choose with --layout and --dtype."
        )
    return Bench(plan, config, options, threads, threshold)


def judged_heats(plan: Plan, results: Results) -> list[Heat]:
    """A wrong result is left out of the heats."""
    if results.error or results.stopped:
        return []
    wrong, known = set[tuple[str, str]](), set[tuple[str, str]]()
    for failure in results.failures:
        has_output = failure.finding.kind in NUMERIC
        (known if failure.known and has_output else wrong).add((failure.profile, failure.id))
    ran = {record.name for record in results.backends if record.status == "ran"}
    wrong |= {(c.profile.name, case.id) for c in plan.chunks if c.backend.name not in ran for case in c.cases}
    return list(heats_of(plan, wrong, known))


def run_bench(bench: Bench, run: Run, advance: Callable[[str], None] = lambda _: None) -> BenchResults:
    """Time what `run` has judged right. On Ctrl-C, the results hold the rounds that had finished."""
    options, settings, start = bench.options, bench.config.settings.bench, time.perf_counter()
    given = options.budget or settings.budget
    # An entry is not stale for missing these few cases.
    results = replace(run.results, known=[replace(each, should_match=False) for each in run.results.known])
    start -= results.seconds
    heats = judged_heats(replace(bench.plan, chunks=run.chunks), results)
    pairs, rounds, last = measuring.pairs_of(heats), 0, 0.0
    if is_gate(bench.plan) and heats and not pairs and not results.summary.failed:
        raise InputError("nothing was compared: there is no case on which both sides give a result.")
    budget = given or DEFAULT_BUDGET * max(len(pairs), 1)

    def is_enough() -> bool:
        is_late = time.perf_counter() - start + last > budget
        if not pairs:
            return rounds >= (PLAIN_ROUNDS[1] if not is_late else 1 if given else PLAIN_ROUNDS[0])
        return rounds > 0 and (is_late or verdicts.is_clear(measuring.tables_of(pairs), bench.threshold))

    try:
        while heats and not is_enough():
            advance(f"round {rounds + 1}")
            began = time.perf_counter()
            try:
                # The yardstick is no part of the verdict, so a long comparison goes on without it.
                timed = (
                    heats
                    if rounds < verdicts.LEAST_ROUNDS or not pairs
                    else list(map(without_yardstick, heats))
                )
                run_round(timed, GATE_SECONDS if pairs else PLAIN_SECONDS, bench.plan.timeout, bench.threads)
            except Disqualified as fault:
                results = disqualify(fault, results, heats)
                pairs = measuring.pairs_of(heats)
            else:
                rounds, last = rounds + 1, time.perf_counter() - began
    except KeyboardInterrupt:
        results = replace(results, stopped="interrupted")
    results = replace(results, seconds=round(time.perf_counter() - start, 3))
    timing = Timing(
        time=datetime.now(UTC).isoformat(timespec="microseconds"),
        commit=options.commit or commit_of(bench.config.folder),
        machine=this_machine(),
        resizecheck=version("resizecheck"),
        threads=bench.threads,
        rounds=rounds,
        measurements=list(measuring.measurements(heats)) if rounds else [],
    )
    if pairs and rounds:
        strict = options.strict or settings.strict
        timing.gate = measuring.gate_of(pairs, bench.threshold, strict, results.seconds)
    return BenchResults(**asdict(results), timing=timing)


def disqualify(fault: Disqualified, results: Results, heats: list[Heat]) -> Results:
    """What passed when it was judged went wrong later."""
    entrant, finding = fault.entrant, fault.finding
    name, case = entrant.profile.name, entrant.case
    if entrant.role == "yardstick":
        raise InputError(f"reference failed on {case.id}: {finding.message}")
    heat = next(each for each in heats if entrant in each.entrants)
    heat.entrants.remove(entrant)
    if heat.entrants == heat.of("yardstick"):
        heats.remove(heat)
    record = next(each for each in results.profiles if each.name == name)
    counts = Counts(failed=1, known=-1) if entrant.is_known_wrong else Counts(failed=1, passed=-1)
    record = replace(record, families={case.family: counts}, variants={}, unsupported={})
    headline = "It was right when it was judged, but went wrong while it was being timed."
    example = f"{finding.message}\nIn the matrix: --case {case.id}"
    cause = Cause(name, f"while-timed-{len(results.profiles)}", ("conduct:timing",), headline, 1, example)
    failure = Failure(name, case.id, case, finding, cause=cause.name)
    return combine(
        [results, Results(matrix=results.matrix, profiles=[record], causes=[cause], failures=[failure])]
    )
