"""The all-pairs heat map: measured in a diff, and computed from the Specs in a run."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from ...backends.catalog import REFERENCE
from ...conformance.results.records import Results
from ...explain.compare.records import Diff
from ...explain.probe.images import generated
from ...reference import oracle

MOST_PROFILES = 80
# A cell's shade is how many of these its difference reaches, in levels of 255.
SHADES = (0.005, 1.5, 4, 16, 48, 128)


class HeatMap(NamedTuple):
    names: list[str]
    gaps: dict[tuple[str, str], float]

    def gap(self, a: str, b: str) -> float | None:
        return 0.0 if a == b else self.gaps.get((a, b), self.gaps.get((b, a)))

    @staticmethod
    def shade(gap: float) -> int:
        return sum(gap >= limit for limit in SHADES)


def of_diff(diff: Diff) -> HeatMap:
    names = [output.name for output in diff.outputs if output.pictures]
    return HeatMap(names[:MOST_PROFILES], {(pair.a, pair.b): pair.largest for pair in diff.pairs})


def of_specs(results: Results) -> HeatMap | None:
    profiles = [each for each in results.profiles if each.backend != REFERENCE] or results.profiles
    profiles = [each for each in profiles if not each.spec.premultiply_alpha and not each.spec.roi][
        :MOST_PROFILES
    ]
    if len(profiles) < 2:
        return None
    picture = generated(61, 83)["photo-like"][..., 1]
    exact = {
        each.name: np.concatenate(
            [oracle(picture, size, spec=each.spec).ravel() for size in ((23, 37), (97, 131))]
        )
        for each in profiles
    }
    return HeatMap(
        list(exact), {(a, b): float(np.abs(exact[a] - exact[b]).max()) for a, b in combinations(exact, 2)}
    )
