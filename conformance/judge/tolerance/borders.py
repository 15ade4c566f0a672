"""Where a crop's coordinate lies on the source's border, so that rounding decides whether it is filled."""

from collections.abc import Iterator

import numpy as np

from ..strips import Flags, ResizeSample, along
from .ties import is_computed_exactly
from .uncertainty import EPS, Drift, coordinates


def resolve_crop_border_ties(problem: ResizeSample, drift: Drift) -> ResizeSample:
    """With each such line filled if all of it holds the fill value."""
    if not (doubtful := _doubtful(problem, drift)):
        return problem
    held, fill = problem.dtype_range, problem.spec.extrapolation_value
    stored = problem.rounded(np.array(fill)) if held.eps else np.clip(np.rint(fill), held.low, held.high)
    filled = problem.filled_lines()
    for axis, lines, flags in zip(problem.layout.spatial, filled, doubtful, strict=True):
        for index in np.flatnonzero(flags):
            lines[index] = (problem.output[along(axis, index)] == stored).all()
    return problem._replace(filled=tuple(filled))


def both_ways(problem: ResizeSample, drift: Drift) -> Iterator[ResizeSample]:
    if not (doubtful := _doubtful(problem, drift)):
        yield problem
        return
    pairs = list(zip(problem.filled_lines(), doubtful, strict=True))
    yield problem._replace(filled=tuple(lines | flags for lines, flags in pairs))
    yield problem._replace(filled=tuple(lines & ~flags for lines, flags in pairs))


def _doubtful(problem: ResizeSample, drift: Drift) -> list[Flags] | None:
    spec = problem.spec
    if spec.coords != "tf_crop_and_resize" or spec.strict_ties or not any(drift):
        return None
    drift, found = drift._replace(relative=max(drift.relative, 4 * EPS["float64"])), []
    for each in problem.maps:
        centres = coordinates(each)
        gaps = np.minimum(np.abs(centres), np.abs(centres - (each.source - 1)))
        flags = gaps <= drift.on(spec, each).at(centres)
        # A product with 0 or 1 is exact in any arithmetic.
        flags[0] &= each.target == 1 or gaps[0] > 0
        found.append(flags & (each.source > 1 and not is_computed_exactly(spec, each)))
    return found if any(flags.any() for flags in found) else None
