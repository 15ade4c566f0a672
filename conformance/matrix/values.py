"""The notations for a matrix's sizes: ranges, pairs of lengths, shapes and resizes."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

from ...backends.typed_files import pick
from ...reference.errors import InputError

MAX_CASES = 2_000_000
MOST_LISTED_PAIRS = 1 << 13
Pair = tuple[int, int]
Lengths = tuple[int, ...]
_ARROW = re.compile(r"->|→|\bto\b")


@dataclass(frozen=True)
class EveryPair(Sequence[Pair]):
    """Each source length with each target length. A million pairs take no more room than their lengths."""

    sources: list[int]
    targets: list[int]

    def __len__(self) -> int:
        return len(self.sources) * len(self.targets)

    def __getitem__(self, index: Any) -> Any:
        row, column = divmod(index, len(self.targets))
        return self.sources[row], self.targets[column]


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def as_list_of_lists(value: Any) -> list[Any]:
    """Return a list of shapes. A bare list of numbers is one shape, not several."""
    items = as_list(value)
    return [items] if len(items) > 1 and all(isinstance(item, int) for item in items) else items


def as_list_of_windows(value: Any) -> list[Any]:
    items = as_list(value)
    return items if all(isinstance(item, list) for item in items) else [items]


def check_count(count: int) -> None:
    if count > MAX_CASES:
        raise InputError(f"{count:,} cases are past the limit of {MAX_CASES:,} in a matrix.")


def least_count(value: Any) -> int:
    """Count the values that an axis has at the least, without listing its ranges."""
    texts = (item for item in as_list(value) if isinstance(item, str))
    spans = (re.findall(r"([0-9]{1,18})\s*\.\.\s*([0-9]{1,18})", text) for text in texts)
    return max((prod(max(int(b) - int(a) + 1, 1) for a, b in each) for each in spans), default=1)


def length(value: Any) -> int:
    if isinstance(value, bool) or not re.fullmatch(r"[0-9]{1,18}", str(value).strip()) or int(value) < 1:
        raise InputError(f"{value!r} is not a whole number of at least 1.")
    return int(value)


def numbers(value: Any) -> list[int]:
    """Parse whole numbers from `7`, `"1..64"` or a list of both."""
    found: list[int] = []
    for item in as_list(value):
        first, dots, last = str(item).partition("..")
        span = range(length(first), length(last if dots else first) + 1)
        if not span:
            raise InputError(f'the range "{item}" is empty.')
        check_count(len(found) + len(span))
        found += span
    return found


def factor(value: Any) -> float:
    """Parse a positive number, or a fraction such as `"15/11"`."""
    top, _, bottom = str(value).partition("/")
    try:
        number = float(top) / float(bottom or 1)
    except (ValueError, ZeroDivisionError, OverflowError):
        number = 0.0
    if not 1e-9 < number < 1e9:
        raise InputError(f"{value!r} is not a positive number or fraction, between 1e-9 and 1e9.")
    return number


def lengths(value: Any) -> Lengths:
    """Parse lengths. `"640x480"` is width by height, and a list follows the layout."""
    parts = re.split("[x×X*]", value)[::-1] if isinstance(value, str) else as_list(value)
    if not 1 <= len(parts) <= 3:
        raise InputError(f"{value!r} must have 1 to 3 spatial axes.")
    try:
        return tuple(map(length, parts))
    except InputError as error:
        raise InputError(f'{error} A size is written as "640x480".') from None


def window(value: list[Any]) -> tuple[float, ...]:
    """Parse a start and an end for all axes, or a start for each axis and then an end for each."""
    are_shares = all(isinstance(each, int | float) and 0 <= each <= 1 for each in value)
    rank = len(value) // 2
    if not are_shares or len(value) not in (2, 4, 6) or any(map(operator.ge, value[:rank], value[rank:])):
        raise InputError(f"{value!r} is not a window such as [0.25, 0.75]: starts, then ends, from 0 to 1.")
    return tuple(map(float, value))


def resize(value: Any) -> tuple[Lengths, Lengths]:
    """Parse `"13x7 -> 6x9"`, or a list of the two shapes."""
    sides = _ARROW.split(value) if isinstance(value, str) else as_list(value)
    if len(sides) != 2 or len(source := lengths(sides[0])) != len(size := lengths(sides[1])):
        raise InputError(f'{value!r} is not a resize such as "640x480 -> 224x224".')
    return source, size


def pairs(value: Any) -> Sequence[Pair]:
    """Parse (in, out) lengths from `"13->6"`, `"1..8 -> 1..8"`, or a table of two of from, to and by."""
    found: list[Pair] = []
    for item in as_list(value):
        if isinstance(item, str) and len(sides := _ARROW.split(item)) == 2:
            item = {"from": sides[0], "to": sides[1]}
        if not isinstance(item, dict) or len(item) != 2:
            raise InputError(
                f'{item!r} is neither a pair such as "13->6" nor a table with two of from, to, by.'
            )
        table = {pick("key", key, ("from", "to", "by")): entry for key, entry in item.items()}
        fixed = numbers(table["from"] if "from" in table else table["to"])
        others = [factor(each) for each in as_list(table["by"])] if "by" in table else numbers(table["to"])
        check_count(len(found) + len(fixed) * len(others))
        if "by" not in table and len(as_list(value)) == 1 and len(fixed) * len(others) > MOST_LISTED_PAIRS:
            return EveryPair(list(dict.fromkeys(fixed)), list(dict.fromkeys(map(int, others))))
        if "by" not in table:
            found += [(n, int(m)) for n in fixed for m in others]
        elif "from" in table:
            found += [(n, max(1, round(n * by))) for n in fixed for by in others]
        else:
            found += [(max(1, round(m / by)), m) for m in fixed for by in others]
    return found
