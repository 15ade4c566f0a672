"""Choosing which combinations of a family's axes become cases."""

from itertools import combinations, product
from math import prod
from typing import Any
from zlib import crc32

import numpy as np

from ..cases.randomness import random_words
from .values import check_count


def combine(
    name: str,
    axes: dict[str, list[Any]],
    pairwise: tuple[str, ...],
    spread: tuple[str, ...],
    optional: tuple[str, ...],
) -> dict[str, list[Any]]:
    """Choose the combinations to run, and return a column of values for each axis.

    There is a row for each combination of the crossed axes. Every value of a spread axis occurs, about
    equally often, and so does every pair of values of two pairwise axes; rows are added where needed,
    though not just to spread an `optional` axis.
    """
    crossed = [key for key in axes if key not in pairwise + spread]
    paired = [key for key in axes if key in pairwise and len(axes[key]) > 1]
    count = prod(len(axes[key]) for key in crossed)
    check_count(max(count, prod(sorted(len(axes[key]) for key in paired)[-2:])))
    rows = max(count, *(len(axes[key]) for key in axes if key in paired or key not in optional))
    picks = {
        key: (np.argsort(random_words(crc32(f"{name} {key}".encode()), rows)) % len(axes[key])).tolist()
        for key in axes
        if key not in crossed
    }
    for number, row in enumerate(_missing_pairs(picks, {key: len(axes[key]) for key in paired}), rows):
        for key, column in picks.items():
            column.append(row.get(key, number % len(axes[key])))
    numbers = np.arange(len(next(iter(picks.values()))) if picks else rows) % count
    for key in reversed(crossed):
        numbers, column = np.divmod(numbers, len(axes[key]))
        picks[key] = column.tolist()
    return {key: [axes[key][index] for index in column] for key, column in picks.items()}


def _missing_pairs(picks: dict[str, list[int]], sizes: dict[str, int]) -> list[dict[str, int]]:
    """Return partial rows that hold each pair of values that `picks` lacks, packed first-fit."""
    rows: list[dict[str, int]] = []
    for a, b in combinations(sizes, 2):
        seen = set(zip(picks[a], picks[b], strict=True)) | {(row.get(a), row.get(b)) for row in rows}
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
