"""Tolerance policies, written as `exact` or `relative:rtol=1e-4,atol=1e-5`."""

import math
from functools import cache

from msgspec import Struct

from ...backends.typed_files import pick
from ...reference.errors import InputError

# For each policy: its parameters, the first of which needs no name, and what it demands.
POLICIES: dict[str, tuple[tuple[str, ...], str]] = {
    "derived": ((), "a bound for each value, derived from the declared arithmetic (the default)"),
    "strict-non-finite": ((), "derived, and NaN or infinity reaches just the outputs that give it a weight"),
    "exact": ((), "the same values"),
    "absolute": (("atol",), "each value within atol"),
    "relative": (("rtol", "atol"), "each value within atol + rtol·|expected|"),
    "share": (("atol", "share", "count"), "at most a share of the values, or a count, beyond atol"),
}


class Policy(Struct, frozen=True):
    kind: str
    atol: float = 0.0
    rtol: float = 0.0
    share: float = 0.0
    count: float = 0.0

    @property
    def is_derived(self) -> bool:
        return self.kind in ("derived", "strict-non-finite")


@cache
def parse_policy(text: str) -> Policy:
    name, _, listed = text.partition(":")
    kind = pick("policy", name, POLICIES)
    names = POLICIES[kind][0]
    if bool(listed.strip()) != bool(names):
        raise InputError(f'policy "{text}": write it as {usage(kind)}.')
    parameters = {}
    for item in filter(str.strip, listed.split(",")):
        key, _, value = item.rpartition("=")
        key = pick(f"{kind} parameter", key or names[0], names)
        if key in parameters:
            raise InputError(f'policy "{text}": {key} is given twice. Write it as {usage(kind)}.')
        try:
            parameters[key] = float(value.replace("%", "e-2"))
        except ValueError:
            parameters[key] = math.nan
        if not 0 <= parameters[key] < (1 if key == "share" else math.inf):
            limit = " and below 1 (or 100%)" if key == "share" else ""
            raise InputError(f'policy "{text}": {key} must be a number of at least 0{limit}.')
    return Policy(kind, **parameters)


def usage(kind: str) -> str:
    return ":".join(filter(None, [kind, ",".join(f"{name}=N" for name in POLICIES[kind][0])]))
