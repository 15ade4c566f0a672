"""Confirming a Spec on fresh inputs, and saying how far it holds."""

from collections.abc import Callable, Iterable, Sequence
from math import ceil

import numpy as np
from msgspec.structs import replace

from ....backends.arithmetic import Arithmetic, careful
from ....conformance.cases.case import AXIS_WORDS
from ....conformance.judge.finding import Finding
from ....reference import Spec, axis_maps, reach
from ...probe import probes
from ..identity import Exceptions, Identity, Place
from ..measurements import randomness
from ..naming.fitting import Fit, canonical
from ..naming.numbers import has_odd_numbers, numbers_of
from ..naming.observations import NoiseObservation
from ..naming.positions import fixed_point
from ..naming.refining import Refinement
from ..naming.search import Search
from ..subject import Seen, View, limits_of
from ..survey import LADDER, Survey
from .integer_model import integer_model
from .judging import departure, filtered, passes
from .precision import Clues, Judged, judged
from .rivals import rivals_of, tied_with

PLAIN_CHECKS, AWKWARD_CHECKS = 24, 45
# A rival is judged on the first checks, and on those with the shortest axes, where edge rules part.
CHECKS_PER_RIVAL, SMALL_CHECKS_PER_RIVAL = 4, 20
MOST_RIVALS_JUDGED, LEAST_INNER = 12, 6
# A defect is an error of more than this share of the range. A smaller one may mean that the Spec is wrong.
GROSS = 0.02
# So large a share of the plain checks may fail slightly, and so large a share in all.
MOST_SLIGHT, MOST_FAILED = 0.13, 0.5
_FOR_MODEL = (*probes.PLAIN[:4], *probes.TIES[:3], ((47, 43), (61, 17), (4, 3)))


class Confirmation:
    """Checks Specs against a surveyed function, of which `observations` have been made."""

    def __init__(self, name: str, survey: Survey, observations: Sequence[NoiseObservation]) -> None:
        self._name, self._survey, self._subject, self._observations = (
            name,
            survey,
            survey.subject,
            observations,
        )
        self._plain_views = self._views(probes.fresh_plain(self._subject.random, PLAIN_CHECKS))
        self._checks = _seen(self._subject.harsh_noise, self._plain_views)
        if not self._checks:  # it declines most sizes, such as all that change the aspect ratio
            self._plain_views = [each.view for each in survey.ladder]
            self._checks = _seen(self._subject.harsh_noise, self._plain_views)
        # The sizes at which the Spec failed, once it has been checked.
        self.failed: list[View] = []

    def _views(self, geometries: Iterable[probes.Geometry]) -> list[View]:
        if not self._survey.chooses_sizes:
            return [each.view for each in self._survey.ladder]
        return [view for each in geometries for view in self._subject.views(each)]

    def identity(self, spec: Spec) -> Identity:
        if not self._checks:
            return unconfirmed(self._name, spec, self._observations)
        clues = self._clues(spec)
        spec, found = self._sharpened(spec, self._checks, clues)
        if not self._holds(found, self._checks) and (milder := self._on_milder_checks(spec, found, clues)):
            found, clues = milder
        elif not self._holds(found, self._checks):
            self.failed = [seen.view for seen, _ in found.failures]
            identity = unconfirmed(self._name, spec, self._observations)
            tried = tuple(self._subject.case(each.view) for each in self._checks)
            return replace(identity, nearest_by_direction=self._by_direction(spec, clues), cases=tried)
        views = self._views(probes.fresh_awkward(self._subject.random, AWKWARD_CHECKS))
        checks = self._checks + (
            _seen(self._subject.harsh_noise, views) if self._survey.chooses_sizes else []
        )
        failures = self._failures(spec, found.arithmetic, checks)
        if any(not self._is_gross(finding) for _, finding in failures):
            # Long axes show an imprecision that short ones hide.
            other, better = self._sharpened(spec, [*(seen for seen, _ in failures), *self._checks], clues)
            if len(fewer := self._failures(other, better.arithmetic, checks)) < len(failures):
                spec, found, failures = other, better, fewer
        # Harsh noise can tell apart what calm noise left tied.
        for other in tied_with(spec, self._observations)[:MOST_RIVALS_JUDGED] if failures else []:
            mends = all(passes(other, (found.arithmetic,), seen) for seen, _ in failures)
            if mends and not self._failures(other, found.arithmetic, checks):
                spec, failures = other, []
                break
        self.failed = [seen.view for seen, _ in failures]
        failed = {id(seen) for seen, _ in failures}
        passed = [each for each in checks if id(each) not in failed]
        identity = confirmed(
            self._name, spec, self._checks[0].output.dtype.name, found.arithmetic, passed, self._observations
        )
        exceptions = self._exceptions(spec, found.arithmetic, failures)
        cases = [self._subject.case(each.view) for each in checks]
        return replace(
            identity,
            verdict="partly" if exceptions else identity.verdict,
            model=clues.model,
            checked=len(cases) + len(set(exceptions.cases) - set(cases) if exceptions else ()),
            cases=tuple(cases),
            exceptions=exceptions,
        )

    def _clues(self, spec: Spec) -> Clues:
        subject, is_integer = self._subject, self._checks[0].output.dtype.kind != "f"
        samples = self._checks[:4]
        faint = []
        if is_integer and self._survey.chooses_sizes:
            samples = _seen(subject.harsh_noise, self._views(_FOR_MODEL))
            faint = _seen(subject.faint_noise, self._views([LADDER[0], LADDER[1], LADDER[7]]))
        ladder = [each.observation for each in self._survey.ladder]
        model = None if subject.added_error else integer_model(samples, spec)
        return Clues(model, fixed_point(spec, ladder), faint, subject.added_error)

    def _sharpened(self, spec: Spec, checks: Sequence[Seen], clues: Clues) -> tuple[Spec, Judged]:
        """Judge the Spec. If it fails slightly, its numbers may need the digits that were rounded away."""
        found = judged(spec, checks, clues)
        slight = [seen for seen, finding in found.failures if not self._is_gross(finding)]
        if not slight or not numbers_of(spec) or Fit(self._observations).share_explained(spec) < 0.5:
            return spec, found
        span, added = self._subject.white - self._subject.black, self._subject.added_error
        fresh = _seen(self._subject.calm_noise, [each.view for each in slight[:4]])
        observations = [*(NoiseObservation(each, span, added) for each in fresh), *self._observations[:6]]
        refinement = Refinement(spec, observations)
        for other in dict.fromkeys(map(canonical, [next(refinement.roundings(), spec), refinement.spec])):
            if other != spec and not (again := judged(other, checks, clues)).failures:
                return other, again
        return spec, found

    def _is_gross(self, finding: Finding) -> bool:
        return not 0 < finding.error <= GROSS * self._subject.white

    def _holds(self, found: Judged, checks: Sequence[Seen]) -> bool:
        """Whether it passes, but for a defect at some sizes of each direction."""
        slight = sum(not self._is_gross(finding) for _, finding in found.failures)
        failed = [_shrinks(seen) for seen, _ in found.failures]
        tried = [_shrinks(seen) for seen in checks]
        is_most = all(failed.count(way) <= 0.75 * tried.count(way) for way in (False, True))
        return is_most and slight <= MOST_SLIGHT * len(checks) and len(failed) <= MOST_FAILED * len(checks)

    def _on_milder_checks(self, spec: Spec, found: Judged, clues: Clues) -> tuple[Judged, Clues] | None:
        """Where most checks fail by far, see if it holds away from the borders, or from the range's ends."""
        gross = sum(self._is_gross(finding) for _, finding in found.failures)
        if 2 * gross <= len(found.failures):
            return None
        calm = _seen(self._subject.grey_noise, self._plain_views)
        for checks in (_inner(spec, self._checks), calm):
            if len(checks) >= min(len(self._checks), LEAST_INNER):
                own = clues._replace(model=None if clues.added_error else integer_model(checks[:6], spec))
                if len((again := judged(spec, checks, own)).failures) <= MOST_SLIGHT * len(checks):
                    return again, own
        return None

    def _failures(
        self, spec: Spec, arithmetic: Arithmetic, checks: Sequence[Seen]
    ) -> list[tuple[Seen, Finding]]:
        """Judge as `--like` would."""
        usual = replace(careful(checks[0].output.dtype.name, spec.bit_depth), rounding=arithmetic.rounding)
        return [(seen, finding) for seen in checks if (finding := departure(spec, (arithmetic, usual), seen))]

    def _exceptions(
        self, spec: Spec, arithmetic: Arithmetic, failures: Sequence[tuple[Seen, Finding]]
    ) -> Exceptions | None:
        subject = self._subject
        # Slips in the probes that it was fitted to count as well.
        slips = [each.seen for each in self._survey.made if not each.observation.is_rounding(spec)]
        failures = [*failures, *(self._failures(spec, arithmetic, slips) if slips else [])]
        views = [seen.view for seen, _ in failures]
        calm, inner = _seen(subject.grey_noise, views), _inner(spec, (seen for seen, _ in failures))
        by_case = {
            replace(subject.case(seen.view), channels=seen.source.shape[-1]): (seen, finding)
            for seen, finding in failures
        }
        found = {case: finding for case, (_, finding) in by_case.items()}
        places = dict(zip(found, (_place(spec, *each) for each in by_case.values()), strict=True))
        found |= {subject.case(view): finding for view, finding in subject.faults.items()}
        if not found:
            return None
        cases = sorted(found, key=lambda case: case.values)
        is_gross = all(self._is_gross(finding) for finding in found.values())
        return Exceptions(
            tuple(cases),
            tuple(found[case] for case in cases),
            tuple(map(places.get, cases)),
            pass_when_calm=len(calm) == len(views) > 3
            and not subject.faults
            and is_gross
            and not self._failures(spec, arithmetic, calm),
            pass_inside=len(inner) > 3 and not self._failures(spec, arithmetic, inner),
            vary=any(randomness(subject, view, 3) for view in views[:3]),
        )

    def _by_direction(self, spec: Spec, clues: Clues) -> dict[str, Spec]:
        found = {}
        for direction, shrinks in (("shrinking", True), ("enlarging", False)):
            checks = [each for each in self._checks if _shrinks(each) == shrinks]
            group = self._survey.going(shrinks)
            if len(checks) > 3 and group:
                own = canonical(spec.on(group[0].observation.maps(spec)[-1]))
                if not judged(own, checks, clues._replace(model=None)).failures:
                    found[direction] = own
        return found


def confirmed(
    name: str,
    spec: Spec,
    dtype: str,
    arithmetic: Arithmetic,
    passed: Sequence[Seen],
    observations: Sequence[NoiseObservation],
    others: Iterable[Spec] = (),
) -> Identity:
    """State a Spec under which some samples passed, with the Specs that are tied with it."""
    smallest = sorted(passed, key=lambda seen: min(seen.view.source + seen.view.size))
    telling = (
        [*passed[:CHECKS_PER_RIVAL], *smallest[:SMALL_CHECKS_PER_RIVAL]]
        if len(passed) > CHECKS_PER_RIVAL
        else passed
    )
    tied = [
        each
        for each in tied_with(spec, observations, others, any_tie_rule=0 < len(passed) <= CHECKS_PER_RIVAL)
        if each == spec
        or all(passes(each, (arithmetic,), seen) or not passes(spec, (arithmetic,), seen) for seen in telling)
    ]
    rivals = rivals_of(spec, tied, observations)
    return Identity(
        name=name,
        verdict="ambiguous" if rivals.alternatives else "identified",
        spec=rivals.chosen,
        arithmetic={dtype: arithmetic},
        profiles=rivals.profiles,
        equivalent=rivals.equivalent,
        within_rounding=rivals.within_rounding,
        alternatives=rivals.alternatives,
        checked=len(passed),
    )


def unconfirmed(name: str, spec: Spec, observations: Sequence[NoiseObservation]) -> Identity:
    """Say how far off the best Spec is. It is named only if it is near, and owes that to no odd number."""
    search, nearest = Search(observations, Spec()), spec
    if has_odd_numbers(spec) and search.fit.share_explained(spec) < 0.5:
        nearest = search.roundest(spec.changed(by_ratio=()))
    is_named = search.is_near(nearest) and (nearest is spec or not has_odd_numbers(nearest))
    spec = nearest if is_named else spec
    errors = [float(np.std(each.residual(spec))) for each in observations if np.isfinite(each.error(spec))]
    residual = float(np.mean(errors)) if errors else 0.0
    return Identity(name=name, verdict="unknown", nearest=spec if is_named else None, residual=residual)


def _place(spec: Spec, seen: Seen, finding: Finding) -> Place | None:
    """Find a few lines that hold all of the worst values, counting as many as the judge found wrong."""
    if not (spec.without_alpha().is_plain and finding.wrong) or probes.spec_for(spec, seen.case).has_alpha:
        return None
    errors = np.abs(seen.output - filtered(spec, seen).clip(*limits_of(spec, seen.output.dtype)))
    is_wrong = errors >= np.sort(errors, axis=None)[-finding.wrong]
    places = [
        Place(AXIS_WORDS[name], int(at.min()), int(at.max()), length)
        for name, at, length in zip(seen.case.layout[:-1], np.nonzero(is_wrong), errors.shape, strict=False)
        if len(at) and 4 * (np.ptp(at) + 1) <= length
    ]
    return min(places, key=lambda each: each.last - each.first, default=None)


def _inner(spec: Spec, checks: Iterable[Seen]) -> list[Seen]:
    """Keep the outputs that read nothing near a border, of the checks that have some."""
    found = []
    for seen in checks:
        maps = axis_maps(spec, seen.view.source, seen.view.size, seen.view.scale)
        skips = [ceil((reach(spec, each) + 1) * each.target / each.source) for each in maps]
        if all(2 * skip < m for skip, m in zip(skips, seen.output.shape, strict=False)):
            found.append(seen.trimmed(skips))
    return found


def _seen(call: Callable[[View], Seen | None], views: Iterable[View]) -> list[Seen]:
    return [seen for view in views if (seen := call(view))]


def _shrinks(seen: Seen) -> bool:
    return seen.view.size[-1] < seen.view.source[-1]
