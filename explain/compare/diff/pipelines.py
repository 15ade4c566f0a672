"""Measuring how far apart pipelines are on pictures, and finding the stages that account for it."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import combinations
from typing import Literal

import numpy as np
from msgspec import Struct

from ....conformance.cases.case import Case, Picture
from ....conformance.cases.images import InputImage, UnreadFile
from ....conformance.cases.pictures import rgb_bytes
from ....conformance.judge.sample import Array
from ....conformance.operators.pipeline.judging import judge_output, same_rank
from ....conformance.operators.pipeline.stages import STAGES, WHITE, Normalization, Stage
from ....conformance.results.records import BackendRecord, Counts
from ...pipelines import masks
from ...pipelines.colours import Colours, storage_of
from ...pipelines.differences import Port, Seen
from ...pipelines.identification import identify_pipeline
from ...pipelines.study import Study
from ...pipelines.subject import NoResult, NotUnderstood, Obstacle
from ..gaps import Gap, measure
from ..records import Levels
from .gallery import Gallery, Shown
from .pipeline_calls import LibraryCall, library_calls


class PictureGap(Struct, frozen=True, omit_defaults=True):
    """How far apart two results of one picture are, in levels of 255 under the first side's normalisation."""

    picture: str
    largest: float
    mean: float
    # Whether the two differ by no more than rounding.
    agrees: bool
    stages: tuple[Stage, ...] = ()
    # Each side's (height, width), if they differ. Only the part that both have is then measured.
    shapes: tuple[tuple[int, ...], ...] = ()
    labels: masks.LabelChanges | None = None


class PipelinePair(Struct, frozen=True):
    a: str
    b: str
    largest: float
    mean: float
    pictures: list[PictureGap]
    stages: list[Stage]
    # A sentence on each of the stages, which the reports fill in.
    why: list[str] = []

    @property
    def agrees(self) -> bool:
        return all(each.agrees for each in self.pictures)


class PipelineDiff(Struct, frozen=True, kw_only=True):
    """A diff of pipelines. `summary` counts each pair on each picture: it passed if the two agree."""

    format: Literal[1] = 1
    summary: Counts
    error: str = ""
    backends: list[BackendRecord]
    stages: list[Stage]
    # The sides that agree with the first of their group on every picture.
    groups: list[list[str]]
    pairs: list[PipelinePair]
    pictures: list[str]
    unread: list[UnreadFile]
    notes: list[str] = []
    # For the original's resize, if another side's has another meaning.
    calls: list[LibraryCall] = []


class Side:
    """One pipeline of a diff, with as much as could be found out about it."""

    def __init__(self, study: Study) -> None:
        self.study, self.name = study, study.name
        self.identity = identify_pipeline(study)
        # Why it gave nothing, for each picture of which it did.
        self.failures: dict[str, Obstacle] = {}
        self._colours, self._has_hung = self.identity.colours, False

    def output(self, name: str, image: Array) -> Array | None:
        if self._has_hung:  # each further picture could cost the whole timeout
            return None
        try:
            output = self.study.function(image)
            self._colours = self._colours or _assumed_colours(output)
            self._colours.levels(output)
        except NotUnderstood as error:
            self.failures[name] = error.obstacle
            self._has_hung = isinstance(error, NoResult) and error.finding.kind == "hang"
            return None
        return output

    @property
    def colours(self) -> Colours:
        assert self._colours
        return self._colours


def _assumed_colours(output: Array) -> Colours:
    """Take integers as levels, and the range of this one output of floats as black to white."""
    layout = storage_of(output)
    image = layout.image(output)
    assert image is not None
    count = image.shape[2]
    finite = output[np.isfinite(output)]
    is_scaled = output.dtype.kind == "f" and finite.size and np.ptp(finite)
    gain, offset = (float(np.ptp(finite)) / WHITE, float(finite.min())) if is_scaled else (1.0, 0.0)
    return Colours(
        layout, tuple(each % 3 for each in range(count)), Normalization((gain,) * count, (offset,) * count)
    )


class Comparison:
    """Two sides, the first of which is the original, as the pictures come."""

    def __init__(self, a: Side, b: Side) -> None:
        self.a, self.b = a, b
        self.gaps: list[PictureGap] = []
        # For each stage that differs, the first picture that showed it.
        self.examples: dict[Stage, tuple[Case, Seen]] = {}
        self._total = Gap()

    @cached_property
    def port(self) -> Port | None:
        if self.a.identity.reference and self.b.identity.verdict != "random":
            with suppress(NotUnderstood):
                return Port(self.b.study, self.a.identity.reference.stages)
        return None

    @property
    def needs_another_resize(self) -> bool:
        """Whether the resizes differ in their meaning, and not just in how they round."""
        return "resize" in self.examples and not (self.port and self.port.has_the_same_spec)

    def add(self, name: str, image: Array, is_mask: bool, theirs: Array, ours: Array) -> dict[str, Shown]:
        """Measure one picture. Return both results, in the first side's normalisation and channels."""
        first, second = self.a.colours.layout.image(theirs), self.b.colours.layout.image(ours)
        assert first is not None
        assert second is not None
        shapes = (first.shape[:2], second.shape[:2])
        both = tuple(map(slice, np.minimum(*shapes)))
        second = second[..., np.arange(first.shape[2]) % second.shape[2]]
        first, second = map(self.a.colours.normalize.levels, (first, second))
        gap = measure(first[both], second[both], WHITE)
        self._total = self._total.joined(gap)
        agrees = np.array_equal(ours, same_rank(ours, theirs), equal_nan=True) or self._means_the_same(
            image, theirs, ours
        )
        self.gaps.append(
            PictureGap(
                name,
                round(gap.largest, 4),
                round(gap.mean, 4),
                agrees,
                () if agrees else self._stages(name, image, ours),
                shapes if shapes[0] != shapes[1] else (),
                self._labels(image, theirs, ours, both) if is_mask else None,
            )
        )
        order, levels = np.argsort(self.a.colours.channels), Levels(0, WHITE)
        return {self.a.name: Shown(first[..., order], levels), self.b.name: Shown(second[..., order], levels)}

    def _means_the_same(self, image: Array, theirs: Array, ours: Array) -> bool:
        reference = self.a.identity.reference
        if not reference:
            return False
        return not any(judge_output(reference.stages, image, each).finding for each in (ours, theirs))

    def _stages(self, name: str, image: Array, ours: Array) -> tuple[Stage, ...]:
        if not self.port:
            return ()
        try:
            seen = self.port.seen(image, ours)
        except NotUnderstood:
            seen = Seen(self.port.everywhere)
        case = Case("", "uint8", "HWC", image.shape[:2], (), picture=Picture(name, "", image.shape, "uint8"))
        for stage in seen.stages:
            self.examples.setdefault(stage, (case, seen))
        return seen.stages

    def _labels(
        self, image: Array, theirs: Array, ours: Array, both: tuple[slice, ...]
    ) -> masks.LabelChanges:
        sides = [(self.a, theirs), (self.b, ours)]
        shared = sorted(set(self.a.colours.channels) & set(self.b.colours.channels))
        known = np.unique(masks.labels_of(image[..., shared or [0]]))
        labels, invented = [], []
        for side, output in sides:
            places = [side.colours.channels.index(each) for each in shared] or [0]
            labels.append(masks.labels_of(side.colours.levels(output)[..., places]))
            geometry = side.identity.geometry
            # A fill is no invention.
            inside = geometry.placement(image.shape[:2]).after.placed if geometry else ()
            invented.append(round(masks.invented_share(labels[-1][inside], known), 6))
        first, second = (each[both] for each in labels)
        changed = round(float((first != second).mean()), 6)
        return masks.LabelChanges(changed, (invented[0], invented[1]), masks.shift_between(first, second))

    def record(self) -> PipelinePair:
        total, stages = self._total, [stage for stage in STAGES if stage in self.examples]
        mean = round(total.total / max(total.values, 1), 4)
        return PipelinePair(self.a.name, self.b.name, round(total.largest, 4), mean, self.gaps, stages)


@np.errstate(all="ignore")
def compare(
    sides: Sequence[Side],
    inputs: Iterable[InputImage | UnreadFile],
    gallery: Gallery,
    advance: Callable[[str, int], None],
) -> tuple[PipelineDiff, list[Comparison]]:
    """Give each picture to every side, and compare each side with every later one.

    `gallery` gets the results of the pairs with the first side.
    """
    comparisons = [Comparison(a, b) for a, b in combinations(sides, 2)]
    pictures, unread = [], []
    for picture in inputs:
        advance(picture.name, 1)
        if isinstance(picture, UnreadFile):
            unread.append(picture)
            continue
        pictures.append(picture.name)
        is_mask = masks.is_mask(picture.stored_pixels, picture.kind == "indexed")
        # A mask's numbers are its labels, whichever type holds them.
        image = rgb_bytes(picture.pixels.astype(np.uint8) if is_mask else picture.pixels)
        outputs = {side.name: side.output(picture.name, image) for side in sides}
        shown, largest = dict[str, Shown](), 0.0
        for each in comparisons:
            theirs, ours = outputs[each.a.name], outputs[each.b.name]
            if theirs is not None and ours is not None:
                results = each.add(picture.name, image, is_mask, theirs, ours)
                if each.a is sides[0]:
                    shown, largest = shown | results, max(largest, each.gaps[-1].largest)
        if shown:
            gallery.add(picture.name, largest, shown)
    comparisons = [each for each in comparisons if each.gaps]
    pairs = [each.record() for each in comparisons]
    agreements = [gap.agrees for pair in pairs for gap in pair.pictures]
    needs_calls = any(each.needs_another_resize for each in comparisons if each.a is sides[0])
    diff = PipelineDiff(
        summary=Counts(sum(agreements), agreements.count(False)),
        backends=[BackendRecord(side.name, "ran") for side in sides],
        stages=[stage for stage in STAGES if any(stage in pair.stages for pair in pairs)],
        groups=_groups([side.name for side in sides], pairs),
        pairs=pairs,
        pictures=pictures,
        unread=unread,
        calls=library_calls(sides[0].identity) if needs_calls else [],
    )
    return diff, comparisons


def _groups(names: Sequence[str], pairs: Sequence[PipelinePair]) -> list[list[str]]:
    agreeing = {(pair.a, pair.b) for pair in pairs if pair.agrees}
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(next((first for first in groups if (first, name) in agreeing), name), []).append(
            name
        )
    return list(groups.values())
