"""The timing history as text and as a page."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ...timing.records import History, Point, Trend
from .. import html
from ..wording import plural
from . import charts, timing_text


def text(history: History) -> str:
    scope = f"in {plural(history.runs, 'run')}, over {plural(len(history.trends), 'timed case')}"
    return "\n".join([*_lines(history), f"{headline(history)} {scope}."])


def page(history: History) -> str:
    values = {"history": history, "headline": headline(history), "lines": _lines(history)}
    return html.page("history.html", charts=charts, timing_text=timing_text, heat=None, kernels={}, **values)


def headline(history: History) -> str:
    if steps := step_lines(history.trends):
        return plural(len(steps), "step")
    if any(each.outlier for each in history.trends):
        return "The newest run is out of line"
    if any(each.has_too_few_runs for each in history.trends):
        return "Too few runs to tell"
    return "Some runs could not be read" if history.damaged else "No steps"


def _lines(history: History) -> list[str]:
    lines = step_lines(history.trends) + outlier_lines(history.trends)
    if count := sum(each.has_too_few_runs for each in history.trends):
        lines.append(
            f"For {plural(count, 'case')} a step could not be seen yet. That takes four runs, and the newest "
            "must not be the first on its kind of machine or its release of resizecheck."
        )
    return lines


def step_lines(trends: Sequence[Trend]) -> list[str]:
    """Return a line for each run at which a profile's speed stepped, the oldest first."""
    return _change_lines(((each, step.index, step.ratio) for each in trends for step in each.steps), "got")


def outlier_lines(trends: Sequence[Trend]) -> list[str]:
    outliers = ((each, len(each.points) - 1, each.outlier) for each in trends if each.outlier)
    return [f"{line}. The next run will show whether that lasts" for line in _change_lines(outliers, "was")]


def _change_lines(changes: Iterable[tuple[Trend, int, float]], verb: str) -> list[str]:
    """Each change is a trend, the index of one of its points, and how many times as slow that is."""
    by_run: dict[tuple[str, str, bool, str], list[tuple[float, str]]] = defaultdict(list)
    for trend, index, ratio in changes:
        before, point = trend.points[index - 1], trend.points[index]
        by_run[point.time, trend.profile, ratio > 1, _place(before, point)].append((ratio, trend.id))
    lines = []
    for (time, profile, is_slower, place), cases in sorted(by_run.items()):
        ratio, case_id = max(cases) if is_slower else min(cases)
        which = f"on {case_id}" if len(cases) == 1 else f"on {len(cases)} cases, most on {case_id}"
        change = f"{'slower' if is_slower else 'faster'} ({timing_text.percent(ratio)})"
        lines.append(f"{time[:10]} {time[11:16]}: {profile} {verb} {change} at {place}, {which}")
    return lines


def _place(before: Point, point: Point) -> str:
    place = f"commit {point.commit}" if point.commit else "that run"
    if before.commit not in ("", point.commit):
        place += f" (after {before.commit})"
    if before.version != point.version:
        place += f", version {before.version} to {point.version}"
    return place
