"""What `identify` says, on a terminal and as JSON."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import asdict

from ...explain import specs
from ...explain.identify.identity import Identity
from ...explain.identify.integer_model import IntegerModel
from ...explain.identify.probing import KERNEL_REACH
from ...reference import Spec
from .. import spec_text
from ..run import conditions
from ..run.sentences import sentence
from ..wording import plural, printable

MOST_LISTED = 5
PLOT_COLUMNS_PER_PIXEL, PLOT_ROWS_PER_UNIT = 6, 8
# What stands between a resize's name and its Spec.
VERBS = {"identified": "is", "ambiguous": "fits, among others,", "partly": "is mostly"}


def document(identity: Identity) -> dict[str, object]:
    """Return what `--json` prints, and `--like` reads."""
    fields, model = asdict(identity), identity.model
    del fields["dropped_taps"]
    return fields | {
        "rounding": model and model.rounding,
        "model": model and _model(model),
        "exceptions": _exceptions(identity),
    }


def text(identity: Identity) -> str:
    lines = list(_fitted(identity, identity.spec) if identity.spec else _unfitted(identity))
    if identity.kernel:
        lines += ["", "Measured kernel, against distance in source pixels:", *_plot(identity.kernel)]
    return printable("\n".join(lines))


def _fitted(identity: Identity, spec: Spec) -> Iterator[str]:
    yield f"{identity.name} {VERBS[identity.verdict]} {spec_text.summary(spec)}"
    yield f"  Profiles:    {', '.join(identity.profiles) or 'none of the built-in ones'}"
    for dtype, arithmetic in identity.arithmetic.items():
        if identity.model:
            words = _model(identity.model)
        elif spec.traits.copies:
            words = "values are copied."
        else:
            words = f"{arithmetic.coordinates} coordinates and {arithmetic.weights} weights explain it."
        if arithmetic.position_bits:
            words += f" Positions have {arithmetic.position_bits} fractional bits."
        yield f"  Arithmetic:  {dtype}: {words}"
    checked = _exceptions(identity) or f"it passes {plural(identity.checked, 'case')}."
    yield f"  Checked:     {checked}"
    if identity.equivalent:
        yield f"  The same as: {_differences(spec, identity.equivalent)}"
    if identity.alternatives:
        yield f"  The evidence cannot tell it from: {_differences(spec, identity.alternatives)}"


def _unfitted(identity: Identity) -> Iterator[str]:
    yield f"No Spec fits {identity.name}."
    if identity.nearest:
        yield f"  Nearest: {spec_text.summary(identity.nearest)}"
    yield f"  It is off by {identity.residual:.2%} of the range (RMS), which rounding does not explain."
    if exceptions := _exceptions(identity):
        yield f"  {exceptions}"
    for direction, spec in identity.nearest_by_direction.items():
        yield f"  When {direction}, it is close to {spec_text.summary(spec)}"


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


def _exceptions(identity: Identity) -> str | None:
    if identity.dropped_taps:
        return sentence(identity.dropped_taps)
    if not identity.exceptions:
        return None
    cases, clauses = identity.exceptions.cases, identity.exceptions.clauses
    where = f"when {conditions.words(clauses)}" if clauses else f"such as {cases[0].id.partition('/')[2]}"
    return f"{len(cases)} of {identity.checked} cases depart from it, {where}."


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
