"""Telling in general terms how measured weights differ from the expected ones.

An edit makes one row of weights from another. It is named if it makes the measured row of every wrong output.
"""

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from ....conformance.judge.sample import Array, Floats

# Taps are counted from the start up to here, and from the end down to here.
PLACES = (0, -1, 1, -2, 2, -3, *range(3, 16))
STEPS = (1, -1, 2, -2, 3, -3, 4, -4)
BLOCKS = (2, 4, 8, 16)
MOST_LOOKALIKE_TAPS = 3


class Edit(NamedTuple):
    """Its kind, and its numbers: mostly a tap's place, which counts from the end if negative, and a step."""

    kind: str
    numbers: tuple[int, ...] = ()


class Row(NamedTuple):
    """One output's weight for each source line, as measured and as expected."""

    got: Floats
    expected: Floats
    tolerance: float


def common_edit(rows: Sequence[Row]) -> tuple[Edit, bool] | None:
    """Return the plainest edit that makes each of these rows, and whether the weights are then rescaled."""
    shared: dict[tuple[Edit, bool], None] | None = None
    for row in rows:
        fits = dict.fromkeys(_fitting(row))
        shared = fits if shared is None else {each: None for each in shared if each in fits}
        if not shared:
            return None
    # Taps pile up at an end, where they can be neither counted nor followed, and many edits look alike.
    return next((each for each in shared or () if any(_has_room(each[0], row) for row in rows)), None)


def _has_room(edit: Edit, row: Row) -> bool:
    used = np.flatnonzero(np.abs(row.expected) > 1e-9)
    taps, last = np.arange(used[0], used[-1] + 1), len(row.expected) - 1
    if len(taps) <= MOST_LOOKALIKE_TAPS and (taps[0] == 0 or taps[-1] == last):
        return False
    if edit.kind not in ("shifted", "moved"):
        return True
    moved = (taps if edit.kind == "shifted" else taps[[edit.numbers[0]]]) + edit.numbers[-1]
    return bool(moved[0] >= 0 and moved[-1] <= last)


def _fitting(row: Row) -> Iterator[tuple[Edit, bool]]:
    used = np.flatnonzero(np.abs(row.expected) > 1e-9)
    if not len(used):
        return
    change = np.abs(row.got - row.expected).max()
    edits, rows = zip(*_edits(row.expected, np.arange(used[0], used[-1] + 1)), strict=True)
    edited = np.array(rows)
    totals = edited.sum(axis=1, keepdims=True)
    both = np.stack([edited, edited / np.where(totals > 0, totals, np.nan)], axis=1)
    fits = np.abs(row.got - both).max(axis=2) <= min(row.tolerance, change / 2)
    yield from ((edits[number], bool(is_rescaled)) for number, is_rescaled in np.argwhere(fits))


def _edits(weights: Floats, taps: Array) -> Iterator[tuple[Edit, Floats]]:
    count, end = len(taps), len(weights) - 1
    places = [place for place in PLACES if -count <= place < count]

    def times(factor: float, which: Array) -> Floats:
        edited = weights.copy()
        edited[which] *= factor
        return edited

    def moved(which: Array, to: Array) -> Floats:
        edited = times(0, which)
        np.add.at(edited, to.clip(0, end), weights[which])
        return edited

    yield Edit("nothing"), times(0, taps)
    yield from ((Edit("shifted", (step,)), moved(taps, taps + step)) for step in STEPS)
    yield from ((Edit("dropped", (place,)), times(0, taps[[place]])) for place in places)
    yield Edit("only-one", (0,)), times(0, taps[1:])
    yield Edit("only-one", (-1,)), times(0, taps[:-1])
    yield from ((Edit("dropped-last", (number,)), times(0, taps[-number:])) for number in (2, 3, 4))
    yield from (
        (Edit("dropped-tail", (block,)), times(0, taps[count // block * block :])) for block in BLOCKS
    )
    yield from ((Edit("only-first", (number,)), times(0, taps[number:])) for number in range(2, count))
    yield from (
        (Edit("dropped-every", (block, start)), times(0, taps[start::block]))
        for block in BLOCKS[:3]
        for start in range(block)
    )
    yield Edit("dropped-negative"), weights.clip(0)
    yield Edit("negative-flipped"), np.abs(weights)
    yield Edit("reversed"), moved(taps, taps[::-1])
    yield Edit("equal"), np.where(np.isin(np.arange(end + 1), taps), 1 / count, 0)
    yield Edit("largest-only"), np.eye(1, end + 1, int(weights.argmax()))[0]
    for place in places:
        tap = taps[[place]]
        yield Edit("doubled", (place,)), times(2, tap)
        yield Edit("negated", (place,)), times(-1, tap)
        yield from ((Edit("moved", (place, step)), moved(tap, tap + step)) for step in STEPS)
        for step in (1, 2):
            if 0 <= place < count - step or place < -step:
                pair = taps[[place, place + step]]
                yield Edit("swapped", (place, place + step)), moved(pair, pair[::-1])
                for own, other in ((place, place + step), (place + step, place)):
                    edited = weights.copy()
                    edited[taps[own]] = weights[taps[other]]
                    yield Edit("weight-of", (own, other)), edited
    # Vector code takes taps in groups, and other code takes those that are left over.
    for block in (each for each in BLOCKS[:3] if each <= count):
        groups = taps[: count // block * block].reshape(-1, block).T
        for own in range(block):
            yield Edit("dropped-in-groups", (block, own)), times(0, groups[own])
            yield Edit("negated-in-groups", (block, own)), times(-1, groups[own])
        for own, other in permutations(range(block), 2):
            yield Edit("moved-in-groups", (block, own, other)), moved(groups[own], groups[other])
            edited = weights.copy()
            edited[groups[own]] = weights[groups[other]]
            yield Edit("weight-in-groups", (block, own, other)), edited
            if own < other:
                pairs = groups[[own, other]]
                yield (
                    Edit("swapped-in-groups", (block, own, other)),
                    moved(pairs.ravel(), pairs[::-1].ravel()),
                )
