"""Sentences on what was measured of a function."""

from collections.abc import Iterator

from ...explain import specs
from ...explain.identify.measurements import AxisMeasurement
from ...explain.identify.tone import Flat, ToneFindings
from ...reference import Spec
from ..tone_text import numbers
from ..wording import plural

MOST_WEIGHTS = 16
# Outputs that stray further from their line than this, in pixels, are said to.
NOTABLE_SCATTER = 0.1


def _flat(flat: Flat) -> str:
    return f"a flat {numbers(flat.given)} becomes {numbers(flat.returned)}"


def values(found: ToneFindings) -> Iterator[str]:
    if found.flats:
        listed = "; ".join(map(_flat, found.flats))
        yield f"No gain, curve or order of channels describes flat images: {listed}."
    if found.past_depth:
        yield f"Values past the bit depth are not clamped to it: {_flat(found.past_depth)}."
    if found.mixing_exponent:
        yield f"It mixes values as if it first raised them to the power {found.mixing_exponent:g}."
    if found.nonlinearity:
        yield (
            "It is not linear: the mean of two images does not give the mean of their results, by "
            f"{found.nonlinearity:.0%} of their contrast."
        )


def axis(found: AxisMeasurement) -> Iterator[str]:
    line = f"{found.step:.3f} i {'-' if found.offset < 0 else '+'} {abs(found.offset):.2f}"
    line += f", give or take {found.scatter:.1f}" if found.scatter > NOTABLE_SCATTER else ""
    line += f", as with {found.coords}" if found.coords else ""
    yield f"From {found.source} to {found.size}, output i lies at {line}."
    if any(found.blank):
        ends = [
            f"the {end} {plural(count, 'output')}"
            for end, count in zip(("first", "last"), found.blank, strict=True)
            if count
        ]
        yield f"The source does not reach {' and '.join(ends)}."
    if found.weights:
        listed = " ".join(f"{each:.2f}" for each in found.weights[:MOST_WEIGHTS])
        more = " ..." if len(found.weights) > MOST_WEIGHTS else ""
        named = f", as with {_kernel(found.kernel)}" if found.kernel else ""
        yield f"From pixel {found.first} on, output {found.output} takes {listed}{more}{named}."


def _kernel(spec: Spec) -> str:
    changed = {"kernel": spec.kernel} | specs.changes(Spec(), spec)
    return ", ".join(f"{field}={specs.literal(value)}" for field, value in changed.items())


def inseparability(share: float) -> str:
    return f"It is not separable: a pass along each axis misses its result by {share:.1%} of the range (RMS)."
