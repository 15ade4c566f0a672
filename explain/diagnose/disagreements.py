"""Right outputs that fail a stricter check: by a tie, by rounding, or by the peer's fault."""

from collections.abc import Sequence

import numpy as np

from ...conformance.judge.sample import along, range_of
from ...conformance.judge.tolerance.ties import tie_options
from ...conformance.results.records import Failure
from ..probe.prober import Prober, Sample
from ..probe.statements import Statement
from .sorting import sort_failures


def part_disagreements(
    prober: Prober, members: Sequence[Failure]
) -> tuple[list[Failure], list[tuple[str, list[Failure], Statement]]]:
    """Return the failures that are wrong by any policy, and each kind of the others with its statement."""
    kinds = sort_failures(prober, members, lambda failure, sample: disagreement_of(prober, sample)).members
    wrong = kinds.pop("", [])
    return wrong, [(kind, some, _statement(prober, kind, some)) for kind, some in kinds.items()]


def disagreement_of(prober: Prober, sample: Sample) -> str:
    """Return why a right output fails the stricter check, or "" if the output is wrong."""
    if not prober.passes(sample):
        return ""
    case, source, _ = sample
    theirs = prober.peer_output(case, source)
    if theirs is not None and not prober.passes(Sample(case, source, theirs)):
        return f"peer {case.dtype}"
    return "tie" if _differs_by_ties(prober, sample) else f"rounding {case.dtype}"


def _differs_by_ties(prober: Prober, sample: Sample) -> bool:
    """Whether it differs by more than rounding, and only in lines whose coordinate is a tie."""
    problem = prober.problem(sample)
    options = tie_options(problem, prober.profile.arithmetic[sample.case.result_dtype])
    expected = prober.expected(sample.case, sample.source) if options else None
    if not options or expected is None:
        return False
    eps = range_of(sample.output.dtype).eps
    rounding = 0 if problem.spec.traits.copies else 16 * eps * np.abs(sample.source).max() if eps else 1
    differs = np.abs(sample.output - expected.astype(np.float64)) > rounding
    is_beyond_rounding = bool(differs.any())
    for axis, each in zip(problem.layout.spatial, options, strict=True):
        differs[along(axis, (np.ptp(each.start, axis=0) > 0) | (np.ptp(each.stop, axis=0) > 0))] = False
    return is_beyond_rounding and not differs.any()


def _statement(prober: Prober, kind: str, members: Sequence[Failure]) -> Statement:
    peer = prober.check.peer
    if kind == "tie":
        return Statement("tie:other-side", "other-tie", {"peer": peer.label if peer else "the reference"})
    rounding = by_rounding(prober, members)
    if kind.startswith("peer"):
        return Statement(f"peer:{members[0].case.dtype}-peer-differs", "peer-is-wrong", rounding.facts)
    return rounding


def by_rounding(prober: Prober, members: Sequence[Failure]) -> Statement:
    """State that right outputs fail a fixed policy."""
    worst, peer = max(members, key=lambda each: each.finding.error), prober.check.peer
    facts = {"policy": prober.check.policy.kind, "dtype": worst.case.dtype, "error": worst.finding.error}
    return Statement(
        "arithmetic:rounding",
        "beyond-peer" if peer else "beyond-policy",
        facts | {"peer": peer and peer.label},
    )
