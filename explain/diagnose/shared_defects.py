"""A wrapper or a port has the defects of the library that it is like, though they do not excuse it."""

from collections.abc import Iterator, Sequence
from functools import cache

from msgspec.structs import replace

from ...backends import catalog
from ...conformance.known.entries import KnownFailures, read_entries
from ...conformance.known.evidence import FailedCall
from ...conformance.results.records import Failure
from ..probe.prober import Prober
from ..probe.statements import Statement
from .call_faults import OF_VALUES


def shared_defects(prober: Prober, members: Sequence[Failure]) -> Iterator[Statement]:
    """Yield each known defect of the library that accounts for all of these failures."""
    like = prober.profile.like or ""
    library = like.partition(".")[0]
    if library not in catalog.builtin_names():
        return

    @cache
    def failed_call(number: int) -> FailedCall:
        case, finding = members[number].case, members[number].finding
        source = prober.input_for(case)
        again = prober.example(case, source) if finding.kind in OF_VALUES else None
        return FailedCall(prober.profile, case, finding, source, again.output if again else None)

    for path in catalog.builtin(library).known_failures:
        for entry in read_entries(path):
            if not entry.covers_profile(library, like):
                continue
            known = KnownFailures([replace(entry, versions=None)], library, like, None)
            if all(known.names_for(failed_call(number)) for number in range(len(members))):
                yield Statement(
                    "", "shared-defect", {"like": like, "name": entry.name, "reason": entry.reason}
                )
