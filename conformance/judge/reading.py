"""What the kernel reads on one axis: which pixels, through which prefilter, and beside which border."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...reference import AxisMap, Spec, Taps, bordered, kernel_radius
from ...reference.weights.prefilters import blur_radius, folded
from .sample import remembered

Indices = NDArray[np.int64]
# A table that a bound widens or shifts reaches this much further, and one more for each DRIFT_LENGTH.
MARGIN = 4
DRIFT_LENGTH = 4096


class Reading(NamedTuple):
    """How some outputs of an axis read it. The defaults are for all of them, reading the source itself."""

    outputs: slice | None = None
    # The part of the source that they depend on.
    source: slice | None = None
    # A table from that part to the `kept` pixels of the blurred or reduced axis. Blurring all of a long axis
    # would take thousands of taps for each pixel, of which the kernel may read only a few.
    prefilter: Taps | None = None
    kept: Indices | None = None
    # Whether what each table reads has a pixel of the border at each end.
    has_border: bool = False

    def cut(self, taps: Taps) -> Taps:
        """Turn a kernel's table for the whole axis into one for these outputs, and for what they read."""
        if self.kept is not None:
            outputs = self.outputs or slice(None)
            first = taps.first[outputs]
            inside = first.clip(0, taps.source)
            first = np.searchsorted(self.kept, inside) + (first - inside)
            taps = Taps(len(self.kept), first, taps.weights[outputs], taps.outside)
        elif self.outputs and self.source:
            taps = _part(taps, self.outputs, self.source)
        return bordered(taps) if self.has_border else taps


WHOLE_AXIS = Reading()


def reads_source_itself(spec: Spec) -> bool:
    """Whether no axis has a prefilter or a border."""
    if spec.by_ratio:
        return not (spec.has_prefilter or spec.has_border)
    return not (spec.blur or spec.reducing_gap or spec.edge == "constant")


def reading_of(spec: Spec, axis_map: AxisMap, kernel: Taps, outputs: slice | None) -> Reading:
    """Work out what these outputs read, by the `kernel`'s table or by any that a bound makes of it."""
    own = spec.on(axis_map)
    has_border = own.edge == "constant" and not axis_map.copied
    if axis_map.reduction or (own.blur and blur_radius(own, axis_map)):
        ends = (outputs.start, outputs.stop) if outputs else None
        return _prefiltered(kernel, own, axis_map, ends, has_border)
    if not outputs:
        return Reading(has_border=True) if has_border else WHOLE_AXIS
    margin = int(kernel_radius(own)) + MARGIN + (kernel.source + len(kernel.first)) // DRIFT_LENGTH
    return Reading(outputs, _reach(kernel, outputs, margin), has_border=has_border)


@remembered
def _prefiltered(
    kernel: Taps, spec: Spec, axis_map: AxisMap, ends: tuple[int, int] | None, has_border: bool
) -> Reading:
    outputs = slice(*ends) if ends else None
    margin = MARGIN + len(kernel.first) // DRIFT_LENGTH
    if kernel.weights.shape[1] == 1:  # a library may filter where the Spec copies
        margin += int(kernel_radius(spec))
    kept = _pixels_read(kernel, outputs or slice(None), margin)
    prefilter = folded(spec, axis_map, Taps(kernel.source, kept, np.ones((len(kept), 1)), "clamp"))
    source = None
    if outputs:
        source = _reach(prefilter, slice(None), 0)
        prefilter = _part(prefilter, slice(None), source)
    return Reading(outputs, source, bordered(prefilter) if has_border else prefilter, kept, has_border)


def _part(taps: Taps, outputs: slice, source: slice) -> Taps:
    first = taps.first[outputs] - source.start
    return Taps(source.stop - source.start, first, taps.weights[outputs], taps.outside)


def _reach(taps: Taps, outputs: slice, margin: int) -> slice:
    """Return the run of pixels that holds all that these outputs read, with a margin."""
    first, width = taps.first[outputs], taps.weights.shape[1]
    start, stop = int(first.min()) - margin, int(first.max()) + width + margin
    if taps.outside == "wrap" and (start < 0 or stop > taps.source):
        return slice(0, taps.source)
    # What overhangs an edge is folded back inside, no further than it overhangs.
    start, stop = min(start, 2 * taps.source - stop - 2), max(stop, 2 - start)
    return slice(max(start, 0), min(stop, taps.source))


def _pixels_read(taps: Taps, outputs: slice, margin: int) -> Indices:
    """Return each pixel within a margin of these outputs' taps, or as near an edge as they overhang it."""
    length, starts = taps.source, taps.first[outputs] - margin
    stops = starts + (taps.weights.shape[1] + 2 * margin)
    opened, closed = (np.bincount(each.clip(0, length), minlength=length + 1) for each in (starts, stops))
    is_read = np.cumsum(opened - closed)[:length] > 0
    before, after = -int(starts.min()), int(stops.max()) - length
    if taps.outside == "wrap":
        before = after = max(before, after)
    if before > 0:
        is_read[: before + 1] = True
    if after > 0:
        is_read[-after - 1 :] = True
    return np.flatnonzero(is_read)
