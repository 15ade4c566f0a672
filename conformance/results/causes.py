"""The causes of a run's failures, as its results store them."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from .kernels import MeasuredKernel


class Picture(Struct, frozen=True):
    """One plane of a failing case, cropped around its worst value. `origin` is the crop's (row, column)."""

    case: str
    origin: tuple[int, int]
    expected: list[list[float | None]]
    actual: list[list[float | None]]


class Cause(Struct, frozen=True, omit_defaults=True):
    """Failures of one profile with one explanation, which `labels` give in short, the main one first."""

    profile: str
    name: str
    labels: tuple[str, ...]
    headline: str
    count: int
    example: str
    notes: tuple[str, ...] = ()
    printed: str = ""
    script: str = ""
    picture: Picture | None = None
    kernel: MeasuredKernel | None = None
    # The id of a case that fails when it is run alone, if there is one.
    case: str = ""
    # The command that shows the failure again, and the interpreter that the script needs.
    command: str = ""
    python: str = ""
    # The headline and the notes for when this cause is joined to others, if they hold counts of its own.
    without_counts: tuple[str, ...] = ()


def join_causes(causes: Iterable[Cause]) -> list[Cause]:
    """Join causes of one name under the first one's wording, less the counts that were its own."""
    joined: dict[tuple[str, str], Cause] = {}
    for cause in causes:
        if earlier := joined.get((cause.profile, cause.name)):
            headline, *notes = earlier.without_counts or (earlier.headline, *earlier.notes)
            cause = replace(earlier, count=earlier.count + cause.count, headline=headline, notes=tuple(notes))
        joined[cause.profile, cause.name] = cause
    return list(joined.values())
