"""How far apart resizes are on real pictures, and whether convention, rounding or a defect parts them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import get_args

from msgspec.structs import replace

from ....conformance.cases.images import InputImage, UnreadFile
from ....conformance.plan.targets import Target
from ....conformance.results.records import BackendRecord, Counts
from ....conformance.run.executor import Executor
from ....reference import InputError
from ...identify.subject import View
from ..gaps import Gap, measure
from ..levels import has_fixed_levels
from ..records import Diff, DiffResults, Output, Pair, PairKind, PictureFigures, Treatment
from ..resizers import installed_resizers
from .conventions import as_they_apply, differ_at_ties, tied_lines
from .fixed_sizes import cut_to, geometry_for
from .gallery import Gallery, Shown
from .nearest_calls import nearest_calls
from .selection import featured_pairs, ranked_against_first
from .sides import ExactResults, Result, Side


class _Comparison:
    """Compares two sides picture by picture, and then gives their record."""

    def __init__(self, a: Side, b: Side, may_be_featured: bool) -> None:
        self.a, self.b, self.may_be_featured = a, b, may_be_featured
        self.gap = Gap()
        self._convention = 0.0
        self._ranges_differ = False
        self._worst_picture = ""
        self._pictures: list[PictureFigures] = []
        self._kind: PairKind = "identical"
        self._weight = (0, 0.0)
        self._treatments: tuple[Treatment, Treatment] | None = None
        self._view = View((), ())

    def add(self, a: Result, b: Result, exact: ExactResults) -> Gap:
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
        if self.may_be_featured:
            figures = PictureFigures(exact.image.name, kind, gap.largest, gap.mean, gap.share, gap.psnr)
            self._pictures.append(figures)
        self._convention = max(self._convention, convention)
        self._ranges_differ |= a.levels.differ_from(b.levels)
        self.gap = self.gap.joined(gap)
        return gap

    def record(self, is_featured: bool = False) -> Pair:
        gap = self.gap
        ours, theirs = (each.spec for each in self._treatments) if self._treatments else (None, None)
        is_contrasted = self._kind == "convention" and is_featured
        return Pair(
            self.a.name,
            self.b.name,
            self._kind,
            largest=gap.largest,
            mean=gap.mean,
            share=gap.share,
            psnr=gap.psnr,
            convention=self._convention,
            worst_picture=self._worst_picture,
            non_finite=gap.non_finite,
            ranges_differ=self._ranges_differ,
            treatments=self._treatments,
            specs=as_they_apply(ours, theirs, self._view) if ours and theirs and is_contrasted else None,
            tied_lines=tied_lines(ours, self._view) if ours and self._kind == "tie" else (),
            pictures=self._pictures if is_featured else [],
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
    gallery: Gallery,
    advance: Callable[[str, int], None] = lambda name, count: None,
) -> DiffResults:
    """Resize each picture with each side, and compare every two sides.

    Without a `size`, it takes one that a side has fixed, or else a usual one. `gallery` gets the results.
    """
    named_profiles = {name for target in targets for name in target.named_profiles}
    sides = [
        Side(each, must_answer=each.profile.name in named_profiles or not each.prober.backend.is_builtin)
        for each in installed_resizers(targets, executor)
    ]
    if len(sides) < 2:
        raise InputError(
            "diff needs at least two profiles or functions, as in `resizecheck diff pillow.bicubic opencv`."
        )
    fixed_input, size = geometry_for([side.resizer.profile for side in sides], size)
    first = sides[0].name if _is_named_alone(sides[0].name, targets[0]) else ""
    comparisons = [_Comparison(a, b, first in ("", a.name)) for a, b in combinations(sides, 2)]
    # The first side's result on the picture where another is furthest from it.
    worst: tuple[float, Result, ExactResults] | None = None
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
            results = {side.name: result for side in sides if (result := side.resize(exact))}
            if len(results) < 2:
                uncompared.append(image.name)
            else:
                largest = _compare(comparisons, results, exact)
                shown = {name: Shown(each.output, each.levels) for name, each in results.items()}
                gallery.add(image.name, largest, shown)
                if first in results and (worst is None or largest > worst[0]):
                    worst = largest, results[first], exact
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
        first=first,
    )
    found = _with_details(found, comparisons)
    if worst:
        calls = nearest_calls(ranked_against_first(found), sides, *worst[1:])
        found = replace(found, nearest_calls=list(calls))
    summary = sum((side.counts() for side in sides), Counts())
    return DiffResults(summary=summary, backends=_backend_records(sides), diff=found)


def _is_named_alone(name: str, target: Target) -> bool:
    """Whether a side was asked for by itself, and not as one of a library's profiles."""
    is_only = [profile.name for profile in target.profiles] == [name]
    return target.named and (is_only or name in target.named_profiles)


def _compare(comparisons: Sequence[_Comparison], results: Mapping[str, Result], exact: ExactResults) -> float:
    """Add one picture to each comparison. Return the largest difference of those that may be featured."""
    largest = 0.0
    for each in comparisons:
        if each.a.name in results and each.b.name in results:
            gap = each.add(results[each.a.name], results[each.b.name], exact)
            largest = max(largest, gap.largest if each.may_be_featured else 0)
    return largest


def _with_details(found: Diff, comparisons: Sequence[_Comparison]) -> Diff:
    """Add to the pairs that are explained what would take too long, or too much room, for all."""
    featured = {(pair.a, pair.b) for pair in featured_pairs(found)}
    detailed = {
        names: each.record(is_featured=True)
        for each in comparisons
        if (names := (each.a.name, each.b.name)) in featured
    }
    return replace(found, pairs=[detailed.get((pair.a, pair.b), pair) for pair in found.pairs])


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
