"""What a check compares with, where that is not the oracle: another backend, environment or layout."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from ...backends.declaration import DEFAULT_ENVIRONMENT, Backend, Profile
from ...reference import parse_layout
from ...reference.errors import InputError
from ..cases.case import Case
from ..matrix.expansion import table_for
from . import targets
from .config import Config

OTHER_ENVIRONMENTS = "environments"
OTHER_LAYOUTS = "layouts"


class Peer(Struct, frozen=True):
    """With no profile, nothing can stand in for the peer, and its checks are unsupported."""

    label: str
    backend: Backend
    profile: Profile | None
    environment: str | None = None
    layout: str | None = None

    def is_itself(self, case: Case) -> bool:
        same_rank = not self.layout or len(parse_layout(self.layout).spatial) == len(case.size)
        return self.environment == case.environment or self.layout == case.layout or not same_rank

    def case_for(self, case: Case, own: Backend) -> Case | None:
        """The same resize in a form that the peer takes."""
        if self.profile is None:
            return None
        environment = self.environment or (case.environment if self.backend is own else DEFAULT_ENVIRONMENT)
        offered = [name for table in self.profile.supports for name in table.layouts]
        for name in [self.layout] if self.layout else [case.layout, *offered]:
            for view in (case.view, "contiguous"):
                other = replace(case, layout=name, view=view, environment=environment)
                if _holds(name, case) and table_for(self.profile.supports, other):
                    return other
        return None


def _holds(name: str, case: Case) -> bool:
    layout = parse_layout(name)
    try:
        layout.shape(case.batch, case.channels, case.source)
    except InputError:
        return False
    return layout.spatial_names == parse_layout(case.layout).spatial_names


def peers_for(against: str, target: targets.Target, profile: Profile, config: Config) -> Iterator[Peer]:
    backend = target.backend
    if against == OTHER_ENVIRONMENTS:
        names = [name for name, each in backend.environments.items() if each.cases_per_family != 0]
        yield from (Peer(f"@{name}", backend, profile, environment=name) for name in names)
    elif against == OTHER_LAYOUTS:
        layouts = dict.fromkeys(name for table in profile.supports for name in table.layouts)
        yield from (Peer(name, backend, profile, layout=name) for name in layouts)
    elif against.startswith("@"):
        yield Peer(against, backend, profile if against[1:] in backend.environments else None, against[1:])
    else:
        other = targets.find(against, config, blind=True)
        if target.environment and other.backend is backend:  # or it would run in the target's
            other = replace(other, environment=other.environment or DEFAULT_ENVIRONMENT)
        other = other.split_environment()
        if targets.is_function(against):
            chosen: Profile | None = replace(other.profiles[0], supports=profile.supports)
        elif len(other.profiles) == 1:
            chosen = other.profiles[0]
        else:
            chosen = next((each for each in other.backend.profiles if each.spec == profile.spec), None)
        yield Peer(chosen.name if chosen else against, other.backend, chosen)
