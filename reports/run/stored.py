"""How the causes of a `verify` are put when its file of outputs is too short."""

from msgspec.structs import replace

from ...conformance.results.causes import Cause
from ...conformance.results.records import Results
from ...conformance.vectors.verifying import StoredExecutor


def in_terms_of_files(results: Results, executor: StoredExecutor) -> Results:
    outputs = executor.outputs
    if not results.causes or outputs.length >= outputs.expected_length:
        return results
    shortfall = f"{outputs.path.name} has {outputs.length:,} of {outputs.expected_length:,} bytes"
    failed = {each.case for each in results.failures}
    first = next(case for case in executor.vectors.cases if case in failed)
    return replace(results, causes=[_after_a_gap(cause, shortfall, first.id) for cause in results.causes])


def _after_a_gap(cause: Cause, shortfall: str, first: str) -> Cause:
    """Leave out what the cases after a gap have in common, which says nothing of the kernel."""
    notes = [f"The first case that fails is {first}."]
    if cause.labels[0] == "conduct:unwritten":
        headline = f"{shortfall}, so these cases are missing."
    else:
        headline = f"{shortfall}, so a case may be missing, and the rest shifted."
        notes.append(cause.headline)
    return replace(cause, headline=headline, labels=cause.labels[:1], notes=tuple(notes), without_counts=())
