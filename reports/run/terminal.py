"""A run's report for a terminal or a CI log."""

from collections.abc import Callable, Iterator, Sequence

from ...conformance.results.records import ProfileRecord, Results
from .. import known, wording
from ..wording import printable

Paint = Callable[[str], str]
MOST_CAUSES = 6


def body(
    results: Results,
    profiles: Sequence[ProfileRecord],
    folder: str | None,
    paint: Paint,
    with_causes: bool = True,
) -> Iterator[str]:
    """Yield the lines on these profiles, and on what was skipped or excused. `paint` may colour a status."""
    for backend in results.backends:
        if backend.status == "not-installed":
            yield f"{paint('SKIP')} {printable(backend.message)}"
    for line in wording.not_run_lines(results):
        yield f"{paint('NONE')} {printable(line)}"
    for profile in sorted(profiles, key=lambda each: bool(each.counts.failed)):
        if profile.name in results.not_run:
            continue
        causes = wording.causes_of(results, profile)
        yield f"{paint(wording.status(profile.counts))} {printable(wording.profile_line(profile, causes))}"
        if not with_causes or not causes:
            continue
        for cause in causes[:MOST_CAUSES]:
            yield ""
            yield from (f"  {line}" for line in wording.cause_lines(cause, folder))
        if rest := causes[MOST_CAUSES:]:
            cases = wording.plural(sum(each.count for each in rest), "case")
            yield f"\n  {wording.plural(len(rest), 'more cause')}, in {cases}."
        yield ""
    for note in results.notes:
        yield f"{paint('NOTE')} {printable(note)}"
    for line in wording.unsupported_lines(results):
        yield f"{paint('UNSUPPORTED')} {printable(line)}"
    for entry in results.known:
        if entry.matched:
            reason = entry.reason.strip().split(". ")[0].split("\n")[0].rstrip(".")
            line = f"{entry.backend} {entry.name} ({entry.matched:,}): {reason}."
            yield f"{paint('KNOWN')} {printable(line)}"
    for label, line in known.notices(results):
        yield f"{paint(label)} {printable(line)}"


def last_line(results: Results, verdict: str, paint: Paint) -> str:
    return f"{paint(verdict)}: {wording.tally(results.summary)} ({printable(wording.circumstances(results))})"
