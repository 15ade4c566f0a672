"""The libraries' calls that a port could use for the original's resize."""

from collections.abc import Sequence

from msgspec import Struct

from ....backends import catalog
from ....backends.declaration import Backend
from ....reference import Spec
from ...pipelines.identification import PipelineIdentity
from ..matching import profile_that_means
from ..regimes import ALWAYS
from ..sweeping import defects_on_record


class LibraryCall(Struct, frozen=True, omit_defaults=True):
    """A library's call that means the same as the original's resize. Its `call` is empty if it has none."""

    library: str
    profile: str = ""
    call: str = ""
    # The names of the known defects that such a call can meet.
    defects: tuple[str, ...] = ()


def library_calls(original: PipelineIdentity) -> list[LibraryCall]:
    """Return each installed library's call and, if none of them has one, those of the other libraries."""
    stages = original.reference and original.reference.stages
    # The calls take a size, so they would map pixels by the ratio of the lengths.
    if not (stages and original.resize_identity) or stages.size.maps_by_factor:
        return []
    # A crop may hide the edge rule, and then a call with any that fits will do.
    specs = [stages.resize.spec, *original.untold]
    libraries = [catalog.builtin(name) for name in catalog.builtin_names() if name != catalog.REFERENCE]
    calls = [_call_of(each, specs) for each in libraries if not catalog.is_absent(each)]
    if any(each.call for each in calls):
        return calls
    others = (_call_of(each, specs) for each in libraries if catalog.is_absent(each))
    return [*calls, *(each for each in others if each.call)]


def _call_of(library: Backend, specs: Sequence[Spec]) -> LibraryCall:
    for spec in specs:
        profile = profile_that_means(spec, library)
        if profile and profile.call:
            defects = tuple(each.name for each in defects_on_record(library, profile, ALWAYS))
            return LibraryCall(library.name, profile.name, profile.call, defects)
    return LibraryCall(library.name)
