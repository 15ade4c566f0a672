"""What the judge saw when an output was wrong, as data, and the message that each kind is stored with."""

import math
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ...backends.crashes.crash import Crash

Kind = Literal[
    "value",
    "tie",
    "flat",
    "bias",
    "crash",
    "hang",
    "memory",
    "exception",
    "not-implemented",
    "input-changed",
    "unrepeatable",
    "output-reused",
    "stale",
    "race",
    "unwritten",
    "overrun",
    "shape",
    "dtype",
    "non-finite",
    "not-refused",
]
# With these the call gave an output, whose values were wrong.
NUMERIC = ("value", "tie", "flat", "bias")
# With these the same call need not fail the same way again.
BY_CHANCE = ("unrepeatable", "race")
# JSON has no NaN or infinity, so those are stored by name. `float()` reads either form.
Value = int | float | Literal["nan", "inf", "-inf"]
# This stands for an infinite error, for the same reason.
LARGEST_ERROR = 1e308
# Users' known failures match on messages, so these texts must not change.
ONLY_TIES = "only ties went the wrong way"
_NONFINITE_RULES = {
    "reach": "though no tap reaches any NaN or infinity",
    "weight": "though no tap gives any NaN or infinity a weight",
    "lost": "though a NaN or infinity has weight there",
    "sign": "though the infinity there has the other sign",
}
Index = tuple[int, ...]


class Finding(Struct, frozen=True, omit_defaults=True):
    """One way in which a call went wrong."""

    kind: Kind
    message: str
    # How many of the output's `total` values are wrong, and the largest error among them. For "bias" these
    # are the values not rounded to nearest, and the mean error. For "non-finite" the error is that of the
    # finite values, and 0 if they are right.
    wrong: int = 0
    error: float = 0.0
    total: int = 0
    # The worst value, in the output's own layout: `got` should lie within `bound` of `expected`. With
    # premultiplied alpha these are premultiplied, and for "bias" they are the mean error and its limit.
    index: Index = ()
    got: Value | None = None
    expected: Value | None = None
    bound: float = 0.0
    # Every wrong value is the other neighbour at a tie.
    only_ties: bool = False
    # Of an exception: its type's name, and the "file:line" that raised it.
    exception: str = ""
    place: str = ""
    # Of a crash.
    signal: int = 0
    crash: Crash | None = None
    # What came back in the place of the expected shape or dtype.
    returned: str = ""
    # The first call was right, and its repeat at another address was not.
    in_repeat: bool = False


class Verdict(NamedTuple):
    """A finding, or the variant of the arithmetic that explains the output."""

    finding: Finding | None
    variant: str = ""


def wrong_values(
    index: Index, got: float, expected: float, bound: float, wrong: int, total: int, error: float
) -> Finding:
    """Return the finding on values that are out of bounds."""
    limits = f"{_number(expected, bound)} ± {bound:.2g}" if bound else _number(expected, 0)
    message = f"at {list(index)}: got {_number(got, bound)}, expected {limits} {_count(wrong, total)}"
    return _at("value", message, index, got, expected, bound, wrong, total, error)


def flat_changed(index: Index, got: int, expected: int, wrong: int, total: int, error: float) -> Finding:
    """Return the finding on a flat image that did not stay flat."""
    message = f"a flat image of {expected} became {got} at {list(index)} {_count(wrong, total, 'changed')}"
    return _at("flat", message, index, got, expected, 0.0, wrong, total, error)


def biased(mean: float, limit: float, wrong: int, total: int, *, in_ulps: bool, on_noise: bool) -> Finding:
    """Return the finding on a mean error that rounding to nearest cannot give."""
    measure = "the mean error on noise" if on_noise else "the mean error"
    unit = "ulps away from zero" if in_ulps else "levels"
    message = f"{measure} is {mean:+.2f} {unit}; rounding to nearest stays within {limit:.2f}"
    return _at("bias", message, (), mean, 0.0, limit, wrong, total, abs(mean))


def misplaced_nonfinite(
    rule: str, index: Index, got: float, expected: float, wrong: int, total: int, error: float
) -> Finding:
    """Return the finding on a NaN or infinity that spread too far or was lost."""
    message = f"at {list(index)}: got {got:.6g}, {_NONFINITE_RULES[rule]} {_count(wrong, total)}"
    return _at("non-finite", message, index, got, expected, 0.0, wrong, total, error)


def as_misplaced_pixel(values: Finding, axis: str, pixel: int, cell: int, *, in_both: bool) -> Finding:
    """Restate a finding on values as its cause: a tied source pixel that is in two cells, or in none."""
    message = (
        f"on axis {axis}, source pixel {pixel} lies between cells {cell} and {cell + 1} "
        f"and counts in {'both' if in_both else 'neither'}; it belongs to exactly one"
    )
    return replace(values, kind="tie", message=message)


def as_unlike_forward_pass(values: Finding) -> Finding:
    """Restate a finding on a gradient's values as its cause: a tie that the forward pass took otherwise."""
    return replace(values, kind="tie", message=f"{values.message}; its forward pass broke a tie otherwise")


def as_only_ties(values: Finding) -> Finding:
    """Add to a finding on values that each of them is the other neighbour at a tie."""
    return replace(values, only_ties=True, message=f"{values.message}; {ONLY_TIES}")


def _at(
    kind: Kind,
    message: str,
    index: Index,
    got: float,
    expected: float,
    bound: float,
    wrong: int,
    total: int,
    error: float,
) -> Finding:
    return Finding(
        kind,
        message,
        wrong=wrong,
        error=min(float(error), LARGEST_ERROR),
        total=total,
        index=index,
        got=_stored(got),
        expected=_stored(expected),
        bound=min(float(bound), LARGEST_ERROR),
    )


def _stored(value: float) -> Value:
    if math.isnan(value):
        return "nan"
    if math.isinf(value):
        return "inf" if value > 0 else "-inf"
    return value


def _count(wrong: int, total: int, word: str = "wrong") -> str:
    return f"({wrong:,} of {total:,} values {word})"


def _number(value: float, bound: float) -> str:
    """Write a value with enough digits to show a difference the size of `bound`."""
    if isinstance(value, int) or not bound:
        return str(value)
    digits = len(f"{min(abs(value) / bound, 1e15):.0f}") + 1
    return f"{value:.{digits}g}" if digits > 2 else f"{value:.3g}"
