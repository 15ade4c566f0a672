"""The continuous fields of a Spec, as a list of numbers, and how round each of them is."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from ....reference import Spec
from ... import specs

# The values that libraries use. Those of a mapping are for p, a, b and q.
_USUAL: dict[str, tuple[tuple[float, ...], ...]] = {
    "cubic_a": (specs.USUAL_CUBICS,),
    "cubic_b": ((0.0, 1.0, 0.5, 1 / 3),),
    "cubic_c": ((0.0, 0.5, 1 / 3, 0.6, 0.75),),
    "sigma": (specs.SEARCHED["sigma"],),
    "blur": ((0.0, 0.5),),
    "border_value": ((0.0,),),
    "window": ((0.0, 1.0),),
    "mapping": ((0.0, 0.5), (0.0, -1.0), (0.0, -1.0), (0.0, -0.5)),
}
_LIMITS = {"cubic_a": (-3.9, 3.9), "cubic_b": (-3.9, 3.9), "cubic_c": (-3.9, 3.9), "sigma": (0.15, 8.0)}
_LIMITS |= {"blur": (0.0, 4.0), "mapping": (-64.0, 64.0), "window": (-8.0, 8.0)}
# A number's grade is 0 if it is usual, and otherwise the first of these that holds its denominator.
_DENOMINATORS = ((1,), (4,), (10, 8, 6), (20, 16), *((10**digits,) for digits in range(2, 10)))
GRADES = len(_DENOMINATORS) + 1
# From this grade on, a number is odd: it is more likely to have been fitted to an error.
ODD = 3
GEOMETRY = ("mapping", "window")


class Number(NamedTuple):
    """A field of the Spec or of one of its rules, or one place in such a field."""

    field: str
    place: int | None = None
    rule: int | None = None

    def read(self, spec: Spec) -> float:
        value = getattr(spec if self.rule is None else spec.by_ratio[self.rule], self.field)
        return float(value if self.place is None else value[self.place])

    def rounded(self, value: float, grade: int) -> float:
        """Return the nearest value of that grade."""
        options: list[float]
        if grade:
            options = [round(value * unit) / unit + 0.0 for unit in _DENOMINATORS[grade - 1]]
        else:
            options = list(_USUAL[self.field][(self.place or 0) % len(_USUAL[self.field])])
        return min(options, key=lambda each: abs(each - value))

    def grade(self, value: float) -> int:
        return next((each for each in range(GRADES) if self.rounded(value, each) == value), GRADES)


def numbers_of(spec: Spec) -> list[Number]:
    """List the numbers that can change its results."""
    relevant = spec.relevant_fields(scaled=False)
    found = list(_numbers({field: getattr(spec, field) for field in relevant}, None))
    for place, rule in enumerate(spec.by_ratio):
        found += _numbers(rule.changes, place)
    return found


def _numbers(values: dict[str, Any], rule: int | None) -> Iterator[Number]:
    for field in _USUAL:
        value = values.get(field)
        if isinstance(value, tuple):
            yield from (Number(field, place, rule) for place in range(len(value)))
        elif value is not None and (value or field != "blur"):
            yield Number(field, None, rule)


def with_numbers(spec: Spec, numbers: Sequence[Number], values: Sequence[float]) -> Spec:
    changes: dict[int | None, dict[str, Any]] = {None: {}}
    for number, given in zip(numbers, values, strict=True):
        low, high = _LIMITS.get(number.field, (given, given))
        value, changed = min(max(float(given), low), high), changes.setdefault(number.rule, {})
        if number.place is None:
            changed[number.field] = value
        else:
            owner = spec if number.rule is None else spec.by_ratio[number.rule]
            changed.setdefault(number.field, list(getattr(owner, number.field)))[number.place] = value
    rules = tuple(replace(rule, **changes.get(place, {})) for place, rule in enumerate(spec.by_ratio))
    return spec.changed(**changes[None], by_ratio=rules)


@lru_cache(maxsize=4096)
def grades_of(spec: Spec) -> tuple[int, ...]:
    return tuple(number.grade(number.read(spec)) for number in numbers_of(spec))


def has_odd_numbers(spec: Spec) -> bool:
    return max(grades_of(spec), default=0) >= ODD
