"""A diff's results as text, and as the files of its output folder."""

from collections.abc import Iterator

from ...explain.compare.records import Diff, DiffResults
from .. import html, markdown
from ..folder import REPORT_FILE, SUMMARY_FILE
from . import agreement, diff_text


def text(results: DiffResults) -> str:
    return diff_text.render(results.diff)


def files(results: DiffResults) -> dict[str, str]:
    return {REPORT_FILE: page(results), SUMMARY_FILE: "\n".join(_markdown_parts(results.diff))}


def page(results: DiffResults) -> str:
    return html.page(
        "diff.html",
        results=results,
        diff_text=diff_text,
        heat=agreement.of_diff(results.diff),
        kernels=html.kernels({each.name: each.spec for each in results.diff.outputs if each.spec}),
        shades=agreement.SHADES,
    )


def _markdown_parts(diff: Diff) -> Iterator[str]:
    yield f"## resizecheck diff\n\n{markdown.text(diff_text.heading(diff))}\n"
    pairs = diff_text.shown_pairs(diff)
    yield markdown.table(diff_text.COLUMNS, map(diff_text.cells, pairs), 3)
    yield markdown.bullets(
        f"{pair.a} and {pair.b}: {diff_text.explanation(diff, pair)}" for pair in pairs if pair.why
    )
