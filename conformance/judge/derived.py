"""The default policy: one variant of the declared arithmetic must explain the whole output."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

import numpy as np

from ...backends.arithmetic import Arithmetic
from ...reference import Taps
from ...reference.values.transfer import SLOPE
from . import laws, nonfinite
from .bounds import Clamping, Tallier, cheap_tally, clamping_of, full_tally, totals_of
from .comparison import Tally, compare
from .copies import closest_copies, copies_values, exact_copies, same_values
from .finding import Finding, Verdict, as_misplaced_pixel, as_only_ties
from .fixed import against_oracle, differences
from .policies import Policy
from .reading import reads_source_itself
from .sample import Flags, ResizeSample, largest_magnitude
from .stages import stages_of
from .stages.stage import Compared
from .strips import ErrorTotals, Strip, Strips, in_passes
from .tolerance.ceiling import Ceiling
from .tolerance.ties import Cells, Options, chosen_tables, per_position, settle, shorter_blurs, tie_options
from .tolerance.uncertainty import largest_drift
from .tolerance.variants import Variant, diffusion_reach, other_diffusions, variants_for

COPIED = "copied"
# The content of an input that no case made.
ANY_IMAGE = "image"
# With more values in and out, a first look that settles nothing would waste more than it saves elsewhere.
MOST_PLAIN_VALUES = 1 << 14
ORACLE_ARITHMETIC = Arithmetic(coordinates="exact")
NO_CLAMPING: Clamping = ((), (-inf, inf))


def judge_by(
    policy: Policy, sample: ResizeSample, allowed: tuple[Arithmetic, ...], content: str = ""
) -> Verdict:
    """Judge against the oracle, under any policy."""
    if policy.is_derived:
        return judge_derived(sample, allowed, content, strict=policy.kind != "derived")
    finding = against_oracle(sample, policy)
    if finding and finding.error < inf and _is_as_good_as_the_oracle(sample):
        finding = None
    if not finding and policy.kind == "exact":  # ties go either way there, but must still keep the laws
        finding = judge_derived(sample, allowed, content).finding
    return Verdict(finding)


def _is_as_good_as_the_oracle(sample: ResizeSample) -> bool:
    """The oracle sums in float64, in an order that depends on the machine. So its last bits prove nothing."""
    return sample.output.dtype == np.float64 and not judge_derived(sample, (ORACLE_ARITHMETIC,)).finding


def judge_derived(
    sample: ResizeSample, allowed: tuple[Arithmetic, ...], content: str = "", strict: bool = False
) -> Verdict:
    """Judge by the bounds that the `allowed` arithmetic implies.

    `content` is a case's, or `ANY_IMAGE`. If it is empty, the laws are waived. Otherwise it only affects
    how a failure is described, since the values say which laws apply.
    """
    if not sample.spec.is_plain:
        sample = with_stage_ties(sample, allowed)
    if copies_values(sample):
        return _judge_copies(sample, allowed)
    if plain := _plain_pass(sample, allowed):
        return Verdict(None, plain.name)
    verdict = _judge_values(sample, allowed, content, strict)
    if verdict.finding and not reads_source_itself(sample.spec):
        others = (_judge_values(each, allowed, content, strict) for each in shorter_blurs(sample, allowed))
        verdict = next((each for each in others if not each.finding), verdict)
    if not verdict.finding and sample.spec.bit_depth and (finding := laws.depth(sample)):
        return Verdict(finding)
    return verdict


def _plain_pass(sample: ResizeSample, allowed: tuple[Arithmetic, ...]) -> Variant | None:
    """Return the variant by which a small image passes, if that takes nothing but the least bound.

    Most cases end here, where setting up strips would cost more than the resize. It can fail nothing.
    """
    source, output, spec, layout = sample[:4]
    if source.size + output.size > MOST_PLAIN_VALUES or sample.ignored is not None:
        return None
    if not spec.is_plain or not reads_source_itself(spec):
        return None
    taps, dtype_range, expected = sample.exact_taps(), sample.dtype_range, {}
    for variant in variants_for(sample, allowed):
        if variant.diffusion or not variant.rounds_to_nearest:
            return None
        if (clamping := clamping_of(sample, variant)) not in expected:
            expected[clamping] = in_passes(source, layout.spatial, taps, *clamping or NO_CLAMPING)
        bound = variant.floor, variant.relative, dtype_range
        tally = compare(output, expected[clamping], None, *bound, None, True)
        if not tally.wrong:
            is_doubtful = laws.may_show_bias(tally) or nonfinite.holds_nonfinite(sample)
            return None if is_doubtful or laws.flatness(sample, allowed) else variant
    return None


def _judge_values(
    sample: ResizeSample, allowed: tuple[Arithmetic, ...], content: str, strict: bool
) -> Verdict:
    if nonfinite.holds_nonfinite(sample):
        rest, broken = nonfinite.split_off(sample, largest_drift(allowed), strict)
        verdict = _judge_bounds(rest, allowed, content)
        return Verdict(nonfinite.finding_on(sample, broken, verdict.finding)) if broken else verdict
    verdict = _judge_bounds(sample, allowed, content)
    if not content or (verdict.finding and not content.startswith("flat")):
        return verdict
    finding = laws.flatness(sample, allowed)
    return Verdict(finding) if finding else verdict


def with_stage_ties(sample: ResizeSample, allowed: Sequence[Arithmetic]) -> ResizeSample:
    """Return the sample with the ties of its stages as the output has them."""
    for stage in stages_of(sample.spec):
        sample = stage.settle_ties(sample, largest_drift(allowed))
    return sample


def _judge_bounds(sample: ResizeSample, allowed: tuple[Arithmetic, ...], content: str) -> Verdict:
    taps, variants = sample.exact_taps(), variants_for(sample, allowed)
    verdict = _explain(sample, taps, variants, content)
    if not verdict.finding or not (options := tie_options(sample, allowed)):
        return verdict
    cells, settled = _settle(sample, taps, variants, options)
    closest = _explain(sample, chosen_tables(sample, taps, cells), variants, content)
    if settled or closest.finding:
        return closest
    return Verdict(_misplaced_pixel(sample, options, cells, verdict.finding), closest.variant)


def _explain(
    sample: ResizeSample, taps: Sequence[Taps], variants: Sequence[Variant], content: str
) -> Verdict:
    """Try each variant against the least that its bound can be, and only then against the bound."""
    strips = Strips(sample, taps)
    if strips.is_large:
        return _explain_large(strips, variants, content)
    unexplained: list[tuple[ErrorTotals, Variant]] = []
    biases: list[Finding] = []

    def explains(variant: Variant, tally: Tallier) -> bool:
        totals = totals_of(strips, variant, tally)
        if totals.wrong:
            unexplained.append((totals, variant))
            return False
        if content and (finding := laws.bias(strips, variant, totals, content == "noise")):
            biases.append(finding)
            return False
        return True

    for variant in variants:
        if explains(variant, cheap_tally):
            return Verdict(None, variant.name)
    candidates = sorted(unexplained, key=_distance)
    unexplained.clear()
    ceiling = Ceiling(sample, taps)
    for totals, variant in candidates:
        may_fit = totals.is_near_miss() or not totals.wrong_error > ceiling.of(variant)
        if may_fit and explains(variant, full_tally):
            return Verdict(None, variant.name)
    for variant in _worth_diffusing(strips, unexplained):
        count = len(unexplained)
        if explains(variant, full_tally):
            return Verdict(None, variant.name)
        del unexplained[count:]  # a failure is described by the plain weights
    if biases:
        return Verdict(biases[0])
    if unexplained:
        return Verdict(min(unexplained, key=_distance)[0].finding())
    # It is so far out that the exact bound does not matter.
    totals, variant = candidates[0]
    beyond = totals_of(strips, _at_ceiling(variant, ceiling), cheap_tally)
    return Verdict((beyond if beyond.wrong else totals).finding())


def _explain_large(strips: Strips, variants: Sequence[Variant], content: str) -> Verdict:
    """Drop each variant at its first wrong strip. Only the one that came furthest describes a failure."""
    ceiling = Ceiling(strips.sample, strips.taps)
    unexplained: list[tuple[ErrorTotals, Variant]] = []
    right_strips: dict[Variant, int] = {}
    biases: list[Finding] = []

    def tally(strip: Strip, variant: Variant) -> tuple[Tally, Compared]:
        least = cheap_tally(strip, variant)
        if not least[0].wrong:
            return least
        if least[0].wrong_error > ceiling.of(variant):
            beyond = cheap_tally(strip, _at_ceiling(variant, ceiling))
            return beyond if beyond[0].wrong else least
        return full_tally(strip, variant)

    def explains(variant: Variant) -> bool:
        totals = ErrorTotals()
        for count, strip in enumerate(strips):
            totals.add(strip, *tally(strip, variant))
            if totals.wrong:
                unexplained.append((totals, variant))
                right_strips[variant] = count
                return False
        if content and (finding := laws.bias(strips, variant, totals, content == "noise")):
            biases.append(finding)
            return False
        return True

    found = next(filter(explains, variants), None)
    plain = list(unexplained)
    if found := found or next(filter(explains, _worth_diffusing(strips, plain)), None):
        return Verdict(None, found.name)
    if biases:
        return Verdict(biases[0])
    _, nearest = min(plain, key=lambda attempt: (-right_strips[attempt[1]], _distance(attempt)))
    return Verdict(totals_of(strips, nearest, tally).finding())


def _at_ceiling(variant: Variant, ceiling: Ceiling) -> Variant:
    """Return the variant with one bound for all values, which will do for gross errors."""
    return variant._replace(floor=ceiling.of(variant), relative=0.0)


def _worth_diffusing(strips: Strips, attempts: Sequence[tuple[ErrorTotals, Variant]]) -> list[Variant]:
    """Return the other ways of diffusing errors, for each attempt that missed by what those could change."""
    sample, taps = strips.sample, strips.taps
    found: list[Variant] = []
    for totals, variant in sorted(attempts, key=_distance):
        if not variant.arithmetic.error_diffusion:
            continue
        if not totals.excess > _span(sample) * diffusion_reach(variant, taps):
            found += other_diffusions(variant, taps)
    return found


def _span(sample: ResizeSample) -> float:
    """Return how much of a result an error in the weights is a share of, at most."""
    dtype_range = sample.dtype_range
    span = 2 * largest_magnitude(sample.source) if dtype_range.eps else dtype_range.high - dtype_range.low
    return span * SLOPE if sample.spec.has_transfer else span


def _distance(attempt: tuple[ErrorTotals, Variant]) -> tuple[int, float]:
    return attempt[0].wrong, attempt[0].wrong_error


def chosen_taps(sample: ResizeSample, allowed: tuple[Arithmetic, ...]) -> list[Taps] | None:
    """Return the tables with each tie as the output has it, if any choice explains the output."""
    options = tie_options(sample, allowed)
    if not options:
        return None
    exact = sample.exact_taps()
    cells, settled = _settle(sample, exact, variants_for(sample, allowed), options)
    return chosen_tables(sample, exact, cells) if settled else None


def _settle(
    sample: ResizeSample, exact: Sequence[Taps], variants: Sequence[Variant], options: Sequence[Options]
) -> tuple[list[Cells], bool]:
    loosest = variants
    if not sample.overshoots:  # an arithmetic's last variant then allows all that its others do
        loosest = list({variant.arithmetic: variant for variant in variants}.values())

    def fits(cells: list[Cells]) -> Flags:
        strip = Strip(sample, chosen_tables(sample, exact, cells))
        flags = np.empty((len(loosest), *sample.output.shape), bool)
        for variant, each in zip(loosest, flags, strict=True):
            full_tally(strip, variant, each)
        return per_position(sample, np.asarray(flags.any(axis=0)))

    return settle(options, fits)


def _misplaced_pixel(
    sample: ResizeSample, options: Sequence[Options], cells: list[Cells], values: Finding
) -> Finding | None:
    """Find a source pixel that lies in two of the cells, or in none, on an axis that they should tile."""
    for name, each, (start, stop) in zip(sample.layout.spatial_names, options, cells, strict=True):
        gaps = np.flatnonzero(stop[:-1] != start[1:])
        if each.tiled and len(gaps):
            cell = int(gaps[0])
            end, next_start = int(stop[cell]), int(start[cell + 1])
            return as_misplaced_pixel(values, name, min(end, next_start), cell, in_both=end > next_start)
    return None


def _judge_copies(sample: ResizeSample, allowed: Sequence[Arithmetic]) -> Verdict:
    if np.array_equal(exact_copies(sample), sample.output):
        return Verdict(None, COPIED)
    finding = differences(sample.output, closest_copies(sample, allowed))
    if finding and sample.spec.strict_ties:
        lenient = sample._replace(spec=replace(sample.spec, strict_ties=False))
        if same_values(sample.output, closest_copies(lenient, allowed)).all():
            finding = as_only_ties(finding)
    return Verdict(finding, COPIED)
