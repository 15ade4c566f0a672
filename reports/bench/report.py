"""A bench's results as text, and as the files of its output folder."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ...timing.records import UNJUDGED, BenchResults, SpeedCheck, Timing
from .. import html, junit, known, markdown, wording
from ..folder import JUNIT_FILE, REPORT_FILE, SUMMARY_FILE
from ..run import report as run_report
from ..run import terminal
from . import charts, check_text, history_report, timing_text

MOST_STEPS = 20


def verdict(results: BenchResults) -> str:
    """Return the verdict on the speed, unless that word would read as a pass for a run that fails."""
    check = results.timing.speed_check
    if not check or results.exit_status > 1 or results.summary.failed:
        return wording.verdict(results)
    if check.is_unsettled or (check.fails and check.verdict in ("same", "faster")):
        return wording.verdict(results)
    return check.verdict.upper()


def text(results: BenchResults, folder: str | None = "", paint: terminal.Paint = str) -> str:
    shown = [each for each in results.profiles if each.counts.failed or not each.counts.ran]
    lines = list(terminal.body(results, shown, folder, paint))
    if results.timing.measurements:
        lines += map(wording.printable, _timing_lines(results.timing))
    last_line = terminal.last_line(results, verdict(results), paint)
    check = results.timing.speed_check
    if check and check.not_compared:
        last_line += f"; {check.compared:,} compared, {len(check.not_compared):,} not"
    if unjudged := sum(each.unranked in UNJUDGED for each in results.timing.measurements):
        last_line += f"; the values of {unjudged:,} were not judged"
    return "\n".join([*lines, last_line])


def files(results: BenchResults) -> dict[str, str]:
    root = junit.tree(results)
    if results.timing.speed_check:
        _add_speed_check(junit.add_suite(root, "timing"), results.timing.speed_check)
    page = html.page(
        "bench.html",
        results=results,
        verdict=verdict(results),
        examples=run_report.example_ids(results),
        charts=charts,
        timing_text=timing_text,
        check_text=check_text,
        heat=None,
        kernels={},
    )
    return {
        **run_report.scripts(results),
        JUNIT_FILE: junit.serialise(root),
        REPORT_FILE: page,
        SUMMARY_FILE: "\n".join(_markdown_parts(results)),
    }


def _tables(timing: Timing) -> Iterator[timing_text.Table]:
    return check_text.tables(timing, timing.speed_check) if timing.speed_check else timing_text.tables(timing)


def _timing_lines(timing: Timing) -> Iterator[str]:
    for heading, rows, numeric_from in _tables(timing):
        yield heading
        yield from (f"  {line}" for line in wording.columns(rows, numeric_from))
        yield ""
    if timing.speed_check:
        yield from check_text.conclusion(timing.speed_check)
    yield from timing_text.unranked_lines(timing)
    yield timing_text.conditions(timing)


def _markdown_parts(results: BenchResults) -> Iterator[str]:
    timing = results.timing
    yield from run_report.markdown_opening(results, verdict(results))
    if timing.speed_check:
        yield "\n\n".join(map(markdown.text, check_text.conclusion(timing.speed_check))) + "\n"
    for heading, (header, *rows), numeric_from in _tables(timing):
        yield f"**{markdown.text(heading)}**\n"
        yield markdown.table(header, rows, numeric_from)
    yield f"{markdown.text(timing_text.conditions(timing))}\n"
    notes = list(timing_text.unranked_lines(timing))
    notes += [f"Not run, {line}" for line in wording.not_run_lines(results)]
    notes += [f"Unsupported, {line}" for line in wording.unsupported_lines(results)]
    notes += [line for _, line in known.notices(results)]
    notes += history_report.step_lines(results.trends)[-MOST_STEPS:]
    notes += history_report.outlier_lines(results.trends)[-MOST_STEPS:]
    yield markdown.bullets(notes)


def _add_speed_check(suite: Element, check: SpeedCheck) -> None:
    conclusion = list(check_text.conclusion(check))
    for change in check.changes:
        test = junit.add_test(suite, change.profile, change.id or "all compared cases")
        message = f"{change.verdict}: {check_text.change_text(change)}"
        if check.fails_on(change):
            junit.mark(test, "failure", message, [message, *conclusion])
        elif change.verdict == "inconclusive":
            junit.mark(test, "skipped", message)
    for omission in check.not_compared:
        test = junit.add_test(suite, omission.profile, omission.id)
        message = f"not compared: {check_text.reason(omission)}"
        junit.mark(test, "failure" if check.fails_on(omission) else "skipped", message)
