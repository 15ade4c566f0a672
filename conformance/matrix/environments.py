"""Expanding a family for one profile: which environments take its cases, and which calls must fail."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from msgspec.structs import replace

from ...backends.arithmetic import DTYPES
from ...backends.declaration import DEFAULT_ENVIRONMENT, Backend, Profile
from ...backends.forms import REFUSED, UNSUPPORTED
from ...backends.supports import Supports
from ...reference import parse_layout
from ..cases.case import Case
from ..cases.packed import held
from .definition import SUPPORTED, Family
from .expansion import Expansion, expand


def expansion_key(family: Family, backend: Backend, profile: Profile, only: str | None) -> tuple[Any, ...]:
    """Return what the expansion depends on, so that profiles with the same key can share one."""
    limits = tuple((name, each.cases_per_family) for name, each in backend.environments.items())
    own = (backend.name, profile.spec.rank, *profile.refuses) if "form" in family.axes else ()
    supports = profile.supports
    if not {"scale", "form"} & family.axes.keys():
        supports = tuple(each if each.fixed_scale else replace(each, scale=None) for each in supports)
    return family.name, supports, profile.spec.size_rounding, limits, only, own


def expand_for_profile(
    family: Family, backend: Backend, profile: Profile, only: str | None = None
) -> Expansion:
    """Expand a family over the backend's environments, or with every case in the `only` one."""
    named = [name for name in family.axes.get("environment", ()) if name != SUPPORTED]
    if only:
        renamed = [only if name == DEFAULT_ENVIRONMENT else name for name in named] or [only]
        family = replace(family, axes=family.axes | {"environment": renamed}) if named else family
        return _expand(family, backend, profile, [only])
    limits = {name: each.cases_per_family for name, each in backend.environments.items()}
    unlimited = [
        name for name, limit in limits.items() if limit is None or name in (DEFAULT_ENVIRONMENT, *named)
    ]
    cases, unsupported = _expand(family, backend, profile, unlimited)
    extra = [
        case
        for name, limit in limits.items()
        if limit and name not in unlimited and not named
        for case in _evenly(_expand(family, backend, profile, [name]).cases, limit)
    ]
    if limit := limits[DEFAULT_ENVIRONMENT]:
        own = [case for case in cases if case.environment == DEFAULT_ENVIRONMENT]
        left_out = set(own) - set(_evenly(own, limit))
        unsupported = unsupported + [(case, "cases_per_family") for case in own if case in left_out]
        cases = held(case for case in cases if case not in left_out)
    return Expansion(held(chain(cases, extra)) if extra else cases, unsupported)


def _evenly(cases: Sequence[Case], count: int) -> Sequence[Case]:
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
        rank = profile.spec.rank
        suited = tuple(name for name in layouts if rank in (None, len(parse_layout(name).spatial)))
        anything = Supports(dtypes=DTYPES, layouts=suited)
        every = expand(family, profile.spec, (anything,), environments).cases
        cases = [
            case for case in every if any(table.takes_channels(case.channels) for table in profile.supports)
        ]
        return Expansion([case for case in cases if not case.table_in(profile.supports)], [])
    if REFUSED in forms:
        refused = [f"{REFUSED}-{name}" for name in profile.refuses]
        forms = [form for form in forms if form != REFUSED] + refused
        if not forms:
            return Expansion([], [])
        family = replace(family, axes=family.axes | {"form": forms})
    return expand(family, profile.spec, profile.supports, environments)
