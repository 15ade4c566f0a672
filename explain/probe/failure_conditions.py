"""What failing cases share and passing ones lack, as a condition and in words."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...conformance.cases.case import AXIS_WORDS, Case

Flags = NDArray[np.bool_]
MOST_CLAUSES = 3
_AXES = {letter.lower(): word for letter, word in AXIS_WORDS.items()}
_CATEGORIES = {
    "dtype": "dtype",
    "layout": "layout",
    "environment": "environment",
    "view": "view",
    "content": "input",
    "form": "form",
}
_MODULI = (2, 4, 8, 16, 32, 64)


class Clause(NamedTuple):
    """`cost` is how much simpler clauses are preferred to it."""

    condition: str
    words: str
    holds: Flags
    cost: float = 1.0


class Rule(NamedTuple):
    """Every failing case meets all the clauses, and so do `passing` passing ones."""

    clauses: tuple[Clause, ...]
    failing: int
    passing: int

    @property
    def condition(self) -> str:
        several = len(self.clauses) > 1
        return " and ".join(
            f"({c.condition})" if several and " or " in c.condition else c.condition for c in self.clauses
        )

    @property
    def words(self) -> str:
        return ", and ".join(clause.words for clause in self.clauses)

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
        """Greedily, the clauses that all failing cases meet and that most passing ones do not."""
        candidates = [clause for clause in self._fixed if clause.holds[failing].all()]
        candidates += self._fitted_clauses(failing)
        chosen: list[Clause] = []
        count = int(failing.sum())
        while len(chosen) < MOST_CLAUSES and candidates and (left := int(passing.sum())):
            # The surprise, in nats, that so many failures would all meet a clause by chance.
            def surprise(clause: Clause, left: int = left, among: Flags = passing) -> float:
                kept = np.count_nonzero(clause.holds & among)
                return float(count * np.log((left + count) / (kept + count))) if kept < 0.85 * left else 0.0

            best = max(
                candidates, key=lambda clause: surprise(clause) / (1 + 0.08 * clause.cost) - 2 * clause.cost
            )
            if surprise(best) < max(4 + 2 * best.cost, 0.1 * count):
                break
            chosen.append(best)
            passing = passing & best.holds
        return Rule(tuple(chosen), count, int(passing.sum()))

    def split(self, failing: Flags, passing: Flags) -> list[Flags]:
        """Two groups, where each has a far sharper rule than both together."""
        whole = self.shared(failing, passing)
        if whole.precision > 0.6:
            return [failing]
        total = int(failing.sum())
        for clause in sorted(
            self._fixed,
            key=lambda c: np.count_nonzero(c.holds & passing) / (1 + np.count_nonzero(c.holds & failing)),
        )[:8]:
            inside, outside = failing & clause.holds, failing & ~clause.holds
            if min(inside.sum(), outside.sum()) < max(5, total // 50):
                continue
            rules = [self.shared(part, passing) for part in (inside, outside)]
            if all(rule.precision > 0.75 for rule in rules):
                return [inside, outside]
        return [failing]

    def _holds(self, condition: str) -> Any:
        return eval(condition, {"__builtins__": {}, "max": lambda *a: np.max(a, axis=0)}, self._facts)

    def _per_axis(self, template: str, words: str, cost: float) -> Iterator[Clause]:
        """The clause for each axis, for some axis, and for every axis."""
        each = [(template.format(a=a), self._holds(template.format(a=a))) for a in self._axes]
        for a, (condition, holds) in zip(self._axes, each, strict=True):
            yield Clause(condition, words.format(axis=f"the {_AXES[a]}"), holds, cost)
        if len(each) > 1:
            conditions, flags = zip(*each, strict=True)
            yield Clause(
                " or ".join(conditions), words.format(axis="some axis"), np.any(flags, axis=0), cost + 0.2
            )
            yield Clause(
                " and ".join(conditions), words.format(axis="every axis"), np.all(flags, axis=0), cost + 0.2
            )

    def _fixed_clauses(self) -> Iterator[Clause]:
        def clause(condition: str, words: str, cost: float = 1.0) -> Clause:
            return Clause(condition, words, self._holds(condition), cost)

        yield Clause("not contiguous", "the input is not contiguous", ~self._facts["contiguous"], 0.5)
        yield clause("scaled", "a scale is given")
        yield clause("batch > 1", "the batch has several images", 0.5)
        yield clause("channels > 1", "there are several channels", 0.5)
        for name in ("dtype", "layout", "environment", "view", "rank", "channels"):
            for value in np.unique(self._facts[name]).tolist()[:8]:
                yield clause(f"{name} == {value!r}", f"{name} is {value}", 0.6)
        for template, words, cost in (
            ("out_{a} == 1", "{axis} of the output is 1", 0.5),
            ("in_{a} == 1", "{axis} of the input is 1", 0.5),
            ("out_{a} < in_{a}", "{axis} shrinks", 0.6),
            ("out_{a} > in_{a}", "{axis} grows", 0.6),
            ("out_{a} == in_{a}", "{axis} is unchanged", 0.6),
            ("out_{a} != in_{a}", "{axis} changes", 0.8),
            ("in_{a} % out_{a} == 0", "{axis} is divided by a whole number", 1.5),
            ("out_{a} % in_{a} == 0", "{axis} is multiplied by a whole number", 1.5),
            *(
                (f"in_{{a}} == {k} * out_{{a}}", f"{{axis}} is divided by exactly {k}", 0.8)
                for k in (2, 3, 4, 8)
            ),
            *(
                (f"out_{{a}} == {k} * in_{{a}}", f"{{axis}} is multiplied by exactly {k}", 0.8)
                for k in (2, 3, 4)
            ),
        ):
            yield from self._per_axis(template, words, cost)
        if "h" in self._axes:
            yield clause("(in_w - out_w) * (in_h - out_h) < 0", "one axis grows while the other shrinks")
            yield clause("in_w * out_h != in_h * out_w", "the two axes have different ratios", 1.5)
            yield clause("out_w == out_h", "the output is square")
            yield clause("in_w == in_h", "the input is square")
            yield clause("in_w != in_h", "the input is not square", 1.5)

    def _fitted_clauses(self, failing: Flags) -> Iterator[Clause]:
        """The tightest sets, ranges and remainders around the failing cases."""
        for name, noun in _CATEGORIES.items():
            if len(values := np.unique(self._facts[name][failing]).tolist()) <= 3:
                condition = f"{name} == {values[0]!r}" if len(values) == 1 else f"{name} in {tuple(values)!r}"
                yield Clause(
                    condition,
                    f"the {noun} is {' or '.join(values)}",
                    np.isin(self._facts[name], values),
                    2 + len(values),
                )
        lengths = {"channels": "the channel count", "batch": "the batch size"}
        for a in self._axes:
            lengths |= {f"in_{a}": f"the input {_AXES[a]}", f"out_{a}": f"the output {_AXES[a]}"}
        lengths |= {
            "out_w * channels": "the output row's length in values",
            "in_w * channels": "the input row's length in values",
        }
        for name, noun in lengths.items():
            yield from self._remainders(name, noun, failing)
        sizes = dict(lengths)
        for a in self._axes:
            sizes |= {
                f"in_{a} / out_{a}": f"the {_AXES[a]}'s reduction",
                f"out_{a} / in_{a}": f"the {_AXES[a]}'s enlargement",
            }
            sizes[f"in_{a} * out_{a}"] = f"the product of the two {_AXES[a]}s"
        if len(self._axes) > 1:
            for template, noun in (
                ("in_{0}", "input axis"),
                ("out_{0}", "output axis"),
                ("in_{0} / out_{0}", "reduction"),
                ("out_{0} / in_{0}", "enlargement"),
            ):
                sizes[f"max({', '.join(map(template.format, self._axes))})"] = f"the largest {noun}"
            sizes |= {"out_w * out_h": "the output's pixel count", "in_w * in_h": "the input's pixel count"}
        for name, noun in sizes.items():
            values = self._holds(name)
            low, high = values[failing].min(), values[failing].max()
            if "/" in name:
                low = np.floor(low * 100) / 100
            elif low == high:
                yield Clause(f"{name} == {low}", f"{noun} is {low:,}", values == low, 1.5)
            if "/" not in name:
                yield Clause(f"{name} <= {high}", f"{noun} is at most {high:,}", values <= high, 2.5)
            yield Clause(
                f"{name} >= {low}", f"{noun} is at least {low:,}", values >= low, 2.0 + 0.5 * ("*" in name)
            )

    def _remainders(self, name: str, noun: str, failing: Flags) -> Iterator[Clause]:
        for modulus in _MODULI:
            remainders = self._holds(name) % modulus
            seen, cost = np.unique(remainders[failing]), 1.2 + 0.1 * ("*" in name)
            if len(seen) == 1:
                words = (
                    f"is a multiple of {modulus}"
                    if not seen[0]
                    else f"is {seen[0]} more than a multiple of {modulus}"
                )
                yield Clause(
                    f"{name} % {modulus} == {seen[0]}", f"{noun} {words}", remainders == seen[0], cost
                )
            elif seen[0]:
                yield Clause(
                    f"{name} % {modulus} != 0",
                    f"{noun} is not a multiple of {modulus}",
                    remainders != 0,
                    cost,
                )
