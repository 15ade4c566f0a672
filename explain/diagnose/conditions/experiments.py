"""Testing a condition with new cases on both sides of it, and closing in on its boundary."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from math import log
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from ....conformance.cases.case import Case
from ....conformance.cases.conditions import evaluate
from ....conformance.judge.sample import Array, Flags
from ...probe.prober import Sample
from ...probe.statements import Statement
from ..choosing import LARGEST_PROBE, affordable, plainness, spread
from ..trials import Trials
from .clauses import Clause, Columns, Proposal, columns_of, condition_of, hold, propose
from .drawing import Draws, Wanted, is_drawn
from .moves import NAMED, Knob, knobs_of, leaps, neighbours, renamed

MOST_ROUNDS = 24
MOST_PASSING_CASES = 2500
# A new case differs from a failing one in one thing, so it tells as much as so many of the run's.
TRIAL_WEIGHT = 10
BASES, TRIALS_OUTSIDE, TRIALS_INSIDE = 4, 24, 16
# So many random cases try to refute each clause, of which some are larger. So many more meet every clause.
DRAWN_OUTSIDE, DRAWN_LARGER, DRAWN_INSIDE = 64, 4, 32
# A clause that keeps retreating only follows the cases tried. Its kind is given up after so many refutations.
MOST_REFUTATIONS = 2
MOST_DRAWN_VALUES = 4_000_000
# At a limit where errors are below so many bounds, and elsewhere are above so many, they have only faded.
FAINT, PLAIN = 2, 4
# The odds against a clause passing its tests by chance, in nats.
LEAST_EVIDENCE = 4
# So many cases must fail before a threshold that is not sharp is worth a mention.
LEAST_GRADUAL = 10
# At most this share of a run's cases are degenerate.
DEGENERATE = 0.15
# With large cases, a boundary is found only to within this share.
COARSE = 0.02
# A gap of more than this share between a pass and a failure is worth narrowing with other knobs.
WIDE_GAP = 0.2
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
    def largest(self) -> int:
        """No larger case is drawn, since the function may be slow."""
        return max((case.values for case in self.passing), default=0)

    @cached_property
    def names(self) -> dict[str, Sequence[Any]]:
        return names_in(self.passing)


def names_in(cases: Sequence[Case]) -> dict[str, Sequence[Any]]:
    """Return the commonest values of each field that has names."""
    counts = {field: Counter(getattr(case, field) for case in cases) for field in NAMED}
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
    # The new cases that meet every clause.
    failed_inside: int = 0
    passed_inside: int = 0


def statement_of(rule: Rule, failing: int, run: RunCases) -> list[Statement]:
    """State a rule, if it has any clause, with how many of the run's cases meet it."""
    rule = rule._replace(clauses=tuple(each for each in rule.clauses if not _is_trivial(each, run)))
    if not rule.clauses:
        return []
    passing = int(hold(rule.clauses, run.columns).sum()) if run.passing else 0
    facts = {"clauses": rule.clauses, "passed_outside": rule.passed_outside, "is_sharp": rule.is_sharp}
    facts |= {"failing": failing + rule.failed_inside, "passing": passing + rule.passed_inside}
    return [
        Statement(
            f"when:{condition_of(rule.clauses)}", "condition" if rule.passed_outside else "in-common", facts
        )
    ]


def _is_trivial(clause: Clause, run: RunCases) -> bool:
    """Whether it leaves out only degenerate cases, such as a single pixel, in which no fault shows."""
    is_of_any_axis = clause.test == "changes" and clause.quantity.axis == "some"
    if not (clause.test == "is-above" or is_of_any_axis) or not run.passing:
        return False
    return bool((~clause.holds(run.columns)).sum() < DEGENERATE * run.count)


def striking_clauses(failing: Sequence[Case], run: RunCases) -> list[Clause]:
    """Return the clauses that the failing cases share, and would hardly share by chance."""
    if len(failing) < 3 or not run.passing:
        return []
    proposals = propose(columns_of(failing), run.sampled, np.ones(len(run.sampled["rank"])), ())
    return [clause for clause, surprise in proposals if surprise > 4 * (1 + clause.cost)]


def in_common(failing: Sequence[Case], run: RunCases) -> Rule:
    """Return what the failing cases share, where no new case can be tried. A threshold would be a guess."""
    return Rule(tuple(clause for clause in striking_clauses(failing, run) if clause.cost < 2))


def tested_rule(trials: Trials, run: RunCases, has_fault: Callable[[Sample], bool] | None) -> Rule:
    """Propose clauses and test them, until the tests no longer change the proposal.

    Where a model is known, it can tell that an output `has_fault` though it passes.
    """
    least = min(trials.failing, key=lambda case: case.values)
    if (
        least.values > LARGEST_PROBE // 4
    ):  # few random cases are this large, and the failing ones are all alike
        with trials.prober.budget.share(0.35):
            trials.try_all(leaps(least, trials.prober.profile.spec))
    return _Search(trials, run, has_fault).rule()


class _Search:
    def __init__(self, trials: Trials, run: RunCases, has_fault: Callable[[Sample], bool] | None) -> None:
        self._has_fault = has_fault
        self._trials, self._run, self._spec = trials, run, trials.prober.profile.spec
        self._first_failing = len(trials.failing)
        self._run_failing = columns_of(trials.failing)
        self._names = dict(run.names)
        if trials.prober.keeps_environment:
            self._names["environment"] = []
        self._rejected: set[Any] = set()
        # For each threshold that has been closed in on, the last value that passes.
        self._limits: dict[Any, float] = {}
        # The thresholds beyond which no pass was found.
        self._unlimited: set[Any] = set()
        self._refutations: Counter[Any] = Counter()
        self._neighbours: dict[Case, tuple[list[Case], dict[str, Array]]] = {}
        self._passed_outside: dict[Any, set[Case]] = {}
        self._draws = Draws(trials.prober, self._bases(), run.names, seed=0)
        # How many random cases that miss a clause have passed, unless the budget left too few of them.
        self._drawn_outside: dict[Any, int | None] = {}
        self._drawn_failure_rate = 0.0

    def rule(self) -> Rule:
        proven: list[Clause] = []
        clauses: list[Clause] = []
        for _ in range(MOST_ROUNDS):
            self._note_refuted(clauses)
            proposals = self._proposals()
            clauses = [each.clause for each in proposals]
            if not clauses:
                proven = []
                break
            if self._is_refuted_by_draws(clauses) or self._close_in_on_one(clauses):
                continue
            tried = len(self._trials.passing) + len(self._trials.failing)
            if any(self._is_refuted(clause, clauses) for clause in clauses):
                continue
            inside = self._trials.try_all(self._draws.small(partial(hold, clauses), DRAWN_INSIDE))
            self._drawn_failure_rate = inside.count(True) / (len(inside) + 2)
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
        kept = [each for each in kept if not self._only_hides(each, kept)]
        rule = self._with_counts(kept)
        return self._gradual(rule, failing) or rule

    def _with_counts(self, clauses: Sequence[Clause], is_sharp: bool = True) -> Rule:
        new = self._trials.passing
        inside = int(hold(clauses, columns_of(new)).sum()) if new else 0
        failed = len(self._trials.failing) - self._trials.given
        return Rule(tuple(clauses), len(new) - inside, is_sharp, failed, inside)

    def _only_hides(self, clause: Clause, clauses: Sequence[Clause]) -> bool:
        """Whether cases that miss this clause have the fault too, but within bounds."""
        if not self._has_fault or not (new := self._trials.passing):
            return False
        misses = _misses([clause], [each for each in clauses if each is not clause], columns_of(new))
        outside = [case for case, missed in zip(new, misses, strict=True) if missed and not plainness(case)]
        return any(map(self._has_fault, self._trials.prober.samples(affordable(outside, TRIALS_INSIDE))))

    def _note_refuted(self, clauses: Sequence[Clause]) -> None:
        failing = self._failing()
        for clause in clauses:
            if not clause.is_open and not clause.holds(failing).all():
                self._refutations[clause.kind] += 1
                if self._refutations[clause.kind] >= MOST_REFUTATIONS:
                    self._rejected.add(clause.kind)

    def _gradual(self, rule: Rule, failing: dict[str, Array]) -> Rule | None:
        """Return a threshold that is not sharp, if it parts the cases far better than the proven rule."""
        if not self._run.passing or len(self._trials.failing) < LEAST_GRADUAL:
            return None
        known = self._run.sampled
        proposals = propose(failing, known, np.ones(len(known["rank"])), self._unlimited)
        if (
            not proposals
            or not (clause := proposals[0].clause).is_threshold
            or clause.key not in self._limits
        ):
            return None
        proven, inside = (int(hold(each, self._run.columns).sum()) for each in (rule.clauses, [clause]))
        gradual = self._with_counts([clause], is_sharp=False)
        is_better = inside < min(proven / 4, 3 * self._first_failing)
        return gradual if is_better and gradual.passed_outside else None

    def _failing(self) -> dict[str, Array]:
        return _joined(self._run_failing, self._trials.failing[self._first_failing :])

    def _proposals(self) -> list[Proposal]:
        known = self._run.sampled if self._run.passing else {}
        new, failing = self._trials.passing, self._failing()
        if not known and not new:
            return []
        passing = _joined(known, new)
        weights = np.ones(len(passing["rank"]))
        weights[len(weights) - len(new) :] = [1 if is_drawn(case) else TRIAL_WEIGHT for case in new]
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
            prober, names = self._trials.prober, self._names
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

    def _is_refuted_by_draws(self, clauses: Sequence[Clause]) -> bool:
        """Try random cases that miss just one clause, and then any others. Return whether one fails."""
        for clause in clauses:
            others = [each for each in clauses if each is not clause]
            wanted = partial(_misses, [clause], others)
            verdicts = self._drawn(wanted)
            if clause.is_threshold and not clause.is_open and not any(verdicts):
                verdicts += self._trials.try_all(self._drawn_beside(clause, wanted))
            if any(verdicts):
                return True
            passed = verdicts.count(False)
            is_cut_short = 2 * passed < len(verdicts) and not self._trials.prober.budget.affords(0, 10)
            self._drawn_outside[clause.key] = None if is_cut_short else passed
        return len(clauses) > 1 and any(self._drawn(partial(_misses, clauses, ())))

    def _drawn(self, wanted: Wanted) -> list[bool | None]:
        trials = self._trials
        small = self._draws.small(wanted, DRAWN_OUTSIDE)
        verdicts = trials.try_all(small[: DRAWN_OUTSIDE // 4])
        if not any(verdicts):
            verdicts = trials.try_all(small)
        if not any(verdicts):
            # A case tells little if it is smaller than any that has failed.
            least = min(case.values for case in trials.failing)
            most = max(min(self._run.largest, MOST_DRAWN_VALUES), 2 * least)
            count = DRAWN_LARGER * (3 if least > LARGEST_PROBE // 4 else 1)
            with trials.prober.budget.share(0.1):
                verdicts += trials.try_all(self._draws.larger(wanted, count, least * 3 // 4, most))
        return verdicts

    def _drawn_beside(self, threshold: Clause, wanted: Wanted) -> list[Case]:
        """Draw cases that miss a threshold narrowly, about the failing cases that are nearest to it."""

        def gap(columns: Columns) -> Array:
            return np.asarray(np.abs(evaluate(threshold.quantity.expression, columns) - threshold.values[0]))

        nearest = np.argsort(gap(self._failing()), kind="stable")[: 2 * BASES]
        bases = [self._trials.failing[row] for row in nearest]
        draws = Draws(self._trials.prober, bases, self._run.names, seed=len(self._trials.failing))
        return draws.nearest(wanted, DRAWN_OUTSIDE, gap)

    def _is_refuted(self, clause: Clause, clauses: Sequence[Clause]) -> bool:
        """Try cases that are like failing ones, but miss this one clause. Return whether any fails."""
        others = [each for each in clauses if each is not clause]
        is_outside = partial(_misses, [clause], others)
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
                far = [each for each in leaps(beside[0], self._spec) if is_outside(each.facts())]
                groups += [along[::-1], far]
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
        cases = self._some(groups, TRIALS_OUTSIDE)
        at_once = 1 if least > LARGEST_PROBE else TRIALS_OUTSIDE // 2
        for some in (cases[start : start + at_once] for start in range(0, len(cases), at_once)):
            verdicts = self._trials.try_all(some)
            if any(verdicts):
                return True
            passed |= {case for case, verdict in zip(some, verdicts, strict=True) if verdict is False}
        # Another view or content may let the fault in where these lengths alone keep it out.
        cheap = spread([case for case in cases if case.values <= LARGEST_PROBE], BASES)
        twins = [each for case in cheap for each in renamed(case, self._names) if is_outside(each.facts())]
        return any(self._trials.try_all(twins))

    def _failure_rates(self, clauses: Sequence[Clause]) -> dict[Case, float]:
        """Measure for each base how often a change leaves it failing, if the change keeps every clause."""
        groups = {base: self._around(base, lambda columns: hold(clauses, columns)) for base in self._bases()}
        cases = self._some(list(groups.values()), TRIALS_INSIDE)
        verdicts = dict(zip(cases, self._trials.try_all(cases), strict=True))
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
        drawn = self._drawn_outside[clause.key]
        if len(self._trials.failing) < 2 or drawn is None or not (passed or drawn):
            return False
        if clause.is_threshold:
            # An error that only grows with a length comes and goes about any threshold.
            inside = [
                each for each, _ in self._crossings(clause, [each for each in clauses if each is not clause])
            ]
            verdicts = self._trials.try_all(self._some([inside], TRIALS_INSIDE))
            if 2 * verdicts.count(False) > verdicts.count(True) or self._fades_at(inside):
                return False
        in_the_run = proposal.surprise / 8 if clause.cost < 1.6 else 0
        # A case that passes tells as much as its base's other neighbours would lead one to expect a failure.
        usual = median(rates.values())
        by_case = {case: rate for base, rate in rates.items() for case in self._neighbours[base][0]}
        in_trials = -sum(log(1 - by_case.get(case, usual)) for case in passed)
        in_draws = -drawn * log(1 - self._drawn_failure_rate) / TRIAL_WEIGHT
        return in_the_run + in_trials + in_draws >= LEAST_EVIDENCE + clause.cost

    def _fades_at(self, cases: Sequence[Case]) -> bool:
        """Whether the errors of these cases are so faint that the next may have the fault, and yet pass."""
        errors = {
            each.case: each.finding.error / each.finding.bound
            for each in self._trials.failures
            if each.finding.kind == "value" and each.finding.bound
        }
        there = [errors[case] for case in cases if case in errors]
        return bool(there) and median(there) < FAINT and median(errors.values()) > PLAIN

    def _close_in_on_one(self, clauses: Sequence[Clause]) -> bool:
        """Find the limit of the first threshold that has none, and return whether there was one."""
        for clause in clauses:
            if clause.is_open:
                limit = self._limit_of(clause, [each for each in clauses if each is not clause])
                if limit is None:
                    self._rejected.add(clause.key)
                    self._unlimited.add(clause.key)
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
        limit = self._limit_along(base, clause, *ways[0])
        if limit is None and ways[0][0]:  # another clause, which may yet prove needless, stands in the way
            limit = next((self._limit_along(base, clause, *way) for way in ways if not way[0]), None)
        # One step of a knob may be many of a product, and another knob may take smaller ones.
        for way in ways[1:] if base.values <= LARGEST_PROBE else ():
            least = (sign * evaluate(clause.quantity.expression, self._failing())).min()
            if limit is None or least - sign * limit <= max(1, WIDE_GAP * abs(least)):
                break
            other = self._limit_along(base, clause, *way) if way[0] == others else None
            least = (sign * evaluate(clause.quantity.expression, self._failing())).min()
            limit = other if other is not None and sign * limit < sign * other < least else limit
        return limit

    def _limit_along(
        self, base: Case, clause: Clause, kept: Sequence[Clause], knob: Knob, first: Case
    ) -> float | None:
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


def _misses(missed: Sequence[Clause], kept: Sequence[Clause], columns: Columns) -> Flags:
    return hold(kept, columns) & ~hold(missed, columns)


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
