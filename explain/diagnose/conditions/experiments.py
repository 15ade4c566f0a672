"""Testing a condition with new cases on both sides of it, and closing in on its boundary."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from math import log
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from ....conformance.cases.case import Case
from ....conformance.cases.conditions import evaluate
from ....conformance.judge.sample import Array
from ...probe.statements import Statement
from ..choosing import LARGEST_PROBE, plainness, spread
from ..trials import Trials
from .clauses import Clause, Proposal, columns_of, condition_of, hold, propose
from .moves import NAMED, Knob, knobs_of, neighbours

MOST_ROUNDS = 24
MOST_PASSING_CASES = 2500
# A new case differs from a failing one in one thing, so it tells as much as so many of the run's.
TRIAL_WEIGHT = 10
BASES, TRIALS_OUTSIDE, TRIALS_INSIDE = 4, 32, 24
# The odds against a clause passing its tests by chance, in nats.
LEAST_EVIDENCE = 4
# So many cases must fail before a threshold that is not sharp is worth a mention.
LEAST_GRADUAL = 10
# At most this share of a run's cases are degenerate.
DEGENERATE = 0.15
# With large cases, a boundary is found only to within this share.
COARSE = 0.02
# So far is a length moved on, to keep a remainder or a ratio that another clause asks for.
MOST_NUDGES = 16


class RunCases:
    """The cases of a run that passed, against which failures are contrasted."""

    def __init__(self, passing: Sequence[Case], count: int) -> None:
        """`count` is the number of all its cases."""
        self.passing, self.count = passing, count

    @cached_property
    def columns(self) -> dict[str, Array]:
        return columns_of(self.passing)

    @cached_property
    def sampled(self) -> dict[str, Array]:
        """Some of them, among which are the largest, since few are large."""
        sizes = np.array([case.values for case in self.passing])
        rows = np.union1d(
            spread(range(len(sizes)), MOST_PASSING_CASES), np.flatnonzero(sizes > LARGEST_PROBE)
        )
        return {name: column[rows.astype(int)] for name, column in self.columns.items()}

    @cached_property
    def names(self) -> dict[str, Sequence[Any]]:
        """The commonest values of each field that has names."""
        counts = {field: Counter(getattr(case, field) for case in self.passing) for field in NAMED}
        names: dict[str, Sequence[Any]] = {
            field: [name for name, _ in each.most_common(6)] for field, each in counts.items()
        }
        return names | {"content": ["noise", "binary", "wide"], "form": [""]}


class Rule(NamedTuple):
    """Every failing case meets these clauses. So many new cases that miss one of them have passed."""

    clauses: tuple[Clause, ...] = ()
    passed_outside: int = 0
    # False if the cases near one of its limits pass and fail by turns.
    is_sharp: bool = True


def statement_of(rule: Rule, failing: int, run: RunCases) -> list[Statement]:
    """State a rule, if it has any clause, with how many of the run's cases meet it."""
    rule = rule._replace(clauses=tuple(each for each in rule.clauses if not _is_trivial(each, run)))
    if not rule.clauses:
        return []
    passing = int(hold(rule.clauses, run.columns).sum()) if run.passing else 0
    facts = {**rule._asdict(), "failing": failing, "passing": passing}
    return [
        Statement(
            f"when:{condition_of(rule.clauses)}", "condition" if rule.passed_outside else "in-common", facts
        )
    ]


def _is_trivial(clause: Clause, run: RunCases) -> bool:
    """Whether it leaves out only degenerate cases, such as a single pixel, in which no fault shows."""
    if clause.test not in ("is-above", "changes") or not run.passing:
        return False
    return bool((~clause.holds(run.columns)).sum() < DEGENERATE * run.count)


def in_common(failing: Sequence[Case], run: RunCases) -> Rule:
    """Return what the failing cases strikingly share, where no new case can be tried."""
    if len(failing) < 3 or not run.passing:
        return Rule()
    proposals = propose(columns_of(failing), run.sampled, np.ones(len(run.sampled["rank"])), ())
    return Rule(
        tuple(
            clause for clause, surprise in proposals if surprise > 4 * (1 + clause.cost) and clause.cost < 2
        )
    )


def tested_rule(trials: Trials, run: RunCases) -> Rule:
    """Propose clauses and test them, until the tests no longer change the proposal."""
    return _Search(trials, run).rule()


class _Search:
    def __init__(self, trials: Trials, run: RunCases) -> None:
        self._trials, self._run, self._spec = trials, run, trials.prober.profile.spec
        self._first_failing = len(trials.failing)
        self._run_failing = columns_of(trials.failing)
        self._rejected: set[Any] = set()
        # For each threshold that has been closed in on, the last value that passes.
        self._limits: dict[Any, float] = {}
        self._neighbours: dict[Case, tuple[list[Case], dict[str, Array]]] = {}
        self._passed_outside: dict[Any, set[Case]] = {}

    def rule(self) -> Rule:
        proven: list[Clause] = []
        for _ in range(MOST_ROUNDS):
            proposals = self._proposals()
            clauses = [each.clause for each in proposals]
            if not clauses:
                proven = []
                break
            if self._close_in_on_one(clauses):
                continue
            tried = len(self._trials.passing) + len(self._trials.failing)
            if any(self._is_refuted(clause, clauses) for clause in clauses):
                continue
            rates = self._failure_rates(clauses)
            weak = [each.clause for each in proposals if not self._is_proven(each, clauses, rates)]
            proven = [each for each in clauses if each not in weak]
            if tried == len(self._trials.passing) + len(self._trials.failing):
                if not weak or not self._trials.prober.budget.affords(self._bases()[-1].values, 8):
                    break
                self._rejected.add(weak[-1].key)
        failing = self._failing()
        kept = [self._placed(each, failing) for each in proven if each.holds(failing).all()]
        kept = [_without_gap(each, kept) for each in kept]
        if not any(plainness(case) == 0 and min(case.source) > 1 for case in self._trials.failing):
            # Where noise never shows a fault, the lengths decide only how likely other content is to do so.
            is_of_content = any(clause.quantity.name == "content" for clause in kept)
            kept = [each for each in kept if not is_of_content or each.quantity.name in (*NAMED, "channels")]
        rule = Rule(tuple(kept), len(set().union(*(self._passed_outside[each.key] for each in kept))))
        return self._gradual(rule, failing) or rule

    def _gradual(self, rule: Rule, failing: dict[str, Array]) -> Rule | None:
        """Return a threshold that is not sharp, if it parts the cases far better than the proven rule."""
        if not self._run.passing or len(self._trials.failing) < LEAST_GRADUAL:
            return None
        known = self._run.sampled
        proposals = propose(failing, known, np.ones(len(known["rank"])), ())
        if not proposals or not (clause := proposals[0].clause).is_threshold:
            return None
        proven, inside = (int(hold(each, self._run.columns).sum()) for each in (rule.clauses, [clause]))
        outside = sum(not clause.holds(case.facts()) for case in self._trials.passing)
        is_better = inside < min(proven / 4, 3 * self._first_failing)
        return Rule((clause,), outside, is_sharp=False) if is_better and outside else None

    def _failing(self) -> dict[str, Array]:
        return _joined(self._run_failing, self._trials.failing[self._first_failing :])

    def _proposals(self) -> list[Proposal]:
        known = self._run.sampled if self._run.passing else {}
        new, failing = self._trials.passing, self._failing()
        if not known and not new:
            return []
        passing = _joined(known, new)
        weights = np.ones(len(passing["rank"]))
        weights[len(weights) - len(new) :] = TRIAL_WEIGHT
        found = propose(failing, passing, weights, self._rejected)
        return [each._replace(clause=self._placed(each.clause, failing)) for each in found]

    def _placed(self, clause: Clause, failing: dict[str, Array]) -> Clause:
        """Put a threshold at its limit, if one has been found and no failing case lies beyond it."""
        if clause.key not in self._limits:
            return clause
        values = evaluate(clause.quantity.expression, failing)
        placed = clause.at(
            self._limits[clause.key], (values.min() if clause.test == "is-above" else values.max()).item()
        )
        return placed if placed.holds(failing).all() else clause

    def _bases(self) -> list[Case]:
        """Choose a few cheap failing cases that are unlike each other."""
        failing = sorted(self._trials.failing[: self._first_failing], key=lambda case: case.values)
        least = min(self._trials.failing, key=lambda case: case.values)
        cheap = [case for case in failing if case.values <= max(LARGEST_PROBE // 4, 2 * least.values)]
        noisy = [case for case in cheap if case.content == "noise"]
        by_content = list({case.content: case for case in cheap}.values())
        chosen = [*spread(noisy[::-1], BASES)[::-1], *by_content[::-1]]
        return list(dict.fromkeys([*list(dict.fromkeys(chosen))[:BASES], least]))

    def _around(self, base: Case, wanted: Callable[[dict[str, Array]], Array]) -> list[Case]:
        if base not in self._neighbours:
            most = max(LARGEST_PROBE, 2.1 * base.values)
            prober, names = self._trials.prober, self._run.names
            if prober.keeps_environment:
                names = names | {"environment": []}
            cases = [
                each
                for each in neighbours(base, self._spec, names)
                if each.values <= most and prober.takes(each)
            ]
            self._neighbours[base] = cases, columns_of(cases or [base])
        cases, columns = self._neighbours[base]
        return [case for case, is_wanted in zip(cases, wanted(columns), strict=False) if is_wanted]

    def _some(self, groups: Sequence[Sequence[Case]], count: int) -> list[Case]:
        """Take cases from each group in turn, as many as a fifth of the budget pays for."""
        groups = [[*each[: count // 4], *spread(each[count // 4 :], count // 2)] for each in groups]
        ranked = [each[rank] for rank in range(count) for each in groups if rank < len(each)]
        budget = self._trials.prober.budget
        chosen: list[Case] = []
        for case in list(dict.fromkeys(ranked))[:count]:
            if self._trials.has_tried(case) or budget.affords(
                case.values, 2 * (len(chosen) > 3) * 5 * len(chosen)
            ):
                chosen.append(case)
        return chosen

    def _is_refuted(self, clause: Clause, clauses: Sequence[Clause]) -> bool:
        """Try cases that are like failing ones, but miss this one clause. Return whether any fails."""
        others = [each for each in clauses if each is not clause]

        def is_outside(columns: dict[str, Array]) -> Array:
            return hold(others, columns) & ~clause.holds(columns)

        groups = [self._around(base, is_outside) for base in self._bases()]
        if clause.is_threshold:
            beside = [outside for _, outside in self._crossings(clause, others)]
            groups = [beside, *(each[:2] for each in groups)]
            if beside:  # the boundary must stay where it is when something else changes
                expression = clause.quantity.expression
                level = evaluate(expression, beside[0].facts())
                along = self._around(
                    beside[0], lambda at: is_outside(at) & (evaluate(expression, at) == level)
                )
                groups.append(along[::-1])
        elif sum(map(len, groups)) < TRIALS_OUTSIDE // 4:
            more = [
                case
                for case in self._trials.failing
                if case.values <= max(each.values for each in self._bases())
            ]
            groups += [self._around(case, is_outside) for case in spread(more, TRIALS_OUTSIDE // 4)]
        if not any(groups):  # the other clauses cannot be kept
            groups = [self._around(base, lambda columns: ~clause.holds(columns)) for base in self._bases()]
        passed = self._passed_outside[clause.key] = set()
        least = min(case.values for case in self._trials.failing)
        if (
            least > LARGEST_PROBE
        ):  # few can be paid for, so those of earlier steps count if they are about as large
            passed |= {
                case for case in self._trials.passing if case.values > least / 3 and is_outside(case.facts())
            }
        for case in self._some(groups, TRIALS_OUTSIDE):
            verdict = self._trials.fails(case)
            if verdict:
                return True
            if verdict is False:
                passed.add(case)
        return False

    def _failure_rates(self, clauses: Sequence[Clause]) -> dict[Case, float]:
        """Measure for each base how often a change leaves it failing, if the change keeps every clause."""
        groups = {base: self._around(base, lambda columns: hold(clauses, columns)) for base in self._bases()}
        verdicts = {
            case: self._trials.fails(case) for case in self._some(list(groups.values()), TRIALS_INSIDE)
        }
        tried = {
            base: [verdicts[case] for case in group if case in verdicts and self._trials.has_tried(case)]
            for base, group in groups.items()
        }
        # Until then, the run's own cases say what to expect.
        others = int(hold(clauses, self._run.columns).sum()) if self._run.passing else 0
        prior = min(self._first_failing / (self._first_failing + others + 0.2), 0.9)
        return {base: (each.count(True) + prior) / (len(each) + 1) for base, each in tried.items()}

    def _is_proven(self, proposal: Proposal, clauses: Sequence[Clause], rates: dict[Case, float]) -> bool:
        clause, passed = proposal.clause, self._passed_outside[proposal.clause.key]
        if len(self._trials.failing) < 2 or not passed:
            return False
        if clause.is_threshold:
            # An error that only grows with a length comes and goes about any threshold.
            inside = [
                each for each, _ in self._crossings(clause, [each for each in clauses if each is not clause])
            ]
            verdicts = [self._trials.fails(case) for case in self._some([inside], TRIALS_INSIDE)]
            if 2 * verdicts.count(False) > verdicts.count(True):
                return False
        in_the_run = proposal.surprise / 8 if clause.cost < 1.6 else 0
        # A case that passes tells as much as its base's other neighbours would lead one to expect a failure.
        usual = median(rates.values())
        by_case = {case: rate for base, rate in rates.items() for case in self._neighbours[base][0]}
        in_trials = -sum(log(1 - by_case.get(case, usual)) for case in passed)
        return in_the_run + in_trials >= LEAST_EVIDENCE + clause.cost

    def _close_in_on_one(self, clauses: Sequence[Clause]) -> bool:
        """Find the limit of the first threshold that has none, and return whether there was one."""
        for clause in clauses:
            if clause.is_threshold and len(clause.values) == 1:
                limit = self._limit_of(clause, [each for each in clauses if each is not clause])
                if limit is None:
                    self._rejected.add(clause.key)
                else:
                    self._limits[clause.key] = limit
                return True
        return False

    def _limit_of(self, clause: Clause, others: Sequence[Clause]) -> float | None:
        """Turn a knob from the outermost failing case until it passes, and then halve the gap."""
        sign = 1 if clause.test == "is-above" else -1
        values = sign * evaluate(clause.quantity.expression, self._failing())
        base = min(
            (self._trials.failing[row] for row in np.flatnonzero(values == values.min())),
            key=lambda case: case.values,
        )
        ways = [
            (kept, knob, outside)
            for kept in (others, [])
            for knob in knobs_of(base)
            if (outside := self._crossing(base, knob, clause, kept))
        ]
        if not ways:
            return None
        kept, knob, first = ways[0]
        fails, passes, passing = knob.of(base), None, None
        direction = 1 if knob.of(first) > fails else -1
        target = knob.of(first)
        while passes is None or abs(passes - fails) > max(1, COARSE * fails * (base.values > LARGEST_PROBE)):
            case = self._nudged(base, knob, target, direction, kept)
            if (
                not case
                or knob.of(case) in (fails, passes)
                or (passes and (knob.of(case) - passes) * direction > 0)
            ):
                break
            verdict = self._trials.fails(case) if case.values <= 4 * base.values + 1000 else None
            if verdict is None:
                break
            if verdict:
                fails = knob.of(case)
            else:
                passes, passing = knob.of(case), case
            target = (fails + passes) // 2 if passes else fails * 2 if direction > 0 else fails // 2
        return evaluate(clause.quantity.expression, passing.facts()).item() if passing else None

    def _crossings(self, clause: Clause, others: Sequence[Clause]) -> list[tuple[Case, Case]]:
        """Move each base by each knob to just inside a threshold, and to just outside it."""
        sign = ">=" if clause.test == "is-above" else "<="
        inner = Clause((f"{clause.quantity.expression} {sign} {clause.values[-1]!r}",), "")
        pairs = []
        for base in self._bases():
            for knob in knobs_of(base):
                outside, beside = (self._crossing(base, knob, each, others) for each in (clause, inner))
                if outside and beside:
                    back = 1 if knob.of(beside) < knob.of(base) else -1
                    inside = self._nudged(base, knob, knob.of(beside) + back, back, [inner, *others])
                    pairs.append((inside or base, outside))
        return pairs

    def _crossing(self, base: Case, knob: Knob, clause: Clause, others: Sequence[Clause]) -> Case | None:
        """Return the nearest case along a knob that misses a threshold and keeps the others."""

        def is_outside(value: int) -> bool:
            case = knob.turned(base, value, self._spec)
            return case is not None and not clause.holds(case.facts())

        inside = knob.of(base)
        outside = next((each for each in (1, inside // 2, inside * 2, inside * 64) if is_outside(each)), None)
        if outside is None:
            return None
        while abs(outside - inside) > 1:
            middle = (inside + outside) // 2
            inside, outside = (inside, middle) if is_outside(middle) else (middle, outside)
        case = self._nudged(base, knob, outside, outside - inside, others)
        is_usable = (
            case and case.values <= max(LARGEST_PROBE, 2.1 * base.values) and not clause.holds(case.facts())
        )
        return case if is_usable else None

    def _nudged(
        self, base: Case, knob: Knob, value: int, direction: int, kept: Sequence[Clause]
    ) -> Case | None:
        """Return the first case from this value on that the backend takes and that keeps these clauses."""
        cases = (knob.turned(base, value + direction * step, self._spec) for step in range(MOST_NUDGES))
        return next(
            (each for each in cases if each and self._trials.prober.takes(each) and hold(kept, each.facts())),
            None,
        )


def _without_gap(clause: Clause, clauses: Sequence[Clause]) -> Clause:
    """Move a threshold up to its first failing value, if a clause on remainders leaves out those between."""
    if clause.test != "is-above" or clause.values[1] - clause.values[0] != 2:
        return clause
    between = clause.values[0] + 1
    moduli = [
        each.values[0]
        for each in clauses
        if (each.test, each.quantity) == ("is-no-multiple", clause.quantity)
    ]
    return clause.at(between, between + 1) if any(between % each == 0 for each in moduli) else clause


def _joined(columns: dict[str, Array], cases: Sequence[Case]) -> dict[str, Array]:
    if not cases:
        return columns
    return {
        name: np.concatenate([columns[name], new]) if columns else new
        for name, new in columns_of(cases).items()
    }
