"""What a `bench` measured: the `timing` part of its results."""

from typing import Literal

from msgspec import Struct, field

from ..conformance.cases.case import Case
from ..conformance.results.records import Results

# What the names of the baseline's backend and profiles begin with.
BASELINE = "baseline "
Role = Literal["subject", "baseline", "yardstick"]
Outcome = Literal["faster", "same", "slower", "inconclusive"]


class Machine(Struct, frozen=True):
    """Machines that agree in all of this are alike."""

    processor: str
    instruction_set: str
    cores: int
    system: str


class Interval(Struct, frozen=True):
    """With one round there are no limits."""

    value: float
    low: float | None = None
    high: float | None = None


class Measurement(Struct, kw_only=True):
    """One profile on one case. Those of one `heat` did the same job with the same Spec, and took turns."""

    profile: str
    role: Role
    heat: int
    meaning: str
    id: str
    case: Case
    seconds: Interval
    first_seconds: float
    # Of the input or the output, whichever is larger.
    megapixels_per_second: float
    # Its time over that of `reference`.
    ratio: Interval | None
    peak_bytes: int | None
    error: float
    # None for a result that is known to be wrong.
    rank: int | None
    # For each round, which had fresh workers: the seconds a call in each of its turns.
    samples: list[list[float]] = []


class Change(Struct):
    """The new time over the baseline's, on one case or, with no `id`, in geometric mean over all."""

    profile: str
    baseline: str
    id: str
    ratio: Interval
    verdict: Outcome


class Gate(Struct, kw_only=True):
    """`budget_needed` is about how many seconds would settle an inconclusive verdict, if any would."""

    verdict: Outcome
    threshold: float
    strict: bool
    changes: list[Change]
    budget_needed: float | None = None

    @property
    def fails(self) -> bool:
        return self.verdict == "slower" or (self.strict and self.verdict == "inconclusive")


class Step(Struct):
    """From the point at `index` on, a series is `ratio` times as slow."""

    index: int
    ratio: float


class Point(Struct):
    """One run. `level` is its place in the series, where 1 is the start and unlike machines are aligned."""

    time: str
    commit: str
    machine: str
    version: str | None
    seconds: float
    level: float


class Trend(Struct):
    profile: str
    id: str
    threads: int
    points: list[Point]
    steps: list[Step]


class Timing(Struct, kw_only=True):
    """`time` is in UTC. `commit` ends in "+" if tracked files had changed since."""

    time: str
    commit: str
    machine: Machine
    resizecheck: str
    threads: int
    rounds: int
    measurements: list[Measurement]
    gate: Gate | None = None


class BenchResults(Results, frozen=True, kw_only=True):
    """The verdicts on the outputs, with the timings and this run's part of the history."""

    timing: Timing
    trends: list[Trend] = field(default_factory=list)

    @property
    def exit_status(self) -> int:
        status = super().exit_status
        return 1 if not status and self.timing.gate and self.timing.gate.fails else status
