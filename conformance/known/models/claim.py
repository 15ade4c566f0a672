"""A claim says what an output is, in terms that the ordinary judge can test."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import structs

from ....backends.arithmetic import Arithmetic
from ....backends.declaration import Profile
from ....reference import Layout, Spec, Taps, apply_taps, build_taps, parse_layout
from ...cases.case import Case
from ...judge.derived import judge_by
from ...judge.finding import NUMERIC, Finding
from ...judge.fixed import same_values
from ...judge.policies import Policy
from ...judge.sample import Array, Flags, Floats, ResizeSample, as_integers, magnitudes
from ...judge.strips import Strip
from ...operators.protocol import Sample
from ...operators.registry import operator_of
from ...operators.resize import resize_sample

LEAST_EXHAUSTING_BYTES = 1 << 30
_ROUNDINGS = {"nearest": np.rint, "down": np.floor, "up": np.ceil, "toward-zero": np.trunc}


@dataclass(frozen=True)
class Claim:
    """The claim that `output` is what `profile` should make of `source`, within the ordinary bound.

    A model is given the claim that failed, and changes it with these methods until it describes the defect.
    """

    profile: Profile
    case: Case
    finding: Finding
    policy: Policy
    source: Array
    # None where the call gave no array to judge, as when its shape was wrong.
    output: Any
    tables: tuple[Taps, ...] | None = None
    slack: Array | None = None
    # A test that takes the place of the judge.
    test: Callable[[], bool] | None = None

    def holds(self) -> bool:
        """Judge the claim."""
        if self.test:
            return self.test()
        if not self.has_wrong_values:
            return False
        if self.slack is not None:
            return replace(self, output=self._moved_by(self.slack), slack=None).holds()
        if self.tables:
            finding = judge_by(self.policy, self._sample, self._arithmetic, self.case.content).finding
        else:
            sample = Sample(self.case, self.source, self.output)
            finding = operator_of(self.case).judge(self.profile, self.policy, sample).finding
        return finding is None

    @property
    def has_wrong_values(self) -> bool:
        """Whether the failure is one of values. No values, however right, explain any other kind."""
        return self.output is not None and self.finding.kind in (*NUMERIC, "non-finite")

    @property
    def spec(self) -> Spec:
        return self.profile.spec

    @property
    def layout(self) -> Layout:
        return parse_layout(self.case.layout)

    @property
    def _arithmetic(self) -> tuple[Arithmetic, ...]:
        return self.profile.arithmetic[self.case.result_dtype]

    @cached_property
    def _sample(self) -> ResizeSample:
        return resize_sample(self.profile, self.case, self.source, self.output)._replace(tables=self.tables)

    @cached_property
    def taps(self) -> list[Taps]:
        """The tap table of each spatial axis."""
        return self._sample.exact_taps()

    @cached_property
    def expected(self) -> Floats:
        """The exact result, neither rounded nor clamped."""
        return self.resized(self.source)

    def resized(self, values: Array) -> Floats:
        """Return the exact result for other values of the input's shape."""
        return Strip(self._sample._replace(source=values), self.taps).exact_output()

    def reach(self, margins: Sequence[int]) -> Flags:
        """Flag the outputs that have a NaN or infinity under their taps, or within so many pixels of them."""
        spec, tables = self._sample.spec, self.taps
        if spec.has_prefilter and not self.tables:  # its taps are those of the last step alone
            tables = [build_taps(spec, each) for each in self._sample.maps]
        windows = [
            Taps(t.source, t.first - margin, np.ones(np.add(t.weights.shape, (0, 2 * margin))), "clamp")
            for t, margin in zip(tables, margins, strict=True)
        ]
        return apply_taps((~np.isfinite(self.source)).view(np.uint8), self.layout.spatial, windows) > 0

    def but(self, **fields: Any) -> "Claim":
        """Return this claim with another `source` or `output`."""
        return replace(self, **fields)

    def with_case(self, **fields: Any) -> "Claim":
        return replace(self, case=structs.replace(self.case, **fields))

    def with_spec(self, **fields: Any) -> "Claim":
        return replace(self, profile=structs.replace(self.profile, spec=self.spec.changed(**fields)))

    def with_arithmetic(self, **fields: Any) -> "Claim":
        return self._allowed(tuple(structs.replace(each, **fields) for each in self._arithmetic))

    def computed_as(self, dtype: str) -> "Claim":
        """Allow the arithmetic that the profile declares for another dtype."""
        return self._allowed(self.profile.arithmetic[dtype])

    def _allowed(self, allowed: tuple[Arithmetic, ...]) -> "Claim":
        arithmetic = dict.fromkeys(self.profile.arithmetic, allowed)
        return replace(self, profile=structs.replace(self.profile, arithmetic=arithmetic))

    def with_tables(self, tables: Sequence[Taps]) -> "Claim":
        """Judge by these tap tables. They hold the library's own coordinates, so no drift is allowed."""
        exact = self.with_arithmetic(coordinates="exact", position_bits=None, step_bits=None)
        return replace(exact, tables=tuple(tables))

    def without_laws(self) -> "Claim":
        """Waive the laws that flat bytes stay flat, and that rounding shows no bias."""
        return self.with_case(content="")

    def ignoring(self, where: Flags) -> "Claim":
        """Let the flagged outputs be anything, and judge the rest."""
        if not where.any():
            return self
        return replace(self, output=np.where(where, self._stored(self.expected), self.output))

    def spreading(self, margins: Sequence[int]) -> "Claim":
        """Let every output within `reach(margins)` be NaN, as a zero weight on NaN or infinity makes it."""
        if np.isfinite(self.source).all():
            return self
        return self.ignoring(self.reach(margins) & np.isnan(self.output))

    def allowing(self, slack: Array) -> "Claim":
        """Let each output be off by `slack` more than its bound."""
        return replace(self, slack=slack if self.slack is None else self.slack + slack)

    def _moved_by(self, slack: Array) -> Array:
        """The output, with each value brought that much closer to the exact result."""
        # The moved value is rounded to the dtype, which must not take part of the move back.
        limits, output = self._sample.dtype_range, self.output.astype(np.float64)
        half_spacing = limits.eps / 2 * np.maximum(np.abs(output), limits.tiny)
        step = slack + half_spacing if limits.eps else np.ceil(slack)
        moved = np.clip(self.expected, output - step, output + step)
        return np.where((slack > 0) & np.isfinite(moved), self._stored(moved), self.output)

    def _stored(self, values: Floats) -> Array:
        dtype = self.output.dtype
        if dtype.kind == "f":
            return self._sample.rounded(values).astype(dtype)
        return as_integers(_ROUNDINGS[self._arithmetic[0].rounding](values), dtype)

    def resized_to(self, values: Floats) -> "Claim":
        """Claim that the axes on which `values` has the output's length are resized, with that result."""
        lengths = tuple(values.shape[axis] for axis in self.layout.spatial)
        rest = self.with_spec(filter_unchanged=False).with_case(source=lengths).without_laws()
        return replace(rest, source=values)

    def after_pass(self, position: int, store: Callable[[Floats], Array], error: float) -> "Claim":
        """Resize one spatial axis first, and `store` the result, as a library does between its passes.

        The library's own result may be `error` from the exact one. Where that changes what is stored,
        the difference is allowed.
        """
        exact = apply_taps(self.source, [self.layout.spatial[position]], [self.taps[position]])
        low, high = (store(exact + sign * error).astype(np.float64) for sign in (-1, 1))
        rest = self.resized_to((low + high) / 2)._with_whole_window(position)
        if np.array_equal(low, high):
            return rest
        doubt = np.where(low == high, 0, np.abs(high - low) / 2 + error)
        return rest.allowing(apply_taps(doubt, self.layout.spatial, [magnitudes(each) for each in rest.taps]))

    def _with_whole_window(self, position: int) -> "Claim":
        if not self.case.window:
            return self
        window = list(self.case.window)
        window[position], window[len(self.case.size) + position] = 0.0, 1.0
        return self.with_case(window=tuple(window))

    def overflowing_to_lowest(self) -> "Claim":
        """Take the lowest integer to stand for a result past the highest, as x86 converts it."""
        limits = np.iinfo(self.output.dtype)
        overflowed = (self.output == limits.min) & (self.expected > 0)
        return replace(self, output=np.where(overflowed, limits.max, self.output))

    def equal_to(self, values: Any, slack: Any = 0) -> "Claim":
        """Claim these very values, NaN included, or values within `slack` of them."""

        def matches() -> bool:
            close = np.abs(np.subtract(self.output, values, dtype=np.float64)) < slack
            return bool((same_values(self.output, values) | close).all())

        return replace(self, test=lambda: self.has_wrong_values and matches())

    def returning(self, shape_or_dtype: Sequence[Any] | str) -> "Claim":
        """Claim that a result of this shape, or of this dtype, came back or was inferred."""
        returned = shape_or_dtype if isinstance(shape_or_dtype, str) else f"shape {tuple(shape_or_dtype)}"
        return replace(self, test=lambda: self.finding.returned == returned)

    def exhausting_memory(self, needed_bytes: int) -> "Claim":
        """Claim that it ran out of memory as the defect needs so much. Less than a gibibyte is no excuse."""
        is_much = needed_bytes >= LEAST_EXHAUSTING_BYTES
        return replace(self, test=lambda: self.finding.kind == "memory" and is_much)

    def returning_size(self, size: Sequence[Any]) -> "Claim":
        """Claim a result with these spatial lengths, and the right batch and channels."""
        return self.returning(self.layout.shape(self.case.batch, self.case.channels, size))
