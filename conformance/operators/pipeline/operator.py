"""The operator that calls a pipeline, `f(image) -> tensor`."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from ....backends.calls import Call
from ....backends.declaration import Profile
from ....reference import Spec, parse_layout
from ...cases.case import Case
from ...cases.inputs import make_image
from ...judge.finding import Finding, Verdict
from ...judge.fixed import against_output
from ...judge.policies import Policy
from ...judge.sample import Array
from ..protocol import Operator, Sample
from .judging import exact_output, judge_output, same_rank
from .stages import PipelineProfile, Stages
from .sweep import PIPELINE

# Noise on a larger image is averaged away, so blocks of about so many to a side are laid over it.
BLOCKS = 300


def image_for(case: Case) -> Array:
    """Make a case's input, as RGB bytes in HWC."""
    image, block = make_image(replace(case, size=()), Spec(), case.source), min(case.source) // BLOCKS
    if block < 2 or case.content != "noise":
        return image
    height, width = case.source
    blocks = (image[::block, ::block] & np.uint8(0xC0)).repeat(block, axis=1)[:, :width].repeat(block, axis=0)
    return np.asarray(blocks[:height] | (image & np.uint8(0x3F)))


def _stages_of(profile: Profile) -> Stages:
    assert isinstance(profile, PipelineProfile)
    assert profile.reference
    return profile.reference.stages


class Pipeline(Operator):
    name = PIPELINE
    can_change_layout = False

    def profile_of(self, profile: Profile) -> Profile:
        if not isinstance(profile, PipelineProfile):
            return replace(profile, supports=())
        return replace(profile.for_operator(self.name), load_check=profile.load_check)

    def own_cases(self, profile: Profile) -> Sequence[Case]:
        return profile.cases if isinstance(profile, PipelineProfile) else ()

    def input(self, case: Case, spec: Spec) -> Array:
        return image_for(case)

    def call(self, profile: Profile, case: Case, source: Array) -> Call:
        layout, table = parse_layout(case.layout), profile.supports[0]
        return Call(source, case.size, None, layout, "contiguous", table, is_question=True, passes_image=True)

    def expected(self, profile: Profile, case: Case, source: Array) -> Array:
        return exact_output(_stages_of(profile), source)

    def judge(
        self, profile: Profile, policy: Policy, sample: Sample, companion: Sample | None = None
    ) -> Verdict:
        if policy.is_derived:
            return judge_output(_stages_of(profile), sample.source, sample.output)
        exact, output = self.expected(profile, sample.case, sample.source), sample.output
        if output.dtype.kind in "iu":
            exact = np.rint(exact).clip(np.iinfo(output.dtype).min, np.iinfo(output.dtype).max)
        return Verdict(self.compare(output, exact.astype(output.dtype), policy))

    def compare(self, ours: Array, theirs: Array, policy: Policy) -> Finding | None:
        """A batch axis is no difference. Another dtype is one only where the same bytes are demanded."""
        theirs = same_rank(ours, theirs)
        if ours.shape != theirs.shape:
            returned = f"shape {ours.shape}"
            return Finding("shape", f"it returned {returned}, expected {theirs.shape}", returned=returned)
        if ours.dtype != theirs.dtype and policy.kind == "exact":
            return Finding(
                "dtype", f"it returned {ours.dtype}, expected {theirs.dtype}", returned=ours.dtype.name
            )
        return against_output(ours, theirs, policy)

    def simpler(self, case: Case, spec: Spec) -> Iterator[Case]:
        """Yield nothing: the smallest size that shows a difference is computed from the stages."""
        return iter(())
