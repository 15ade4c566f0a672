"""Shrinking a failing case: first its form, then its lengths, then its values."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ...backends.declaration import DEFAULT_ENVIRONMENT
from ...conformance.cases.case import Case
from ...conformance.judge.finding import Finding
from ...conformance.judge.strips import Array, range_of
from ...conformance.operators.registry import operator_of
from ...reference import InputError
from ..probe.prober import Prober

MOST_TRIALS = 400


class Example(NamedTuple):
    case: Case
    source: Array
    finding: Finding


def shrink(prober: Prober, example: Example, is_same_fault: Callable[[Example], bool]) -> Example:
    trials = 0

    def attempt(case: Case, source: Array | None = None) -> bool:
        nonlocal example, trials
        if trials > MOST_TRIALS or not prober.has_time or not prober.takes(case):
            return False
        try:
            source = prober.input_for(case) if source is None else source
        except InputError:  # the layout cannot hold it
            return False
        trials += 1
        finding = prober.finding(case, source)
        if finding and is_same_fault(Example(case, source, finding)):
            example = Example(case, source, finding)
            return True
        return False

    tried = {example.case}

    def attempt_once(case: Case) -> bool:
        is_new = case not in tried
        tried.add(case)
        return is_new and attempt(case)

    while any(map(attempt_once, _simpler(prober, example.case))):
        pass
    if example.finding.kind not in ("bias", "flat"):  # a law is about its own kind of input
        _simplify_values(
            lambda: example.source, lambda source: attempt(replace(example.case, content="wide"), source)
        )
    return example


def _simpler(prober: Prober, case: Case) -> Iterator[Case]:
    if not prober.keeps_environment:
        yield replace(case, environment=DEFAULT_ENVIRONMENT)
    yield from operator_of(case).simpler(case, prober.profile.spec)


def _simplify_values(current: Callable[[], Array], attempt: Callable[[Array], bool]) -> None:
    """Zeroes ever shorter runs, and then tries round numbers for what is left."""
    if attempt(np.zeros_like(current())):
        return
    held, size = range_of(current().dtype), current().size
    run = size
    while run > max(1, size // 32):
        run = -(-run // 2)
        for start in range(0, size, run):
            values = current().flatten()
            if values[start : start + run].any():
                values[start : start + run] = 0
                attempt(values.reshape(current().shape))
    top = 1 if held.eps else np.iinfo(current().dtype).max
    if not attempt(np.where(current() != 0, top, 0).astype(current().dtype)) and held.eps:
        with np.errstate(over="ignore", invalid="ignore"):
            any(attempt(np.nan_to_num(current().round(digits))) for digits in (0, 1, 2))
