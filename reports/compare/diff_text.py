"""A diff in words and columns."""

from collections.abc import Iterator
from textwrap import fill

from ...explain.compare.records import Diff, Pair
from ..wording import columns, plural, printable

COLUMNS = ["A", "B", "Cause", "Largest", "Mean", "Pixels", "PSNR"]
MOST_PAIRS = 15
MOST_RANKED = 8


def heading(diff: Diff) -> str:
    pictures = ", ".join(diff.pictures) if len(diff.pictures) <= 4 else plural(len(diff.pictures), "picture")
    height, width = diff.size
    return f"{pictures}, resized to width {width}, height {height}. Differences are in levels of 255."


def _library(name: str) -> str:
    return name.split(".")[0]


def ranked_against_first(diff: Diff) -> list[Pair]:
    """If one profile was named first and whole libraries after it: the others, the closest first."""
    first, *others = (_library(output.name) for output in diff.outputs)
    if first in others or len(set(others)) == len(others):
        return []
    return sorted((pair for pair in diff.pairs if pair.a == diff.outputs[0].name), key=lambda pair: pair.mean)


def shown_pairs(diff: Diff) -> list[Pair]:
    """All of a few; of many, those closest to the first, or each profile's closest in another library."""
    if len(diff.pairs) <= MOST_PAIRS:
        return diff.pairs
    if ranked := ranked_against_first(diff):
        best = {_library(pair.b): pair for pair in reversed(ranked)}.values()
        return [pair for place, pair in enumerate(ranked) if place < MOST_RANKED or pair in best]
    apart = [pair for pair in diff.pairs if _library(pair.a) != _library(pair.b)] or diff.pairs
    apart = sorted(apart, key=lambda pair: pair.mean)
    closest = [
        next((pair for pair in apart if output.name in (pair.a, pair.b)), None) for output in diff.outputs
    ]
    return [pair for pair in apart if any(pair is each for each in closest)]


def cells(pair: Pair) -> list[str]:
    psnr = f"{pair.psnr:.1f} dB" if pair.psnr is not None else "-"
    return [pair.a, pair.b, pair.kind, f"{pair.largest:.3g}", f"{pair.mean:.3g}", f"{pair.share:.1%}", psnr]


def explanation(diff: Diff, pair: Pair) -> str:
    errors = {output.name: output.error for output in diff.outputs}
    if pair.kind in ("identical", "unknown"):
        return pair.why
    convention = f" Convention accounts for up to {pair.convention:.3g}." * (pair.kind == "convention")
    return (
        f"{pair.why}{convention} From their own exact results they stray by up to {errors[pair.a]:.3g} "
        f"and {errors[pair.b]:.3g}. Worst on {pair.worst_picture}."
    )


def notes(diff: Diff) -> Iterator[str]:
    for pair in ranked_against_first(diff)[:1]:
        call = next(output.call for output in diff.outputs if output.name == pair.b)
        yield f"Closest to {pair.a}: {pair.b}" + f", which is {call}" * bool(call)
    shown = {name for pair in shown_pairs(diff) for name in (pair.a, pair.b)}
    for output in filter(lambda each: each.name in shown or not each.pictures, diff.outputs):
        if output.defect:
            yield f"Defect in {output.name}: {output.defect}"
        if output.pictures < len(diff.pictures):
            yield f"{output.name} resized only {output.pictures} of {plural(len(diff.pictures), 'picture')}."
    if diff.has_alpha:
        yield "Alpha was resized as a plain channel, except by profiles that premultiply."


def render(diff: Diff) -> str:
    pairs = shown_pairs(diff)
    lines = [heading(diff), "", *columns([COLUMNS, *map(cells, pairs)], 3)]
    if len(pairs) < len(diff.pairs):
        lines += [
            "",
            f"These are the closest. The report has all {len(diff.pairs):,} pairs.",
        ]
    else:
        for pair in filter(lambda each: each.why, pairs):
            lines += [
                "",
                f"{pair.a} and {pair.b}",
                fill(
                    explanation(diff, pair),
                    100,
                    initial_indent="  ",
                    subsequent_indent="  ",
                    break_on_hyphens=False,
                ),
            ]
    return printable("\n".join([*lines, "", *notes(diff)]).rstrip())
