"""What the wrong values are, as far as the outputs themselves show it."""

from collections.abc import Sequence
from math import prod

import numpy as np

from ....conformance.judge.sample import Array
from ....conformance.plan.peers import Peer
from ....conformance.results.records import Failure
from ....reference import parse_layout
from ...probe.prober import Prober
from ...probe.statements import Statement
from ..choosing import LARGEST_PROBE, spread
from ..indices import axis_names, worst_place
from .errors import Errors

# So many values must agree, since a few can by chance.
LEAST_VALUES = 4
MOST_LINES, MOST_PLACES = 12, 64


def constant(errors: Sequence[Errors], members: Sequence[Failure]) -> Statement | None:
    """Test whether every wrong value is the same, or is the same distance from the right one."""
    got = np.concatenate([each.got[each.wrong][:10_000] for each in errors]).astype(np.float64)
    expected = np.concatenate([each.expected[each.wrong][:10_000] for each in errors]).astype(np.float64)
    if len(np.unique(expected)) < LEAST_VALUES:
        return None
    seen = [each.finding for each in members if worst_place(each.case, each.finding)]
    worst = [float(each.got or 0) for each in seen]
    if len(values := np.unique(np.concatenate([got, worst]))) == 1:
        return Statement("values:constant", "constant", {"value": float(values[0])})
    gaps = np.concatenate(
        [got - expected, [float(each.got or 0) - float(each.expected or 0) for each in seen]]
    )
    if np.ptp(gaps) <= errors[0].tolerance < np.abs(gaps).min() / 2:
        return Statement("values:offset", "constant-error", {"error": float(gaps.mean())})
    return None


def displaced(errors: Sequence[Errors], others: Sequence[Errors]) -> Statement | None:
    """Test whether the wrong lines of an axis hold the right values of other lines.

    One distance is given for them all only if the `others`, which may be less clear, show no other.
    """
    names = axis_names(errors[0].case)
    errors = [each for each in errors if axis_names(each.case) == names]
    if sum(len(np.unique(each.got[each.wrong][:1000])) for each in errors) < 2 * LEAST_VALUES:
        return None
    for axis in range(len(names) - 1, -1, -1):
        tested = [(each.case, _origins(each, axis)) for each in errors]
        found = [origins for _, origins in tested if origins]
        if found and all(origins is not None for _, origins in tested):
            case = next(case for case, origins in tested if origins)
            further = [_origins(each, axis) or {} for each in others if axis_names(each.case) == names]
            steps = {origin - line for each in found + further for line, origin in each.items()}
            step = steps.pop() if len(steps) == 1 and sum(map(len, found)) > 1 else 0
            facts = {
                "case": case,
                "axis": names[axis],
                "origins": found[0],
                "step": step,
                "outputs": len(errors),
            }
            return Statement("values:displaced", "displaced", facts)
    return None


def _origins(errors: Errors, axis: int) -> dict[int, int] | None:
    """For some wrong lines, find the line whose right values they hold. It is None unless all have one."""
    got, expected, wrong = (np.moveaxis(each, axis, 0) for each in errors[2:])
    origins = {}
    for line in spread(np.flatnonzero(wrong.any(axis=tuple(range(1, wrong.ndim)))).tolist(), MOST_LINES):
        places = tuple(each[:: len(each) // MOST_PLACES + 1] for each in np.nonzero(wrong[line]))
        values: Array = got[line][places].astype(np.float64)
        gaps = np.abs(np.moveaxis(expected, 0, -1)[places].T - values)
        # Passes that saturate in between move a few values further.
        fits = np.flatnonzero((gaps <= errors.tolerance).mean(axis=1) >= 0.9)
        if not len(fits):
            return None
        if len(np.unique(values)) > 2 and line not in fits:  # fewer may fit by chance
            origins[line] = int(fits[np.abs(fits - line).argmin()])
    return origins


def row_pitch(prober: Prober, errors: Errors) -> Statement | None:
    """Test whether the output is the right one for a source whose rows begin at another distance."""
    case, layout = errors.case, parse_layout(errors.case.layout)
    source, row_axis = layout.pack(errors.source), layout.spatial[0]
    if (
        len(case.size) != 2
        or case.source[0] < 3
        or case.values > LARGEST_PROBE // 10
        or errors.wrong.mean() < 0.2
    ):
        return None
    flat, row = source.ravel(), prod(source.shape[row_axis + 1 :])
    pixel = row // case.source[1]
    rows = np.indices(source.shape)[row_axis].ravel()
    likely = [
        case.size[1] * pixel,
        case.source[0] * pixel,
        case.source[1],
        row - 1,
        row + 1,
        row - pixel,
        row + pixel,
    ]
    likely += [
        -(-row // block) * block
        for unit in (1, pixel)
        for block in (unit * 2**power for power in range(1, 7))
    ]
    likely += [row // block * block for block in (2 * pixel, 4 * pixel, 8 * pixel, 4, 8, 16)]
    # The first rows, since the last would be read from beyond the source.
    top = errors.wrong & (np.arange(case.size[0]) < case.size[0] / 2)[:, None, None]
    for pitch in dict.fromkeys(likely):
        places = np.arange(flat.size) + rows * (pitch - row)
        expected = prober.expected(case, flat.take(places, mode="wrap").reshape(source.shape))
        gaps = (
            None if expected is None else np.abs(layout.unpack(expected)[top] - errors.got[top].astype(float))
        )
        if gaps is not None and gaps.size > 4 * LEAST_VALUES and (gaps <= errors.tolerance).mean() > 0.9:
            return Statement("values:row-pitch", "row-pitch", {"case": case, "pitch": pitch, "row": row})
    return None


def narrow_type(errors: Sequence[Errors]) -> Statement | None:
    """Test whether a narrower type could hold every output, though it could not hold the right ones."""
    got = np.concatenate([each.got.flat[:1000] for each in errors])
    expected = np.concatenate([each.expected.flat[:1000] for each in errors])
    for dtype in ("float16", "float32", "float64"):
        if (
            len(np.unique(got)) > 20
            and _held(got, dtype) == 1
            and _held(expected.astype(got.dtype), dtype) < 0.3
        ):
            return Statement("arithmetic:narrow-type", "fit-in-type", {"dtype": dtype})
    return None


def _held(values: Array, dtype: str) -> float:
    """Return the share of the values that a type holds exactly, or that lie at their own type's limit."""
    is_saturated = values.dtype.kind == "i" and np.abs(values / np.iinfo(values.dtype).max) > 0.999
    return float(np.mean((values.astype(dtype).astype(values.dtype) == values) | is_saturated))


def size_of_errors(members: Sequence[Failure], peer: Peer | None) -> Statement:
    """Say how wrong the failures are, from what the run saw."""
    of_values = [each for each in members if worst_place(each.case, each.finding)]
    usual = [each for each in of_values if each.case.content in ("noise", "binary")] or of_values
    if not usual:
        return Statement("symptom:value", "value")
    # The largest error may be mostly the gap between two orders of the passes, of which either is right.
    worst = sorted(usual, key=lambda each: each.finding.error)[-1 if peer else len(usual) // 2]
    gaps = [float(each.finding.got or 0) - float(each.finding.expected or 0) for each in of_values]
    sign = "high" if min(gaps) > 0 else "low" if max(gaps) < 0 else ""
    share = float(np.median([each.finding.wrong / max(each.finding.total, 1) for each in usual]))
    facts: dict[str, object] = {"error": worst.finding.error, "bound": worst.finding.bound, "share": share}
    facts |= {"sign": sign if len(gaps) > 5 else "", "peer": peer.label if peer else ""}
    return Statement("peer:differs" if peer else "symptom:value", "error-size", facts)
