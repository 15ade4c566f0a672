"""Choosing which combinations of a family's axes become cases."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from math import prod
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from ..cases.randomness import random_words
from .values import check_count

BLOCK_ROWS = 4096


def combine(
    name: str,
    axes: Mapping[str, Sequence[Any]],
    pairwise: tuple[str, ...],
    spread: tuple[str, ...],
    optional: tuple[str, ...],
) -> Iterator[dict[str, list[Any]]]:
    """Choose the combinations to run. For each block of them, yield a column of values for each axis.

    There is a row for each combination of the crossed axes. Every value of a spread axis occurs, about
    equally often, and so does every pair of values of two pairwise axes; rows are added where needed,
    though not just to spread an `optional` axis.
    """
    crossed = [key for key in axes if key not in pairwise + spread]
    paired = [key for key in axes if key in pairwise and len(axes[key]) > 1]
    count = prod(len(axes[key]) for key in crossed)
    check_count(max(count, prod(sorted(len(axes[key]) for key in paired)[-2:])))
    rows = max(count, *(len(axes[key]) for key in axes if key in paired or key not in optional))
    picks = {key: _shuffled(f"{name} {key}", rows, len(axes[key])) for key in axes if key not in crossed}
    if extra := _missing_pairs(picks, {key: len(axes[key]) for key in paired}):
        for key, column in picks.items():
            added = [row.get(key, number % len(axes[key])) for number, row in enumerate(extra, rows)]
            picks[key] = np.append(column, np.array(added, column.dtype))
    total = rows + len(extra)
    for start in range(0, total, BLOCK_ROWS):
        block = {key: column[start : start + BLOCK_ROWS] for key, column in picks.items()}
        numbers = np.arange(start, min(start + BLOCK_ROWS, total)) % count
        for key in reversed(crossed):
            numbers, block[key] = np.divmod(numbers, len(axes[key]))
        yield {key: list(map(axes[key].__getitem__, column.tolist())) for key, column in block.items()}


def _shuffled(name: str, rows: int, values: int) -> NDArray[Any]:
    """Return a column that holds each of so many values about equally often."""
    if values == 1:
        return np.zeros(rows, np.uint8)
    order = np.argsort(random_words(crc32(name.encode()), rows))
    order %= values
    return order.astype(np.min_scalar_type(values))


def _missing_pairs(picks: dict[str, NDArray[Any]], sizes: dict[str, int]) -> list[dict[str, int]]:
    """Return partial rows that hold each pair of values that `picks` lacks, packed first-fit."""
    rows: list[dict[str, int]] = []
    for a, b in combinations(sizes, 2):
        seen: set[Any] = set(zip(picks[a].data, picks[b].data, strict=True))
        seen |= {(row.get(a), row.get(b)) for row in rows}
        open_rows = [row for row in rows if a not in row or b not in row]
        for i, j in product(range(sizes[a]), range(sizes[b])):
            if (i, j) in seen:
                continue
            for position, row in enumerate(open_rows):
                if row.get(a, i) == i and row.get(b, j) == j:
                    open_rows.pop(position).update({a: i, b: j})
                    break
            else:
                rows.append({a: i, b: j})
    return rows
