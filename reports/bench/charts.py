"""Where things lie in the timing charts. The templates draw them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import ceil, floor, log, log10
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
    """Maps values to pixels, with a little room at each end."""

    def __init__(self, values: Iterable[float], start: float, end: float) -> None:
        logs = [log(value) for value in values]
        room = max(0.08 * (max(logs) - min(logs)), 0.07)
        self._low, self._high = min(logs) - room, max(logs) + room
        self._start, self._end = start, end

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
    """One profile in a chart of speed against error."""

    profile: str
    colour: int
    ratio: float
    error: float
    # An error of zero has no place on a logarithmic axis.
    height: float


def colours(results: BenchResults) -> dict[str, int]:
    """Give each profile the colour of its backend. That of `reference` is the first."""
    backends = list(dict.fromkeys(["reference", *(each.backend for each in results.profiles)]))
    return defaultdict(int, {each.name: backends.index(each.backend) % COLOURS for each in results.profiles})


def speed_against_error(results: BenchResults) -> dict[str, list[Dot]]:
    """Place a dot for each profile that was timed beside `reference`, in a chart for each dtype."""
    dots, colour = {}, colours(results)
    for dtype, summaries in results.timing.by_dtype.items():
        smallest = min((each.error for each in summaries if each.error), default=1)
        for_zero = 10 ** floor(log10(smallest) - 0.3)
        dots[dtype] = [
            Dot(each.profile, colour[each.profile], each.ratio, each.error, each.error or for_zero)
            for each in summaries
            if each.ratio
        ]
    return {dtype: listed for dtype, listed in dots.items() if listed}


def with_sides_for_names(dots: Sequence[Dot], x: LogAxis, y: LogAxis) -> Iterator[tuple[Dot, int]]:
    """Yield each dot with its name's side: 1 for right, -1 for left, 0 if either would cover something."""
    taken = [(x(dot.ratio) - 4, x(dot.ratio) + 4, y(dot.height)) for dot in dots]
    for dot in dots:
        width, height = LETTER_WIDTH * min(len(dot.profile), 30), y(dot.height)
        chosen = 0
        for side, left in ((1, x(dot.ratio) + 7), (-1, x(dot.ratio) - 7 - width)):
            covers = any(a < left + width and b > left and abs(top - height) < 9 for a, b, top in taken)
            if not covers and x.holds(left) and x.holds(left + width):
                chosen = side
                taken.append((left, left + width, height))
                break
        yield dot, chosen


def about_middle(ratio: Interval, reach: float) -> list[float]:
    """Return the value and its limits as per cent of a bar's width, with no change in the middle."""
    values = ratio.value, ratio.low or ratio.value, ratio.high or ratio.value
    return [round(min(max(50 + 50 * (value - 1) / reach, 0), 100), 1) for value in values]
