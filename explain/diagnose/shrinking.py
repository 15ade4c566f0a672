"""Shrinking a failing case of any operator: first its form and its lengths, then its values."""

from collections.abc import Callable, Iterator

import numpy as np
from msgspec.structs import replace

from ...backends import bfloat16
from ...backends.declaration import DEFAULT_ENVIRONMENT
from ...conformance.cases.case import NONFINITE, Case
from ...conformance.judge.sample import Array
from ...conformance.operators.registry import operator_of
from ...reference import InputError
from ..probe.prober import Example, Prober

MOST_TRIALS = 400
# Values are zeroed in runs that are no shorter than this part of the input.
MOST_RUNS = 32


def shrink(prober: Prober, example: Example, is_same_fault: Callable[[Example], bool]) -> Example:
    shrinker = _Shrinker(prober, example, is_same_fault)
    shrinker.simplify_case()
    is_law = shrinker.smallest.finding.kind in ("bias", "flat")  # a law is about its own kind of input
    if shrinker.smallest.source.size and not is_law:
        shrinker.simplify_values()
    return shrinker.smallest


class _Shrinker:
    """Holds the smallest example so far."""

    def __init__(self, prober: Prober, example: Example, is_same_fault: Callable[[Example], bool]) -> None:
        self.smallest = example
        self._prober, self._is_same_fault = prober, is_same_fault
        self._tried = {example.case}
        self._trials = 0

    def simplify_case(self) -> None:
        while any(self._attempt(case) for case in self._untried_cases()):
            pass

    def _untried_cases(self) -> Iterator[Case]:
        case = self.smallest.case
        simpler = list(operator_of(case).simpler(case, self._prober.profile.spec))
        if not self._prober.keeps_environment:
            simpler.insert(0, replace(case, environment=DEFAULT_ENVIRONMENT))
        for each in simpler:
            if each not in self._tried:
                self._tried.add(each)
                yield each

    def simplify_values(self) -> None:
        """Zero ever shorter runs, and then try round numbers for what is left."""
        if self._attempt_values(np.zeros_like(self.smallest.source)):
            return
        run = size = self.smallest.source.size
        while run > max(1, size // MOST_RUNS):
            run = -(-run // 2)
            for start in range(0, size, run):
                values = self.smallest.source.flatten()
                if values[start : start + run].any():
                    values[start : start + run] = 0
                    self._attempt_values(values.reshape(self.smallest.source.shape))
        for values in _rounder(self.smallest.source):
            if self._attempt_values(values):
                return

    def _attempt_values(self, source: Array) -> bool:
        case = self.smallest.case
        if case.content not in NONFINITE:  # no law may take these values for noise, or for a flat image
            case = replace(case, content="wide")
        if case.dtype == bfloat16.NAME:
            source = bfloat16.rounded(source, case.dtype)
        return self._attempt(case, source)

    def _attempt(self, case: Case, source: Array | None = None) -> bool:
        prober = self._prober
        if self._trials > MOST_TRIALS or not prober.budget.has_calls or not prober.takes(case):
            return False
        try:
            source = prober.input_for(case) if source is None else source
        except InputError:  # the layout cannot hold it
            return False
        self._trials += 1
        example = prober.example(case, source)
        if example is None or not self._is_same_fault(example):
            return False
        self.smallest = example
        return True


def _rounder(values: Array) -> Iterator[Array]:
    """Yield the array with rounder numbers in it, the roundest first."""
    is_float = values.dtype.kind == "f"
    top = 1 if is_float else np.iinfo(values.dtype).max
    yield np.where(values != 0, top, 0).astype(values.dtype)
    if is_float:
        for digits in (0, 1, 2):
            rounded = values.round(digits)
            yield np.where(np.isfinite(rounded), rounded, values)
