"""Everything that a run will do, settled before any backend is called."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zlib import crc32

from msgspec import Struct
from msgspec.structs import replace

from ...backends.typed_files import to_json
from ...reference.errors import InputError, unknown
from ..known.checking import check_entries
from ..known.entries import DEFAULT_FILE, Entry, read_entries
from ..known.inherited import entries_of
from ..matrix.additions import with_own
from ..matrix.definition import ORACLE, Check, Matrix, load_matrix
from . import coverage
from .chunks import AS_WRITTEN, Adaptation, Chunk, Expander
from .config import Config, load_config
from .peers import OTHER_ENVIRONMENTS, OTHER_LAYOUTS
from .pipeline_targets import Understand, with_pipelines
from .targets import (
    NO_OPTIONS,
    FunctionOptions,
    Target,
    find,
    is_function,
    like_of,
    relative_to,
    select,
    with_kind,
)


class Request(Struct, frozen=True, kw_only=True):
    """A run as a front end asks for it. What is left out comes from the config."""

    backends: tuple[str, ...] = ()
    function: FunctionOptions = NO_OPTIONS
    config: Path | None = None
    matrix: str | None = None
    policy: str | None = None
    against: str | None = None
    cases: tuple[str, ...] = ()
    python: str | None = None
    timeout: float | None = None
    known_failures: tuple[Path, ...] | None = None
    shard: tuple[int, int] | None = None
    # The user's own pictures, and output sizes as WxH.
    images: tuple[Path, ...] = ()
    sizes: tuple[str, ...] = ()


class Plan(Struct, frozen=True):
    """The chunks to run, and all else that their verdicts depend on."""

    matrix: Matrix
    targets: list[Target]
    chunks: list[Chunk]
    # The known failures of each backend, by its name.
    entries: dict[str, tuple[Entry, ...]]
    timeout: float | None
    request: Request
    # A digest of what was planned before sharding, on which all shards must agree.
    selection: str
    # The profiles, and the things that they declare, which get no case, each with the reason.
    not_run: dict[str, str] = {}


def make_plan(request: Request, understand: Understand | None = None) -> Plan:
    """Fill a request in from its config, and plan it. Pipelines need a way to `understand` a reference."""
    config = load_config(request.config)
    settings = config.settings
    against = request.against or (relative_to(config.folder, settings.against) if settings.against else None)
    policy, options = request.policy or settings.policy, request.function
    if against and _is_backend(against) and not options.like and any(map(is_function, request.backends)):
        options = with_kind([*request.backends, against], config, options, request.python)
        options = replace(options, like=like_of(against, config))
    targets = select(request.backends, config, options, request.python, blind=against not in (None, ORACLE))
    if against and _is_backend(against) and not request.backends and not request.python:
        targets = _without_peer(targets, find(against, config, blind=True))
    folder = Path() if request.matrix else config.folder
    # A survey of every installed library has well over a hundred profiles, too many for the large cases.
    is_survey = not (request.cases or any(target.named for target in targets))
    matrix = load_matrix(request.matrix or settings.matrix or ("small" if is_survey else "quick"), folder)
    matrix = with_own(matrix, request.images, request.sizes)
    if any(target.is_pipeline for target in targets):
        if all(target.is_pipeline for target in targets) and (request.matrix or request.sizes):
            raise InputError(
                "a pipeline chooses its own sizes, so it takes no matrix or --size. Use --image."
            )
        targets, matrix = with_pipelines(targets, matrix, config, against, request.images, understand)
    return plan_for(replace(request, against=against, policy=policy), config, targets, matrix)


def plan_for(
    request: Request,
    config: Config,
    targets: list[Target],
    matrix: Matrix,
    adaptation: Adaptation = AS_WRITTEN,
) -> Plan:
    """Plan these targets, and refuse if anything that was asked for would get no case."""
    against, policy = request.against, request.policy
    if against and against.startswith("@"):
        _check_environment(against[1:], targets)
    coverage.check_condition_words(matrix, targets)
    override = Check(policy=policy, against=against or ORACLE) if policy or against else None
    expander = Expander(matrix, config, override, adaptation)
    chunks = _chunks(expander, request, targets, matrix)
    not_run = coverage.idle_profiles(chunks, targets, matrix, bool(request.cases))
    if not request.cases:
        not_run |= coverage.untried_claims(chunks, targets, matrix)
    described = [(c.profile.name, c.family, len(c.cases), [x.name for x in c.comparisons]) for c in chunks]
    planned = to_json([matrix, policy, against, described, *map(_declared, targets)])
    if request.shard:
        chunks = _shard(chunks, *request.shard)
    timeout = config.settings.timeout if request.timeout is None else request.timeout
    if timeout is not None and not timeout > 0:
        raise InputError(f"timeout must be a number of seconds above 0, not {timeout}.")
    entries = known_entries(request, config, targets)
    backends = [target.backend for target in targets]
    check_entries([entry for own in entries.values() for entry in own], backends, config.backends, matrix)
    return Plan(matrix, targets, chunks, entries, timeout, request, f"{crc32(planned):08x}", not_run)


def _chunks(expander: Expander, request: Request, targets: list[Target], matrix: Matrix) -> list[Chunk]:
    """Expand the matrix and check it. If cases are selected, other built-in families are seldom needed."""

    def of(wanted: Sequence[str] = ()) -> list[Chunk]:
        return [chunk for target in targets for chunk in expander.chunks(target, wanted)]

    own = [family.name for family in matrix.families if not family.is_builtin]
    chunks = of([*request.cases, *own] if request.cases else ())
    expander.check_excludes()
    coverage.check_conditions_leave_cases(chunks, matrix)
    try:
        coverage.check_asked_for(chunks, targets, request.function, matrix)
        if request.cases:
            chunks = of(request.cases) if own else chunks
            expander.check_wanted(request.cases, chunks)
    except InputError:
        # Only the whole matrix tells whether this is an error, and what may have been meant.
        coverage.check_asked_for(of(), targets, request.function, matrix)
        chunks = of(request.cases)
        expander.check_wanted(request.cases, chunks)
    return chunks


def _without_peer(targets: list[Target], peer: Target) -> list[Target]:
    """Leave the peer out of the config's backends, so that it is not compared with itself."""
    kept = []
    for target in targets:
        if (target.backend.name, target.environment) == (peer.backend.name, peer.environment):
            names = {profile.name for profile in peer.profiles}
            target = replace(
                target, profiles=tuple(each for each in target.profiles if each.name not in names)
            )
        if target.profiles:
            kept.append(target)
    return kept or targets


def _declared(target: Target) -> list[Any]:
    """Return what a target declares, less the paths, which differ from one machine to the next."""
    environments = [(name, each.env, each.args) for name, each in target.backend.environments.items()]
    profiles = [(each.spec, each.arithmetic, each.supports) for each in target.profiles]
    return [target.environment, environments, profiles]


def _is_backend(against: str) -> bool:
    return against not in (ORACLE, OTHER_ENVIRONMENTS, OTHER_LAYOUTS) and not against.startswith("@")


def _check_environment(name: str, targets: Sequence[Target]) -> None:
    declared = [each for target in targets for each in target.backend.environments]
    if name not in declared:
        raise unknown("environment", name, declared)


def _shard(chunks: list[Chunk], number: int, count: int) -> list[Chunk]:
    if not 1 <= number <= count:
        raise InputError(f"shard {number}/{count}: the first number must lie between 1 and the second.")
    if count > len(chunks):
        raise InputError(f"this run has only {len(chunks)} batches of cases, too few for {count} shards.")
    return chunks[number - 1 :: count]


def known_entries(
    request: Request, config: Config, targets: Sequence[Target]
) -> dict[str, tuple[Entry, ...]]:
    """Read each backend's own known failures, and then the project's."""
    paths: Sequence[Path] | None = request.known_failures
    if paths is None and config.settings.known_failures is not None:
        paths = [config.folder / path for path in config.settings.known_failures]
    if paths is None:
        paths = list(filter(Path.exists, [config.folder / DEFAULT_FILE]))
    shared = tuple(entry for path in paths for entry in read_entries(path))
    entries = {}
    for target in targets:
        own = entries_of(target.backend, target.profiles)
        read = {(entry.path, entry.name) for entry in own}
        entries[target.backend.name] = (
            *own,
            *(each for each in shared if (each.path, each.name) not in read),
        )
    return entries
