"""The report for a terminal or a CI log."""

from collections.abc import Callable, Iterator

from ..conformance.results.records import Results
from . import diff_text, timing_text, wording

Paint = Callable[[str], str]
MOST_CAUSES = 6


def render(results: Results, folder: str | None = "", paint: Paint = str, with_causes: bool = True) -> str:
    """`paint` may colour a word of status."""
    if results.diff:
        return diff_text.render(results.diff)
    return "\n".join(_lines(results, folder, paint, with_causes))


def _lines(results: Results, folder: str | None, paint: Paint, with_causes: bool) -> Iterator[str]:
    for backend in results.backends:
        if backend.status == "not-installed":
            yield f"{paint('SKIP')} {wording.printable(backend.message)}"
    for profile in sorted(results.profiles, key=lambda each: bool(each.counts.failed)):
        if results.timing and not profile.counts.failed and profile.counts.ran:
            continue
        causes = wording.causes_of(results, profile)
        line = wording.printable(wording.profile_line(profile, causes))
        yield f"{paint(wording.status(profile.counts))} {line}"
        if not with_causes:
            continue
        for cause in causes[:MOST_CAUSES]:
            yield ""
            yield from (f"  {line}" for line in wording.cause_lines(cause, folder))
        if rest := causes[MOST_CAUSES:]:
            cases = wording.plural(sum(each.count for each in rest), "case")
            yield f"\n  {wording.plural(len(rest), 'more cause')}, in {cases}."
        if causes:
            yield ""
    for entry in results.known:
        if entry.matched:
            reason = entry.reason.strip().split(". ")[0].split("\n")[0].rstrip(".")
            line = f"{entry.backend} {entry.name} ({entry.matched:,}): {reason}."
            yield f"{paint('KNOWN')} {wording.printable(line)}"
    for entry in results.stale:
        yield f"{paint('STALE')} {wording.printable(wording.stale_line(entry.name, entry.backend))}"
    if results.timing and results.timing.measurements:
        yield from map(wording.printable, timing_text.lines(results.timing))
    totals = f"{wording.tally(results.summary)} ({wording.printable(wording.circumstances(results))})"
    yield f"{paint(wording.verdict(results))}: {totals}"
