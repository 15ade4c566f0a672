"""The words for the condition under which a fault shows."""

from collections.abc import Sequence
from math import ceil, floor

from ...conformance.cases.case import AXIS_WORDS
from ...explain.diagnose.conditions.clauses import Clause
from ..wording import plural

QUANTITIES = {
    "": "",
    "dtype": "the dtype",
    "layout": "the layout",
    "environment": "the environment",
    "view": "the view",
    "content": "the input",
    "form": "the form",
    "rank": "the number of axes",
    "channels": "the channel count",
    "batch": "the batch size",
    "planes": "the batch size times the channel count",
    "input-length": "the input {axis}",
    "output-length": "the output {axis}",
    "output-row": "the output row's length in values",
    "input-row": "the input row's length in values",
    "reduction": "the factor by which the {axis} shrinks",
    "enlargement": "the factor by which the {axis} grows",
    "length-product": "the input {axis} times the output {axis}",
    "largest-input": "the input's longest axis",
    "largest-output": "the output's longest axis",
    "smallest-input": "the input's shortest axis",
    "smallest-output": "the output's shortest axis",
    "largest-reduction": "the factor by which some axis shrinks",
    "largest-enlargement": "the factor by which some axis grows",
    "largest-length-product": "some axis's input length times its output length",
    "output-pixels": "the output's pixel count",
    "input-pixels": "the input's pixel count",
    "output-values": "the number of values in the output",
    "input-values": "the number of values in the input",
    "width-first-pixels": "the output width times the input height",
    "height-first-pixels": "the input width times the output height",
    "block": "the number of input pixels to one output pixel",
}
TESTS = {
    "is-a-view": "an array that it is given is not contiguous",
    "has-a-scale": "a scale is given",
    "has-a-window": "a window is given",
    "several-images": "the batch has several images",
    "several-channels": "there are several channels",
    "output-is-one": "{axis} of the output is 1",
    "input-is-one": "{axis} of the input is 1",
    "shrinks": "{axis} shrinks",
    "grows": "{axis} grows",
    "is-unchanged": "{axis} is unchanged",
    "changes": "{axis} changes",
    "is-divided": "{axis} is divided by a whole number",
    "is-not-divided": "{axis} is not divided by a whole number",
    "is-multiplied": "{axis} is multiplied by a whole number",
    "is-divided-by": "{axis} is divided by exactly {0}",
    "is-multiplied-by": "{axis} is multiplied by exactly {0}",
    "opposite-directions": "one axis grows while the other shrinks",
    "different-ratios": "the two axes have different ratios",
    "same-ratios": "the two axes have the same ratio",
    "same-pixel-count": "the output has as many pixels as the input",
    "square-output": "the output is square",
    "square-input": "the input is square",
    "oblong-input": "the input is not square",
    "equals": "{quantity} is {0:,}",
    "is-no-multiple": "{quantity} is not a multiple of {0}",
}
# What a kind of content is, where its name does not say.
CONTENTS = {
    "grey": "grey, with all channels equal",
    "opaque": "opaque, with its last channel at the maximum",
    "flat-max": "flat at the type's maximum",
    "equal-rows": "made of runs of equal rows",
    "equal-columns": "made of runs of equal columns",
    "empty": "all zero",
    "empty-regions": "zero in whole regions",
    "nearly-grey": "grey but for one pixel",
    "nearly-opaque": "opaque but for one pixel",
    "nearly-equal-rows": "made of equal rows but for one pixel",
    "nearly-equal-columns": "made of equal columns but for one pixel",
    "nearly-empty": "zero but for one pixel",
    "nearly-flat": "flat but for one pixel",
    "nan": "noise with one NaN",
    "infinity": "noise with one infinity",
    "outlier": "noise with one huge value",
    "tiny": "made of values near zero",
    "extreme": "made of values near the type's limits",
    "offset": "made of large values that are close together",
    "binary": "black and white",
    "picture": "the given picture",
}


def only_when(
    clauses: Sequence[Clause],
    failing: int,
    passing: int,
    passed_outside: int,
    is_sharp: bool,
    shows_count: bool = True,
) -> str:
    start, end = ("Only when", "") if is_sharp else ("In every failing case,", " That limit is not sharp.")
    if not shows_count:
        return f"{start} {words(clauses)}, among the cases tried.{end}"
    share = f"{failing:,} of {failing + passing:,} such cases fail" if passing else "all such cases fail"
    outside = (
        f"{plural(passed_outside, 'new case')} outside that {'pass' if passed_outside > 1 else 'passes'}"
    )
    return f"{start} {words(clauses)}, among the cases tried ({share}, and {outside}).{end}"


def in_common(
    clauses: Sequence[Clause],
    failing: int,
    passing: int,
    passed_outside: int,
    is_sharp: bool,
    shows_count: bool = True,
) -> str:
    counts = f" ({failing:,} of {failing + passing:,} such cases fail)" if shows_count else ""
    return f"In every failing case, {words(clauses)}{counts}. No new case was tried."


def words(clauses: Sequence[Clause]) -> str:
    return ", and ".join(map(_clause, clauses))


def _clause(clause: Clause) -> str:
    name, values = AXIS_WORDS.get(clause.quantity.axis.upper()), clause.values
    quantity = QUANTITIES[clause.quantity.name].format(axis=name)
    match clause.test:
        case "is-above" | "is-below":
            return f"{quantity} {_threshold(clause.test == 'is-above', *values)}"
        case "is-one-of":
            spoken = CONTENTS if clause.quantity.name == "content" else {"": "the usual one"}
            return f"{quantity} is {' or '.join(spoken.get(each, str(each)) for each in values)}"
        case "is-not-noise":
            examples = ", or ".join(CONTENTS.get(each, each) for each in values)
            return f"the input is not noise but, for example, {examples}"
        case "has-remainder":
            return f"{quantity} is {with_remainder(*values)}"
        case "sizes-are":
            return f"it resizes exactly {' to '.join(map(_size, values))}"
        case "input-size-is" | "output-size-is":
            return f"the {clause.test.removesuffix('-size-is')} is exactly {_size(values[0])}"
    axis = f"the {name}" if name else f"{clause.quantity.axis} axis"
    return TESTS[clause.test].format(*values, axis=axis, quantity=quantity)


def with_remainder(modulus: int, *remainders: int) -> str:
    if modulus == 2:
        return "odd" if remainders[0] else "even"
    more = "" if remainders == (0,) else f"{_any_of(remainders)} more than "
    return f"{more}a multiple of {modulus}"


def _any_of(numbers: Sequence[int]) -> str:
    is_run = numbers[-1] - numbers[0] == len(numbers) - 1 > 1
    return f"{numbers[0]} to {numbers[-1]}" if is_run else " or ".join(map(str, numbers))


def _size(lengths: Sequence[int]) -> str:
    return "×".join(map(str, lengths))


def _threshold(is_above: bool, *values: float) -> str:
    passes, fails = values[0], values[-1]
    if len(values) == 1:  # it is the outermost value that failed
        shown = fails if isinstance(fails, int) else (floor if is_above else ceil)(fails * 100) / 100
        return f"is at {'least' if is_above else 'most'} {shown:,}"
    if isinstance(fails, int) and abs(fails - passes) == 1:
        return f"is at {'least' if is_above else 'most'} {fails:,}"
    limit, nearest = (f"{each:,}" if isinstance(each, int) else f"{each:,.5g}" for each in sorted(values))
    return f"is {'above' if is_above else 'below'} a limit between {limit} and {nearest}"
