"""What a run found: the content of `results.json`, from which every report is made."""

from typing import Literal

from msgspec import Struct

from ...reference import Spec
from ..cases.case import Case
from ..judge.finding import NUMERIC, Finding
from ..operators.pipeline.stages import Reference, Stage
from .causes import Cause
from .known import KnownRecord, idle_among, stale_among

Stopped = Literal["", "first-failure", "interrupted", "selected-cases", "gave-up"]
WITH_OUTPUT = (*NUMERIC, "non-finite", "not-refused")


class Counts(Struct, frozen=True):
    """Verdicts by kind. Each case counts once for each of its checks."""

    passed: int = 0
    failed: int = 0
    known: int = 0
    unsupported: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.passed + other.passed,
            self.failed + other.failed,
            self.known + other.known,
            self.unsupported + other.unsupported,
        )

    @property
    def ran(self) -> int:
        return self.passed + self.failed + self.known


class Failure(Struct, frozen=True, omit_defaults=True):
    """One check that one case failed."""

    profile: str
    id: str
    case: Case
    finding: Finding
    check: str = ""
    printed: str = ""
    # The names of the known-failure entries that it matches, or else of its cause.
    known: tuple[str, ...] = ()
    cause: str = ""
    # The check's policy, if it is not the default.
    policy: str = ""
    # The line that `accept` would record. It is left out if bounded entries excuse the failure.
    symptom: str = ""
    # Those of `known` that would excuse a far worse failure too.
    unbounded: tuple[str, ...] = ()


class BackendRecord(Struct, frozen=True, omit_defaults=True):
    """Whether a backend loaded, and in which version."""

    name: str
    status: Literal["ran", "not-installed", "will-not-load"]
    version: str | None = None
    python: str = ""
    message: str = ""
    # The one that the run named, as in `torch@cuda`.
    environment: str | None = None
    # The releases on which its declaration was tested, oldest first.
    tested: tuple[str, ...] = ()


class ProfileRecord(Struct, frozen=True):
    """One profile's counts."""

    name: str
    backend: str
    like: str | None
    spec: Spec
    families: dict[str, Counts] = {}
    # How many passing cases each variant of the arithmetic explained.
    variants: dict[str, int] = {}
    counts: Counts = Counts()
    # The unsupported cases, by reason.
    unsupported: dict[str, int] = {}
    # A digest of each file that the profile and its peers loaded.
    code: dict[str, str] = {}
    # True for a built-in profile that was not named, which an old release of its library may lack.
    is_optional: bool = False
    # How its library is called, if its declaration says.
    call: str = ""
    # False for a pipeline, and for a function that is only compared with another. `spec` then says nothing.
    has_spec: bool = True
    # The stages that a pipeline was held to.
    original: Reference | None = None
    # If a pipeline failed, the command that shows its outputs beside the original's.
    diff_command: str = ""

    @property
    def title(self) -> str:
        return f"{self.name} as {self.like}" if self.like else self.name


class Results(Struct, frozen=True, kw_only=True):
    """A run's results."""

    format: Literal[1] = 1
    summary: Counts = Counts()
    matrix: str
    selection: str = ""
    shard: tuple[int, int] | None = None
    # Why the run did not take every case of its shard.
    stopped: Stopped = ""
    # The message of the error that ended it.
    aborted: str = ""
    seconds: float = 0.0
    backends: list[BackendRecord] = []
    profiles: list[ProfileRecord] = []
    # The profiles, and the things that they declare, which got no case, each with the reason.
    not_run: dict[str, str] = {}
    causes: list[Cause] = []
    # The stages in which a pipeline differs from its reference, in their order.
    stages: list[Stage] = []
    # What is worth knowing of something that passed.
    notes: list[str] = []
    known: list[KnownRecord] = []
    failures: list[Failure] = []

    @property
    def stale(self) -> list[KnownRecord]:
        """The entries that this run should have matched, and did not."""
        return [] if self.error else stale_among(self.known, is_whole_run=not (self.stopped or self.shard))

    @property
    def idle(self) -> list[KnownRecord]:
        """The entries that could match nothing in this run, though they seem meant for it."""
        return [] if self.stopped or self.shard or self.error else idle_among(self.known)

    @property
    def without_output(self) -> list[str]:
        """The profiles that were called, and from which no call got a result of the right shape and dtype."""
        answered = {failure.profile for failure in self.failures if failure.finding.kind in WITH_OUTPUT}
        return [
            profile.name
            for profile in self.profiles
            if profile.counts.ran and not profile.counts.passed and profile.name not in answered
        ]

    @property
    def error(self) -> str:
        """Why the run is no verdict at all, if so."""
        if self.aborted:
            return self.aborted
        if broken := [record.message for record in self.backends if record.status == "will-not-load"]:
            return "\n".join(broken)
        if self.stopped in ("interrupted", "first-failure", "gave-up"):
            return ""
        refused = sum(failure.finding.kind == "not-implemented" for failure in self.failures)
        if self.summary.ran and self.summary.ran == refused:
            return "no case ran: every call raised NotImplementedError."
        if not self.summary.ran:
            return f"no case ran: {self._why_none(self.profiles)}."
        if self.shard or self.stopped:
            return ""
        if not self.summary.failed and self.without_output:
            return f"no call of {self.without_output[0]} gave a result, and that cannot count as known."
        planned = [profile for profile in self.profiles if profile.name not in self.not_run]
        at_work = {profile.backend for profile in planned if profile.counts.ran}
        for profile in planned:
            if not profile.counts.ran and not (profile.is_optional and profile.backend in at_work):
                return f"no case ran for {profile.name}: {self._why_none([profile])}."
        return ""

    @staticmethod
    def _why_none(profiles: list[ProfileRecord]) -> str:
        reasons = dict.fromkeys(reason for profile in profiles for reason in profile.unsupported)
        if not reasons:
            return "the matrix has none for the Specs and operators of these backends"
        total = sum(each.counts.unsupported for each in profiles)
        return f"all {total:,} are unsupported ({'; '.join(reasons)})"

    @property
    def exit_status(self) -> int:
        if self.stopped == "interrupted":
            return 130
        if self.error:
            return 2
        return 1 if self.summary.failed or self.stopped == "gave-up" else 0
