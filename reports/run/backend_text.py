"""What a run's reports say of each backend, and of the run in one line."""

from collections.abc import Sequence

from ...backends.catalog import REFERENCE
from ...conformance.results.overview import BackendResults
from ...conformance.results.records import Results
from ...explain.compare.meanings import Meaning
from ..wording import plural

COLUMNS = ("Backend", "Release", "Profiles", "Passed", "Failed", "Known", "Defects met", "Unsupported")
MOST_NAMES = 3


def is_survey(backends: Sequence[BackendResults]) -> bool:
    """Whether a run has so many profiles that its reports go by backend."""
    return len(backends) > 1 and any(len(each.profiles) > 1 for each in backends)


def cells(backend: BackendResults) -> list[str]:
    counts = backend.counts
    numbers = [len(backend.profiles), counts.passed, counts.failed, counts.known, len(backend.defects)]
    return [
        backend.record.name,
        backend.record.version or "",
        *map("{:,}".format, [*numbers, counts.unsupported]),
    ]


def headline(results: Results, backends: Sequence[BackendResults], meanings: Sequence[Meaning]) -> str:
    """Say what failed, or else what was checked."""
    if failing := [each for each in results.profiles if each.counts.failed]:
        few = ", ".join(each.title for each in failing)
        who = few if len(failing) <= MOST_NAMES else plural(len(failing), "profile")
        failed, ran = results.summary.failed, sum(each.counts.ran for each in failing)
        return f"{who}: {failed:,} of {plural(ran, 'case')}, {plural(len(results.causes), 'cause')}"
    shown = [each for each in backends if each.record.name != REFERENCE] or backends
    profiles = [profile for each in shown for profile in each.profiles]
    if len(profiles) <= 1:
        return "".join(each.title for each in profiles)
    noun = "libraries" if all(each.record.version for each in shown) else "backends"
    who = shown[0].record.name if len(shown) == 1 else f"{len(shown)} {noun}"
    parts = [plural(len(profiles), "profile"), *[plural(len(meanings), "meaning")] * bool(meanings)]
    if defects := sum(len(each.defects) for each in shown):
        parts.append(plural(defects, "known defect"))
    return f"{who}: {', '.join(parts)}"
