"""Timing groups: the profiles that do one job with one Spec, and so can take turns and be ranked."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from ..backends import catalog
from ..backends.declaration import DEFAULT_ENVIRONMENT
from ..conformance.cases.case import Case
from ..conformance.judge.finding import NUMERIC
from ..conformance.known.entries import Entry
from ..conformance.operators.registry import operator_of
from ..conformance.plan.chunks import DERIVED, Chunk
from ..conformance.results.records import Failure
from ..conformance.run.excuses import Excuses
from ..conformance.run.executor import WorkerExecutor
from ..conformance.run.loop import Run
from ..reference import Spec
from .estimates import Turns
from .records import BASELINE, BASELINE_PREFIX, NAMED, REFERENCE, Obstacle, Role, Unranked


@dataclass(eq=False)
class TimedCall:
    """One profile on one case, and what has been measured of it so far."""

    chunk: Chunk
    case: Case
    role: Role
    excuses: Excuses
    # Why it is not timed, if it is not.
    obstacle: Obstacle | None = None
    is_known_wrong: bool = False
    unranked: Unranked | None = None
    # By the round's number.
    rounds: dict[int, Turns] = field(default_factory=dict)
    peak_bytes: int | None = None
    error: float | None = None

    @property
    def name(self) -> str:
        return self.chunk.profile.name

    @property
    def is_ranked(self) -> bool:
        return not (self.is_known_wrong or self.unranked)


class TimingGroup(NamedTuple):
    spec: Spec
    calls: list[TimedCall]

    def timed(self, *roles: Role) -> list[TimedCall]:
        """Return the calls of these roles that nothing keeps from being timed."""
        return [each for each in self.calls if each.role in roles and not each.obstacle]


def role_of(chunk: Chunk) -> Role:
    return BASELINE if chunk.backend.name.startswith(BASELINE_PREFIX) else NAMED


def job_of(case: Case) -> Case:
    """Return the case, less whatever does not keep two calls from being compared."""
    return replace(case, layout=case.layout.removeprefix("N"), environment=DEFAULT_ENVIRONMENT)


def layout_of(case: Case) -> str:
    """Return its layout, less a batch axis that holds only one image."""
    return (case if case.batch > 1 else job_of(case)).layout


def group_key(chunk: Chunk, case: Case, is_comparison: bool = False) -> tuple[Spec, Case]:
    """Return the Spec and the job."""
    job = job_of(case)
    if is_comparison:  # one side may take factors, and the other the sizes that they give
        job = replace(job, scale=None)
    keeps_an_axis = any(n == m for n, m in zip(case.source, case.size, strict=True))
    return chunk.profile.spec.canonical(scaled=bool(job.scale), keeps_an_axis=keeps_an_axis), job


def judged_calls(run: Run, times_wrong_values: bool = False) -> Iterator[TimedCall]:
    """Yield every call that a run judged. By default, wrong values are timed only if they are known."""
    failures: dict[tuple[str, Case], list[Failure]] = defaultdict(list)
    for failure in run.results.failures:
        failures[failure.profile, failure.case].append(failure)
    versions = {record.name: record.version for record in run.results.backends}
    for chunk in run.chunks:
        name = chunk.backend.name
        excuses = _excuses(run.plan.entries[name], chunk, versions[name])
        for case in chunk.cases:
            own = failures[chunk.profile.name, case]
            call = TimedCall(chunk, case, role_of(chunk), excuses, _obstacle(own), is_known_wrong=bool(own))
            if times_wrong_values and call.obstacle == "fails" and _has_values(own):
                call.obstacle, call.is_known_wrong, call.unranked = None, False, "wrong"
            yield call


def _excuses(entries: Sequence[Entry], chunk: Chunk, version: str | None) -> Excuses:
    # Only a peer would make the executor start a worker, and a timed call is judged without one.
    return Excuses(entries, chunk, version, WorkerExecutor())


def _obstacle(failures: Sequence[Failure]) -> Obstacle | None:
    if not all(each.known for each in failures):
        return "fails"
    return None if _has_values(failures) else "known-failure"


def _has_values(failures: Sequence[Failure]) -> bool:
    return all(each.finding.kind in NUMERIC for each in failures)


def groups_of(
    run: Run, is_comparison: bool, unjudged: Mapping[str, Unranked] | None = None
) -> list[TimingGroup]:
    """Group a run's calls, and add `reference` to each group whose job it can do."""
    groups: dict[tuple[Spec, Case], TimingGroup] = {}
    for call in judged_calls(run, times_wrong_values=not is_comparison):
        call.unranked = (unjudged or {}).get(call.name, call.unranked)
        spec, job = group_key(call.chunk, call.case, is_comparison)
        groups.setdefault((spec, job), TimingGroup(spec, [])).calls.append(call)
    for group in groups.values():
        is_named = any(each.chunk.backend.name == catalog.REFERENCE for each in group.calls)
        if (is_comparison or not is_named) and (reference := _reference_for(group.calls[0])):
            group.calls.append(reference)
    return list(groups.values())


def _reference_for(other: TimedCall) -> TimedCall | None:
    backend, spec = catalog.builtin(catalog.REFERENCE), other.chunk.profile.spec
    case = replace(other.case, environment=DEFAULT_ENVIRONMENT)
    profile = operator_of(case).profile_of(backend.profiles[0])
    supports = tuple(replace(table, layouts=(case.layout,)) for table in profile.supports)  # it takes any
    if not case.table_in(supports):
        return None
    profile = replace(profile, name=backend.name, spec=spec, args={"spec": asdict(spec)}, supports=supports)
    # Under another name it has a worker to itself, which neither side of a comparison shares.
    backend = replace(backend, name=REFERENCE)
    chunk = Chunk(backend, profile, case.family, (DERIVED,), [case], operator=case.operator)
    return TimedCall(chunk, case, REFERENCE, _excuses((), chunk, None))
