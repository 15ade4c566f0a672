"""Gathering what a plan's chunks found, in whatever order they finish, into results."""

from msgspec.structs import replace

from ...backends.declaration import Profile
from ..operators.pipeline.stages import PipelineProfile
from ..plan.chunks import Chunk
from ..plan.planning import Plan
from ..plan.targets import Target
from ..results.merging import join_backends, join_profiles, sorted_failures
from ..results.records import Counts, ProfileRecord, Results, Stopped
from .chunks import ChunkResult
from .evidence import batches
from .known_usage import known_records


class Collector:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._finished: dict[int, ChunkResult] = {}
        self._shared: dict[str, ProfileRecord] = {}
        self.stopped: Stopped = "selected-cases" if plan.request.cases else ""
        self.has_enough = False

    def add(self, number: int, result: ChunkResult) -> None:
        if profile := result.profile:  # each chunk brings its own copy of these
            shared = self._shared.setdefault(profile.name, profile)
            if profile.code == shared.code:
                result = replace(result, profile=replace(profile, code=shared.code, spec=shared.spec))
            else:
                self._shared[profile.name] = profile
        self._finished[number] = result
        if result.stopped == "first-failure" or result.backend.status == "will-not-load":
            self.stopped, self.has_enough = "first-failure", True
        elif result.stopped:
            self.stopped = result.stopped

    def results(self, seconds: float) -> Results:
        plan, parts = self._plan, [self._finished[number] for number in sorted(self._finished)]
        environments = {target.backend.name: target.environment for target in plan.targets}
        backends = [
            replace(record, environment=environments[record.name])
            for record in join_backends(part.backend for part in parts)
        ]
        profiles, changed = join_profiles(part.profile for part in parts if part.profile)
        planned = {profile.name: (target, profile) for target in plan.targets for profile in target.profiles}
        profiles = [_as_planned(record, *planned[record.name]) for record in profiles]
        failures = sorted_failures(failure for part in parts for failure in part.failures)
        errors = [part.error for part in parts if part.error]
        errors += [f"{name} changed while the run was going on. Run it again." for name in changed]
        return Results(
            summary=sum((record.counts for record in profiles), Counts()),
            matrix=plan.matrix.name,
            selection=plan.selection,
            shard=plan.request.shard,
            stopped=self.stopped,
            seconds=round(seconds, 3),
            backends=backends,
            profiles=profiles,
            not_run=plan.not_run,
            aborted=errors[0] if errors else "",
            known=known_records(plan, backends, failures, self.judged_chunks()),
            failures=failures,
        )

    def judged_chunks(self) -> list[Chunk]:
        """Return the chunks less the cases that were never reached, which are no evidence of passing."""
        chunks = []
        for number, result in sorted(self._finished.items()):
            chunk = self._plan.chunks[number]
            chunk = chunk.if_scale if result.used_scale and chunk.if_scale else chunk
            chunk = chunk.for_version(result.backend.version)
            if result.reached < len(chunk.cases):
                in_order = [case for batch in batches(chunk.cases) for case in batch]
                chunk = replace(chunk, cases=in_order[: result.reached])
            chunks.append(chunk)
        return chunks


def _as_planned(record: ProfileRecord, target: Target, profile: Profile) -> ProfileRecord:
    """Add what only the plan knows of a profile."""
    may_be_absent = target.backend.is_builtin or any(table.versions for table in profile.supports)
    return replace(
        record,
        is_optional=may_be_absent and profile.name not in target.named_profiles,
        has_spec=not (target.blind or target.is_pipeline),
        original=profile.reference if isinstance(profile, PipelineProfile) else None,
    )
