"""Expanding a matrix into chunks: the cases that one worker takes at a time, and their checks."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ...backends.declaration import DEFAULT_ENVIRONMENT, RESIZE, Backend, Profile
from ...reference.errors import InputError, unknown
from ..cases.case import Case
from ..cases.conditions import parse_condition
from ..cases.packed import BLOCK_CASES, MOST_PLAIN_CASES, PackedCases, held
from ..judge.policies import Policy, parse_policy
from ..matrix.definition import ORACLE, Check, Family, Matrix
from ..matrix.environments import expand_for_profile, expansion_key
from ..matrix.expansion import Expansion
from ..operators.registry import OPERATORS
from .config import Config
from .peers import OTHER_ENVIRONMENTS, OTHER_LAYOUTS, Peer, peers_for
from .targets import Target, with_scale

CHUNK_CASES = BLOCK_CASES
# The values in and out after which a chunk ends, so that large cases are shared between processes.
CHUNK_VALUES = 1 << 25
LARGE_VALUES = 1 << 20


class Comparison(Struct, frozen=True):
    """A check, resolved for one profile. With no peer it is against the oracle."""

    name: str
    policy: Policy
    when: str | None = None
    peer: Peer | None = None

    def applies_to(self, case: Case) -> bool:
        if self.when and not parse_condition(self.when)(case.facts()):
            return False
        return not (self.peer and self.peer.is_itself(case))


DERIVED = Comparison("", parse_policy("derived"))


class Chunk(Struct, frozen=True):
    """Cases of one profile and family, which run in order in one worker."""

    backend: Backend
    profile: Profile
    family: str
    comparisons: tuple[Comparison, ...]
    cases: Sequence[Case]
    # How many of the family's cases were left out, by reason.
    unsupported: dict[str, int] = {}
    operator: str = RESIZE
    # What runs in this chunk's place if the function, once loaded, turns out to have a `scale` parameter.
    if_scale: "Chunk | None" = None
    # If true, NotImplementedError makes a case unsupported. Old code need not do what new code has learnt.
    may_decline: bool = False
    # Whether its family has whole shapes, some of which are large.
    is_large: bool = False
    may_refuse_channels: bool = False

    @property
    def either_way(self) -> list["Chunk"]:
        return [self, self.if_scale] if self.if_scale else [self]

    def for_version(self, version: str | None) -> "Chunk":
        """Return the chunk with the cases that this release of its library lacks counted as unsupported."""
        profile = self.profile.for_version(version)
        if profile is self.profile:
            return self
        kept, unsupported = [], Counter(self.unsupported)
        for case in self.cases:
            table = case.table_in(self.profile.supports)
            if table and not case.table_in(profile.supports):
                unsupported[f"it needs a release {table.versions}"] += 1
            elif profile.supports:
                kept.append(case)
        return replace(
            self, profile=profile, cases=_held_like(self.cases, kept), unsupported=dict(unsupported)
        )


class Adaptation:
    """How a command fits a matrix to each profile. This one, which is `run`'s, changes nothing."""

    def family_for(self, family: Family, profile: Profile) -> Family:
        """Return the family as this profile takes it. It may depend only on the profile's `supports`."""
        return family

    def ids_of(self, case: Case) -> Collection[str]:
        """Return every id that selects this case."""
        return (case.id,)


AS_WRITTEN = Adaptation()


class Expander:
    """Makes each target's chunks. Profiles that would get the same cases share one expansion."""

    def __init__(
        self, matrix: Matrix, config: Config, override: Check | None, adaptation: Adaptation
    ) -> None:
        self._adaptation = adaptation
        self._matrix, self._config, self._override = matrix, config, override
        self._expansions: dict[Any, Expansion] = {}
        # How many more cases may be held as they are. The rest are packed.
        self._room = MOST_PLAIN_CASES

    def chunks(self, target: Target, wanted: Sequence[str] = ()) -> Iterator[Chunk]:
        """If any cases or families are `wanted`, the others are left out."""
        if target.is_absent:  # a chunk with no cases is enough to report that
            yield Chunk(target.backend, target.profiles[0], self._matrix.families[0].name, (), [])
            return
        chosen = [
            family
            for family in self._matrix.families
            if not wanted or any(f"{name}/".startswith(f"{family.name}/") for name in wanted)
        ]
        for profile in target.profiles:
            families = [self._family_chunks(target, profile, each, wanted) for each in chosen]
            # Every family has a turn before any has a second, and large cases come last, so that a slow
            # function meets its first failure early.
            turns = (chunk for turn in zip_longest(*families) for chunk in turn if chunk)
            yield from sorted(turns, key=lambda chunk: chunk.is_large)

    def check_excludes(self) -> None:
        """Refuse a family of the user's whose `exclude` leaves nothing for any profile."""
        for family in self._matrix.families:
            own = [each for key, each in self._expansions.items() if key[0] == family.name]
            is_empty = own and not any(each.cases or each.unsupported for each in own)
            if is_empty and family.exclude and not (family.is_builtin or family.optional):
                raise InputError(f'`exclude` leaves no case of the family "{family.name}".')

    def check_wanted(self, wanted: Sequence[str], chunks: Sequence[Chunk]) -> None:
        """Refuse a case or family that the matrix lacks, or of which no case would run."""
        either_way = [each for chunk in chunks for each in chunk.either_way]
        running = {chunk.family for chunk in either_way if chunk.cases}
        for chunk in () if running.issuperset(wanted) else either_way:
            running.update(name for case in chunk.cases if (name := case.id) in wanted)
        for name in wanted:
            if name in running:
                continue
            left_out = [pair for each in self._expansions.values() for pair in each.unsupported]
            if reasons := Counter(reason for case, reason in left_out if name in (case.id, case.family)):
                raise InputError(f'no case of "{name}" would run. Unsupported: {"; ".join(reasons)}.')
            names = [family.name for family in self._matrix.families]
            if name in names:
                raise InputError(f'no case of "{name}" would run: that family has none for these backends.')
            names += [case.id for each in self._expansions.values() for case in each.cases]
            alike = [each for each in names if each[:4] == name[:4]]
            error = unknown(f"case of {self._matrix.name}", name, alike or names)
            advice = " A case's id needs the backend, the options and the --matrix of the run that gave it."
            raise InputError(f"{error}{advice}") if "/" in name else error

    def _family_chunks(
        self, target: Target, profile: Profile, family: Family, wanted: Sequence[str]
    ) -> list[Chunk]:
        profile = OPERATORS[family.operator].profile_of(profile)
        if not family.applies_to(profile.spec) or not profile.supports:
            return []
        plain = self._split(target, profile, family, wanted)
        if (scaled := with_scale(profile)) is profile:
            return plain
        chunks = []
        for chunk, other in zip_longest(plain, self._split(target, scaled, family, wanted)):
            chunk = chunk or replace(other, profile=profile, cases=[], unsupported={})
            other = other or replace(chunk, profile=scaled, cases=[], unsupported={})
            chunks.append(replace(chunk, if_scale=other))
        return chunks

    def _expansion(self, target: Target, profile: Profile, family: Family) -> Expansion:
        if (own := OPERATORS[family.operator].own_cases(profile)) is not None:
            environment, tables = target.environment or DEFAULT_ENVIRONMENT, profile.supports
            cases = [replace(case, environment=environment) for case in own if case.family == family.name]
            left_out = [(case, case.why_unsupported(tables)) for case in cases if not case.table_in(tables)]
            expansion = Expansion([case for case in cases if case.table_in(tables)], left_out)
            return self._expansions.setdefault((family.name, profile.name), expansion)
        key = expansion_key(family, target.backend, profile, target.environment)
        if key not in self._expansions:
            expansion = expand_for_profile(family, target.backend, profile, target.environment)
            self._expansions[key] = expansion._replace(cases=held(expansion.cases, self._room))
            self._room = max(self._room - len(expansion.cases), 0)
        return self._expansions[key]

    def _split(self, target: Target, profile: Profile, family: Family, wanted: Sequence[str]) -> list[Chunk]:
        family = self._adaptation.family_for(family, profile)
        cases, unsupported = self._expansion(target, profile, family)
        if wanted and family.name not in wanted:
            ids = {name for name in wanted if name.startswith(f"{family.name}/")}
            cases = [case for case in cases if ids and not ids.isdisjoint(self._adaptation.ids_of(case))]
            unsupported = [
                (case, reason)
                for case, reason in unsupported
                if ids and not ids.isdisjoint(self._adaptation.ids_of(case))
            ]
        if not cases and not unsupported:
            return []
        comparisons = tuple(self._comparisons(target, profile, family))
        whole = Chunk(target.backend, profile, family.name, comparisons, cases, operator=family.operator)
        whole = replace(whole, may_refuse_channels=family.may_refuse_channels)
        is_large = "axis" not in family.axes and any(case.values > LARGE_VALUES for case in cases)
        first, *others = (replace(whole, cases=part, is_large=is_large) for part in _parts(cases, is_large))
        return [replace(first, unsupported=dict(Counter(reason for _, reason in unsupported))), *others]

    def _comparisons(self, target: Target, profile: Profile, family: Family) -> Iterator[Comparison]:
        for check in (self._override,) if self._override else family.checks:
            policy = parse_policy(check.policy_text)
            if check.against == ORACLE:
                yield Comparison(check.name, policy, check.when)
                continue
            has_several = check.against in (OTHER_ENVIRONMENTS, OTHER_LAYOUTS)
            for peer in peers_for(check.against, target, profile, OPERATORS[family.operator], self._config):
                name = f"{check.name} {peer.label}".strip() if has_several or not check.name else check.name
                yield Comparison(name, policy, check.when, peer)


def _held_like(whole: Sequence[Case], part: Sequence[Case]) -> Sequence[Case]:
    return held(part, 0) if isinstance(whole, PackedCases) else part


def _parts(cases: Sequence[Case], is_large: bool) -> list[Sequence[Case]]:
    """Split cases into those of each chunk. There is one chunk even if there is no case."""
    if not is_large:
        return [cases[start : start + CHUNK_CASES] for start in range(0, len(cases), CHUNK_CASES)] or [[]]
    starts, values = [0], 0
    for index, case in enumerate(cases):
        if values > CHUNK_VALUES or index - starts[-1] == CHUNK_CASES:
            starts.append(index)
            values = 0
        values += case.values
    return [_held_like(cases, cases[start:stop]) for start, stop in pairwise([*starts, len(cases)])]
