"""From a few likely Specs to the best one, by single changes."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import product

import numpy as np

from ....backends import catalog
from ....reference import InputError, Spec
from ....reference.fields import NAMED_MAPPINGS
from ... import specs
from ...probe.probes import suits
from .fitting import COST_OF_DOUBT, Fit, canonical
from .kernels import all_kernels
from .mappings import ROUNDING_BIASES
from .numbers import has_odd_numbers, numbers_of
from .observations import NoiseObservation
from .positions import fixed_point
from .refining import refined

# The search climbs from so many families, unless one leaves only rounding.
STARTS = 3
MOST_ROUNDS = 10
# A start is given up if its score is this much worse than the end of an earlier climb.
HOPELESS_START = 1.0
# So is one whose error is more than this share of how much the outputs vary.
PROMISING = 0.4
# After so many comparisons of a Spec with an observation, no new climb begins. Most searches need a tenth.
MOST_EFFORT = 2000
# A change must make the error smaller by this share, if it is to be followed by another.
LEAST_PROGRESS = 0.005
_CLIMBED = (*specs.SEARCHED, "window")
GAPS = sorted((tenths / 10 for tenths in range(10, 81)), key=lambda gap: (gap % 1 > 0, gap % 0.5 > 0))


@cache
def library_specs() -> dict[str, Spec]:
    """Return the Spec of each built-in profile."""
    return {profile.name: canonical(profile.spec) for profile in catalog.library_profiles()}


def is_intricate(spec: Spec) -> bool:
    """Whether it has so many rules that its neighbours are too many, and too slow, to try."""
    return len(spec.by_ratio) > 2


class Search:
    """Looks for the Spec of some images and their results. `known` has the fields that are settled."""

    def __init__(self, observations: Sequence[NoiseObservation], known: Spec) -> None:
        self.observations, self.fit = observations, Fit(observations)
        self._known = {field: value for field, value in known.as_dict().items() if field != "kernel"}
        self._has_alpha = observations[0].channels in (2, 4)
        self._rank = len(observations[0].view.size)
        self._longest = max(max(each.view.source) for each in observations)

    def with_known(self, candidates: Iterable[Spec]) -> list[Spec]:
        suitable = (each for each in candidates if suits(each, self._rank) and not each.crops)
        suitable = (each if self._has_alpha else each.without_alpha() for each in suitable)
        return [each.changed(**self._known) if self._known else each for each in suitable]

    def grid(self) -> list[Spec]:
        """List the libraries' Specs, and each kernel under the best named mappings."""
        mappings: list[specs.Changes] = [{"coords": name} for name in NAMED_MAPPINGS]
        rough = [Spec(**each, antialias=antialias) for each in mappings for antialias in (False, True)]
        best = self.fit.leaders(self.with_known(rough), 1)[0].coords
        kernels = [
            each.changed(coords=coords) for each in all_kernels(2) for coords in {"half_pixel": 0, best: 0}
        ]
        roundings = product(mappings, ("floor", "ceil", "round_prefer_ceil"))
        kernels += [
            Spec(kernel="nearest", **mapping).changed(nearest_rounding=each) for mapping, each in roundings
        ]
        return self.with_known([*dict.fromkeys(library_specs().values()), *kernels])

    def best(self, starts: Sequence[Spec], takes_rules: bool = True) -> Spec:
        """Climb from the likeliest of these, and else from a grid. Free the mapping if all that fails."""
        fit = self.fit
        found = self._climbed_from(self.with_known(starts), [])
        if not found or not fit.explains(found[0]):
            found = self._climbed_from(
                [each for each in self.grid() if takes_rules or not each.by_ratio], found
            )
        best = fit.cheapest(found)
        if not self._is_promising(best):
            return best
        if not fit.explains(best) and not best.by_ratio:
            freed = [self._refined(each) for each in self._freed(best)]
            if fit.cost(other := fit.cheapest(freed)) < fit.cost(best):
                found.append(self.climb(other))
        best = fit.cheapest(found)
        if has_odd_numbers(best) and not has_odd_numbers(roundest := self.roundest(best)):
            # Truncating positions shifts them all a little, and that is arithmetic.
            is_close = fit.score(roundest) < fit.score(best) + COST_OF_DOUBT
            if is_close and any(fixed_point(roundest, self.observations)):
                return roundest
            if fit.share_explained(best) < 0.5:
                found.append(self.climb(roundest, refines=False))
        return min(found, key=fit.doubted_cost)

    def _climbed_from(self, starts: Sequence[Spec], earlier: Sequence[Spec]) -> list[Spec]:
        """Add the ends of some climbs to the earlier ones. The best comes first."""
        fit, found = self.fit, list(earlier)
        for number, start in enumerate(fit.leaders(starts, STARTS)):
            if found and (fit.explains(found[0]) or (number and fit.effort > MOST_EFFORT)):
                break
            if not self._is_promising(start):
                found = sorted([*found, start], key=fit.cost)
            elif not found or fit.score(start) < fit.score(found[0]) + HOPELESS_START:
                found = sorted([*found, self.climb(start)], key=fit.cost)
        return found

    def best_of_promising(self, spec: Spec, starts: Iterable[Spec]) -> Spec:
        """Climb from those of the starts that promise to beat a Spec."""
        return self._climbed_from(list(starts), [spec])[0]

    def _is_promising(self, spec: Spec) -> bool:
        return any(
            each.error(spec) <= PROMISING * each.contrast + each.floor for each in self.observations[:3]
        )

    def climb(self, spec: Spec, refines: bool = True) -> Spec:
        """Make the best single change until none helps. The kernel is changed only when nothing else does."""
        fit, spec = self.fit, canonical(spec)
        for _ in range(0 if is_intricate(spec) else MOST_ROUNDS):
            before = spec
            for _ in range(MOST_ROUNDS):
                spec, last = fit.cheapest([spec, *self._neighbours(spec)]), spec
                if fit.cost(spec) > fit.cost(last) - LEAST_PROGRESS:
                    break
            spec = self._refined(spec) if refines else spec
            if fit.cost(spec) > fit.cost(before) - 10 * LEAST_PROGRESS or not numbers_of(spec):
                spec, last = fit.cheapest([spec, *specs.neighbours(spec, fields=["kernel"])]), spec
                if spec == last:
                    break
        return spec

    def _refined(self, spec: Spec) -> Spec:
        starts = [spec]
        if spec.kernel == "gaussian" and not self.fit.explains(spec):  # its sigma bends to a wrong cut-off
            starts += [spec.changed(cutoff=each) for each in (3, 4) if each != spec.cutoff]
        return self.fit.cheapest(
            [spec, *(each for start in starts for each in refined(self.fit, start, self._longest))]
        )

    def roundest(self, spec: Spec) -> Spec:
        """Return its best form that has no odd numbers, if it has one."""
        candidates = map(canonical, refined(self.fit, spec, self._longest))
        return self.fit.cheapest([each for each in candidates if not has_odd_numbers(each)] or [spec])

    def _freed(self, spec: Spec) -> list[Spec]:
        """Write out the mapping and the window, so that their numbers can be refined."""
        mapping = spec.mapping or NAMED_MAPPINGS.get(spec.coords, NAMED_MAPPINGS["half_pixel"])
        mapped = spec.changed(mapping=mapping * (4 * self._rank // len(mapping)))
        window = spec.window or (0,) * self._rank + (1,) * self._rank
        if len(self.observations) > 2:
            return [mapped.changed(window=window)]
        # So few sizes cannot tell one from the other.
        return [spec.changed(window=window), mapped]

    def _neighbours(self, spec: Spec) -> Iterator[Spec]:
        yield from (
            each for each in specs.neighbours(spec, fields=_CLIMBED) if self._has_alpha or not each.has_alpha
        )
        if spec.has_border or not self.fit.explains(spec):
            yield from self.past_the_edges(spec)
        for changes in self._measured_changes(spec):
            with suppress(InputError):
                yield spec.changed(**changes)

    def past_the_edges(self, spec: Spec) -> Iterator[Spec]:
        """Yield the Spec with the constant borders that the first observations suggest.

        For nearest, which only clamps, also yield the box that picks the same pixels and obeys an edge rule.
        """
        if spec.kernel == "nearest" and not spec.blur:
            p, a, b, q = np.reshape(
                spec.mapping or NAMED_MAPPINGS.get(spec.coords, (0.5, 0, 0, -0.5)), (-1, 4)
            ).T
            mapping = (
                np.stack([p, a, b, q + ROUNDING_BIASES.get(spec.nearest_rounding, 0)], 1).ravel().tolist()
            )
            yield from (
                spec.changed(kernel="box", mapping=mapping, edge=edge) for edge in specs.SEARCHED["edge"]
            )
        if spec.traits.averages_cells and spec.coords == "half_pixel" and 1 in self.observations[0].view.size:
            # Cells that tile the source pass no edge, but a single one at coordinate 0 does.
            yield from (
                spec.changed(coords="pytorch_half_pixel", edge=edge) for edge in specs.SEARCHED["edge"]
            )
        for each in self.observations[:2]:
            with suppress(InputError):
                if (value := each.border_value(spec)) is not None:
                    for digits in (2, 3, 5):
                        yield spec.changed(
                            edge="constant", border_value=float(f"{value:.{digits}g}"), blur_edge="same"
                        )

    def _measured_changes(self, spec: Spec) -> Iterator[specs.Changes]:
        """Yield the changes that have no list of likely values, or that only help together."""
        explains = self.fit.explains(spec)
        if spec.blur:
            blurs_by = spec.edge if spec.blur_edge == "same" else spec.blur_edge
            yield from ({"edge": edge, "blur_edge": blurs_by} for edge in specs.SEARCHED["edge"])
            cutoffs = product(specs.SEARCHED["blur_cutoff"], specs.SEARCHED["blur_rounding"])
            yield from ({"blur_cutoff": cutoff, "blur_rounding": rounding} for cutoff, rounding in cutoffs)
        if spec.kernel == "gaussian":
            yield from ({"cutoff": round(halves / 2 / spec.sigma, 4)} for halves in range(2, 9))
        if spec.reducing_gap or not explains:
            ratios = [
                m.ratio_numerator / m.ratio_denominator for each in self.observations for m in each.maps(spec)
            ]
            gaps = {tuple(max(ratio // gap, 1) for ratio in ratios): gap for gap in reversed(GAPS)}
            yield from ({"reducing_gap": gap} for gap in sorted(gaps.values(), key=GAPS.index))

    def is_near(self, spec: Spec) -> bool:
        return 2 * sum(each.is_near(canonical(spec)) for each in self.observations) > len(self.observations)
