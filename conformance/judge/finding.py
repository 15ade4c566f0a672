"""What the judge saw when an output was wrong."""

from typing import Literal, NamedTuple

from msgspec import Struct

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
    "unwritten",
    "overrun",
    "shape",
    "dtype",
    "non-finite",
    "not-refused",
]
# With these the call gave an output, whose values were wrong.
NUMERIC = ("value", "tie", "flat", "bias")


class Finding(Struct, frozen=True, omit_defaults=True):
    """`wrong` values were out of bounds, and `error` is the largest distance from what was due."""

    kind: Kind
    message: str
    wrong: int = 0
    error: float = 0.0
    # Of an exception: its type's name, and the "file:line" that raised it.
    exception: str = ""
    place: str = ""
    # Of a crash.
    signal: int = 0
    # What came back in the place of the expected shape or dtype.
    returned: str = ""
    # The first call was right, and its repeat at another address was not.
    in_repeat: bool = False


class Verdict(NamedTuple):
    """A finding, or the variant of the arithmetic that explains the output."""

    finding: Finding | None
    variant: str = ""


def wrong_values(
    index: tuple[int, ...], got: float, expected: float, bound: float, wrong: int, total: int, error: float
) -> Finding:
    due = f"{_number(expected, bound)} ± {bound:.2g}" if bound else _number(expected, 0)
    at = f"[{', '.join(map(str, index))}]"
    message = f"at {at}: got {_number(got, bound)}, expected {due} ({wrong:,} of {total:,} values wrong)"
    return Finding("value", message, wrong, min(error, 1e308))


def _number(value: float, bound: float) -> str:
    """With enough digits to show a difference the size of `bound`."""
    if isinstance(value, int) or not bound:
        return str(value)
    digits = len(f"{min(abs(value) / bound, 1e15):.0f}") + 1
    return f"{value:.{digits}g}" if digits > 2 else f"{value:.3g}"
