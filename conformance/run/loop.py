"""Running a plan, and gathering what its chunks found into results."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing

from msgspec.structs import replace

from ..matrix.definition import ORACLE
from ..plan.planning import Chunk, Plan
from ..results.records import BackendRecord, KnownRecord, ProfileRecord, Results
from .process_pool import default_jobs, run_chunks
from .session import ChunkResult, Session, batches

LEAST_DIAGNOSIS_SECONDS = 3.5


class Gatherer:
    """Takes chunk results in any order. Passing cases are only counted, so they cost no memory."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.results = Results(matrix=plan.matrix.name, selection=plan.selection, shard=plan.request.shard)
        self.results.stopped = "selected-cases" if plan.request.cases else ""
        self._backends: dict[str, BackendRecord] = {}
        self._profiles = {
            profile.name: ProfileRecord(profile.name, target.backend.name, profile.like, profile.spec)
            for target in plan.targets
            for profile in target.profiles
        }

    def add(self, result: ChunkResult) -> bool:
        """Says whether there is any point in going on."""
        record = result.backend
        if record.status == "not-installed" and any(
            t.named and t.backend.name == record.name for t in self.plan.targets
        ):
            record = replace(record, status="will-not-load")
        if record.status != "ran" or record.name not in self._backends:
            self._backends[record.name] = record
        if record.status == "ran":
            self._profiles[result.profile].add(result.family, result.counts, result.variants)
            self.results.failures += result.failures
        return record.status != "will-not-load"

    def finish(self) -> Results:
        results = self.results
        results.backends = [
            replace(self._backends[target.backend.name], environment=target.environment)
            for target in self.plan.targets
            if target.backend.name in self._backends
        ]
        results.profiles = [record for record in self._profiles.values() if record.families]
        results.known = self._known_records()
        results.tidy()
        return results

    def _known_records(self) -> list[KnownRecord]:
        owners = {name: record.backend for name, record in self._profiles.items()}
        matches = Counter(
            (owners[each.profile], name) for each in self.results.failures for name in each.known
        )
        comparisons = [each for chunk in self.plan.chunks for each in chunk.comparisons]
        checks = {each.name for each in comparisons} | {ORACLE for each in comparisons if not each.peer}
        records = []
        for target in self.plan.targets:
            backend = self._backends.get(target.backend.name)
            for entry in self.plan.entries[backend.name] if backend and backend.status == "ran" else ():
                assert backend
                if not entry.covers_backend(backend.name):
                    continue
                covered = [p for p in target.backend.profiles if entry.covers_profile(backend.name, p.name)]
                due = (
                    entry.matrix in (None, self.plan.matrix.name)
                    and entry.environment == target.environment
                    and not checks.isdisjoint(entry.checks or [ORACLE])
                    and entry.covers_version(backend.version)
                    and all(profile in target.profiles for profile in covered)
                )
                records.append(
                    KnownRecord(
                        entry.name, backend.name, entry.reason, due, matches[backend.name, entry.name]
                    )
                )
        return records


def run_plan(
    plan: Plan,
    jobs: int | None = None,
    stop_at_first: bool = False,
    advance: Callable[[str, int], None] = lambda profile, cases: None,
) -> Results:
    """On Ctrl-C, the results hold the chunks that had finished."""
    gatherer, start, done = Gatherer(plan), time.perf_counter(), {}
    results = gatherer.results
    try:
        with closing(run_chunks(plan, jobs or default_jobs(), stop_at_first)) as finished:
            for number, result in finished:
                advance(result.profile, len(plan.chunks[number].cases))
                done[number] = judged_part(plan.chunks[number], result, stop_at_first)
                if not gatherer.add(result) or (
                    stop_at_first and result.counts.failed and _is_verdict(result)
                ):
                    results.stopped = "first-failure"
                    break
    except KeyboardInterrupt:
        results.stopped = "interrupted"
    gatherer.finish()
    with Session(plan.timeout) as session:
        seconds = max(LEAST_DIAGNOSIS_SECONDS, 0.7 * (time.perf_counter() - start))
        add_causes(results, plan, [done[number] for number in sorted(done)], seconds, session)
    results.seconds = round(time.perf_counter() - start, 3)
    return results


def add_causes(
    results: Results, plan: Plan, chunks: Sequence[Chunk], seconds: float, session: Session
) -> None:
    """With no time, as after Ctrl-C, failures are grouped without calling the backend again."""
    if not results.summary.failed:
        return
    from ...explain.diagnose.diagnosis import diagnose

    try:
        diagnose(results, plan, chunks, seconds * (results.stopped != "interrupted"), session)
    except KeyboardInterrupt:
        results.causes.clear()
        diagnose(results, plan, chunks, 0, session)


def judged_part(chunk: Chunk, result: ChunkResult, stopped_early: bool) -> Chunk:
    """The chunk less the cases that it never reached, which are no evidence of passing."""
    if not (stopped_early and result.counts.failed):
        return chunk
    in_order = [case for batch in batches(chunk.cases) for case in batch]
    return replace(chunk, cases=in_order[: in_order.index(result.failures[-1].case) + 1])


def _is_verdict(result: ChunkResult) -> bool:
    return bool(result.counts.passed) or any(
        each.finding.kind != "not-implemented" for each in result.failures
    )
