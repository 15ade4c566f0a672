"""Putting what was seen before the judge."""

from ....backends.arithmetic import Arithmetic
from ....conformance.judge.derived import judge_derived
from ....conformance.judge.finding import Finding
from ....conformance.judge.sample import Floats, ResizeSample
from ....reference import InputError, Spec, apply_taps, axis_maps, build_taps, parse_layout
from ...probe.probes import spec_for
from ..subject import Seen


def problem(spec: Spec, seen: Seen) -> ResizeSample:
    """Return it in the judge's form, with mappings that cover only the outputs that were seen."""
    case = seen.case
    spec = spec_for(spec, case)
    whole = axis_maps(spec, case.source, case.size, case.scale)
    maps = tuple(
        each._replace(target=count, offset=each.offset + start * each.slope)
        for each, start, count in zip(whole, seen.view.starts, seen.output.shape, strict=False)
    )
    return ResizeSample(seen.source, seen.output, spec, parse_layout(case.layout), maps)


def filtered(spec: Spec, seen: Seen) -> Floats:
    """Apply the Spec's tables alone, for the outputs that were seen."""
    sample = problem(spec, seen)
    return apply_taps(seen.source, sample.layout.spatial, [build_taps(spec, each) for each in sample.maps])


def departure(spec: Spec, allowed: tuple[Arithmetic, ...], seen: Seen) -> Finding | None:
    """Judge each value by its bound. The laws for flat and noisy inputs are for the gate's own inputs."""
    try:
        return judge_derived(problem(spec, seen), allowed).finding
    except InputError as error:  # that Spec cannot describe these sizes
        return Finding("shape", str(error))


def passes(spec: Spec, allowed: tuple[Arithmetic, ...], seen: Seen) -> bool:
    return departure(spec, allowed, seen) is None
