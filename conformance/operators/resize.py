"""The resize itself."""

import numpy as np
from msgspec.structs import replace

from ...backends import bfloat16
from ...backends.calls import Call
from ...backends.declaration import RESIZE, Profile
from ...backends.forms import BAD_SIZES
from ...backends.worker.messages import ONCE
from ...reference import Spec, axis_maps, oracle, parse_layout
from ..cases.case import Case
from ..cases.inputs import make_image
from ..judge.derived import judge_by
from ..judge.distance import distance_from_oracle
from ..judge.envelopes import envelope
from ..judge.finding import Verdict
from ..judge.policies import Policy
from ..judge.sample import Array, Floats, ResizeSample
from .protocol import ArrayOperator, Sample


def resize_sample(profile: Profile, case: Case, source: Array, output: Array) -> ResizeSample:
    """Put an input and an output into the form that the judge takes."""
    spec = case.meaning(profile.spec)
    maps = axis_maps(spec, case.source, case.size, case.scale)
    is_bfloat16 = case.result_dtype == bfloat16.NAME
    return ResizeSample(source, output, spec, parse_layout(case.layout), maps, is_bfloat16)


class Resize(ArrayOperator):
    name = RESIZE
    implied_forms = BAD_SIZES

    def input(self, case: Case, spec: Spec) -> Array:
        return make_image(case, spec, case.source)

    def call(self, profile: Profile, case: Case, source: Array) -> Call:
        if case.sequence:
            rival = self._rival(profile, case) if case.sequence == "threads" else None
            return super().call(profile, case, source)._replace(sequence=case.sequence, rival=rival)
        if not case.repeat:
            return super().call(profile, case, source)._replace(sequence=ONCE)
        if case.window or not case.is_plain:
            return super().call(profile, case, source)
        # Nearly every call is one of these, and they need no keywords.
        tables = profile.supports
        table = tables[0] if len(tables) == 1 else case.table_in(tables) or tables[0]
        return Call(source, case.size, case.scale, parse_layout(case.layout), case.view, table)

    def _rival(self, profile: Profile, case: Case) -> Call:
        """Describe a call with other lengths on every axis, if the backend takes one, for other threads."""
        alone = replace(case, sequence="")
        turned = replace(alone, source=case.size[::-1], size=case.source[::-1], scale=None)
        other = turned if turned.table_in(profile.supports) else alone
        return self.call(profile, other, self.input(other, profile.spec))

    def expected(self, profile: Profile, case: Case, source: Array) -> Floats:
        size = None if case.scale else case.size
        return oracle(source, size, scale=case.scale, spec=case.meaning(profile.spec), layout=case.layout)

    def judge(
        self, profile: Profile, policy: Policy, sample: Sample, companion: Sample | None = None
    ) -> Verdict:
        case, source, output = sample
        allowed = profile.arithmetic[case.result_dtype]
        return judge_by(policy, resize_sample(profile, case, source, output), allowed, case.content)

    def limits(self, profile: Profile, case: Case, source: Array) -> tuple[Array, Array]:
        output = np.empty(self.output_shape(case), bfloat16.array_dtype(case.result_dtype))
        return envelope(resize_sample(profile, case, source, output), profile.arithmetic[case.result_dtype])

    def distance(self, profile: Profile, sample: Sample) -> float:
        allowed = profile.arithmetic[sample.case.result_dtype]
        return distance_from_oracle(resize_sample(profile, *sample), allowed)
