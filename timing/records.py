"""What a `bench` measured: the `timing` and `trends` parts of its results."""

from collections import Counter
from typing import Final, Literal

from msgspec import Struct, field

from ..conformance.cases.case import Case
from ..conformance.results.records import Results

# What the names of the baseline's backend and profiles begin with.
BASELINE_PREFIX = "baseline "
# The name of the cause of a failure that showed only while its call was being timed.
WHILE_TIMED = "while-timed"

# Why a call was timed: the user named it, it is the baseline, or it is `reference`, timed beside them.
Role = Literal["subject", "baseline", "yardstick"]
NAMED: Final = "subject"
BASELINE: Final = "baseline"
REFERENCE: Final = "yardstick"

SpeedVerdict = Literal["faster", "same", "slower", "inconclusive"]
Statistic = Literal["median", "mean"]
Side = Literal["new", "baseline"]
# What a verdict rests on. For the first five, see `Limits`. "shared" and "not-shared" are for a case that
# moved with its profile's whole, clearly or not.
Basis = Literal[
    "proven", "unproven", "ruled-out", "open", "too-few-rounds",
    "shared", "not-shared", "far-slower", "every-case", "stalls",
]  # fmt: skip
# Why one side has no time for a case. "stopped" means that an earlier case had decided the run.
Obstacle = Literal["lacks", "refuses", "fails", "known-failure", "stopped"]
# Why a time has no rank: its values are "wrong", or were not judged since its Spec is "near" or "unknown".
Unranked = Literal["wrong", "near", "unknown"]
UNJUDGED = ("near", "unknown")


class Machine(Struct, frozen=True):
    """A kind of machine. Two that agree in all of this count as alike."""

    processor: str
    instruction_set: str
    cores: int
    system: str


class Interval(Struct, frozen=True):
    """An estimate with its 95 % limits, which take at least two rounds."""

    value: float
    low: float | None = None
    high: float | None = None


class Measurement(Struct, frozen=True, kw_only=True):
    """The time of one profile on one case."""

    profile: str
    role: Role
    # Those of one group did the same job with the same Spec, and took turns.
    group: int = field(name="heat")
    meaning: str
    id: str
    case: Case
    # The median time of a call, and the mean, in which stalls count.
    seconds: Interval
    mean_seconds: float | None = None
    first_seconds: float
    # Of the input or the output, whichever is larger.
    megapixels_per_second: float
    # Its time over that of `reference`, if that has the operator.
    ratio: Interval | None
    peak_bytes: int | None
    error: float
    # Only a right result has a rank. Any other has the reason, which is left out for a known failure.
    rank: int | None
    unranked: Unranked | None = None
    # For each round, which had fresh workers: the seconds a call in each of its turns.
    samples: list[list[float]] = []


class Summary(Struct, frozen=True, kw_only=True):
    """One profile over its right results of one Spec, or of one dtype."""

    profile: str
    cases: int
    # On how many of them it ranks first.
    fastest: int
    # Its time over that of `reference`, in geometric mean and at worst.
    ratio: float | None
    worst_ratio: float | None
    error: float
    uint8_error: float | None


class Limits(Struct, frozen=True):
    """A change must be estimated above one ratio and proven above another. Sameness rules out `most`."""

    estimated: float
    proven: float
    most: float


class Grounds(Struct, frozen=True):
    """How a verdict was reached. `range` is what was held against the limits: wider than a 95 % interval."""

    basis: Basis
    range: Interval
    limits: Limits


class Change(Struct, frozen=True):
    """The new time over the baseline's, on one case or, with no `id`, in geometric mean over all compared."""

    profile: str
    baseline: str
    id: str
    ratio: Interval
    verdict: SpeedVerdict
    # It is the mean where stalls make that the worse of the two.
    statistic: Statistic = "median"
    # Each side's time, by that statistic.
    seconds: float | None = None
    baseline_seconds: float | None = None
    grounds: Grounds | None = None


class Omission(Struct, frozen=True):
    """A case of one side that was not compared, and which side was the obstacle."""

    profile: str
    id: str
    side: Side
    obstacle: Obstacle


class SpeedCheck(Struct, frozen=True, kw_only=True):
    """The comparison with a baseline. `threshold` is a share, such as 0.05."""

    verdict: SpeedVerdict
    threshold: float
    strict: bool
    changes: list[Change]
    not_compared: list[Omission] = []
    # Every case was called at least so many times in one process. A rarer stall may have been missed.
    fewest_calls: int | None = None
    # About how many seconds would settle an inconclusive verdict, if any would.
    budget_needed: float | None = None

    @property
    def compared(self) -> int:
        return sum(bool(each.id) for each in self.changes)

    @property
    def case_counts(self) -> Counter[SpeedVerdict]:
        return Counter(each.verdict for each in self.changes if each.id)

    @property
    def deciding(self) -> Change:
        """The change that best shows the verdict. For sameness, that is the slowest profile's whole."""
        sharing = [each for each in self.changes if each.verdict == self.verdict]
        wholes = [each for each in sharing if not each.id]
        choose = min if self.verdict == "faster" else max
        failing = [each for each in sharing if self.fails_on(each)]
        plainest = [each for each in failing if self.is_over_threshold(each)] or failing
        candidates = [each for each in plainest if not each.id] or plainest or wholes or sharing
        return choose(candidates, key=lambda each: each.ratio.value)

    @property
    def is_unsettled(self) -> bool:
        """Whether a slowdown over the threshold was estimated, and neither proven nor ruled out."""
        return self.verdict == "inconclusive" and any(map(self.is_over_threshold, self.changes))

    @property
    def fails(self) -> bool:
        return any(map(self.fails_on, self.changes)) or any(map(self.fails_on, self.not_compared))

    def is_over_threshold(self, change: Change) -> bool:
        return change.ratio.value > 1 + self.threshold

    def fails_on(self, part: Change | Omission) -> bool:
        if isinstance(part, Omission):  # the other obstacles are declared, or are failures already
            return self.strict and part.obstacle == "refuses"
        if part.verdict == "inconclusive":
            return self.strict or self.is_over_threshold(part)
        return part.verdict == "slower"


class Step(Struct, frozen=True):
    """A lasting change: from the point at `index` on, a series is `ratio` times as slow."""

    index: int
    ratio: float


class Point(Struct, frozen=True):
    """One run. `level` is its place in the series, where 1 is the start and unlike machines are aligned."""

    time: str
    commit: str
    machine: str
    version: str | None
    seconds: float
    level: float


class Trend(Struct, frozen=True):
    """One profile's speed on one case, through the history."""

    profile: str
    id: str
    threads: int
    points: list[Point]
    steps: list[Step]
    # If the newest run is out of line with those before it, how many times as slow it is.
    outlier: float | None = None
    # True if a step could not have been seen: there are too few runs, or the newest is the first of its kind.
    has_too_few_runs: bool = False

    @property
    def has_moved(self) -> bool:
        return bool(self.steps or self.outlier)


class History(Struct, frozen=True):
    """What a history folder shows, and why any of its files could not be read."""

    trends: list[Trend]
    damaged: list[str] = []

    @property
    def runs(self) -> int:
        return len({point.time for trend in self.trends for point in trend.points})

    @property
    def is_steady(self) -> bool:
        """Whether there was enough to see a change in, and none was seen."""
        doubts = (each.has_moved or each.has_too_few_runs for each in self.trends)
        return not self.damaged and not any(doubts)


class Timing(Struct, frozen=True, kw_only=True):
    """The timings of one run. `time` is in UTC. `commit` ends in "+" if tracked files had changed since."""

    time: str
    commit: str
    machine: Machine
    resizecheck: str
    threads: int
    rounds: int
    measurements: list[Measurement]
    # The profiles of each Spec and of each dtype, the fastest first.
    by_meaning: dict[str, list[Summary]] = {}
    by_dtype: dict[str, list[Summary]] = {}
    speed_check: SpeedCheck | None = field(default=None, name="gate")


class BenchResults(Results, frozen=True, kw_only=True):
    """The verdicts on the outputs, with the timings and this run's part of the history."""

    timing: Timing
    trends: list[Trend] = field(default_factory=list)

    @property
    def exit_status(self) -> int:
        check = self.timing.speed_check
        return super().exit_status or (1 if check and check.fails else 0)
