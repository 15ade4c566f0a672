"""A matrix as its TOML file gives it: families of cases, each with its axes and its checks."""

import re
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cache
from math import prod
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ...backends.arithmetic import CASE_DTYPES, DTYPES
from ...backends.declaration import RESIZE
from ...backends.forms import FORMS, PLAIN, REFUSED, UNSUPPORTED
from ...backends.supports import VIEWS
from ...backends.typed_files import convert, pick, read_as
from ...reference import Spec, parse_layout
from ...reference.errors import InputError
from ..cases.case import CONTENTS, SEQUENCES
from ..cases.conditions import parse_condition
from ..judge.policies import parse_policy
from ..operators.registry import OPERATORS
from . import values

BUILTIN_FOLDER = Path(__file__).parent / "builtin"
SUPPORTED = "supported"
USUAL = "usual"
ORACLE = "oracle"


class Check(Struct, frozen=True, forbid_unknown_fields=True):
    name: str = ""
    policy: str | None = None
    against: str = ORACLE
    when: str | None = None

    def __post_init__(self) -> None:
        if self.when:
            parse_condition(self.when)
        if self.against != ORACLE and parse_policy(self.policy_text).is_derived:
            raise InputError(
                f'the derived policy judges against the oracle, not "{self.against}". '
                "Choose exact, absolute, relative or share."
            )
        parse_policy(self.policy_text)

    @property
    def policy_text(self) -> str:
        return self.policy or ("derived" if self.against == ORACLE else "exact")


class Family(Struct, frozen=True):
    """A group of cases. Its axes are crossed in order, but for those that are spread or covered pairwise."""

    name: str
    axes: dict[str, Sequence[Any]]
    pairwise: tuple[str, ...] = ()
    spread: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    spec: dict[str, list[Any]] = {}
    checks: tuple[Check, ...] = (Check(),)
    operator: str = RESIZE
    # If true, the cases that a backend does not support are left out rather than counted.
    optional: bool = False
    is_builtin: bool = False
    repeat: bool = True
    # If true, a function that declares nothing about channels may raise, and the case is then unsupported.
    may_refuse_channels: bool = False

    def applies_to(self, spec: Spec) -> bool:
        return all(getattr(spec, field) in allowed for field, allowed in self.spec.items())


class Matrix(Struct, frozen=True):
    name: str
    description: str
    families: tuple[Family, ...]


class _MatrixFile(Struct, forbid_unknown_fields=True):
    description: str = ""
    include: tuple[str, ...] = ()
    defaults: dict[str, Any] = {}
    family: tuple[dict[str, Any], ...] = ()


def _each(parse: Callable[[Any], Any], listed: Callable[[Any], list[Any]] = values.as_list) -> Any:
    return lambda value: [parse(item) for item in listed(value)]


def _one_of(what: str, valid: tuple[str, ...]) -> Any:
    return _each(lambda name: pick(what, name, valid))


def _resizes(value: Any) -> list[Any]:
    items = values.as_list(value)
    is_one = all(isinstance(item, list) and all(isinstance(n, int) for n in item) for item in items)
    return [items] if is_one else items


_AXES: dict[str, Callable[[Any], Sequence[Any]]] = {
    "axis": values.pairs,
    "other": lambda value: [None] if value == "same" else values.pairs(value),
    "third": values.pairs,
    "along": _one_of("axis", ("width", "height", "depth")),
    "resize": _each(values.resize, _resizes),
    "input": _each(values.lengths, values.as_list_of_lists),
    "shape": _each(lambda shape: tuple(map(values.length, values.as_list(shape))), values.as_list_of_lists),
    "size": _each(values.lengths, values.as_list_of_lists),
    "scale": _each(lambda scale: tuple(map(values.factor, values.as_list(scale)))),
    "image": _each(str),
    "window": _each(values.window, values.as_list_of_windows),
    "sequence": _one_of("sequence", SEQUENCES),
    "resized": _one_of("set of axes", ("W", "H", "D", "HW", "DW", "DH", "DHW")),
    "dtype": _one_of("dtype", (*CASE_DTYPES, SUPPORTED, USUAL)),
    "out_dtype": _one_of("dtype", DTYPES),
    "form": _one_of("form", (PLAIN, *FORMS, REFUSED, UNSUPPORTED)),
    "layout": _each(lambda text: text if text == SUPPORTED else parse_layout(str(text)).name),
    "environment": _each(str),
    "channels": values.numbers,
    "batch": values.numbers,
    "content": _one_of("content", tuple(each for each in CONTENTS if each != "picture")),
    "view": _one_of("view", VIEWS),
}
_FLAGS = ("optional", "repeat", "may_refuse_channels")
_KEYS = (
    *_AXES,
    "name",
    "description",
    "pairwise",
    "spread",
    "exclude",
    "spec",
    "check",
    "operator",
    *_FLAGS,
)


@cache
def builtin_matrices() -> dict[str, Path]:
    return dict(sorted((path.stem, path) for path in BUILTIN_FOLDER.rglob("*.toml")))


def load_matrix(name: str, folder: Path = Path(), including: tuple[Path, ...] = ()) -> Matrix:
    """Read a built-in matrix, or the file at `name`."""
    path = folder / name
    if path.suffix.lower() != ".toml" and not path.is_file():
        path = builtin_matrices()[pick("matrix", name, builtin_matrices())]
    if path.resolve() in including:
        raise InputError(f"{path}: it includes itself.")
    file = read_as(_MatrixFile, path)
    included = (load_matrix(other, path.parent, (*including, path.resolve())) for other in file.include)
    families = [family for matrix in included for family in matrix.families]
    for number, table in enumerate(file.family, 1):
        try:
            family = family_of(table, f"{path.stem}-{number}", path.parent, file.defaults)
            families.append(replace(family, is_builtin=path.is_relative_to(BUILTIN_FOLDER)))
            if any(family.name == families[-1].name for family in families[:-1]):
                raise InputError("another family has this name.")
            values.check_count(sum(map(_least_count, families)))
        except InputError as error:
            raise InputError(f"{path}: family {table.get('name', number)!r}: {error}") from None
    if file.include:
        _check_defaults_are_used(file, path)
    if not families:
        raise InputError(f"{path}: a matrix needs at least one [[family]].")
    return Matrix(path.stem, file.description, tuple(families))


def _check_defaults_are_used(file: _MatrixFile, path: Path) -> None:
    """Refuse a default that can only have been meant for the included families."""
    own_keys = [{pick("key", key, _KEYS) for key in table} for table in file.family]
    for key in file.defaults:
        if all(pick("key", key, _KEYS) in keys for keys in own_keys):
            why = "every family sets its own" if own_keys else "this file has no family of its own"
            raise InputError(
                f"{path}: the default {key} has no effect, since {why}. Included families keep theirs."
            )


def _least_count(family: Family) -> int:
    covered = family.pairwise + family.spread
    return prod(len(listed) for key, listed in family.axes.items() if key not in covered)


def family_of(own: dict[str, Any], unnamed: str, folder: Path, defaults: dict[str, Any]) -> Family:
    """Read a family's table, whose paths are relative to `folder`."""
    own, defaults = ({pick("key", key, _KEYS): value for key, value in t.items()} for t in (own, defaults))
    table = own | {key: value for key, value in defaults.items() if key not in own}
    pairwise, spread = (
        tuple(pick(f"{key} axis", name, _AXES) for name in values.as_list(table.get(key, [])))
        for key in ("pairwise", "spread")
    )
    counts = {key: values.least_count(table[key]) for key in filter(_AXES.__contains__, table)}
    values.check_count(prod(count for key, count in counts.items() if key not in pairwise + spread))
    values.check_count(prod(sorted(counts.get(key, 1) for key in pairwise)[-2:]))
    axes: dict[str, Sequence[Any]] = {}
    for key in filter(_AXES.__contains__, table):
        try:
            listed = _AXES[key](table[key])
            axes[key] = listed if isinstance(listed, values.EveryPair) else list(dict.fromkeys(listed))
            if not axes[key]:
                raise InputError("it lists nothing.")
        except InputError as error:
            raise InputError(f"{key}: {error}") from None
    operator = pick("operator", table.get("operator", RESIZE), OPERATORS)
    keys = set(axes)
    if "size" in keys and not OPERATORS[operator].has_source_lengths:
        keys.add("input")
    _check_geometry(keys)
    if "image" in axes:
        from .pictures import pictures_in  # the decoders are slow to import

        axes["image"] = pictures_in(axes["image"], folder)
    if UNSUPPORTED in axes.get("form", ()) and len(axes["form"]) > 1:
        raise InputError(f'the form "{UNSUPPORTED}" needs a family of its own.')
    exclude = tuple(map(str, values.as_list(table.get("exclude", []))))
    for condition in exclude:
        parse_condition(condition)
    name = str(table.get("name", re.sub(r"[^\w.-]", "-", unnamed)))
    if not re.fullmatch(r"[\w.-]+", name):
        raise InputError("a name has only letters, digits, dots and dashes.")
    checks = convert(table.get("check", {}), tuple[Check, ...], "check")
    if not checks:
        raise InputError("a family needs at least one check.")
    spec = _spec_filter(table.get("spec", {}))
    flags = {key: convert(table[key], bool, key) for key in _FLAGS if key in table}
    return Family(name, axes, pairwise, spread, exclude, spec, checks, operator, **flags)


def _check_geometry(keys: set[str]) -> None:
    sources, targets = keys & {"axis", "resize", "input", "shape", "image"}, keys & {"size", "scale"}
    if len(sources) != 1:
        raise InputError("give exactly one of axis, resize, input, shape and image.")
    if sources & {"input", "shape", "image"} and len(targets) != 1:
        raise InputError(f"{sources.pop()} needs either size or scale.")
    if ("resize" in keys and targets) or ("axis" in keys and "size" in keys):
        raise InputError(f"{sources.pop()} already gives the size, so {targets.pop()} has no effect.")
    if "image" in keys and "content" in keys:
        raise InputError("image already gives the content.")
    if "shape" in keys and "layout" not in keys:
        raise InputError("shape needs a layout.")
    if "axis" not in keys and keys & {"other", "third", "along"}:
        raise InputError("other, third and along go with axis.")


def _spec_filter(table: Any) -> dict[str, list[Any]]:
    allowed = {}
    for key, listed in convert(table, dict[str, Any], "spec").items():
        field = pick("spec key", key, asdict(Spec()))
        allowed[field] = [getattr(convert({field: v}, Spec, "spec"), field) for v in values.as_list(listed)]
    return allowed
