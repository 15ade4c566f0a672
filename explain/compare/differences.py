"""How far apart resizes are on real pictures, and whether convention, rounding or a defect parts them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations
from typing import get_args

from ...conformance.cases.images import InputImage, UnreadFile
from ...conformance.plan.targets import Target
from ...conformance.results.causes import Picture
from ...conformance.results.records import BackendRecord, Counts
from ...conformance.run.executor import Executor
from ...reference import InputError
from ..diagnose.examples import crop_pair
from ..identify.subject import View
from .conventions import as_they_apply, differ_at_ties, tied_lines
from .fixed_sizes import cut_to, geometry_for
from .gaps import Gap, measure
from .levels import has_fixed_levels
from .records import Diff, DiffResults, Output, Pair, PairKind, Treatment
from .resizers import installed_resizers
from .sides import ExactResults, Result, Side

# With more pairs than this, none keeps a crop of its worst place.
MOST_PICTURED = 10


class _Comparison:
    """Compares two sides picture by picture, and then gives their record."""

    def __init__(self, a: Side, b: Side, keeps_crop: bool) -> None:
        self.a, self.b, self._keeps_crop = a, b, keeps_crop
        self.gap = Gap()
        self._convention = 0.0
        self._ranges_differ = False
        self._worst_picture = ""
        self._crop: Picture | None = None
        self._kind: PairKind = "identical"
        self._weight = (0, 0.0)
        self._treatments: tuple[Treatment, Treatment] | None = None
        self._view = View((), ())

    def add(self, a: Result, b: Result, exact: ExactResults) -> None:
        # One scale serves both sides, so that no difference between them is scaled away.
        gap = measure(a.output, b.output, max(a.levels.span, b.levels.span))
        convention = exact.gap(a.treatment, b.treatment) if a.treatment.spec and b.treatment.spec else 0.0
        kind = _cause(a, b, convention, gap) if gap.differing_pixels else "identical"
        weight = (get_args(PairKind).index(kind), gap.largest)
        if weight > self._weight:
            self._view = a.seen.view
            self._kind, self._weight, self._treatments = kind, weight, (a.treatment, b.treatment)
        if gap.largest > self.gap.largest:
            self._worst_picture = exact.image.name
            if self._keeps_crop:
                self._crop = crop_pair(exact.image.name, a.output[None], b.output[None])
        self._convention = max(self._convention, convention)
        self._ranges_differ |= a.levels.differ_from(b.levels)
        self.gap = self.gap.joined(gap)

    def record(self) -> Pair:
        gap = self.gap
        ours, theirs = (each.spec for each in self._treatments) if self._treatments else (None, None)
        is_contrasted = self._kind == "convention" and self._keeps_crop
        return Pair(
            self.a.name,
            self.b.name,
            self._kind,
            largest=gap.largest,
            mean=gap.total / gap.values,
            share=gap.differing_pixels / gap.pixels,
            psnr=gap.psnr,
            convention=self._convention,
            worst_picture=self._worst_picture,
            picture=self._crop,
            non_finite=gap.non_finite,
            ranges_differ=self._ranges_differ,
            treatments=self._treatments,
            specs=as_they_apply(ours, theirs, self._view) if ours and theirs and is_contrasted else None,
            tied_lines=tied_lines(ours, self._view) if ours and self._kind == "tie" else (),
        )


def _cause(a: Result, b: Result, convention: float, gap: Gap) -> PairKind:
    """Say why two results of one picture differ."""
    ours, theirs = a.treatment, b.treatment
    if not (ours.spec and theirs.spec):
        return "unknown"
    is_plain = not (a.departure or b.departure or ours.tone or theirs.tone)
    if is_plain and differ_at_ties(ours.spec, theirs.spec, a.seen.view, gap.largest):
        return "tie"
    if convention:
        return "unknown" if a.refutes_spec or b.refutes_spec else "convention"
    return "defect" if a.departure or b.departure else "rounding"


def diff(
    executor: Executor,
    targets: Sequence[Target],
    images: Iterable[InputImage | UnreadFile],
    size: tuple[int, int] | None,
    advance: Callable[[str, int], None] = lambda name, count: None,
) -> DiffResults:
    """Resize each picture with each side, and compare every two sides.

    Without a `size`, it takes one that a side has fixed, or else a usual one.
    """
    named_profiles = {name for target in targets for name in target.named_profiles}
    sides = [
        Side(each, must_answer=each.profile.name in named_profiles or not each.prober.backend.is_builtin)
        for each in installed_resizers(targets, executor)
    ]
    if len(sides) < 2:
        raise InputError("diff needs at least two profiles or functions.")
    fixed_input, size = geometry_for([side.resizer.profile for side in sides], size)
    pairs = list(combinations(sides, 2))
    comparisons = [_Comparison(a, b, keeps_crop=len(pairs) <= MOST_PICTURED) for a, b in pairs]
    pictures, unread, uncompared, whites, has_alpha = [], [], [], {}, False
    for image in images:
        if isinstance(image, UnreadFile):
            unread.append(image)
        else:
            exact = ExactResults(cut_to(image, fixed_input), size)
            pictures.append(image.name)
            has_alpha |= image.kind in ("alpha", "keyed")
            if not has_fixed_levels(image.pixels.dtype):
                whites[image.name] = exact.levels.white
            if not _compare(sides, comparisons, exact):
                uncompared.append(image.name)
        advance(image.name, 1)
    outputs = [side.record() for side in sides]
    found = Diff(
        size,
        outputs,
        pictures,
        [each.record() for each in comparisons if each.gap.values],
        has_alpha,
        whites,
        unread,
        uncompared,
        idle=list(dict.fromkeys(_idle(targets, outputs))) if pictures else [],
        fixed_input=fixed_input,
    )
    summary = sum((side.counts() for side in sides), Counts())
    return DiffResults(summary=summary, backends=_backend_records(sides), diff=found)


def _compare(sides: Sequence[Side], comparisons: Sequence[_Comparison], exact: ExactResults) -> bool:
    """Add one picture to each comparison, and return whether any two sides resized it."""
    results = {side: result for side in sides if (result := side.resize(exact))}
    for each in comparisons:
        if each.a in results and each.b in results:
            each.add(results[each.a], results[each.b], exact)
    return len(results) > 1


def _idle(targets: Sequence[Target], outputs: Sequence[Output]) -> Iterator[str]:
    """Yield what was named and resized nothing. Of a backend that was named whole, one profile is enough."""
    counts = {output.name: output.pictures for output in outputs}
    for target in targets:
        if target.named and not any(counts[profile.name] for profile in target.profiles):
            yield from target.named_profiles or [target.backend.name]
        else:
            yield from (name for name in target.named_profiles if not counts[name])


def _backend_records(sides: Sequence[Side]) -> list[BackendRecord]:
    probers = {side.resizer.prober.backend.name: side.resizer.prober for side in sides}
    loaded = {name: prober.load() for name, prober in probers.items()}
    return [BackendRecord(name, "ran", code.version, code.python) for name, code in loaded.items()]
