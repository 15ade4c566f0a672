"""Ranking Specs by how well they agree with some observations, and by how simple they are."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from ....reference import Spec
from ....reference.spec import DEFAULTS
from ... import specs
from .numbers import grades_of, has_odd_numbers
from .observations import Observation

# Scores are mean logarithms of errors. So a rare field is worth having if it makes the error 1 % smaller.
COST_OF_RARE_FIELD = 0.01
COST_OF_GRADE = 0.003
COST_OF_FIELD = 1e-5
# Odd numbers can soak up coarse arithmetic. Unless they leave only rounding, they must halve the error.
COST_OF_DOUBT = 0.7
# A Spec is given up once it is so far behind another, in the sum over the observations so far.
HOPELESS = 0.4
RARE_FIELDS = ("mapping", "window", "blur", "reducing_gap", "border_value", "transfer", "by_ratio")


@lru_cache(maxsize=4096)
def canonical(spec: Spec) -> Spec:
    return spec.canonical(scaled=False)


@lru_cache(maxsize=4096)
def complexity(spec: Spec) -> float:
    given = [field for field, default in DEFAULTS.items() if getattr(spec, field) != default]
    rare = sum(field in RARE_FIELDS for field in given) + (spec.kernel == "bc") + len(spec.mapping or ()) // 8
    of_rules = sum(1 + len(rule.changes) / 4 for rule in spec.by_ratio)
    grades = sum(grades_of(spec)) + (spec.cutoff not in specs.SEARCHED["cutoff"])
    return COST_OF_RARE_FIELD * (rare + of_rules) + COST_OF_GRADE * grades + COST_OF_FIELD * len(given)


class Fit:
    """Scores Specs against some observations, of which the most telling should come first.

    A score is a mean of logarithms, so one size at which a library is defective costs every Spec alike.
    """

    def __init__(self, observations: Iterable[Observation]) -> None:
        self.observations = list(observations)
        self.scores: dict[Spec, float] = {}
        # How often a Spec has been compared with an observation.
        self.effort = 0

    def score(self, spec: Spec) -> float:
        """Return the misfit, which is lower for a better Spec."""
        spec = canonical(spec)
        if spec not in self.scores:
            self.scores[spec] = sum(each.misfit(spec) for each in self.observations) / len(self.observations)
        return self.scores[spec]

    def cost(self, spec: Spec) -> float:
        return self.score(spec) + complexity(canonical(spec))

    def doubted_cost(self, spec: Spec) -> float:
        is_doubtful = has_odd_numbers(canonical(spec)) and self.share_explained(spec) < 0.5
        return self.cost(spec) + COST_OF_DOUBT * is_doubtful

    def share_explained(self, spec: Spec) -> float:
        """Return the share of the observations that differ from the Spec only by rounding."""
        return sum(each.is_rounding(canonical(spec)) for each in self.observations) / len(self.observations)

    def explains(self, spec: Spec) -> bool:
        return all(each.is_rounding(canonical(spec)) for each in self.observations)

    def keeps_up(self, spec: Spec, leader: Spec) -> bool:
        """Whether it is worth scoring in full. Most Specs are left behind at the first observation."""
        spec, leader, behind = canonical(spec), canonical(leader), 0.0
        for each in self.observations:
            self.effort += 1
            behind += each.misfit(spec) - each.misfit(leader)
            if behind > HOPELESS:
                return False
        return True

    def cheapest(self, specs: Iterable[Spec]) -> Spec:
        """Return the Spec of least cost, and the first of several such."""
        remaining = map(canonical, specs)
        leader = next(remaining)
        for spec in remaining:
            if self.keeps_up(spec, leader) and self.cost(spec) < self.cost(leader) - 1e-9:
                leader = spec
        return leader

    def leaders(self, specs: Iterable[Spec], count: int) -> list[Spec]:
        """Return the best Spec of each of the best families, as the first two observations rank them."""
        first: Sequence[Observation] = self.observations[:2]
        ranked = sorted(
            dict.fromkeys(map(canonical, specs)),
            key=lambda spec: sum(each.misfit(spec) for each in first) / len(first) + complexity(spec),
        )
        families: dict[tuple[str, bool], Spec] = {}
        for spec in ranked:
            families.setdefault((spec.kernel, bool(spec.blur)), spec)
        return list(families.values())[:count]
