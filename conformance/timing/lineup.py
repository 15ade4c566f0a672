"""Who is timed on what: the plan that judges them, and the heats in which they take turns."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from dataclasses import replace as changed
from pathlib import Path
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from ...backends import catalog
from ...backends.declaration import DEFAULT_ENVIRONMENT, Backend, Profile
from ...backends.supports import Supports
from ...reference import InputError, Spec, unknown
from ..config import Config
from ..explain import specs
from ..explain.subject import DERIVED
from ..judge.known import Entry
from ..matrix.case import Case
from ..matrix.definition import Matrix, builtin_matrices, load_matrix
from ..plan import Comparison, Plan, Request, plan_for
from ..targets import FunctionOptions, Target, find, is_function, select

DEFAULT_MATRIX = "timing"
BASELINE = "baseline "
MOST_ENTRANTS = 20_000
Role = Literal["subject", "baseline", "yardstick"]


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


def timing_plan(request: Request, config: Config, baseline: str | None, baseline_python: str | None) -> Plan:
    names, options = request.backends or config.settings.run or tuple(config.backends), request.function
    if baseline_python and not baseline and len(names) == 1:
        baseline = names[0]
    if (baseline or baseline_python) and len(names) != 1:
        raise InputError("name the one backend, profile or function to compare with the baseline.")
    if baseline and not options.like:
        options = _like_the_other(names[0], baseline, config, options)
    sides = [_targets(names, config, options, request.python, baseline)]
    if baseline:
        old = _targets([baseline], config, options, baseline_python or request.python, names[0])
        sides = _matched(sides[0][0], old[0])
    folder = Path() if request.matrix else config.folder
    matrix = load_matrix(request.matrix or config.settings.bench.matrix or DEFAULT_MATRIX, folder)
    request = replace(request, policy=request.policy or config.settings.policy, cases=())
    plans = [
        plan_for(request, config, [replace(target, profiles=(profile,))], _suited(matrix, profile, options))
        for target in sides[0]
        for profile in target.profiles
    ]
    targets = sides[0]
    if baseline:
        (target,) = sides[1]
        renamed = _as_baseline(target)
        for profile in renamed.profiles:
            plan = plan_for(
                request, config, [replace(renamed, profiles=(profile,))], _suited(matrix, profile, options)
            )
            shared = plan_for(request, config, [replace(target, profiles=())], matrix).entries[
                target.backend.name
            ]
            plans.append(replace(plan, entries={renamed.backend.name: tuple(map(_for_baseline, shared))}))
        targets = [*targets, renamed]
    entries = {name: listed for plan in plans for name, listed in plan.entries.items()}
    chunks = [chunk for plan in plans for chunk in plan.chunks]
    return replace(plans[0], matrix=matrix, targets=targets, chunks=chunks, entries=entries)


def only(plan: Plan, wanted: Sequence[str]) -> Plan:
    """The cases named by id or by family, with the same job in other layouts."""
    cases = [case for chunk in plan.chunks for case in chunk.cases]
    for name in wanted:
        if not any(name in (case.id, case.family) for case in cases):
            raise unknown(f"case of {plan.matrix.name}", name, [n for c in cases for n in (c.family, c.id)])
    jobs = {_job(case) for case in cases if not wanted or case.id in wanted or case.family in wanted}
    chunks = [replace(chunk, cases=[c for c in chunk.cases if _job(c) in jobs]) for chunk in plan.chunks]
    if (count := sum(len(chunk.cases) for chunk in chunks)) > MOST_ENTRANTS:
        raise InputError(f"{count:,} cases are past the limit of {MOST_ENTRANTS:,} that one bench can time.")
    return replace(plan, chunks=[chunk for chunk in chunks if chunk.cases or not wanted])


def _like_the_other(new: str, old: str, config: Config, options: FunctionOptions) -> FunctionOptions:
    """A function that is compared with one profile is meant to be like it."""
    for function, other in ((new, old), (old, new)):
        if is_function(function) and not is_function(other):
            profiles = find(other.partition("@")[0], config, blind=True).profiles
            if len(profiles) == 1 and other.partition(".")[0] in catalog.builtin_names():
                return replace(options, like=profiles[0].name)
            if len(profiles) == 1:
                return replace(options, like=profiles[0].like)
    return options


def _targets(
    names: Sequence[str], config: Config, options: FunctionOptions, python: str | None, other: str | None
) -> list[Target]:
    """Each in one environment: its default, or the one after an @."""
    groups: dict[str, list[str]] = {} if names else {DEFAULT_ENVIRONMENT: []}
    for name in names:
        plain, _, environment = (name, "", "") if is_function(name) else name.partition("@")
        groups.setdefault(environment or DEFAULT_ENVIRONMENT, []).append(plain)
    targets = []
    for label, group in groups.items():
        like_is_for_another = not any(map(is_function, group)) and any(
            map(is_function, [*names, other or ""])
        )
        for target in select(
            group, config, replace(options, like=None) if like_is_for_another else options, python
        ):
            if label not in target.backend.environments:
                raise unknown(f"environment of {target.backend.name}", label, target.backend.environments)
            backend = replace(
                target.backend, environments={DEFAULT_ENVIRONMENT: target.backend.environments[label]}
            )
            target = replace(target, backend=backend)
            targets.append(
                target if label == DEFAULT_ENVIRONMENT else _renamed(target, f"{backend.name}@{label}")
            )
    return targets


def _renamed(target: Target, name: str) -> Target:
    def rename(profiles: tuple[Profile, ...]) -> tuple[Profile, ...]:
        return tuple(replace(p, name=name + p.name.removeprefix(target.backend.name)) for p in profiles)

    backend = replace(target.backend, name=name, profiles=rename(target.backend.profiles))
    return replace(target, backend=backend, profiles=rename(target.profiles))


def _as_baseline(target: Target) -> Target:
    return _renamed(target, BASELINE + target.backend.name)


def _for_baseline(entry: Entry) -> Entry:
    profiles = (*entry.profiles, *(BASELINE + name for name in entry.profiles))
    return replace(entry, backend=entry.backend and BASELINE + entry.backend, profiles=profiles)


def _meaning(spec: Spec, case: Case | None = None) -> Spec:
    """The Spec, less what cannot matter on this case."""
    if spec.roi or (case and case.scale):
        return changed(spec, strict_ties=False)
    keeps_an_axis = case and any(n == m for n, m in zip(case.source, case.size, strict=True))
    return specs.essence(spec if keeps_an_axis else changed(spec, filter_unchanged=False))


def _matched(new: Target, old: Target) -> list[list[Target]]:
    """The profiles of each side whose Spec the other has too."""
    common = {_meaning(p.spec) for p in new.profiles} & {_meaning(p.spec) for p in old.profiles}
    if not common:
        first, second = (f"{t.profiles[0].name} is {specs.summary(t.profiles[0].spec)}" for t in (new, old))
        raise InputError(f"only resizes with the same Spec are compared: {first}, but {second}.")
    return [
        [replace(t, profiles=tuple(p for p in t.profiles if _meaning(p.spec) in common))] for t in (new, old)
    ]


def _suited(matrix: Matrix, profile: Profile, options: FunctionOptions) -> Matrix:
    """In a built-in timing matrix, the options and the backend overrule the usual dtype and channels."""
    if not (
        matrix.name.startswith(DEFAULT_MATRIX) and matrix.name in builtin_matrices() and profile.supports
    ):
        return matrix
    taken = list(dict.fromkeys(dtype for table in profile.supports for dtype in table.dtypes))
    families = []
    for family in matrix.families:
        axes: dict[str, Any] = dict(family.axes)
        usual = [dtype for dtype in axes["dtype"] if dtype in taken]
        axes["dtype"] = taken if options.dtypes else usual or taken[:1]
        if options.channels:
            axes["channels"] = [n for n in axes["channels"] if n in options.channels] or options.channels[:1]
        families.append(replace(family, axes=axes))
    return replace(matrix, families=tuple(families))


def _job(case: Case) -> Case:
    return replace(case, layout=case.layout.removeprefix("N"))


def heats_of(plan: Plan, failed: set[tuple[str, str]], known: set[tuple[str, str]]) -> Iterator[Heat]:
    """`failed` and `known` hold (profile, id) pairs. Every heat has a yardstick: our own `resize`."""
    heats: dict[tuple[Spec, Case], Heat] = {}
    for chunk in plan.chunks:
        role: Role = "baseline" if chunk.backend.name.startswith(BASELINE) else "subject"
        checks = tuple(check for check in chunk.comparisons if not check.peer and not check.when)
        for case in chunk.cases:
            if (key := (chunk.profile.name, case.id)) not in failed:
                spec = _meaning(chunk.profile.spec, case)
                entrant = Entrant(chunk.backend, chunk.profile, case, role, checks, key in known)
                heats.setdefault((spec, _job(case)), Heat(spec, [])).entrants.append(entrant)
    reference = catalog.builtin(catalog.REFERENCE)
    is_gate = any(target.backend.name.startswith(BASELINE) for target in plan.targets)
    for heat in heats.values():
        if is_gate or not any(each.backend.name == reference.name for each in heat.entrants):
            heat.entrants.append(_yardstick(reference, heat))
        yield heat


def _yardstick(reference: Backend, heat: Heat) -> Entrant:
    case: Any = heat.entrants[0].case
    supports = (Supports(dtypes=(case.dtype,), layouts=(case.layout,), scale=True),)
    args = {"spec": asdict(heat.spec)}
    profile = replace(
        reference.profiles[0], name=reference.name, spec=heat.spec, args=args, supports=supports
    )
    # It has a worker to itself, so that neither side of a comparison shares one with it.
    return Entrant(replace(reference, name="yardstick"), profile, case, "yardstick", (DERIVED,))
