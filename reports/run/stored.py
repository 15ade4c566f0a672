"""How the causes of a `verify` are put, where there is a file of outputs and no function."""

from msgspec.structs import replace

from ...conformance.results.causes import Cause
from ...conformance.results.records import Results
from ...conformance.vectors.exporting import INDEX
from ...conformance.vectors.verifying import StoredExecutor


def in_terms_of_files(results: Results, executor: StoredExecutor) -> Results:
    causes = [
        replace(cause, script="", example=cause.example.replace("In the matrix: --case", f"In {INDEX}:"))
        for cause in results.causes
    ]
    outputs, failed = executor.outputs, {each.case for each in results.failures}
    if causes and outputs.length < outputs.expected_length:
        shortfall = f"{outputs.path.name} has {outputs.length:,} of {outputs.expected_length:,} bytes"
        first = next(case for case in executor.vectors.cases if case in failed)
        causes = [_after_a_gap(cause, shortfall, first.id) for cause in causes]
    return replace(results, causes=causes)


def _after_a_gap(cause: Cause, shortfall: str, first: str) -> Cause:
    """What the cases after a gap have in common says nothing of the kernel."""
    notes = [f"The first case that fails is {first}."]
    if cause.labels[0] == "conduct:unwritten":
        headline = f"{shortfall}, so these cases are missing."
    else:
        headline = f"{shortfall}, so a case may be missing, and the rest shifted."
        notes.append(cause.headline)
    return replace(cause, headline=headline, labels=cause.labels[:1], notes=tuple(notes))
