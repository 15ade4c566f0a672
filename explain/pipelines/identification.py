"""Recovering every stage of a pipeline, and confirming them on images that had no part in that."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ...backends import catalog
from ...conformance.cases.case import Case
from ...conformance.judge.finding import Finding
from ...conformance.operators.pipeline.geometry import Geometry, Placement
from ...conformance.operators.pipeline.judging import judge_output
from ...conformance.operators.pipeline.operator import image_for
from ...conformance.operators.pipeline.sizes import Size
from ...conformance.operators.pipeline.stages import Reference, ResizeStage, Stages
from ...conformance.operators.pipeline.sweep import PHOTOGRAPHS, cases_at, sweep_for
from ...reference import Spec
from ..identify.identity import Identity
from .colours import Colours
from .study import Study
from .subject import NoResult, NotUnderstood, Obstacle

# A size on which the stages fail is measured too, and the rules are fitted again, so many times.
MOST_CORRECTIONS = 3
FIRST_REPEATS = 4
MOST_UNTOLD = 4


class PipelineIdentity(Struct, frozen=True, kw_only=True):
    """The stages of a pipeline, or else what stood in the way and the stages that were measured even so."""

    name: str
    reference: Reference | None = None
    obstacle: Obstacle | None = None
    colours: Colours | None = None
    geometry: Geometry | None = None
    resize: ResizeStage | None = None
    resize_identity: Identity | None = None
    # The other Specs that its resize may have, for all that the evidence shows.
    untold: list[Spec] = []
    # What becomes of one ordinary size.
    example: Placement | None = None
    # How many images, and of how many sizes, the stages were confirmed on.
    checked: tuple[int, int] = (0, 0)
    # If true, the geometry holds for the example's size alone.
    is_of_one_size: bool = False

    @property
    def profiles(self) -> list[str]:
        """The built-in profiles whose Spec is the confirmed one, or gives the same result at every size."""
        found = self.resize_identity
        if not (found and self.reference and found.spec == self.reference.stages.resize.spec):
            return []
        same = {_plain(each) for each in (self.reference.stages.resize.spec, *found.equivalent)}
        return [name for name in found.profiles if _plain(catalog.find_spec(name)) in same]

    @property
    def verdict(self) -> Literal["identified", "random", "unknown"]:
        if self.reference:
            return "identified"
        return "random" if self.obstacle and self.obstacle.topic == "random" else "unknown"


def _plain(spec: Spec) -> Spec:
    return spec.without_alpha().canonical(scaled=False, keeps_an_axis=False)


@np.errstate(all="ignore")
def identify_pipeline(study: Study, also: Sequence[Case] = ()) -> PipelineIdentity:
    """Identify a pipeline, and confirm it on the gate's own sweep and on `also`."""
    identity = PipelineIdentity(name=study.name, is_of_one_size=bool(study.only_size))
    try:
        study.check_repeatable(calls=FIRST_REPEATS)
        identity = replace(identity, colours=study.colours)
        identity = replace(identity, resize_identity=study.resize_identity)
        with suppress(NotUnderstood):  # the geometry is worth having without it
            identity = replace(identity, resize=study.resize)
        geometry = study.geometry()
        identity = replace(identity, geometry=geometry, example=_example(study, geometry))
        return _confirmed(study, identity, also)
    except NotUnderstood as error:
        obstacle = random_or(study, error)
    return (
        PipelineIdentity(name=study.name, obstacle=obstacle)
        if obstacle.topic == "random"
        else replace(identity, obstacle=obstacle)
    )


def random_or(study: Study, error: NotUnderstood) -> Obstacle:
    """A transform that is seldom random spoils any measurement, so look for that first."""
    if error.obstacle.topic not in ("no-result", "random"):
        try:
            study.check_repeatable()
        except NotUnderstood as random:
            return random.obstacle
    return error.obstacle


def stages_of(study: Study, geometry: Geometry) -> Stages:
    return replace(study.stages_with(study.resize, geometry.pad), size=geometry.size, crop=geometry.crop)


def _example(study: Study, geometry: Geometry) -> Placement:
    return geometry.placement(study.only_size or PHOTOGRAPHS[0])


def _confirmed(study: Study, identity: PipelineIdentity, also: Sequence[Case]) -> PipelineIdentity:
    stages = stages_of(study, study.geometry())
    for _ in range(MOST_CORRECTIONS + 1):
        cases = [*cases_at([study.only_size] if study.only_size else sweep_for(stages.geometry)), *also]
        if not (departure := _first_departure(study, stages, cases)):
            taken = [case for case in cases if case.source not in study.refused]
            return replace(
                identity,
                reference=Reference(stages, study.only_size, tuple(sorted(study.refused))),
                geometry=stages.geometry,
                resize=stages.resize,
                resize_identity=study.resize_identity,
                untold=_untold(study, stages, taken),
                example=_example(study, stages.geometry),
                checked=(len(taken), len({case.source for case in taken})),
            )
        case, finding = departure
        study.check_repeatable(image_for(case), FIRST_REPEATS)
        earlier, stages = stages, _corrected(study, stages, (case.source[0], case.source[1]))
        if stages == earlier:
            break
    content = case.picture.name if case.picture else case.content
    raise NotUnderstood("departs", size=case.source, content=content, message=finding.message)


def _corrected(study: Study, stages: Stages, size: Size) -> Stages:
    """Fit the geometry again with this size too or, if that changes nothing, the resize."""
    geometry = study.geometry(also=[size])
    if geometry == stages.geometry:
        study.look_again(geometry.placement(size))
    with suppress(NotUnderstood):
        return stages_of(study, geometry)
    return stages


def _untold(study: Study, stages: Stages, cases: Sequence[Case]) -> list[Spec]:
    """Return the other Specs that fit what `identify` saw, and the least and the greatest case too."""
    found, own = study.resize_identity, stages.resize.spec
    others = found.alternatives if found and found.spec == own else []
    # An RGB image has no alpha, and no result here is one pixel long.
    others = [each for each in others if not each.premultiply_alpha and each.coords != "pytorch_half_pixel"]
    for case in (pick(cases, key=lambda each: each.values) for pick in (min, max) if others):
        image = image_for(case)
        output = study.function(image)
        rivals = {
            each: replace(stages, resize=replace(stages.resize, spec=each)) for each in others[:MOST_UNTOLD]
        }
        others = [each for each in rivals if not judge_output(rivals[each], image, output).finding]
    return others


def _first_departure(study: Study, stages: Stages, cases: Sequence[Case]) -> tuple[Case, Finding] | None:
    for case in cases:
        image = image_for(case)
        try:
            output = study.function(image)
        except NoResult as failure:
            if case.content != "noise":
                raise
            study.note_refusal(failure, image.shape[:2])
            continue
        if finding := judge_output(stages, image, output).finding:
            return case, finding
    return None
