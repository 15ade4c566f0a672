"""Advice for a backend that refuses some calls: the `supports` setting that would leave just those out."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from ....backends.supports import Supports
from ....conformance.cases.case import Case
from ...probe.statements import Statement

REFUSALS = ("not-implemented", "exception")
# Greater counts are not worth listing one by one, unless the run had them.
USUAL_CHANNELS = 5
_LISTS = {"dtypes": "dtype", "layouts": "layout", "channels": "channels", "views": "view"}


def narrower_support(
    supports: Sequence[Supports], refused: Sequence[Case], passing: Sequence[Case]
) -> list[Statement]:
    """Suggest a setting that leaves out every call that was refused, and none that passed."""
    # A view of a single row or pixel may be contiguous all the same.
    kept = [
        case
        for case in passing
        if case.view == "contiguous" or case.view not in {each.view for each in refused[:100]}
    ]
    for key, value in _settings(refused, kept) if kept else ():
        try:
            tables = [
                replace(table, **{key: tuple(value) if isinstance(value, list) else value})
                for table in supports
            ]
        except ValueError:  # it contradicts another setting
            continue
        if not any(case.table_in(tables) for case in refused) and all(case.table_in(tables) for case in kept):
            return [Statement("", "narrower-support", {"key": key, "value": value})]
    return []


def _settings(refused: Sequence[Case], passing: Sequence[Case]) -> Iterator[tuple[str, Any]]:
    yield "contiguous", True
    if (fewest := min(case.channels for case in refused)) > USUAL_CHANNELS:
        yield "max_channels", fewest - 1
    for key, field in _LISTS.items():
        yield key, sorted({getattr(case, field) for case in passing})
    yield "min_size", max(min(case.source + case.size) for case in refused) + 1
    if (longest := min(max(case.source + case.size) for case in refused) - 1) > 0:
        yield "max_size", longest
