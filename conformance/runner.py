"""Running a plan, and gathering what its chunks found into results."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing

from msgspec.structs import replace

from .lanes import default_jobs, run_chunks
from .plan import Plan
from .results import BackendRecord, KnownRecord, ProfileRecord, Results
from .session import ChunkResult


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
        if record.status == "not-installed" and any(t.named and t.backend.name == record.name for t in self.plan.targets):
            record = replace(record, status="will-not-load")
        if record.status != "ran" or record.name not in self._backends:
            self._backends[record.name] = record
        if record.status == "ran":
            self._profiles[result.profile].add(result.family, result.counts, result.variants)
            self.results.failures += result.failures
        return record.status != "will-not-load"

    def finish(self) -> Results:
        results, names = self.results, [target.backend.name for target in self.plan.targets]
        results.backends = [self._backends[name] for name in names if name in self._backends]
        results.profiles = [record for record in self._profiles.values() if record.families]
        results.known = self._known_records()
        results.tidy()
        return results

    def _known_records(self) -> list[KnownRecord]:
        owners = {name: record.backend for name, record in self._profiles.items()}
        matches = Counter((owners[each.profile], name) for each in self.results.failures for name in each.known)
        anywhere = {name for _, name in matches}
        records = []
        for target in self.plan.targets:
            backend = self._backends.get(target.backend.name)
            for entry in self.plan.entries[backend.name] if backend and backend.status == "ran" else ():
                assert backend
                if entry.backend not in (None, backend.name):
                    continue
                covered = [p for p in target.backend.profiles if entry.covers_profile(backend.name, p.name)]
                due = (
                    entry.matrix in (None, self.plan.matrix.name)
                    and entry.covers_version(backend.version)
                    and all(profile in target.profiles for profile in covered)
                    and bool(entry.backend or entry.name not in anywhere or self.plan.request.shard)
                )
                records.append(KnownRecord(entry.name, backend.name, entry.reason, due, matches[backend.name, entry.name]))
        return records


def run_plan(
    plan: Plan,
    jobs: int | None = None,
    stop_at_first: bool = False,
    advance: Callable[[str, int], None] = lambda profile, cases: None,
) -> Results:
    """On Ctrl-C, the results hold the chunks that had finished."""
    from .explain.diagnosis import diagnose

    gatherer, start, done = Gatherer(plan), time.perf_counter(), []
    results = gatherer.results
    try:
        with closing(run_chunks(plan, jobs or default_jobs(), stop_at_first)) as finished:
            for number, result in finished:
                advance(result.profile, len(plan.chunks[number].cases))
                if not gatherer.add(result):
                    results.stopped = "first-failure"
                    break
                if stop_at_first and result.counts.failed and _is_verdict(result):
                    results.stopped = "first-failure"
                    break
                done.append(plan.chunks[number])
    except KeyboardInterrupt:
        results.stopped = "interrupted"
    gatherer.finish()
    diagnose(results, plan, done)
    results.seconds = round(time.perf_counter() - start, 3)
    return results


def _is_verdict(result: ChunkResult) -> bool:
    return bool(result.counts.passed) or any(each.finding.kind != "not-implemented" for each in result.failures)
