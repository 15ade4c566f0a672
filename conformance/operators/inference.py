"""Shape inference: what a backend says of a result before there is any data."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from ...backends import bfloat16
from ...backends.calls import Call
from ...backends.declaration import Profile
from ...backends.forms import UNKNOWN
from ...reference import Inferred, Spec, infer, infer_affine_grid, parse_layout
from ..cases.case import Case
from ..cases.forms import given_size
from ..judge.finding import Finding, Verdict
from ..judge.policies import Policy
from ..judge.sample import Array
from .grid import grid_case, theta_shape
from .protocol import Operator, Sample


class Inference(Operator):
    """An operator that is called with keywords alone, and answers with a shape and a dtype's name."""

    can_change_layout = False
    reference: Callable[..., Inferred]

    @abstractmethod
    def input_shape(self, case: Case) -> tuple[int, ...]:
        """Return the shape of the tensor that is asked about."""

    @abstractmethod
    def symbols(self, case: Case) -> list[str]:
        """Name the leading axes of that tensor, for the symbolic forms."""

    def input(self, case: Case, spec: Spec) -> Array:
        return np.empty(0, bfloat16.array_dtype(case.dtype))

    def call(self, profile: Profile, case: Case, source: Array) -> Call:
        table = case.table_in(profile.supports) or profile.supports[0]
        layout = parse_layout(case.layout)
        return Call(
            source, case.size, None, layout, "contiguous", table, self._question(case), is_question=True
        )

    def expected(self, profile: Profile, case: Case, source: Array) -> tuple[tuple[Any, ...], str | None]:
        keywords = self._question(case)
        shape, dtype = self.reference(keywords.pop("shape"), keywords.pop("size"), **keywords)
        return shape, None if dtype is None else dtype.name

    def judge(
        self, profile: Profile, policy: Policy, sample: Sample, companion: Sample | None = None
    ) -> Verdict:
        case, source, answer = sample
        may_not_know = case.form in UNKNOWN and case.form != "unknown-dtype"
        return Verdict(_difference(answer, self.expected(profile, case, source), may_not_know))

    def compare(self, ours: Any, theirs: Any, policy: Policy) -> Finding | None:
        return _malformed(theirs, "its peer") or _difference(ours, theirs, may_not_know=False)

    def _question(self, case: Case) -> dict[str, Any]:
        keywords = {
            "shape": self._given_shape(case),
            "size": given_size(case),
            "dtype": None if case.form == "unknown-dtype" else case.dtype,
            "layout": "OIHW" if case.form == "no-spatial-axes" else case.layout,
        }
        if case.out_dtype:
            keywords["out_dtype"] = case.out_dtype
        return keywords

    def _given_shape(self, case: Case) -> Any:
        shape = self.input_shape(case)
        if case.form.startswith("symbolic"):
            names = self.symbols(case)
            return (*names, *shape[len(names) :])
        by_form = {
            "unknown-shape": (None,) * len(shape),
            "unknown-rank": None,
            "wrong-rank": shape[1:],
            "not-a-tensor": "not a tensor",
        }
        return by_form.get(case.form, shape)


class InferResize(Inference):
    name = "infer"
    reference = staticmethod(infer)

    def input_shape(self, case: Case) -> tuple[int, ...]:
        return case.shape

    def symbols(self, case: Case) -> list[str]:
        letters = filter(str.isupper, case.layout)
        return [f"i{letter}".lower() if letter in "DHW" else letter.lower() for letter in letters]


class InferGrid(Inference):
    name = "infer-grid"
    has_source_lengths = False
    reference = staticmethod(infer_affine_grid)

    def complete(self, case: Case) -> Case:
        return grid_case(case)

    def input_shape(self, case: Case) -> tuple[int, ...]:
        return theta_shape(case)

    def symbols(self, case: Case) -> list[str]:
        return ["n"]


def inferred_shape(answer: Any) -> str:
    """Put an answer's shape as `Finding.returned` has it."""
    shape = answer[0] if isinstance(answer, tuple | list) and answer else answer
    return f"shape {tuple(shape) if isinstance(shape, list) else shape}"


def _malformed(answer: Any, who: str) -> Finding | None:
    if isinstance(answer, tuple | list) and len(answer) == 2:
        return None
    return Finding("shape", f"{who} returned {answer!r}, not a shape and a dtype")


def _difference(answer: Any, expected: Any, may_not_know: bool) -> Finding | None:
    """If it `may_not_know`, a backend may leave a length unknown, but not the rank."""
    if finding := _malformed(answer, "it"):
        return finding
    (shape, dtype), (expected_shape, expected_dtype) = answer, expected
    if shape != expected_shape and not _same_lengths(shape, expected_shape, may_not_know):
        message = f"it inferred shape {shape}, expected {expected_shape}"
        return Finding("shape", message, returned=inferred_shape(answer))
    if dtype != expected_dtype:
        return Finding("dtype", f"it inferred dtype {dtype}, expected {expected_dtype}", returned=str(dtype))
    return None


def _same_lengths(shape: Any, expected: Any, may_not_know: bool) -> bool:
    if not all(isinstance(each, tuple | list) for each in (shape, expected)) or len(shape) != len(expected):
        return False
    return all(got == n or (got is None and may_not_know) for got, n in zip(shape, expected, strict=True))
