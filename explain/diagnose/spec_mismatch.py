"""Whether failures are a matter of convention: another Spec, under which they would pass."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ...backends.declaration import Profile
from ...conformance.cases.case import Case
from ...reference import Spec
from .. import specs
from ..probe.fitting import Fit, Observation
from ..probe.prober import Prober, Sample
from ..probe.statements import Statement

# A Spec is fitted to the samples whose size is nearest to this.
FITTED_VALUES = 1500


class Hypothesis(NamedTuple):
    """Another way to understand an output: under another Spec, or rearranged."""

    spec: Spec
    # What to say if it holds, where naming the changes of Spec would not do.
    statement: Statement | None = None
    rearranged: Callable[[Sample], Sample] | None = None

    def explains(self, prober: Prober, sample: Sample) -> bool:
        spec = self.spec
        if sample.case.channels not in (2, 4) and not prober.profile.spec.has_alpha:  # they have no alpha
            spec = spec.without_alpha()
        return prober.passes(self.rearranged(sample) if self.rearranged else sample, spec)

    def count_explained(self, prober: Prober, samples: Sequence[Sample], least: float = 0) -> int:
        """Count the samples that it explains, or return 0 as soon as they cannot number `least`."""
        count = len(samples)
        for sample in samples:
            if not self.explains(prober, sample):
                count -= 1
                if count < least:
                    return 0
        return count


def best_hypothesis(
    prober: Prober,
    candidates: Iterable[Hypothesis],
    failing: Sequence[Sample],
    least: float,
    passing: Sequence[Sample] = (),
) -> tuple[Hypothesis, int] | None:
    """Return the candidate that explains most failing samples, and how many, if that is at least `least`.

    Among equals, the one that keeps most passing samples wins, and then the first.
    """
    leaders: list[Hypothesis] = []
    most = 0
    for candidate in candidates:
        if not prober.budget.has_calls:
            break
        count = candidate.count_explained(prober, failing, max(least, most))
        if count > most:
            leaders, most = [], count
        if count and count == most:
            leaders.append(candidate)
    if not leaders:
        return None
    return max(leaders, key=lambda each: each.count_explained(prober, passing)), most


def explaining_spec(
    prober: Prober, failing: Sequence[Sample], passing: Sequence[Sample]
) -> Hypothesis | None:
    """Find the fewest changes to a resize's Spec under which most failing samples pass."""
    own = prober.profile.spec
    least = max(1, len(failing) * 2 // 5)
    neighbours = specs.neighbours(own, any(sample.case.scale for sample in failing))
    best, count = best_hypothesis(prober, map(Hypothesis, neighbours), failing, least, passing) or (None, 0)
    can_be_fitted = min(each.case.values for each in failing) < 5 * FITTED_VALUES
    if count < len(failing) and can_be_fitted and prober.budget.has_calls:
        fitted = map(Hypothesis, _fitted_specs(own, failing))
        best, count = best_hypothesis(prober, fitted, failing, max(least, count + 1), passing) or (
            best,
            count,
        )
    return best if best and _comes_closer(failing, own, best.spec) else None


def spec_of_peer(prober: Prober, cases: Sequence[Case]) -> Spec | None:
    """Find a Spec under which the peer's outputs for all of these cases pass."""
    samples = []
    for case in cases:
        source = prober.input_for(case)
        output = prober.peer_output(case, source) if prober.budget.has_calls else None
        if output is not None:
            samples.append(Sample(case, source, output))
    failing = [sample for sample in samples if not prober.passes(sample)]
    found = explaining_spec(prober, failing, samples) if failing else Hypothesis(prober.profile.spec)
    # The inputs of a Spec with alpha are made otherwise, so the run's failures could not be repeated.
    if not samples or not found or found.spec.has_alpha:
        return None
    return found.spec if found.count_explained(prober, samples) == len(samples) else None


def _fitted_specs(own: Spec, failing: Sequence[Sample]) -> list[Spec]:
    fit = Fit(sorted(failing, key=lambda sample: abs(sample.case.values - FITTED_VALUES))[:5])
    fitted = [own.changed(**specs.changes(own, each)) for each in fit.equals(fit.best([own]))]
    return sorted(fitted, key=lambda spec: len(specs.changes(own, spec)))[:8]


def _comes_closer(failing: Sequence[Sample], own: Spec, other: Spec) -> bool:
    """Another Spec can pass just by having wider bounds, as box does where nearest is off by one."""
    observations = [Observation(sample) for sample in failing]
    return any(each.misfit(other) < each.misfit(own) - 0.1 for each in observations)


def other_spec(profile: Profile, spec: Spec, is_conditional: bool = False) -> Statement:
    """State how a Spec differs from the profile's. It `is_conditional` if it holds only for some cases."""
    changes = specs.changes(profile.spec, spec)
    label = ",".join(f"{field}={specs.literal(value)}" for field, value in changes.items()).replace('"', "")
    facts = {"found": spec, "declared": profile.spec, "like": profile.like, "is_conditional": is_conditional}
    return Statement(f"spec:{label}", "other-spec", facts)


def retried(profile: Profile, hypothesis: Hypothesis, passed: int, tried: int, count: int) -> Statement:
    """State a hypothesis, under which `passed` of the `tried` of `count` failures pass."""
    statement = hypothesis.statement or other_spec(profile, hypothesis.spec)
    changes = set(specs.changes(profile.spec, hypothesis.spec))
    changes.discard(hypothesis.spec.traits.parameter or "")
    facts = {
        "hypothesis": statement,
        "changes": len(changes),
        "passed": passed,
        "tried": tried,
        "count": count,
    }
    return Statement(statement.label, "retried", facts)
