"""A run's report for a terminal or a CI log."""

from collections.abc import Callable, Iterator, Sequence

from ...backends.catalog import is_from_documentation
from ...conformance.results.overview import BackendResults
from ...conformance.results.records import ProfileRecord, Results
from .. import known, wording
from ..wording import printable
from . import backend_text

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
        if profile.name not in results.not_run:
            yield from _profile_lines(results, profile, folder, paint, with_causes)
    yield from _notes(results, paint)
    for line in wording.unsupported_lines(results):
        yield f"{paint('UNSUPPORTED')} {printable(line)}"
    for entry in results.known:
        if entry.matched:
            reason = entry.reason.strip().split(". ")[0].split("\n")[0].rstrip(".")
            line = f"{entry.backend} {entry.name} ({entry.matched:,}): {reason}."
            yield f"{paint('KNOWN')} {printable(line)}"
    yield from _notices(results, paint)


def brief_body(
    results: Results, backends: Sequence[BackendResults], folder: str | None, paint: Paint
) -> Iterator[str]:
    """Yield a line for each backend, and then whatever failed, did not run or needs attention."""
    rows = [[printable(cell) for cell in backend_text.cells(each)] for each in backends]
    heading, *lines = wording.columns([backend_text.COLUMNS, *rows], numeric_from=2)
    yield f"     {heading}"
    for backend, line in zip(backends, lines, strict=True):
        yield f"{paint(wording.status(backend.counts))} {line}"
    yield ""
    skipped = (each.name for each in results.backends if each.status == "not-installed")
    if absent := [name for name in skipped if not is_from_documentation(name)]:  # that cannot be installed
        yield f"{paint('SKIP')} not installed: {printable(', '.join(absent))}."
    for line in wording.not_run_lines(results):
        yield f"{paint('NONE')} {printable(line)}"
    yield from _notes(results, paint)
    yield from _notices(results, paint)
    yield "The report has each profile, defect and unsupported case; -v prints them too.\n"
    for profile in results.profiles:
        if profile.counts.failed:
            yield from _profile_lines(results, profile, folder, paint, with_causes=True)


def _profile_lines(
    results: Results, profile: ProfileRecord, folder: str | None, paint: Paint, with_causes: bool
) -> Iterator[str]:
    causes = wording.causes_of(results, profile)
    yield f"{paint(wording.status(profile.counts))} {printable(wording.profile_line(profile, causes))}"
    if not with_causes or not causes:
        return
    for cause in causes[:MOST_CAUSES]:
        yield ""
        yield from (f"  {line}" for line in wording.cause_lines(cause, folder))
    if rest := causes[MOST_CAUSES:]:
        cases = wording.plural(sum(each.count for each in rest), "case")
        yield f"\n  {wording.plural(len(rest), 'more cause')}, in {cases}."
    yield ""


def _notes(results: Results, paint: Paint) -> Iterator[str]:
    return (f"{paint('NOTE')} {printable(note)}" for note in results.notes)


def _notices(results: Results, paint: Paint) -> Iterator[str]:
    return (f"{paint(label)} {printable(line)}" for label, line in known.notices(results))


def last_line(results: Results, verdict: str, paint: Paint) -> str:
    return f"{paint(verdict)}: {wording.tally(results.summary)} ({printable(wording.circumstances(results))})"
