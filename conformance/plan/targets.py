"""From the names that a user gives to the backends and profiles that they mean."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ...backends import catalog, models
from ...backends.declaration import DEFAULT_ENVIRONMENT, Backend, Declaration, Profile
from ...backends.foreign.callees import SHARED_LIBRARIES, is_command, words_of
from ...backends.supports import Supports
from ...backends.typed_files import convert, pick
from ...reference.errors import InputError, unknown
from .config import Config


class FunctionOptions(Struct, frozen=True):
    """What the command line says about a plain function, in place of a declaration."""

    like: str | None = None
    layouts: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    channels: tuple[int, ...] = ()
    contiguous: bool = False

    def narrowing(self) -> Supports:
        given = {key: getattr(self, key) for key in ("layouts", "dtypes", "channels", "contiguous")}
        return convert({key: value for key, value in given.items() if value}, Supports, "options")


NO_OPTIONS = FunctionOptions()


class Target(Struct, frozen=True):
    """If it was `named`, its library's absence is an error. If `blind`, it has no Spec."""

    backend: Backend
    profiles: tuple[Profile, ...]
    named: bool = True
    blind: bool = False
    # The one environment that takes every case, as in `torch@cuda`.
    environment: str | None = None

    def renamed(self, name: str) -> "Target":
        chosen = replace(self.backend, profiles=self.profiles).renamed(name).profiles
        return replace(self, backend=self.backend.renamed(name), profiles=chosen)

    def split_environment(self) -> "Target":
        """With a named environment as a backend of its own, for what knows only of a default one."""
        if not (label := self.environment):
            return self

        def there(profile: Profile) -> Profile:
            tables = (table for table in profile.supports if table.is_for(label))
            supports = tuple(replace(table, environments=(), except_environments=()) for table in tables)
            return replace(profile, supports=supports)

        environments = {DEFAULT_ENVIRONMENT: self.backend.environments[label]}
        every = tuple(map(there, self.backend.profiles))
        backend = replace(self.backend, environments=environments, profiles=every)
        if not (chosen := tuple(each for each in map(there, self.profiles) if each.supports)):
            raise InputError(f"{self.profiles[0].name} supports nothing in the environment {label}.")
        alone = replace(self, backend=backend, profiles=chosen, environment=None)
        return alone.renamed(f"{backend.name}@{label}")


def is_function(name: str) -> bool:
    return ":" in name or is_command(name) or name.lower().endswith((".py", ".onnx", *SHARED_LIBRARIES))


def select(
    names: Sequence[str],
    config: Config,
    options: FunctionOptions,
    python: str | None = None,
    blind: bool = False,
    apart: bool = False,
) -> list[Target]:
    """`blind` takes a function without a Spec, for the commands that do not judge by one."""
    names = names or config.settings.run or list(config.backends)
    found: list[Target] = []
    for name in dict.fromkeys(names):
        target = first = find(name, config, options, blind)
        if is_command(name) and any(each.backend.name == target.backend.name for each in found):
            target = first.renamed(
                f"{first.backend.name}-{len(found) + 1}"
            )  # the same program, called otherwise
        found.append(target)
    if not names:
        found = [replace(find(name, config, options), named=False) for name in catalog.builtin_names()]
    if options.like and not any(profile.like == options.like for each in found for profile in each.profiles):
        raise InputError(
            "--like says what a plain function is meant to be; these backends declare their own Spec."
        )
    targets: dict[str, Target] = {}
    for target in map(Target.split_environment, found) if apart else found:
        earlier = targets.get(target.backend.name, target)
        if earlier.environment != target.environment:
            raise InputError(f"{target.backend.name} is named with two environments. Run each by itself.")
        profiles = tuple({profile.name: profile for profile in earlier.profiles + target.profiles}.values())
        backend = _under(target.backend, python) if python else target.backend
        if any(map(models.is_model, profiles)):
            backend, profiles = models.read_supports_from_models(backend, profiles)
        targets[backend.name] = replace(target, backend=backend, profiles=profiles)
    return list(targets.values())


def select_one(name: str, config: Config, options: FunctionOptions, python: str | None) -> Target:
    target = select([name], config, options, python, blind=True, apart=True)[0]
    if len(target.profiles) > 1:
        raise InputError(f"name one profile of {name}: {', '.join(each.name for each in target.profiles)}.")
    return target


def find(name: str, config: Config, options: FunctionOptions = NO_OPTIONS, blind: bool = False) -> Target:
    """A backend or one profile: from the config, built in, an entry point, or a plain function."""
    if is_function(name) and name not in config.backends:
        return _function(
            words_of(name)[0] if is_command(name) else os.path.normpath(name), name, options, blind
        )
    if "@" in name and name not in config.backends:
        name, _, label = name.rpartition("@")
        # Reports write the profile last.
        if "." not in name and label not in find(name, config, options, blind).backend.environments:
            label, dot, profile = label.partition(".")
            name += dot + profile
        target = find(name, config, options, blind)
        return replace(target, environment=pick(f"environment of {name}", label, target.backend.environments))
    owner = name if name in config.backends else name.partition(".")[0]
    if owner in config.backends:
        backend = config.backends[owner]
    elif owner.lower() in catalog.builtin_names():
        name, backend = name.lower(), catalog.builtin(owner.lower())
    elif (value := (points := catalog.entry_points()).get(owner)) is None:
        others = [*config.backends.values(), *map(catalog.builtin, catalog.builtin_names())]
        profiles = [p.name for each in others for p in each.profiles if "." in name]
        raise unknown("backend", name, [*(each.name for each in others), *points, *profiles])
    elif is_function(value):
        return _function(name, value, options, blind)
    else:
        backend = catalog.declared_by_package(owner, value)
    if name == backend.name:
        chosen = backend.profiles
        if backend.name == catalog.REFERENCE:  # libraries share Specs, and one run of each is enough
            absent = [each for each in catalog.builtin_names() if catalog.is_absent(catalog.builtin(each))]
            chosen = tuple(profile for profile in chosen if profile.name.split(".")[1] not in absent)
            chosen = tuple({profile.spec: profile for profile in reversed(chosen)}.values())[::-1]
    else:
        by_name = {profile.name: profile for profile in backend.profiles}
        chosen = (by_name[pick("profile", name, by_name)],)
    return Target(backend, tuple(_narrowed(profile, options) for profile in chosen))


def _function(name: str, reference: str, options: FunctionOptions, blind: bool) -> Target:
    declaration = Declaration(
        function=None if is_command(reference) else reference,
        command=reference if is_command(reference) else None,
        like=options.like,
        spec={"kernel": "linear"} if blind and not options.like else {},
        supports=(options.narrowing(),),
    )
    backend = catalog.build(name, declaration, Path.cwd())
    return Target(backend, backend.profiles, blind=blind and not options.like)


def _narrowed(profile: Profile, options: FunctionOptions) -> Profile:
    """On a declared backend, the same options pick from what it supports."""
    operators = {
        key: replace(each, supports=_picked(each.supports, options))
        for key, each in profile.operators.items()
    }
    return replace(profile, supports=_picked(profile.supports, options), operators=operators)


def _picked(supports: tuple[Supports, ...], options: FunctionOptions) -> tuple[Supports, ...]:
    wanted, tables = options.narrowing(), []
    for table in supports:
        dtypes = tuple(each for each in table.dtypes if not options.dtypes or each in wanted.dtypes)
        layouts = tuple(each for each in table.layouts if not options.layouts or each in wanted.layouts)
        channels = tuple(filter(table.takes_channels, wanted.channels)) if wanted.channels else table.channels
        if dtypes and layouts and (channels or not wanted.channels):
            contiguous = table.contiguous or wanted.contiguous
            tables.append(
                replace(table, dtypes=dtypes, layouts=layouts, channels=channels, contiguous=contiguous)
            )
    return tuple(tables)


def _under(backend: Backend, python: str) -> Backend:
    located = catalog.locate_python(python, Path.cwd())
    environments = {name: replace(each, python=located) for name, each in backend.environments.items()}
    return replace(backend, environments=environments)
