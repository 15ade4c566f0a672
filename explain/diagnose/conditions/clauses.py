"""The clauses of which a condition is made, and choosing those that set failing cases apart."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from ....conformance.cases.case import NONFINITE, Case
from ....conformance.cases.conditions import evaluate
from ....conformance.judge.sample import Array, Flags
from .moves import NAMED

Columns = Mapping[str, Any]
MOST_CLAUSES = 5
# How strongly each of two searches prefers cheap clauses, and what a cost weighs when they are compared.
THRIFTS, COST_IN_NATS = (0.08, 1.5), 0.02
# A clause is proposed only if it leaves at most this share of the passing cases that the others leave.
MOST_KEPT = 0.85
_MODULI = (2, 4, 8, 16, 32, 64, 3)
# Tests of one axis: the name, the condition, a factor if it has one, and the cost.
_AXIS_TESTS = (
    ("output-is-one", "out_{a} == 1", None, 0.5),
    ("input-is-one", "in_{a} == 1", None, 0.5),
    ("shrinks", "out_{a} < in_{a}", None, 0.6),
    ("grows", "out_{a} > in_{a}", None, 0.6),
    ("is-unchanged", "out_{a} == in_{a}", None, 0.6),
    ("changes", "out_{a} != in_{a}", None, 0.8),
    ("is-divided", "in_{a} % out_{a} == 0", None, 1.5),
    ("is-not-divided", "in_{a} % out_{a} != 0", None, 1.5),
    ("is-multiplied", "out_{a} % in_{a} == 0", None, 1.5),
    *(("is-divided-by", "in_{a} == {k} * out_{a}", k, 0.8) for k in (2, 3, 4, 8, 1.5)),
    *(("is-multiplied-by", "out_{a} == {k} * in_{a}", k, 0.8) for k in (2, 3, 4, 8, 1.5)),
)
_PLANE_TESTS = (
    ("opposite-directions", "(in_w - out_w) * (in_h - out_h) < 0", 1.0),
    ("different-ratios", "in_w * out_h != in_h * out_w", 1.5),
    ("same-ratios", "in_w * out_h == in_h * out_w", 1.5),
    ("same-pixel-count", "in_w * in_h == out_w * out_h", 1.5),
    ("square-output", "out_w == out_h", 1.0),
    ("square-input", "in_w == in_h", 1.0),
    ("oblong-input", "in_w != in_h", 1.5),
)


class Quantity(Struct, frozen=True):
    """A number that every case has. `axis` is "w", "h" or "d", or else "some" or "every"."""

    name: str
    expression: str = ""
    axis: str = ""
    cost: float = 0.0


class Clause(Struct, frozen=True):
    """A `test` of a `quantity` against `values`. It holds if its comparisons do: all of them, or any."""

    comparisons: tuple[str, ...]
    test: str
    quantity: Quantity = Quantity("")
    values: tuple[Any, ...] = ()
    joint: str = "and"
    # How much simpler clauses are preferred to it.
    cost: float = 1.0

    @property
    def condition(self) -> str:
        """The clause in the language of matrices."""
        return f" {self.joint} ".join(self.comparisons)

    @property
    def key(self) -> tuple[str, Quantity, tuple[Any, ...]]:
        """What it tests. A threshold stays the same clause as it moves."""
        return (
            self.test,
            self.quantity,
            () if self.is_threshold or self.test == "is-not-noise" else self.values,
        )

    @property
    def kind(self) -> tuple[str, Quantity]:
        """What it tests, whatever the values."""
        return self.test, self.quantity

    @property
    def is_open(self) -> bool:
        """Whether it is a threshold whose limit has yet to be found."""
        return self.is_threshold and len(self.values) == 1

    @property
    def is_threshold(self) -> bool:
        return self.test in ("is-above", "is-below")

    def holds(self, columns: Columns) -> Flags:
        combine = np.logical_and if self.joint == "and" else np.logical_or
        return reduce(combine, (evaluate(each, columns) for each in self.comparisons))

    def at(self, passes: float, fails: float) -> "Clause":
        """Return this threshold, placed between a value that passes and the nearest that fails."""
        sign = ">" if self.test == "is-above" else "<"
        comparison = f"{self.quantity.expression} {sign} {passes!r}"
        return Clause((comparison,), self.test, self.quantity, (passes, fails), cost=self.cost)


_ORDINARY = (
    *(Clause((f"in_{a} > 1",), "") for a in "whd"),
    Clause(tuple(f"in_{a} != out_{a}" for a in "whd"), "", joint="or"),
    Clause(tuple(f"content == {name!r}" for name in NONFINITE), "", joint="or"),
)


def condition_of(clauses: Sequence[Clause]) -> str:
    several = len(clauses) > 1
    return " and ".join(
        f"({each.condition})" if several and each.joint == "or" else each.condition for each in clauses
    )


def columns_of(cases: Sequence[Case]) -> dict[str, Array]:
    """Return a column for each fact of these cases."""
    rows = [case.facts() for case in cases]
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def hold(clauses: Sequence[Clause], columns: Columns) -> Flags:
    return reduce(
        np.logical_and, (each.holds(columns) for each in clauses), np.ones_like(columns["rank"], bool)
    )


class Proposal(NamedTuple):
    """A clause that every failing case meets, and how unlikely that would be by chance, in nats."""

    clause: Clause
    surprise: float


def propose(failing: Columns, passing: Columns, weights: Array, rejected: Collection[Any]) -> list[Proposal]:
    """Choose greedily the clauses that all failing cases meet and that most passing ones do not."""
    count = len(failing["rank"])
    # Few faults can show where a source has one line, or nothing changes, or a NaN is absent.
    for ordinary in _ORDINARY:
        weights = weights * ordinary.holds(passing) if ordinary.holds(failing).all() else weights
    clauses = [
        clause
        for clause in _candidates(failing, passing)
        if clause.key not in rejected and clause.kind not in rejected and clause.holds(failing).all()
    ]
    if not clauses:
        return []
    choice = _Choice(clauses, passing, weights, count)
    # A product may do half the work of each of two plain clauses, and so be taken before either.
    chosen = min((choice.greedy(thrift) for thrift in THRIFTS), key=choice.misfit)
    return [Proposal(clauses[each], count * choice.gain(each, chosen)) for each in chosen]


class _Choice:
    """Chooses among clauses, by their numbers, those that leave the fewest passing cases."""

    def __init__(self, clauses: Sequence[Clause], passing: Columns, weights: Array, failing: int) -> None:
        self._holds = np.array([each.holds(passing) for each in clauses], np.float32)
        self._costs = np.array([each.cost for each in clauses])
        self._weights, self._failing = weights.astype(np.float32), failing

    def _left(self, chosen: Sequence[int]) -> Array:
        return np.asarray(self._weights * self._holds[list(chosen)].prod(axis=0))

    def _gains(self, holds: Array, others: Sequence[int]) -> Array:
        left = self._left(others)
        kept, total = np.einsum("...n,n", holds, left), left.sum()
        return np.where(kept < MOST_KEPT * total, np.log((total + self._failing) / (kept + self._failing)), 0)

    def gain(self, one: int, chosen: Sequence[int]) -> float:
        """Return what one of the chosen clauses adds to the others, in nats for each failing case."""
        return float(self._gains(self._holds[one], [each for each in chosen if each != one]))

    def greedy(self, thrift: float) -> list[int]:
        chosen: list[int] = []
        while len(chosen) < MOST_CLAUSES and (gains := self._gains(self._holds, chosen)).any():
            chosen.append(int((gains * np.exp(-thrift * self._costs)).argmax()))
        for one in chosen[::-1]:  # a later clause may do an earlier one's work
            if not self.gain(one, chosen):
                chosen.remove(one)
        return chosen

    def misfit(self, chosen: Sequence[int]) -> float:
        return float(
            np.log(self._left(chosen).sum() + self._failing) + COST_IN_NATS * self._costs[chosen].sum()
        )


def _candidates(failing: Columns, passing: Columns) -> Iterator[Clause]:
    axes = [
        a
        for a in "whd"
        if any(side[f"{end}_{a}"].max() > 1 for side in (failing, passing) for end in ("in", "out"))
    ]
    yield Clause(("view != 'contiguous'",), "is-a-view", cost=0.5)
    yield Clause(("scaled",), "has-a-scale")
    yield Clause(("windowed",), "has-a-window")
    yield Clause(("batch > 1",), "several-images", cost=0.5)
    yield Clause(("channels > 1",), "several-channels", cost=0.7)
    for axis_test in _AXIS_TESTS:
        yield from _of_each_axis(axes, *axis_test)
    if "h" in axes:
        yield from (Clause((condition,), test, cost=cost) for test, condition, cost in _PLANE_TESTS)
    for name in (*NAMED, "rank", "channels"):
        values = tuple(np.unique(failing[name]).tolist())
        # Other images than ours have whatever it is in a kind of content that matters, unless that is a NaN.
        if set(values) <= set(NONFINITE) if name == "content" else len(values) <= 3:
            comparisons = tuple(f"{name} == {value!r}" for value in values)
            yield Clause(comparisons, "is-one-of", Quantity(name), values, "or", 2 * len(values) - 1.4)
    contents, counts = np.unique(failing["content"], return_counts=True)
    commonest = tuple(contents[np.argsort(-counts, kind="stable")][:3].tolist())
    yield Clause(("content != 'noise'",), "is-not-noise", Quantity("content"), commonest, cost=1.5)
    yield from _exact_sizes(axes, failing)
    for quantity in _lengths(axes):
        yield from _remainders(quantity, evaluate(quantity.expression, failing))
    for quantity in (*_lengths(axes), *_derived_sizes(axes)):
        yield from _ranges(quantity, failing)


def _of_each_axis(
    axes: Sequence[str], test: str, template: str, factor: float | None, cost: float
) -> Iterator[Clause]:
    """Yield the clause for each axis, for some axis, and for every axis."""
    values = (factor,) if factor else ()
    comparisons = tuple(template.format(a=axis, k=factor) for axis in axes)
    for axis, comparison in zip(axes, comparisons, strict=True):
        yield Clause((comparison,), test, Quantity("", axis=axis), values, cost=cost)
    if len(axes) > 1:
        for axis, joint in (("some", "or"), ("every", "and")):
            yield Clause(comparisons, test, Quantity("", axis=axis), values, joint, cost + 0.2)


def _exact_sizes(axes: Sequence[str], failing: Columns) -> Iterator[Clause]:
    """Yield the failing cases' one input size, their one output size, and both."""
    for test, ends in (("input-size-is", ["in"]), ("output-size-is", ["out"]), ("sizes-are", ["in", "out"])):
        sizes = tuple(tuple(int(failing[f"{end}_{a}"][0]) for a in axes) for end in ends)
        names = [f"{end}_{a}" for end in ends for a in axes]
        if len(names) > 1:
            yield Clause(tuple(f"{name} == {failing[name][0]}" for name in names), test, values=sizes, cost=2)


def _lengths(axes: Sequence[str]) -> Iterator[Quantity]:
    yield Quantity("channels", "channels")
    yield Quantity("batch", "batch")
    for a in axes:
        yield Quantity("output-length", f"out_{a}", a)
        yield Quantity("input-length", f"in_{a}", a)
    yield Quantity("output-row", "out_w * channels", cost=0.3)
    yield Quantity("input-row", "in_w * channels", cost=0.3)
    yield Quantity("planes", "batch * channels", cost=0.3)


def _derived_sizes(axes: Sequence[str]) -> Iterator[Quantity]:
    templates = {
        "reduction": "in_{a} / out_{a}",
        "enlargement": "out_{a} / in_{a}",
        "length-product": "in_{a} * out_{a}",
    }
    for name, template in templates.items():
        yield from (Quantity(name, template.format(a=a), a, 0.3) for a in axes)
    if len(axes) < 2:
        return
    for name, template in (templates | {"input": "in_{a}", "output": "out_{a}"}).items():
        listed = ", ".join(template.format(a=a) for a in axes)
        yield Quantity(f"largest-{name}", f"max({listed})", cost=0.4)
        if name not in templates:
            yield Quantity(f"smallest-{name}", f"min({listed})", cost=0.6)
    for name, end in (("output", "out"), ("input", "in")):
        pixels = " * ".join(f"{end}_{a}" for a in axes)
        yield Quantity(f"{name}-pixels", pixels, cost=0.4)
        yield Quantity(f"{name}-values", f"{pixels} * channels * batch", cost=0.5)
    if "h" in axes:
        yield Quantity("width-first-pixels", "out_w * in_h", cost=0.8)
        yield Quantity("height-first-pixels", "in_w * out_h", cost=0.8)
        yield Quantity("block", "in_w * in_h / (out_w * out_h)", cost=0.8)


def _ranges(quantity: Quantity, failing: Columns) -> Iterator[Clause]:
    """Yield the tightest thresholds around the failing values. Where they really lie is found later."""
    values = evaluate(quantity.expression, failing)
    low, high, expression = values.min().item(), values.max().item(), quantity.expression
    is_ratio = values.dtype.kind == "f"
    # One product says no more than its factors do, unless they differ from case to case.
    parts = [column for name, column in failing.items() if name in expression]
    if low == high and not is_ratio and (len(parts) == 1 or any(np.ptp(each) for each in parts)):
        yield Clause((f"{expression} == {low}",), "equals", quantity, (low,), cost=2.5 + 4 * quantity.cost)
    if not is_ratio or low > 1:
        yield Clause((f"{expression} >= {low!r}",), "is-above", quantity, (low,), cost=2 + quantity.cost)
    if not is_ratio or low > 1:
        yield Clause((f"{expression} <= {high!r}",), "is-below", quantity, (high,), cost=2.5 + quantity.cost)


def _remainders(quantity: Quantity, values: Array) -> Iterator[Clause]:
    distinct, cost = np.unique(values), 1.2 + quantity.cost
    for modulus in _MODULI:
        found = np.unique(distinct % modulus).tolist()
        remainder = f"{quantity.expression} % {modulus}"
        if found[0]:
            yield Clause((f"{remainder} != 0",), "is-no-multiple", quantity, (modulus,), cost=cost)
        # Remainders mean something only if different values have them.
        is_run = 2 < len(found) < modulus - 1 and found[-1] - found[0] == len(found) - 1
        if len(distinct) >= 2 * len(found) and len(found) <= (15 if is_run else min(modulus // 2, 8)):
            comparisons = tuple(f"{remainder} == {each}" for each in found)
            yield Clause(
                comparisons,
                "has-remainder",
                quantity,
                (modulus, *found),
                "or",
                cost * (2 if is_run else len(found)),
            )
