"""Whether failures are a matter of convention: another Spec, under which they would pass."""

from collections.abc import Sequence
from dataclasses import replace

from ...backends.declaration import Profile
from ...reference import InputError, Spec
from .. import specs
from ..probe.fitting import Fit, Observation
from ..probe.prober import Prober, Sample

FITTED_VALUES = 1500


def explaining_spec(prober: Prober, failing: Sequence[Sample], passing: Sequence[Sample]) -> Spec | None:
    """The fewest changes under which most failing samples pass, keeping as many passing ones as can be."""
    own, enough = prober.profile.spec, max(1, len(failing) * 2 // 5)

    def explained(spec: Spec, samples: Sequence[Sample], least: int) -> int:
        misses = 0
        for sample in samples:
            misses += not _passes(prober, sample, spec)
            if len(samples) - misses < least:
                return 0
        return len(samples) - misses

    def best_of(candidates: list[Spec]) -> tuple[int, Spec]:
        counts, least = {}, enough
        for spec in candidates:
            counts[spec] = explained(spec, failing, least) if prober.has_time else 0
            least = max(least, counts[spec])
        leaders = [spec for spec in candidates if counts[spec] == least]
        if not leaders:
            return 0, own
        return least, max(leaders, key=lambda spec: explained(spec, passing, 0))

    scaled = any(sample.case.scale for sample in failing)
    count, single = best_of(list(specs.neighbours(own, scaled)))
    if (
        count < len(failing)
        and prober.has_time
        and min(each.case.values for each in failing) < 5 * FITTED_VALUES
    ):
        fit = Fit(sorted(failing, key=lambda sample: abs(sample.case.values - FITTED_VALUES))[:5])
        fitted = [replace(own, **specs.changes(own, each)) for each in fit.equals(fit.best([own]))]
        fitted.sort(key=lambda spec: len(specs.changes(own, spec)))
        more, several = best_of([single, *fitted[:8]])
        if more > count:
            count, single = more, several
    return single if count and _comes_closer(failing, own, single) else None


def _comes_closer(failing: Sequence[Sample], own: Spec, other: Spec) -> bool:
    """Another Spec can pass just by having wider bounds, as box does where nearest is off by one."""
    observations = [Observation(sample) for sample in failing]
    return any(each.misfit(other) < each.misfit(own) - 0.1 for each in observations)


def _passes(prober: Prober, sample: Sample, spec: Spec) -> bool:
    if spec.premultiply_alpha and sample.case.channels not in (2, 4):  # the others have no alpha
        spec = replace(spec, premultiply_alpha=prober.profile.spec.premultiply_alpha)
    try:
        return prober.passes(sample, spec)
    except InputError:
        return False


def passing_ids(prober: Prober, samples: Sequence[Sample], spec: Spec) -> set[str]:
    return {sample.case.id for sample in samples if _passes(prober, sample, spec)}


def statement(profile: Profile, spec: Spec, passed: int, count: int) -> tuple[str, str, str]:
    """A label, the contrast with the profile, and what came of trying `count` failures again under `spec`."""
    changes = specs.changes(profile.spec, spec)
    label = ",".join(f"{field}={specs.literal(value)}" for field, value in changes.items()).replace('"', "")
    is_one = len(set(changes) - {specs.PARAMETER.get(spec.kernel)}) <= 1
    tried = "" if passed == count else " that were tried again"
    outcome = f"all {passed:,}{tried} pass" if count > 1 else "it passes"
    contrast = specs.contrast(spec, profile.spec, profile.like or "its declaration")
    return f"spec:{label}", contrast, f"With {'that one change' if is_one else 'those changes'}, {outcome}."
