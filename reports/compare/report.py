"""A diff's results as text, and as the files of its output folder."""

from collections.abc import Iterator

from ...explain.compare.diff.gallery import Gallery
from ...explain.compare.diff.selection import MOST_PAIRS, closest_first, featured_pairs
from ...explain.compare.records import DiffResults
from .. import html, markdown
from ..folder import REPORT_FILE, SUMMARY_FILE
from ..heat_map import SHADES, HeatMap
from . import diff_text

MOST_CARDS, MOST_ROWS = 100, 1000


def text(results: DiffResults) -> str:
    return diff_text.render(results.diff)


def files(results: DiffResults, gallery: Gallery | None = None) -> dict[str, str]:
    return {
        REPORT_FILE: page(results, gallery or Gallery()),
        SUMMARY_FILE: "\n".join(_markdown_parts(results)),
    }


def page(results: DiffResults, gallery: Gallery) -> str:
    diff = results.diff
    featured = featured_pairs(diff)
    cards = featured[:MOST_CARDS]
    # Identical results need no pictures, unless there is nothing else to see.
    pictured = [pair for pair in cards if pair.largest] or cards[:1]
    return html.page(
        "diff/resizes.html",
        results=results,
        diff_text=diff_text,
        featured=featured,
        cards=cards,
        views=gallery.views({(pair.a, pair.b): pair.pictures for pair in pictured}),
        most_pictures=max(MOST_ROWS // 2 // max(len(cards), 1), 6),
        all_pairs=closest_first(diff.pairs)[:MOST_ROWS],
        heat_map=HeatMap({(pair.a, pair.b): pair.largest for pair in diff.pairs if len(diff.pairs) > 1}),
        shades=SHADES,
    )


def _markdown_parts(results: DiffResults) -> Iterator[str]:
    diff = results.diff
    yield "## resizecheck diff\n"
    if results.error:
        yield f"**Error:** {markdown.text(results.error)}\n"
    elif diff.pairs:
        yield "**{}**: {}\n".format(*map(markdown.text, diff_text.headline(diff)))
    for nearest in diff.nearest_calls:
        yield f"{markdown.text(diff_text.advice(diff, nearest))}\n"
        if nearest.call:
            yield markdown.block([nearest.call])
    yield f"{markdown.text(diff_text.heading(diff))}\n"
    if pairs := diff_text.shown_pairs(diff):
        yield markdown.table(diff_text.COLUMNS, map(diff_text.cells, pairs), 3)
    remarks = [diff_text.selection_note(diff)]
    if rows := diff_text.only_pairs_pictures(diff):
        yield markdown.table(rows[0], rows[1:], 2)
        remarks.append(diff_text.pictures_note(pairs[0], MOST_PAIRS))
    remarks += [
        f"{each.a} and {each.b}: {diff_text.explanation(diff, each)}"
        for each in diff_text.explained_pairs(diff)
    ]
    yield markdown.bullets(filter(None, [*remarks, *diff_text.notes(diff)]))
