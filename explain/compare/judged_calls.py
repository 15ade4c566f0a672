"""Calls of a library beside another's: what each gave, whether it is right, and which defects it met."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from ...backends.declaration import Backend, Profile
from ...conformance.cases.case import Case
from ...conformance.judge.finding import Finding, Verdict
from ...conformance.judge.sample import Array
from ...conformance.known.entries import Entry, KnownFailures
from ...conformance.known.evidence import FailedCall
from ...conformance.known.inherited import entries_of
from ...conformance.plan.chunks import DERIVED
from ...conformance.run.evidence import batches, gather
from ...conformance.run.executor import Executor
from ...conformance.run.verdicts import verdict_on
from ...reference import Spec
from .gaps import FULL_SCALE


class Defect(Struct, frozen=True):
    """A known defect of a library."""

    library: str
    name: str
    reason: str

    @classmethod
    def of(cls, entry: Entry, library: str) -> "Defect":
        return cls(library, entry.name, " ".join(entry.reason.split()))


class JudgedCall(NamedTuple):
    """A call's output, if it gave one. With a finding, `defects` are the known ones that explain it."""

    case: Case
    output: Array | None
    finding: Finding | None
    defects: tuple[Defect, ...] = ()


def judged_calls(
    executor: Executor, backend: Backend, profile: Profile, cases: Sequence[Case], inputs: Sequence[Array]
) -> Iterator[JudgedCall]:
    """Make each call, and judge it against the profile's own Spec. The cases share an environment."""
    entries = {entry.name: entry for entry in entries_of(backend, [profile])}
    version = executor.load(backend, profile, cases[0].environment).version
    known, sources = KnownFailures(entries.values(), backend.name, profile.name, version), iter(inputs)
    for batch in batches(cases):
        for evidence in gather(executor, backend, profile, (), batch, [next(sources) for _ in batch]):
            case, source, outcome = evidence.own
            verdict = verdict_on(profile, DERIVED, evidence)
            finding = verdict.finding if isinstance(verdict, Verdict) else None
            output = None if outcome.output is None else outcome.output.copy()
            names: tuple[str, ...] = ()
            if finding:
                failed = FailedCall(profile, case, finding, source, output, other_output=outcome.stray_output)
                names = known.names_for(failed)
            yield JudgedCall(case, output, finding, tuple(Defect.of(entries[n], backend.name) for n in names))


def levels_apart(ours: Array, theirs: Array) -> Array:
    """Return how far apart two results on noise are, in levels of 255."""
    span = 1.0 if ours.dtype.kind == "f" else float(np.iinfo(ours.dtype).max) - np.iinfo(ours.dtype).min
    return np.asarray(np.abs(np.subtract(ours, theirs, dtype=np.float32)) * np.float32(FULL_SCALE / span))


def allowed_gap(spec: Spec, *calls: JudgedCall) -> float:
    """Return by how many levels calls that mean the same may differ, and yet differ only by rounding."""
    if spec.traits.copies:
        return 0.0
    # Two results that are each right can be further apart only where a pixel lies on a tie.
    is_rounding = not spec.traits.equal_weights and not any(call.finding for call in calls)
    return np.inf if is_rounding else 1.0
