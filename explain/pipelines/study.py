"""The measurements of one pipeline. Each is made when it is first needed, and raises if it cannot be."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from math import log, prod
from typing import get_args

import numpy as np
from msgspec.structs import replace

from ...backends import catalog
from ...backends.arithmetic import Arithmetic
from ...conformance.judge.sample import Array
from ...conformance.operators.pipeline.frames import Pad, PadMode
from ...conformance.operators.pipeline.geometry import Geometry, Placement
from ...conformance.operators.pipeline.judging import CONSTANTS_ERROR, judge_output, padded
from ...conformance.operators.pipeline.operator import image_for
from ...conformance.operators.pipeline.sizes import Size, SizeRule
from ...conformance.operators.pipeline.stages import WHITE, ResizeStage, Stages
from ...conformance.operators.pipeline.sweep import case_at, telling_sizes
from ...reference import Spec
from ..identify.identification import identify_views
from ..identify.identity import Identity
from ..identify.subject import View
from . import rules
from .colours import Colours, flat_image, measure_colours
from .locating import AS_GOOD, Reading, Tracks, best_readings, locate, misfit
from .rulers import measure_tracks
from .subject import Function, NoResult, NotUnderstood

# The first of these that a pipeline takes is the size at which its values are measured.
FIRST_SIZES = ((203, 277), (607, 811))
# These are long enough for any mapping to show, and have no simple proportions.
READING_SIZES = ((431, 293), (157, 389), (617, 523), (1103, 1601))
# These show a cap, a limit on enlarging or on the pixels, and every direction of resizing.
SURVEY_SIZES = ((32, 41), (61, 61), (347, 347), (997, 997), (131, 983), (2011, 271), (89, 67), (2297, 1783))
# The resize is identified at about these ratios, in image pixels for each resized one.
VIEW_RATIOS = (0.1, 0.6, 1.35, 2.3, 3.9)
# From this short side on, there are enough pixels for even nearest to show its lengths.
SURE_SIDE = 100
MOST_READINGS = 4
MOST_ROUNDS, MOST_RIVALS = 8, 120
# A random transform that leaves an image alone four times in five shows in so many calls, 99 times in 100.
REPEATS = 20


@cache
def library_specs() -> list[Spec]:
    """Return each Spec that a library has for RGB images."""
    specs = (profile.spec.without_alpha().canonical(scaled=False) for profile in catalog.library_profiles())
    return [spec for spec in dict.fromkeys(specs) if spec.is_plain and not spec.rank]


def noise(size: Size) -> Array:
    return image_for(case_at(size))


class Study:
    """Measures one pipeline. If it has an `only_size`, it is called with no other."""

    def __init__(self, name: str, function: Function, only_size: Size | None = None) -> None:
        self.name, self.function, self.only_size = name, function, only_size
        self.refused: set[Size] = set()
        self._tracks: dict[Size, Tracks] = {}
        self._placements: dict[Size, Placement] = {}
        self._size_rules: list[SizeRule] = []
        self._rivals: list[Geometry] = []
        self._more_views: list[Placement] = []

    @cached_property
    def first_size(self) -> Size:
        *earlier, last = [self.only_size] if self.only_size else FIRST_SIZES
        for size in earlier:
            with suppress(NoResult):
                self.function(noise(size))
                return size
        return last

    def check_repeatable(self, image: Array | None = None, calls: int = REPEATS) -> None:
        image = noise(self.first_size) if image is None else image
        first = self.function(image)
        for _ in range(calls - 1):
            if not np.array_equal(self.function(image), first, equal_nan=True):
                raise NotUnderstood("random", size=image.shape[:2])

    @cached_property
    def colours(self) -> Colours:
        return measure_colours(self.function, self.first_size)

    def levels(self, image: Array) -> Array:
        return self.colours.levels(self.function(image))

    @property
    def slack(self) -> float:
        return CONSTANTS_ERROR + self.colours.normalize.error

    @cached_property
    def _output_side(self) -> int:
        return int(min(self.levels(flat_image(self.first_size, 0)).shape[:2]))

    def tracks(self, size: Size) -> Tracks:
        if size not in self._tracks:
            self._tracks[size] = measure_tracks(self.function, self.colours, size, self._output_side)
        return self._tracks[size]

    def _taken(self, sizes: Iterable[Size]) -> list[Size]:
        """Measure those of the sizes that the pipeline takes, and return them."""
        for size in () if self.only_size else sizes:
            try:
                if size not in self.refused:
                    self.tracks(size)
            except NoResult as failure:
                self.note_refusal(failure, size)
        return [size for size in sizes if size in self._tracks]

    def note_refusal(self, failure: NoResult, size: Size) -> None:
        """A pipeline may raise on a size that it is not meant for. It may not crash or hang."""
        if failure.finding.kind not in ("exception", "not-implemented"):
            raise failure
        self.refused.add(size)

    @cached_property
    def _settled(self) -> tuple[Reading, Identity | None, ResizeStage | None]:
        """Find the reading under which a Spec explains the outputs. Failing that, return the likeliest."""
        self.tracks(self.first_size)
        sizes = [self.first_size, *self._taken(READING_SIZES)]
        readings = best_readings({size: self.tracks(size) for size in sizes}, MOST_READINGS)
        sizes += self._taken(SURVEY_SIZES)
        tried: dict[tuple[Placement, ...], Identity | None] = {}
        for reading in readings:
            views = _views([locate(reading, size, self.tracks(size))[0] for size in sizes])
            views += tuple(each for each in self._more_views if each not in views)
            if views in tried:
                continue
            identity, stage = self._resize_at(views)
            if stage:
                return reading._replace(spec=stage.spec), identity, stage
            tried[views] = identity
        return readings[0], next(iter(tried.values())), None

    def look_again(self, placement: Placement) -> None:
        """Identify the resize anew, with this placement too. A short cut may be taken only at some ratios."""
        if not (placement.factor or placement.before.is_padded):
            self._more_views.append(placement)
            del self._settled

    @property
    def resize_identity(self) -> Identity | None:
        """What was found of the resize. None if no size was seen to be resized."""
        return self._settled[1]

    @property
    def resize(self) -> ResizeStage:
        if not (stage := self._settled[2]):
            identity = self.resize_identity
            raise NotUnderstood("no-spec", nearest=identity and identity.nearest)
        return stage

    def _resize_at(self, views: Sequence[Placement]) -> tuple[Identity | None, ResizeStage | None]:
        """Identify the resize from these placements, and check it on them."""
        if not views:
            return None, ResizeStage(Spec(kernel="nearest"))
        by_framed = {each.before.total: each for each in views}
        images = [noise(each.source) for each in views]
        outputs = list(map(self.function, images))
        seen = [self.colours.levels(out)[each.after.placed] for out, each in zip(outputs, views, strict=True)]
        in_bytes = all(
            np.abs(each - np.rint(each).clip(0, WHITE)).max() <= max(self.slack, 0) for each in seen
        )
        channels = list(self.colours.channels)

        def resized_part(framed: Array) -> Array:
            placement = by_framed[framed.shape[:2]]
            image = flat_image(placement.source, 0)
            image[placement.before.taken][..., channels] = framed
            levels = self.levels(image)[placement.after.placed]
            return np.rint(levels).clip(0, WHITE).astype(np.uint8) if in_bytes else levels

        if len(set(channels)) < len(channels):  # channels that are copies must be given the same values
            channels = channels[:1]
        asked = [View(each.before.total, each.resized, each.after.first) for each in by_framed.values()]
        identity = identify_views(
            self.name, lambda image: resized_part(image)[..., : len(channels)], asked, channels=len(channels)
        )
        arithmetic = (
            next(iter(identity.arithmetic.values())) if in_bytes and identity.arithmetic else Arithmetic()
        )
        # No Spec fits a coarse output by the bounds for bytes, but one may by the wider ones of its type.
        is_coarse = self.slack >= 0.5
        for spec in filter(None, [identity.spec, *(library_specs() if is_coarse else ()), identity.nearest]):
            stage = ResizeStage(spec, arithmetic, in_bytes)
            trials = zip(views, images, outputs, strict=True)
            if not any(self._departs(stage, *trial) for trial in trials):
                return identity, stage
        return identity, None

    def _departs(self, stage: ResizeStage, placement: Placement, image: Array, output: Array) -> bool:
        return bool(judge_output(self.stages_with(stage), image, output, placement).finding)

    def stages_with(self, resize: ResizeStage, pad: Pad | None = None) -> Stages:
        """Return stages that serve to judge an output whose placement is given."""
        layout, channels, normalize = self.colours
        size = SizeRule("factor")
        return Stages(
            size=size, resize=resize, pad=pad, channels=channels, normalize=normalize, layout=layout
        )

    def placement(self, size: Size, likely: Iterable[Placement] = ()) -> Placement:
        """Measure what becomes of one size. The first `likely` one that fits as well as any is preferred."""
        reading, tracks = self._settled[0], self.tracks(size)
        best, least = locate(reading, size, tracks)
        fits = {each: misfit(reading.spec, each, tracks) for each in likely}
        least = min([least, *fits.values()])
        return next((each for each in fits if fits[each] <= least + AS_GOOD), best)

    def geometry(self, also: Iterable[Size] = ()) -> Geometry:
        """Return rules that give every size measured so far, and these. Their rivals have been ruled out."""
        reading = self._settled[0]
        self._taken(list(also))
        # With these, the tracks alone may leave a length in doubt, above all on a small image.
        needs_rules = reading.maps_by_factor or reading.spec.traits.copies
        if needs_rules and not self._placements:
            with suppress(NotUnderstood):
                self._place([size for size in self._tracks if min(size) >= SURE_SIDE], needs_rules)
        for _ in range(MOST_ROUNDS):
            if self._rivals and self._placements.keys() == self._tracks.keys():
                break
            self._place(self._tracks.keys() - self._placements.keys(), needs_rules)
            if not self.only_size:
                self._taken(list(telling_sizes(self._rivals[0], self._rivals[1:])))
        geometry = self._rivals[0]
        return replace(geometry, pad=geometry.pad and self._filled(geometry.pad))

    def _place(self, sizes: Iterable[Size], by_rules: bool) -> None:
        """Locate these sizes, and fit the rules to all that have been."""
        for size in sizes:
            likely = dict.fromkeys(each.placement(size) for each in self._rivals if by_rules)
            self._placements[size] = self.placement(size, likely)
        if self._placements:
            self._fit_rules()

    def _fit_rules(self) -> None:
        placements = [self._placements[size] for size in sorted(self._placements)]
        sizes = rules.Sizes(placements)
        self._size_rules = list(filter(sizes.is_given_by, self._size_rules))
        found = rules.geometries(placements, self._size_rules)
        if not found:
            self._size_rules = sizes.rules()
            found = rules.geometries(placements, self._size_rules)
        # An even choice of many rivals rules out most of the others too.
        self._rivals = found[:: -(-len(found) // MOST_RIVALS) or 1]
        if not found:
            stage = "size" if not self._size_rules else "frames"
            raise NotUnderstood(
                "no-rule", stage=stage, placements=sorted(placements, key=lambda p: prod(p.source))
            )

    def _filled(self, pad: Pad) -> Pad:
        mode, fill = self.filling
        return replace(pad, mode=mode, fill=fill)

    @cached_property
    def filling(self) -> tuple[PadMode, tuple[float, ...]]:
        """Measure what the padding holds, at the size where there is most of it."""
        placements = [self.placement(size) for size in self._tracks if max(size) < 1000 or self.only_size]
        return self.filling_at(max(placements or map(self.placement, self._tracks), key=_share_of_padding))

    def filling_at(self, placement: Placement) -> tuple[PadMode, tuple[float, ...]]:
        black, white = (self.levels(flat_image(placement.source, level)) for level in (0, WHITE))
        is_fill = (np.abs(white - black) <= self.slack).all(axis=2)
        if is_fill.any():
            return "constant", tuple(
                round(float(each), 3) + 0.0 for each in np.median(black[is_fill], axis=0)
            )
        image = noise(placement.source)
        output = self.function(image)
        levels = self.colours.levels(output)
        for mode in get_args(PadMode)[1:]:
            pad = Pad("square", mode=mode)
            if placement.before.is_padded:
                fits = not judge_output(self.stages_with(self.resize, pad), image, output, placement).finding
            else:
                fits = np.allclose(
                    padded(levels[placement.after.placed], placement.after, pad), levels, atol=self.slack
                )
            if fits:
                return mode, (0.0,)
        raise NotUnderstood("no-rule", stage="fill", placements=[placement])


def _share_of_padding(placement: Placement) -> float:
    return 1 - prod(prod(each.kept) / prod(each.total) for each in (placement.before, placement.after))


def _views(placements: Sequence[Placement]) -> tuple[Placement, ...]:
    """Choose placements at which the resize can be seen by itself, at unlike ratios and little cost."""
    resized = [each for each in placements if each.before.total != each.resized]
    plain = [each for each in resized if not (each.factor or each.before.is_padded)] or resized

    def unfitness(placement: Placement, ratio: float) -> float:
        pixels = prod(placement.source) + prod(placement.after.total)
        return abs(log(ratio * placement.gains[1])) + pixels / 4e6

    return tuple(dict.fromkeys(min(plain, key=lambda each: unfitness(each, r)) for r in VIEW_RATIOS if plain))
