"""The call of torch that means what a node does at its shapes, and whether it gives the same values."""

from itertools import product

import numpy as np
from msgspec.structs import replace

from ...backends import catalog
from ...backends.caller import NotInstalled
from ...backends.declaration import Backend, Profile
from ...conformance.cases.case import Case
from ...conformance.cases.inputs import make_image
from ...conformance.judge.sample import Array
from ...conformance.operators.protocol import Sample
from ...conformance.operators.registry import operator_of
from ...conformance.operators.resize import resize_sample
from ...conformance.plan.chunks import DERIVED
from ...conformance.plan.peers import Peer
from ...conformance.run.evidence import relaid
from ...conformance.run.executor import Executor
from ...reference import apply_taps, parse_layout
from ..compare.judged_calls import JudgedCall, allowed_gap, judged_calls, levels_apart
from .records import TorchComparison

TORCH = "torch"
LINEAR_BY_RANK = {1: "linear", 2: "bilinear", 3: "trilinear"}
PLANES = {1: "NCW", 2: "NCHW", 3: "NCDHW"}


def compared_with_torch(
    executor: Executor, backend: Backend, node: Profile, ours: JudgedCall, source: Array
) -> TorchComparison | None:
    """Return None if no call of torch means the same."""
    if not (found := _same_call(node, ours.case)):
        return None
    profile, case = found
    comparison = TorchComparison(profile.name, _call_text(profile, case), "unsupported")
    theirs_case = Peer(profile.name, backend, profile).case_for(case, backend)
    if ours.output is None or not theirs_case:
        return comparison
    try:
        inputs = [relaid(source, case, theirs_case)]
        theirs = next(judged_calls(executor, backend, profile, [theirs_case], inputs))
    except NotInstalled:
        return replace(comparison, outcome="not-installed")
    comparison = replace(comparison, finding=theirs.finding, defects=theirs.defects)
    if theirs.output is None:
        return replace(comparison, outcome="differs")
    gaps = levels_apart(ours.output, relaid(theirs.output, theirs_case, case))
    differs = gaps > allowed_gap(node.spec, ours, theirs)
    comparison = replace(comparison, outcome="same", total=gaps.size, largest=float(gaps.max()))
    if not differs.any():
        return comparison
    findings = [each.finding for each in (ours, theirs) if each.finding]
    return replace(
        comparison,
        outcome="differs",
        differing=int(np.count_nonzero(differs)),
        lines=_whole_lines(differs, case.layout),
        at_ties=node.spec.traits.copies and all(each.only_ties for each in findings),
    )


def _same_call(node: Profile, case: Case) -> tuple[Profile, Case] | None:
    """Find a profile under which the node's exact result is right, or else one that differs only at ties."""
    plane = replace(case, dtype="float64", layout=PLANES[len(case.size)], batch=1, channels=1)
    if node.spec.crops:
        return None
    source = make_image(plane, node.spec, plane.source)
    taps = resize_sample(node, plane, source, source).exact_taps()
    exact = apply_taps(source, parse_layout(plane.layout).spatial, taps)
    wanted = node.spec.canonical(scaled=False, keeps_an_axis=False)
    profiles = [each for each in catalog.builtin(TORCH).profiles if each.spec.kernel == node.spec.kernel]
    profiles.sort(key=lambda each: each.spec.canonical(scaled=False, keeps_an_axis=False) != wanted)
    # Where the size was rounded to nearest, torch would take another from the factor.
    scales = (case.scale, None) if node.spec.size_rounding == "floor" else (None,)
    strict = [(each, replace(each, spec=each.spec.changed(strict_ties=True))) for each in profiles]
    lenient = [(each, each) for each in profiles if each.spec.coords == node.spec.coords]
    for (profile, judged), scale in product([*strict, *lenient], dict.fromkeys(scales)):
        asked = replace(plane, scale=scale)
        if not replace(asked, dtype="float32").table_in(profile.supports):
            continue
        if not operator_of(asked).judge(judged, DERIVED.policy, Sample(asked, source, exact)).finding:
            return profile, replace(case, scale=scale)
    return None


def _call_text(profile: Profile, case: Case) -> str:
    arguments: dict[str, object] = {"scale_factor": case.scale} if case.scale else {"size": case.size}
    arguments |= profile.args
    if arguments["mode"] == LINEAR_BY_RANK[2]:
        arguments["mode"] = LINEAR_BY_RANK[len(case.size)]
    return catalog.filled_call("torch.nn.functional.interpolate(x, {args})", arguments)


def _whole_lines(differs: Array, layout: str) -> dict[str, list[int]]:
    parsed, lines = parse_layout(layout), {}
    for name, axis in zip(parsed.spatial_names, parsed.spatial, strict=True):
        shares = np.moveaxis(differs, axis, 0).reshape(differs.shape[axis], -1).mean(axis=1)
        # Two bytes of noise are sometimes equal.
        if indices := np.flatnonzero(shares > 0.9).tolist():
            lines[name] = indices
    return lines
