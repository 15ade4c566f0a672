"""The words for what was measured of a fault that no model explains."""

from collections.abc import Callable, Sequence
from math import floor, log10

import numpy as np

from ...conformance.cases.case import AXIS_WORDS, Case, size_text
from ...explain.diagnose.indices import Index, axis_names, output_shape
from ...explain.diagnose.measuring.edits import Edit
from ...explain.diagnose.measuring.regions import PIXEL, ROW, Region
from ..wording import plural
from .conditions import CONTENTS, with_remainder

LINES = {"N": "batch item", "D": "slice", "H": "row", "W": "column", "C": "channel", ROW: "value"}
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
_OUTPUTS_THAT = {
    "reads-first": "whose taps reach the source's first {line}",
    "reads-last": "whose taps reach the source's last {line}",
    "reaches-out": "whose taps reach the edge of the source",
    "on-a-pixel": "whose coordinate falls exactly on a source pixel",
    "at-a-tie": "that have a tie, where a source pixel could belong to either side",
}
_EDITS = {
    "nothing": "no tap has any weight",
    "shifted": "every tap is read {step}",
    "dropped": "the {tap} tap is dropped",
    "dropped-last": "the last {0} taps are dropped",
    "dropped-tail": "the taps after the last whole group of {0} are dropped",
    "only-first": "every tap after the first {0} is dropped",
    "only-one": "only the {tap} tap counts",
    "dropped-every": "the {second} tap of every {0} is dropped",
    "dropped-negative": "the negative weights are dropped",
    "negative-flipped": "the negative weights have lost their sign",
    "reversed": "the weights are in reverse order",
    "equal": "all taps have the same weight",
    "largest-only": "only the nearest pixel is used",
    "doubled": "the {tap} tap counts twice",
    "negated": "the {tap} tap is subtracted",
    "moved": "the {tap} tap is read {step}",
    "swapped": "the {tap} and {second} taps are swapped",
    "weight-of": "the {tap} tap is given the weight of the {second}",
    "dropped-in-groups": "the {own} tap of each whole group of {0} is dropped",
    "negated-in-groups": "the {own} tap of each whole group of {0} is subtracted",
    "moved-in-groups": "the {own} tap of each whole group of {0} reads the pixel of the {second}",
    "weight-in-groups": "the {own} tap of each whole group of {0} is given the weight of the {second}",
    "swapped-in-groups": "the {own} and {second} taps of each whole group of {0} are swapped",
}
_OF_CONTENT = "Its error depends on the content."
_NOT_LINEAR = "It is not linear, so its error depends on the content."
MOST_ORIGINS = 4


def _ordinal(place: int) -> str:
    """Name a tap. A negative place counts from the end."""
    if place < 0:
        return "last" if place == -1 else f"{_ORDINALS[-place - 1]}-to-last"
    return _ORDINALS[place] if place < len(_ORDINALS) else f"#{place + 1}"


def _listed(items: Sequence[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else items[0]


def _runs(indices: Sequence[int]) -> str:
    runs = np.split(np.array(indices), np.flatnonzero(np.diff(indices) > 1) + 1)
    return _listed(
        [text for run in runs for text in ([f"{run[0]} to {run[-1]}"] if len(run) > 2 else map(str, run))]
    )


def _lines(axis: str, indices: Sequence[int]) -> str:
    return f"{LINES[axis]}{'s' if len(indices) > 1 else ''} {_runs(indices)}"


def _resize(case: Case) -> str:
    return f"From {size_text(case.source)} to {size_text(case.size)}".replace("x", "×")


def _output(case: Case, place: Index) -> str:
    axes = zip(axis_names(case), place, output_shape(case), strict=True)
    named = [f"{LINES[name]} {at}" for name, at, length in axes if length > 1]
    return f"the output at {', '.join(named)}" if named else "its one output"


def _to_precision(value: float, tolerance: float) -> str:
    return f"{round(value, min(max(-floor(log10(tolerance)) - 1, 2), 9)) + 0.0:.9g}"


def region(regions: Sequence[Region], outputs: int, unchanged: str) -> str:
    start = f"When the {AXIS_WORDS[unchanged]} is unchanged, the" if unchanged else "The"
    places = ", and in ".join(map(_region, regions))
    return f"{start} wrong values all lie in {places} ({outputs} outputs examined)."


def _region(region: Region) -> str:
    axis, feature, test, values = region.axis, region.feature, region.test, region.values
    line = "row or column" if axis == PIXEL else LINES[axis]
    lines, of_row = "rows or columns" if axis == PIXEL else f"{line}s", " of each row" if axis == ROW else ""
    if feature in _OUTPUTS_THAT:
        return f"the {lines} {_OUTPUTS_THAT[feature].format(line=line)}"
    if feature == "second-half":
        return f"the second half of the {lines}"
    if feature.startswith("tail"):
        block = feature.removeprefix("tail-")
        if values[0]:
            return f"the {lines}{of_row} that are left over after the last whole block of {block}"
        return f"whole blocks of {block} {lines}{of_row}, and never in those that are left over"
    if feature == "taps":
        if test == "repeats":
            return f"the {lines} whose count of taps is {with_remainder(*values)}"
        bound = {"at-most": "at most ", "at-least": "at least "}.get(test, "")
        return f"the {lines} that have {bound}{' or '.join(map(str, values))} taps"
    if test == "at-most":
        end = {"index": "first", "from-end": "last", "from-edge": "outermost"}[feature]
        return f"the {end} {f'{values[0] + 1} {lines}' if values[0] else line}{of_row}"
    if feature == "from-end":
        return f"the {line}{of_row} that is {values[0]} before the last"
    if test == "repeats":
        return f"{_lines(axis, values[1:])} of every {values[0]}{' along a row' if of_row else ''}"
    return f"{lines} {values[0]} and up{of_row}" if test == "at-least" else f"{_lines(axis, values)}{of_row}"


def extent(case: Case, lines: dict[str, list[int]]) -> str:
    return f"{_resize(case)}, the wrong values lie in {'; '.join(_lines(*each) for each in lines.items())}."


def displaced(case: Case, axis: str, origins: dict[int, int], step: int, outputs: int) -> str:
    line, pairs = LINES[axis], list(origins.items())[:MOST_ORIGINS]
    held = [f"{line} {pairs[0][0]} holds the values that belong in {line} {pairs[0][1]}"]
    held += [f"{at} those of {origin}" for at, origin in pairs[1:]]
    if not step:
        return f"{_resize(case)}, {_listed(held)}."
    where = f"{plural(abs(step), line)} {'later' if step > 0 else 'earlier'}"
    examined = f" ({outputs} outputs examined)" if outputs > 1 else ""
    return f"Each wrong {line} holds the values that belong {where}{examined}. {_resize(case)}, {held[0]}."


def row_pitch(case: Case, pitch: int, row: int) -> str:
    return f"{_resize(case)}, it reads the source as if its rows began {pitch:,} values apart, not {row:,}."


def edit(axis: str, edit: Edit, is_rescaled: bool, outputs: int) -> str:
    numbers = edit.numbers or (0,)
    step = f"{plural(abs(numbers[-1]), LINES[axis])} too {'late' if numbers[-1] > 0 else 'early'}"
    told = _EDITS[edit.kind].format(
        *numbers,
        tap=_ordinal(numbers[0]),
        own=_ordinal(numbers[:2][-1]),
        second=_ordinal(numbers[-1]),
        step=step,
    )
    rescaled = ", and the weights are scaled to sum to 1" if is_rescaled else ""
    return (
        f"Along the {AXIS_WORDS[axis]}, {told}{rescaled}, in all {outputs} wrong outputs that were measured."
    )


def weights(
    case: Case,
    place: Index,
    axis: str,
    lines: Sequence[tuple[int, int]],
    got: Sequence[float],
    expected: Sequence[float],
    tolerance: float,
) -> str:
    names = ", ".join(f"{first}-{last}" if last > first else str(first) for first, last in lines)
    ours, theirs = (", ".join(_to_precision(value, tolerance) for value in each) for each in (got, expected))
    taken = f"gives source {LINES[axis]}s [{names}] the weights [{ours}], not [{theirs}]"
    return f"{_resize(case)}, {_output(case, place)} {taken}."


def foreign_taps(axis: str, taps: Sequence[int], count: int, plane: str, index: int) -> str:
    which = f"{_listed([_ordinal(each) for each in taps])} tap{'s' if len(taps) > 1 else ''}"
    return (
        f"Of its {count} taps along the {AXIS_WORDS[axis]}, it takes the {which} from {LINES[plane]} {index}."
    )


def weights_sum(case: Case, place: Index, total: float, tolerance: float) -> str:
    scaled = f"are in the right proportions, but sum to {_to_precision(total, tolerance)}"
    if abs(total) <= tolerance:
        return f"{_resize(case)}, {_output(case, place)} is the same on a bright image as on a dark one."
    return f"{_resize(case)}, the weights of {_output(case, place)} {scaled}."


def flat_results(
    case: Case, place: Index, levels: Sequence[float], results: Sequence[float], expected: Sequence[float]
) -> str:
    def listed(values: Sequence[float]) -> str:
        return _listed([f"{value:.7g}" for value in values])

    instead = f", not {listed(expected)}" if expected else ""
    given = f"flat images of {listed(levels)} give {listed(results)}"
    return f"{_resize(case)}, {given} for {_output(case, place)}{instead}."


def not_additive(case: Case) -> str:
    return (
        f"{_NOT_LINEAR} {_resize(case)}, "
        f"its result is not the sum of what the parts of the image give one by one."
    )


def needs_content(case: Case) -> str:
    content = CONTENTS.get(case.content, case.content)
    contrast = f"it is right on noise, and wrong on an input that is {content}"
    return f"{_OF_CONTENT} {_resize(case)}, {contrast}."


def needs_equal_values(case: Case, lines: dict[str, list[int]], axis: str) -> str:
    which = _lines(axis, lines[axis]) if axis in lines else f"all {LINES[axis]}s"
    return _wrong_once(
        case, f"{which} are equal", {name: each for name, each in lines.items() if name != axis}
    )


def needs_one_value(case: Case, lines: dict[str, list[int]], value: float) -> str:
    return _wrong_once(case, f"the values are {value:.7g}", lines)


def _wrong_once(case: Case, change: str, lines: dict[str, list[int]]) -> str:
    part = f"{', '.join(_lines(*each) for each in lines.items())} of " if lines else ""
    return (
        f"{_OF_CONTENT} {_resize(case)}, it is right on noise, but wrong once {change} in {part}the source."
    )


def needs_contrast(case: Case, place: Index, error: float, divisor: int, low: float, high: float) -> str:
    return (
        f"{_NOT_LINEAR} {_resize(case)}, {_output(case, place)} is off by {error:.4g}, but is right when "
        f"the same image has 1/{divisor} of the contrast ({low:.6g} to {high:.6g})."
    )


def error_size(error: float, bound: float, share: float, sign: str, peer: str) -> str:
    wrong = f"{100 * share:.3g} % of them are wrong"
    side = f" In every case the worst value is too {sign}." if sign else ""
    if peer:
        size = f"Its values differ from those of {peer}, by up to {error:,.6g}"
        return f"{size}. In a typical failing case, {wrong}.{side}"
    size = f"Its values are off by up to {error:,.3g}, where {bound:.2g} is allowed"
    return f"{size}, and {wrong}, in a typical failing case.{side}"


# Each of these takes its statement's facts as keywords.
SENTENCES: dict[str, Callable[..., str]] = {
    "region": region,
    "extent": extent,
    "displaced": displaced,
    "row-pitch": row_pitch,
    "edit": edit,
    "weights": weights,
    "foreign-taps": foreign_taps,
    "weights-sum": weights_sum,
    "flat-results": flat_results,
    "not-additive": not_additive,
    "needs-content": needs_content,
    "needs-equal-values": needs_equal_values,
    "needs-one-value": needs_one_value,
    "needs-contrast": needs_contrast,
    "error-size": error_size,
}
