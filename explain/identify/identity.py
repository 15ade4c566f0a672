"""What `identify` found."""

from typing import Literal

from msgspec import Struct

from ...backends.arithmetic import Arithmetic
from ...conformance.cases.case import Case
from ...reference import Spec
from ..probe.failure_conditions import Clause
from ..probe.statements import Statement
from .integer_model import IntegerModel
from .tone import Tone


class Exceptions(Struct, frozen=True):
    """The cases that depart from a Spec which fits the plain ones. They all meet the `clauses`."""

    cases: tuple[Case, ...]
    clauses: tuple[Clause, ...]


class Identity(Struct, frozen=True, kw_only=True):
    """The Spec and arithmetic of a resize. If no Spec passed the checks, `nearest` is the best one."""

    name: str
    verdict: Literal["identified", "ambiguous", "partly", "unknown", "random"]
    spec: Spec | None = None
    # What it does to values besides. The Spec holds once that is undone.
    tone: Tone | None = None
    arithmetic: dict[str, Arithmetic] = {}
    profiles: list[str] = []
    # These give the same result as `spec` for every size.
    equivalent: list[Spec] = []
    # These do not, but fit the evidence too.
    alternatives: list[Spec] = []
    model: IntegerModel | None = None
    checked: int = 0
    exceptions: Exceptions | None = None
    # Measured weights, against distance in source pixels.
    kernel: list[tuple[float, float]] = []
    nearest: Spec | None = None
    # How far the results are from `nearest`, as a share of their range (RMS).
    residual: float = 0.0
    # The taps of `nearest` that it was found to leave out.
    dropped_taps: Statement | None = None
    # What comes far closer than `nearest` when only "shrinking", or only "enlarging".
    nearest_by_direction: dict[str, Spec] = {}
