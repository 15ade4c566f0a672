"""How far apart the Specs of a run's profiles are, for its report."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ...backends.catalog import REFERENCE
from ...conformance.results.records import ProfileRecord
from ...reference import oracle
from ..probe.images import generated

MOST_PROFILES = 80
PICTURE_SIZE = (61, 83)
SIZES = ((23, 37), (97, 131))


def gaps_between_specs(profiles: Sequence[ProfileRecord]) -> dict[tuple[str, str], float]:
    """Measure each two profiles' largest difference on one picture, shrunk and enlarged, in levels of 255."""
    of_libraries = [each for each in profiles if each.backend != REFERENCE] or profiles
    plain = [each for each in of_libraries if each.spec.is_plain]
    if len(plain) < 2:
        return {}
    picture = generated(*PICTURE_SIZE)["photo-like"][..., 1]
    exact = {
        each.name: np.concatenate([oracle(picture, size, spec=each.spec).ravel() for size in SIZES])
        for each in plain[:MOST_PROFILES]
    }
    return {(a, b): float(np.abs(exact[a] - exact[b]).max()) for a, b in combinations(exact, 2)}
