"""Making new cases from one case, by changing one thing about it."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from ....backends.forms import FITS
from ....conformance.cases.case import Case
from ....conformance.operators.registry import operator_of
from ....reference import InputError, Spec, output_size

# Steps of a power of two keep some remainders, and change the others.
STEPS = (-1, 1, 2, -2, 4, -4, 8, -8, 16, -16, 32, -32, 3, 64)
# The fields whose values are names.
NAMED = ("content", "view", "dtype", "layout", "environment", "form")


class Knob(NamedTuple):
    """A count or a length. "both" turns an axis's output length, and keeps its ratio."""

    field: Literal["source", "size", "both", "channels", "batch"]
    axis: int = 0

    def of(self, case: Case) -> int:
        if self.field in ("channels", "batch"):
            return case.channels if self.field == "channels" else case.batch
        return (case.source if self.field == "source" else case.size)[self.axis]

    def turned(self, case: Case, value: int, spec: Spec) -> Case | None:
        """Return the case with this value, if that makes a case."""
        if value < 1:
            return None
        if self.field in ("channels", "batch"):
            return _completed(replace(case, **{self.field: value}))
        source, size = list(case.source), list(case.size)
        if self.field == "both":
            source[self.axis] = max(round(source[self.axis] * value / size[self.axis]), 1)
        (source if self.field == "source" else size)[self.axis] = value
        return _with_lengths(case, tuple(source), tuple(size), spec)


def knobs_of(case: Case) -> list[Knob]:
    # These forms tie the lengths to each other.
    axes = () if case.form in (*FITS, "scalar-size") else range(len(case.size) - 1, -1, -1)
    lengths = [Knob(field, axis) for field in ("size", "source") for axis in axes]
    return [*lengths, Knob("channels"), Knob("batch"), *(Knob("both", axis) for axis in axes)]


def _with_lengths(case: Case, source: tuple[int, ...], size: tuple[int, ...], spec: Spec) -> Case | None:
    if case.scale:
        size = output_size(spec, source, case.scale)
    return _completed(replace(case, source=source, size=size)) if min(size) > 0 else None


def _completed(case: Case) -> Case | None:
    try:
        return operator_of(case).complete(case) if case.fits_layout(case.layout) else None
    except InputError:
        return None


def neighbours(case: Case, spec: Spec, names: dict[str, Sequence[Any]]) -> list[Case]:
    """List the cases that are one change away, the nearest first. `names` has the names to try."""
    return [each for each in dict.fromkeys(_changed(case, spec, names)) if each and each != case]


def _changed(case: Case, spec: Spec, names: dict[str, Sequence[Any]]) -> Iterator[Case | None]:
    knobs = knobs_of(case)
    for field, values in names.items():
        takes = (value for value in values if field != "layout" or case.fits_layout(value))
        yield from (_completed(replace(case, **{field: value})) for value in takes)
    if len(knobs) > 2:
        yield from (replace(case, scale=None), replace(case, window=None))
    for number, step in enumerate(STEPS):
        yield from (knob.turned(case, knob.of(case) + step, spec) for knob in knobs)
        if number == 1 and len(knobs) > 2:
            yield _with_lengths(case, case.source[::-1], case.size[::-1], spec)
            yield from (knob.turned(case, knob.of(case) // 2, spec) for knob in knobs)
    yield from (knob.turned(case, knob.of(case) * 2, spec) for knob in knobs)
