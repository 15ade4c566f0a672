"""The default policy: one variant of the declared arithmetic must explain the whole output."""

from collections.abc import Callable, Sequence
from dataclasses import replace as replace_spec

import numpy as np
from msgspec.structs import replace

from ...backends.arithmetic import Arithmetic
from ...reference import Taps, build_taps, nearest_indices
from ..cases.case import NONFINITE
from . import laws
from .alpha import AlphaStrip, channels_last
from .comparison import Tally
from .finding import Finding, Verdict
from .fixed import against_oracle, differences, same_values
from .nonfinite import confine, holds_nonfinite
from .policies import Policy
from .strips import Array, ErrorTotals, Flags, Floats, ResizeSample, Strip, Strips, fill_outside
from .tolerance.borders import resolve_crop_border_ties
from .tolerance.bounds import cheap_tally, full_tally
from .tolerance.ceiling import Ceiling
from .tolerance.ties import Cells, Options, cell_taps, options_for, settle
from .tolerance.uncertainty import Drift, drift_of
from .tolerance.variants import Variant, changed_axes, variants_of

COPIED = "copied"
ONLY_TIES = "only ties went the wrong way"
Tallier = Callable[[Strip, Variant], tuple[Tally, Floats]]


def judge_by(
    policy: Policy, problem: ResizeSample, allowed: tuple[Arithmetic, ...], content: str = ""
) -> Verdict:
    """Against the oracle, under any policy."""
    if policy.is_derived:
        return judge_derived(problem, allowed, content, strict=policy.kind != "derived")
    return Verdict(against_oracle(problem, policy))


def judge_derived(
    problem: ResizeSample, allowed: tuple[Arithmetic, ...], content: str = "", strict: bool = False
) -> Verdict:
    """`content` says which laws apply: it is "noise" for uniform noise, or starts with "flat"."""
    spec = problem.spec
    if spec.coords == "tf_crop_and_resize":
        problem = resolve_crop_border_ties(problem, largest_drift(allowed))
    if copies_values(problem):
        return _judge_copies(problem, allowed)
    if content in ("", *NONFINITE) and holds_nonfinite(problem):
        confined = confine(problem, largest_drift(allowed), strict)
        if isinstance(confined, Finding):
            return Verdict(confined)
        problem = confined
    if content.startswith("flat") and (finding := laws.flatness(problem)):
        return Verdict(finding)
    if spec.premultiply_alpha and spec.kernel != "nearest":
        problem = channels_last(problem)
    taps = problem.exact_taps()
    variants = variants_for(problem, allowed)
    verdict = _explain(problem, taps, variants, content == "noise")
    if verdict.finding and spec.kernel in ("box", "nearest"):
        return _explain_with_ties(problem, taps, variants, content == "noise") or verdict
    return verdict


def copies_values(problem: ResizeSample) -> bool:
    return problem.spec.kernel == "nearest" and problem.source.dtype == problem.output.dtype


def variants_for(problem: ResizeSample, allowed: tuple[Arithmetic, ...]) -> tuple[Variant, ...]:
    spec, held = problem.spec, problem.dtype_range
    changed = changed_axes(spec, problem.maps)
    return variants_of(allowed, held, problem.layout.spatial_names, changed, spec.edge != "zero")


def strip_kind(problem: ResizeSample) -> type[Strip]:
    return AlphaStrip if problem.spec.premultiply_alpha and problem.spec.kernel != "nearest" else Strip


def _survey(strips: Strips, variant: Variant, tally: Tallier) -> ErrorTotals:
    survey = ErrorTotals()
    for strip in strips:
        survey.add(strip, *tally(strip, variant))
    return survey


def _explain(
    problem: ResizeSample, taps: Sequence[Taps], variants: Sequence[Variant], is_noise: bool
) -> Verdict:
    """Tries each variant against the least that its bound can be, and only then against the bound."""
    strips = Strips(problem, taps, strip_kind(problem))
    unexplained: list[tuple[ErrorTotals, Variant]] = []
    biased = None

    def explains(variant: Variant, tally: Tallier) -> bool:
        nonlocal biased
        survey = _survey(strips, variant, tally)
        if survey.wrong:
            unexplained.append((survey, variant))
            return False
        finding = laws.bias(problem, strips, variant, survey) if is_noise else None
        biased = biased or finding
        return not finding

    for variant in variants:
        if explains(variant, cheap_tally):
            return Verdict(None, variant.name)
    ceiling, candidates = Ceiling(problem, taps), sorted(unexplained, key=_distance)
    unexplained.clear()
    for survey, variant in candidates:
        if not survey.error > ceiling.of(variant) and explains(variant, full_tally):
            return Verdict(None, variant.name)
    if not (biased or unexplained):  # it is so far out that the exact bound does not matter
        variant = candidates[0][1]
        loosest = _survey(strips, variant._replace(floor=ceiling.of(variant), relative=0.0), cheap_tally)
        return Verdict((loosest if loosest.wrong else candidates[0][0]).finding())
    return Verdict(biased or min(unexplained, key=_distance)[0].finding())


def _distance(attempt: tuple[ErrorTotals, Variant]) -> tuple[int, float]:
    return attempt[0].wrong, attempt[0].error


def largest_drift(allowed: Sequence[Arithmetic]) -> Drift:
    return Drift(*map(max, zip(*map(drift_of, allowed), strict=True)))


def tie_options(problem: ResizeSample, allowed: Sequence[Arithmetic]) -> list[Options] | None:
    drift = largest_drift(allowed)
    options = [
        options_for(problem.spec, each, drift, build_taps(problem.spec, each)) for each in problem.maps
    ]
    return options if any(len(each.start) > 1 for each in options) else None


def _per_position(problem: ResizeSample, flags: Flags) -> Flags:
    return np.asarray(flags.all(axis=tuple(a for a in range(flags.ndim) if a not in problem.layout.spatial)))


def _explain_with_ties(
    problem: ResizeSample, exact: Sequence[Taps], variants: Sequence[Variant], is_noise: bool
) -> Verdict | None:
    options = tie_options(problem, [variant.arithmetic for variant in variants])
    if not options:
        return None
    cells, settled = _settle(problem, exact, variants, options)
    verdict = _explain(problem, _taps_of(problem, exact, cells), variants, is_noise)
    return verdict if settled or verdict.finding else Verdict(_lost_pixel(problem, options, cells))


def chosen_taps(problem: ResizeSample, allowed: tuple[Arithmetic, ...]) -> list[Taps] | None:
    """The tables with each tie as the output has it, if any choice explains the output."""
    exact, options = problem.exact_taps(), tie_options(problem, allowed)
    cells, settled = (
        _settle(problem, exact, variants_for(problem, allowed), options) if options else ([], False)
    )
    return _taps_of(problem, exact, cells) if settled else None


def _taps_of(problem: ResizeSample, exact: Sequence[Taps], cells: list[Cells]) -> list[Taps]:
    return [cell_taps(each, taps, problem.spec) for each, taps in zip(cells, exact, strict=True)]


def _settle(
    problem: ResizeSample, exact: Sequence[Taps], variants: Sequence[Variant], options: Sequence[Options]
) -> tuple[list[Cells], bool]:
    def fits(cells: list[Cells]) -> Flags:
        strip = strip_kind(problem)(problem, _taps_of(problem, exact, cells))
        flags = np.empty((len(loosest), *problem.output.shape), bool)
        for variant, each in zip(loosest, flags, strict=True):
            full_tally(strip, variant, each)
        return _per_position(problem, np.asarray(flags.any(axis=0)))

    # These kernels never overshoot, so an arithmetic's last variant allows all that its others do.
    loosest = list({variant.arithmetic: variant for variant in variants}.values())
    return settle(options, fits)


def _lost_pixel(problem: ResizeSample, options: Sequence[Options], cells: list[Cells]) -> Finding | None:
    for name, each, (start, stop) in zip(problem.layout.spatial_names, options, cells, strict=True):
        for index in np.flatnonzero(stop[:-1] != start[1:])[: int(each.tiled)]:
            where = "neither" if stop[index] < start[index + 1] else "both"
            pixel = min(stop[index], start[index + 1])
            message = f"on axis {name}, source pixel {pixel} lies between cells {index} and {index + 1}"
            return Finding("tie", f"{message} and counts in {where}; it belongs to exactly one", 1)
    return None


def _judge_copies(problem: ResizeSample, allowed: Sequence[Arithmetic]) -> Verdict:
    expected = exact_copies(problem)
    if np.array_equal(expected, problem.output):
        return Verdict(None, COPIED)
    finding = differences(problem.output, closest_copies(problem, allowed))
    if finding and problem.spec.strict_ties:
        lenient = problem._replace(spec=replace_spec(problem.spec, strict_ties=False))
        if same_values(problem.output, closest_copies(lenient, allowed)).all():
            finding = replace(finding, message=f"{finding.message}; {ONLY_TIES}")
    return Verdict(finding, COPIED)


def exact_copies(problem: ResizeSample) -> Array:
    return gathered(problem, [nearest_indices(problem.spec, each) for each in problem.maps])


def closest_copies(problem: ResizeSample, allowed: Sequence[Arithmetic]) -> Array:
    """What nearest gives with the ties that best suit the output."""
    if options := tie_options(problem, allowed):

        def fits(cells: list[Cells]) -> Flags:
            return _per_position(
                problem, same_values(problem.output, gathered(problem, [c[0] for c in cells]))
            )

        return gathered(problem, [start for start, _ in settle(options, fits)[0]])
    return exact_copies(problem)


def gathered(problem: ResizeSample, indices: Sequence[Array]) -> Array:
    image = problem.source
    # Shrinking axes go first, so that no intermediate outgrows both the source and the output.
    for axis, chosen in sorted(
        zip(problem.layout.spatial, indices, strict=True),
        key=lambda pair: len(pair[1]) > image.shape[pair[0]],
    ):
        image = image.take(chosen, axis)
    if problem.spec.coords == "tf_crop_and_resize":
        fill_outside(image, problem)
    return image
