"""The line that shows a cause's smallest case."""

from typing import Any

import numpy as np

from ...backends.declaration import DEFAULT_ENVIRONMENT
from ...conformance.cases.case import AXIS_WORDS, Case
from ...conformance.judge.sample import Array
from ...reference import parse_layout

MOST_SPOKEN_VALUES = 16


def smallest_resize(case: Case, source: Array, message: str) -> str:
    if source.size <= MOST_SPOKEN_VALUES:
        given = f"{_values(source)} as {case.layout} {source.shape}"
    else:
        given = f"{case.layout} {source.shape} ({_lengths(case, case.source)})"
    return _line([f"{case.dtype} {given} -> {_lengths(case, case.size)}"], case, message)


def smallest_call(case: Case, source: Array | None, arguments: dict[str, Any], message: str) -> str:
    """Show any call by its arguments. A question has no `source`."""
    parts = [f"{name}={value!r}" for name, value in arguments.items()]
    if source is not None:
        values = f"{_values(source)} as " if source.size <= MOST_SPOKEN_VALUES else ""
        parts.insert(0, f"{case.dtype} {values}{source.shape}")
    return _line(parts, case, message)


def _values(source: Array) -> str:
    number = "{:.6g}".format if source.dtype.kind == "f" else str
    text = np.array2string(np.atleast_1d(source.squeeze()), 1000, separator=", ", formatter={"all": number})
    return " ".join(text.split())


def _lengths(case: Case, lengths: tuple[int, ...]) -> str:
    """Name the lengths, width first, less those of axes that are 1 in both the input and the output."""
    axes = zip(parse_layout(case.layout).spatial_names, case.source, case.size, lengths, strict=True)
    shown = [f"{AXIS_WORDS[name]} {length:,}" for name, n, m, length in axes if max(n, m) > 1]
    return ", ".join(reversed(shown)) or "1 pixel"


def _line(call: list[str], case: Case, message: str) -> str:
    parts = list(call)
    if case.view != "contiguous":
        parts.append(case.view)
    if case.scale:
        parts.append(f"scale {case.scale}")
    if case.environment != DEFAULT_ENVIRONMENT:
        parts.append(f"environment {case.environment}")
    seen = f"\n{message}" if "\n" in message else f" {message[:1].upper()}{message[1:]}."
    return f"Smallest case: {', '.join(parts)}.{seen}"
