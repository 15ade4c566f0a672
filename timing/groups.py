"""Heats: the profiles that do one job with one Spec, and so can take turns and be ranked."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from dataclasses import replace as changed
from typing import Any, NamedTuple

from msgspec.structs import replace

from ..backends import catalog
from ..backends.declaration import DEFAULT_ENVIRONMENT, Backend, Profile
from ..backends.supports import Supports
from ..conformance.cases.case import Case
from ..conformance.plan.chunks import DERIVED, Comparison
from ..conformance.plan.planning import Plan
from ..explain import specs
from ..reference import InputError, Spec
from .records import BASELINE, Role


@dataclass(eq=False)
class Entrant:
    """One profile on one case, and what has been measured of it."""

    backend: Backend
    profile: Profile
    case: Case
    role: Role
    checks: tuple[Comparison, ...]
    is_known_wrong: bool = False
    samples: list[list[float]] = field(default_factory=list)
    first_seconds: list[float] = field(default_factory=list)
    peak_bytes: int | None = None
    error: float | None = None


class Heat(NamedTuple):
    spec: Spec
    entrants: list[Entrant]

    def of(self, role: Role) -> list[Entrant]:
        return [each for each in self.entrants if each.role == role]


def meaning_of(spec: Spec, case: Case | None = None) -> Spec:
    """The Spec, less what cannot matter on this case."""
    if spec.roi or (case and case.scale):
        return changed(spec, strict_ties=False)
    keeps_an_axis = case and any(n == m for n, m in zip(case.source, case.size, strict=True))
    return specs.essence(spec if keeps_an_axis else changed(spec, filter_unchanged=False))


def job_of(case: Case) -> Case:
    return replace(case, layout=case.layout.removeprefix("N"), environment=DEFAULT_ENVIRONMENT)


def is_gate(plan: Plan) -> bool:
    return any(target.backend.name.startswith(BASELINE) for target in plan.targets)


def heats_of(plan: Plan, failed: set[tuple[str, str]], known: set[tuple[str, str]]) -> Iterator[Heat]:
    """`failed` and `known` hold (profile, id) pairs. Every heat has a yardstick: our own `resize`."""
    heats: dict[tuple[Spec, Case], Heat] = {}
    for chunk in plan.chunks:
        role: Role = "baseline" if chunk.backend.name.startswith(BASELINE) else "subject"
        checks = tuple(check for check in chunk.comparisons if not check.peer and not check.when)
        for case in chunk.cases:
            if not case.is_plain:
                raise InputError(f"only plain resizes of NumPy's dtypes are timed, and {case.id} is not one.")
            if (key := (chunk.profile.name, case.id)) not in failed:
                spec = meaning_of(chunk.profile.spec, case)
                entrant = Entrant(chunk.backend, chunk.profile, case, role, checks, key in known)
                heats.setdefault((spec, job_of(case)), Heat(spec, [])).entrants.append(entrant)
    reference = catalog.builtin(catalog.REFERENCE)
    for heat in heats.values():
        if is_gate(plan) or not any(each.backend.name == reference.name for each in heat.entrants):
            heat.entrants.append(_yardstick(reference, heat))
        yield heat


def without_yardstick(heat: Heat) -> Heat:
    return Heat(heat.spec, [each for each in heat.entrants if each.role != "yardstick"])


def _yardstick(reference: Backend, heat: Heat) -> Entrant:
    case: Any = replace(heat.entrants[0].case, environment=DEFAULT_ENVIRONMENT)
    supports = (Supports(dtypes=(case.dtype,), layouts=(case.layout,), scale=True),)
    args = {"spec": asdict(heat.spec)}
    profile = replace(
        reference.profiles[0], name=reference.name, spec=heat.spec, args=args, supports=supports
    )
    # It has a worker to itself, so that neither side of a comparison shares one with it.
    return Entrant(replace(reference, name="yardstick"), profile, case, "yardstick", (DERIVED,))
