"""The cause of failures that showed only while their calls were being timed."""

from typing import TypeVar

from msgspec.structs import replace

from ...conformance.results.causes import Cause
from ...conformance.results.records import Failure, Results
from ...timing.records import WHILE_TIMED

HEADLINE = "It was right when it was judged, but went wrong while it was being timed."
R = TypeVar("R", bound=Results)


def with_timing_causes(results: R) -> R:
    """Return the results with one such cause for each profile that has such failures."""
    by_profile: dict[str, list[Failure]] = {}
    for failure in results.failures:
        if failure.cause == WHILE_TIMED:
            by_profile.setdefault(failure.profile, []).append(failure)
    causes = list(results.causes)
    for profile, failures in by_profile.items():
        first, labels = failures[0], ("conduct:timing",)
        causes.append(
            Cause(profile, WHILE_TIMED, labels, HEADLINE, len(failures), first.finding.message, case=first.id)
        )
    return replace(results, causes=causes)
