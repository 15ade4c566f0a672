"""Recovering the Spec and arithmetic of a black box, from probes or from one saved pair."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from ...backends.arithmetic import careful
from ...conformance.cases.case import Case
from ...conformance.judge.sample import Array
from ...reference import InputError, Spec
from .. import specs
from ..probe import probes
from ..probe.failure_conditions import CaseTable
from ..probe.fitting import Fit, Observation
from ..probe.images import case_for
from ..probe.prober import Prober, Sample
from ..probe.weights import dropped_taps
from .identity import Exceptions, Identity
from .integer_model import integer_model
from .lines import Function
from .precision import explains, fitting_arithmetic
from .probing import BlackBox
from .rivals import rivals_of
from .subject import Resize, Seen, View

CALLS = 1000
PLAIN_CHECKS, AWKWARD_CHECKS = 24, 45
# With one axis the other probes have few values, so this one makes up for them.
_LONG: probes.Geometry = ((331, 499), (499, 331))
_MIXED_DIRECTIONS: probes.Geometry = ((47, 43), (61, 17), (4, 3))


@np.errstate(all="ignore")
def identify(prober: Prober) -> Identity:
    """Fit a Spec to probes, and then check it on fresh cases: plain ones first, then awkward ones."""
    box = BlackBox(prober)
    long = [_LONG] if len(box.form.size) == 1 else []
    evidence = box.samples([*probes.PLAIN, *long, *probes.TIES, *probes.SPECIAL]) + box.alpha_samples()
    fit = Fit(evidence)
    best = fit.best()
    checks = box.samples(probes.fresh_plain(box.random, PLAIN_CHECKS), overshoots=True)
    for_model = box.samples([*probes.PLAIN[:4], *long, *probes.TIES[:3], _MIXED_DIRECTIONS], overshoots=True)
    identity = _checked(prober.profile.name, fit, best, checks, for_model, prober)
    identity = replace(identity, kernel=box.measured_kernel(best))
    if not identity.spec:
        return _with_near_misses(identity, best, prober, checks)
    awkward = box.outcomes(probes.fresh_awkward(box.random, AWKWARD_CHECKS), overshoots=True)
    tried = {sample.case: sample for sample in checks + evidence} | dict(awkward)
    return _with_exceptions(identity, identity.spec, tried)


@np.errstate(all="ignore")
def identify_function(
    name: str, resize: Resize, dtype: str = "uint8", channels: int = 3, rank: int = 2, calls: int = CALLS
) -> Identity:
    """Identify a function that can be asked for any size, in at most so many calls."""
    random, seen = np.random.default_rng(20), []
    for geometry in [*probes.PLAIN, *probes.TIES, *probes.SPECIAL][:calls]:
        for case in probes.cases_for(
            geometry, Case("", dtype, "DHWC"[3 - rank :], (), (), channels=channels)
        ):
            source = probes.noise(case, random)
            if (output := resize(source, case.size)) is not None:
                seen.append(Seen(View(case.source, case.size), source, output))
    return identify_seen(name, seen)


@np.errstate(all="ignore")
def identify_views(
    name: str,
    function: Function,
    views: Sequence[View],
    dtype: str = "uint8",
    channels: int = 3,
    calls: int = CALLS,
) -> Identity:
    """Identify a function that chooses its own size, and may return only a part of the result."""
    random, seen = np.random.default_rng(20), []
    for view in views[:calls]:
        case = Case("", dtype, "DHWC"[3 - len(view.size) :], view.source, view.size, channels=channels)
        source = probes.noise(case, random)
        if (output := function(source)) is not None:
            seen.append(Seen(view, source, output))
    return identify_seen(name, seen)


@np.errstate(all="ignore")
def identify_seen(name: str, seen: Sequence[Seen]) -> Identity:
    """Identify a resize from calls that have been made, where no more can be."""
    if not seen:
        return Identity(name=name, verdict="unknown")
    fit = Fit(Sample(each.case, each.source, each.output) for each in seen)
    for observation, each in zip(fit.observations, seen, strict=True):
        observation.move_to(each.view.start)
    best = fit.best()
    samples = [each.sample(best) for each in seen]
    return _checked(name, fit, best, samples, samples[:2], None)


@np.errstate(all="ignore")
def identify_pair(name: str, source: Array, output: Array) -> Identity:
    """Identify the resize that made one picture of another. Both are (height, width, channels)."""
    if source.shape[2] != output.shape[2] or source.dtype != output.dtype:
        found = " and ".join(f"{each.shape[2]} channels of {each.dtype}" for each in (source, output))
        raise InputError(f"the input and the output must be stored alike, but they have {found}.")
    samples = [Sample(case_for(source, (output.shape[0], output.shape[1])), source, output)]
    fit = Fit(samples)
    return _checked(name, fit, fit.best(), samples, samples, None)


def _checked(
    name: str, fit: Fit, best: Spec, checks: list[Sample], for_model: list[Sample], prober: Prober | None
) -> Identity:
    """Find an arithmetic under which the best Spec passes the checks, and the Specs that then do too."""
    model = integer_model(for_model, best)
    arithmetic = fitting_arithmetic(best, model, checks, prober)
    if not arithmetic:
        residual = _residual(checks or for_model, best)
        return Identity(name=name, verdict="unknown", nearest=best, residual=residual, checked=len(checks))
    rivals = rivals_of(best, fit, arithmetic, checks)
    return Identity(
        name=name,
        verdict="ambiguous" if rivals.alternatives else "identified",
        spec=rivals.chosen,
        arithmetic={checks[0].case.dtype: arithmetic},
        profiles=rivals.profiles,
        equivalent=rivals.equivalent,
        alternatives=rivals.alternatives,
        model=model,
        checked=len(checks),
    )


def _with_exceptions(identity: Identity, spec: Spec, tried: dict[Case, Sample | None]) -> Identity:
    [(dtype, found)] = identity.arithmetic.items()
    # Long axes show an imprecision that short ones hide, so this allows what `--like` would.
    allowed = found, replace(careful(dtype), rounding=found.rounding)
    failed = [case for case, sample in tried.items() if not sample or not explains(spec, allowed, [sample])]
    if not failed:
        return replace(identity, checked=len(tried))
    table = CaseTable(list(tried))
    failing = table.flags(failed)
    exceptions = Exceptions(tuple(failed), table.shared(failing, ~failing).clauses)
    return replace(identity, verdict="partly", checked=len(tried), exceptions=exceptions)


def _with_near_misses(identity: Identity, best: Spec, prober: Prober, samples: list[Sample]) -> Identity:
    """Say what can be said where nothing fits: which taps are missing, or what fits in one direction."""
    nearest = _with_usual_parameter(best)
    fitted = Prober(prober.executor, prober.backend, replace(prober.profile, spec=nearest))
    if dropped := dropped_taps(fitted, samples):
        return replace(identity, nearest=nearest, dropped_taps=dropped)
    groups = {
        "shrinking": [each for each in samples if each.case.size[-1] <= each.case.source[-1]][:6],
        "enlarging": [each for each in samples if each.case.size[-1] > each.case.source[-1]][:6],
    }
    by_direction = {}
    if all(groups.values()):
        for direction, group in groups.items():
            spec = _with_usual_parameter(Fit(group).best())
            if _residual(group, spec) < identity.residual / 5:
                by_direction[direction] = spec
    return replace(identity, nearest=nearest, nearest_by_direction=by_direction)


def _with_usual_parameter(spec: Spec) -> Spec:
    """Round the cubic coefficient to a usual value. Where nothing fits, it has only soaked up the misfit."""
    usual = min(specs.USUAL_CUBICS, key=lambda each: abs(each - spec.cubic_a))
    return spec.changed(cubic_a=usual) if abs(usual - spec.cubic_a) < 0.1 else spec


def _residual(samples: Sequence[Sample], spec: Spec) -> float:
    return sum(float(np.std(Observation(each).residual(spec))) for each in samples) / max(len(samples), 1)
