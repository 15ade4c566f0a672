"""Adding to a run's results a call that went wrong only while it was being timed."""

from msgspec.structs import replace

from ..conformance.results.merging import sorted_failures
from ..conformance.results.records import Counts, Failure, ProfileRecord, Results
from .records import WHILE_TIMED
from .workers import CallFailed


def with_late_failure(results: Results, failed: CallFailed) -> Results:
    """Return the results with the call counted as failed, in the place of the verdict that it had."""
    call = failed.call
    moved = Counts(failed=1, known=-1) if call.is_known_wrong else Counts(failed=1, passed=-1)
    if call.unranked == "wrong":  # it has been counted as failed already
        moved = Counts()
    failure = Failure(call.name, call.case.id, call.case, failed.finding, cause=WHILE_TIMED)
    others = [each for each in results.failures if (each.profile, each.case) != (call.name, call.case)]
    return replace(
        results,
        summary=results.summary + moved,
        profiles=[
            _recounted(each, call.case.family, moved) if each.name == call.name else each
            for each in results.profiles
        ],
        failures=sorted_failures([*others, failure]),
    )


def _recounted(profile: ProfileRecord, family: str, moved: Counts) -> ProfileRecord:
    families = profile.families | {family: profile.families[family] + moved}
    return replace(profile, families=families, counts=profile.counts + moved)
