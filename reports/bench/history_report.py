"""The timing history as text and as a page."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ...timing.records import History, Point, Trend
from ...timing.trends import moving_first
from .. import html
from ..wording import plural
from . import charts, timing_text

COLUMNS = ["Profile", "Case", "Trend", "Runs", "Newest", "To the first runs"]
MOST_ROWS = 1000


def text(history: History) -> str:
    return "\n".join([*lines(history), f"{headline(history)} {scope(history)}."])


def page(history: History) -> str:
    summary = {
        "headline": headline(history),
        "scope": scope(history),
        "lines": lines(history, newest_first=True),
    }
    trends = moving_first(history.trends)
    rows = [cells(each) for each in trends[:MOST_ROWS]]
    drawable = [each for each in trends if len(each.points) > 1]
    return html.page(
        "bench/history.html", history=history, columns=COLUMNS, rows=rows, **summary, **chart_values(drawable)
    )


def chart_values(trends: Sequence[Trend]) -> dict[str, object]:
    """Return what trends.html needs to draw the first few of these."""
    drawn = [(each, charts.trend(each), list(changes(each))) for each in trends[: charts.MOST_CHARTS]]
    return {"trend_charts": drawn, "trends_left_out": len(trends) - len(drawn)}


def scope(history: History) -> str:
    return f"in {plural(history.runs, 'run')}, over {plural(len(history.trends), 'timed case')}"


def changes(trend: Trend) -> Iterator[str]:
    """Yield a few words on each change, the newest first."""
    if trend.outlier:
        yield f"{timing_text.percent(trend.outlier)} in the newest run, {charts.run_name(trend.points[-1])}"
    for step in reversed(trend.steps):
        yield f"{timing_text.percent(step.ratio)} since {charts.run_name(trend.points[step.index])}"


def cells(trend: Trend) -> list[str]:
    newest, threads = trend.points[-1], f", {trend.threads} threads" if trend.threads > 1 else ""
    return [
        trend.profile + threads,
        trend.id,
        "; ".join(changes(trend)) or ("too few runs" if trend.has_too_few_runs else "steady"),
        f"{len(trend.points):,}",
        timing_text.duration(newest.seconds),
        timing_text.times(newest.level) if len(trend.points) > 1 else "-",
    ]


def headline(history: History) -> str:
    steps = len(step_lines(history.trends))
    if any(each.outlier for each in history.trends):
        return "The newest run is out of line" + (f", after {plural(steps, 'step')}" if steps else "")
    if steps:
        return plural(steps, "step")
    if any(each.has_too_few_runs for each in history.trends):
        return "Too few runs to tell"
    return "Some runs could not be read" if history.damaged else "No steps"


def lines(history: History, newest_first: bool = False) -> list[str]:
    found = step_lines(history.trends) + outlier_lines(history.trends)
    if newest_first:
        found.reverse()
    if count := sum(each.has_too_few_runs for each in history.trends):
        found.append(
            f"For {plural(count, 'case')} a step could not be seen yet. That takes four runs, and the newest "
            "must not be the first on its kind of machine or its release of resizecheck."
        )
    return found


def step_lines(trends: Sequence[Trend]) -> list[str]:
    """Return a line for each run at which a profile's speed stepped, the oldest first."""
    return _change_lines(((each, step.index, step.ratio) for each in trends for step in each.steps), "got")


def outlier_lines(trends: Sequence[Trend]) -> list[str]:
    outliers = ((each, len(each.points) - 1, each.outlier) for each in trends if each.outlier)
    return [f"{line}. The next run will show whether that lasts" for line in _change_lines(outliers, "was")]


def _change_lines(moves: Iterable[tuple[Trend, int, float]], verb: str) -> list[str]:
    """Each move is a trend, the index of one of its points, and how many times as slow that is."""
    by_run: dict[tuple[str, str, bool, str], list[tuple[float, str]]] = defaultdict(list)
    for trend, index, ratio in moves:
        before, point = trend.points[index - 1], trend.points[index]
        by_run[point.time, trend.profile, ratio > 1, _place(before, point)].append((ratio, trend.id))
    found = []
    for (time, profile, is_slower, place), cases in sorted(by_run.items()):
        ratio, case_id = max(cases) if is_slower else min(cases)
        which = f"on {case_id}" if len(cases) == 1 else f"on {len(cases)} cases, most on {case_id}"
        change = f"{timing_text.direction(ratio)} ({timing_text.percent(ratio)})"
        found.append(f"{time[:10]} {time[11:16]}: {profile} {verb} {change} at {place}, {which}")
    return found


def _place(before: Point, point: Point) -> str:
    place = f"commit {point.commit}" if point.commit else "that run"
    if before.commit not in ("", point.commit):
        place += f" (after {before.commit})"
    if before.version != point.version:
        place += f", version {before.version} to {point.version}"
    return place
