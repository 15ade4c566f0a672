"""Another Spec, gain or channel order as the model of a fault."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial

from ....backends import catalog
from ....backends.declaration import Profile
from ....conformance.cases.case import Case
from ....reference import InputError, Spec
from ... import specs
from ...identify.identification import identify, identify_seen
from ...identify.identity import Identity
from ...identify.subject import Seen
from ...identify.tone import Tone
from ...probe.budget import fitting_within
from ...probe.prober import Prober, Sample
from ...probe.statements import Statement
from .model import Model


def spec_model(profile: Profile, spec: Spec) -> Model:
    """Return the model that a resize means this Spec, and not the profile's."""
    changes = specs.changes(profile.spec, spec)
    label = ",".join(f"{field}={specs.literal(value)}" for field, value in changes.items()).replace('"', "")
    facts = {"found": spec, "declared": profile.spec, "like": profile.like}
    return Model(Statement(f"spec:{label}", "other-spec", facts), spec)


def change_count(own: Spec, other: Spec) -> int:
    """Count the changes between two Specs. A new kernel's parameters come with it."""
    changed = set(specs.changes(own, other))
    return len(changed - set(other.traits.parameters) if "kernel" in changed else changed)


@lru_cache(maxsize=8)
def library_specs(own: Spec) -> list[Spec]:
    """List what the libraries mean, the nearest to a Spec first."""
    usual = (each.spec for each in catalog.library_profiles())
    others = dict.fromkeys(
        _adopted(own, spec.changed(bit_depth=own.bit_depth))
        for spec in usual
        if not spec.crops and len(spec.by_ratio) < 2
    )
    return sorted((each for each in others if each != own), key=partial(change_count, own))


def _adopted(own: Spec, other: Spec) -> Spec:
    """Return a Spec that computes what the other does, and otherwise keeps the fields of our own."""
    try:
        return own.changed(**specs.changes(own, other))
    except InputError:
        return other


def with_one_change_undone(own: Spec, other: Spec) -> Iterator[Spec]:
    for field in specs.changes(own, other):
        try:
            yield other.changed(**{field: getattr(own, field)})
        except InputError:  # the fields that are left do not go together
            continue


def spec_of_peer(prober: Prober, cases: Sequence[Case]) -> Spec | None:
    """Find a Spec under which the peer's outputs for all of these cases pass."""
    samples = []
    for case in cases:
        source = prober.input_for(case)
        output = prober.peer_output(case, source) if prober.budget.affords(case.values, 20) else None
        if output is not None:
            samples.append(Sample(case, source, output))

    def candidates() -> Iterator[Spec]:
        yield from (prober.profile.spec, *library_specs(prober.profile.spec))
        found = identified_in(prober, samples[-4:])
        yield from (model.spec for model in found if model.spec and model.is_another_spec)

    # The inputs of a Spec with alpha are made otherwise, so the run's failures could not be repeated.
    usable = (spec for spec in candidates() if not (spec.has_alpha or spec.bit_depth)) if samples else ()
    return next((spec for spec in usable if all(prober.passes(each, spec) for each in samples)), None)


def identified_by_calls(prober: Prober) -> list[Model]:
    """Return what `identify` finds on its own probes."""
    with suppress(InputError), fitting_within(prober.budget):  # perhaps it cannot be probed
        return _models_of(prober.profile, identify(prober))
    return []


def identified_in(prober: Prober, samples: Sequence[Sample]) -> list[Model]:
    """Return what `identify` finds in these calls, where no others can be made or would show the fault."""
    profile = prober.profile
    if seen := [Seen.of(each) for each in samples if each.case.channels == samples[0].case.channels]:
        with fitting_within(prober.budget):
            return _models_of(profile, identify_seen(profile.name, seen, [profile.spec]))
    return []


def _models_of(profile: Profile, identity: Identity) -> list[Model]:
    found = [_adopted(profile.spec, each) for each in (identity.spec, *identity.alternatives) if each]
    if not identity.tone:
        return [spec_model(profile, spec) for spec in found if spec != profile.spec]
    return [_with_tone(profile, spec, identity.tone, *identity.arithmetic) for spec in found]


def _with_tone(profile: Profile, spec: Spec, tone: Tone, dtype: str) -> Model:
    other = spec_model(profile, spec).statement if spec != profile.spec else None
    label = f"tone:{tone.curve or ('gain' if tone.gain else 'channel-order')}"
    white = spec.full_scale(dtype)
    return Model(
        Statement(label, "tone", {"tone": tone, "spec": other}),
        spec,
        source=partial(tone.prepared, white=white),
        result=partial(tone.applied, white=white),
    )
