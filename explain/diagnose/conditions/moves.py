"""Making new cases from one case, by changing one thing about it."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from ....backends.forms import FITS
from ....conformance.cases.case import Case
from ....conformance.operators.registry import operator_of
from ....reference import InputError, Spec, output_size
from ...probe.budget import values_through

# Steps of a power of two keep some remainders, and change the others.
STEPS = (-1, 1, 2, -2, 4, -4, 8, -8, 16, -16, 32, -32, 3, 64)
# A leap multiplies a length by this, or gives an output one of these lengths, which have unlike remainders.
LEAP, SHORT_LENGTHS = 12, (7, 12, 33, 2)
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
        return with_lengths(case, tuple(source), tuple(size), spec)


def has_free_lengths(case: Case) -> bool:
    """Some forms tie the lengths to each other."""
    return case.form not in (*FITS, "scalar-size")


def knobs_of(case: Case) -> list[Knob]:
    axes = range(len(case.size) - 1, -1, -1) if has_free_lengths(case) else ()
    lengths = [Knob(field, axis) for field in ("size", "source") for axis in axes]
    return [*lengths, Knob("channels"), Knob("batch"), *(Knob("both", axis) for axis in axes)]


def with_lengths(case: Case, source: tuple[int, ...], size: tuple[int, ...], spec: Spec) -> Case | None:
    if case.scale and has_free_lengths(case):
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


def leaps(case: Case, spec: Spec) -> list[Case]:
    """List cases that are far from this one and cost about as much, to tell which of its lengths matter."""
    if not has_free_lengths(case):
        return []
    source, size = case.source, case.size
    lengths = [(source[::-1], size[::-1])]
    for shift in range(len(SHORT_LENGTHS)):
        lengths.append((source, tuple((SHORT_LENGTHS * 2)[shift:][: len(size)])))
        lengths += [(tuple((SHORT_LENGTHS * 2)[shift:][: len(size)]), size)] * (shift < 2)
    for longer, shorter in permutations(range(len(size)), 2):
        lengths += [(_traded(source, longer, shorter), size), (source, _traded(size, longer, shorter))]
    lengths += [
        (source, (*size[:axis], size[axis] * LEAP + 1, *size[axis + 1 :])) for axis in range(len(size))
    ]
    for axis in range(len(size)):
        longer_source = (*source[:axis], source[axis] * 5 // 2, *source[axis + 1 :])
        lengths += [(longer_source, (length,) * len(size)) for length in SHORT_LENGTHS[:2]]
    made = [with_lengths(replace(case, scale=None), *each, spec) for each in lengths]
    most = 3 * case.values
    made += [Knob("channels").turned(case, count, spec) for count in (1, 2, 3)]
    return [each for each in dict.fromkeys(made) if each and each != case and values_through(each) <= most]


def _traded(lengths: tuple[int, ...], longer: int, shorter: int) -> tuple[int, ...]:
    """Make one axis longer and another shorter, and keep their product or a little more."""
    traded = list(lengths)
    traded[shorter] = -(-lengths[shorter] // LEAP)
    traded[longer] = -(-lengths[longer] * lengths[shorter] // traded[shorter])
    return tuple(traded)


def renamed(case: Case, names: dict[str, Sequence[Any]]) -> Iterator[Case]:
    """Yield the case with each other view, dtype and so on."""
    for field, values in names.items():
        takes = (value for value in values if field != "layout" or case.fits_layout(value))
        made = (_completed(replace(case, **{field: value})) for value in takes)
        yield from (each for each in made if each and each != case)


def _changed(case: Case, spec: Spec, names: dict[str, Sequence[Any]]) -> Iterator[Case | None]:
    knobs = knobs_of(case)
    yield from renamed(case, names)
    if len(knobs) > 2:
        yield from (replace(case, scale=None), replace(case, window=None))
    for number, step in enumerate(STEPS):
        yield from (knob.turned(case, knob.of(case) + step, spec) for knob in knobs)
        if number == 1 and len(knobs) > 2:
            yield with_lengths(case, case.source[::-1], case.size[::-1], spec)
            yield from (knob.turned(case, knob.of(case) // 2, spec) for knob in knobs)
    yield from (knob.turned(case, knob.of(case) * 2, spec) for knob in knobs)
