"""What `identify` found."""

from typing import Any, Literal, NamedTuple

from msgspec import Struct

from ...backends.arithmetic import Arithmetic
from ...conformance.cases.case import Case
from ...conformance.judge.finding import Finding
from ...reference import Spec
from ...reference.spec import CHOICES
from ..probe.statements import Statement
from .measurements import Measurements
from .tone import Tone

Weights = int | str | None


class IntegerModel(NamedTuple):
    """How an integer resize computes."""

    rounding: str
    # Fractional bits, "int16" for scaled to the largest, or None for too fine to see.
    weights: Weights
    # The axes that may come first, if the image is rounded and clamped between passes.
    first_passes: tuple[str, ...]
    # The share of the values that a simulation of this model gives exactly.
    reproduced: float

    @property
    def is_exact(self) -> bool:
        """Whether it gives so many of the values exactly that it is the function's own, or nearly."""
        return self.reproduced >= 0.9

    def arithmetic(self) -> Arithmetic:
        rounding = "nearest" if self.rounding.startswith("half") else self.rounding
        fields: dict[str, Any] = {"rounding": rounding}
        if self.weights == "int16":
            fields["weights"] = "int16"
        elif self.weights:
            fields |= {"weights": "fixed", "weight_bits": self.weights}
        if self.first_passes in (("width",), ("height",)):
            fields["intermediate"] = f"{self.first_passes[0]}-first"
        elif self.first_passes:
            fields["intermediate"] = "either"
        return Arithmetic(**fields)


class Place(Struct, frozen=True):
    """The outputs from `first` to `last` of an axis that has `length` of them."""

    axis: str
    first: int
    last: int
    length: int


class Exceptions(Struct, frozen=True):
    """The cases that depart from a Spec which fits the others, the smallest first, and what is wrong in each.

    A finding's index counts from the first output that was seen, with the channel last.
    """

    cases: tuple[Case, ...]
    findings: tuple[Finding, ...]
    # Where all of a case's wrong values lie, if that is a small part of one axis.
    places: tuple[Place | None, ...]
    # Whether all of those sizes pass on noise that keeps away from the ends of the range.
    pass_when_calm: bool = False
    # Whether those that are large enough to have a middle pass there, away from the borders.
    pass_inside: bool = False
    # Whether one of them gave another result when it was repeated.
    vary: bool = False


class Identity(Struct, frozen=True, kw_only=True):
    """The Spec and arithmetic of a resize, or else what was measured of it."""

    name: str
    verdict: Literal["identified", "ambiguous", "partly", "unknown", "random"]
    spec: Spec | None = None
    # What it does to values besides. The Spec holds once that is undone.
    tone: Tone | None = None
    arithmetic: dict[str, Arithmetic] = {}
    profiles: list[str] = []
    # These give the same result as `spec` for every size.
    equivalent: list[Spec] = []
    # These differ from it by less than the function's dtype can show.
    within_rounding: list[Spec] = []
    # These differ by more, but fit the evidence too.
    alternatives: list[Spec] = []
    model: IntegerModel | None = None
    checked: int = 0
    # The cases that were checked by calling it.
    cases: tuple[Case, ...] = ()
    # Whether its sizes are fixed, so that the Spec is known only at those.
    has_fixed_sizes: bool = False
    exceptions: Exceptions | None = None
    # Measured weights, against distance in source pixels.
    kernel: list[tuple[float, float]] = []
    measurements: Measurements | None = None
    # If no Spec passed the checks: the best one, unless it is far off or has numbers that were merely fitted.
    nearest: Spec | None = None
    # How far the results are from the best Spec, as a share of their range (RMS).
    residual: float = 0.0
    # What passes the checks when only "shrinking", or only "enlarging".
    nearest_by_direction: dict[str, Spec] = {}
    # The diagnosis of how it departs from `spec` or `nearest`: some statements for each cause.
    causes: list[list[Statement]] = []

    @property
    def idle_fields(self) -> list[str]:
        """The fields of which every value is equivalent, as the edge rule is where no tap passes an edge."""
        tried = {"edge": set(CHOICES["edge"]) - {"constant"}, "antialias": {False, True}}
        same = [self.spec, *self.equivalent] if self.spec else []
        return [field for field, values in tried.items() if values <= {getattr(each, field) for each in same}]
