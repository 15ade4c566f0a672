"""What a check compares with, where that is not the oracle: another backend, environment or layout."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from ...backends.declaration import DEFAULT_ENVIRONMENT, Backend, Profile
from ...reference import parse_layout
from ..cases.case import Case
from ..operators.protocol import Operator
from ..operators.registry import operator_of
from . import targets
from .config import Config

OTHER_ENVIRONMENTS = "environments"
OTHER_LAYOUTS = "layouts"


class Peer(Struct, frozen=True):
    """The other side of a comparison. With no profile there is none, and its checks are unsupported."""

    label: str
    backend: Backend
    profile: Profile | None
    # One of these is set if the peer is the backend itself.
    environment: str | None = None
    layout: str | None = None
    # True for the user's own code. If that gives no result, the run is no verdict.
    must_answer: bool = False

    @property
    def is_same_backend(self) -> bool:
        return bool(self.environment or self.layout)

    def is_itself(self, case: Case) -> bool:
        """Whether the peer would make this very call, or one in a layout of another rank."""
        same_rank = not self.layout or len(parse_layout(self.layout).spatial) == len(case.size)
        return self.environment == case.environment or self.layout == case.layout or not same_rank

    def environment_for(self, environment: str, own: Backend) -> str:
        return self.environment or (environment if self.backend is own else DEFAULT_ENVIRONMENT)

    def case_for(self, case: Case, own: Backend) -> Case | None:
        """Return the same call in a form that the peer takes."""
        if self.profile is None:
            return None
        environment = self.environment_for(case.environment, own)
        offered = [name for table in self.profile.supports for name in table.layouts]
        for name in [self.layout] if self.layout else [case.layout, *offered]:
            if name != case.layout and not (operator_of(case).can_change_layout and case.fits_layout(name)):
                continue
            for view in (case.view, "contiguous"):
                other = replace(case, layout=name, view=view, environment=environment)
                if other.table_in(self.profile.supports):
                    return other
        return None

    def why_unsupported(self, case: Case) -> str:
        if self.profile is None:
            return f"{self.label} has nothing like this profile"
        layouts = [
            name for table in self.profile.supports for name in table.layouts if case.fits_layout(name)
        ]
        layout = self.layout or (case.layout if case.layout in layouts or not layouts else layouts[0])
        nearest = replace(
            case, layout=layout, view="contiguous", environment=self.environment or DEFAULT_ENVIRONMENT
        )
        reason = (
            "the layout"
            if nearest.table_in(self.profile.supports)
            else nearest.why_unsupported(self.profile.supports)
        )
        return f"{reason}, in {self.label}"


def peers_for(
    against: str, target: targets.Target, profile: Profile, operator: Operator, config: Config
) -> Iterator[Peer]:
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
        peer = _other_backend(against, target, profile, operator, config)
        if peer.backend is not backend or peer.label != profile.name:  # a profile is not its own peer
            yield peer


def _other_backend(
    against: str, target: targets.Target, profile: Profile, operator: Operator, config: Config
) -> Peer:
    other = (
        targets.peer_pipeline(against, target, config)
        if target.is_pipeline
        else targets.find(against, config, blind=True)
    )
    if target.environment and other.backend is target.backend:  # or it would run in the target's
        other = replace(other, environment=other.environment or DEFAULT_ENVIRONMENT)
    other = other.split_environment()
    chosen: Profile | None
    if targets.is_function(against) and not target.is_pipeline:
        chosen = targets.taking(other.profiles[0], profile.supports)
    elif len(other.profiles) == 1:
        chosen = operator.profile_of(other.profiles[0])
    else:
        alike = (each for each in other.backend.profiles if each.spec == profile.spec)
        chosen = next(map(operator.profile_of, alike), None)
    label = chosen.name if chosen else against
    return Peer(label, other.backend, chosen, must_answer=not other.backend.is_builtin)
