"""A model of a fault, and how near it comes to an output."""

from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from itertools import permutations
from math import inf, prod
from typing import Any, NamedTuple

import numpy as np

from ....conformance.cases.case import AXIS_WORDS, Case
from ....conformance.judge.sample import Array, Flags, Floats
from ....reference import AxisMap, InputError, Spec, Taps, apply_taps, build_taps, parse_layout
from ....reference.rules import Rule
from ... import specs
from ...probe.prober import Prober, Sample
from ...probe.probes import spec_for
from ...probe.statements import Statement
from ..choosing import LARGEST_PROBE, plainness
from ..indices import Index

# Of a longer axis, only the two ends, the middle and the surroundings of the worst value are compared.
MOST_LINES, MOST_PLANES = 64, 8
# An honest sum may be so many levels off before it is rounded.
SLACK = 0.05
# A model reproduces an output if it leaves only this share of the error's power,
NEARLY_ALL = 0.005
# or this share where what is left is no more than rounding.
MOST = 0.3
# A failure that also has a far smaller fault counts under the larger.
DOMINANT = 0.1
# Computing a small patch takes about as long as so many calls.
PATCH_COST = 1
_WHEN = {"grows": "enlarging", "shrinks": "shrinking"} | {
    name: f"axis == {word}" for name, word in AXIS_WORDS.items()
}

Values = Callable[[Array], Array]
# It gives the table for some of an axis's outputs.
Table = Callable[[Spec, AxisMap, Array], Taps]
Order = tuple[int, ...]


def rows_of(spec: Spec, axis_map: AxisMap, outputs: Array) -> Taps:
    taps = build_taps(spec, axis_map)
    return Taps(taps.source, taps.first[outputs], taps.weights[outputs], taps.outside)


class Model(NamedTuple):
    """The reference with a fault put in. Each field that is set replaces one step of it."""

    statement: Statement
    spec: Spec | None = None
    source: Values | None = None
    table: Table = rows_of
    # Storing the image between two passes.
    between: Values | None = None
    # Storing the one weight that a block's pixels share, where a resize averages whole blocks.
    share: Values | None = None
    # Whether results are kept between the least and the greatest value of the input.
    clips: bool = False
    # Changing the last sum, which is then rounded to nearest and saturated.
    result: Values | None = None
    # The axes that get the `spec` and the `table`: "W", "H", "D", "grows", "shrinks", or "" for all.
    axes: str = ""
    # The outputs that have the fault, if not all do.
    region: Callable[[Case], Flags] | None = None
    # The fields of an arithmetic that would allow it.
    declared: tuple[tuple[str, Any], ...] = ()
    # Whether a number in it was read from an output. A model that needs none is preferred.
    is_fitted: bool = False

    def applies_to(self, name: str, source: int, target: int) -> bool:
        return self.axes in ("", name, "grows" if target > source else "shrinks")

    @property
    def is_of_tables(self) -> bool:
        """Whether it changes only the taps, so that it could hold for one axis."""
        return not (self.source or self.between or self.result or self.region or self.clips or self.share)

    @property
    def is_another_spec(self) -> bool:
        """Whether its Spec is all there is to it, so that the judge can test it."""
        return self.spec is not None and self == Model(self.statement, self.spec)


FAULTLESS = Model(Statement("", ""))


class Misfit(NamedTuple):
    """How far an output is from a model's: the sum of squares, the largest gap, and how many differ."""

    power: float
    largest: float = inf
    differing: int = 0
    # The share of the output's error that the model's own error has in common with it.
    overlap: float = 0.0


class Patch:
    """A part of one output, which can be computed again under any model."""

    def __init__(
        self, prober: Prober, sample: Sample, worst: Index | None = None, is_whole: bool = False
    ) -> None:
        self.sample, self.case, self._prober = sample, sample.case, prober
        self._layout = layout = parse_layout(sample.case.layout)
        self._problem = prober.problem(sample)
        self.limits = self._problem.dtype_range
        output = layout.unpack(sample.output)
        limits = (MOST_PLANES // 2, *[MOST_LINES] * len(sample.case.size), MOST_PLANES)
        self._kept = list(
            map(_kept, output.shape, output.shape if is_whole else limits, worst or (0,) * output.ndim)
        )
        self.got: Floats = output[np.ix_(*self._kept)].astype(np.float64)
        source = layout.unpack(sample.source)
        for axis in (0, -1):
            if len(self._kept[axis]) < source.shape[axis]:
                source = source.take(self._kept[axis], axis)
        self._source = source
        # Each is kept with its model, so that no other can take its id.
        self._misfits: dict[tuple[int, Order], tuple[Misfit, Model]] = {}
        self._tables: dict[tuple[Spec | None, Table, int], Taps] = {}

    @cached_property
    def exact(self) -> Floats:
        return self._sums(FAULTLESS, ())

    @cached_property
    def _scale(self) -> float:
        """The unit of a misfit: a level, or the size of the floats."""
        if not self.limits.eps:
            return 1.0
        return float(np.abs(self.exact[np.isfinite(self.exact)]).max(initial=0)) or 1.0

    @cached_property
    def _direction(self) -> Floats:
        errors = (self.got - self.exact) / self._scale
        return np.asarray(errors / np.vdot(errors, errors))

    @cached_property
    def _rounding(self) -> float:
        """How far honest arithmetic may be from a model that is right."""
        coordinates = (2.0**-52 if self.sample.output.itemsize == 8 else 2.0**-23) * max(self.case.source)
        if self.limits.eps:
            return 2 * self.limits.eps + 16 * coordinates
        return 1 + coordinates * self.limits.high

    @cached_property
    def _orders(self) -> list[Order]:
        """The orders of passes with a stored image between them."""
        changed = [p for p, each in enumerate(self._problem.maps) if not each.copied]
        return list(permutations(changed)) if len(changed) > 1 else []

    @cached_property
    def _honest(self) -> dict[Order, Misfit]:
        has_choice = not self.limits.eps and self._problem.spec.is_plain
        return {order: self._misfit(FAULTLESS, order) for order in [(), *self._orders * has_choice]}

    @property
    def error(self) -> Misfit:
        """The misfit of the reference itself."""
        return min(self._honest.values())

    @property
    def is_slightly_wrong(self) -> bool:
        """Whether most values that differ from the reference's do so by no more than a rounding or two."""
        return self.error.power <= 2 * self.error.differing * self._rounding**2

    def misfit(self, model: Model, roughly: bool = False) -> Misfit:
        """Return the least misfit over the orders of the passes. `roughly` tries only the likeliest."""
        if model.between:
            # A pass along an unchanged axis may store its image too.
            orders = self._orders or [(), *permutations(range(len(self.case.size)))][: 1 if roughly else None]
        else:
            orders = [min(self._honest, key=self._honest.__getitem__)] if roughly else list(self._honest)
        try:
            for order in orders:
                if (id(model), order) not in self._misfits:
                    self._misfits[id(model), order] = self._misfit(model, order), model
            return min(self._misfits[id(model), order][0] for order in orders)
        except InputError:  # its Spec cannot describe this case
            return Misfit(inf)

    def is_reproduced_by(self, model: Model, share: float = NEARLY_ALL, most: float = MOST) -> bool:
        """Whether the model accounts for the size of the error, and adds none of its own."""
        return any(self._is_within(self.misfit(model, roughly), share, most) for roughly in (True, False))

    def _is_within(self, left: Misfit, share: float, most: float) -> bool:
        error = self.error.power
        if left.largest > self._rounding:
            return left.power < share * error
        # An error of wide floats can lie far below what honest coordinates might cause, so more is asked.
        return left.power < (most / 4 if 0 < self.limits.eps < 1e-4 else most) * error

    def is_explained_by(self, model: Model) -> bool:
        """Whether a failure belongs to a model that other outputs have established."""
        if self.passes_under(model) or self.is_reproduced_by(model, DOMINANT, 1):
            return True
        if self.got.size == self.sample.output.size and not self.error.power:
            return not self.misfit(model).power  # the error is too slight to tell models apart
        # The part may be right by another order of the passes, so that the error shows only in the whole.
        is_part = (
            self.got.size < self.sample.output.size <= LARGEST_PROBE and self.error.largest <= self._rounding
        )
        return is_part and Patch(self._prober, self.sample, is_whole=True).is_explained_by(model)

    def errs_only_as(self, model: Model) -> bool:
        """Whether each value is right or else is the model's, as when some values go by another path."""
        departs = np.zeros(self._layout.unpack(self.sample.output).shape, bool)
        departs[np.ix_(*self._kept)] = self.departures()
        return self.is_reproduced_by(model._replace(region=lambda case: departs))

    def passes_under(self, model: Model) -> bool:
        """Whether the judge accepts the output once the model is declared, as far as it can be."""
        if model.source or model.between or model.result or model.region:
            return False
        spec = self._spec_of(model)
        if model.axes and model.spec:
            own = self._prober.profile.spec
            changes = specs.rule_changes(own, spec)
            if changes != specs.changes(own, spec):
                return False
            spec = own.changed(by_ratio=(*own.by_ratio, Rule(_WHEN[model.axes], **changes)))
        return bool(model.spec or model.declared) and self._prober.passes(
            self.sample, spec, dict(model.declared)
        )

    def departures(self) -> Flags:
        """Flag the values that the likeliest honest arithmetic would not give, within bounds or not."""
        low, high = self._stored(
            FAULTLESS, self._sums(FAULTLESS, min(self._honest, key=self._honest.__getitem__))
        )
        return np.asarray((self.got != low) & (self.got != high))

    def contradicts(self, model: Model) -> bool:
        """Whether this output, which passed, lacks an error that the model predicts."""
        left = self.misfit(model)
        is_gross = left.largest > self._rounding
        return left.power > 4 * self.error.power and (
            is_gross or (not self.limits.eps and left.differing > 3)
        )

    def _spec_of(self, model: Model) -> Spec:
        own = self._prober.profile.spec
        return own if not model.spec else model.spec if own.has_alpha else spec_for(model.spec, self.case)

    def _misfit(self, model: Model, order: Order) -> Misfit:
        low, high = self._stored(model, self._sums(model, order))
        if model.region:
            inside = np.broadcast_to(model.region(self.case), self._layout.unpack(self.sample.output).shape)
            honest = self._stored(FAULTLESS, self._sums(FAULTLESS, order))
            low, high = np.where(inside[np.ix_(*self._kept)], (low, high), honest)
        gaps = np.fmin(np.abs(self.got - low), np.abs(self.got - high)) / self._scale
        # Whether a NaN has spread too far is for the judge to say.
        is_free = ~np.isfinite(self.exact) | (self.got == low) | ~(np.isfinite(self.got) | np.isfinite(low))
        gaps = np.where(is_free, 0, np.fmin(gaps, 1e100)).ravel()
        overlap = np.vdot((low - self.exact) / self._scale, self._direction)
        return Misfit(float(gaps @ gaps), float(gaps.max()), int(np.count_nonzero(gaps)), float(overlap))

    def _stored(self, model: Model, sums: Floats) -> tuple[Floats, Floats]:
        """Return what the sums are stored as, if they come out a little low and a little high."""
        limits, finish = self.limits, model.result or np.asarray
        slack = np.abs(sums) * min(limits.eps / 64, 2.0**-20) if limits.eps else SLACK
        low, high = (
            self._problem.rounded(each) if limits.eps else np.rint(each).clip(limits.low, limits.high)
            for each in (finish(sums - slack), finish(sums + slack))
        )
        return low.astype(np.float64), high.astype(np.float64)

    def _sums(self, model: Model, order: Order) -> Floats:
        spec = self._spec_of(model)
        if not (spec.is_plain and self._problem.spec.is_plain):
            return self._sums_with_stages(model, spec)
        self._prober.budget.spend(PATCH_COST, min(self._source.size, 40 * self.got.size) // 4)
        values = model.source(self._source) if model.source else self._source
        tables = [self._table(model, position) for position in range(len(self.case.size))]
        rest = list(range(len(tables)))
        for position in order[:-1]:
            values = apply_taps(values, [position + 1], [tables[position]])
            values = (model.between or self._round_and_saturate)(values)
            rest.remove(position)
        sums = apply_taps(values, [position + 1 for position in rest], [tables[each] for each in rest])
        if model.clips:
            return sums.clip(float(self.sample.source.min()), float(self.sample.source.max()))
        if not model.share:
            return sums
        shares = reduce(np.multiply.outer, (each.weights.max(axis=1) for each in tables))[..., None]
        return np.asarray(sums * model.share(shares) / shares)

    def _round_and_saturate(self, values: Floats) -> Floats:
        return np.floor(values + 0.5).clip(self.limits.low, self.limits.high)

    def _table(self, model: Model, position: int) -> Taps:
        name, lengths = self._layout.spatial_names[position], self._problem.maps[position]
        if not model.applies_to(name, lengths.source, lengths.target):
            model = FAULTLESS
        key = model.spec, model.table, position
        if key not in self._tables:
            problem = self._prober.problem(self.sample, self._spec_of(model)) if model.spec else self._problem
            self._tables[key] = model.table(problem.spec, problem.maps[position], self._kept[position + 1])
        return self._tables[key]

    def _sums_with_stages(self, model: Model, spec: Spec) -> Floats:
        if model.axes or model.between or model.share or model.clips or model.table is not rows_of:
            raise InputError("a Spec with stages is computed as a whole.")
        if model.spec and not self._prober.budget.affords(self.case.values, 4):
            raise InputError("it is too large to be computed as a whole.")
        self._prober.budget.spend(values=self.case.values)
        source = model.source(self.sample.source) if model.source else self.sample.source
        exact = self._prober.exact(self.case, source, spec)
        return np.asarray(self._layout.unpack(exact)[np.ix_(*self._kept)])


def _kept(length: int, most: int, worst: int) -> Array:
    """Choose the indices of an axis that are compared."""
    if length <= most:
        return np.arange(length)
    run = most // 8 or 1
    around = np.arange(worst - most // 4, worst + most // 4 + 1)
    fixed = np.add.outer([0, length // 2, length - run], np.arange(run)).ravel()
    return np.union1d(around.clip(0, length - 1), fixed)


def most_telling(patches: Sequence[Patch]) -> list[Patch]:
    """Sort patches by how well they tell models apart: many wrong values, on axes that all change."""

    def merit(patch: Patch) -> float:
        case = patch.case
        plain_axes = sum(min(n, m) > 3 and n != m for n, m in zip(case.source, case.size, strict=True))
        return float(
            min(patch.error.differing, 200)
            * 3**plain_axes
            * 4 ** -plainness(case)
            / (3000 + prod(case.shape))
        )

    return sorted(patches, key=merit, reverse=True)
