"""What each round of a comparison times, for how long, and when there have been enough rounds."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from . import verdicts
from .verdicts import ProfileDecisions, ProfileRounds

# For each profile. With starting and reporting, a comparison that finds nothing stays under half a minute.
DEFAULT_BUDGET = 27.0
# The share of the budget by which long turns may lengthen a round, and the least that they get.
LONG_SHARE, LEAST_LONG_SECONDS = 1 / 3, 1.5
# Past the budget, a suspected slowdown is given up as unsettled only after both of these.
OVERTIME_ROUNDS, OVERTIME_SECONDS = 8, 60.0
# Once stalls have come again, only the worst cases are followed further: one proof fails the run.
MOST_FOLLOWED = 2

# The number of a profile, and that of one of its cases.
Place = tuple[int, int]


class Length(NamedTuple):
    """How long each side is timed on a case in one round: until both minimums are met, or time runs out."""

    seconds: float
    calls: int = 0
    is_follow_up: bool = False


SHORT = Length(0.04)
# A process's first few calls would never meet a stall that comes with every hundredth.
LONG = Length(0.1, 120)
FOLLOW_UP = Length(0.4, 300, is_follow_up=True)


class Schedule:
    """Plans the rounds after the first, which is `LONG` for every case.

    Within the budget, rounds take every case until the verdict is clear. After it, they take only the cases
    that look slower, so that none of those passes for lack of time.
    """

    def __init__(self, threshold: float, budget: float | None, profiles: int) -> None:
        self._threshold = threshold
        self._budget = budget or DEFAULT_BUDGET * profiles
        self._first_round_end: float | None = None
        self._overtime_rounds = 0
        self._overtime_start = 0.0

    @property
    def is_in_overtime(self) -> bool:
        return self._overtime_rounds > 0

    @property
    def long_seconds(self) -> float:
        """The seconds of calls by which the next round may be longer than a short one."""
        if self._first_round_end is None:
            return max(LONG_SHARE * self._budget, LEAST_LONG_SECONDS)
        # A stall that the first round met must have time to come again.
        return max(LONG_SHARE * max(self._budget, DEFAULT_BUDGET), self._first_round_end)

    def next_round(
        self, profiles: Sequence[ProfileRounds], elapsed: float, round_seconds: float
    ) -> dict[Place, Length]:
        """Return the cases to time, or none. `round_seconds` is how long a short round of them all takes."""
        if self._first_round_end is None:
            self._first_round_end = elapsed
        decided = verdicts.decide(profiles, self._threshold)
        is_late = self.is_in_overtime or elapsed + round_seconds > self._budget
        everything = {(p, c): SHORT for p, profile in enumerate(profiles) for c in range(len(profile))}
        if verdicts.is_clear(profiles, decided):
            return {}
        if verdicts.overall(decided) == "slower":
            return {} if is_late or _is_beyond_doubt(profiles, decided) else everything
        follow_ups = _follow_ups(profiles, decided)
        if not is_late:
            return everything | follow_ups
        if not self.is_in_overtime:
            self._overtime_start = elapsed
        if self._overtime_rounds >= OVERTIME_ROUNDS and elapsed - self._overtime_start > OVERTIME_SECONDS:
            return {}
        self._overtime_rounds += 1
        return dict.fromkeys(_suspects(decided), SHORT) | follow_ups


def _is_beyond_doubt(profiles: Sequence[ProfileRounds], decided: Sequence[ProfileDecisions]) -> bool:
    """Whether a slowdown was shown in a way that further short rounds would add nothing to."""
    if any(each.is_far_slower for profile in profiles for rounds in profile for each in rounds):
        return True
    return any(each.verdict == "slower" and each.statistic == "mean" for p in decided for each in p.cases)


def _suspects(decided: Sequence[ProfileDecisions]) -> Iterator[Place]:
    for p, (whole, cases) in enumerate(decided):
        for c, case in enumerate(cases):
            if whole.is_suspect or (case.is_suspect and case.statistic == "median"):
                yield p, c


def _follow_ups(
    profiles: Sequence[ProfileRounds], decided: Sequence[ProfileDecisions]
) -> dict[Place, Length]:
    """Plan a longer look at the cases that seem to stall."""
    ratios = {
        (p, c): case.ratio.value
        for p, profile in enumerate(decided)
        for c, case in enumerate(profile.cases)
        if case.statistic == "mean"
    }
    if not ratios:
        return {}
    # A stall may come once in so many calls of the process, whichever cases they are for.
    process_calls = max(sum(rounds[0].calls for rounds in profile) for profile in profiles)
    length = FOLLOW_UP._replace(calls=max(FOLLOW_UP.calls, process_calls // len(ratios)))
    worst_first = sorted(ratios, key=ratios.__getitem__, reverse=True)
    again = [(p, c) for p, c in worst_first if any(each.is_follow_up for each in profiles[p][c])]
    return dict.fromkeys(again[:MOST_FOLLOWED] or worst_first, length)
