"""The charts of `bench` and `history`, and the bars in their tables."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ...timing.records import Change, Measurement, Point, Trend
from .. import drawing
from ..wording import plural
from . import timing_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# One takes a tenth of a second or more to draw.
MOST_CHARTS = 9
MOST_DOTS = 16
MOST_COMMITS = 14
LONGEST_RUN_NAME = 14
MOST_RUNS_WITH_DOTS = 70
# The error of a NaN is stored as the largest float, which no axis can hold.
LARGEST_ERROR = 1e30
# In thresholds. A larger change fills its bar, so that the others can still be seen.
LONGEST_BAR = 8
_ROW_HEIGHT = 34
_KEY_LINE_HEIGHT = 18


def time_and_error(measured: Sequence[Measurement], profiles: Sequence[str]) -> str:
    """Draw a named row for each measurement of one job, with a dot for its time and another for its error.

    Its place in `profiles` gives it its colour.
    """
    case, rows = measured[0].case, range(len(measured))
    size, unit = timing_text.unit_of(max(each.seconds.value for each in measured))
    times = [each.seconds.value / size for each in measured]
    errors = [min(each.error, LARGEST_ERROR) for each in measured]
    colours = [drawing.colour(profiles.index(each.profile)) for each in measured]
    names = [
        f"{timing_text.in_layout(each.profile, each, measured)}, "
        f"{timing_text.duration(each.seconds.value)}{'' if each.rank else ', not ranked'}"
        for each in measured
    ]

    def draw(figure: "Figure") -> None:
        left, right = figure.subplots(ncols=2, sharey=True, width_ratios=(3, 2))
        left.set(xlabel=f"time of one call,\nin {unit}", yticks=[], ylim=(len(rows) - 0.6, -0.8))
        right.set(xlabel=f"largest error,\nin {timing_text.error_unit(case)}")
        for axes, values, bins in ((left, times, 4), (right, errors, 2)):
            axes.hlines(rows, 0, values, colors=colours, linewidth=1.5)
            axes.scatter(values, rows, c=colours, zorder=3)
            axes.set_xlim(0, 1.1 * max(values) or 1)
            axes.locator_params(axis="x", nbins=bins, steps=[1, 2, 5, 10])
            axes.xaxis.set_major_formatter("{x:,g}")
            axes.spines["left"].set_alpha(0.25)
        for row, name in zip(rows, names, strict=True):
            left.annotate(
                drawing.shortened(name), (0, row), (4, 7), textcoords="offset points", in_layout=False
            )

    job = timing_text.shared_job(measured)
    description = f"The time and the error of {job}. The fastest first: {'; '.join(names)}"
    return drawing.svg(draw, description, 70 + _ROW_HEIGHT * len(rows))


def trend(series: Trend) -> str:
    """Draw each run's time against the first runs', with the commits along the axis."""
    points = series.points
    levels = [each.level for each in points]
    machines = list(dict.fromkeys(each.machine for each in points))

    def draw(figure: "Figure") -> None:
        axes = figure.add_subplot(ylabel="time, against\nthe first runs")
        axes.plot(levels, color=drawing.INK, alpha=0.4, linewidth=1)
        for number, machine in enumerate(machines):
            runs = [run for run, each in enumerate(points) if each.machine == machine]
            runs = runs if len(points) <= MOST_RUNS_WITH_DOTS else runs[-1:]
            axes.plot(runs, [levels[run] for run in runs], "o", color=drawing.colour(number), markersize=5)
        key = dict(zip(machines, axes.lines[1:], strict=True)) if len(machines) > 1 else {}
        for step in series.steps:
            line = axes.axvline(step.index - 0.5, color=_colour_of(step.ratio), linestyle="--")
            key[f"a step: {timing_text.direction(step.ratio)} from here on"] = line
        if series.outlier:
            (ring,) = axes.plot(len(points) - 1, levels[-1], "o", color=_colour_of(series.outlier))
            ring.set(fillstyle="none", markersize=14, markeredgewidth=2)
            key[f"the newest run, {timing_text.percent(series.outlier)}: out of line"] = ring
        # With less room than this, mere noise would fill the chart.
        axes.update_datalim([(-0.5, 0.92), (len(points) - 0.5, 1.08)])
        axes.margins(0.02, 0.1)
        named = _runs_to_name(series)
        axes.set_xticks(named, [run_name(points[run]) for run in named], rotation=60, rotation_mode="anchor")
        for label in axes.get_xticklabels():
            label.set(horizontalalignment="right", verticalalignment="center")
        axes.locator_params(axis="y", nbins=5)
        axes.yaxis.set_major_formatter("{x:.3g}x")
        axes.grid(axis="y")
        drawing.add_key(figure, list(key.values()), list(key))

    description = (
        f"The time of {series.profile} over {plural(len(points), 'run')}, from {run_name(points[0])} to "
        f"{run_name(points[-1])}. The newest takes {timing_text.times(levels[-1])} that of the first"
    )
    return drawing.svg(draw, description, 250 + _KEY_LINE_HEIGHT * (len(machines) - 1))


def run_name(point: Point) -> str:
    """Name a run by its commit, of which a hash needs only its start, or else by its day and time."""
    commit = re.sub(r"^([0-9a-f]{8})[0-9a-f]+(?=\+?$)", r"\1", point.commit)
    return drawing.shortened(commit, LONGEST_RUN_NAME) or f"{point.time[5:10]} {point.time[11:16]}"


def _colour_of(ratio: float) -> str:
    return drawing.BAD if ratio > 1 else drawing.GOOD


def _runs_to_name(series: Trend) -> list[int]:
    """Choose as many as fit on the axis: the newest, those of the steps, and then any others."""
    count, chosen = len(series.points), list[int]()
    for run in (count - 1, *(step.index for step in reversed(series.steps)), *range(count)):
        if all(abs(run - other) >= count / MOST_COMMITS for other in chosen):
            chosen.append(run)
    return sorted(chosen)


class ChangeBar(NamedTuple):
    """Places in per cent of a bar's width, with no change in the middle."""

    value: float
    low: float
    high: float
    threshold: float


def change_bars(changes: Sequence[Change], threshold: float) -> list[ChangeBar]:
    """Place the changes on one scale."""
    largest = max(abs(each.ratio.value - 1) for each in changes)
    reach = min(1.5 * max(2 * threshold, largest), LONGEST_BAR * threshold)

    def place(ratio: float) -> float:
        return round(min(max(50 + 50 * (ratio - 1) / reach, 0), 100), 1)

    spans = (each.grounds.range if each.grounds else each.ratio for each in changes)
    return [
        ChangeBar(*map(place, (each.value, each.low or each.value, each.high or each.value, 1 + threshold)))
        for each in spans
    ]
