"""What a run found: the content of `results.json`, from which every report is made."""

from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct, field

from ...backends.typed_files import FORMAT
from ...reference import Spec
from ...reference.errors import InputError
from ...timing.records import Timing, Trend
from ..cases.case import Case
from ..judge.finding import Finding

RESULTS_FILE = "results.json"


class Counts(Struct):
    """Each case counts once for each of its checks."""

    passed: int = 0
    failed: int = 0
    known: int = 0
    unsupported: int = 0

    def add(self, other: "Counts") -> None:
        self.passed += other.passed
        self.failed += other.failed
        self.known += other.known
        self.unsupported += other.unsupported

    @property
    def ran(self) -> int:
        return self.passed + self.failed + self.known


class Failure(Struct, omit_defaults=True):
    """`known` names the known-failure entries that it matches."""

    profile: str
    id: str
    case: Case
    finding: Finding
    check: str = ""
    printed: str = ""
    known: tuple[str, ...] = ()
    cause: str = ""


class BackendRecord(Struct, omit_defaults=True):
    name: str
    status: Literal["ran", "not-installed", "will-not-load"]
    version: str | None = None
    python: str = ""
    message: str = ""
    # The one that the run named, as in `torch@cuda`.
    environment: str | None = None


class ProfileRecord(Struct):
    """`variants` counts the passing cases that each variant of the arithmetic explained."""

    name: str
    backend: str
    like: str | None
    spec: Spec
    families: dict[str, Counts] = {}
    variants: dict[str, int] = {}
    counts: Counts = field(default_factory=Counts)

    def add(self, family: str, counts: Counts, variants: dict[str, int]) -> None:
        self.counts.add(counts)
        self.families.setdefault(family, Counts()).add(counts)
        for name, count in variants.items():
            self.variants[name] = self.variants.get(name, 0) + count

    @property
    def title(self) -> str:
        return f"{self.name} as {self.like}" if self.like else self.name


class KnownRecord(Struct):
    """`due` says that a whole run of these backends and this matrix should match the entry."""

    name: str
    backend: str
    reason: str
    due: bool
    matched: int = 0


class Picture(Struct):
    """One plane of a failing case, cropped around its worst value. `origin` is the crop's (row, column)."""

    case: str
    origin: tuple[int, int]
    expected: list[list[float | None]]
    actual: list[list[float | None]]


class Cause(Struct, omit_defaults=True):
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


class Output(Struct):
    """One side of a diff. `error` is its largest distance from its own Spec's exact result."""

    name: str
    spec: Spec | None
    pictures: int = 0
    error: float = 0.0
    defect: str = ""
    thumbnail: bytes = b""
    call: str | None = None


class Pair(Struct):
    """In levels of 255. `convention` is the largest difference between the two exact results."""

    a: str
    b: str
    kind: Literal["identical", "rounding", "convention", "defect", "unknown"]
    why: str = ""
    largest: float = 0.0
    mean: float = 0.0
    share: float = 0.0
    psnr: float | None = None
    convention: float = 0.0
    worst_picture: str = ""
    picture: Picture | None = None


class Diff(Struct):
    """`size` is (height, width)."""

    size: tuple[int, int]
    outputs: list[Output]
    pictures: list[str] = []
    pairs: list[Pair] = []
    has_alpha: bool = False


class Results(Struct, kw_only=True):
    """A run's results. `stopped` says why, if it did not take every case of its shard."""

    format: Literal[1] = 1
    summary: Counts = field(default_factory=Counts)
    matrix: str
    selection: str = ""
    shard: tuple[int, int] | None = None
    stopped: Literal["", "first-failure", "interrupted", "selected-cases"] = ""
    seconds: float = 0.0
    backends: list[BackendRecord] = []
    profiles: list[ProfileRecord] = []
    causes: list[Cause] = []
    known: list[KnownRecord] = []
    failures: list[Failure] = []
    diff: Diff | None = None
    timing: Timing | None = None
    trends: list[Trend] = []

    @property
    def stale(self) -> list[KnownRecord]:
        whole = not self.stopped and not self.shard
        # An entry that names no backend is in use if it matches the failures of any.
        in_use = {(entry.name, entry.reason) for entry in self.known if entry.matched}
        return [
            entry for entry in self.known if whole and entry.due and (entry.name, entry.reason) not in in_use
        ]

    @property
    def error(self) -> str:
        """Why the run is no verdict at all, if so."""
        if self.diff:
            return ""
        if broken := [record.message for record in self.backends if record.status == "will-not-load"]:
            return "\n".join(broken)
        refused: dict[str, int] = {}
        for failure in self.failures:
            refused[failure.profile] = refused.get(failure.profile, 0) + (
                failure.finding.kind == "not-implemented"
            )
        if self.summary.ran and self.summary.ran == sum(refused.values()) and self.stopped != "first-failure":
            return "no case ran: every call raised NotImplementedError."
        if not self.summary.ran and self.stopped != "interrupted":
            reason = f"all {self.summary.unsupported:,} are unsupported" if self.summary.unsupported else ""
            reason = reason or "the matrix has none for the Specs and operators of these backends"
            return f"no case ran: {reason}."
        return ""

    @property
    def exit_status(self) -> int:
        if self.stopped == "interrupted":
            return 130
        regressed = self.timing and self.timing.gate and self.timing.gate.fails
        return 2 if self.error else 1 if regressed or (self.summary.failed and not self.diff) else 0

    def tidy(self) -> None:
        """Totals, and an order that does not depend on which process finished first."""
        self.summary = Counts()
        for profile in self.profiles:
            self.summary.add(profile.counts)
            profile.families = dict(sorted(profile.families.items()))
            profile.variants = dict(sorted(profile.variants.items()))
        self.failures.sort(key=lambda failure: (failure.profile, failure.id, failure.check))


def read_results(place: Path) -> Results:
    """From a results folder, or the file itself."""
    path = place / RESULTS_FILE if place.is_dir() else place
    try:
        data = path.read_bytes()
        if (found := msgspec.json.decode(data, type=_Stamp).format) != FORMAT:
            raise InputError(f"{path}: format {found} is not one that this release reads ({FORMAT}).")
        return msgspec.json.decode(data, type=Results)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is not a results file: {error}") from None


class _Stamp(Struct):
    format: int


def schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Results)}
