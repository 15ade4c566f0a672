"""Recovering the Spec and arithmetic of a black box, from probes or from one saved pair."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace as replace_spec
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ...backends import catalog
from ...backends.arithmetic import DTYPES, Arithmetic, careful
from ...conformance.cases.case import Case
from ...conformance.judge.derived import judge_derived
from ...conformance.judge.strips import Array, ResizeSample, range_of
from ...conformance.judge.tolerance.uncertainty import coordinates
from ...reference import InputError, Spec, axis_maps, parse_layout
from .. import specs
from ..probe import probes
from ..probe.failure_conditions import CaseTable
from ..probe.fitting import Fit, Observation
from ..probe.numerics import numeric_fault
from ..probe.prober import Prober, Sample
from ..probe.weights import dropped_taps
from .integer_model import IntegerModel, integer_model

PLAIN_CHECKS, AWKWARD_CHECKS = 24, 45
# A Spec whose residual is within 1 % of the best one's is not ruled out by it.
AS_GOOD = 0.01


class Identity(Struct, kw_only=True):
    """`spec` is None unless it passed the checks; `nearest` is then the best that was found.

    `equivalent` Specs give the same result for every size. `alternatives` do not, but fit the evidence too.
    """

    name: str
    verdict: Literal["identified", "ambiguous", "partly", "unknown"]
    spec: Spec | None = None
    arithmetic: dict[str, Arithmetic] = {}
    profiles: list[str] = []
    equivalent: list[Spec] = []
    alternatives: list[Spec] = []
    nearest: Spec | None = None
    residual: float = 0.0
    rounding: str | None = None
    model: str | None = None
    checked: int = 0
    exceptions: str | None = None
    kernel: list[tuple[float, float]] = []
    # If nothing fits: what comes far closer when only "shrinking", or only "enlarging".
    nearest_by_direction: dict[str, Spec] = {}


@np.errstate(all="ignore")
def identify(prober: Prober) -> Identity:
    random = np.random.default_rng(20)
    like = _working_form(prober, random)

    def probed(
        geometries: Sequence[probes.Geometry], overshoots: bool = False, form: Case = like
    ) -> list[Sample]:
        cases = (
            case for geometry in geometries for case in probes.cases_for(geometry, form) if prober.takes(case)
        )
        return list(
            filter(None, (prober.sample(case, probes.noise(case, random, overshoots)) for case in cases))
        )

    long = [((331, 499), (499, 331))] if len(like.size) == 1 else []
    evidence = probed([*probes.PLAIN, *long, *probes.TIES, *probes.SPECIAL])
    if parse_layout(like.layout).channel_axis is not None and like.channels not in (2, 4):
        evidence += probed(probes.PLAIN[:2], form=replace(like, channels=4)) or probed(
            probes.PLAIN[:2], form=replace(like, channels=2)
        )
    fit = Fit(evidence)
    spec = fit.best()
    plain = probed(list(probes.fresh_plain(random, PLAIN_CHECKS)), overshoots=True)
    modelled = probed(
        [*probes.PLAIN[:4], *long, *probes.TIES[:3], ((47, 43), (61, 17), (4, 3))], overshoots=True
    )
    identity = _verified(prober.profile.name, fit, spec, plain, modelled, prober)
    identity.kernel = _measured_kernel(prober, like, spec)
    if identity.spec:
        awkward = list(probes.fresh_awkward(random, AWKWARD_CHECKS))
        cases = [
            case for geometry in awkward for case in probes.cases_for(geometry, like) if prober.takes(case)
        ]
        _note_exceptions(
            identity,
            {case: prober.sample(case, probes.noise(case, random, True)) for case in cases},
            plain + evidence,
        )
    else:
        _note_near_misses(identity, prober, plain)
    return identity


@np.errstate(all="ignore")
def identify_pair(name: str, source: Array, output: Array) -> Identity:
    """Both are (height, width, channels)."""
    if source.shape[2] != output.shape[2] or source.dtype != output.dtype:
        found = " and ".join(f"{each.shape[2]} channels of {each.dtype}" for each in (source, output))
        raise InputError(f"the input and the output must be stored alike, but they have {found}.")
    case = Case(
        "pair",
        source.dtype.name,
        "HWC",
        source.shape[:2],
        output.shape[:2],
        None,
        source.shape[2],
        content="wide",
    )
    samples = [Sample(case, source, output)]
    fit = Fit(samples)
    return _verified(name, fit, fit.best(), samples, samples, None)


def _working_form(prober: Prober, random: np.random.Generator) -> Case:
    """A dtype, layout and channel count on which the backend gives an output. Two axes are preferred."""
    name, supports = prober.profile.name, prober.profile.supports
    if all(table.fixes_lengths for table in supports):
        raise InputError(
            f"{name} has its size or scale fixed, so it cannot be probed. Use --input and --output."
        )
    dtypes = [(table, each) for table in supports for each in [d for d in table.dtypes if d in DTYPES][:1]]
    if not dtypes:
        raise InputError(f"{name} takes only bfloat16, and the probes are of NumPy's dtypes.")
    for table, dtype in dtypes:
        name = min(table.layouts, key=lambda each: abs(len(parse_layout(each).spatial) - 2))
        layout = parse_layout(name)
        counts = [1] if layout.channel_axis is None else [count * layout.block for count in (1, 3, 4, 2)]
        for channels in [*counts, *table.channels]:
            case = next(probes.cases_for(probes.PLAIN[2], Case("", dtype, name, (), (), None, channels)))
            if prober.takes(case) and prober.sample(case, probes.noise(case, random)):
                return case
    cause = prober.last_misconduct.message if prober.last_misconduct else "it supports none of the probes"
    raise InputError(f"{prober.profile.name} gave no usable output. Check --layout and --dtype.\n{cause}")


def _passes(sample: Sample, spec: Spec, *allowed: Arithmetic) -> bool:
    case = sample.case
    spec = replace_spec(spec, premultiply_alpha=False) if case.channels not in (2, 4) else spec
    maps = axis_maps(spec, case.source, case.size)
    problem = ResizeSample(sample.source, sample.output, spec, parse_layout(case.layout), maps)
    return not judge_derived(problem, allowed).finding


def _ladder(dtype: str, model: IntegerModel | None, spec: Spec) -> Iterator[Arithmetic]:
    """From the most exact down to the least that any library in use shows, but no further."""
    exact = model.arithmetic() if model else Arithmetic()
    yield exact
    single = replace(
        exact, weights="float32" if exact.weights == "float64" else exact.weights, sums="float32"
    )
    yield single
    yield (loose := replace(single, coordinates="float32"))
    if dtype == "float16":
        yield replace(loose, weights="float16")
    elif not dtype.startswith("float") and not specs.is_usual(spec):
        # Enough for the error of a fitted parameter. With more, it would soak up another kernel.
        yield replace(loose, extra_error=0.25)
    elif not dtype.startswith("float"):
        yield replace(loose, extra_error=0.4, bias=0.15)
        yield replace(careful(dtype), intermediate="either", rounding=exact.rounding)


def _verified(
    name: str, fit: Fit, spec: Spec, checks: list[Sample], modelled: list[Sample], prober: Prober | None
) -> Identity:
    dtype = checks[0].case.dtype if checks else ""
    modelable = checks and modelled and not dtype.startswith("float") and spec.kernel != "nearest"
    has_alpha = spec.premultiply_alpha and modelable and modelled[0].case.channels in (2, 4)
    model = (
        integer_model([_cropped(each) for each in modelled], spec) if modelable and not has_alpha else None
    )
    ladder = list(_ladder(dtype, model, spec)) if checks else []

    def first_passing(rungs: list[Arithmetic]) -> Arithmetic | None:
        return next((each for each in rungs if all(_passes(sample, spec, each) for sample in checks)), None)

    arithmetic = first_passing(ladder)
    if not arithmetic and prober and checks and _has_coarse_positions(prober, spec, checks):
        arithmetic = first_passing(
            [replace(each, position_bits=bits) for bits in range(12, 3, -1) for each in ladder[2:]]
        )
    if not arithmetic:
        residual = _residual(checks or modelled, spec)
        return Identity(name=name, verdict="unknown", nearest=spec, residual=residual, checked=len(checks))
    limit = fit.score(spec) + AS_GOOD
    rank = len(checks[0].case.size)
    named = [
        p for p in catalog.library_profiles() if probes.suits(p.spec, rank) and fit.score(p.spec) <= limit
    ]
    commonest = [each for each, _ in Counter(specs.essence(p.spec) for p in named).most_common()]
    rivals = list(dict.fromkeys([*commonest, *fit.equals(spec), *fit.equals(spec, AS_GOOD)]))
    rivals = [
        each for each in rivals[:40] if each == spec or all(_passes(s, each, arithmetic) for s in checks[:6])
    ]
    # Where several fit, a library's Spec is likelier than one that differs from it unseen.
    chosen = next(each for each in rivals if fit.score(each) <= fit.score(spec) + AS_GOOD / 2)
    same = [each for each in rivals if _are_equivalent(chosen, each, rank)]
    others = [each for each in rivals if each not in same and not _only_finer(chosen, each)]
    return Identity(
        name=name,
        verdict="ambiguous" if others else "identified",
        spec=chosen,
        arithmetic={dtype: arithmetic},
        profiles=[profile.name for profile in named if specs.essence(profile.spec) in rivals],
        equivalent=_worth_naming(chosen, same),
        alternatives=_worth_naming(chosen, others) or others,
        rounding=model.rounding if model else None,
        model=model.words() if model else None,
        checked=len(checks),
    )


def _only_finer(spec: Spec, other: Spec) -> bool:
    """Whether `other` is the same Spec but for more digits of a fitted parameter."""
    field = specs.PARAMETER.get(spec.kernel)
    if other.kernel != spec.kernel or not field or abs(getattr(spec, field) - getattr(other, field)) > 0.01:
        return False
    return _are_equivalent(spec, replace_spec(other, **{field: getattr(spec, field)}), 2)


def _worth_naming(spec: Spec, others: list[Spec]) -> list[Spec]:
    """Less the differences that only a scale factor can show, and those that combine others."""
    found = {}
    for other in others:
        changed = specs.changes(spec, other)
        changed.pop("filter_unchanged", None)
        if changed and changed.get("coords") != "half_pixel_symmetric":
            found[frozenset(changed.items())] = replace_spec(spec, **changed)
    return [other for changed, other in found.items() if not any(fewer < changed for fewer in found)]


def _cropped(sample: Sample) -> Sample:
    """One channel of a large picture says as much as all of them."""
    if sample.output.size < 50_000 or sample.case.layout != "HWC":
        return sample
    return Sample(
        replace(sample.case, channels=1), sample.source[..., :1].copy(), sample.output[..., :1].copy()
    )


def _has_coarse_positions(prober: Prober, spec: Spec, checks: list[Sample]) -> bool:
    fitted = Prober(prober.executor, prober.backend, replace(prober.profile, spec=spec))
    failing = [sample for sample in checks if not fitted.passes(sample)] or checks
    fault = numeric_fault(fitted, failing, [sample.case for sample in failing[:4]])
    return bool(fault and fault.label == "coordinate-precision")


def _are_equivalent(a: Spec, b: Spec, rank: int) -> bool:
    return (
        a == b
        or probes.largest_gap(
            a, b, probes.PLAIN[:2] + probes.PLAIN[4:] + probes.TIES[1:] + probes.SPECIAL, rank
        )
        < 1e-9
    )


def _note_exceptions(identity: Identity, awkward: dict[Case, Sample | None], others: list[Sample]) -> None:
    assert identity.spec
    spec, (dtype, found) = identity.spec, next(iter(identity.arithmetic.items()))
    tried = {sample.case: sample for sample in others} | awkward
    # Long axes show an imprecision that short ones hide, so this allows what `--like` would.
    allowed = found, replace(careful(dtype), rounding=found.rounding)
    failed = [case for case, sample in tried.items() if not sample or not _passes(sample, spec, *allowed)]
    identity.checked = len(tried)
    if failed:
        population = CaseTable(list(tried))
        rule = population.shared(flags := population.flags(failed), ~flags)
        where = f"when {rule.words}" if rule.clauses else f"such as {failed[0].id.partition('/')[2]}"
        identity.verdict, identity.exceptions = (
            "partly",
            f"{len(failed)} of {len(tried)} cases depart from it, {where}.",
        )


def _note_near_misses(identity: Identity, prober: Prober, samples: list[Sample]) -> None:
    """A fitted parameter has only soaked up the misfit, so the nearest usual value says more."""

    def usual(spec: Spec) -> Spec:
        a = min(specs.USUAL_CUBICS, key=lambda each: abs(each - spec.cubic_a))
        return replace_spec(spec, cubic_a=a) if abs(a - spec.cubic_a) < 0.1 else spec

    assert identity.nearest
    identity.nearest = usual(identity.nearest)
    fitted = Prober(prober.executor, prober.backend, replace(prober.profile, spec=identity.nearest))
    if fault := dropped_taps(fitted, samples):
        identity.exceptions = fault.words
        return
    groups = {
        direction: [each for each in samples if (each.case.size[-1] > each.case.source[-1]) == grows][:6]
        for direction, grows in (("shrinking", False), ("enlarging", True))
    }
    if all(groups.values()):
        found = {direction: usual(Fit(group).best()) for direction, group in groups.items()}
        near = {
            key: spec for key, spec in found.items() if _residual(groups[key], spec) < identity.residual / 5
        }
        identity.nearest_by_direction = near


def _residual(samples: list[Sample], spec: Spec) -> float:
    return sum(float(np.std(Observation(each).residual(spec))) for each in samples) / max(len(samples), 1)


def _measured_kernel(prober: Prober, like: Case, spec: Spec) -> list[tuple[float, float]]:
    """The response to one bright column on grey, enlarged, against distance in source pixels."""
    layout, held = parse_layout(like.layout), range_of(np.dtype(like.dtype))
    rank, middle = len(layout.spatial), 8
    case = replace(like, source=(*[4] * (rank - 1), 2 * middle + 1), size=(*[5] * (rank - 1), 191))
    grey = 0.25 if held.eps else min(held.high, 2**40) // 4
    canonical = np.full((1, *case.source, case.channels), grey, like.dtype)
    canonical[..., middle, :] = 3 * grey
    if not prober.takes(case) or not (sample := prober.sample(case, layout.pack(canonical))):
        return []
    line = layout.unpack(sample.output)[..., -1].reshape(-1, case.size[-1])
    response = (line[len(line) // 2].astype(float) - grey) / (2 * grey)
    distances = coordinates(axis_maps(spec, case.source, case.size)[-1]) - middle
    return [
        (round(t, 4), round(k, 6))
        for t, k in zip(distances.tolist(), response.tolist(), strict=True)
        if abs(t) <= 5
    ]
