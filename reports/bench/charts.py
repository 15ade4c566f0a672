"""Where things lie in the timing charts. The templates draw them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import ceil, floor, log, log10
from statistics import geometric_mean
from typing import NamedTuple

from ...timing.records import BenchResults, Interval

COLOURS = 8
LETTER_WIDTH = 5.5
MOST_TICKS = 7
_STEPS = (
    (1, 1.05, 1.1, 1.2, 1.3, 1.5, 1.75, 2, 2.5, 3, 4, 5, 6, 7, 8, 9, 9.5),
    (1, 1.5, 2, 3, 5, 7),
    (1, 2, 5),
    (1,),
)


class LogAxis:
    """From values to pixels, with a little room at each end."""

    def __init__(self, values: Iterable[float], start: float, end: float) -> None:
        logs = [log(value) for value in values]
        room = max(0.08 * (max(logs) - min(logs)), 0.07)
        self._low, self._high, self._start, self._end = min(logs) - room, max(logs) + room, start, end

    def __call__(self, value: float) -> float:
        return round(
            self._start + (log(value) - self._low) / (self._high - self._low) * (self._end - self._start), 1
        )

    def holds(self, pixel: float) -> bool:
        return self._start <= pixel <= self._end

    @property
    def ticks(self) -> list[float]:
        decades = range(floor(self._low / log(10)), ceil(self._high / log(10)) + 1)
        for steps in _STEPS:
            ticks = [float(f"{step}e{decade}") for decade in decades for step in steps]
            ticks = [tick for tick in ticks if self._low <= log(tick) <= self._high]
            if len(ticks) <= MOST_TICKS:
                break
        return ticks[:: ceil(len(ticks) / MOST_TICKS) or 1]


class Dot(NamedTuple):
    profile: str
    colour: int
    ratio: float
    error: float
    # An error of zero has no place on a logarithmic axis.
    height: float


def colours(results: BenchResults) -> dict[str, int]:
    """For each profile, its backend's; our own comes first."""
    backends = list(dict.fromkeys(["reference", *(each.backend for each in results.profiles)]))
    return defaultdict(int, {each.name: backends.index(each.backend) % COLOURS for each in results.profiles})


def speed_against_error(results: BenchResults) -> dict[str, list[Dot]]:
    """For each dtype, each profile's mean time beside `reference`, and its largest error."""
    measured: dict[str, dict[str, list[tuple[float, float]]]] = defaultdict(lambda: defaultdict(list))
    for each in results.timing.measurements:
        if each.ratio and each.rank:
            measured[each.case.dtype][each.profile].append((each.ratio.value, each.error))
    dots, colour = {}, colours(results)
    for dtype, profiles in measured.items():
        errors = {name: max(error for _, error in pairs) for name, pairs in profiles.items()}
        least = 10 ** floor(log10(min(filter(None, errors.values()), default=1)) - 0.3)
        dots[dtype] = [
            Dot(
                name,
                colour[name],
                geometric_mean([ratio for ratio, _ in pairs]),
                errors[name],
                errors[name] or least,
            )
            for name, pairs in profiles.items()
        ]
    return dots


def with_sides_for_names(dots: Sequence[Dot], x: LogAxis, y: LogAxis) -> Iterator[tuple[Dot, int]]:
    """1 for a name on the right, -1 on the left, and 0 where either would cover something."""
    taken = [(x(dot.ratio) - 4, x(dot.ratio) + 4, y(dot.height)) for dot in dots]
    for dot in dots:
        width, height, chosen = LETTER_WIDTH * min(len(dot.profile), 30), y(dot.height), 0
        for side, left in ((1, x(dot.ratio) + 7), (-1, x(dot.ratio) - 7 - width)):
            covers = any(a < left + width and b > left and abs(top - height) < 9 for a, b, top in taken)
            if not (chosen or covers) and x.holds(left) and x.holds(left + width):
                chosen = side
                taken.append((left, left + width, height))
        yield dot, chosen


def about_middle(ratio: Interval, reach: float) -> list[float]:
    """The value and its limits as per cent of a bar's width, with no change in the middle."""
    values = ratio.value, ratio.low or ratio.value, ratio.high or ratio.value
    return [round(min(max(50 + 50 * (value - 1) / reach, 0), 100), 1) for value in values]
