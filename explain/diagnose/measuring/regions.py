"""Where in the output the wrong values lie.

Each line of an axis has features, such as its distance from the end or its count of taps. A region is a test
of one feature. It is named if it holds every wrong value, is mostly wrong itself, and the rest is right.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from math import log
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from ....conformance.cases.case import Case
from ....conformance.judge.sample import Array, Flags
from ....conformance.judge.tolerance.uncertainty import coordinates
from ....conformance.results.records import Failure
from ....reference import AxisMap, Spec, axis_maps, build_taps
from ...probe.statements import Statement
from ..choosing import LARGEST_PROBE, spread
from ..indices import axis_names, output_shape, worst_place
from .errors import Errors

# Two more kinds of line: a value's place in its row of pixels, and a pixel's place along any axis.
ROW, PIXEL = "row", "pixel"
BLOCKS = (2, 4, 8, 16, 32, 64)
PERIODS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, *(2**power for power in range(6, 14)))
# At least this share of a region's lines hold a wrong value. Of single pixels, fewer do.
LEAST_DENSITY, LEAST_PIXEL_DENSITY = 0.5, 0.1
# The odds against wrong lines falling so by chance, in nats.
LEAST_EVIDENCE = 6
LEAST_OUTPUTS, MOST_LISTED = 3, 6


class Region(Struct, frozen=True):
    """The lines of an `axis` whose `feature` passes a `test` against some `values`."""

    axis: str
    feature: str
    test: str
    values: tuple[int, ...] = ()

    def holds(self, feature: Array) -> Flags:
        if self.test == "repeats":
            return np.isin(feature % self.values[0], self.values[1:])
        if self.test == "at-most":
            return feature <= self.values[0]
        return feature >= self.values[0] if self.test == "at-least" else np.isin(feature, self.values)

    def mask(self, case: Case, spec: Spec) -> Flags:
        """Flag the region, in a shape that broadcasts to the output's."""
        feature = _features(case, spec, self.axis).get(self.feature)
        return np.zeros((), bool) if feature is None else self.holds(feature)

    @property
    def label(self) -> str:
        noun = {"N": "batch-item", "C": "channel", "H": "row", "D": "slice", PIXEL: "line"}.get(
            self.axis, "column"
        )
        if self.axis in "NC":
            return noun
        if self.feature in ("from-edge", "reaches-out"):
            return "borders"
        if self.test == "at-most" and self.feature != "taps":
            return f"{'first' if self.feature == 'index' else 'last'}-{noun}"
        return (
            f"periodic-{noun}s"
            if (self.feature, self.test) == ("index", "repeats")
            else f"{self.feature}-{noun}s"
        )


def mask_of(regions: Sequence[Region], spec: Spec, case: Case) -> Flags:
    return reduce(np.logical_and, (region.mask(case, spec) for region in regions))


def statement_of(regions: Sequence[Region], outputs: int, unchanged: str = "") -> Statement:
    """State the regions of so many outputs, in all of which an axis may have been `unchanged`."""
    return Statement(
        f"where:{','.join(each.label for each in regions)}",
        "region",
        {"regions": regions, "outputs": outputs, "unchanged": unchanged},
    )


def holding(regions: Sequence[Region], errors: Sequence[Errors], spec: Spec) -> list[Region]:
    """Keep the regions that hold every wrong value of these outputs."""
    return [
        region
        for region in regions
        if not any((each.wrong & ~region.mask(each.case, spec)).any() for each in errors)
    ]


class _Fit(NamedTuple):
    region: Region
    evidence: float


def regions_of(
    errors: Sequence[Errors], members: Sequence[Failure], spec: Spec, only: str = ""
) -> list[Region]:
    """Find the regions that hold the wrong values of these outputs, and the worst value of every failure."""
    names = axis_names(errors[0].case)
    errors = [each for each in errors if axis_names(each.case) == names]

    def best(axis: str, some: Sequence[Errors] = errors) -> list[Region]:
        fits = sorted(_fits(some, spec, axis), key=lambda fit: -fit.evidence)
        if (
            fits and fits[0].region.test == "repeats"
        ):  # a multiple of the true period always fits more tightly
            periodic = [
                fit for fit in fits if fit.region.test == "repeats" and fit.evidence > 0.7 * fits[0].evidence
            ]
            fits.insert(0, min(periodic, key=lambda fit: fit.region.values[0]))
        return next(([fit.region] for fit in fits if _holds_the_worst(fit.region, members, spec)), [])

    def size(regions: list[Region]) -> int:
        return sum(
            int(np.broadcast_to(mask_of(regions, spec, each.case), each.wrong.shape).sum()) for each in errors
        )

    if only:
        return best(only)
    found = [region for axis in names for region in best(axis)]
    if any(each.case.channels > 1 for each in errors) and (in_row := best(ROW)):
        by_row = [each for each in found if each.axis not in "WC"] + in_row
        found = by_row if not found or size(by_row) < size(found) else found
    small = [each for each in errors if each.wrong.size <= LARGEST_PROBE]
    if len(names) > 3 and small and all(each.axis in "NC" for each in found):
        found += best(PIXEL, small)
    return found


def _holds_the_worst(region: Region, members: Sequence[Failure], spec: Spec) -> bool:
    for failure in spread(members, 100):
        case, place = failure.case, worst_place(failure.case, failure.finding)
        if place and not np.broadcast_to(region.mask(case, spec), output_shape(case))[place]:
            return False
    return True


@lru_cache(maxsize=256)
def _features(case: Case, spec: Spec, axis: str) -> dict[str, Array]:
    """Return the features of each line of an axis, in shapes that broadcast to the output's."""
    names, shape = axis_names(case), output_shape(case)
    if axis == PIXEL:
        every = [_features(case, spec, name) for name in names[1:-1]]
        # An axis of one pixel is all border, and says nothing.
        long = [one for one, m in zip(every, case.size, strict=True) if m > 1] or every
        nearest = {
            name: reduce(np.minimum, (one[name] for one in long))
            for name in ("index", "from-end", "from-edge")
        }
        flags = ("reads-first", "reads-last", "reaches-out", "on-a-pixel", "at-a-tie")
        return nearest | {name: reduce(np.maximum, (one[name] for one in every)) for name in flags}
    if axis not in (*names, ROW):
        return {}
    lengths = [
        m if name in ("WC" if axis == ROW else axis) else 1 for name, m in zip(names, shape, strict=True)
    ]
    index = np.arange(np.prod(lengths)).reshape(lengths)
    from_end = index.size - 1 - index
    features: dict[str, Array] = {"index": index, "from-end": from_end}
    features |= {f"tail-{block}": index >= index.size // block * block for block in BLOCKS}
    if axis in names[1:-1]:
        meaning = case.meaning(spec)
        axis_map = axis_maps(meaning, case.source, case.size, case.scale)[names.index(axis) - 1]
        features |= {name: each.reshape(lengths) for name, each in _of_taps(meaning, axis_map).items()}
        features |= {"from-edge": np.minimum(index, from_end), "second-half": index >= index.size // 2}
    return features


def _of_taps(spec: Spec, axis_map: AxisMap) -> dict[str, Array]:
    taps, centres = build_taps(spec, axis_map), coordinates(axis_map)
    used = np.abs(taps.weights) > 1e-12
    first = taps.first + used.argmax(axis=1)
    last = taps.first + used.shape[1] - 1 - used[:, ::-1].argmax(axis=1)
    cell = max(axis_map.source / axis_map.target, 1) if spec.traits.has_ties and spec.antialias else 1
    ends = centres + np.array([[-cell / 2], [cell / 2]])
    reads_first, reads_last = first <= 0, last >= axis_map.source - 1
    return {
        "taps": last - first + 1,
        "reads-first": reads_first,
        "reads-last": reads_last,
        "reaches-out": reads_first | reads_last,
        "on-a-pixel": np.abs(centres - np.rint(centres)) < 1e-9,
        "at-a-tie": (np.abs(ends - np.rint(ends)) < 1e-9).any(axis=0),
    }


def _fits(errors: Sequence[Errors], spec: Spec, axis: str) -> Iterator[_Fit]:
    features = [_features(each.case, spec, axis) for each in errors]
    shapes = [each["index"].shape for each in features]
    wrong = [
        each.wrong.any(axis=tuple(a for a, m in enumerate(shape) if m == 1), keepdims=True).ravel()
        for each, shape in zip(errors, shapes, strict=True)
    ]
    if all(lines.all() for lines in wrong):
        return
    counts = [int(lines.sum()) for lines in wrong]
    for name in features[0]:
        columns = [each[name].ravel() for each in features]
        on_wrong_lines = [each[lines] for each, lines in zip(columns, wrong, strict=True)]
        for region, cost in _tests(axis, name, on_wrong_lines):
            inside = [int(region.holds(each).sum()) for each in columns]
            # Only a contrast between the lines of one output counts.
            gains = [
                _entropy(len(column), count) - _entropy(lines, count)
                for column, lines, count in zip(columns, inside, counts, strict=True)
            ]
            density = np.median(np.divide(counts, inside))
            is_dense = density >= (LEAST_PIXEL_DENSITY if axis == PIXEL else LEAST_DENSITY)
            # A period shows only in lines that go past it.
            period = region.values[0] if region.test == "repeats" else 0
            lengths = [
                len(each) for each, gain in zip(columns, gains, strict=True) if gain and each.max() >= period
            ]
            # With one length, it cannot be told from which end a region is counted, or in what blocks.
            is_general = len(lengths) >= LEAST_OUTPUTS and (name == "index" or len(set(lengths)) > 1)
            if (name, region.test) == (
                "index",
                "is",
            ) and axis not in "NC":  # and lines after it must be right
                is_general &= sum(length > region.values[-1] + 1 for length in lengths) >= LEAST_OUTPUTS
            if sum(gains) - cost >= LEAST_EVIDENCE and is_dense and is_general:
                yield _Fit(region, sum(gains) - cost)


def _tests(axis: str, name: str, wrong: Sequence[Array]) -> Iterator[tuple[Region, float]]:
    """Yield the tightest tests around a feature's values on each output's wrong lines, each with its cost."""
    found = np.unique(np.concatenate(wrong))
    if found.dtype == bool:
        if len(found) == 1 and (found[0] or name.startswith("tail")):
            yield Region(axis, name, "is", (int(found[0]),)), 1.0
        return
    low, high = int(found[0]), int(found[-1])
    # A limit that only one output reaches is an accident of the lengths.
    if 2 * sum(each.max() == high for each in wrong) >= len(wrong):
        yield Region(axis, name, "at-most", (high,)), log(1 + high)
    if axis == PIXEL or name == "from-edge":
        return
    if name != "from-end" and 0 < low < high and 2 * sum(each.min() == low for each in wrong) >= len(wrong):
        yield Region(axis, name, "at-least", (low,)), log(1 + low)
    if len(found) <= (1 if name == "from-end" else 3):
        yield Region(axis, name, "is", tuple(found.tolist())), 0.5 + len(found) * log(2 + high)
    for period in PERIODS if name != "from-end" else ():
        phases = np.unique(found % period)
        runs = 1 + np.count_nonzero(np.diff(phases) > 1)
        if (
            high >= 2 * period
            and len(found) >= 2 * len(phases)
            and 4 * len(phases) <= 3 * period
            and runs <= MOST_LISTED
        ):
            yield Region(axis, name, "repeats", (period, *phases.tolist())), (1 + runs) * log(period)


def _entropy(lines: int, wrong: int) -> float:
    """Return how many nats it takes to say which of so many lines are wrong."""
    return -sum(count * log(count / lines) for count in (wrong, lines - wrong) if count)


def extent_of(errors: Errors) -> list[Statement]:
    """Say which lines of one output hold its wrong values, on the axes where some do not."""
    lines = {}
    for axis, name in enumerate(axis_names(errors.case)):
        wrong = errors.wrong.any(axis=tuple(a for a in range(errors.wrong.ndim) if a != axis))
        indices = np.flatnonzero(wrong)
        if not wrong.all() and np.count_nonzero(np.diff(indices) > 1) < MOST_LISTED:
            lines[name] = indices.tolist()
    return [Statement("", "extent", {"case": errors.case, "lines": lines})] if lines else []
