"""A diff in words and columns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from textwrap import fill

from msgspec.structs import replace

from ...conformance.judge.finding import Finding
from ...explain.compare.diff.selection import MOST_PAIRS, featured_pairs, ranked_against_first
from ...explain.compare.records import (
    AGREEING_KINDS,
    Diff,
    DiffResults,
    NearestCall,
    Output,
    Pair,
    PictureFigures,
    Treatment,
)
from ...reference import Spec
from .. import spec_text
from ..run.sentences import sentence
from ..tone_text import tone_text
from ..wording import columns, plural, printable

FIGURES = ["Cause", "Largest", "Mean", "Pixels", "PSNR"]
COLUMNS = ["A", "B", *FIGURES]
MOST_NAMED = 4
MOST_RANKED = 8
CAUSES = {
    "identical": "They are identical.",
    "rounding": "On these pictures at this size, they differ only by rounding.",
    "tie": "They differ only at ties, where two source pixels are equally near.",
    "defect": "On these pictures at this size they should agree, but one has a defect.",
    "convention": "They mean different things.",
    "unknown": "The cause is not known.",
}
_RULES = {
    "alpha": "a picture with alpha is premultiplied",
    "indexed": "a palette or 1-bit picture is resized by nearest",
}


def last_line(finding: Finding) -> str:
    """Return a finding's message without the frames of a traceback."""
    return finding.message.strip().rpartition("\n")[2]


def _listed(names: Sequence[str]) -> str:
    if len(names) <= MOST_NAMED:
        return ", ".join(names)
    return f"{', '.join(names[:MOST_NAMED])} and {len(names) - MOST_NAMED:,} more"


def with_sentences(results: DiffResults) -> DiffResults:
    """Return the results with the sentences that `results.json` holds."""
    outputs = {each.name: _with_sentences(each) for each in results.diff.outputs}
    pairs = [replace(each, why=_why(each, outputs[each.a], outputs[each.b])) for each in results.diff.pairs]
    diff = replace(results.diff, outputs=list(outputs.values()), pairs=pairs)
    return replace(results, diff=diff, error=_error(diff))


def _with_sentences(output: Output) -> Output:
    cause = " ".join(map(sentence, output.statements))
    defect = " ".join(filter(None, [_defect(output), cause if output.departure else ""]))
    return replace(output, defect=defect, cause=cause, statements=())


def _defect(output: Output) -> str:
    if departure := output.departure:
        return (
            departure.known
            or f"It departs from its Spec on {departure.picture}, {departure.finding.message}."
        )
    return next(
        (f"On {each.picture}: {last_line(each.finding)}" for each in output.skipped if each.finding), ""
    )


def _why(pair: Pair, a: Output, b: Output) -> str:
    if not pair.treatments:
        return ""
    ours, theirs = pair.treatments
    sentences = []
    if pair.ranges_differ:
        sentences.append("They return different ranges, and their values are compared as they are.")
    if pair.non_finite:
        count = plural(pair.non_finite, "value")
        sentences.append(f"Only one side has NaN or infinity in {count}, each counted as 255 apart.")
    if not (ours.spec and theirs.spec):
        sentences.append(_why_no_spec(b, theirs) if ours.spec else _why_no_spec(a, ours))
        return " ".join(sentences)
    if pair.kind == "unknown":
        names = " and ".join(each.name for each in (a, b) if each.spec_is_fitted and each.departure)
        sentences.append(f"The Spec that fits the probes of {names} does not fit these pictures.")
    elif pair.kind == "convention":
        sentences += _conventions(pair, ours, theirs)
    elif pair.kind == "tie":
        sentences += _ties(pair, ours, theirs)
    elif ours.spec != theirs.spec:
        sentences.append("Their Specs differ, but not their exact results on these pictures at this size.")
    elif pair.kind == "rounding":
        sentences.append("They have the same Spec.")
    if pair.kind == "rounding":
        sentences.append("Each is within its own bound.")
    else:
        sentences += [f"{each.name}: {each.defect}" for each in (a, b) if each.departure]
    return " ".join(sentences)


def _why_no_spec(side: Output, treatment: Treatment) -> str:
    if side.is_random:
        return f"{side.name} is random: it gives different results for one input."
    if side.nearest:
        nearest = spec_text.summary(side.nearest)
        return f"No Spec fits {side.name}. The nearest is {nearest}. {side.cause}".strip()
    if not side.unprobed:
        return f"No Spec fits {side.name}."
    if treatment.returned_dtype != treatment.given_dtype:
        return f"No Spec was fitted to {side.name}, since it returns another dtype than it takes."
    return f"{side.name} could not be probed for its Spec."


def _ties(pair: Pair, ours: Treatment, theirs: Treatment) -> Iterator[str]:
    counts = [
        plural(count, line) for count, line in zip(pair.tied_lines, ("row", "column"), strict=True) if count
    ]
    yield f"They differ only at ties between two source pixels, which lie in {' and '.join(counts)}."
    if pair.convention and ours.spec and theirs.spec:
        yield _contrast(pair, ours.spec, theirs.spec)
    else:
        yield "The rounding of each side's coordinates decides them."


def _contrast(pair: Pair, ours: Spec, theirs: Spec) -> str:
    return _within(pair.a, spec_text.contrast(ours, theirs, pair.b, spec_text.SELDOM_SEEN))


def _within(name: str, sentences: str) -> str:
    return f"In {name}, {sentences[:1].lower()}{sentences[1:]}"


def _conventions(pair: Pair, ours: Treatment, theirs: Treatment) -> Iterator[str]:
    if ours.tone != theirs.tone:
        yield from (
            _within(name, tone_text(each.tone))
            for name, each in ((pair.a, ours), (pair.b, theirs))
            if each.tone
        )
    own, other = pair.specs or (ours.spec, theirs.spec)
    if own and other and own != other:
        yield _contrast(pair, own, other)
    elif ours.tone == theirs.tone:
        yield (
            f"They have the same Spec, but {pair.a} returns {ours.returned_dtype} and {pair.b} returns "
            f"{theirs.returned_dtype}, so they do not clamp an overshoot alike."
        )


def _error(diff: Diff) -> str:
    """Say why the diff is not whole. The notes have the details."""
    if diff.is_complete:
        return ""
    parts = []
    if diff.unread_pictures:
        parts.append(f"{_listed([each.name for each in diff.unread_pictures])} could not be read")
    if not diff.pictures:
        parts.append("there is no picture to resize")
    if diff.failed_outputs:
        parts.append(f"a call of {_listed([each.name for each in diff.failed_outputs])} failed")
    if diff.idle:
        parts.append(f"{_listed(diff.idle)} resized nothing (a function may need --dtype or --layout)")
    if diff.uncompared:
        parts.append(f"no two sides resized {_listed(diff.uncompared)}")
    return "; ".join(parts) + "."


def heading(diff: Diff) -> str:
    count = len(diff.pictures)
    pictures = ", ".join(diff.pictures) if 0 < count <= MOST_NAMED else plural(count, "picture")
    height, width = diff.size
    return f"{pictures}, resized to width {width}, height {height}. Differences are in levels of 255."


def headline(diff: Diff) -> tuple[str, str]:
    """Return the answer, and the words that go on from it."""
    ranked = ranked_against_first(diff)
    if len(ranked) > 1:
        return f"Closest to {diff.first}: {ranked[0].b}", _apart(ranked[0])
    widest = max(diff.pairs, key=lambda pair: pair.largest)
    if not widest.largest:
        return "Identical", _listed([each.name for each in diff.outputs if each.pictures])
    if len(diff.pairs) == 1:
        return f"Up to {widest.largest:.3g} of 255 apart", f"{widest.a} and {widest.b}"
    agreeing = sum(pair.kind in AGREEING_KINDS for pair in diff.pairs)
    return (
        f"{agreeing:,} of {len(diff.pairs):,} pairs {'agrees' if agreeing == 1 else 'agree'}",
        f"but for rounding. The widest, {widest.a} and {widest.b}, are {widest.largest:.3g} of 255 apart",
    )


def _apart(pair: Pair) -> str:
    return (
        f"{pair.mean:.3g} of 255 apart on average, {pair.largest:.3g} at most"
        if pair.largest
        else "identical"
    )


def figures(each: Pair | PictureFigures) -> list[str]:
    psnr = f"{each.psnr:.1f} dB" if each.psnr is not None else "-"
    return [each.kind, f"{each.largest:.3g}", f"{each.mean:.3g}", f"{each.share:.1%}", psnr]


def cells(pair: Pair) -> list[str]:
    return [pair.a, pair.b, *figures(pair)]


def picture_rows(pair: Pair, most: int) -> list[list[str]]:
    """Return a table of the pictures on which the two differ most, with its header."""
    worst_first = sorted(pair.pictures, key=lambda each: -each.largest)
    return [["Picture", *FIGURES], *([each.picture, *figures(each)] for each in worst_first[:most])]


def explanation(diff: Diff, pair: Pair) -> str:
    if pair.kind in ("identical", "unknown", "tie"):
        return pair.why
    sentences = [pair.why]
    if pair.kind == "convention":
        sentences.append(f"That accounts for up to {pair.convention:.3g} levels.")
    sides = [each for each in diff.outputs if each.name in (pair.a, pair.b)]
    sources = ["Rounding"]
    if any(each.spec and each.spec.traits.has_ties for each in sides):
        sources.append("ties")
    if any(each.departure for each in sides):
        sources.append("defects")
    amounts = " and ".join(f"{each.error:.3g} in {each.name}" for each in sides)
    sentences.append(f"{' and '.join(sources)} add{'s' if len(sources) == 1 else ''} up to {amounts}.")
    if len(diff.pictures) > 1:
        sentences.append(f"Worst on {pair.worst_picture}.")
    return " ".join(sentences)


def advice(diff: Diff, nearest: NearestCall) -> str:
    """Say what a library's nearest call is good for. The call itself follows."""
    library, name, mean = nearest.library, nearest.profile, f"{nearest.mean:.3g} of 255"
    if nearest.is_same:
        how = f"It was not run, but its exact result on {nearest.picture} is the same"
        evidence = how if nearest.picture else "On these pictures it is the same, but for any rounding"
        return (
            f"For the result of {diff.first} in {library} at this size, use {name}. {evidence}. "
            "The match command says whether that holds at other sizes."
        )
    subject = f"It was not run, but its exact result on {nearest.picture}" if nearest.picture else "It"
    return (
        f"No call of {library} was found that gives the result of {diff.first}. The nearest is {name}. "
        f"{subject} is {mean} away on average."
    )


def shown_pairs(diff: Diff) -> list[Pair]:
    """Return a terminal's pairs: all of a few, and of a long ranking the top and each backend's closest."""
    featured = featured_pairs(diff)
    if len(diff.pairs) <= MOST_PAIRS:
        return featured + [pair for pair in diff.pairs if pair not in featured]
    if len(featured) <= MOST_PAIRS or not ranked_against_first(diff):
        return featured
    backends = diff.backends
    closest = {backends[pair.b]: pair for pair in reversed(featured)}.values()
    return [pair for place, pair in enumerate(featured) if place < MOST_RANKED or pair in closest]


def notes(diff: Diff) -> Iterator[str]:
    """Yield what a reader needs besides the figures: defects, conversions, and all that was left out."""
    shown = {name for pair in shown_pairs(diff) for name in (pair.a, pair.b)}
    names_by_remark = defaultdict(list)
    for output in diff.outputs:
        if output.departure and output.name in shown:
            yield f"Defect in {output.name}: {output.defect}"
        remarks = list(_skips(output, len(diff.pictures)))
        if output.name in shown:
            remarks += [remark for each in output.treatments for remark in _treatment(each)]
        for remark in dict.fromkeys(remarks):
            names_by_remark[remark].append(output.name)
    yield from (f"{_listed(names)}: {remark}" for remark, names in names_by_remark.items())
    if diff.fixed_input:
        lengths = [f"{name} {n}" for name, n in zip(("height", "width"), diff.fixed_input, strict=True) if n]
        yield f"Each picture was cut or repeated to {', '.join(reversed(lengths))}, which a side has fixed."
    if diff.has_alpha:
        yield "Alpha was resized as a plain channel, except by the sides that premultiply."
    yield from _file_notes(diff)


def _skips(output: Output, pictures: int) -> Iterator[str]:
    by_reason = defaultdict(list)
    for skip in output.skipped:
        if skip.finding:
            by_reason["failed on", last_line(skip.finding)].append(skip.picture)
        else:
            by_reason["left out", f"unsupported ({skip.unsupported})"].append(skip.picture)
    for (verb, reason), names in list(by_reason.items())[:MOST_NAMED]:
        yield f"{verb} {len(names):,} of {plural(pictures, 'picture')} ({_listed(names)}): {reason}"
    if len(by_reason) > MOST_NAMED:
        yield f"gave no result for {len(output.skipped):,} in all. results.json has each reason."


def _treatment(treatment: Treatment) -> Iterator[str]:
    if treatment.rule != "plain":
        yield f"{_RULES[treatment.rule]}, as the library does to such a file."
    if treatment.given_dtype != treatment.picture_dtype:
        yield f"{treatment.picture_dtype} was passed as {treatment.given_dtype}, unscaled."
    if treatment.by_channel:
        yield f"{treatment.given_dtype} was passed one channel at a time."
    if treatment.returned_dtype != treatment.picture_dtype:
        yield f"the {treatment.returned_dtype} result is compared as it is, not rounded or clamped."
    if treatment.levels:
        yield f"black comes back as {treatment.levels.black:g}, and white as {treatment.levels.white:g}."


def _file_notes(diff: Diff) -> Iterator[str]:
    names_by_white = defaultdict(list)
    for name, white in diff.whites.items():
        names_by_white[white].append(name)
    for white, names in list(names_by_white.items())[:MOST_NAMED]:
        yield f"White is taken as {white:g} in {_listed(names)}."
    names_by_reason = defaultdict(list)
    for file in diff.unread_pictures:
        names_by_reason[file.reason].append(file.name)
    yield from (f"Not read, {_listed(names)}: {reason}." for reason, names in names_by_reason.items())
    if others := [file.name for file in diff.unread if not file.must_be_picture]:
        yield f"Left out, as not pictures: {_listed(others)}."


def render(diff: Diff) -> str:
    pairs = shown_pairs(diff)
    lines = [heading(diff)]
    if pairs:
        lines += ["", *columns([COLUMNS, *map(cells, pairs)], 3)]
    if selection := selection_note(diff):
        lines += ["", selection]
    for pair in explained_pairs(diff):
        lines += ["", f"{pair.a} and {pair.b}", _indented(explanation(diff, pair))]
    if rows := only_pairs_pictures(diff):
        lines += ["", *columns(rows, 2), *filter(None, [pictures_note(diff.pairs[0], MOST_PAIRS)])]
    if remarks := list(notes(diff)):
        lines += ["", *remarks]
    if len(ranked_against_first(diff)) > 1:
        lines += ["", "{}, {}.".format(*headline(diff))]
    for nearest in diff.nearest_calls:
        lines += ["", fill(advice(diff, nearest), 100, break_on_hyphens=False, break_long_words=False)]
        lines += [f"  {nearest.call}"] if nearest.call else []
    return printable("\n".join(lines))


def explained_pairs(diff: Diff) -> list[Pair]:
    """Return the shown pairs that have a reason, unless they are too many and no side leads."""
    pairs = shown_pairs(diff)
    return [pair for pair in pairs if pair.why] if len(pairs) <= MOST_PAIRS or diff.first else []


def only_pairs_pictures(diff: Diff) -> list[list[str]]:
    """Return the table of the pictures, if there are several, and just two sides."""
    is_wanted = len(diff.pairs) == 1 and len(diff.pairs[0].pictures) > 1
    return picture_rows(diff.pairs[0], MOST_PAIRS) if is_wanted else []


def pictures_note(pair: Pair, most: int) -> str:
    rest = pair.pictures[most:]
    return f"results.json has the figures of {plural(len(rest), 'more picture')}." if rest else ""


def selection_note(diff: Diff) -> str:
    """Say which pairs are shown, if not all are."""
    shown, ranked = shown_pairs(diff), ranked_against_first(diff)
    if len(shown) == len(diff.pairs):
        return ""
    if not ranked:
        which = "each side's closest, and its closest in another backend"
    elif len(shown) < len(ranked):
        which = f"the closest to {diff.first}, and each backend's closest"
    else:
        which = f"the pairs with {diff.first}, the closest first"
    return f"These are {which}. results.json has all {len(diff.pairs):,} pairs."


def _indented(paragraph: str) -> str:
    return fill(paragraph, 100, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)
