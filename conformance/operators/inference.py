"""What a backend says of a result before there is any data, against what the reference says."""

from typing import Any

from ...backends.operators import GRIDS, UNKNOWN
from ...reference import Inferred, infer, infer_affine_grid
from ..cases.case import Case
from ..cases.forms import question
from ..judge.finding import Finding


def due_answer(case: Case) -> Inferred:
    keywords = question(case)
    shape, size = keywords.pop("shape"), keywords.pop("size")
    return (infer_affine_grid if case.operator in GRIDS else infer)(shape, size, **keywords)


def judge_inference(case: Case, answer: Any) -> Finding | None:
    """Where something is unknown, a backend may know fewer lengths than the reference, but not the rank."""
    if not (isinstance(answer, tuple | list) and len(answer) == 2):
        return Finding("shape", f"it returned {answer!r}, not a shape and a dtype")
    (shape, dtype), due = answer, due_answer(case)
    may_not_know = case.form in UNKNOWN and case.form != "unknown-dtype"
    if not (
        isinstance(shape, tuple | list)
        and len(shape) == len(due.shape)
        and all(got == n or (got is None and may_not_know) for got, n in zip(shape, due.shape, strict=True))
    ):
        return Finding("shape", f"it inferred shape {shape}, expected {due.shape}")
    due_dtype = None if due.dtype is None else due.dtype.name
    return (
        None if dtype == due_dtype else Finding("dtype", f"it inferred dtype {dtype}, expected {due_dtype}")
    )
