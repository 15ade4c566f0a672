"""A run's results as text, and as the files of its output folder."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ...conformance.operators.pipeline.stages import Stage
from ...conformance.results import overview
from ...conformance.results.records import Counts, Results
from ...explain.compare.meanings import Meaning
from .. import html, junit, known, markdown, wording
from ..folder import JUNIT_FILE, REPORT_FILE, SUMMARY_FILE, script_name
from ..heat_map import SHADES, HeatMap
from . import backend_text, terminal

MOST_CAUSES_IN_MARKDOWN = 20


class Extras(NamedTuple):
    """What a run's page shows besides its results."""

    # Where the results are saved, with a final slash.
    folder: str = ""
    meanings: Sequence[Meaning] = ()
    # How far apart each two meanings are, by the names of their first profiles.
    gaps: Mapping[tuple[str, str], float] = {}
    # For each pipeline, the stages that it was held to, in words.
    stages: Mapping[str, Mapping[Stage, str]] = {}


def text(
    results: Results,
    folder: str | None = "",
    paint: terminal.Paint = str,
    with_causes: bool = True,
    in_brief: bool = False,
) -> str:
    """`in_brief`, a run of several backends has a line for each, and more only on what needs attention."""
    backends = overview.by_backend(results) if in_brief else []
    if backend_text.is_survey(backends):
        lines = terminal.brief_body(results, backends, folder, paint)
    else:
        lines = terminal.body(results, results.profiles, folder, paint, with_causes)
    return "\n".join([*lines, terminal.last_line(results, wording.verdict(results), paint)])


def files(results: Results, extras: Extras | None = None) -> dict[str, str]:
    verdict = wording.verdict(results)
    return {
        **scripts(results),
        JUNIT_FILE: junit.serialise(junit.tree(results)),
        REPORT_FILE: page(results, extras or Extras()),
        SUMMARY_FILE: "\n".join([*_markdown_opening(results, verdict), *_markdown_profiles(results)]),
    }


def scripts(results: Results) -> dict[str, str]:
    return {script_name(cause.name): cause.script for cause in results.causes if cause.script}


def page(results: Results, extras: Extras) -> str:
    return html.page(
        "run.html",
        results=results,
        verdict=wording.verdict(results),
        headline=backend_text.headline(results, overview.by_backend(results), extras.meanings),
        folder=extras.folder,
        meanings=extras.meanings,
        gaps=HeatMap(extras.gaps),
        shades=SHADES,
        backend_text=backend_text,
        stages=extras.stages,
    )


def _markdown_opening(results: Results, verdict: str) -> Iterator[str]:
    """Yield the verdict, any error, and the causes."""
    yield f"## resizecheck: {verdict}\n"
    yield f"{wording.tally(results.summary)} ({markdown.text(wording.circumstances(results))})\n"
    yield from markdown_causes(results)


def markdown_causes(results: Results) -> Iterator[str]:
    """Yield any error, and the causes."""
    if results.error:
        yield markdown.block(wording.printable(results.error).splitlines())
    titles = {profile.name: profile.title for profile in results.profiles}
    for cause in results.causes[:MOST_CAUSES_IN_MARKDOWN]:
        yield f"**{markdown.text(titles[cause.profile])}**, {wording.plural(cause.count, 'case')}\n"
        yield markdown.block(wording.cause_lines(cause))
    if rest := results.causes[MOST_CAUSES_IN_MARKDOWN:]:
        yield f"And {wording.plural(len(rest), 'more cause')}.\n"


def _markdown_profiles(results: Results) -> Iterator[str]:
    names = Counts.__struct_fields__
    rows = [
        [wording.status(each.counts), each.title, *(f"{getattr(each.counts, name):,}" for name in names)]
        for each in sorted(results.profiles, key=lambda each: not each.counts.failed)
    ]
    backends = overview.by_backend(results)
    is_survey = backend_text.is_survey(backends)
    if is_survey:
        totals = [[wording.status(each.counts), *backend_text.cells(each)] for each in backends]
        yield markdown.table(["", *backend_text.COLUMNS], totals, 3)
    notes = [f"Not run, {line}" for line in wording.not_run_lines(results)]
    yield markdown.bullets([*results.notes, *notes, *(line for _, line in known.notices(results))])
    if is_survey:
        yield "<details><summary>Each profile and known failure</summary>\n"
    if rows:
        yield markdown.table(["", "Profile", *map(str.capitalize, names)], rows, 2)
    notes = [each.message for each in results.backends if each.status == "not-installed"]
    notes += [f"Unsupported, {line}" for line in wording.unsupported_lines(results)]
    notes += [f"Known, {e.backend} {e.name} ({e.matched:,}): {e.reason}" for e in results.known if e.matched]
    yield markdown.bullets(notes)
    if is_survey:
        yield "</details>\n"
