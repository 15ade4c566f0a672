"""Whether a plan has cases for everything that was asked for, and what it leaves out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from operator import attrgetter

from ...backends.declaration import Profile
from ...reference.errors import InputError, unknown
from ..cases.case import Case
from ..cases.conditions import parse_condition, words_in
from ..matrix.definition import Matrix
from ..operators.registry import OPERATORS
from .chunks import Chunk
from .targets import FunctionOptions, Target

# A field of a case, the key of `supports` that lists its values, and how to name one.
_CLAIMS = (
    ("dtype", "dtypes", "in {}"),
    ("layout", "layouts", "as {}"),
    ("channels", "channels", "with channels = {}"),
)


def check_condition_words(matrix: Matrix, targets: Sequence[Target]) -> None:
    """Refuse a condition that names an environment, family or operator that there is not."""
    in_matrix = [name for family in matrix.families for name in family.axes.get("environment", ())]
    valid = {
        "environment": [*(name for each in targets for name in each.backend.environments), *in_matrix],
        "family": [family.name for family in matrix.families],
        "operator": list(OPERATORS),
    }
    for family in matrix.families:
        conditions = [*family.exclude, *(check.when for check in family.checks if check.when)]
        for text in () if family.is_builtin else conditions:
            for name, word in words_in(text):
                if name in valid and word not in valid[name]:
                    raise InputError(f'condition "{text}": {unknown(name, word, valid[name])}')


def check_asked_for(
    chunks: Sequence[Chunk], targets: Sequence[Target], options: FunctionOptions, matrix: Matrix
) -> None:
    """Refuse a run in which a named backend, or a dtype or layout that was asked for, has no case."""
    wanted = options.narrowing()
    named = [[target] for target in targets if target.named]
    for group in named or [list(targets)]:
        own = [chunk for chunk in chunks if any(chunk.backend is target.backend for target in group)]
        who = group[0].backend.name if named else "every installed backend"
        for key, asked in (
            ("dtype", options.dtypes and wanted.dtypes),
            ("layout", options.layouts and wanted.layouts),
        ):
            for value in asked:
                if not any(getattr(case, key) == value for chunk in own for case in _judged(chunk)):
                    reason = _lacking(key, value, group, own, matrix)
                    raise InputError(f"no case would run in the {key} {value} for {who}: {reason}.")


def _lacking(key: str, value: str, targets: Sequence[Target], chunks: Sequence[Chunk], matrix: Matrix) -> str:
    tables = [table for target in targets for profile in target.profiles for table in profile.every_table]
    if not any(value in getattr(table, f"{key}s") for table in tables):
        return f"it does not support that, with these options. Leave --{key} out to run what it does support"
    if any(getattr(case, key) == value for chunk in chunks for case in chunk.cases):
        return "there is no peer that takes it"
    return f"the matrix {matrix.name} has no such case that it takes"


def _judged(chunk: Chunk) -> Iterator[Case]:
    """Yield the cases that will get a verdict under some check."""
    for each in chunk.either_way:
        for case in each.cases:
            checks = (check for check in each.comparisons if check.applies_to(case))
            if any(not check.peer or check.peer.case_for(case, each.backend) for check in checks):
                yield case


def idle_profiles(
    chunks: Sequence[Chunk], targets: Sequence[Target], matrix: Matrix, is_selection: bool
) -> dict[str, str]:
    """Return the reason for each profile that has no case to judge. One that must run is an error."""
    by_profile: dict[str, list[Chunk]] = {}
    for chunk in chunks:
        by_profile.setdefault(chunk.profile.name, []).append(chunk)
    idle = {}
    for target in targets:
        if target.is_absent:
            continue
        for profile in target.profiles:
            own = by_profile.get(profile.name, [])
            if any(next(_judged(chunk), None) for chunk in own):
                continue
            idle[profile.name] = _why_idle(profile, own, matrix, is_selection)
            if profile.name in target.named_profiles:
                raise InputError(f"no case would run for {profile.name}: {idle[profile.name]}.")
        # A case's id belongs to one backend, which need not be every one in the config.
        must_run = target.named and not (is_selection and target.is_from_config)
        if must_run and target.profiles and all(profile.name in idle for profile in target.profiles):
            raise InputError(f"no case would run for {target.backend.name}: {idle[target.profiles[0].name]}.")
    return idle


def _why_idle(profile: Profile, chunks: Sequence[Chunk], matrix: Matrix, is_selection: bool) -> str:
    reasons: Counter[str] = Counter()
    for chunk in chunks:
        reasons.update(chunk.unsupported)
        for check in chunk.comparisons:
            if check.peer:
                reasons.update(
                    check.peer.why_unsupported(case) for case in chunk.cases if check.applies_to(case)
                )
    if reasons:
        commonest = "; ".join(name for name, _ in reasons.most_common(3))
        return f"all {reasons.total():,} are unsupported ({commonest})"
    if any(chunk.cases for chunk in chunks):
        return "no check applies to its cases, or it has nothing to be compared with but itself"
    if not profile.every_table:
        return "it supports none of the dtypes, layouts and channels that were asked for"
    if is_selection:
        return "it has none of the cases that were named"
    return f"the matrix {matrix.name} has none for its Spec and operators"


def check_conditions_leave_cases(chunks: Sequence[Chunk], matrix: Matrix) -> None:
    """Refuse a check of the user's whose `when` holds for none of its family's cases."""
    for family in (each for each in matrix.families if not each.is_builtin):
        own = [each for chunk in chunks for each in chunk.either_way if chunk.family == family.name]
        for check in {check.when: check for chunk in own for check in chunk.comparisons}.values():
            if not check.when or not any(chunk.cases for chunk in own):
                continue
            if not any(parse_condition(check.when)(case.facts()) for chunk in own for case in chunk.cases):
                raise InputError(
                    f'the check "{check.name}" of the family "{family.name}" applies to no case: '
                    f'"{check.when}" never holds.'
                )


def untried_claims(chunks: Sequence[Chunk], targets: Sequence[Target], matrix: Matrix) -> dict[str, str]:
    """Name each dtype, layout and channel count that a backend of the user's declares, and no case has."""
    untried = {}
    for target in (each for each in targets if not each.backend.is_builtin):
        own = [chunk for chunk in chunks if chunk.backend is target.backend]
        tables = {table for chunk in own for table in chunk.profile.supports}
        for field, key, label in _CLAIMS:
            claimed = {value for table in tables for value in getattr(table, key)}
            if len(claimed) < 2:  # a backend that has any case has had that one
                continue
            for chunk in own:
                claimed.difference_update(map(attrgetter(field), chunk.cases) if claimed else ())
            for value in sorted(claimed):
                untried[f"{target.backend.name} {label.format(value)}"] = (
                    f"the matrix {matrix.name} has no such case"
                )
    return untried
