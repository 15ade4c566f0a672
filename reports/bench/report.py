"""A bench's results as text, and as the files of its output folder."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ...timing.records import UNJUDGED, BenchResults, SpeedCheck, Timing
from ...timing.standings import Standings, standings
from .. import junit, known, markdown, wording
from ..folder import JUNIT_FILE, REPORT_FILE, SUMMARY_FILE
from ..run import report as run_report
from ..run import terminal
from . import check_text, history_report, page, standings_text, timing_text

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
        lines += map(wording.printable, _timing_lines(results.timing, _standings(results)))
    circumstances = wording.printable(wording.circumstances(results))
    return "\n".join([*lines, f"{paint(verdict(results))}: {_tally(results)} ({circumstances})"])


def files(results: BenchResults, folder: str = "") -> dict[str, str]:
    root, ranking = junit.tree(results), _standings(results)
    if results.timing.speed_check:
        _add_speed_check(junit.add_suite(root, "timing"), results.timing.speed_check)
    summary = {
        "folder": folder,
        "verdict": verdict(results),
        "headline": _headline(results, ranking),
        "conclusion": list(_conclusion(results.timing, ranking)),
        "outputs": f"Before the timing, {_outputs(results)}.",
    }
    return {
        **run_report.scripts(results),
        JUNIT_FILE: junit.serialise(root),
        REPORT_FILE: page.render(results, ranking, summary),
        SUMMARY_FILE: "\n".join(_markdown_parts(results, ranking)),
    }


def _standings(results: BenchResults) -> Standings:
    """With a baseline, the profiles are not set against each other."""
    return Standings([], [], 0, []) if results.timing.speed_check else standings(results)


def _headline(results: BenchResults, ranking: Standings) -> tuple[str, str]:
    """Return the answer, and the words that go on from it. Wrong results come before any speed."""
    word, check = verdict(results), results.timing.speed_check
    if results.summary.failed:
        return word, f"wrong in {wording.plural(results.summary.failed, 'case')}"
    if results.exit_status > 1:
        return word, ""
    return (word, check_text.headline(check)) if check else standings_text.headline(results.timing, ranking)


def _outputs(results: BenchResults) -> str:
    counts = results.summary
    unjudged = sum(each.unranked in UNJUDGED for each in results.timing.measurements)
    others = {"wrong": counts.failed, "known to be wrong": counts.known, "unsupported": counts.unsupported}
    parts = [f"{wording.plural(counts.passed, 'output')} passed the checks"]
    parts += [f"{count:,} {words}" for words, count in others.items() if count]
    return ", ".join(parts) + (f"; the values of {unjudged:,} were not judged" if unjudged else "")


def _tally(results: BenchResults) -> str:
    """Count what the verdict is about first: with a baseline, that is the speed."""
    if not (check := results.timing.speed_check):
        return _outputs(results)
    omitted = f" ({check.compared:,} compared, {len(check.not_compared):,} not)" if check.not_compared else ""
    return f"{check_text.tally(check)}{omitted}; {_outputs(results)}"


def _conclusion(timing: Timing, ranking: Standings) -> Iterator[str]:
    if timing.speed_check:
        yield from check_text.conclusion(timing.speed_check)
    yield from timing_text.unranked_lines(timing)
    yield from standings_text.notes(timing, ranking)


def _explanations(timing: Timing) -> Iterator[str]:
    if not timing.speed_check:
        yield from filter(None, [standings_text.reference_note(timing)])
    elif timing.speed_check.verdict != "same":
        yield from check_text.rule(timing.speed_check)
    yield timing_text.conditions(timing)


def _tables(timing: Timing, ranking: Standings) -> list[timing_text.Table]:
    """Return the tables, the details first."""
    if timing.speed_check:
        return list(check_text.tables(timing, timing.speed_check))
    return [*timing_text.tables(timing), *standings_text.tables(ranking, timing_text.MOST_ROWS)]


def _timing_lines(timing: Timing, ranking: Standings) -> Iterator[str]:
    """End with the answer, since that is what stays on the screen."""
    for heading, rows, numeric_from in _tables(timing, ranking):
        yield heading
        yield from (f"  {line}" for line in wording.columns(rows, numeric_from))
        yield ""
    yield from _explanations(timing)
    yield ""
    if ranking.contests:
        yield "{} {}.".format(*standings_text.headline(timing, ranking))
    yield from _conclusion(timing, ranking)


def _markdown_parts(results: BenchResults, ranking: Standings) -> Iterator[str]:
    timing = results.timing
    yield f"## resizecheck: {verdict(results)}\n"
    answer = " ".join(_headline(results, ranking)).strip()
    yield f"**{markdown.text(answer)}**\n"
    yield f"{markdown.text(f'{_tally(results)} ({wording.circumstances(results)})')}\n"
    yield from run_report.markdown_causes(results)
    yield from (f"{markdown.text(line)}\n" for line in _conclusion(timing, ranking))
    tables = _tables(timing, ranking)
    tables.sort(key=lambda table: table.rows[0] != standings_text.COLUMNS)
    for heading, (header, *rows), numeric_from in tables:
        yield f"**{markdown.text(heading)}**\n"
        yield markdown.table(header, rows, numeric_from)
    notes = list(_explanations(timing))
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
