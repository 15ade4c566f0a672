"""Cases as files, for a target that cannot run Python."""

import csv
import hashlib
import io
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from math import prod
from operator import attrgetter
from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ...backends import bfloat16
from ...backends.arithmetic import Arithmetic
from ...backends.declaration import RESIZE, OperatorDeclaration, Profile
from ...backends.supports import Supports
from ...reference import InputError, Spec
from ..cases.case import Case
from ..judge.sample import Array
from ..matrix.definition import load_matrix
from ..operators.protocol import ArrayOperator
from ..operators.registry import OPERATORS, array_operator_of
from ..plan.config import load_config
from ..plan.planning import Request, plan_for
from ..plan.targets import select
from ..run.evidence import short_batches

MANIFEST, INDEX, INPUTS, OUTPUTS = "vectors.json", "cases.csv", "inputs.bin", "outputs.bin"
ARRAYS = (INPUTS, "lowest.bin", "highest.bin")
NAME = "exported"
# The large images of `quick` would take gigabytes.
DEFAULT_MATRIX = "small"
PART_CASES, LEAST_PARTS_TO_SHARE = 64, 8


class Vectors(Struct, frozen=True, kw_only=True):
    """The manifest of an export: all that `verify` needs besides the arrays."""

    format: Literal[1] = 1
    matrix: str
    like: str | None
    spec: Spec
    arithmetic: dict[str, tuple[Arithmetic, ...]]
    supports: tuple[Supports, ...]
    inputs_sha256: str = ""
    cases: list[Case]

    @property
    def profile(self) -> Profile:
        return _for_every_operator(
            Profile(NAME, self.spec, self.arithmetic, "", {}, self.supports, self.like)
        )


class Slot(NamedTuple):
    """Where an array lies in a file. Any further arrays of its call follow it, up to `end`."""

    start: int
    end: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


def _for_every_operator(profile: Profile) -> Profile:
    """A target is asked for whichever operator the matrix names."""
    declaration = OperatorDeclaration(profile.function, profile.supports)
    names = [
        name for name, operator in OPERATORS.items() if isinstance(operator, ArrayOperator) and name != RESIZE
    ]
    return replace(profile, operators=dict.fromkeys(names, declaration))


def vectors_for(request: Request) -> tuple[Vectors, dict[str, int]]:
    """Return the manifest, and how many of the matrix's cases are left out for each reason."""
    if not request.function.like:
        raise InputError("say which resize the target is meant to be, as in --like pillow.bicubic.")
    config = load_config(request.config)
    target = select([f"{NAME}:{NAME}"], config, replace(request.function, contiguous=True))[0]
    profile = _for_every_operator(target.profiles[0])
    name = request.matrix or config.settings.matrix or DEFAULT_MATRIX
    matrix = load_matrix(name) if request.matrix else load_matrix(name, config.folder)
    plan = plan_for(
        replace(request, policy="derived"), config, [replace(target, profiles=(profile,))], matrix
    )
    planned = [case for chunk in plan.chunks for case in chunk.cases]
    cases = [case for case in planned if not case.sequence]
    for case in cases:
        if case.form or bfloat16.NAME in (case.dtype, case.result_dtype):
            raise InputError(f"only plain calls in NumPy's dtypes are exported, and {case.id} is not one.")
    vectors = Vectors(
        matrix=matrix.name,
        like=profile.like,
        spec=profile.spec,
        arithmetic={dtype: profile.arithmetic[dtype] for dtype in profile.supports[0].dtypes},
        supports=profile.supports,
        cases=cases,
    )
    left_out = {"a sequence of calls": len(planned) - len(cases)} if len(planned) > len(cases) else {}
    for reason, count in (pair for chunk in plan.chunks for pair in chunk.unsupported.items()):
        left_out[reason] = left_out.get(reason, 0) + count
    return replace(vectors, inputs_sha256=digest_of_inputs(vectors)), left_out


def _inputs(profile: Profile, case: Case) -> list[Array]:
    operator = array_operator_of(case)
    return [operator.input(case, profile.spec), *operator.extra_arrays(case).values()]


def _little_endian(array: Array, dtype: np.dtype[Any]) -> bytes:
    return array.astype(dtype.newbyteorder("<"), copy=False).tobytes()


def input_bytes(profile: Profile, case: Case) -> bytes:
    return b"".join(_little_endian(array, array.dtype) for array in _inputs(profile, case))


def digest_of_inputs(vectors: Vectors) -> str:
    digest, profile = hashlib.sha256(), vectors.profile
    for case in vectors.cases:
        digest.update(input_bytes(profile, case))
    return digest.hexdigest()


def slots_of(vectors: Vectors) -> tuple[list[Slot], list[Slot]]:
    """Lay out the inputs end to end, and the outputs."""
    inputs: list[Slot] = []
    outputs: list[Slot] = []
    for case in vectors.cases:
        operator = array_operator_of(case)
        extra_bytes = sum(array.nbytes for array in operator.extra_arrays(case).values())
        _append(inputs, operator.input_shape(case), np.dtype(case.dtype), extra_bytes)
        _append(outputs, operator.output_shape(case), np.dtype(case.result_dtype), 0)
    return inputs, outputs


def _append(slots: list[Slot], shape: tuple[int, ...], dtype: np.dtype[Any], extra_bytes: int) -> None:
    start = slots[-1].end if slots else 0
    slots.append(Slot(start, start + prod(shape) * dtype.itemsize + extra_bytes, shape, dtype))


def arrays_of(vectors: Vectors, jobs: int = 1) -> Iterator[tuple[int, list[bytes]]]:
    """For each run of cases in turn, yield their number, and their bytes for each of `ARRAYS`."""
    by_environment = groupby(vectors.cases, attrgetter("environment"))
    parts = [part for _, own in by_environment for part in short_batches(own, PART_CASES)]
    work = partial(_arrays, vectors.profile)
    if jobs > 1 and len(parts) >= LEAST_PARTS_TO_SHARE:
        from .process_pool import map_in_pool  # importing multiprocessing would slow a small export

        return zip(map(len, parts), map_in_pool(work, parts, jobs), strict=True)
    return zip(map(len, parts), map(work, parts), strict=True)


def _arrays(profile: Profile, cases: Sequence[Case]) -> list[bytes]:
    rows = []
    for case in cases:
        operator, dtype = array_operator_of(case), np.dtype(case.result_dtype)
        limits = operator.limits(profile, case, operator.input(case, profile.spec))
        rows.append([input_bytes(profile, case), *(_little_endian(each, dtype) for each in limits)])
    return [b"".join(column) for column in zip(*rows, strict=True)]


def index_of(vectors: Vectors) -> str:
    text = io.StringIO()
    sizes = [f"{side}_{axis}" for side in ("in", "out") for axis in "whd"]
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*sizes, "channels", "batch", "input_offset", "output_offset", "dtype", "layout", "id"])
    for case, *slots in zip(vectors.cases, *slots_of(vectors), strict=True):
        lengths, offsets = map(case.facts().get, sizes), (slot.start for slot in slots)
        writer.writerow([*lengths, case.channels, case.batch, *offsets, case.dtype, case.layout, case.id])
    return text.getvalue()
