"""Naming the mapping and the window from the steps and offsets that were measured at several sizes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ....conformance.judge.sample import Floats
from ....reference.fields import NAMED_MAPPINGS
from ...specs import Changes

# A measured line is good to about so many pixels, and to a share of the scatter around it.
PRECISION, SHARE_OF_SCATTER = 0.015, 0.12
# Where nearest reads, on average, from its coordinate.
ROUNDING_BIASES = {"floor": -0.5, "round_prefer_ceil": 0.0, "ceil": 0.5}


class Line(NamedTuple):
    """On an axis from `source` to `size` pixels, output i lies at step * i + offset."""

    axis: int
    source: int
    size: int
    step: float
    offset: float
    scatter: float


class Guess(NamedTuple):
    """Fields that give a mapping, how many numbers were fitted for them, and the error left, in pixels."""

    changes: Changes
    fitted: int
    error: float


def guesses(lines: Sequence[Line], rank: int, copies: bool = False) -> list[Changes]:
    """Return the simplest mapping that agrees with the lines, and the named one that comes nearest.

    For a kernel that `copies`, the rounding is part of the mapping.
    """
    if not lines:
        return []
    found = []
    for rounding, bias in ROUNDING_BIASES.items() if copies else [("", 0.0)]:
        moved = [line._replace(offset=line.offset - bias) for line in lines]
        extra = {"nearest_rounding": rounding} if rounding else {}
        found += [each._replace(changes=each.changes | extra) for each in _all_guesses(moved, rank)]
    scatter = float(np.median([line.scatter for line in lines]))
    allowed = max(PRECISION + SHARE_OF_SCATTER * scatter, 1.5 * min(each.error for each in found))
    ranked = sorted(found, key=lambda each: (each.fitted, round(each.error, 3)))
    fitting = [each for each in ranked if each.error <= allowed]
    simplest = [each for each in fitting if each.fitted == fitting[0].fitted][:2]
    return [each.changes for each in [*simplest, *([] if ranked[0] in simplest else ranked[:1])]]


def name_of(line: Line) -> str:
    """Name the `coords` that give this line, if any do."""
    named = (each for each in _all_guesses([line._replace(axis=0)], 1) if not each.fitted)
    nearest = min(named, key=lambda each: each.error)
    return nearest.changes["coords"] if nearest.error <= PRECISION + SHARE_OF_SCATTER * line.scatter else ""


def _all_guesses(lines: Sequence[Line], rank: int) -> Iterator[Guess]:
    """Solve each family by least squares. With w and s the window's length and start, a line says that

    step * size = w * source + a - b * step, and offset = s * source + p * step + q.
    """
    axes, source, size, step, offset, _ = np.array(lines).T
    measured = sorted({line.axis for line in lines})
    on_axis = [(axes == axis).astype(float) for axis in measured]
    # An axis that was not measured takes the mapping of the first that was.
    places = [measured.index(axis) if axis in measured else 0 for axis in range(rank)]
    for has_window in (False, True):
        windows = [source * each for each in on_axis] if has_window else []
        families: list[tuple[str, tuple[float, ...], Sequence[Floats]]]
        families = [(name, mapping, []) for name, mapping in NAMED_MAPPINGS.items()]
        families += [("", (0.0,) * 4, groups) for groups in ([np.ones(len(lines))], on_axis)]
        for name, (p, a, b, q), groups in families:
            stretches, span_error = _solved(
                [*windows, *groups, *(-step * each for each in groups)], step * (size + b) - source - a
            )
            shifts, shift_error = _solved(
                [*windows, *(step * each for each in groups), *groups], offset - p * step - q
            )
            changes: Changes = {"coords": name}
            if groups:
                (a_s, b_s), (p_s, q_s) = (np.split(each[len(windows) :], 2) for each in (stretches, shifts))
                chosen = places if len(groups) > 1 else [0]
                changes = {"mapping": _numbers([each[at] for at in chosen for each in (p_s, a_s, b_s, q_s)])}
            if windows:
                starts = [shifts[measured.index(axis)] if axis in measured else 0 for axis in range(rank)]
                lengths = [
                    1 + stretches[measured.index(axis)] if axis in measured else 1 for axis in range(rank)
                ]
                changes["window"] = _numbers([*starts, *np.add(starts, lengths)])
            yield Guess(changes, len(windows) + 2 * len(groups), float(np.hypot(span_error / 2, shift_error)))


def _solved(columns: Sequence[Floats], values: Floats) -> tuple[Floats, float]:
    """Return the least-squares coefficients, and the RMS of what is left."""
    matrix = np.array(columns).reshape(len(columns), len(values)).T
    coefficients = (
        np.linalg.lstsq(matrix, values, rcond=None)[0].astype(np.float64) if columns else np.empty(0)
    )
    return coefficients, float(np.sqrt(np.mean((values - matrix @ coefficients) ** 2)))


def _numbers(values: Sequence[float]) -> tuple[float, ...]:
    return tuple(round(float(each), 5) for each in values)
