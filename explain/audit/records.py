"""What an audit found: the content of its `results.json`."""

from typing import Literal

from msgspec import Struct

from ...conformance.judge.finding import Finding
from ...conformance.results.records import BackendRecord, Counts
from ...reference import Spec
from ..compare.judged_calls import Defect

Status = Literal["passed", "known", "failed"]
Shape = tuple[int, ...]


class TorchComparison(Struct, frozen=True, omit_defaults=True):
    """The call of torch that means what a node does at its shapes, and how the two results compare."""

    profile: str
    call: str
    outcome: Literal["same", "differs", "not-installed", "unsupported"]
    # How many of the values differ, and by how many levels of 255 at most, on noise.
    differing: int = 0
    total: int = 0
    largest: float = 0.0
    # For each axis, the output indices at which a whole line differs.
    lines: dict[str, list[int]] = {}
    # Whether both results are right, and take other neighbours at a tie.
    at_ties: bool = False
    # If torch's own result is wrong, how, and the known defects that explain it.
    finding: Finding | None = None
    defects: tuple[Defect, ...] = ()


class Check(Struct, frozen=True, kw_only=True):
    """One run of a node. `torch` is None if no call of torch means the same."""

    input: Shape
    output: Shape
    layout: str
    scale: tuple[float, ...] | None
    # The shapes of the model's inputs that give these.
    model_inputs: dict[str, tuple[int | None, ...] | None]
    # True if the graph leaves the shapes or the target open even so, and these are an example.
    is_example: bool
    # The shape that was run, if the batch or the channels were cut to save memory.
    ran_as: Shape | None
    status: Status
    finding: Finding | None
    defects: tuple[Defect, ...]
    torch: TorchComparison | None

    @property
    def differs_from_torch(self) -> bool:
        return self.torch is not None and self.torch.outcome == "differs"


class NodeRecord(Struct, frozen=True, kw_only=True):
    """A Resize or Upsample. If it could not be checked at some shape, `problem` says why."""

    name: str
    operator: str
    opset: int
    dtype: str
    spec: Spec | None
    checks: list[Check]
    problem: str = ""


class Unchecked(Struct, frozen=True):
    """A node that samples an image, and is no resize."""

    name: str
    operator: str


class AuditResults(Struct, frozen=True, kw_only=True):
    """`summary` counts checks. Under `strict`, one fails unless it is shown to give torch's result."""

    format: Literal[1] = 1
    summary: Counts
    model: str
    strict: bool
    is_sweep: bool
    seconds: float
    backends: list[BackendRecord]
    nodes: list[NodeRecord]
    not_checked: list[Unchecked]

    @property
    def error(self) -> str:
        """Why the audit is no verdict on the model, if so."""
        if stuck := next((node for node in self.nodes if node.problem), None):
            return f"{stuck.name} could not be checked: {stuck.problem}"
        return "" if self.nodes else f"nothing was checked: {self.model} has no Resize or Upsample."

    @property
    def exit_status(self) -> int:
        return 2 if self.error else 1 if self.summary.failed else 0
