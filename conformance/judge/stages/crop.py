"""A crop, which gives a constant wherever its coordinate lies outside the source."""

from collections.abc import Iterator
from math import inf

import numpy as np

from ....reference import Spec
from ..sample import Array, Flags, Floats, ResizeSample, along
from ..tolerance.ties import is_computed_exactly
from ..tolerance.uncertainty import Drift, coordinates
from .stage import Stage, Staged


class Crop(Stage):
    """A coordinate on the source's border is a tie: rounding decides whether its line is filled."""

    def applies(self, spec: Spec) -> bool:
        return spec.crops

    def after(self, sample: ResizeSample, image: Array, rows: slice | None, staged: Staged) -> None:
        fill = sample.spec.extrapolation_value
        value = fill if image.dtype == np.float64 else sample.stored(fill)
        pixel = [1 if axis in sample.layout.spatial else length for axis, length in enumerate(image.shape)]
        _fill(sample, image, rows, staged(np.full(pixel, value)))

    def clear_constants(self, sample: ResizeSample, image: Floats, rows: slice | None) -> None:
        _fill(sample, image, rows, 0.0)

    def settle_ties(self, sample: ResizeSample, drift: Drift) -> ResizeSample:
        """A tied line counts as filled if all of it holds the fill value."""
        tied = _tied_lines(sample, drift)
        if not tied:
            return sample
        filled, fill = sample.filled_lines(), sample.stored(sample.spec.extrapolation_value)
        for axis, lines, flags in zip(sample.layout.spatial, filled, tied, strict=True):
            for index in np.flatnonzero(flags):
                line = sample.output[along(axis, index)]
                lines[index] = (np.isnan(line) if np.isnan(fill) else line == fill).all()
        return sample._replace(filled=tuple(filled))

    def tie_extremes(self, sample: ResizeSample, drift: Drift) -> Iterator[ResizeSample]:
        tied = _tied_lines(sample, drift)
        if not tied:
            yield sample
            return
        pairs = list(zip(sample.filled_lines(), tied, strict=True))
        yield sample._replace(filled=tuple(lines | flags for lines, flags in pairs))
        yield sample._replace(filled=tuple(lines & ~flags for lines, flags in pairs))

    def flat_tolerance(self, sample: ResizeSample, level: Array) -> float:
        return inf


def _fill(sample: ResizeSample, image: Array, rows: slice | None, value: Array | float) -> None:
    lines = sample.filled_lines()
    if rows:
        lines[0] = lines[0][rows]
    for axis, outside in zip(sample.layout.spatial, lines, strict=True):
        image[along(axis, outside)] = value


def _tied_lines(sample: ResizeSample, drift: Drift) -> list[Flags] | None:
    """For each axis, flag the coordinates that are within their own error of the border, if any are."""
    spec = sample.spec
    if spec.strict_ties or not any(drift):
        return None
    drift, found = drift.at_least_float64(), []
    for each in sample.maps:
        centres = coordinates(each)
        gaps = np.minimum(np.abs(centres), np.abs(centres - (each.source - 1)))
        flags = gaps <= drift.on(spec, each).at(centres)
        # A product with 0 or 1 is exact in any arithmetic.
        flags[0] &= each.target == 1 or gaps[0] > 0
        found.append(flags & (each.source > 1 and not is_computed_exactly(spec, each)))
    return found if any(flags.any() for flags in found) else None
