"""`identify`, with the diagnosis of whatever its Spec leaves unexplained."""

from msgspec.structs import replace

from ...backends import catalog
from ..diagnose.direct import explain_cases
from ..identify.identification import identify
from ..identify.identity import Identity
from ..probe.prober import Prober
from ..probe.probes import spec_for

MOST_CAUSES = 3


def diagnosed_identity(prober: Prober) -> Identity:
    """Identify a profile, and explain as a run would where it departs from its Spec, or the nearest."""
    identity = identify(prober)
    spec = identity.spec if identity.exceptions else identity.nearest
    if not spec or identity.tone or not identity.cases:
        return identity
    failing = identity.exceptions.cases if identity.exceptions else ()
    cases = list(dict.fromkeys([*failing, *identity.cases]))
    arithmetic = catalog.allowed_by_likeness(catalog.Meaning(spec, identity.arithmetic))
    profile = replace(
        prober.profile, spec=spec_for(spec, cases[0]), arithmetic=arithmetic, like="the Spec above"
    )
    # One Spec judges them all, and alpha is in only some counts of channels.
    alike = [case for case in cases if spec_for(spec, case) == profile.spec]
    causes = explain_cases(Prober(prober.executor, prober.backend, profile), alike)
    return replace(identity, causes=causes[:MOST_CAUSES])
