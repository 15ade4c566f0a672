"""From a case to the call that a worker makes, and back."""

from typing import Any

from ...backends import bfloat16
from ...backends.caller import Call, Outcome
from ...backends.declaration import Profile
from ...backends.operators import FITS, GRADIENT, GRIDS, INFERENCES
from ...reference import parse_layout
from ..cases.case import Case
from ..cases.forms import given_size, question, refusal_of
from ..judge.strips import Array
from ..matrix.expansion import table_for


def call_for(profile: Profile, case: Case, array: Array) -> Call:
    layout, table = parse_layout(case.layout), table_for(profile.supports, case) or profile.supports[0]
    if case.is_plain:
        return Call(array, case.size, case.scale, layout, case.view, table)
    if case.operator in INFERENCES:
        return Call(array, case.size, None, layout, "contiguous", table, question(case), is_question=True)
    keywords: dict[str, Any] = {}
    size, scale, lengths = given_size(case), case.scale, case.size
    if case.operator == GRADIENT:
        size = lengths = case.source
    if case.operator in GRIDS:
        keywords["align_corners"] = profile.spec.coords == "align_corners"
    if case.form in FITS:
        keywords["fit"], scale = case.form.replace("-", "_"), None
    if (refusal := refusal_of(case)) is not None:
        keywords |= profile.refuses[refusal]
    if case.out_dtype:
        keywords["out_dtype"] = case.out_dtype
    if case.dtype == bfloat16.NAME:
        keywords["bfloat16"], array = True, bfloat16.to_bits(array)
    result = layout.shape(case.batch, case.channels, lengths), case.out_dtype or array.dtype.name
    # On a GPU, a gradient's terms are added atomically, in whatever order they come.
    may_vary = case.operator == GRADIENT
    return Call(array, size, scale, layout, case.view, table, keywords, result, may_vary=may_vary)


def as_judged(case: Case, outcome: Outcome) -> Outcome:
    """With bfloat16's bits as float32 again."""
    if case.dtype != bfloat16.NAME or case.out_dtype:
        return outcome
    outputs = (outcome.output, outcome.repeat_output)
    output, moved = (None if each is None else bfloat16.from_bits(each) for each in outputs)
    return outcome._replace(output=output, repeat_output=moved)
