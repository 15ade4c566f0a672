"""What an audit says of each node."""

from collections.abc import Iterator, Sequence

from ...conformance.cases.case import AXIS_WORDS
from ...explain.audit.records import AuditResults, Check, NodeRecord, TorchComparison
from ...explain.compare.judged_calls import Defect
from .. import spec_text
from ..wording import plural, tally

MOST_LINES_NAMED = 6
_WORST_FIRST = ("ERROR", "FAIL", "DIFFERS", "KNOWN", "PASS")
_LINE_WORDS = {"W": "column", "H": "row", "D": "slice"}
_NOT_COMPARED = {
    "not-installed": "Not compared with torch, which is not installed.",
    "unsupported": "Not compared with torch, since one of the two gives no result for it.",
}


def status(node: NodeRecord) -> str:
    statuses = {check.status for check in node.checks}
    if node.problem:
        return "ERROR"
    if "failed" in statuses:
        return "FAIL"
    if any(check.differs_from_torch for check in node.checks):
        return "DIFFERS"
    return "KNOWN" if "known" in statuses else "PASS"


def verdict(results: AuditResults) -> str:
    return {0: "PASS", 1: "FAIL", 2: "ERROR"}[results.exit_status]


def headline(results: AuditResults) -> str:
    """Say how many nodes there are, and how many differ from torch."""
    nodes = results.nodes
    differing = sum(any(check.differs_from_torch for check in node.checks) for node in nodes)
    same = sum(all(c.torch and c.torch.outcome == "same" for c in n.checks) for n in nodes if n.checks)
    parts = [
        f"{differing} {'differs' if differing == 1 else 'differ'} from torch" if differing else "",
        f"{same} the same as torch" if same else "",
        f"{len(nodes) - differing - same} not compared with it" if len(nodes) > differing + same else "",
    ]
    return f"{plural(len(nodes), 'resize')}: {', '.join(filter(None, parts))}" if nodes else "no resize"


def circumstances(results: AuditResults) -> str:
    versions = [f"{each.name} {each.version}" for each in results.backends]
    return f"{tally(results.summary)} ({', '.join([*versions, f'{results.seconds:.1f} s'])})"


def notes(results: AuditResults) -> Iterator[str]:
    if results.is_sweep:
        yield "The model leaves lengths open, so several were tried. --shape gives your own."
    if not results.strict and any(c.differs_from_torch for node in results.nodes for c in node.checks):
        yield "A tie or a known defect of the runtime does not fail a model. With --strict it does."


def meaning(node: NodeRecord) -> str:
    kind = f"{node.operator} of opset {node.opset}" + (f", {node.dtype}" if node.dtype else "")
    return f"{kind}: {spec_text.summary(node.spec)}" if node.spec else kind


def shapes(check: Check, with_inputs: bool) -> str:
    text = f"{_shape(check.input)} to {_shape(check.output)} as {check.layout}"
    if check.scale:
        text += f", by {' and '.join(f'{factor:g}' for factor in dict.fromkeys(check.scale))}"
    if check.is_example:
        text += ", as an example: the graph does not settle its shapes"
    elif with_inputs:
        text += ", for " + ", ".join(
            f"{name} {_shape(each or ())}" for name, each in check.model_inputs.items()
        )
    return text + (f" (run as {_shape(check.ran_as)})" if check.ran_as else "")


def findings(check: Check) -> Iterator[str]:
    """Yield what there is to say of one run, the call of torch aside."""
    if check.finding and not check.defects:
        yield f"ONNX Runtime is wrong, by no known defect: {check.finding.message}"
    yield from _defect_lines(check.defects)
    if check.torch is None:
        yield "No call of torch means the same."
    elif check.torch.outcome == "same":
        yield f"The same as torch{_within(check.torch)}."
    elif check.torch.outcome == "differs":
        yield _difference(check.torch)
        if check.torch.finding and not check.torch.defects:
            yield f"torch is wrong, by no known defect: {check.torch.finding.message}"
        yield from _defect_lines(check.torch.defects)
    else:
        yield _NOT_COMPARED[check.torch.outcome]


def is_remarkable(check: Check) -> bool:
    return check.status != "passed" or check.differs_from_torch


def leading_check(node: NodeRecord) -> Check | None:
    """Return the first check that failed, or else the first that shows anything, or else the first."""
    return min(node.checks, key=lambda each: (each.status != "failed", not is_remarkable(each)), default=None)


def worst_first(nodes: Sequence[NodeRecord]) -> list[NodeRecord]:
    return sorted(nodes, key=lambda node: _WORST_FIRST.index(status(node)))


def summary_cells(node: NodeRecord) -> list[str]:
    """Return a node's verdict, the shapes that show it best, and the first thing to say of those."""
    check = leading_check(node)
    if node.problem or not check:
        return [status(node), "", f"Not checked: {node.problem}"]
    result = next(findings(check))
    if check.torch and check.differs_from_torch and check.status != "failed":
        result = _difference(check.torch)
    return [status(node), f"{_shape(check.input)} to {_shape(check.output)}", result]


def _shape(lengths: Sequence[int | None]) -> str:
    return "x".join(str(length or "?") for length in lengths) or "?"


def _within(torch: TorchComparison) -> str:
    return f", but for rounding of {torch.largest:.2g} of 255 levels" if torch.largest > 0.005 else ""


def _defect_lines(defects: Sequence[Defect]) -> Iterator[str]:
    return (f"Known defect of {each.library}, {each.name}: {each.reason}" for each in defects)


def _difference(torch: TorchComparison) -> str:
    if not torch.total:
        return "Differs from torch, which gives no result of that shape."
    text = f"Differs from torch in {torch.differing:,} of {torch.total:,} values"
    places = [_lines(axis, indices) for axis, indices in torch.lines.items() if axis in AXIS_WORDS]
    if places:
        text += f": {' and '.join(places)}"
    if torch.at_ties:
        return f"{text}. Each lies on a tie, where the two take different pixels."
    return f"{text}. On noise they are up to {torch.largest:.3g} of 255 levels apart."


def _lines(axis: str, indices: Sequence[int]) -> str:
    named = ", ".join(map(str, indices[:MOST_LINES_NAMED]))
    more = f" and {len(indices) - MOST_LINES_NAMED} more" if len(indices) > MOST_LINES_NAMED else ""
    return f"{_LINE_WORDS[axis]}{'s' if len(indices) > 1 else ''} {named}{more}"
