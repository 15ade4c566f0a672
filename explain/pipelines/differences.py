"""Which stages of a port differ from those of its reference.

A stage is given what the port's earlier stages really produced. So it is not blamed for what they did.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ...conformance.judge.finding import Finding
from ...conformance.judge.sample import Array
from ...conformance.operators.pipeline.frames import Crop, Pad, Window, windows
from ...conformance.operators.pipeline.geometry import Geometry, Placement
from ...conformance.operators.pipeline.judging import (
    CONSTANTS_ERROR,
    judge_output,
    resize_mismatch,
    slack_for,
)
from ...conformance.operators.pipeline.sizes import Size
from ...conformance.operators.pipeline.stages import STAGES, WHITE, ResizeStage, Stage, Stages
from .colours import Colours
from .identification import stages_of
from .study import Study
from .subject import NotUnderstood

# With a crop on the other side of the resize, scales this close, and a pixel, are the same but for rounding.
SAME_SCALE = 0.02
# Gains and offsets are fitted to within this share of what a coarse output can lose.
FITTED_SHARE = 0.25


class Seen(NamedTuple):
    """The stages that differ on one image, and what each side does with it."""

    stages: tuple[Stage, ...]
    ours: Placement | None = None
    theirs: Placement | None = None
    # How the values depart from the reference's resize, in levels.
    finding: Finding | None = None


def _framed(size: Size, crop: Crop | None, pad: Pad | None) -> Window:
    return Window(*(tuple(each[0].tolist()) for each in windows(np.array([size]), crop, pad)))


def _unlike(window: Window, given: Size, crop: Crop | None, pad: Pad | None) -> set[Stage]:
    """Name the frames that would not give this window. The pad is given what was really kept."""
    cropped, put = _framed(given, crop, None), _framed(window.kept, None, pad)
    found: set[Stage] = set()
    if (cropped.first, cropped.kept) != (window.first, window.kept):
        found.add("crop")
    if (put.lead, put.total) != (window.lead, window.total):
        found.add("pad")
    return found


def counterparts(ours: tuple[int, ...], theirs: tuple[int, ...]) -> Iterator[list[int]]:
    """Yield their channel for each of ours: by its place, and by its colour.

    A port that swaps channels may do so before it normalises, or after.
    """
    if len(ours) == len(theirs):
        yield list(range(len(ours)))
    yield [theirs.index(channel) if channel in theirs else 0 for channel in ours]


def normalize_gap(ours: Colours, theirs: Stages) -> float:
    """Return the most levels by which two normalisations differ."""
    ends = np.array([[0.0], [WHITE]])
    gains, values = np.abs(theirs.normalize.gain), theirs.normalize.values(ends)
    return min(
        float((np.abs(ours.normalize.values(ends) - values[:, each]) / gains[each]).max())
        for each in counterparts(ours.channels, theirs.channels)
    )


class Port:
    """A pipeline beside its reference. Of its own stages, as many are used as can be found."""

    def __init__(self, study: Study, reference: Stages) -> None:
        self.study, self.reference = study, reference
        self.colours = study.colours
        self.geometry: Geometry | None = None
        self.resize: ResizeStage | None = None
        with suppress(NotUnderstood):
            self.resize = study.resize
        self._fit_geometry()

    def _fit_geometry(self) -> None:
        self.geometry = None
        with suppress(NotUnderstood):
            # One size cannot show a rule.
            self.geometry = None if self.study.only_size else self.study.geometry()

    @cached_property
    def everywhere(self) -> tuple[Stage, ...]:
        """The stages that differ whatever the image's size."""
        ours, theirs = self.colours, self.reference
        allowed = CONSTANTS_ERROR + FITTED_SHARE * (ours.normalize.error + theirs.normalize.error)
        is_normalised_alike = normalize_gap(ours, theirs) <= allowed
        is_same_kind = ours.layout.dtype.startswith("float") == theirs.layout.dtype.startswith("float")
        is_same_order = ours.layout.order == theirs.layout.order or len(ours.channels) != len(theirs.channels)
        differs: dict[Stage, bool] = {
            "channels": ours.channels != theirs.channels,
            "normalize": not is_normalised_alike,
            "layout": not is_same_order or (is_normalised_alike and not is_same_kind),
        }
        return tuple(stage for stage in differs if differs[stage])

    @property
    def has_the_same_spec(self) -> bool:
        return self.resize is not None and self.resize.meaning == self.reference.resize.meaning

    def seen(self, image: Array, output: Array) -> Seen:
        """Find the stages that differ on an image, from what the port made of it."""
        ours, theirs = self._placement(image, output), self.reference.geometry.placement(image.shape[:2])
        found = {*self.everywhere, *self._misplaced(ours, theirs)}
        pad = self.own_pad(ours)
        if pad and not self.fills_alike(pad):
            found.add("pad")
        finding = None
        # A factor that no rule gives is not measured well enough to judge by.
        if self.geometry or not ours.factor:
            like_theirs = self.study.stages_with(self.reference.resize, pad)
            slack = max(slack_for(like_theirs, output.dtype), slack_for(self.reference, output.dtype))
            mismatch = resize_mismatch(like_theirs, ours, image, output, slack)
            finding = mismatch.finding if mismatch else None
        stages = tuple(each for each in STAGES if each in found or (each == "resize" and finding))
        return Seen(stages, ours, theirs, finding)

    def _placement(self, image: Array, output: Array) -> Placement:
        """Return what the port's rules give, if those reproduce its output, or else measure."""
        size: Size = image.shape[:2]
        likely = [each.placement(size) for each in (self.geometry, self.reference.geometry) if each]
        own = stages_of(self.study, self.geometry) if self.geometry and self.resize else None
        if own and not judge_output(own, image, output).finding:
            return likely[0]
        placement = self.study.placement(size, likely)
        if self.geometry and placement != likely[0]:
            self._fit_geometry()
        placement = self.geometry.placement(size) if self.geometry else placement
        if self.colours.levels(output).shape[:2] != placement.after.total:  # it goes by the content
            raise NotUnderstood("not-a-grid", size=size)
        return placement

    def _misplaced(self, ours: Placement, theirs: Placement) -> set[Stage]:
        rules = self.reference.geometry
        found = _unlike(ours.before, ours.source, *rules.frames(before_resize=True))
        sized = Geometry(rules.size).placement(ours.before.total)
        is_same_scale = np.allclose(ours.gains, theirs.gains, rtol=SAME_SCALE + 1 / min(ours.source), atol=0)
        if (sized.resized, bool(sized.factor)) != (ours.resized, bool(ours.factor)) and not (
            found and is_same_scale
        ):
            found.add("size")
        after = _unlike(ours.after, ours.resized, *rules.frames(before_resize=False))
        if self.geometry and ours.resized != theirs.resized:
            # The reference's rule is known only at its own lengths, where the port's may do as well.
            after &= _unlike(theirs.after, theirs.resized, *self.geometry.frames(before_resize=False))
        return found | after

    def own_pad(self, placement: Placement) -> Pad | None:
        """Return a pad with the port's fill, if it pads this image."""
        if not (placement.before.is_padded or placement.after.is_padded):
            return None
        if self.geometry:
            return self.geometry.pad
        mode, fill = self.study.filling
        return Pad("square", mode=mode, fill=fill)

    def fills_alike(self, ours: Pad) -> bool:
        """Whether the fills are the same level, or the same value once each is normalised."""
        theirs, normalize = self.reference.pad, self.reference.normalize
        if not theirs or ours.mode != theirs.mode or ours.mode != "constant":
            return not theirs or ours.mode == theirs.mode
        fill = np.broadcast_to(theirs.fill, len(self.reference.channels))
        values = self.colours.normalize.values(np.array(ours.fill))
        slack = CONSTANTS_ERROR + normalize.error + self.colours.normalize.error
        for each in counterparts(self.colours.channels, self.reference.channels):
            as_theirs = (values - np.array(normalize.offset)[each]) / np.array(normalize.gain)[each]
            pairs = ((ours.fill, fill[each]), (ours.fill, np.rint(fill[each])), (as_theirs, fill[each]))
            if any(np.allclose(one, other, rtol=0, atol=slack) for one, other in pairs):
                return True
        return False

    def with_stage(self, stage: Stage) -> Geometry | None:
        """Return the reference's geometry with this one stage of the port's, if that is known."""
        if not self.geometry or stage not in Geometry.__struct_fields__:
            return None
        return replace(self.reference.geometry, **{stage: getattr(self.geometry, stage)})
