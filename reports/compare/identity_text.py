"""What `identify` says, on a terminal and as JSON."""

from collections.abc import Iterator, Sequence
from textwrap import fill

import numpy as np
from msgspec.structs import asdict

from ...backends.arithmetic import Arithmetic
from ...conformance.cases.case import size_text
from ...explain import specs
from ...explain.identify.identity import Exceptions, Identity, IntegerModel, Place
from ...explain.identify.measurements import KERNEL_REACH
from ...reference import Spec
from .. import spec_text
from ..run.sentences import sentence
from ..tone_text import tone_text
from ..wording import plural, printable
from . import measurement_text

MOST_LISTED = 5
PLOT_COLUMNS_PER_PIXEL, PLOT_ROWS_PER_UNIT = 6, 8
LABEL_WIDTH, LINE_WIDTH = 15, 110
# What stands between a resize's name and its Spec.
VERBS = {"identified": "is", "ambiguous": "fits, among others,", "partly": "is mostly"}
_LINES = {"width": "column", "height": "row", "depth": "slice"}


def document(identity: Identity) -> dict[str, object]:
    """Return what `--json` prints, and `--like` reads."""
    model, exceptions = identity.model, identity.exceptions
    fields = asdict(identity)
    del fields["cases"]
    return fields | {
        "causes": _causes(identity),
        "rounding": model and model.rounding,
        "model": model and _model(model),
        "exceptions": exceptions and " ".join(_exceptions(exceptions, identity.checked)),
        "departing_cases": [case.id for case in exceptions.cases] if exceptions else [],
    }


def text(identity: Identity) -> str:
    lines = list(_fitted(identity, identity.spec) if identity.spec else _unfitted(identity))
    for cause in _causes(identity):
        lines += _labelled("Cause", cause)
    if identity.kernel:
        lines += ["", "Measured kernel, against distance in source pixels:", *_plot(identity.kernel)]
    return printable("\n".join(lines))


def _causes(identity: Identity) -> list[str]:
    return [" ".join(map(sentence, statements)) for statements in identity.causes]


def _labelled(label: str, *paragraphs: str) -> Iterator[str]:
    for number, paragraph in enumerate(paragraphs):
        lead = f"  {label}:" if label and not number else ""
        yield fill(
            paragraph,
            LINE_WIDTH,
            initial_indent=f"{lead:{LABEL_WIDTH - 1}} ",
            subsequent_indent=" " * LABEL_WIDTH,
            break_on_hyphens=False,
            break_long_words=False,
        )


def _fitted(identity: Identity, spec: Spec) -> Iterator[str]:
    idle = identity.idle_fields
    yield f"{identity.name} {VERBS[identity.verdict]} {spec_text.summary(spec, idle)}"
    if identity.tone:
        yield from _labelled("Besides", tone_text(identity.tone))
    if identity.measurements:
        yield from _labelled("Values", *measurement_text.values(identity.measurements.values))
    yield from _labelled("Profiles", ", ".join(identity.profiles) or "none of the built-in ones")
    for dtype, arithmetic in identity.arithmetic.items():
        yield from _labelled("Arithmetic", f"{dtype}: {_arithmetic(identity, spec, arithmetic)}")
    fixed = " Its sizes are fixed, so the Spec is known only at those." if identity.has_fixed_sizes else ""
    if identity.exceptions:
        yield from _labelled("Checked", *_exceptions(identity.exceptions, identity.checked))
    else:
        yield from _labelled("Checked", f"it passes {plural(identity.checked, 'case')}.{fixed}")
    if equivalent := [each for each in identity.equivalent if not set(specs.changes(spec, each)) & set(idle)]:
        yield f"  The same as: {_differences(spec, equivalent)}"
    if identity.within_rounding:
        yield f"  The same, to within rounding, as: {_differences(spec, identity.within_rounding)}"
    if identity.alternatives:
        yield f"  The evidence cannot tell it from: {_differences(spec, identity.alternatives)}"


def _unfitted(identity: Identity) -> Iterator[str]:
    measurements = identity.measurements
    if measurements and measurements.randomness:
        yield f"{identity.name} is random, so it has no Spec."
        yield f"  Two results of one input differ by up to {measurements.randomness:.1%} of the range."
        return
    yield f"No Spec fits {identity.name}."
    if identity.nearest:
        off = f"It is off by {identity.residual:.2%} of the range (RMS), which rounding does not explain."
        yield from _labelled("Nearest", spec_text.summary(identity.nearest), off)
    elif identity.residual and not measurements:
        yield f"  The best that was tried is off by {identity.residual:.1%} of the range (RMS)."
    for direction, spec in identity.nearest_by_direction.items():
        yield f"  When {direction}, it passes as {spec_text.summary(spec)}"
    if identity.tone:
        yield from _labelled("Besides", tone_text(identity.tone))
    if measurements:
        yield from _labelled("Values", *measurement_text.values(measurements.values))
        for axis in measurements.axes:
            yield from _labelled(axis.axis.capitalize(), *measurement_text.axis(axis))
        if measurements.inseparability:
            yield from _labelled("Both axes", measurement_text.inseparability(measurements.inseparability))


def _arithmetic(identity: Identity, spec: Spec, arithmetic: Arithmetic) -> str:
    if identity.model and identity.model.is_exact:
        sentences = [_model(identity.model)]
    elif spec.traits.copies:
        sentences = ["values are copied."]
    else:
        weights = f"{arithmetic.weight_bits}-bit" if arithmetic.weights == "fixed" else arithmetic.weights
        parts = [f"{arithmetic.coordinates} coordinates", f"{weights} weights"]
        parts += [f"rounding {arithmetic.rounding}"] if arithmetic.rounding != "nearest" else []
        parts += ["a rounding between passes"] if arithmetic.intermediate != "none" else []
        parts += [f"up to {arithmetic.extra_error:.2g} more of error"] if arithmetic.extra_error else []
        sentences = [f"{', '.join(parts[:-1])} and {parts[-1]} explain it."]
    for what, bits in (("steps", arithmetic.step_bits), ("positions", arithmetic.position_bits)):
        sentences += [f"That takes {what} of {bits} fractional bits."] if bits else []
    return " ".join(sentences)


def _model(model: IntegerModel) -> str:
    named: dict[object, str] = {None: "too fine to measure", "int16": "int16, scaled to the largest"}
    weights = named.get(model.weights, f"of {model.weights} fractional bits")
    between = "no clamp between passes"
    if model.first_passes:
        between = f"rounded and clamped between passes, {' or '.join(model.first_passes)} first"
    return (
        f"rounding {model.rounding}; weights {weights}; {between}. "
        f"That model gives {model.reproduced:.1%} of the values exactly."
    )


def _exceptions(exceptions: Exceptions, checked: int) -> Iterator[str]:
    count = len(exceptions.cases)
    verb = "departs" if count == 1 else "depart"
    yield f"{count} of {checked} cases {verb} from it{', such as' if count > 3 else ''}:"
    for at in dict.fromkeys([0, count // 2, count - 1]):  # the smallest, a middling one and the largest
        case, finding, place = exceptions.cases[at], exceptions.findings[at], exceptions.places[at]
        sizes = f"{size_text(case.source)} to {size_text(case.size)}, {plural(case.channels, 'channel')}"
        message = finding.message.strip().rpartition("\n")[2].rstrip(".")
        yield f"{sizes}{f', in {_place(place)}' if place else ''}: {message}."
    if exceptions.pass_when_calm:
        yield "The same sizes pass on noise that keeps away from the ends of the range."
    if exceptions.pass_inside:
        yield "Those that are large enough to have a middle pass there, away from the borders."
    if exceptions.vary:
        yield "At such a size, two calls with one input gave different results."


def _place(place: Place) -> str:
    line, count = _LINES[place.axis], place.last - place.first + 1
    lines = line if count == 1 else f"{count} {line}s"
    if place.first == 0 or place.last == place.length - 1:
        return f"the {'last' if place.first else 'first'} {lines}"
    return f"{line} {place.first}" if count == 1 else f"{line}s {place.first} to {place.last}"


def _differences(spec: Spec, others: Sequence[Spec]) -> str:
    listed = [
        ", ".join(f"{field}={specs.literal(value)}" for field, value in specs.changes(spec, other).items())
        for other in others[:MOST_LISTED]
    ]
    if len(others) > MOST_LISTED:
        listed.append(f"and {len(others) - MOST_LISTED} more")
    return "; ".join(listed)


def _plot(points: Sequence[tuple[float, float]]) -> Iterator[str]:
    distances, weights = np.nan_to_num(np.array(points)).T
    columns = np.linspace(-KERNEL_REACH, KERNEL_REACH, 2 * KERNEL_REACH * PLOT_COLUMNS_PER_PIXEL + 1)
    heights = np.rint(np.interp(columns, distances, weights).clip(-1, 2) * PLOT_ROWS_PER_UNIT)
    top, bottom = int(max(heights.max(), PLOT_ROWS_PER_UNIT)), int(min(heights.min(), 0))
    for row in range(top, bottom - 1, -1):
        label = f"{row / PLOT_ROWS_PER_UNIT:.1f}" if row % (PLOT_ROWS_PER_UNIT // 2) == 0 else ""
        background = "-" if row == 0 else " "
        marks = "".join("*" if height == row else background for height in heights)
        yield f"{label:>5} |{marks}".rstrip()
    ticks = range(-KERNEL_REACH, KERNEL_REACH + 1)
    yield "  " + "".join(f"{distance:{PLOT_COLUMNS_PER_PIXEL}d}" for distance in ticks)
