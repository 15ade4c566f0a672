"""Who is timed on what: the plan that judges them first, and the settings of the timing."""

from collections.abc import Collection, Sequence
from math import inf, isfinite
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ..backends import catalog
from ..backends.declaration import DEFAULT_ENVIRONMENT, Profile
from ..backends.limits import processor_count
from ..conformance.cases.case import NONFINITE, Case
from ..conformance.judge.policies import Policy
from ..conformance.known.entries import Entry
from ..conformance.matrix.definition import Family, Matrix, builtin_matrices, load_matrix
from ..conformance.operators.registry import array_operator_of
from ..conformance.plan.chunks import Adaptation, Chunk, Comparison
from ..conformance.plan.config import BUILTIN, Config, default_names, load_config, per_cent
from ..conformance.plan.planning import Plan, Request, known_entries, plan_for
from ..conformance.plan.targets import FunctionOptions, Target, is_function, like_of, select
from ..explain import specs
from ..reference import InputError, parse_layout
from .groups import group_key, role_of
from .nearest import nearest_spec
from .records import BASELINE, BASELINE_PREFIX, NAMED, Unranked

DEFAULT_MATRIX = "timing"
MOST_CASES = 20_000
ANY_VALUES = Comparison("", Policy("absolute", atol=inf))


class BenchOptions(Struct, frozen=True, kw_only=True):
    """A bench as a front end asks for it. What is left out comes from the config."""

    baseline: str | None = None
    baseline_python: str | None = None
    budget: float | None = None
    # In per cent.
    threshold: float | str | None = None
    threads: int | None = None
    strict: bool = False
    # The user's own backends are only near their Specs, so their values are measured and not judged.
    near: bool = False
    commit: str | None = None

    @property
    def is_comparison(self) -> bool:
        return self.baseline is not None or self.baseline_python is not None


class BenchPlan(Struct, frozen=True, kw_only=True):
    """The cases to judge and then to time, and how to time them."""

    plan: Plan
    config: Config
    is_comparison: bool
    # As a share.
    threshold: float
    strict: bool
    budget: float | None
    threads: int
    commit: str | None
    # The profiles whose values are not judged, each with the reason.
    unjudged: dict[str, Unranked] = {}


def plan_bench(request: Request, config: Config, options: BenchOptions) -> BenchPlan:
    settings = config.settings.bench
    threshold = per_cent(settings.threshold if options.threshold is None else options.threshold) / 100
    threads, budget = options.threads or settings.threads, options.budget or settings.budget
    _check_options(options, threads, budget)
    given_policy = request.policy
    request = replace(request, policy=given_policy or config.settings.policy)
    folder = Path() if request.matrix else config.folder
    matrix = load_matrix(request.matrix or settings.matrix or DEFAULT_MATRIX, folder)
    if options.is_comparison:
        plan = _comparison_plan(request, config, matrix, options)
    else:
        plan = _plan(request, config, matrix, _named_sides(request, config))
    _check_cases(plan, options.is_comparison)
    unjudged = _unjudged(plan.targets, options.near)
    if given_policy and unjudged:
        raise InputError(
            f"--policy would have no effect on {min(unjudged)}, whose values are not judged. "
            "Give it a Spec with --like, and leave out --near."
        )
    return BenchPlan(
        plan=_without_judging(plan, unjudged),
        unjudged=unjudged,
        config=config,
        is_comparison=options.is_comparison,
        threshold=threshold,
        strict=options.strict or settings.strict,
        budget=budget,
        threads=threads,
        commit=options.commit,
    )


def _check_options(options: BenchOptions, threads: int, budget: float | None) -> None:
    if not options.is_comparison and (options.strict or options.threshold is not None):
        given = "--strict" if options.strict else "--threshold"
        raise InputError(
            f"{given} has no effect without --baseline or --baseline-python. Add one, or leave it out."
        )
    if options.is_comparison and options.near:
        raise InputError(
            "only right results are compared with a baseline, so --near cannot go with one. "
            "Say how near they must be instead, as in --policy absolute:2."
        )
    if budget and not isfinite(budget):
        raise InputError(f"the budget must be a number of seconds, not {budget}. Try --budget 60.")
    cores = processor_count()
    if threads > cores:
        raise InputError(
            f"{threads} threads cannot be timed on {cores} {'core' if cores == 1 else 'cores'}. "
            f"Give --threads {cores} or fewer."
        )


def _check_cases(plan: Plan, is_comparison: bool) -> None:
    count = sum(len(chunk.cases) for chunk in plan.chunks)
    if count > MOST_CASES:
        raise InputError(
            f"{count:,} cases are past the limit of {MOST_CASES:,} that one bench can time. "
            "Name fewer profiles, or pick cases with --case."
        )
    jobs: dict[str, set[object]] = {NAMED: set(), BASELINE: set()}
    for chunk in (each for planned in plan.chunks for each in planned.either_way):
        for case in chunk.cases:
            array_operator_of(case)
            if case.form or case.content in NONFINITE:
                raise InputError(
                    f"only ordinary calls on finite values are timed, and {case.id} is not one. "
                    "Leave out --matrix, or pick other cases with --case."
                )
            jobs[role_of(chunk)].add(group_key(chunk, case, is_comparison))
    if is_comparison and jobs[NAMED].isdisjoint(jobs[BASELINE]):
        raise InputError(
            f"the two sides have no case of {plan.matrix.name} in common. Choose with --layout and --dtype."
        )


def _unjudged(targets: Sequence[Target], near: bool) -> dict[str, Unranked]:
    own = [each for each in targets if not each.backend.is_builtin]
    if near and not own:
        raise InputError(
            "--near is for a function of your own, and these backends are built in. Leave it out."
        )
    return {
        profile.name: "unknown" if target.blind else "near"
        for target in own
        for profile in target.profiles
        if near or target.blind
    }


def _without_judging(plan: Plan, unjudged: dict[str, Unranked]) -> Plan:
    """Hold these profiles only to their conduct, and give the nearest Spec to each that has none."""
    nearest = {
        name: nearest_spec(own, plan.timeout)
        for name, reason in unjudged.items()
        if reason == "unknown" and (own := [each for each in plan.chunks if each.profile.name == name])
    }

    def relaxed(chunk: Chunk) -> Chunk:
        if chunk.profile.name not in unjudged:
            return chunk
        profile = replace(chunk.profile, spec=nearest.get(chunk.profile.name, chunk.profile.spec))
        if_scale = chunk.if_scale and relaxed(chunk.if_scale)
        return replace(chunk, profile=profile, comparisons=(ANY_VALUES,), if_scale=if_scale)

    return replace(plan, chunks=list(map(relaxed, plan.chunks)))


class _Side(NamedTuple):
    """A target under its name in this bench, and the name by which known failures speak of it."""

    target: Target
    declared_name: str


def _plan(request: Request, config: Config, matrix: Matrix, sides: Sequence[_Side]) -> Plan:
    targets = [side.target for side in sides]
    plan = plan_for(request, config, targets, matrix, _TimingAdaptation(matrix, request.function, targets))
    entries = {
        side.target.backend.name: tuple(_renamed(e, side) for e in plan.entries[side.target.backend.name])
        for side in sides
    }
    return replace(plan, entries=entries)


def _renamed(entry: Entry, side: _Side) -> Entry:
    """Return the known failure as it applies to a backend that goes by another name."""
    old, new = side.declared_name, side.target.backend.name
    if old == new or not entry.covers_backend(old):
        return entry
    profiles = (new + name[len(old) :] for name in entry.profiles if name.lower().startswith(old.lower()))
    return replace(entry, backend=entry.backend and new, profiles=(*entry.profiles, *profiles))


def _named_sides(request: Request, config: Config) -> list[_Side]:
    names = request.backends or default_names(config)
    sides = _sides(names, config, request.function, request.python, blind=True)
    if not request.backends:
        sides = [side._replace(target=replace(side.target, is_from_config=True)) for side in sides]
    # Beside others, `reference` is timed anyway, with each of their Specs.
    others = [s for s in sides if s.target.backend.name != catalog.REFERENCE or s.target.named_profiles]
    return others or sides


def _sides(
    names: Sequence[str], config: Config, options: FunctionOptions, python: str | None, blind: bool = False
) -> list[_Side]:
    """Select each in one environment: its default, or the one after an @. A backend may be in several."""
    by_environment: dict[str, list[str]] = {}
    for name in names:
        by_environment.setdefault("" if is_function(name) else name.partition("@")[2], []).append(name)
    sides = []
    for listed in by_environment.values():
        is_like_for_others = any(map(is_function, names)) and not any(map(is_function, listed))
        own_options = replace(options, like=None) if is_like_for_others else options
        for target in select(listed, config, own_options, python, blind):
            name = target.backend.name
            if target.environment:
                sides.append(_Side(target.renamed(f"{name}@{target.environment}"), name))
            else:
                sides.append(_Side(replace(target, environment=DEFAULT_ENVIRONMENT), name))
    return sides


def _comparison_plan(request: Request, config: Config, matrix: Matrix, options: BenchOptions) -> Plan:
    names = request.backends or default_names(config)
    if len(names) != 1 or names == (BUILTIN,):
        raise InputError(
            "name the one backend, profile or function to compare with the baseline, "
            "as in `resizecheck bench new.py:resize --baseline old.py:resize --like opencv.linear`."
        )
    new_name, old_name, old_config = names[0], options.baseline or names[0], config
    if old_name.lower().endswith(".toml"):
        old_name, old_config = new_name, load_config(Path(old_name))
    like = request.function.like
    if not like and is_function(new_name) != is_function(old_name):
        like = like_of(old_name if is_function(new_name) else new_name, config)

    def side(name: str, its_config: Config, python: str | None) -> _Side:
        is_like_for_other = not is_function(name) and (is_function(new_name) or is_function(old_name))
        function = replace(request.function, like=None if is_like_for_other else like)
        return _sides([name], its_config, function, python)[0]

    new = side(new_name, config, request.python)
    old = side(old_name, old_config, options.baseline_python or request.python)
    old = old._replace(target=old.target.renamed(BASELINE_PREFIX + old.target.backend.name))
    sides, unmatched = _with_common_specs(new, old)
    plan = _plan(request, config, matrix, sides)
    entries = plan.entries
    if old_config is not config:  # the new code may have mended what the baseline's own file lists
        name = old.target.backend.name
        own = [_renamed(each, old) for each in known_entries(Request(), old_config, [old.target])[name]]
        entries = entries | {name: (*own, *(each for each in entries[name] if each not in own))}
    chunks = [_declining(chunk) if role_of(chunk) == BASELINE else chunk for chunk in plan.chunks]
    return replace(plan, chunks=chunks, entries=entries, not_run=plan.not_run | unmatched)


def _declining(chunk: Chunk) -> Chunk:
    return replace(chunk, may_decline=True, if_scale=chunk.if_scale and _declining(chunk.if_scale))


def _with_common_specs(*sides: _Side) -> tuple[list[_Side], dict[str, str]]:
    """Keep the profiles whose Spec both sides have. Also return the others' names, each with that reason."""
    common = set.intersection(
        *({p.spec.canonical(scaled=False) for p in each.target.profiles} for each in sides)
    )
    if not common:
        firsts = (each.target.profiles[0] for each in sides)
        new, old = (f"{profile.name} is {specs.summary(profile.spec)}" for profile in firsts)
        raise InputError(
            f"only resizes with the same Spec are compared: {new}, but {old}. "
            "To see which is faster all the same, name both and leave out --baseline."
        )
    kept, unmatched = [], {}
    for side in sides:
        profiles = tuple(each for each in side.target.profiles if each.spec.canonical(scaled=False) in common)
        kept.append(side._replace(target=replace(side.target, profiles=profiles)))
        for profile in side.target.profiles:
            if profile not in profiles:
                unmatched[profile.name] = "not compared, since the other side has no profile with its Spec"
    return kept, unmatched


class _TimingAdaptation(Adaptation):
    """Fits a built-in timing matrix to each backend, and lets one id select a job for all of them."""

    def __init__(self, matrix: Matrix, options: FunctionOptions, targets: Sequence[Target]) -> None:
        self._is_builtin = matrix.name.startswith(DEFAULT_MATRIX) and matrix.name in builtin_matrices()
        self._options = options
        self._environments = {target.environment or DEFAULT_ENVIRONMENT for target in targets}

    def family_for(self, family: Family, profile: Profile) -> Family:
        """The options and the backend overrule the job's usual dtype, layout and channels."""
        if not self._is_builtin:
            return family
        options = self._options
        axes: dict[str, Any] = dict(family.axes)
        dtypes = list(dict.fromkeys(dtype for table in profile.supports for dtype in table.dtypes))
        if not options.dtypes:
            usual = [dtype for dtype in axes["dtype"] if dtype in dtypes]
            dtypes = usual or ["float32" if "float32" in dtypes else dtypes[0]]
        axes["dtype"] = dtypes
        if options.channels:
            axes["channels"] = [n for n in axes["channels"] if n in options.channels] or options.channels[:1]
        ranks = {len(parse_layout(name).spatial) for name in axes["layout"]}
        layouts = [parse_layout(name) for name in options.layouts]
        if fitting := [layout.name for layout in layouts if len(layout.spatial) in ranks]:
            axes["layout"] = fitting
            family = replace(family, spread=tuple(key for key in family.spread if key != "layout"))
        return replace(family, axes=axes)

    def ids_of(self, case: Case) -> Collection[str]:
        plain = case.layout.removeprefix("N")
        return [
            replace(case, layout=layout, environment=environment).id
            for layout in (plain, f"N{plain}")
            for environment in self._environments
        ]
