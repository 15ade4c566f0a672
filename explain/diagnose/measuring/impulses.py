"""What a function computes where it is wrong: its weights, or that it has none because it is not linear."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from ...probe.prober import Prober
from ...probe.statements import Statement
from ..indices import axis_names
from .edits import common_edit
from .errors import Errors
from .gauge import Gauge, NoResult, Weights

MOST_ROWS, LEAST_ROWS_FOR_AN_EDIT = 8, 3


def measurements(prober: Prober, errors: Sequence[Errors]) -> list[Statement]:
    """Measure the function at the first of these wrong outputs. The others confirm general claims."""
    spec, gauge = prober.profile.spec, Gauge(prober, errors[0])
    if spec.has_alpha or spec.has_transfer:  # the right result is not linear either
        return []
    found: list[Statement] = []
    with suppress(NoResult), prober.budget.share(0.8):
        flat = gauge.flat_fault(allows_gain=gauge.avoid_saturation())
        found = [flat] if flat else _of_weights(prober, gauge, errors)
    with suppress(NoResult):
        if (not found or found[0].label == "values:not-linear") and (contrast := gauge.contrast_fault()):
            found = [contrast]
    return found


def _of_weights(prober: Prober, gauge: Gauge, errors: Sequence[Errors]) -> list[Statement]:
    shape = errors[0].source.shape
    # A weight that is lost shows along every axis, so the one at fault is where the weights change shape.
    scaled, is_saturated = None, False
    for axis in range(len(shape) - 1, -1, -1):
        if (shape[axis] == 1 and axis != len(shape) - 2) or gauge.is_right_along(axis):
            continue
        weights = gauge.weights(axis)
        if not gauge.adds_up(weights):
            return [Statement("values:not-linear", "not-additive", {"case": gauge.case})]
        if gauge.is_saturated(weights):
            is_saturated = True
            continue
        changes_shape, change = gauge.departure(weights)
        if changes_shape:
            return list(_told(prober, gauge, weights, errors[1:]))
        if change > gauge.tolerance:
            scaled = weights
    if not scaled or is_saturated:
        return []
    total = gauge.total()
    if abs(total - scaled.expected[gauge.focus[scaled.axis]].sum()) <= 2 * gauge.tolerance:
        return [Statement("weights:measured", "weights", gauge.listed(scaled))]
    facts = {"case": gauge.case, "place": gauge.focus, "total": total, "tolerance": gauge.tolerance}
    return [Statement("weights:sum", "weights-sum", facts)]


def _told(prober: Prober, gauge: Gauge, weights: Weights, others: Sequence[Errors]) -> Iterator[Statement]:
    facts = gauge.listed(weights)
    if facts["axis"] in "NC":
        yield Statement("weights:planes", "weights", facts)
        yield from _foreign_taps(gauge, weights)
        return
    rows = list(gauge.wrong_rows(weights))[:MOST_ROWS]
    try:
        for other in others:
            if rows and common_edit(rows) and axis_names(other.case) == axis_names(gauge.case):
                second = Gauge(prober, other)
                second.avoid_saturation()
                measured = second.weights(weights.axis)
                rows += list(second.wrong_rows(measured))[:MOST_ROWS] if second.departure(measured)[0] else []
    except NoResult:
        pass
    if len(rows) >= LEAST_ROWS_FOR_AN_EDIT and (found := common_edit(rows)):
        general = {"axis": facts["axis"], "edit": found[0], "is_rescaled": found[1], "outputs": len(rows)}
        yield Statement(f"weights:{found[0].kind}", "edit", general)
    yield Statement("weights:measured", "weights", facts)
    if gauge.case.source[weights.axis - 1] == gauge.case.size[weights.axis - 1]:
        yield from _foreign_taps(gauge, weights)


def _foreign_taps(gauge: Gauge, weights: Weights) -> Iterator[Statement]:
    """Find which of its taps the focus takes from another channel, batch item or line, if only some are."""
    axis, own = weights.axis, gauge.focus[weights.axis]
    excess = weights.got[own] - weights.expected[own]
    excess[np.searchsorted(weights.cuts, own, "right") - 1] = 0
    plane = weights.cuts[int(np.abs(excess).argmax())]
    for spatial in (each for each in range(len(gauge.focus) - 2, 0, -1) if each != axis):
        try:
            home = gauge.weights(spatial, {axis: slice(own, own + 1)})
            abroad = gauge.weights(spatial, {axis: slice(plane, plane + 1)})
        except NoResult:
            return
        output = gauge.focus[spatial]
        taps = np.flatnonzero(np.abs(home.expected[output]) > 1e-9)
        is_lost = np.abs(home.got[output] - home.expected[output])[taps] > gauge.tolerance
        is_kept = ~is_lost & (np.abs(home.expected[output][taps]) > 2 * gauge.tolerance)
        is_foreign = (
            abs(abroad.got[output].sum() - (home.expected[output] - home.got[output]).sum())
            <= 3 * gauge.tolerance
        )
        is_exact = (np.diff(home.cuts)[taps] == 1).all() and not any(map(gauge.is_saturated, (home, abroad)))
        if is_lost.any() and is_kept.any() and is_foreign and is_exact:
            names = axis_names(gauge.case)
            facts = {"axis": names[spatial], "taps": np.flatnonzero(is_lost).tolist(), "count": len(taps)}
            yield Statement("", "foreign-taps", facts | {"plane": names[axis], "index": plane})
            return
