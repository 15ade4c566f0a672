"""A diff of pipelines as text, and as the files of its output folder."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ...explain.compare.diff.gallery import Gallery
from ...explain.compare.diff.pipeline_calls import LibraryCall
from ...explain.compare.diff.pipelines import Comparison, PipelineDiff, PipelinePair, Side
from .. import html, markdown
from ..folder import REPORT_FILE, SUMMARY_FILE
from ..heat_map import SHADES, HeatMap
from ..wording import columns, plural, printable
from . import causes, stage_text

COLUMNS = ["Original", "Other", "Stages that differ", "Pictures that differ", "Largest", "Mean"]
PICTURE_COLUMNS = ["Picture", "Stages that differ", "Largest", "Mean"]
MOST_LISTED = 5
MOST_PICTURES = 100


def with_sentences(
    diff: PipelineDiff, sides: Sequence[Side], comparisons: Sequence[Comparison]
) -> PipelineDiff:
    """Return the diff with its explanations, its notes, and the reason if it is incomplete."""
    pairs = [
        replace(pair, why=list(_why(pair, each))) for pair, each in zip(diff.pairs, comparisons, strict=True)
    ]
    errors = [f"cannot read {each.name}: {each.reason}." for each in diff.unread if each.must_be_picture]
    for side in sides:
        for picture, obstacle in list(side.failures.items())[:1]:
            errors.append(
                f"{side.name} fails on {plural(len(side.failures), 'picture')}, such as {picture}. "
                f"{stage_text.obstacle(obstacle)}"
            )
    if not pairs and not errors:
        errors.append("there was no picture to compare on.")
    return replace(diff, pairs=pairs, notes=list(_notes(diff, sides)), error="\n".join(errors[:MOST_LISTED]))


def _why(pair: PipelinePair, comparison: Comparison) -> Iterator[str]:
    for stage in pair.stages:
        assert comparison.port
        yield f"{stage}: {causes.sentence(stage, comparison.port, *comparison.examples[stage])}"
    if reshaped := [each for each in pair.pictures if each.shapes]:
        theirs, ours = map(stage_text.size, reshaped[0].shapes)
        yield f"{reshaped[0].picture} comes out {ours}, not {theirs}. Only what both have was measured."
    if not pair.agrees:
        worst = max(pair.pictures, key=lambda each: each.mean)
        yield f"The mean is highest on {worst.picture}: {worst.mean:.3g}, and {worst.largest:.3g} at most."
    for each in [each for each in pair.pictures if each.labels][:MOST_LISTED]:
        assert each.labels
        changed, (theirs_invented, invented), (down, right) = (
            each.labels.changed,
            each.labels.invented,
            each.labels.shift,
        )
        words = f"{each.picture} is a label mask: "
        words += f"{changed:.2%} of its labels are changed, and {invented:.2%} invented"
        words += f" ({theirs_invented:.2%} by the original)" if theirs_invented else ""
        yield words + (
            f"; they are shifted by x = {right:g}, y = {down:g} pixels."
            if down or right
            else "; there is no shift."
        )


def _notes(diff: PipelineDiff, sides: Sequence[Side]) -> Iterator[str]:
    for side in sides:
        if side.identity.obstacle and not side.failures:
            yield f"{side.name} was not identified. {stage_text.obstacle(side.identity.obstacle)}"
            if not side.identity.colours:
                yield f"Where {side.name} returns floats, the range of its first result counts as 255."
    for group in (each for each in diff.groups if len(each) > 1):
        yield f"These agree on every picture, but for rounding and clamping: {', '.join(group)}."
    if any(len(each) > 1 for each in diff.groups):
        yield "A slip may show only at other sizes. The run command sweeps those, with --like ORIGINAL."


def heading(diff: PipelineDiff) -> str:
    pictures = plural(len(diff.pictures), "picture")
    return f"{pictures}; differences are in levels of 255, with the original's normalisation undone."


def headline(diff: PipelineDiff) -> tuple[str, str]:
    """Return the answer, and the words that go on from it."""
    pairs = with_original(diff)
    original, differing = pairs[0].a, [pair for pair in pairs if not pair.agrees]
    if not differing:
        others = ", ".join(pair.b for pair in pairs)
        return "They agree", f"{others} and {original}, but for rounding and clamping"
    largest = f"up to {max(pair.largest for pair in differing):.3g} of 255"
    if len(pairs) > 1:
        names = ", ".join(pair.b for pair in differing)
        verb = "differs" if len(differing) == 1 else "differ"
        return f"{len(differing)} of {len(pairs)} {verb} from {original}", f"{names}, by {largest}"
    (pair,) = pairs
    where = f"in {', '.join(pair.stages)}" if pair.stages else "at no stage that was found"
    return f"They differ {where}", f"{pair.b} is {largest} from {original}"


def picture_rows(pair: PipelinePair) -> list[list[str]]:
    """Return the rows of the pictures on which the two differ most."""
    worst_first = sorted(pair.pictures, key=lambda each: (each.agrees, -each.largest))
    return [
        [each.picture, _stages(each.stages, each.agrees), f"{each.largest:.3g}", f"{each.mean:.3g}"]
        for each in worst_first[:MOST_PICTURES]
    ]


def _stages(stages: Sequence[str], agrees: bool) -> str:
    return ", ".join(stages) or ("none" if agrees else "unknown")


def cells(pair: PipelinePair) -> list[str]:
    differing = sum(not each.agrees for each in pair.pictures)
    return [
        pair.a,
        pair.b,
        _stages(pair.stages, pair.agrees),
        f"{differing} of {len(pair.pictures)}",
        f"{pair.largest:.3g}",
        f"{pair.mean:.3g}",
    ]


def with_original(diff: PipelineDiff) -> list[PipelinePair]:
    """Return the pairs with the first side, which are the ones that are explained."""
    return [pair for pair in diff.pairs if pair.a == diff.pairs[0].a]


def shown_pairs(diff: PipelineDiff) -> list[PipelinePair]:
    return [pair for pair in with_original(diff) if pair.why]


def advice(diff: PipelineDiff) -> str:
    """Say what the calls are good for, and which libraries have none. The calls themselves follow."""
    original, lacking = diff.pairs[0].a, ", ".join(each.library for each in diff.calls if not each.call)
    if not any(each.call for each in diff.calls):
        return f"No library's call was found that means the same as the resize in {original}."
    return (
        f"These calls mean the same as the resize in {original}, as far as its results show. "
        "They were not run, so check the port again." + (f" None was found in {lacking}." if lacking else "")
    )


def labelled_calls(diff: PipelineDiff) -> list[tuple[str, str]]:
    return [(_label(each), each.call) for each in diff.calls if each.call]


def _label(call: LibraryCall) -> str:
    defects = f", which has {plural(len(call.defects), 'known defect')} ({', '.join(call.defects)})"
    return f"{call.profile}{defects if call.defects else ''}:"


def text(diff: PipelineDiff) -> str:
    lines = [heading(diff), "", *columns([COLUMNS, *map(cells, diff.pairs)], 3)] if diff.pairs else []
    for pair in shown_pairs(diff):
        lines += ["", f"{pair.b}, against {pair.a}:", *(f"  {line}" for line in pair.why)]
    if diff.calls:
        lines += ["", advice(diff), *(f"  {label}\n    {call}" for label, call in labelled_calls(diff))]
    return printable("\n".join([*lines, *([""] if diff.notes else []), *diff.notes]))


def files(diff: PipelineDiff, gallery: Gallery) -> dict[str, str]:
    parts = [f"## resizecheck diff\n\n{markdown.text(heading(diff))}\n"]
    parts += [f"**Error:** {markdown.text(diff.error)}\n"] if diff.error else []
    if diff.pairs and not diff.error:
        parts.append("**{}**: {}\n".format(*map(markdown.text, headline(diff))))
    parts += [markdown.table(COLUMNS, map(cells, diff.pairs), 3)] if diff.pairs else []
    parts.append(
        markdown.bullets(
            [*(f"{pair.b}, {line}" for pair in shown_pairs(diff) for line in pair.why), *diff.notes]
        )
    )
    if diff.calls:
        parts += [f"{markdown.text(advice(diff))}\n", markdown.bullets(map(" ".join, labelled_calls(diff)))]
    return {REPORT_FILE: _page(diff, gallery), SUMMARY_FILE: "\n".join(parts)}


def _page(diff: PipelineDiff, gallery: Gallery) -> str:
    cards = sorted(with_original(diff), key=lambda pair: pair.agrees)
    return html.page(
        "diff/pipelines.html",
        diff=diff,
        headline=("Incomplete", "") if diff.error else headline(diff),
        heading=heading(diff),
        advice=advice(diff) if diff.calls else "",
        calls=labelled_calls(diff),
        table=[COLUMNS, *map(cells, diff.pairs)],
        cards=[(pair, [PICTURE_COLUMNS, *picture_rows(pair)]) for pair in cards],
        views=gallery.views({(pair.a, pair.b): pair.pictures for pair in cards}),
        heat_map=HeatMap({(pair.a, pair.b): pair.largest for pair in diff.pairs if len(diff.pairs) > 1}),
        shades=SHADES,
    )
