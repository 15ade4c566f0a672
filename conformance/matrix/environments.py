"""Dealing a family's cases to one profile: which environments take them, and which calls must fail."""

from typing import Any

from msgspec.structs import replace

from ...backends.arithmetic import DTYPES
from ...backends.declaration import DEFAULT_ENVIRONMENT, Backend, Profile
from ...backends.operators import REFUSED, UNSUPPORTED
from ...backends.supports import Supports
from ...reference import parse_layout
from ..cases.case import Case
from .definition import SUPPORTED, Family
from .expansion import Expansion, expand, table_for


def dealing_key(family: Family, backend: Backend, profile: Profile, only: str | None) -> tuple[Any, ...]:
    """Profiles with the same key are dealt the same cases."""
    limits = tuple((name, each.cases_per_family) for name, each in backend.environments.items())
    own = (backend.name, profile.spec.roi, *profile.refuses) if "form" in family.axes else ()
    return family.name, profile.supports, profile.spec.size_rounding, limits, only, own


def deal(family: Family, backend: Backend, profile: Profile, only: str | None = None) -> Expansion:
    """With `only`, that environment takes the place of all the others, and has no limit."""
    named = [name for name in family.axes.get("environment", ()) if name != SUPPORTED]
    if only:
        renamed = [only if name == DEFAULT_ENVIRONMENT else name for name in named] or [only]
        family = replace(family, axes=family.axes | {"environment": renamed}) if named else family
        return _expand(family, backend, profile, [only])
    limits = {name: each.cases_per_family for name, each in backend.environments.items()}
    sharing = [
        name for name, limit in limits.items() if limit is None or name in (DEFAULT_ENVIRONMENT, *named)
    ]
    cases, unsupported = _expand(family, backend, profile, sharing)
    extra = [
        case
        for name, limit in limits.items()
        if limit and name not in sharing and not named
        for case in _evenly(_expand(family, backend, profile, [name]).cases, limit)
    ]
    if limit := limits[DEFAULT_ENVIRONMENT]:
        own = [case for case in cases if case.environment == DEFAULT_ENVIRONMENT]
        left_out = set(own) - set(_evenly(own, limit))
        unsupported = unsupported + [case for case in own if case in left_out]
        cases = [case for case in cases if case not in left_out]
    return Expansion(cases + extra, unsupported)


def _evenly(cases: list[Case], count: int) -> list[Case]:
    if len(cases) <= count:
        return cases
    return [cases[(2 * number + 1) * len(cases) // (2 * count)] for number in range(count)]


def _expand(family: Family, backend: Backend, profile: Profile, environments: list[str]) -> Expansion:
    forms = family.axes.get("form", [])
    if forms == [UNSUPPORTED]:
        # An adapter knows only the layouts that some profile of its backend takes.
        layouts = dict.fromkeys(
            n for each in backend.profiles for table in each.supports for n in table.layouts
        )
        roi = profile.spec.roi
        suited = tuple(name for name in layouts if not roi or len(roi) == 2 * len(parse_layout(name).spatial))
        anything = Supports(dtypes=DTYPES, layouts=suited)
        cases = expand(family, profile.spec, (anything,), environments).cases
        cases = [
            case for case in cases if any(table.takes_channels(case.channels) for table in profile.supports)
        ]
        return Expansion([case for case in cases if not table_for(profile.supports, case)], [])
    if REFUSED in forms:
        refused = [f"{REFUSED}-{name}" for name in profile.refuses]
        if not (forms := [form for form in forms if form != REFUSED] + refused):
            return Expansion([], [])
        family = replace(family, axes=family.axes | {"form": forms})
    return expand(family, profile.spec, profile.supports, environments)
