"""Calling a function on flat images and on bright lines, to read the weights that it really uses."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from ....conformance.judge.sample import Array, Flags, Floats, range_of
from ....reference import axis_maps, build_taps, parse_layout
from ...probe.prober import Prober
from ...probe.statements import Statement
from ..indices import axis_names
from .edits import Row
from .errors import Errors

# An axis is measured in at most so many parts, each with one call.
MOST_PARTS, MOST_PARTS_IF_LARGE = 48, 12
MOST_LISTED = 8
# Taps are too faint to be measured one by one if the tolerance is above this share of their mean weight.
FAINT = 0.2
# Grey and the bright line, as shares of the range. They leave room for a kernel to overshoot.
GREY, BRIGHT = 0.1875, 0.8125
FLAT_SHARES = (0, 0.25, 0.5, 0.75, 1)


class NoResult(Exception):
    """The budget is spent, or the function gave no output."""


class Response(NamedTuple):
    """Some outputs for one input: the function's, and the expected ones."""

    got: Floats
    expected: Floats
    # The outputs that stop at an end of their type's range, and so do not show the sum behind them.
    saturated: Flags


class Weights(NamedTuple):
    """Along one axis, each output's weight for each part of the source. The parts lie between the `cuts`."""

    axis: int
    cuts: list[int]
    got: Floats
    expected: Floats
    saturated: Flags


class Gauge:
    """Calls a function at the case of one wrong output, and reads the lines through its worst value."""

    def __init__(self, prober: Prober, errors: Errors) -> None:
        self._prober, self._errors, self.focus = prober, errors, errors.worst
        self.case = replace(errors.case, content="wide", picture=None, sequence="")
        self._dtype, self._names = errors.source.dtype, axis_names(errors.case)
        eps = range_of(self._dtype).eps
        self._white = 1.0 if eps else float(min(prober.profile.spec.full_scale(self._dtype), 2**24))
        self._grey, self._bright = self._level(GREY), self._level(BRIGHT)
        self._rounding = max(2 * eps, min(64 * eps, 2.0**-23) * max(self.case.source)) if eps else 1.1
        # In units of a weight. Two outputs are subtracted, and each has been rounded.
        self.tolerance = 1.4 * self._rounding / (self._bright - self._grey)
        self._on_grey: dict[int, Response] = {}

    def _level(self, share: float) -> float:
        return float(np.array(share * self._white + (self._dtype.kind != "f") / 2).astype(self._dtype))

    def _outputs(self, image: Array) -> Response:
        prober, layout = self._prober, parse_layout(self.case.layout)
        if not prober.budget.affords(self.case.values, 2):
            raise NoResult
        source = layout.pack(image)
        sample = prober.sample(self.case, source)
        expected = prober.expected(self.case, source) if sample else None
        if sample is None or expected is None:
            raise NoResult
        got, limits = layout.unpack(sample.output), range_of(sample.output.dtype)
        return Response(got, layout.unpack(expected), (got == limits.low) | (got == limits.high))

    def _call(self, image: Array) -> dict[int, Response]:
        """Return the line of outputs through the focus along each axis."""
        got, expected, saturated = self._outputs(image)
        lines = map(self._line, range(len(self.focus)))
        return {
            axis: Response(got[line].astype(np.float64), expected[line].astype(np.float64), saturated[line])
            for axis, line in enumerate(lines)
        }

    def avoid_saturation(self) -> bool:
        """Focus on a wrong value that a grey image leaves inside the range. Return whether there is one."""
        got, expected, saturated = self._outputs(self._filled(self._grey))
        usable = self._errors.wrong & ~saturated
        # A negative weight takes away from it, so it had better not be much darker than it should.
        roomy = usable & (got > expected / 2)
        if usable.any():
            self.focus = self._errors._replace(wrong=roomy if roomy.any() else usable).worst
        return bool(usable.any())

    def _line(self, axis: int) -> tuple[Any, ...]:
        """Index the outputs that lie in line with the focus along an axis."""
        return *self.focus[:axis], slice(None), *self.focus[axis + 1 :]

    def _filled(self, level: float) -> Array:
        return np.full(self._errors.source.shape, level, self._dtype)

    def _at_focus(self, image: Array) -> tuple[float, float]:
        got, expected, _ = self._call(image)[0]
        return float(got[self.focus[0]]), float(expected[self.focus[0]])

    def flat_fault(self, allows_gain: bool = True) -> Statement | None:
        """Test whether flat images go wrong. One gain for them all is allowed, since weights may cause it."""
        levels = [self._level(share) for share in FLAT_SHARES]
        got, expected = np.array([self._at_focus(self._filled(level)) for level in levels]).T
        gain = got[2] / expected[2] if expected[2] and allows_gain else 1.0
        top = max(self._white, got.max()) if gain > 0 else 0
        if np.allclose(got, (gain * expected).clip(0, top), 0, 1.5 * self._rounding):
            return None
        facts = {"case": self.case, "place": self.focus, "levels": levels, "results": got.tolist()}
        facts["expected"] = [] if np.allclose(expected, levels) else expected.tolist()
        return Statement("values:flat", "flat-results", facts)

    def weights(self, axis: int, within: dict[int, slice] | None = None) -> Weights:
        """Light each part of an axis in turn, and halve those that give the focus a stray weight."""
        self._on_grey = self._on_grey or self._call(self._filled(self._grey))
        responses: dict[tuple[int, int], Response] = {}
        cuts, output = self._first_cuts(axis), self.focus[axis]
        finest, most = int(np.median(np.diff(cuts)[1:-1])) if len(cuts) > 3 else 1, len(cuts) + MOST_PARTS
        while True:
            for part in pairwise(cuts):
                if part not in responses:
                    responses[part] = self._lit(axis, (within or {}) | {axis: slice(*part)})
            gaps = {
                part: abs(responses[part].got[output] - responses[part].expected[output])
                for part in pairwise(cuts)
                if part[1] - part[0] > finest
            }
            stray = [
                part
                for part, gap in gaps.items()
                if gap > self.tolerance and abs(responses[part].expected[output]) <= self.tolerance
            ]
            if not stray or len(cuts) >= most or not self._prober.budget.affords(self.case.values, 12):
                break
            cuts = sorted({*cuts, sum(max(stray, key=gaps.__getitem__)) // 2})
        parts = [responses[part] for part in pairwise(cuts)]
        return Weights(axis, cuts, *(np.stack(each, axis=1) for each in zip(*parts, strict=True)))

    def _first_cuts(self, axis: int) -> list[int]:
        """Cut a short axis into single lines, and a long one only about the taps of the focus."""
        case, length = self.case, self._errors.source.shape[axis]
        most = MOST_PARTS if self._prober.budget.affords(case.values, 8 * MOST_PARTS) else MOST_PARTS_IF_LARGE
        start, width = self.focus[axis], 1
        if 0 < axis <= len(case.size):
            spec = case.meaning(self._prober.profile.spec)
            taps = build_taps(spec, axis_maps(spec, case.source, case.size, case.scale)[axis - 1])
            start, width = int(taps.first[start]), min(taps.weights.shape[1], length)
        if width * self.tolerance > FAINT:  # the weight of a single line would be lost in rounding
            most = MOST_PARTS_IF_LARGE
        if length <= most:
            return list(range(length + 1))
        near = np.arange(start - 2, start + width + 3, -(-(width + 4) // most))
        return sorted({0, length, *near.clip(0, length).tolist()})

    def _lit(self, axis: int, where: dict[int, slice]) -> Response:
        image = self._filled(self._grey)
        image[tuple(where.get(each, slice(None)) for each in range(image.ndim))] = self._bright
        return self._above_grey(axis, image)

    def _above_grey(self, axis: int, image: Array) -> Response:
        lit, grey, rise = self._call(image)[axis], self._on_grey[axis], self._bright - self._grey
        return Response(
            (lit.got - grey.got) / rise, (lit.expected - grey.expected) / rise, lit.saturated | grey.saturated
        )

    def is_right_along(self, axis: int) -> bool:
        """Whether the focus is right on images that vary only along this axis."""
        length = self._errors.source.shape[axis]
        # Any two lines that are near each other differ in one of the first two.
        patterns = [(np.arange(length) // width % 2).astype(np.float64) for width in (1, 2)]
        for shares in (*patterns, *(_shares(length, seed).round() for seed in (0, 1))):
            got, expected = self._at_focus(self._striped(axis, range(length + 1), shares))
            if not abs(got - expected) <= self._rounding:
                return False
        return True

    def total(self) -> float:
        """Measure the sum of the focus's weights."""
        return float(self._lit(0, {}).got[self.focus[0]])

    def adds_up(self, weights: Weights) -> bool:
        """Whether the measured weights predict the line through the focus for other values of the parts."""
        taps = np.count_nonzero(np.abs(weights.got) + np.abs(weights.expected) > 1e-9, axis=1)
        for seed in (2, 4):
            shares = _shares(len(weights.cuts) - 1, seed)
            mixed = self._above_grey(weights.axis, self._striped(weights.axis, weights.cuts, shares))
            fits = np.abs(mixed.got - weights.got @ shares) <= self.tolerance * (2 + np.sqrt(taps))
            if not (fits | mixed.saturated | weights.saturated.any(axis=1)).all():
                return False
        return True

    def _striped(self, axis: int, cuts: Sequence[int], shares: Floats) -> Array:
        image = self._filled(self._grey)
        levels = np.repeat(self._grey + shares * (self._bright - self._grey), np.diff(cuts))
        np.moveaxis(image, axis, -1)[...] = levels if self._dtype.kind == "f" else np.rint(levels)
        return image

    def contrast_fault(self) -> Statement | None:
        """Test whether the error at the focus vanishes, and does not just shrink, with less contrast."""
        source = self._errors.source.astype(np.float64)
        error = abs(float(self._errors.got[self.focus]) - float(self._errors.expected[self.focus]))
        for divisor in (2, 4, 16):
            if not error / divisor > 3 * self._errors.tolerance:
                break
            calm = self._grey + (source - self._grey) / divisor
            calm = (calm if self._dtype.kind == "f" else np.rint(calm)).astype(self._dtype)
            got, expected = self._at_focus(calm)
            if abs(got - expected) <= max(self._rounding, self._errors.tolerance):
                facts = {"case": self.case, "place": self.focus, "error": error, "divisor": divisor}
                limits = {"low": float(calm.min()), "high": float(calm.max())}
                return Statement("values:not-linear", "needs-contrast", facts | limits)
        return None

    def wrong_rows(self, weights: Weights) -> Iterator[Row]:
        """Yield the rows of the wrong outputs on the focus's line, where they were measured line by line."""
        axis, is_wide = weights.axis, np.diff(weights.cuts) > 1
        wrong = self._errors.wrong[self._line(axis)] & ~weights.saturated.any(axis=1)
        for got, expected in zip(weights.got[wrong], weights.expected[wrong], strict=True):
            is_whole = not (np.abs(got[is_wide]) + np.abs(expected[is_wide]) > self.tolerance).any()
            if is_whole and np.abs(got - expected).max() > 2 * self.tolerance:
                yield Row(got, expected, self.tolerance)

    def is_saturated(self, weights: Weights) -> bool:
        """Whether the focus met an end of the range, so that its measured weights are not its true ones."""
        return bool(weights.saturated[self.focus[weights.axis]].any())

    def departure(self, weights: Weights) -> tuple[bool, float]:
        """Return whether the focus's weights differ by more than a common factor, and by how much."""
        got, expected = (each[self.focus[weights.axis]] for each in (weights.got, weights.expected))
        scaled = expected * got.sum() / (expected.sum() or 1)
        return bool(np.abs(got - scaled).max() > 1.5 * self.tolerance), float(np.abs(got - expected).max())

    def listed(self, weights: Weights) -> dict[str, Any]:
        """Return the facts of the focus's weights. Of many, neighbours that err alike are summed."""
        got, expected = (each[self.focus[weights.axis]] for each in (weights.got, weights.expected))
        parts = np.flatnonzero(np.maximum(np.abs(got), np.abs(expected)) > self.tolerance / 2)
        runs = np.split(parts, np.arange(1, len(parts)))
        if len(parts) > MOST_LISTED:
            signs = np.sign(got - expected) * (np.abs(got - expected) > self.tolerance)
            runs = np.split(parts, np.flatnonzero((np.diff(signs[parts]) != 0) | (np.diff(parts) > 1)) + 1)
            runs = sorted(
                sorted(runs, key=lambda run: -abs((got - expected)[run].sum()))[:MOST_LISTED], key=min
            )
        return {
            "case": self.case,
            "place": self.focus,
            "axis": self._names[weights.axis],
            "lines": [(weights.cuts[run[0]], weights.cuts[run[-1] + 1] - 1) for run in runs],
            "got": [float(got[run].sum()) for run in runs],
            "expected": [float(expected[run].sum()) for run in runs],
            "tolerance": self.tolerance,
        }


def _shares(count: int, seed: int) -> Floats:
    return np.random.default_rng(seed).integers(0, 33, count) / 32
