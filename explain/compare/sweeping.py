"""Whether two calls that mean the same also give the same: ties and defects show only at some sizes."""

from collections.abc import Sequence
from itertools import product

from msgspec import Struct
from msgspec.structs import replace

from ...backends.declaration import DEFAULT_ENVIRONMENT, Backend, Profile
from ...conformance.cases.case import Case
from ...conformance.cases.inputs import make_image
from ...conformance.cases.randomness import random_words
from ...conformance.known.inherited import entries_of
from ...conformance.plan.peers import Peer
from ...conformance.run.evidence import relaid
from ...reference import Spec
from ..probe.prober import Prober
from .judged_calls import Defect, JudgedCall, allowed_gap, judged_calls, levels_apart
from .regimes import LONGEST_SWEPT, Regime

LONGEST = 128
# Where a tie can fall, a few per cent of sizes differ. Otherwise only a wide defect is looked for.
SIZES_WITH_TIES, SIZES_WITHOUT = 400, 16
Axis = tuple[int, int]


class Sweep(Struct, frozen=True):
    """How many of the sizes that were tried gave results that differ by more than rounding."""

    tried: int
    differing: int
    # The shortest lengths in and out that do.
    example: Axis | None
    only_at_ties: bool


def swept(
    ours: Prober, theirs: Prober, regime: Regime, dtype: str, exceptions: Sequence[Axis]
) -> tuple[Sweep | None, tuple[Defect, ...]]:
    """Call both at the same sizes. Return None if they take none in common."""
    spec, sides = ours.profile.spec, (ours, theirs)
    # A library that is slow to start on a new size says so with `cases_per_family`.
    limits = [side.backend.environments[DEFAULT_ENVIRONMENT].cases_per_family for side in sides]
    count = min(filter(None, [SIZES_WITH_TIES if spec.traits.equal_weights else SIZES_WITHOUT, *limits]))
    axes = _axes(regime, count, shortest=LONGEST_SWEPT + 1 if exceptions and not spec.traits.copies else 2)
    for channels in (4,) if spec.has_alpha else (3, 1):
        cases = [
            Case("sweep", dtype, "HWC", (n, n), (m, m), channels=channels, repeat=False) for n, m in axes
        ]
        peers = [Peer(side.profile.name, side.backend, side.profile) for side in sides]
        forms = ([peer.case_for(case, peer.backend) for case in cases] for peer in peers)
        if taken := [(case, a, b) for case, a, b in zip(cases, *forms, strict=True) if a and b]:
            first = _calls(ours, [(case, form) for case, form, _ in taken], spec)
            second = _calls(theirs, [(case, form) for case, _, form in taken], spec)
            return _compared(first, second, spec)
    return None, ()


def _axes(regime: Regime, count: int, shortest: int) -> list[Axis]:
    """Draw pairs of lengths that are of the regime, the same ones every time."""
    lengths = range(shortest, LONGEST + 1)
    axes = [axis for axis in product(lengths, lengths) if regime.holds(*axis)]
    return [axes[index] for index in random_words(0, len(axes)).argsort()[:count]]


def _calls(side: Prober, pairs: Sequence[tuple[Case, Case]], spec: Spec) -> list[JudgedCall]:
    """Make each case's call in the form that the side takes, and return its output in HWC."""
    inputs = [relaid(make_image(case, spec, case.source), case, form) for case, form in pairs]
    calls = judged_calls(side.executor, side.backend, side.profile, [form for _, form in pairs], inputs)
    return [
        call if call.output is None else call._replace(output=relaid(call.output, form, case))
        for call, (case, form) in zip(calls, pairs, strict=True)
    ]


def _compared(
    first: Sequence[JudgedCall], second: Sequence[JudgedCall], spec: Spec
) -> tuple[Sweep, tuple[Defect, ...]]:
    differing = [
        (a, b)
        for a, b in zip(first, second, strict=True)
        if a.output is None
        or b.output is None
        or levels_apart(a.output, b.output).max() > allowed_gap(spec, a, b)
    ]
    calls = [call for pair in differing for call in pair]
    example = min(((call.case.source[-1], call.case.size[-1]) for call in calls), key=sum, default=None)
    only_at_ties = all(call.finding.only_ties for call in calls if call.finding)
    defects = tuple(dict.fromkeys(defect for call in calls for defect in call.defects))
    return Sweep(len(first), len(differing), example, only_at_ties), defects


def defects_on_record(backend: Backend, profile: Profile, regime: Regime) -> tuple[Defect, ...]:
    """Return the library's known defects that can affect a plain call of the regime, on noise."""
    dtypes = [each for table in profile.supports for each in table.dtypes]
    dtype, layout = "float32" if "float32" in dtypes else dtypes[0], profile.supports[0].layouts[0]
    axes = _axes(regime, SIZES_WITHOUT, LONGEST_SWEPT)
    cases = [Case("sweep", dtype, "HWC", (n, n), (m, m), channels=3) for n, m in axes]
    cases = [replace(case, layout=layout) if case.fits_layout(layout) else case for case in cases]
    entries = (
        entry
        for entry in entries_of(backend, [profile])
        if entry.covers_profile(backend.name, profile.name) and not entry.convention
        if not backend.tested or entry.covers_version(backend.tested[-1])
    )
    met = (entry for entry in entries if entry.when and any(map(entry.covers_case, cases)))
    return tuple(dict.fromkeys(Defect.of(entry, backend.name) for entry in met))
