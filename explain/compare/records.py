"""What a `diff` measured: the content of its `results.json`."""

from typing import Literal

from msgspec import Struct

from ...conformance.results.causes import Picture
from ...conformance.results.records import BackendRecord, Counts
from ...reference import Spec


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


class DiffResults(Struct, frozen=True, kw_only=True):
    """A diff's results. `summary` counts each output's verdict under its own Spec."""

    format: Literal[1] = 1
    summary: Counts
    backends: list[BackendRecord]
    diff: Diff
