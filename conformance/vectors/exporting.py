"""Cases as files, for a target that cannot run Python."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import accumulate
from math import prod
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ...backends.arithmetic import Arithmetic
from ...backends.declaration import Profile
from ...backends.supports import Supports
from ...reference import InputError, Spec, parse_layout
from ..cases.case import Case
from ..cases.inputs import make_input
from ..judge.envelopes import envelope
from ..plan.planning import Request, make_plan
from ..run.session import resize_sample

MANIFEST, INDEX, OUTPUTS = "vectors.json", "cases.csv", "outputs.bin"
ARRAYS = ("inputs.bin", "lowest.bin", "highest.bin")
NAME = "exported"


class Vectors(Struct, kw_only=True):
    format: Literal[1] = 1
    matrix: str
    like: str | None
    spec: Spec
    arithmetic: dict[str, tuple[Arithmetic, ...]]
    supports: tuple[Supports, ...]
    cases: list[Case]

    @property
    def profile(self) -> Profile:
        return Profile(NAME, self.spec, self.arithmetic, "", {}, self.supports, self.like)


def vectors_for(request: Request) -> Vectors:
    if not request.function.like:
        raise InputError("say which resize the target is meant to be, as in --like pillow.bicubic.")
    function = replace(request.function, contiguous=True)
    plan = make_plan(replace(request, backends=(f"{NAME}:{NAME}",), function=function, policy="derived"))
    profile = plan.targets[0].profiles[0]
    if not (cases := [case for chunk in plan.chunks for case in chunk.cases]):
        raise InputError(f"{plan.matrix.name} has no case for these dtypes, layouts and channels.")
    if special := next((case for case in cases if not case.is_plain), None):
        raise InputError(f"only plain resizes of finite values are exported, and {special.id} is not one.")
    return Vectors(
        matrix=plan.matrix.name,
        like=profile.like,
        spec=profile.spec,
        arithmetic={dtype: profile.arithmetic[dtype] for dtype in profile.supports[0].dtypes},
        supports=profile.supports,
        cases=cases,
    )


def shapes_of(case: Case) -> tuple[tuple[int, ...], tuple[int, ...]]:
    return case.shape, parse_layout(case.layout).shape(case.batch, case.channels, case.size)


def offsets_of(cases: Sequence[Case], side: int) -> list[int]:
    """Where each case's input (side 0) or output (1) starts, and where the last ends."""
    return [0, *accumulate(prod(shapes_of(case)[side]) * np.dtype(case.dtype).itemsize for case in cases)]


def arrays_of(vectors: Vectors) -> Iterator[list[bytes]]:
    """For each case, its bytes in each of `ARRAYS`."""
    for case in vectors.cases:
        source = make_input(case, vectors.spec)
        problem = resize_sample(vectors.profile, case, source, np.empty(shapes_of(case)[1], case.dtype))
        stored = np.dtype(case.dtype).newbyteorder("<")
        yield [
            each.astype(stored).tobytes()
            for each in (source, *envelope(problem, vectors.arithmetic[case.dtype]))
        ]


def index_of(vectors: Vectors) -> str:
    text, cases = io.StringIO(), vectors.cases
    sizes = [f"{side}_{axis}" for side in ("in", "out") for axis in "whd"]
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*sizes, "channels", "batch", "input_offset", "output_offset", "dtype", "layout", "id"])
    for case, *offsets in zip(cases, offsets_of(cases, 0), offsets_of(cases, 1), strict=False):
        lengths = map(case.facts().get, sizes)
        writer.writerow([*lengths, case.channels, case.batch, *offsets, case.dtype, case.layout, case.id])
    return text.getvalue()
