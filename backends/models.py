"""A model as a backend: what it takes is asked of the model itself."""

from contextlib import closing

from msgspec.structs import replace

from ..reference import parse_layout
from ..reference.errors import InputError
from .caller import Caller
from .declaration import DEFAULT_ENVIRONMENT, Backend, Profile
from .foreign.callees import FOLDER
from .supports import Supports
from .typed_files import convert

RUN_MODEL = ":run_model"
DESCRIBE_MODEL = f"{FOLDER / 'describe_model.py'}:describe"
# A model's own size is seldom small, and every case is as large as it.
CASES_PER_FAMILY_AT_A_FIXED_SIZE = 12


def is_model(profile: Profile) -> bool:
    return profile.function.endswith(RUN_MODEL) and "model" in profile.args


def read_supports_from_models(
    backend: Backend, profiles: tuple[Profile, ...]
) -> tuple[Backend, tuple[Profile, ...]]:
    """Return the backend and profiles with each model's dtype, and whatever it has fixed, in its supports."""
    default = backend.environments[DEFAULT_ENVIRONMENT]
    with closing(Caller(backend, default, None, repeats=False)) as caller:
        profiles = tuple(_described(caller, each) if is_model(each) else each for each in profiles)
    if default.cases_per_family is None and any(_is_one_size(t) for each in profiles for t in each.supports):
        default = replace(default, cases_per_family=CASES_PER_FAMILY_AT_A_FIXED_SIZE)
    return replace(backend, environments=backend.environments | {DEFAULT_ENVIRONMENT: default}), profiles


def _is_one_size(table: Supports) -> bool:
    return bool(table.fixed_size or table.fixed_input)


def _described(caller: Caller, profile: Profile) -> Profile:
    asked = replace(profile, function=DESCRIBE_MODEL)
    tables = []
    for table in profile.supports:
        for name in table.layouts:
            if len(parse_layout(name).channel_axes) > 1:
                raise InputError(f"{profile.name}: a model cannot be given the blocked layout {name}.")
            outcome = caller.ask(asked, {"layout": name})
            if outcome.answer is None:
                raise InputError(f"{profile.name} will not load: {outcome.message}")
            if "error" in outcome.answer:
                raise InputError(f"{profile.name} will not load: {outcome.answer['error']}")
            found = convert(outcome.answer | {"layouts": name}, Supports, profile.name)
            tables.append(
                replace(table, layouts=(name,), **{key: getattr(found, key) for key in outcome.answer})
            )
    return replace(profile, supports=tuple(tables))
