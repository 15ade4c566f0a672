"""The page of a bench."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from ...timing.records import NAMED, BenchResults, Change, Measurement, Timing
from ...timing.standings import Standings, by_job
from ...timing.trends import moving_first
from .. import html
from . import charts, check_text, history_report, standings_text, timing_text

MOST_ROWS = 1000
MOST_OPEN_ROWS = 40


class _JobChart(NamedTuple):
    job: str
    profiles: list[str]
    chart: str
    left_out: int


def render(results: BenchResults, standings: Standings, summary: Mapping[str, object]) -> str:
    """`summary` has what the top of the page says, and the folder of the results."""
    timing, jobs = results.timing, by_job(results.timing)
    rows_so_far = accumulate(map(len, jobs))
    listed = [job for job, rows in zip(jobs, rows_so_far, strict=True) if rows <= MOST_ROWS]
    to_draw = [] if timing.speed_check else _worth_drawing(jobs, standings)
    changes, changes_left_out = _changes(timing)
    return html.page(
        "bench/bench.html",
        results=results,
        **summary,
        changes=changes,
        changes_left_out=changes_left_out,
        standings=list(standings_text.tables(standings, MOST_ROWS)),
        job_charts=_job_charts(to_draw[: charts.MOST_CHARTS]),
        job_charts_left_out=len(to_draw[charts.MOST_CHARTS :]),
        **history_report.chart_values([each for each in moving_first(results.trends) if each.has_moved]),
        jobs=listed,
        jobs_left_out=len(jobs) - len(listed),
        opens_jobs=len(timing.measurements) <= MOST_OPEN_ROWS and not timing.speed_check,
        reference_note=standings_text.reference_note(timing),
        timing_text=timing_text,
        check_text=check_text,
    )


def _changes(timing: Timing) -> tuple[dict[str, list[tuple[Change, list[str], charts.ChangeBar]]], int]:
    """Return each table's rows with their bars, those that fail first, and how many rows are left out."""
    if not (check := timing.speed_check):
        return {}, 0
    by_profile = check_text.rows_by_profile(timing)
    tables, most, left_out = {}, max(MOST_ROWS // len(by_profile), 1), 0
    for heading, rows in by_profile.items():
        rows.sort(key=lambda row: (bool(row[0].id), not check.fails_on(row[0]), row[0].verdict == "same"))
        kept = [change for change, _ in rows[:most]]
        bars = charts.change_bars(kept, check.threshold)
        tables[heading] = [(*row, bar) for row, bar in zip(rows, bars, strict=False)]
        left_out += len(rows[most:])
    return tables, left_out


def _worth_drawing(jobs: Sequence[list[Measurement]], standings: Standings) -> list[list[Measurement]]:
    """Return the named profiles of each job that has several. Of too many, keep those that were compared."""
    compared = {entry.profile for contest in standings.contests for entry in contest.entries}
    found = []
    for job in jobs:
        named = [each for each in job if each.role == NAMED]
        named.sort(key=lambda each: each.profile not in compared)
        if len(named) > 1:
            found.append(named)
    return found


def _job_charts(jobs: Sequence[list[Measurement]]) -> list[_JobChart]:
    drawn = [sorted(job[: charts.MOST_DOTS], key=lambda each: each.seconds.value) for job in jobs]
    profiles = list(dict.fromkeys(each.profile for job in drawn for each in job))
    return [
        _JobChart(
            timing_text.shared_job(dots),
            [each.profile for each in dots],
            charts.time_and_error(dots, profiles),
            len(job) - len(dots),
        )
        for job, dots in zip(jobs, drawn, strict=True)
    ]
