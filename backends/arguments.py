"""Building a library's call from a Spec, where the library takes an argument for each of its fields."""

from functools import cache
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ..reference import Spec
from . import catalog
from .declaration import Backend, Profile
from .typed_files import read_as

# A plain call never shows these, or they are the library's to decide.
UNSEEN = ("filter_unchanged", "strict_ties", "use_scale", "size_rounding")


class Argument(Struct, frozen=True, forbid_unknown_fields=True):
    """The argument that sets one field of the Spec."""

    name: str
    # Its value for each of the field's. With neither, it takes the field's value as it is.
    values: dict[str, Any] = {}
    same_values: tuple[str, ...] = ()
    # The kernels for which it has an effect, if not all.
    kernels: tuple[str, ...] = ()
    # True if it has one only with antialiasing, or else with these kernels.
    also_with_antialias: bool = False


class Arguments(Struct, frozen=True, forbid_unknown_fields=True):
    """A built-in backend's `NAME.arguments.toml`."""

    call: str = ""
    # The profiles that calls are built from, which lend them their arithmetic and known defects.
    bases: tuple[str, ...] = ()
    # Args of the adapter's own, which every built call is run with and which are not printed.
    adapter_args: dict[str, Any] = {}
    fields: dict[str, Argument] = {}


@cache
def _arguments_of(library: str) -> Arguments:
    path = catalog.BUILTIN_FOLDER / f"{library}.arguments.toml"
    return read_as(Arguments, path) if path.exists() else Arguments()


def relatives(backend: Backend, spec: Spec) -> list[Profile]:
    """Return the profiles that run the same code as a call with this Spec, and so have the same defects."""
    kind = (spec.kernel, spec.antialias, spec.crops)
    return [p for p in backend.profiles if (p.spec.kernel, p.spec.antialias, p.spec.crops) == kind]


def built_from(spec: Spec, backend: Backend) -> Profile | None:
    """Return a profile whose call means `spec`, if the library's arguments can say that."""
    arguments = _arguments_of(backend.name)
    for base in relatives(backend, spec):
        if base.name.partition(".")[2] in arguments.bases and (args := _args_for(spec, base, arguments)):
            return replace(
                base,
                name=f"{base.name}({', '.join(f'{key}={value}' for key, value in args.items())})",
                spec=spec.changed(**{field: getattr(base.spec, field) for field in UNSEEN}),
                args=base.args | args | arguments.adapter_args,
                call=catalog.filled_call(arguments.call, base.args | args),
                runs_as=tuple(each.name for each in relatives(backend, spec)),
            )
    return None


def _args_for(spec: Spec, base: Profile, arguments: Arguments) -> dict[str, Any] | None:
    """Return the args that turn the base's Spec into `spec`, or None if some field has none."""
    args = {}
    for field in spec.relevant_fields(scaled=False):
        value, argument = getattr(spec, field), arguments.fields.get(field)
        if field in UNSEEN or value == getattr(base.spec, field):
            continue
        if not argument or not _has_effect(argument, spec):
            return None
        values = argument.values | {each: each for each in argument.same_values}
        if values and value not in values:
            return None
        args[argument.name] = values.get(value, value)
    return args


def _has_effect(argument: Argument, spec: Spec) -> bool:
    is_for_kernel = not argument.kernels or spec.kernel in argument.kernels
    return is_for_kernel or (argument.also_with_antialias and spec.antialias)
