"""Finding the Spec of a surveyed function: for each direction, then for other ranges of the ratio."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import groupby, product
from math import floor
from typing import get_args

import numpy as np

from ...backends.arithmetic import careful
from ...reference import InputError, Spec
from ...reference.rules import RULE_FIELDS, Rule, Scope
from .. import specs
from ..probe import probes as geometries
from .checking.judging import passes
from .naming import mappings
from .naming.fitting import Fit, canonical
from .naming.kernels import likely_kernels
from .naming.numbers import has_odd_numbers
from .naming.refining import refined
from .naming.search import Search, is_intricate, library_specs
from .subject import View
from .survey import Probe, Survey

# A rule must make the error so much smaller, as a logarithm: a little if only rounding is left, else by half.
SLIGHT_GAIN, LARGE_GAIN = 0.05, 0.6
MOST_RAMPS = 5
# With more rules than this, something else is going on.
MOST_RULES = 4
MOST_WRONG = 4
BISECTIONS = 5
# Libraries have paths of their own for these ratios.
_EXACT_RATIOS = [Fraction(each) for each in ("2", "1/2", "4", "1/4", "3", "1/3", "4/3", "3/2", "8/3", "8")]
# These show only at ties, on an axis of length 1 or one that is unchanged, on a tiny source, or with alpha.
_DETAILS = ("nearest_rounding", "coords", "filter_unchanged", "edge", "premultiply_alpha")


class Meaning:
    """The search for one function's Spec. `evidence` grows to hold every probe that it was fitted to."""

    def __init__(self, survey: Survey) -> None:
        self._survey, self._known = survey, survey.subject.known
        self._rank = len(survey.subject.axes)
        shrinking, enlarging = survey.going(shrinking=True), survey.going(shrinking=False)
        self._groups = [each for each in (shrinking, enlarging) if each] or [survey.ladder]
        self.evidence = list(dict.fromkeys([*shrinking[:2], *enlarging[:2], *survey.ladder]))
        self._hints = self._kernels(enlarging, [])[:2] if shrinking and enlarging else []

    def spec(self) -> Spec:
        spec = self._named(self._groups[0], [])
        for group in self._groups[1:]:
            spec = self._extended(spec, group, "enlarging")
        if not (self.is_near(spec) or self.is_close(spec)):
            return self._of_a_library(spec) or spec
        spec = self._with_ranges(spec)
        spec = self._with_scopes(spec)
        spec = self._with_details(spec)
        exact = {ratio: self._survey.exactly(ratio) for ratio in _EXACT_RATIOS if not spec.window}
        self.evidence += [probe for group in exact.values() for probe in group]
        return self._of_a_library(spec) or self._pruned(self._with_exact_ratios(spec, exact))

    def _of_a_library(self, spec: Spec) -> Spec | None:
        """Return a library's Spec with rules, if it is as good as this one at every size that was tried."""
        ruled = (each for each in dict.fromkeys(library_specs().values()) if each.by_ratio)
        observations = [each.observation for each in self.evidence]
        good = [
            known
            for known in self._search(self.evidence).with_known(ruled)
            if all(each.misfit(known) < each.misfit(spec) + 2 * SLIGHT_GAIN for each in observations)
        ]
        best = _fit(self.evidence).cheapest([spec, *good])
        return best if best != canonical(spec) else None

    def is_near(self, spec: Spec) -> bool:
        """Whether it is near in one direction at least."""
        return any(self._search(group).is_near(spec) for group in self._groups)

    def is_close(self, spec: Spec) -> bool:
        """Whether it leaves only rounding at some sizes, so that its details may be all that is wrong."""
        return _fit(self.evidence).share_explained(spec) > 0.15

    def _search(self, probes: Sequence[Probe]) -> Search:
        return Search([each.observation for each in probes], self._known)

    def _kernels(self, group: Sequence[Probe], hints: Sequence[Spec], axis: int = -1) -> list[Spec]:
        shrinks = max(self._survey.ratios(group[0])) > 1
        found = (self._survey.impulses(each, axis % self._rank) for each in group[: 2 if shrinks else 1])
        impulses = [each for each in found if each]
        return likely_kernels(impulses, shrinks, hints) if impulses else []

    def _measured_starts(self, group: Sequence[Probe]) -> Iterator[Spec]:
        """Put the kernels that impulses show together with the mappings that ramps show."""
        some = [*group[: MOST_RAMPS - 1], *group[MOST_RAMPS - 1 :][-1:]]
        lines = [line for each in some for line in each.lines]
        guesses = {copies: mappings.guesses(lines, self._rank, copies) for copies in (False, True)}
        # A kernel is often the same in both directions, but for a blur, with which many others look alike.
        blurred = [each.changed(blur=0.5) for each in self._hints[:1] if group[0] in self._groups[0]]
        for kernel in (*self._kernels(group, self._hints), *blurred):
            for mapping in guesses[kernel.kernel == "nearest"]:
                with suppress(InputError):  # a window that runs backwards, say
                    yield kernel.changed(**mapping)

    def _by_axis(self, group: Sequence[Probe]) -> Iterator[Spec]:
        """Yield Specs whose height has a kernel of its own, if the impulses along it show one."""
        for height in self._kernels(group, [], axis=0)[:1]:
            for width in self._search(group).with_known(self._measured_starts(group)):
                if changed := specs.rule_changes(width, width.changed(**height.as_dict())):
                    yield width.changed(by_ratio=(Rule("axis == height", **changed),))

    def _named(self, group: Sequence[Probe], hints: Sequence[Spec]) -> Spec:
        """Find the best Spec without rules. If none holds at all of these ratios, the mild ones decide."""
        search = self._search(group)
        spec = search.best([*hints, *self._measured_starts(group)], takes_rules=False)
        if not search.is_near(spec) and self._rank == 2:
            spec = search.best_of_promising(spec, self._by_axis(group))
        mild = [each for each in group if 0.5 < self._survey.ratio(each) < 2]
        if not 2 <= len(mild) < len(group) or _fit(mild).explains(spec):
            return spec
        least = min(each.observation.misfit(spec) for each in group)
        is_even = _fit(mild).score(spec) < least + 2 * LARGE_GAIN
        if is_even and not has_odd_numbers(spec) and all(each.observation.is_near(spec) for each in mild):
            return spec  # its arithmetic is coarse
        other = self._search(mild).best([spec, *self._measured_starts(mild)], takes_rules=False)
        return other if _fit(mild).cost(other) < _fit(mild).cost(spec) - LARGE_GAIN else spec

    def _on(self, spec: Spec, probe: Probe) -> Spec:
        """Return the Spec that a probe's last axis gets."""
        return spec.on(probe.observation.maps(spec)[-1])

    def _piece(self, spec: Spec, group: Sequence[Probe]) -> Spec | None:
        """Find the Spec of some probes, if that is clearly better there than the one so far."""
        search, own = self._search(group), self._on(spec, group[0])
        piece = search.climb(own, refines=False)
        if not search.fit.explains(piece):
            # Often only the kernel changes, and the mapping stays.
            kernels = [
                own.changed(antialias=False).changed(**each.as_dict())
                for each in self._kernels(group, [])[:2]
            ]
            roundings = [
                other for each in kernels for other in specs.neighbours(each, fields=["nearest_rounding"])
            ]
            piece = self._named(group, [piece, *kernels, *roundings])
        gain = search.fit.score(spec) - search.fit.score(piece)
        if search.fit.share_explained(piece) > 0.3:
            return piece if gain > SLIGHT_GAIN else None
        return piece if gain > LARGE_GAIN and search.is_near(piece) else None

    def _extended(self, spec: Spec, group: Sequence[Probe], when: str) -> Spec:
        """Make the Spec hold for some more probes too: by changing it if that will do, or else by a rule."""
        fit, search = _fit(self.evidence), self._search(group)
        if has_odd_numbers(spec) and not search.fit.explains(spec) and search.is_near(spec):
            spec = fit.cheapest([spec, *refined(fit, spec)])  # one direction may have left its numbers loose
        piece = self._piece(spec, group)
        if piece is None or any(
            each.observation.misfit(piece) > each.observation.misfit(spec) + 1 for each in group
        ):
            return spec  # if it holds for only some of them, a narrower rule will do
        changed = _changes_for(self._on(spec, group[0]), piece, shrinks=False)
        options = [spec, piece]
        with suppress(InputError):
            options += [spec.changed(**changed), _with_rule(spec, when, changed)]
            if spec.blur and spec.blur_edge == "same":  # shrinking may have shown only the blur's edge rule
                options.append(spec.changed(**changed, blur_edge=spec.edge))
        return min(options, key=fit.cost)

    def _is_unexplained(self, spec: Spec, probe: Probe) -> bool:
        """Whether it is further off than rounding, and than the function's arithmetic leaves it elsewhere."""
        usual = np.quantile([each.observation.error(spec) for each in self.evidence], 0.2)
        error = probe.observation.error(spec)
        return error > max(probe.observation.floor, 2 * usual)

    def _with_ranges(self, spec: Spec) -> Spec:
        """Add a rule for each range of ratios over which another Spec holds."""
        survey = self._survey
        for group in self._groups if survey.chooses_sizes else []:
            ordered = sorted(group, key=survey.ratio)
            wrong = {each: self._is_unexplained(spec, each) for each in ordered}
            for run in [list(run) for is_wrong, run in groupby(ordered, wrong.get) if is_wrong]:
                first, last = ordered.index(run[0]), ordered.index(run[-1])
                if len(run) == len(ordered) or len(spec.by_ratio) >= MOST_RULES:
                    continue
                middle = survey.ratio(run[len(run) // 2])
                more = [*survey.near(middle * 1.02), *survey.near(middle / 1.02)] if len(run) < 3 else []
                if not all(self._is_unexplained(spec, each) for each in more):
                    continue  # a defect at one size is no rule
                if piece := self._piece(spec, run + more):
                    self.evidence += more
                    below = ordered[first - 1] if first else None
                    above = ordered[last + 1] if last + 1 < len(ordered) else None
                    spec = self._with_range(spec, piece, run, below, above)
        return spec

    def _with_range(
        self, spec: Spec, piece: Spec, run: Sequence[Probe], below: Probe | None, above: Probe | None
    ) -> Spec:
        ratio = self._survey.ratio

        def prefers_piece(probes: Sequence[Probe]) -> bool:
            self.evidence += probes
            return bool(probes) and _fit(probes).score(piece) < _fit(probes).score(spec)

        shrinks = ratio(run[0]) > 1
        low, high = "1 < " if shrinks else "", "" if shrinks else " < 1"
        if below:
            at, is_inside = self._threshold(ratio(below), ratio(run[0]), prefers_piece, True)
            low = f"{at} <= " if is_inside else f"{at} < "
        if above:
            at, is_inside = self._threshold(ratio(run[-1]), ratio(above), prefers_piece, False)
            high = f" <= {at}" if is_inside else f" < {at}"
        changed = _changes_for(self._on(spec, run[0]), piece, shrinks)
        with suppress(InputError):
            return _with_rule(spec, f"{low}ratio{high}", changed)
        return spec

    def _threshold(
        self, low: float, high: float, is_inside: Callable[[Sequence[Probe]], bool], inside_is_above: bool
    ) -> tuple[Fraction, bool]:
        """Find the simplest ratio on whose two sides the answer differs, and whether it is itself inside."""
        survey = self._survey
        for _ in range(BISECTIONS):
            at = _simplest_between(Fraction(low), Fraction(high))
            if is_inside(survey.near(at * 0.985)) == inside_is_above:
                high = at * 0.985
            elif is_inside(survey.near(at * 1.015)) != inside_is_above:
                low = at * 1.015
            else:
                break
            if low >= high:
                break
        return at, is_inside(survey.exactly(at))

    def _with_scopes(self, spec: Spec) -> Spec:
        """Settle what holds when one axis meets a rule and the other does not."""
        survey = self._survey
        mixed = [each for each in survey.ladder if not any(each in group for group in self._groups)]
        if self._rank > 1:
            for wide, tall in ((3.4, 0.6), (0.3, 1.7), (1.4, 5.2), (0.75, 0.22)):
                mixed += survey.near(wide, tall)
        self.evidence = list(dict.fromkeys([*self.evidence, *mixed]))
        if not mixed or _fit(mixed).explains(spec):
            return spec
        fit = _fit(dict.fromkeys([*mixed, *self.evidence]))
        spec = fit.cheapest([spec, *_rescoped(spec)])
        if any(self._is_unexplained(spec, each) for each in mixed):
            other = fit.cheapest([spec, *_with_hidden_rules(spec)])
            if (
                max(each.observation.misfit(spec) - each.observation.misfit(other) for each in mixed)
                > LARGE_GAIN
            ):
                return other
        return spec

    def _with_details(self, spec: Spec) -> Spec:
        survey, channels = self._survey, self._survey.subject.form.channels
        special = survey.probes([*geometries.SPECIAL, *geometries.TINY])
        if survey.subject.takes_other_channels and channels not in (2, 4):
            special += survey.probes(geometries.PLAIN[:2], 4) or survey.probes(geometries.PLAIN[:2], 2)
        if any(each.traits.equal_weights for each in spec.variants):
            special += survey.probes(geometries.TIES)
        self.evidence += special
        return self._mended(spec)

    def _mended(self, spec: Spec, fields: Sequence[str] | None = _DETAILS) -> Spec:
        """Change these fields, or any, for as long as that mends probes that rounding does not explain."""
        for _ in () if is_intricate(spec) else _DETAILS:
            wrong = [each for each in self.evidence if not each.observation.is_rounding(spec)]
            wrong = sorted(wrong, key=lambda each: -each.observation.error(spec))[:MOST_WRONG]
            if not wrong:
                break
            options = [*specs.neighbours(spec, fields=fields), *self._search(wrong).past_the_edges(spec)]
            # A change that only lessens an error may be bending to a defect, so it must mend a probe.
            helpful = [each for each in options if any(_mends(each, spec, probe) for probe in wrong)]
            if (better := _fit(self.evidence).cheapest([spec, *helpful])) == spec:
                break
            spec = better
        return spec

    def reconsidered(self, spec: Spec, views: Sequence[View]) -> Spec:
        """Fit the Spec again, with probes of the sizes at which it failed its checks."""
        more = self._survey.probes_at(views)
        self.evidence += more
        fit = _fit([*more, *self.evidence[:MOST_WRONG]])
        longest = max(max(each.view.source) for each in self.evidence)
        options = refined(fit, spec, longest, most=len(fit.observations))
        spec = _fit(self.evidence).cheapest([spec, *options])
        # Any change may be tried only if nearly all is right. Otherwise it would be fitted to a defect.
        return self._mended(spec, None if _fit(self.evidence).share_explained(spec) > 0.7 else _DETAILS)

    def _pruned(self, spec: Spec) -> Spec:
        """Drop each change that a rule makes to no effect."""
        for place in range(len(spec.by_ratio)):
            for field in (
                "filter_unchanged",
                "edge",
                "coords",
                "mapping",
                "antialias",
                "blur",
                "reducing_gap",
            ):
                rules = list(spec.by_ratio)
                if place < len(rules) and field in rules[place].changes and len(rules[place].changes) > 1:
                    dropped: specs.Changes = {field: None}
                    rules[place] = replace(rules[place], **dropped)
                    spec = _fit(self.evidence).cheapest([spec, spec.changed(by_ratio=tuple(rules))])
        return spec

    def _with_exact_ratios(self, spec: Spec, exact: dict[Fraction, list[Probe]]) -> Spec:
        """Add a rule for each single ratio at which another Spec holds."""
        survey = self._survey
        wrong = sum(self._is_unexplained(spec, each) for each in survey.ladder)
        if 3 * wrong > len(survey.ladder) or not self._search(survey.ladder).is_near(spec):
            return spec
        for ratio, group in exact.items():
            if len(spec.by_ratio) >= MOST_RULES or not any(self._departs(spec, each) for each in group):
                continue
            group += survey.exactly(ratio, times=21)
            search, own = self._search(group), self._on(spec, group[0])
            starts = search.fit.leaders([own, *(each for each in search.grid() if not each.by_ratio)], 2)
            piece = search.fit.cheapest([search.climb(each, refines=False) for each in [own, *starts]])
            gains = [each.observation.misfit(spec) - each.observation.misfit(piece) for each in group]
            if min(gains) > LARGE_GAIN and search.is_near(piece):
                mixed = survey.exactly(ratio, ratio * Fraction(7, 6)) + survey.exactly(
                    ratio * Fraction(7, 6), ratio
                )
                self.evidence += group[1:] + mixed
                with suppress(InputError):
                    ruled = _with_rule(spec, f"ratio == {ratio}", _changes_for(own, piece, ratio > 1))
                    spec = _fit(mixed or group).cheapest([ruled, *_rescoped(ruled, len(spec.by_ratio))])
        return spec

    def _departs(self, spec: Spec, probe: Probe) -> bool:
        """Whether it is unexplained, and not just by a tie that went the other way."""
        allowed = (careful(probe.seen.output.dtype.name, spec.bit_depth),)
        return self._is_unexplained(spec, probe) and not passes(spec, allowed, probe.seen)


def _fit(probes: "Sequence[Probe] | dict[Probe, None]") -> Fit:
    return Fit(each.observation for each in probes)


def _mends(other: Spec, spec: Spec, probe: Probe) -> bool:
    observation = probe.observation
    return observation.is_rounding(other) or observation.misfit(other) < observation.misfit(spec) - LARGE_GAIN


def _changes_for(own: Spec, piece: Spec, shrinks: bool) -> specs.Changes:
    """Return what turns one Spec into the other. The fields that only shrinking reads count only there."""
    unseen = () if shrinks else ("antialias", "blur", "reducing_gap")
    relevant = own.relevant_fields(scaled=False)
    found = specs.changes(own, piece)
    if piece.traits.interpolates or not piece.filter_unchanged:
        found.pop("filter_unchanged", None)
    return {
        field: value
        for field, value in found.items()
        if field not in unseen and (field in RULE_FIELDS or field not in relevant)
    }


def _with_rule(spec: Spec, when: str, changed: specs.Changes, scope: Scope = "axis") -> Spec:
    """Add a rule. The fields that a rule cannot hold go to the Spec, which so far had no use for them."""
    own = {field: value for field, value in changed.items() if field in RULE_FIELDS}
    shared = {field: value for field, value in changed.items() if field not in own}
    return canonical(spec.changed(**shared, by_ratio=(*spec.by_ratio, Rule(when, scope, **own))))


def _rescoped(spec: Spec, first: int = 0) -> Iterator[Spec]:
    """Yield the Spec with each choice of scopes for its rules, from the `first` on."""
    rules = spec.by_ratio[first:]
    for scopes in product(get_args(Scope), repeat=len(rules)) if len(rules) <= 3 else []:
        scoped = (replace(rule, scope=scope) for rule, scope in zip(rules, scopes, strict=True))
        yield spec.changed(by_ratio=(*spec.by_ratio[:first], *scoped))


def _with_hidden_rules(spec: Spec) -> Iterator[Spec]:
    """Yield Specs that differ only in how an axis shrinks while another meets a rule, or grows."""
    unseen: list[specs.Changes] = [{"antialias": not spec.antialias}, {"blur": 0}, {"reducing_gap": 0}]
    unseen += [{"antialias": False, "blur": 0}, {"kernel": "area_linear"}, {"kernel": "area"}]
    rules: dict[str, specs.Changes] = {"enlarging": {}}
    rules |= {rule.when: rule.changes for rule in spec.by_ratio}
    for (when, own), changed in product(rules.items(), unseen):
        others = tuple(rule for rule in spec.by_ratio if rule.when != when)
        with suppress(InputError):
            yield _with_rule(spec.changed(by_ratio=others), when, own | changed, "any")


def _simplest_between(low: Fraction, high: Fraction) -> Fraction:
    """Return the fraction of smallest terms that lies strictly between two."""
    whole = floor(low)
    if whole + 1 < high:
        return Fraction(whole + 1)
    if low == whole:
        return whole + Fraction(1, floor(1 / (high - whole)) + 1)
    return whole + 1 / _simplest_between(1 / (high - whole), 1 / (low - whole))
