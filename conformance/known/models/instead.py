"""Reading an entry's `instead`, and applying it to a failure."""

from collections.abc import Iterable, Iterator
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from ....backends.arithmetic import Arithmetic
from ....backends.typed_files import convert, pick
from ....reference import InputError, Spec
from ..evidence import FailedCall
from .claim import Claim
from .shared import SHARED, Model

_SPEC_FIELDS = [field.name for field in fields(Spec)]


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
    # A Spec checks its own values, once they stand beside the profile's.
    spec = {pick("instead.spec key", key, _SPEC_FIELDS): value for key, value in table.spec.items()}
    converted = convert(table.arithmetic, Arithmetic, "instead.arithmetic")
    names = (pick("key", key, Arithmetic.__struct_fields__) for key in table.arithmetic)
    return Instead(spec, {name: getattr(converted, name) for name in names}, table.models)


@cache
def find_model(name: str, folder: Path) -> Model:
    """Return a shared model, or the function that `file.py:function` names in `folder`."""
    file, _, function = name.rpartition(":")
    if not file:
        return SHARED[pick("model", name, SHARED)]
    namespace = _run_file(folder / file)
    model: Model = namespace[pick(f"function of {file}", function, filter(str.isidentifier, namespace))]
    return model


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
    for name in parse_instead(given).models:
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
