"""A summary for a pull request or a CI job's page."""

import re
from collections.abc import Iterable, Iterator

from ..conformance.results.records import Counts, Diff, Results
from ..timing.records import Timing
from . import diff_text, timing_text, wording

MOST_CAUSES = 20


def text(words: str) -> str:
    """Punctuation is escaped, so that nothing from a backend becomes markup, a link or a mention."""
    plain = " ".join(wording.printable(words).split())
    return re.sub(r"[\\`*_\[\]<>|&#!~$@]|:(?=/)|(?<=www)\.", lambda found: f"&#{ord(found[0])};", plain)


def block(lines: Iterable[str]) -> str:
    body = "\n".join(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}text\n{body}\n{fence}\n"


def table(header: list[str], rows: Iterable[list[str]], numeric_from: int) -> str:
    rule = ["---" if column < numeric_from else "--:" for column in range(len(header))]
    return "".join(
        f"| {' | '.join(row)} |\n" for row in [header, rule, *([text(c) for c in row] for row in rows)]
    )


def render(results: Results) -> str:
    return "\n".join(_diff_parts(results.diff) if results.diff else _parts(results))


def _diff_parts(diff: Diff) -> Iterator[str]:
    yield f"## resizecheck diff\n\n{text(diff_text.heading(diff))}\n"
    pairs = diff_text.shown_pairs(diff)
    yield table(diff_text.COLUMNS, map(diff_text.cells, pairs), 3)
    yield "".join(
        f"- {text(f'{pair.a} and {pair.b}: {diff_text.explanation(diff, pair)}')}\n"
        for pair in pairs
        if pair.why
    )


def _timing_parts(timing: Timing) -> Iterator[str]:
    if timing.gate:
        yield "".join(f"{text(line)}\n\n" for line in timing_text.conclusion(timing.gate)).rstrip() + "\n"
    for heading, (header, *rows), numeric_from in timing_text.tables(timing):
        yield f"**{text(heading)}**\n"
        yield table(header, rows, numeric_from)
    yield f"{text(timing_text.conditions(timing))}\n"


def _parts(results: Results) -> Iterator[str]:
    yield f"## resizecheck: {wording.verdict(results)}\n"
    yield f"{wording.tally(results.summary)} ({text(wording.circumstances(results))})\n"
    if results.error:
        yield block(wording.printable(results.error).splitlines())
    titles = {profile.name: profile.title for profile in results.profiles}
    for cause in results.causes[:MOST_CAUSES]:
        yield f"**{text(titles[cause.profile])}**, {wording.plural(cause.count, 'case')}\n"
        yield block(wording.cause_lines(cause))
    if rest := results.causes[MOST_CAUSES:]:
        yield f"And {wording.plural(len(rest), 'more cause')}.\n"
    if results.timing:
        yield from _timing_parts(results.timing)
        yield "".join(f"- {text(line)}\n" for line in timing_text.step_lines(results.trends)[-MOST_CAUSES:])
        return
    names = Counts.__struct_fields__
    rows = (
        [wording.status(each.counts), each.title, *(f"{getattr(each.counts, name):,}" for name in names)]
        for each in sorted(results.profiles, key=lambda each: not each.counts.failed)
    )
    yield table(["", "Profile", *map(str.capitalize, names)], rows, 2)
    notes = [each.message for each in results.backends if each.status == "not-installed"]
    notes += [f"Known, {e.backend} {e.name} ({e.matched:,}): {e.reason}" for e in results.known if e.matched]
    notes += [wording.stale_line(entry.name, entry.backend) for entry in results.stale]
    yield "".join(f"- {text(note)}\n" for note in notes)
