"""Everything that a run will do, settled before any backend is called."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from zlib import crc32

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ...backends.catalog import is_absent
from ...backends.declaration import Backend, Profile
from ...backends.operators import RESIZE
from ...reference.errors import InputError, unknown
from ..cases.case import Case
from ..judge.policies import Policy, parse_policy
from ..known.entries import DEFAULT_FILE, Entry, read_entries
from ..matrix.definition import ORACLE, Check, Family, Matrix, load_matrix
from ..matrix.environments import deal, dealing_key
from ..matrix.expansion import Expansion
from .config import Config, load_config
from .peers import OTHER_ENVIRONMENTS, OTHER_LAYOUTS, Peer, peers_for
from .targets import NO_OPTIONS, FunctionOptions, Target, find, is_function, select

CHUNK_CASES = 256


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


class Comparison(Struct, frozen=True):
    """A check, resolved for one profile. With no peer it is against the oracle."""

    name: str
    policy: Policy
    when: str | None = None
    peer: Peer | None = None


class Chunk(Struct, frozen=True):
    """Cases of one profile and family, which run in order in one worker."""

    backend: Backend
    profile: Profile
    family: str
    comparisons: tuple[Comparison, ...]
    cases: list[Case]
    unsupported: int = 0
    operator: str = RESIZE


class Plan(Struct, frozen=True):
    """`selection` is a digest of what was planned before sharding, on which all shards must agree."""

    matrix: Matrix
    targets: list[Target]
    chunks: list[Chunk]
    entries: dict[str, tuple[Entry, ...]]
    timeout: float | None
    request: Request
    selection: str


def make_plan(request: Request) -> Plan:
    config = load_config(request.config)
    settings = config.settings
    against, policy = request.against or settings.against, request.policy or settings.policy
    options = request.function
    if against and _is_backend(against) and not options.like and any(map(is_function, request.backends)):
        other = find(against, config, blind=True)
        if other.backend.library and len(other.profiles) == 1 and other.backend.name not in config.backends:
            options = replace(options, like=other.profiles[0].name)
    targets = select(request.backends, config, options, request.python, blind=bool(against))
    matrix = load_matrix(
        request.matrix or settings.matrix or "quick", Path() if request.matrix else config.folder
    )
    return plan_for(replace(request, against=against, policy=policy), config, targets, matrix)


def plan_for(request: Request, config: Config, targets: list[Target], matrix: Matrix) -> Plan:
    against, policy = request.against, request.policy
    if against and against.startswith("@"):
        _check_environment(against[1:], targets)
    override = Check(policy=policy, against=against or ORACLE) if policy or against else None
    chunks = list(_chunks(matrix, targets, config, override, request.cases))
    described = [(c.profile.name, c.family, len(c.cases), [x.name for x in c.comparisons]) for c in chunks]
    selection = (
        f"{crc32(msgspec.json.encode([matrix, policy, against, described, *map(_essence, targets)])):08x}"
    )
    if request.shard:
        chunks = _shard(chunks, *request.shard)
    entries = _known_entries(request, config, targets)
    return Plan(
        matrix, targets, chunks, entries, request.timeout or config.settings.timeout, request, selection
    )


def _essence(target: Target) -> list[Any]:
    """What it declares, less the paths, which differ from one machine to the next."""
    environments = [(name, each.env, each.args) for name, each in target.backend.environments.items()]
    return [target.environment, environments, [(each.spec, each.arithmetic) for each in target.profiles]]


def _is_backend(against: str) -> bool:
    return against not in (ORACLE, OTHER_ENVIRONMENTS, OTHER_LAYOUTS) and not against.startswith("@")


def _check_environment(name: str, targets: Sequence[Target]) -> None:
    declared = [each for target in targets for each in target.backend.environments]
    if name not in declared:
        raise unknown("environment", name, declared)


def _chunks(
    matrix: Matrix, targets: Sequence[Target], config: Config, override: Check | None, wanted: Sequence[str]
) -> Iterator[Chunk]:
    expansions: dict[Any, Expansion] = {}
    seen = dict.fromkeys(family.name for family in matrix.families)
    for target in targets:
        backend = target.backend
        if not target.named and is_absent(backend):  # a chunk with no cases is enough to report that
            yield Chunk(backend, target.profiles[0], matrix.families[0].name, (), [])
            continue
        for whole in target.profiles:
            rounds: list[tuple[int, Chunk]] = []
            for family in matrix.families:
                profile = whole.for_operator(family.operator)
                if not family.applies_to(profile.spec) or not profile.supports:
                    continue
                key = dealing_key(family, backend, profile, target.environment)
                if key not in expansions:
                    expansions[key] = deal(family, backend, profile, target.environment)
                    if wanted:
                        expansions[key] = _only(expansions[key], wanted, seen)
                cases, unsupported = expansions[key]
                comparisons = tuple(_comparisons(family, override, target, profile, config))
                for start in range(0, max(len(cases), bool(unsupported)), CHUNK_CASES):
                    part = cases[start : start + CHUNK_CASES]
                    skipped = 0 if start else len(unsupported)
                    chunk = Chunk(backend, profile, family.name, comparisons, part, skipped, family.operator)
                    rounds.append((start, chunk))
            # Every family has a turn before any has a second, so that -x meets a fault early.
            yield from (chunk for _, chunk in sorted(rounds, key=lambda each: each[0]))
    for name in wanted:
        if name not in seen:
            raise unknown(
                f"case of {matrix.name}", name, [each for each in seen if each[:4] == name[:4]] or seen
            )


def _only(expansion: Expansion, wanted: Sequence[str], seen: dict[str, None]) -> Expansion:
    """The cases named by id or by family."""
    for case in (*expansion.cases, *expansion.unsupported):
        seen[case.id] = seen[case.family] = None
    cases, unsupported = ([c for c in listed if c.family in wanted or c.id in wanted] for listed in expansion)
    return Expansion(cases, unsupported)


def _comparisons(
    family: Family, override: Check | None, target: Target, profile: Profile, config: Config
) -> Iterator[Comparison]:
    for check in (override,) if override else family.checks:
        policy = parse_policy(check.policy_text)
        if check.against == ORACLE:
            yield Comparison(check.name, policy, check.when)
            continue
        if family.operator != RESIZE:
            raise InputError(
                f'"{family.name}" checks {family.operator}, which is judged only against the oracle.'
            )
        for peer in peers_for(check.against, target, profile, config):
            several = check.against in (OTHER_ENVIRONMENTS, OTHER_LAYOUTS)
            name = f"{check.name} {peer.label}".strip() if several or not check.name else check.name
            yield Comparison(name, policy, check.when, peer)


def _shard(chunks: list[Chunk], number: int, count: int) -> list[Chunk]:
    if not 1 <= number <= count:
        raise InputError(f"shard {number}/{count}: the first number must lie between 1 and the second.")
    if count > len(chunks):
        raise InputError(f"this run has only {len(chunks)} batches of cases, too few for {count} shards.")
    return chunks[number - 1 :: count]


def _known_entries(
    request: Request, config: Config, targets: Sequence[Target]
) -> dict[str, tuple[Entry, ...]]:
    """For each backend, its own entries and then the project's."""
    paths: Sequence[Path] | None = request.known_failures
    if paths is None and config.settings.known_failures is not None:
        paths = [config.folder / path for path in config.settings.known_failures]
    if paths is None:
        paths = list(filter(Path.exists, [config.folder / DEFAULT_FILE]))
    shared = tuple(entry for path in paths for entry in read_entries(path))
    entries = {}
    for target in targets:
        own = [entry for path in target.backend.known_failures for entry in read_entries(path)]
        entries[target.backend.name] = tuple(dict.fromkeys([*own, *shared]))
    return entries
