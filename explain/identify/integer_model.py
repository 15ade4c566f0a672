"""Recovering an integer resize's rounding, weight precision and pass order, by simulating each candidate."""

from collections.abc import Callable, Sequence
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from ...backends.arithmetic import Arithmetic
from ...conformance.cases.case import AXIS_WORDS
from ...conformance.judge.strips import Floats, ResizeSample, Strip
from ...conformance.judge.tolerance.uncertainty import quantised
from ...reference import Spec, axis_maps, build_taps, parse_layout
from ..probe.prober import Sample

# So that float64's own error does not decide a tie.
TIE = 1e-7
_ROUNDINGS: dict[str, Callable[[Floats], Floats]] = {
    "half-up": lambda values: np.floor(values + (0.5 + TIE)),
    "half-even": lambda values: np.rint(np.round(values, 6)),
    "half-down": lambda values: np.ceil(values - (0.5 + TIE)),
    "half-away": lambda values: np.trunc(values + np.copysign(0.5 + TIE, values)),
    "down": lambda values: np.floor(values + TIE),
    "up": lambda values: np.ceil(values - TIE),
    "toward-zero": lambda values: np.trunc(values + np.copysign(TIE, values)),
}
_WEIGHTS: tuple[int | str, ...] = (*range(4, 17), "int16", 20, 22)


class IntegerModel(NamedTuple):
    """`weights` is fractional bits, "int16" for scaled to the largest, or None for too fine to see."""

    rounding: str
    weights: int | str | None
    first_passes: tuple[str, ...]
    reproduced: float

    def arithmetic(self) -> Arithmetic:
        fields: dict[str, Any] = {
            "rounding": "nearest" if self.rounding.startswith("half") else self.rounding
        }
        if self.weights:
            fields |= (
                {"weights": "int16"}
                if self.weights == "int16"
                else {"weights": "fixed", "weight_bits": self.weights}
            )
        if self.first_passes:
            is_fixed = self.first_passes in (("width",), ("height",))
            fields["intermediate"] = f"{self.first_passes[0]}-first" if is_fixed else "either"
        return Arithmetic(**fields)

    def words(self) -> str:
        named: dict[object, str] = {None: "too fine to measure", "int16": "int16, scaled to the largest"}
        weights = named.get(self.weights, f"of {self.weights} fractional bits")
        between = "no clamp between passes"
        if self.first_passes:
            between = f"rounded and clamped between passes, {' or '.join(self.first_passes)} first"
        return (
            f"rounding {self.rounding}; weights {weights}; {between}. "
            f"That model gives {self.reproduced:.1%} of the values exactly."
        )


class _Simulator:
    def __init__(self, sample: Sample, spec: Spec) -> None:
        case, layout = sample.case, parse_layout(sample.case.layout)
        maps = axis_maps(spec, case.source, case.size)
        self.strip = Strip(
            ResizeSample(sample.source, sample.output, spec, layout, maps),
            [build_taps(spec, m) for m in maps],
        )
        self.orders = list(permutations(range(len(maps)))) if len(maps) > 1 else []
        self.names = [AXIS_WORDS[name] for name in layout.spatial_names]

    def misses(self, rounding: str, weights: int | str | None, order: tuple[int, ...]) -> int:
        strip, rounded = self.strip, _ROUNDINGS[rounding]
        result = rounded(strip.resized([quantised(taps, weights) for taps in strip.taps], order, rounded))
        return int(
            np.count_nonzero(result.clip(strip.dtype_range.low, strip.dtype_range.high) != strip.output)
        )


def integer_model(samples: Sequence[Sample], spec: Spec) -> IntegerModel:
    simulators = [_Simulator(sample, spec) for sample in samples]

    def misses(rounding: str, weights: int | str | None, between: bool) -> int:
        return sum(
            min(
                each.misses(rounding, weights, order)
                for order in (each.orders if between and each.orders else [()])
            )
            for each in simulators
        )

    def best_rounding(weights: int | str | None) -> tuple[str, bool]:
        choices = [(rounding, between) for between in (False, True) for rounding in _ROUNDINGS]
        return min(choices, key=lambda choice: misses(choice[0], weights, choice[1]))

    rounding, between = best_rounding(None)
    plain = misses(rounding, None, between)
    scores = {weights: misses(rounding, weights, between) for weights in _WEIGHTS}
    weights: int | str | None = min(scores, key=scores.__getitem__)
    if min(scores.values()) > min(0.8 * plain, plain - 8):  # no more than chance would gain
        weights = None
    else:
        rounding, between = best_rounding(weights)
    firsts = set()
    for each in simulators if between else ():
        counts = sorted(
            (each.misses(rounding, weights, order), each.names[order[0]]) for order in each.orders
        )
        others = [count for count, name in counts if name != counts[0][1]]
        if others and others[0] > 2 * counts[0][0] + 8:
            firsts.add(counts[0][1])
    total = sum(sample.output.size for sample in samples)
    first_passes = tuple(sorted(firsts or (simulators[0].names if between else ()), reverse=True))
    return IntegerModel(rounding, weights, first_passes, 1 - misses(rounding, weights, between) / total)
