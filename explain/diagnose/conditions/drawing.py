"""Drawing random cases, which differ from the failing ones in many things at once.

Cases that differ in one thing show that it matters. Only these can show that a fault has another way in.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
from msgspec.structs import replace

from ....conformance.cases.case import Case
from ....conformance.judge.sample import Array, Flags
from ....conformance.operators.resize import Resize
from ....reference import parse_layout
from ...probe.prober import Prober
from ..choosing import LARGEST_PROBE
from .clauses import Columns, columns_of
from .moves import has_free_lengths, with_lengths

FAMILY = "drawn"
# So many are drawn as columns of facts. Only those that are wanted become cases.
ROWS = 8000
_AS_DRAWN = np.arange(ROWS)
# How likely each thing about a case is to stay as it is in its base. A case gets one of these chances.
KEPT = (0, 0, 0.3, 0.6)
# The longest ordinary axis, and the longest of the few long ones.
SHORT, LONG, LONG_SHARE = 48, 1200, 0.06
# A few cases have about so many pixels, where threads and tiles begin.
LARGE, LARGE_SHARE = 1 << 20, 0.03
CHANNELS, BATCHES = (1, 1, 2, 3, 3, 4, 4, 5), (1, 1, 1, 1, 1, 2, 3)
CONTENTS = ("noise", "noise", "binary")

Wanted = Callable[[Columns], Flags]


def is_drawn(case: Case) -> bool:
    return case.family == FAMILY


class Draws:
    """Seeded random cases about some failing `bases`. `names` has the dtypes, layouts and so on to try."""

    def __init__(
        self, prober: Prober, bases: Sequence[Case], names: Mapping[str, Sequence[Any]], seed: int
    ) -> None:
        self._prober, self._bases, self._random = prober, bases, np.random.default_rng(seed)
        self._base_of = self._random.integers(len(bases), size=ROWS)
        self._kept = self._random.choice(KEPT, ROWS)
        self._columns = {name: column[self._base_of] for name, column in columns_of(bases).items()}
        self._cases: dict[int, Case | None] = {}
        self._draw_lengths()
        supports = prober.profile.supports
        # Another operator's input need not be an image, and then it has only the views that its run had.
        views = sorted({view for table in supports for view in table.views})
        views = views if bases[0].operator == Resize.name else list(names["view"])
        choices = {
            "channels": [each for each in CHANNELS if any(table.takes_channels(each) for table in supports)],
            "batch": BATCHES
            if any(parse_layout(each.layout).batch_axis is not None for each in bases)
            else (),
            "content": CONTENTS,
            "view": ["contiguous"] * 4 * len(views) + views,
            "dtype": names["dtype"],
            "layout": names["layout"],
            "environment": () if prober.keeps_environment else names["environment"],
        }
        self._fields = list(choices)
        for name, values in choices.items():
            if len(values):
                self._redraw(name, np.array(values)[self._random.integers(len(values), size=ROWS)])
        for name in ("scaled", "windowed"):
            self._redraw(name, np.zeros(ROWS, bool))

    def small(self, wanted: Wanted, count: int) -> list[Case]:
        """Return so many of the wanted cases that are cheap to call, or as many as there are."""
        return list(islice(self._matching(wanted, 0, LARGEST_PROBE // 4), count))

    def nearest(self, wanted: Wanted, count: int, gap: Callable[[Columns], Array]) -> list[Case]:
        """Return those of the wanted cheap cases that have the least `gap`."""
        order = np.argsort(gap(self._columns), kind="stable")
        return list(islice(self._matching(wanted, 0, LARGEST_PROBE // 4, order), count))

    def larger(self, wanted: Wanted, count: int, least: int, most: int) -> list[Case]:
        """Return so many of the wanted cases that are not small, and have a count of values in this range."""
        return list(islice(self._matching(wanted, max(least, LARGEST_PROBE // 4), most), count))

    def _matching(self, wanted: Wanted, least: int, most: int, order: Array = _AS_DRAWN) -> Iterator[Case]:
        at = self._columns
        pixels = sum(at[f"{end}_w"] * at[f"{end}_h"] * at[f"{end}_d"] for end in ("in", "out"))
        values = pixels * at["channels"] * at["batch"]
        seen = set()
        for row in order[(wanted(at) & (values > least) & (values <= most))[order]].tolist():
            if row not in self._cases:
                self._cases[row] = self._case(row)
            case = self._cases[row]
            # A scale decides the size, so such a case is not quite as it was drawn.
            if (
                case
                and case not in seen
                and (not case.scale or (case.values <= most and wanted(case.facts())))
            ):
                seen.add(case)
                yield case

    def _case(self, row: int) -> Case | None:
        base, at = self._bases[self._base_of[row]], self._columns
        case = replace(base, family=FAMILY, **{name: at[name][row].item() for name in self._fields})
        if not base.fits_layout(case.layout):
            return None
        axes = parse_layout(case.layout).spatial_names.lower()
        source, size = (tuple(int(at[f"{end}_{a}"][row]) for a in axes) for end in ("in", "out"))
        if has_free_lengths(base):
            case = replace(
                case,
                scale=base.scale if at["scaled"][row] else None,
                window=base.window if at["windowed"][row] else None,
            )
        made = with_lengths(case, source, size, self._prober.profile.spec)
        return made if made and self._prober.takes(made) else None

    def _stays(self) -> Flags:
        return self._random.random(ROWS) < self._kept

    def _redraw(self, name: str, values: Array) -> None:
        self._columns[name] = np.where(self._stays(), self._columns[name], values)

    def _up_to(self, most: Array | int) -> Array:
        """Draw lengths whose logarithms are evenly spread."""
        return np.asarray((np.add(most, 1.0) ** self._random.random(ROWS)).astype(np.int64))

    def _draw_lengths(self) -> None:
        random, at = self._random, self._columns
        is_large = random.random(ROWS) < LARGE_SHARE
        width = 32 * self._up_to(LARGE // 1024)
        for axis, large in (("w", width), ("h", LARGE // width + 1), ("d", 1)):
            has_axis = [
                has_free_lengths(each) and axis.upper() in parse_layout(each.layout).spatial_names
                for each in self._bases
            ]
            if not any(has_axis):
                continue
            n, m = self._pairs(np.where(random.random(ROWS) < LONG_SHARE, LONG, SHORT))
            stretched = large * np.exp2(random.uniform(-2, 1, ROWS))
            n, m = np.where(is_large, large, n), np.where(is_large, np.ceil(stretched).astype(np.int64), m)
            # An axis stays as a whole, so that its ratio does, or else each of its lengths may.
            stays = self._stays() | ~np.array(has_axis)[self._base_of]
            for name, fresh in ((f"in_{axis}", n), (f"out_{axis}", m)):
                near = np.ceil(at[name] * np.exp2(random.uniform(-1, 0.7, ROWS))).astype(np.int64)
                own = np.where(random.random(ROWS) < 0.5, at[name], near)
                at[name] = np.where(stays, at[name], np.where(self._stays(), own, fresh))

    def _pairs(self, most: Array) -> tuple[Array, Array]:
        """Draw an axis's two lengths. Some are equal, and some have a whole ratio."""
        n, m = self._up_to(most), self._up_to(most)
        kind, factor = self._random.integers(10, size=ROWS), self._random.choice((2, 2, 3, 4), ROWS)
        part = -(-n // factor)
        is_divided, is_multiplied = kind == 0, kind == 1
        return (
            np.select([is_divided, is_multiplied], [part * factor, part], n),
            np.select([is_divided, is_multiplied, kind < 4], [part, part * factor, n], m),
        )
