"""A bench's results as text, and as the files of its output folder."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement

from ...timing.records import BenchResults, Gate, Timing, Trend
from .. import html, junit, markdown, wording
from ..folder import JUNIT_FILE, REPORT_FILE, SUMMARY_FILE
from ..run import report as run_report
from ..run import terminal
from . import charts, timing_text

MOST_STEPS = 20


def verdict(results: BenchResults) -> str:
    gate = results.timing.gate
    if gate and results.exit_status < 2 and not results.summary.failed:
        return gate.verdict.upper()
    return wording.verdict(results)


def text(results: BenchResults, folder: str | None = "", paint: terminal.Paint = str) -> str:
    shown = [each for each in results.profiles if each.counts.failed or not each.counts.ran]
    lines = list(terminal.body(results, shown, folder, paint))
    if results.timing.measurements:
        lines += map(wording.printable, timing_text.lines(results.timing))
    return "\n".join([*lines, terminal.last_line(results, verdict(results), paint)])


def files(results: BenchResults) -> dict[str, str]:
    root = junit.tree(results)
    if results.timing.gate:
        _add_gate(SubElement(root, "testsuite", name="timing"), results.timing.gate)
    parts = [*run_report.markdown_opening(results, verdict(results)), *_timing_parts(results.timing)]
    parts.append(markdown.bullets(timing_text.step_lines(results.trends)[-MOST_STEPS:]))
    examples = run_report.example_ids(results)
    return {
        **run_report.scripts(results),
        JUNIT_FILE: junit.serialise(root),
        REPORT_FILE: _page("bench.html", results=results, verdict=verdict(results), examples=examples),
        SUMMARY_FILE: "\n".join(parts),
    }


def history_page(trends: list[Trend]) -> str:
    return _page("history.html", trends=trends)


def _page(template: str, **values: object) -> str:
    return html.page(template, charts=charts, timing_text=timing_text, heat=None, kernels={}, **values)


def _timing_parts(timing: Timing) -> Iterator[str]:
    if timing.gate:
        yield "\n\n".join(map(markdown.text, timing_text.conclusion(timing.gate))) + "\n"
    for heading, (header, *rows), numeric_from in timing_text.tables(timing):
        yield f"**{markdown.text(heading)}**\n"
        yield markdown.table(header, rows, numeric_from)
    yield f"{markdown.text(timing_text.conditions(timing))}\n"


def _add_gate(suite: Element, gate: Gate) -> None:
    for change in gate.changes:
        name = change.id or "all cases"
        test = SubElement(suite, "testcase", classname=wording.printable(change.profile), name=name)
        if change.verdict in ("slower", "inconclusive"):
            tag = "failure" if change.verdict == "slower" or gate.strict else "skipped"
            SubElement(test, tag, message=f"{change.verdict}: {timing_text.change_text(change.ratio)}")
