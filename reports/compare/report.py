"""A diff's results as text, and as the files of its output folder."""

from collections.abc import Iterator

from ...explain.compare.records import DiffResults
from .. import html, markdown
from ..folder import REPORT_FILE, SUMMARY_FILE
from ..heat_map import SHADES, HeatMap
from . import diff_text
from .selection import shown_pairs


def text(results: DiffResults) -> str:
    return diff_text.render(results.diff)


def files(results: DiffResults) -> dict[str, str]:
    return {REPORT_FILE: page(results), SUMMARY_FILE: "\n".join(_markdown_parts(results))}


def page(results: DiffResults) -> str:
    return html.page(
        "diff.html",
        results=results,
        diff_text=diff_text,
        heat=HeatMap({(pair.a, pair.b): pair.largest for pair in results.diff.pairs}),
        kernels=html.kernels({each.name: each.spec for each in results.diff.outputs if each.spec}),
        shades=SHADES,
    )


def _markdown_parts(results: DiffResults) -> Iterator[str]:
    diff, pairs = results.diff, shown_pairs(results.diff)
    yield f"## resizecheck diff\n\n{markdown.text(diff_text.heading(diff))}\n"
    if results.error:
        yield f"**Error:** {markdown.text(results.error)}\n"
    if pairs:
        yield markdown.table(diff_text.COLUMNS, map(diff_text.cells, pairs), 3)
    if selection := diff_text.selection_note(diff):
        yield f"{markdown.text(selection)}\n"
    explanations = [
        f"{pair.a} and {pair.b}: {diff_text.explanation(diff, pair)}" for pair in pairs if pair.why
    ]
    yield markdown.bullets([*explanations, *diff_text.notes(diff)])
