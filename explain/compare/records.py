"""What a `diff` measured: the content of its `results.json`.

`Output.defect`, `Output.cause`, `Pair.why` and `DiffResults.error` are sentences, which the reports make from
the rest.
"""

from typing import Literal

from msgspec import Struct

from ...conformance.cases.images import ImageKind, UnreadFile
from ...conformance.judge.finding import Finding
from ...conformance.results.causes import Picture
from ...conformance.results.records import BackendRecord, Counts
from ...reference import Spec
from ..identify.tone import Tone
from ..probe.statements import Statement

# Where a pair differs for several of these reasons, it is given the last.
PairKind = Literal["identical", "rounding", "tie", "defect", "convention", "unknown"]
AGREEING_KINDS: tuple[PairKind, ...] = ("identical", "rounding")
# Two ranges are the same if their ends are within this share. What is left over is an error of a side's,
# and must not be scaled away.
SAME_RANGE = 0.1


class Levels(Struct, frozen=True):
    """The values of black and white."""

    black: float
    white: float

    @property
    def span(self) -> float:
        return abs(self.white - self.black)

    def differ_from(self, other: "Levels") -> bool:
        moved = max(abs(self.black - other.black), abs(self.white - other.white))
        return moved > SAME_RANGE * max(self.span, other.span)


class Treatment(Struct, frozen=True, omit_defaults=True):
    """How a side resized a picture: with which Spec, and through which dtypes."""

    spec: Spec | None
    picture_dtype: str
    given_dtype: str
    returned_dtype: str
    by_channel: bool = False
    # The kind of picture for which the backend declares another Spec than the profile's.
    rule: ImageKind = "plain"
    # What black and white come back as, if that is not what they went in as.
    levels: Levels | None = None
    # What probing found that it does to values besides.
    tone: Tone | None = None


class Skip(Struct, frozen=True, omit_defaults=True):
    """A picture that a side gave no result for. It has a `finding` if the call failed."""

    picture: str
    unsupported: str = ""
    finding: Finding | None = None


class Departure(Struct, frozen=True, omit_defaults=True):
    """A result that is outside the bound of its Spec. `known` is the reason that a known failure gives."""

    picture: str
    finding: Finding
    known: str = ""


class Output(Struct, frozen=True):
    """One side of a diff. `error` is its largest distance from its own Spec's exact result."""

    name: str
    spec: Spec | None
    pictures: int = 0
    error: float = 0.0
    defect: str = ""
    thumbnail: bytes = b""
    call: str | None = None
    backend: str = ""
    # True for the user's own code, and for a profile that was named: if a call fails, so does the diff.
    must_answer: bool = False
    # True if `spec` was found by probing, and not declared.
    spec_is_fitted: bool = False
    # Why a function has no Spec, if that is because it could not be probed.
    unprobed: str = ""
    treatments: tuple[Treatment, ...] = ()
    skipped: tuple[Skip, ...] = ()
    departure: Departure | None = None
    # For a function that no Spec fits: whether it is random, and the Spec that comes near, if one does.
    is_random: bool = False
    nearest: Spec | None = None
    # The diagnosis of how it departs from `spec` or `nearest`. `cause` takes its place in results.json.
    statements: tuple[Statement, ...] = ()
    cause: str = ""

    @property
    def failures(self) -> list[Skip]:
        return [each for each in self.skipped if each.finding]


class PictureFigures(Struct, frozen=True):
    """How far apart two sides are on one picture. The fields are those of `Pair`."""

    picture: str
    kind: PairKind
    largest: float
    mean: float
    share: float
    psnr: float | None


class Pair(Struct, frozen=True):
    """How far apart two sides are, in levels of 255, over the pictures that both resized."""

    a: str
    b: str
    kind: PairKind
    why: str = ""
    largest: float = 0.0
    mean: float = 0.0
    share: float = 0.0
    psnr: float | None = None
    # The largest difference between the two exact results.
    convention: float = 0.0
    worst_picture: str = ""
    # A crop of the worst place, which only the results of release 0.2 have.
    picture: Picture | None = None
    # How many values are NaN or infinite on one side only. Each counts as 255 levels.
    non_finite: int = 0
    # Whether black and white come back as other values on one side than on the other.
    ranges_differ: bool = False
    # Those of a and b on the picture that best shows `kind`.
    treatments: tuple[Treatment, Treatment] | None = None
    # Their Specs as they apply to that picture, less any difference that has no effect there.
    specs: tuple[Spec, Spec] | None = None
    # For a tie: how many rows and columns of that picture's result have one.
    tied_lines: tuple[int, ...] = ()
    # Only the pairs that the reports explain have these, and `specs`.
    pictures: list[PictureFigures] = []


class NearestCall(Struct, frozen=True):
    """The call of a library that comes nearest to the first side. `is_same` allows for rounding."""

    library: str
    profile: str
    call: str | None
    is_same: bool
    mean: float
    # If it was not one of the sides: the picture on which its exact result was compared instead.
    picture: str = ""


class Diff(Struct, frozen=True):
    """The sides and pairs of a diff that resized `pictures` to `size`, which is (height, width)."""

    size: tuple[int, int]
    outputs: list[Output]
    pictures: list[str] = []
    pairs: list[Pair] = []
    has_alpha: bool = False
    # The value that was taken as white, for each picture whose dtype does not fix one.
    whites: dict[str, float] = {}
    unread: list[UnreadFile] = []
    # The pictures that fewer than two sides resized.
    uncompared: list[str] = []
    # The profiles, functions and backends that were named, and resized nothing.
    idle: list[str] = []
    # The height and width that each picture was cut or repeated to, for a side whose input is fixed.
    # A length of 0 was left alone.
    fixed_input: tuple[int, ...] = ()
    # The side that the others are ranked against: the first, if it was named by itself.
    first: str = ""
    nearest_calls: list[NearestCall] = []

    @property
    def backends(self) -> dict[str, str]:
        return {output.name: output.backend or output.name for output in self.outputs}

    @property
    def unread_pictures(self) -> list[UnreadFile]:
        return [each for each in self.unread if each.must_be_picture]

    @property
    def failed_outputs(self) -> list[Output]:
        return [each for each in self.outputs if each.must_answer and each.failures]

    @property
    def is_complete(self) -> bool:
        """Whether everything that was asked for was compared."""
        is_lacking = self.unread_pictures or self.uncompared or self.idle or self.failed_outputs
        return bool(self.pairs) and not is_lacking


class DiffResults(Struct, frozen=True, kw_only=True):
    """A diff's results. `summary` counts each output's verdict under its own Spec."""

    format: Literal[1] = 1
    summary: Counts
    error: str = ""
    backends: list[BackendRecord]
    diff: Diff
