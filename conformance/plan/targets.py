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
from ...reference import InputError, Spec, unknown
from ..operators.pipeline.stages import PipelineProfile
from .config import BUILTIN, Config, default_names
from .pipeline_backends import HUGGING_FACE, is_pipeline, names_pipeline, pipeline_backend


class FunctionOptions(Struct, frozen=True):
    """What the command line says about a plain function, in place of a declaration."""

    like: str | None = None
    layouts: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    channels: tuple[int, ...] = ()
    contiguous: bool = False
    # True if the functions are pipelines, though `like` names none.
    pipeline: bool = False

    def narrowing(self) -> Supports:
        given = {key: getattr(self, key) for key in ("layouts", "dtypes", "channels", "contiguous")}
        return convert({key: value for key, value in given.items() if value}, Supports, "options")


NO_OPTIONS = FunctionOptions()


class Target(Struct, frozen=True):
    """A backend, and those of its profiles that a command is to run."""

    backend: Backend
    profiles: tuple[Profile, ...]
    # If the user named or declared it, it is an error for it to be absent or to get no case.
    named: bool = True
    # True for a function that was given no Spec.
    blind: bool = False
    # The one environment that takes every case, as in `torch@cuda`.
    environment: str | None = None
    # The profiles that were named one by one, each of which must get a case.
    named_profiles: tuple[str, ...] = ()
    is_from_config: bool = False

    @property
    def is_absent(self) -> bool:
        """Whether it is a built-in backend that nobody named, and whose library is not installed."""
        return not self.named and catalog.is_absent(self.backend)

    @property
    def is_pipeline(self) -> bool:
        return any(isinstance(profile, PipelineProfile) for profile in self.profiles)

    def renamed(self, name: str) -> "Target":
        chosen = replace(self.backend, profiles=self.profiles).renamed(name).profiles
        return replace(self, backend=self.backend.renamed(name), profiles=chosen)

    def split_environment(self) -> "Target":
        """Return a copy of this target whose chosen environment is its default one."""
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


def relative_to(folder: Path, name: str) -> str:
    """Rewrite a function's name, as a config in `folder` gives it, so that it holds in the current folder."""
    path, colon, symbol = name.rpartition(":") if ":" in name else (name, "", "")
    if is_command(name) or not is_function(name) or not (folder / os.path.expanduser(path)).is_file():
        return name
    return os.path.relpath(folder / os.path.expanduser(path)) + colon + symbol


def like_of(name: str, config: Config) -> str | None:
    """Return what a function that is compared with `name` is meant to be like, if that is one profile."""
    if is_function(name):
        return None
    other = find(name, config, blind=True)
    if len(other.profiles) != 1:
        return None
    if other.backend.is_builtin and other.backend.name in catalog.builtin_names():
        return other.profiles[0].name
    like = other.profiles[0].like
    return like if like and not like.lower().endswith((".toml", ".json")) else None


def with_kind(
    names: Sequence[str], config: Config, options: FunctionOptions, python: str | None
) -> FunctionOptions:
    """Return the options for functions that come with no `like`: if one is a pipeline, they all are."""
    if options.like or options.narrowing() != Supports():
        return options
    declared = (find(name, config).is_pipeline for name in names if name in config.backends)
    undeclared = (is_pipeline(name, python) for name in names if name not in config.backends)
    return replace(options, pipeline=any(declared) or any(undeclared))


def peer_pipeline(name: str, target: Target, config: Config) -> Target:
    """Look up what a pipeline is compared with."""
    peer = find(name, config, FunctionOptions(pipeline=True))
    if not peer.is_pipeline:
        raise InputError(f"{target.backend.name} is a pipeline, f(image), but {name} is a plain resize.")
    return peer


def with_scale(profile: Profile) -> Profile:
    """Return the profile for a function with a `scale` parameter, or itself if that cannot matter."""
    is_open = any(table.scale is None for table in profile.supports)
    if not is_open or "scale" in profile.args or catalog.is_adapter(profile.function):
        return profile
    tables = (replace(table, scale=True) if table.scale is None else table for table in profile.supports)
    return replace(profile, supports=tuple(tables))


def taking(function: Profile, supports: tuple[Supports, ...]) -> Profile:
    """Return a plain function's profile with another's tables, less what its adapter cannot pass on."""
    if not catalog.is_adapter(function.function):
        return replace(function, supports=supports)
    views = function.supports[0].views
    tables = (replace(table, views=views, contiguous=False, scale=False) for table in supports)
    return replace(function, supports=tuple(tables))


def select(
    names: Sequence[str],
    config: Config,
    options: FunctionOptions,
    python: str | None = None,
    blind: bool = False,
    apart: bool = False,
) -> list[Target]:
    """Return a target for each backend among the names.

    With `blind`, a function needs no Spec. With `apart`, a named environment becomes a backend of its own.
    """
    is_from_config = not names
    names = names or default_names(config)
    found: list[Target] = []
    for name in dict.fromkeys(names):
        if name == BUILTIN and name not in config.backends:
            found += [replace(find(each, config, options), named=False) for each in catalog.builtin_names()]
            continue
        target = first = find(name, config, options, blind)
        if is_command(name) and any(each.backend.name == target.backend.name for each in found):
            # The same program, called otherwise.
            target = first.renamed(f"{first.backend.name}-{len(found) + 1}")
        found.append(replace(target, is_from_config=is_from_config))
    if options.like and not any(profile.like == options.like for each in found for profile in each.profiles):
        raise InputError(
            "--like says what a plain function is meant to be; these backends declare their own Spec. "
            "Name a function, as FILE.py:NAME, or leave --like out."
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
        targets[backend.name] = replace(
            target,
            backend=backend,
            profiles=profiles,
            named=earlier.named or target.named,
            named_profiles=earlier.named_profiles + target.named_profiles,
        )
    return list(targets.values())


def select_one(name: str, config: Config, options: FunctionOptions, python: str | None) -> Target:
    target = select([name], config, options, python, blind=True, apart=True)[0]
    if len(target.profiles) > 1:
        raise InputError(f"name one profile of {name}: {', '.join(each.name for each in target.profiles)}.")
    return target


def find(name: str, config: Config, options: FunctionOptions = NO_OPTIONS, blind: bool = False) -> Target:
    """Look up one name: in the config, among the built-in backends or entry points, or as a function."""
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
    else:
        points = catalog.entry_points()
        if owner not in points:
            catalog.refuse_bare_mode(name)
            raise _unknown_backend(name, config, list(points))
        if is_function(points[owner]):
            return _function(name, points[owner], options, blind)
        backend = catalog.declared_by_package(owner, points[owner])
    if name != backend.name:
        by_name = {profile.name: profile for profile in backend.profiles}
        chosen = [by_name[pick("profile", name, by_name)]]
    elif backend.name == catalog.REFERENCE:
        chosen = _one_for_each_installed_spec(backend)
    else:
        chosen = list(backend.profiles)
    narrowed = tuple(_narrowed(profile, options) for profile in chosen)
    return Target(backend, narrowed, named_profiles=() if name == backend.name else (chosen[0].name,))


def _unknown_backend(name: str, config: Config, entry_points: list[str]) -> InputError:
    backends = [*config.backends.values(), *map(catalog.builtin, catalog.builtin_names())]
    own = [profile for each in config.backends.values() for profile in each.profiles]
    profiles = [each.name for each in (*own, *catalog.profiles_near(name))] if "." in name else []
    return unknown("backend", name, [*(each.name for each in backends), BUILTIN, *entry_points, *profiles])


def _one_for_each_installed_spec(reference: Backend) -> list[Profile]:
    """Libraries share Specs, and one run of the reference on each is enough."""
    absent = [each for each in catalog.builtin_names() if catalog.is_absent(catalog.builtin(each))]
    by_spec: dict[Spec, Profile] = {}
    for profile in reference.profiles:
        if profile.name.split(".")[1] not in absent:
            by_spec.setdefault(profile.spec, profile)
    return list(by_spec.values())


def _function(name: str, reference: str, options: FunctionOptions, blind: bool) -> Target:
    if options.pipeline or reference.startswith(HUGGING_FACE) or names_pipeline(options.like, Path.cwd()):
        if options.narrowing() != Supports():
            raise InputError(
                "a pipeline takes RGB bytes in HWC, so --layout, --dtype and --channels do not apply."
            )
        backend = pipeline_backend(name, Declaration(function=reference, like=options.like), Path.cwd())
        return Target(backend, backend.profiles)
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
    """Keep only that part of a declared profile's tables which the options pick."""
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
