"""Who is timed on what: the plan that judges them first."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ..backends import catalog
from ..backends.declaration import DEFAULT_ENVIRONMENT, Profile
from ..conformance.known.entries import Entry
from ..conformance.matrix.definition import Matrix, builtin_matrices, load_matrix
from ..conformance.plan.config import Config, load_config
from ..conformance.plan.planning import Plan, Request, known_entries, plan_for
from ..conformance.plan.targets import FunctionOptions, Target, find, is_function, select
from ..explain import specs
from ..reference import InputError, unknown
from .groups import job_of, meaning_of
from .records import BASELINE

DEFAULT_MATRIX = "timing"
MOST_ENTRANTS = 20_000


def timing_plan(request: Request, config: Config, baseline: str | None, baseline_python: str | None) -> Plan:
    names = request.backends or config.settings.run or tuple(config.backends)
    folder = Path() if request.matrix else config.folder
    matrix = load_matrix(request.matrix or config.settings.bench.matrix or DEFAULT_MATRIX, folder)
    request = replace(request, policy=request.policy or config.settings.policy, cases=())
    if baseline or baseline_python:
        if len(names) != 1:
            raise InputError("name the one backend, profile or function to compare with the baseline.")
        new, old = _rivals(names[0], baseline or names[0], request, config, baseline_python)
        # The baseline goes by another name, but has the same known failures.
        entries = known_entries(request, config, [old])[old.backend.name]
        old = old.renamed(BASELINE + old.backend.name)
        plan = _plan(request, config, [new, old], matrix)
        chunks = [replace(each, may_decline=each.backend.name == old.backend.name) for each in plan.chunks]
        return replace(
            plan, chunks=chunks, entries=plan.entries | {old.backend.name: tuple(map(_for_baseline, entries))}
        )
    listed = names or catalog.builtin_names()
    # Beside others, `reference` is timed anyway, as the yardstick of each Spec.
    listed = tuple(name for name in listed if name != catalog.REFERENCE) or listed
    targets = _targets(listed, config, request.function, request.python, None)
    return _plan(request, config, [replace(target, named=bool(names)) for target in targets], matrix)


def _plan(request: Request, config: Config, targets: list[Target], matrix: Matrix) -> Plan:
    plans = [
        plan_for(
            replace(request, function=FunctionOptions()),
            config,
            [replace(target, profiles=(each,), named=False, named_profiles=())],
            _suited(matrix, each, request.function),
        )
        for target in targets
        for each in target.profiles
    ]
    entries = {name: listed for plan in plans for name, listed in plan.entries.items()}
    chunks = [chunk for plan in plans for chunk in plan.chunks]
    chunks = [replace(chunk, if_scale=None) for chunk in chunks]
    return replace(plans[0], matrix=matrix, targets=targets, chunks=chunks, entries=entries)


def _rivals(
    new: str, old: str, request: Request, config: Config, old_python: str | None
) -> tuple[Target, Target]:
    """Each side, with the profiles whose Spec the other has too."""
    old_config = config
    if old.lower().endswith(".toml"):
        old, old_config = new, load_config(Path(old))
    options = (
        request.function if request.function.like else _like_the_other(new, old, config, request.function)
    )
    sides = [
        *_targets([new], config, options, request.python, old),
        *_targets([old], old_config, options, old_python or request.python, new),
    ]
    common = set.intersection(*({meaning_of(each.spec) for each in side.profiles} for side in sides))
    if not common:
        first, second = (f"{t.profiles[0].name} is {specs.summary(t.profiles[0].spec)}" for t in sides)
        raise InputError(f"only resizes with the same Spec are compared: {first}, but {second}.")
    ours, theirs = (
        replace(t, profiles=tuple(p for p in t.profiles if meaning_of(p.spec) in common)) for t in sides
    )
    return ours, theirs


def only(plan: Plan, wanted: Sequence[str]) -> Plan:
    """The cases named by id or by family, with the same job in other layouts."""
    cases = [case for chunk in plan.chunks for case in chunk.cases]
    for name in wanted:
        if not any(name in (case.id, case.family) for case in cases):
            raise unknown(f"case of {plan.matrix.name}", name, [n for c in cases for n in (c.family, c.id)])
    jobs = {job_of(case) for case in cases if not wanted or case.id in wanted or case.family in wanted}
    chunks = [replace(chunk, cases=[c for c in chunk.cases if job_of(c) in jobs]) for chunk in plan.chunks]
    if (count := sum(len(chunk.cases) for chunk in chunks)) > MOST_ENTRANTS:
        raise InputError(f"{count:,} cases are past the limit of {MOST_ENTRANTS:,} that one bench can time.")
    return replace(plan, chunks=[chunk for chunk in chunks if chunk.cases or not wanted])


def _like_the_other(new: str, old: str, config: Config, options: FunctionOptions) -> FunctionOptions:
    """A function that is compared with one profile is meant to be like it."""
    for function, other in ((new, old), (old, new)):
        if is_function(function) and not is_function(other):
            profiles = find(other, config, blind=True).profiles
            if len(profiles) == 1 and other.partition(".")[0] in catalog.builtin_names():
                return replace(options, like=profiles[0].name)
            if len(profiles) == 1:
                return replace(options, like=profiles[0].like)
    return options


def _targets(
    names: Sequence[str], config: Config, options: FunctionOptions, python: str | None, other: str | None
) -> list[Target]:
    """Each in one environment: its default, or the one after an @. One backend may appear in several."""
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault("" if is_function(name) else name.partition("@")[2], []).append(name)
    targets = []
    for group in groups.values():
        if not any(map(is_function, group)) and any(map(is_function, [*names, other or ""])):
            found = select(group, config, replace(options, like=None), python)
        else:
            found = select(group, config, options, python)
        targets += [
            each.renamed(f"{each.backend.name}@{each.environment}")
            if each.environment
            else replace(each, environment=DEFAULT_ENVIRONMENT)
            for each in found
        ]
    return targets


def _for_baseline(entry: Entry) -> Entry:
    profiles = (*entry.profiles, *(BASELINE + name for name in entry.profiles))
    return replace(entry, backend=entry.backend and BASELINE + entry.backend, profiles=profiles)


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
        axes["dtype"] = taken if options.dtypes else usual or ["float32" if "float32" in taken else taken[0]]
        if options.channels:
            axes["channels"] = [n for n in axes["channels"] if n in options.channels] or options.channels[:1]
        families.append(replace(family, axes=axes))
    return replace(matrix, families=tuple(families))
