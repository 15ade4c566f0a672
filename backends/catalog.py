"""Finding backends and profiles by name, and turning declarations into backends."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ..reference import Spec, parse_layout
from ..reference.errors import InputError, unknown
from ..reference.spec import DEFAULTS, overridden
from . import releases
from .arithmetic import CASE_DTYPES, Arithmetic, careful
from .declaration import (
    DEFAULT_ENVIRONMENT,
    Backend,
    Declaration,
    Environment,
    OperatorDeclaration,
    Profile,
    ProfileDeclaration,
)
from .foreign.callees import bind_function, library_for
from .supports import Supports
from .typed_files import convert, pick, read_as, read_table

BUILTIN_FOLDER = Path(__file__).parent / "builtin"
ENTRY_POINT_GROUP = "resizecheck.backends"
REFERENCE = "reference"


class Meaning(Struct, frozen=True):
    """What `like` names: a Spec, and its owner's arithmetic for each dtype that it has."""

    spec: Spec
    arithmetic: dict[str, Arithmetic] = {}


@cache
def builtin_names() -> tuple[str, ...]:
    files = (path.stem for path in BUILTIN_FOLDER.glob("*.toml") if "." not in path.stem)
    return tuple(sorted(files, key=lambda name: (name != REFERENCE, name)))


@cache
def builtin(name: str) -> Backend:
    declaration = read_as(Declaration, BUILTIN_FOLDER / f"{name}.toml")
    if name == REFERENCE:
        profiles = {
            p.name: ProfileDeclaration(spec=p.spec.as_dict(), args={"spec": p.name})
            for p in library_profiles()
        }
        declaration = replace(declaration, profiles=profiles)
    return replace(build(name, declaration, BUILTIN_FOLDER), is_builtin=True)


def library_profiles() -> Iterator[Profile]:
    for name in builtin_names():
        if name != REFERENCE:
            yield from builtin(name).profiles


def is_adapter(function: str) -> bool:
    """Whether a function is one of our own, which calls a library, a symbol, a model or a command."""
    return Path(function).is_relative_to(BUILTIN_FOLDER.parent.resolve())


def is_absent(backend: Backend) -> bool:
    """Whether its library is known to be missing, without starting a worker to ask."""
    from importlib.util import find_spec as find_module

    environments = backend.environments.values()
    if not backend.library:
        return backend.from_documentation
    if backend.library.endswith(".so"):
        from .builtin.shared_libraries import find_shared_library

        elsewhere = any("LD_LIBRARY_PATH" in each.env for each in environments)
        return not elsewhere and not find_shared_library(backend.library)
    elsewhere = any(each.python or "PYTHONPATH" in each.env for each in environments)
    return not elsewhere and not find_module(backend.library)


def find_profile(name: str) -> Profile:
    by_name = {profile.name: profile for profile in profiles_near(name)}
    if not by_name:
        libraries = ", ".join(each for each in builtin_names() if each != REFERENCE)
        raise InputError(
            f'unknown profile "{name}": there are profiles of {libraries}. For another library, '
            "`resizecheck identify FILE.py:NAME --json` prints the Spec of a function that calls it."
        )
    refuse_bare_mode(name)
    return by_name[pick("profile", name, by_name)]


def refuse_bare_mode(name: str) -> None:
    """Answer a name such as "bicubic", which several libraries use for unlike things, with their profiles."""
    profiles = () if "." in name else library_profiles()
    if meant := [each.name for each in profiles if each.name.partition(".")[2] == name.strip().lower()]:
        raise InputError(f'"{name}" needs the name of its library too. Choices: {", ".join(meant)}.')


def profiles_near(name: str) -> list[Profile]:
    """Return the profiles that a name may mean. One library's mode is no stand-in for another's."""
    owner, dot, _ = name.strip().lower().partition(".")
    if owner in builtin_names():
        return list(builtin(owner).profiles)
    if not dot:
        return list(library_profiles())
    from difflib import get_close_matches

    libraries = [builtin(each) for each in builtin_names()]
    spellings = {text.lower(): each for each in libraries for text in (each.library or "", each.name)}
    nearest = get_close_matches(owner, spellings, n=1, cutoff=0.8)
    return list(spellings[nearest[0]].profiles) if nearest else []


def is_from_documentation(like: str | None) -> bool:
    """Whether `like` names a built-in profile whose library has never been run."""
    owner, _, rest = (like or "").strip().lower().partition(".")
    is_file = rest.rpartition(".")[2] in ("toml", "json")
    return owner in builtin_names() and not is_file and builtin(owner).from_documentation


@cache
def find_spec(name: str) -> Spec:
    return find_profile(name).spec


def find_meaning(like: str, folder: Path) -> Meaning:
    """Return the meaning of a profile, or the one in a TOML or JSON file."""
    if not like.lower().endswith((".toml", ".json")):
        profile = find_profile(like)
        supported = {dtype for table in profile.supports for dtype in table.dtypes}
        return Meaning(profile.spec, {dtype: profile.arithmetic[dtype][0] for dtype in supported})
    path = folder / like
    table = read_table(path)
    if path.suffix.lower() == ".json":  # a report, which holds more than the meaning
        table["spec"] = table.get("spec") or table.get("nearest")
        table = {key: table[key] for key in Meaning.__struct_fields__ if table.get(key) is not None}
    meaning = convert(table, Meaning, str(path))
    return Meaning(meaning.spec, _by_dtype(meaning.arithmetic))


def allowed_by_likeness(meaning: Meaning) -> dict[str, tuple[Arithmetic, ...]]:
    """Return what `--like` allows for each dtype: the profile's own arithmetic, and a careful library's."""
    usual = {dtype: careful(dtype, meaning.spec.bit_depth) for dtype in CASE_DTYPES}
    return {
        dtype: tuple(dict.fromkeys([meaning.arithmetic.get(dtype, each), each]))
        for dtype, each in usual.items()
    }


def entry_points() -> dict[str, str]:
    from importlib import metadata

    return {point.name: point.value for point in metadata.entry_points(group=ENTRY_POINT_GROUP)}


def declared_by_package(name: str, package: str) -> Backend:
    """Build the backend in a package's `backend.toml`, without running the package's code here."""
    from importlib.util import find_spec as find_module

    top, *inner = package.split(".")
    module = find_module(top)
    if module is None or not module.submodule_search_locations:
        raise InputError(f'entry point "{name}" names "{package}", which is not an installed package.')
    folder = Path(module.submodule_search_locations[0], *inner)
    return build(name, read_as(Declaration, folder / "backend.toml"), folder)


def build(name: str, declaration: Declaration, folder: Path) -> Backend:
    """Build the backend that a declaration describes. Its paths are relative to `folder`."""
    folder = folder.resolve()
    known = tuple(str(folder / path) for path in declaration.known_failures)
    if declaration.extends:
        base = _extended(name, declaration)
    else:
        tables = declaration.profiles or {"": ProfileDeclaration()}
        every = [declaration.supports, *(each.supports for each in declaration.operators.values())]
        for listed in (short for supports in every for table in supports for short in table.profiles):
            if not declaration.profiles:
                raise InputError(f'supports lists the profile "{listed}", but "{name}" declares no profiles.')
            if listed not in tables:
                raise unknown("profile in supports", listed, tables)
        profiles = tuple(_profile(name, short, declaration, own, folder) for short, own in tables.items())
        library = declaration.library or library_for(declaration)
        base = Backend(
            *(name, profiles, {}, str(folder), library),
            install=declaration.install,
            tested=releases.in_order(declaration.tested),
            from_documentation=declaration.from_documentation,
        )
    environments = {DEFAULT_ENVIRONMENT: Environment()} | base.environments | declaration.environments
    for label, environment in environments.items():
        python = environment.python or declaration.python
        environments[label] = replace(
            environment,
            env={key: str(value) for key, value in (declaration.env | environment.env).items()},
            python=python and locate_python(python, folder),
        )
    for table in (table for profile in base.profiles for table in profile.every_table):
        for label in table.environments + table.except_environments:
            if label not in environments:
                raise unknown("environment in supports", label, environments)
        if table.versions and not base.library:
            raise InputError(f'`versions` has no effect, since "{name}" declares no `library`.')
        if table.versions and folder != BUILTIN_FOLDER:  # reading a range would slow every start
            releases.is_in_range(None, table.versions)
    if base.tested and not base.library:
        raise InputError(f'`tested` has no effect, since "{name}" declares no `library`.')
    return replace(base, environments=environments, known_failures=base.known_failures + known)


def locate_python(python: str, folder: Path) -> str:
    # Never resolved through links: a virtual environment's interpreter is one.
    python = os.path.expanduser(python)
    return os.path.abspath(folder / python) if os.sep in python else python


def _extended(name: str, declaration: Declaration) -> Backend:
    own = ("extends", "python", "env", "environments", "known_failures")
    for key in Declaration.__struct_fields__:
        if key not in own and getattr(declaration, key):
            raise InputError(f'backend "{name}" extends a built-in one, so it cannot set "{key}".')
    return builtin(pick("built-in backend", declaration.extends, builtin_names())).renamed(name)


def _by_dtype(arithmetic: dict[str, Arithmetic]) -> dict[str, Arithmetic]:
    return {
        pick("dtype", dtype, CASE_DTYPES): value
        for key, value in arithmetic.items()
        for dtype in key.split(",")
    }


def _profile(backend: str, short: str, shared: Declaration, own: ProfileDeclaration, folder: Path) -> Profile:
    name = f"{backend}.{short}" if short else backend
    callee = own if own.function or own.command else shared
    like, fields = own.like or shared.like, shared.spec | own.spec
    if callee.function and callee.command:
        raise InputError(f'"{name}" has both a function and a command. Keep one.')
    if not (callee.function or callee.command or shared.from_documentation):
        raise InputError(f'"{name}" needs a function, such as function = "my.py:resize".')
    if not like and not fields:
        raise InputError(
            f'say which resize "{name}" is meant to be, as in --like pillow.bicubic '
            '(like = "pillow.bicubic" in a file). `resizecheck list` shows the profiles, '
            "and `resizecheck identify` finds the one that a function follows."
        )
    meaning = find_meaning(like, folder) if like else Meaning(Spec())
    declared = _by_dtype(shared.arithmetic) | _by_dtype(own.arithmetic)
    versions = own.versions or shared.versions
    supports = _tables_for(short, own.supports or shared.supports or (Supports(),), versions)
    if not supports:
        raise InputError(f'no supports table lists the profile "{short}" of "{backend}".')
    spec = _changed(meaning.spec, fields, name)
    if spec.has_alpha:
        supports = tuple(_with_channel_axes(table, name) for table in supports)
    if spec.rank:
        supports = _with_rank(supports, spec.rank, name)
    call = own.call or shared.call
    profile = Profile(
        name=name,
        spec=spec,
        arithmetic=allowed_by_likeness(meaning) | {dtype: (value,) for dtype, value in declared.items()},
        function="",
        args=shared.args | own.args,
        supports=supports,
        like=like,
        call=call and filled_call(call, shared.args | own.args),
        takes_layout=shared.takes_layout,
        takes_output=shared.takes_output,
        refuses=shared.refuses | own.refuses,
        pictures=shared.pictures | own.pictures,
    )
    if shared.from_documentation:
        return profile
    operators = {
        key.strip().lower().replace("_", "-"): OperatorDeclaration(
            bind_function(profile, ProfileDeclaration(each.function), folder).function,
            _tables_for(short, each.supports, versions),
        )
        for key, each in shared.operators.items()
    }
    return bind_function(replace(profile, operators=operators), callee, folder)


def _tables_for(short: str, tables: tuple[Supports, ...], versions: str | None) -> tuple[Supports, ...]:
    """Return a profile's tables, each limited to the profile's `versions` as well as to its own."""
    return tuple(
        replace(table, profiles=(), versions=",".join(filter(None, (versions, table.versions))) or None)
        for table in tables
        if not table.profiles or short in table.profiles
    )


def _with_rank(tables: tuple[Supports, ...], rank: int, name: str) -> tuple[Supports, ...]:
    layouts = [tuple(n for n in table.layouts if len(parse_layout(n).spatial) == rank) for table in tables]
    if not any(layouts):
        raise InputError(f'"{name}" has a roi for {rank} spatial axes, so it needs a layout with as many.')
    return tuple(replace(table, layouts=kept) for table, kept in zip(tables, layouts, strict=True) if kept)


def filled_call(template: str, args: dict[str, object]) -> str:
    """Fill in a call's template: `{mode}` with that argument, and `{args}` with all of them as keywords."""
    keywords = ", ".join(f"{key}={value!r}" for key, value in args.items()).replace("'", '"')
    try:
        return template.format_map({"args": keywords, **args})
    except (KeyError, IndexError, ValueError) as error:
        raise InputError(f'call "{template}" does not fit the args: {error}') from None


def _with_channel_axes(table: Supports, name: str) -> Supports:
    if not (layouts := tuple(layout for layout in table.layouts if "C" in layout)):
        raise InputError(f'"{name}" has alpha, so it needs a layout with a channel axis.')
    return replace(table, layouts=layouts)


def _changed(spec: Spec, fields: dict[str, object], name: str) -> Spec:
    if not fields:
        return spec
    changes = {pick(f"{name} spec key", key, DEFAULTS): value for key, value in fields.items()}
    return convert(overridden(spec.as_dict(), changes), Spec, f"the spec of {name}")
