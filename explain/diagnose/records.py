"""What a diagnosis returns."""

from msgspec import Struct

from ...conformance.results.causes import Picture
from ...conformance.results.kernels import MeasuredKernel
from ...conformance.results.records import Failure
from ..probe.statements import Statement


class Explanation(Struct, frozen=True, kw_only=True):
    """Failures of one profile that have one cause. The main statement comes first."""

    statements: tuple[Statement, ...]
    # The smallest of the failures, and what it was shrunk to.
    first: Failure
    example: Statement
    count: int
    name: str = ""
    # False if the case only happened to be running, so that it is no use to run it alone.
    blames_case: bool = True
    script: str = ""
    # The interpreter that the script needs, if the backend names one.
    python: str | None = None
    picture: Picture | None = None
    kernel: MeasuredKernel | None = None

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(each.label for each in self.statements if each.label)
