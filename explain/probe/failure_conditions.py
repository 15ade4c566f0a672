"""What failing cases share and passing ones lack, as a condition."""

from collections.abc import Iterator, Sequence
from math import floor
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ...conformance.cases.case import Case
from ...conformance.cases.conditions import evaluate
from .statements import Statement

Flags = NDArray[np.bool_]
MOST_CLAUSES = 3
_AXES = "whd"
_CATEGORIES = ("dtype", "layout", "environment", "view", "content", "form")
_MODULI = (2, 4, 8, 16, 32, 64)
# Tests of one axis: the name, the condition, a factor if it has one, and the cost.
_AXIS_TESTS = (
    ("output-is-one", "out_{a} == 1", None, 0.5),
    ("input-is-one", "in_{a} == 1", None, 0.5),
    ("shrinks", "out_{a} < in_{a}", None, 0.6),
    ("grows", "out_{a} > in_{a}", None, 0.6),
    ("is-unchanged", "out_{a} == in_{a}", None, 0.6),
    ("changes", "out_{a} != in_{a}", None, 0.8),
    ("is-divided", "in_{a} % out_{a} == 0", None, 1.5),
    ("is-multiplied", "out_{a} % in_{a} == 0", None, 1.5),
    *(("is-divided-by", "in_{a} == {k} * out_{a}", k, 0.8) for k in (2, 3, 4, 8)),
    *(("is-multiplied-by", "out_{a} == {k} * in_{a}", k, 0.8) for k in (2, 3, 4)),
)
_PLANE_TESTS = (
    ("opposite-directions", "(in_w - out_w) * (in_h - out_h) < 0", 1.0),
    ("different-ratios", "in_w * out_h != in_h * out_w", 1.5),
    ("square-output", "out_w == out_h", 1.0),
    ("square-input", "in_w == in_h", 1.0),
    ("oblong-input", "in_w != in_h", 1.5),
)


class Clause(Struct, frozen=True):
    """A `condition` in the language of matrices, and its parts: a `test` of a `quantity` against `values`.

    `axis` is "w", "h", "d", "some" or "every", if the test or the quantity is of an axis.
    """

    condition: str
    test: str
    quantity: str = ""
    axis: str = ""
    values: tuple[Any, ...] = ()


class _Candidate(NamedTuple):
    """A clause, the cases for which it holds, and how much simpler clauses are preferred to it."""

    clause: Clause
    holds: Flags
    cost: float


class _Quantity(NamedTuple):
    """A number that every case has."""

    name: str
    expression: str
    axis: str = ""
    is_product: bool = False
    is_ratio: bool = False


class Rule(NamedTuple):
    """Every failing case meets all the clauses, and so do `passing` passing ones."""

    clauses: tuple[Clause, ...]
    failing: int
    passing: int

    @property
    def condition(self) -> str:
        several = len(self.clauses) > 1
        return " and ".join(
            f"({each.condition})" if several and each.axis == "some" else each.condition
            for each in self.clauses
        )

    @property
    def statements(self) -> list[Statement]:
        """The rule as a statement, if it has any clause."""
        return [Statement(f"when:{self.condition}", "condition", self._asdict())] if self.clauses else []

    @property
    def precision(self) -> float:
        return self.failing / (self.failing + self.passing)


class CaseTable:
    """The cases of one profile that ran, as a column for each fact."""

    def __init__(self, cases: Sequence[Case]) -> None:
        rows = [case.facts() for case in cases]
        self._rows = {case: number for number, case in enumerate(cases)}
        self._facts = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        self._axes = [
            a for a in _AXES if max(self._facts[f"in_{a}"].max(), self._facts[f"out_{a}"].max()) > 1
        ]
        self._fixed = list(self._fixed_clauses())

    def row(self, case: Case) -> int:
        return self._rows[case]

    def flags(self, cases: Sequence[Case]) -> Flags:
        flags = np.zeros(len(self._facts["rank"]), bool)
        flags[[self._rows[case] for case in cases]] = True
        return flags

    def shared(self, failing: Flags, passing: Flags) -> Rule:
        """Choose greedily the clauses that all failing cases meet and that most passing ones do not."""
        candidates = [each for each in self._fixed if each.holds[failing].all()]
        candidates += self._fitted_clauses(failing)
        chosen: list[Clause] = []
        count = int(failing.sum())
        while len(chosen) < MOST_CLAUSES and candidates and passing.any():
            scored = [(each, _surprise(count, passing, each.holds)) for each in candidates]
            best, surprise = max(scored, key=lambda pair: _merit(*pair))
            if surprise < max(4 + 2 * best.cost, 0.1 * count):
                break
            chosen.append(best.clause)
            passing = passing & best.holds
        return Rule(tuple(chosen), count, int(passing.sum()))

    def split(self, failing: Flags, passing: Flags) -> list[Flags]:
        """Split the failures in two, if each part has a far sharper rule than both together."""
        whole = self.shared(failing, passing)
        if whole.precision > 0.6:
            return [failing]
        total = int(failing.sum())
        for candidate in sorted(
            self._fixed,
            key=lambda c: np.count_nonzero(c.holds & passing) / (1 + np.count_nonzero(c.holds & failing)),
        )[:8]:
            inside, outside = failing & candidate.holds, failing & ~candidate.holds
            if min(inside.sum(), outside.sum()) < max(5, total // 50):
                continue
            rules = [self.shared(part, passing) for part in (inside, outside)]
            if all(rule.precision > 0.75 for rule in rules):
                return [inside, outside]
        return [failing]

    def _candidate(self, clause: Clause, cost: float) -> _Candidate:
        return _Candidate(clause, evaluate(clause.condition, self._facts), cost)

    def _per_axis(self, test: str, template: str, factor: int | None, cost: float) -> Iterator[_Candidate]:
        """Yield the clause for each axis, for some axis, and for every axis."""
        values = (factor,) if factor else ()
        conditions = [template.format(a=axis, k=factor) for axis in self._axes]
        flags = [evaluate(condition, self._facts) for condition in conditions]
        for axis, condition, holds in zip(self._axes, conditions, flags, strict=True):
            yield _Candidate(Clause(condition, test, "", axis, values), holds, cost)
        if len(self._axes) > 1:
            for axis, joint, combine in (("some", " or ", np.any), ("every", " and ", np.all)):
                clause = Clause(joint.join(conditions), test, "", axis, values)
                yield _Candidate(clause, np.asarray(combine(flags, axis=0)), cost + 0.2)

    def _fixed_clauses(self) -> Iterator[_Candidate]:
        yield _Candidate(Clause("not contiguous", "is-a-view"), ~self._facts["contiguous"], 0.5)
        yield self._candidate(Clause("scaled", "has-a-scale"), 1.0)
        yield self._candidate(Clause("batch > 1", "several-images"), 0.5)
        yield self._candidate(Clause("channels > 1", "several-channels"), 0.5)
        for name in ("dtype", "layout", "environment", "view", "rank", "channels"):
            for value in np.unique(self._facts[name]).tolist()[:8]:
                clause = Clause(f"{name} == {value!r}", "fact-is", values=(name, value))
                yield _Candidate(clause, self._facts[name] == value, 0.6)
        for axis_test in _AXIS_TESTS:
            yield from self._per_axis(*axis_test)
        if "h" in self._axes:
            for test, condition, cost in _PLANE_TESTS:
                yield self._candidate(Clause(condition, test), cost)

    def _fitted_clauses(self, failing: Flags) -> Iterator[_Candidate]:
        """Yield the tightest sets, remainders and ranges around the failing cases."""
        for name in _CATEGORIES:
            values = tuple(np.unique(self._facts[name][failing]).tolist())
            if len(values) <= 3:
                condition = f"{name} == {values[0]!r}" if len(values) == 1 else f"{name} in {values!r}"
                clause = Clause(condition, "is-one-of", name, values=values)
                yield _Candidate(clause, np.isin(self._facts[name], values), 2 + len(values))
        lengths = list(self._lengths())
        for length in lengths:
            yield from self._remainders(length, failing)
        for quantity in (*lengths, *self._derived_sizes()):
            yield from self._ranges(quantity, failing)

    def _lengths(self) -> Iterator[_Quantity]:
        yield _Quantity("channels", "channels")
        yield _Quantity("batch", "batch")
        for a in self._axes:
            yield _Quantity("input-length", f"in_{a}", a)
            yield _Quantity("output-length", f"out_{a}", a)
        yield _Quantity("output-row", "out_w * channels", is_product=True)
        yield _Quantity("input-row", "in_w * channels", is_product=True)

    def _derived_sizes(self) -> Iterator[_Quantity]:
        for a in self._axes:
            yield _Quantity("reduction", f"in_{a} / out_{a}", a, is_ratio=True)
            yield _Quantity("enlargement", f"out_{a} / in_{a}", a, is_ratio=True)
            yield _Quantity("length-product", f"in_{a} * out_{a}", a, is_product=True)
        if len(self._axes) < 2:
            return

        def largest(template: str) -> str:
            return f"max({', '.join(template.format(a=axis) for axis in self._axes)})"

        yield _Quantity("largest-input", largest("in_{a}"))
        yield _Quantity("largest-output", largest("out_{a}"))
        yield _Quantity("largest-reduction", largest("in_{a} / out_{a}"), is_ratio=True)
        yield _Quantity("largest-enlargement", largest("out_{a} / in_{a}"), is_ratio=True)
        yield _Quantity("output-pixels", "out_w * out_h", is_product=True)
        yield _Quantity("input-pixels", "in_w * in_h", is_product=True)

    def _ranges(self, quantity: _Quantity, failing: Flags) -> Iterator[_Candidate]:
        values = evaluate(quantity.expression, self._facts)
        low, high = values[failing].min().item(), values[failing].max().item()
        if quantity.is_ratio:
            low = floor(low * 100) / 100
        else:
            if low == high:
                yield _Candidate(_clause_on(quantity, f"== {low}", "equals", low), values == low, 1.5)
            yield _Candidate(_clause_on(quantity, f"<= {high}", "is-at-most", high), values <= high, 2.5)
        cost = 2.5 if quantity.is_product else 2.0
        yield _Candidate(_clause_on(quantity, f">= {low}", "is-at-least", low), values >= low, cost)

    def _remainders(self, quantity: _Quantity, failing: Flags) -> Iterator[_Candidate]:
        values = evaluate(quantity.expression, self._facts)
        cost = 1.3 if quantity.is_product else 1.2
        for modulus in _MODULI:
            remainders = values % modulus
            least, *others = np.unique(remainders[failing]).tolist()
            if not others:
                test = "has-remainder" if least else "is-a-multiple"
                clause = _clause_on(quantity, f"% {modulus} == {least}", test, modulus, least)
                yield _Candidate(clause, remainders == least, cost)
            elif least:
                clause = _clause_on(quantity, f"% {modulus} != 0", "is-no-multiple", modulus)
                yield _Candidate(clause, remainders != 0, cost)


def _clause_on(quantity: _Quantity, comparison: str, test: str, *values: float) -> Clause:
    return Clause(f"{quantity.expression} {comparison}", test, quantity.name, quantity.axis, values)


def _surprise(failures: int, passing: Flags, holds: Flags) -> float:
    """Return the surprise, in nats, that so many failures would all meet a clause by chance."""
    left, kept = np.count_nonzero(passing), np.count_nonzero(holds & passing)
    return float(failures * np.log((left + failures) / (kept + failures))) if kept < 0.85 * left else 0.0


def _merit(candidate: _Candidate, surprise: float) -> float:
    return surprise / (1 + 0.08 * candidate.cost) - 2 * candidate.cost
