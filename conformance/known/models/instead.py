"""Reading an entry's `instead`, and applying it to a failure."""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from inspect import isfunction
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np
from msgspec import Struct

from ....backends.arithmetic import Arithmetic
from ....backends.typed_files import convert, pick
from ....reference import InputError, Spec
from ..evidence import FailedCall
from .claim import Claim
from .shared import SHARED, Model

_field_types = cache(partial(get_type_hints, include_extras=True))


class Instead(Struct, frozen=True, forbid_unknown_fields=True):
    """Changes to the profile's Spec and arithmetic, and the models that are applied after them, in turn."""

    spec: dict[str, Any] = {}
    arithmetic: dict[str, Any] = {}
    models: tuple[str, ...] = ()


def parse_instead(given: Any) -> Instead:
    """Read a table, or the name of one model."""
    if isinstance(given, str):
        return Instead(models=(given,))
    table = convert(given, Instead, "instead")
    return Instead(_changes(table.spec, Spec), _changes(table.arithmetic, Arithmetic), table.models)


def _changes(given: dict[str, Any], kind: type) -> dict[str, Any]:
    """Check some fields of a class one by one, since what they may be together depends on the profile."""
    types, changes = _field_types(kind), {}
    for key, value in given.items():
        name = pick(f"{kind.__name__} field", key, types)
        changes[name] = convert(value, types[name], f"instead: {name}")
    return changes


@cache
def find_model(name: str, folder: Path) -> Model:
    """Return a shared model, or the function that `file.py:function` names in `folder`."""
    file, _, function = name.rpartition(":")
    if not file:
        return SHARED[pick("model", name, SHARED)]
    namespace = _run_file(folder / file)
    functions: dict[str, Model] = {key: value for key, value in namespace.items() if isfunction(value)}
    return functions[pick(f"function of {file}", function, functions)]


@cache
def _run_file(path: Path) -> dict[str, Any]:
    namespace: dict[str, Any] = {"__name__": __name__, "__file__": str(path)}
    try:
        exec(compile(path.read_bytes(), path, "exec"), namespace)
    except Exception as error:
        raise InputError(f"the models in {path} will not load: {type(error).__name__}: {error}") from error
    return namespace


def check_instead(given: Any, folder: Path) -> None:
    """Raise an InputError if `instead` is malformed, or names a model that is not there."""
    instead = parse_instead(given)
    if instead == Instead():
        raise InputError("`instead` says nothing. Give it `spec`, `arithmetic` or `models`.")
    for name in instead.models:
        find_model(name, folder)


def explains(given: Any, folder: Path, failed: FailedCall) -> bool:
    """Say whether the result, and any peer's, is what `instead` says. Model files lie in `folder`."""
    instead = parse_instead(given)
    outputs = [failed.output] if failed.peer_output is None else [failed.output, failed.peer_output]
    claims = (
        Claim(failed.profile, failed.case, failed.finding, failed.policy, failed.source, output)
        for output in outputs
    )
    try:
        with np.errstate(all="ignore"):
            return all(any(map(Claim.holds, _alternatives(instead, folder, each))) for each in claims)
    except Exception as error:
        raise InputError(
            f"instead = {given!r} cannot be applied to {failed.case.id}: {type(error).__name__}: {error}"
        ) from error


def _alternatives(instead: Instead, folder: Path, claim: Claim) -> Iterable[Claim]:
    if instead.spec:
        claim = claim.with_spec(**instead.spec)
    if instead.arithmetic:
        claim = claim.with_arithmetic(**instead.arithmetic)
    claims: Iterable[Claim] = [claim]
    for name in instead.models:
        claims = _applied(find_model(name, folder), claims)
    return claims


def _applied(model: Model, claims: Iterable[Claim]) -> Iterator[Claim]:
    for claim in claims:
        yield from model(claim)
