"""The sizes at which a function is measured, and the measurements at each, made when first needed."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from math import gcd, log

import numpy as np

from ...conformance.judge.sample import Floats
from ..probe.probes import Geometry
from .lines import Ramp, measure_ramp, measure_weights
from .naming.mappings import Line
from .naming.observations import ImpulseObservation, NoiseObservation
from .subject import Seen, Subject, View

# Both axes have about one ratio. The lengths are odd and coprime, so there are no ties between two pixels.
LADDER: tuple[Geometry, ...] = (
    ((83, 47), (61, 35), (5, 3)),
    ((83, 23), (69, 19), (11, 3)),
    ((57, 43), (37, 29), (7, 5)),
    ((47, 19), (77, 31), (7, 3)),
    ((91, 17), (59, 11), (17, 3)),
    ((109, 13), (77, 9), (25, 3)),
    ((331, 229), (307, 211), (3, 2)),
    ((19, 63), (15, 49), (3, 11)),
    ((31, 53), (17, 29), (3, 5)),
    ((47, 59), (29, 37), (5, 7)),
    ((13, 31), (23, 53), (3, 7)),
    ((11, 61), (7, 39), (3, 17)),
    ((229, 331), (211, 307), (2, 3)),
)
# No kernel reaches from the middle of these to a border.
ROOMY: tuple[Geometry, ...] = (((64, 81), (56, 71), (24, 31)), ((96, 55), (64, 37), (26, 15)))
# Of three axes, the first is too short for a ramp.
MEASURED_AXES = 2


class Probe:
    """A function at one size."""

    def __init__(self, subject: Subject, seen: Seen) -> None:
        self._subject, self.seen, self.view = subject, seen, seen.view
        self.observation = NoiseObservation(seen, subject.white - subject.black, subject.added_error)
        self._weights: dict[int, Floats | None] = {}

    @cached_property
    def ramps(self) -> dict[int, Ramp]:
        """Where the outputs that are seen lie, for each axis on which that can be measured."""
        function, shape = self._subject.in_shares(self.view), self._subject.shape(self.view)
        axes = range(len(self.view.size))[-MEASURED_AXES:]
        return {axis: ramp for axis in axes if (ramp := measure_ramp(function, shape, axis, "float64"))}

    def weights(self, axis: int) -> Floats | None:
        if axis not in self._weights and axis in self.ramps:
            function, shape = self._subject.in_shares(self.view), self._subject.shape(self.view)
            self._weights[axis] = measure_weights(function, shape, axis, self.ramps[axis], "float64")
        return self._weights.get(axis)

    @property
    def lines(self) -> list[Line]:
        """The ramps, counted from the first output of the whole result."""
        source, size, starts = self.view.source, self.view.size, self.view.starts
        return [
            Line(
                axis,
                source[axis],
                size[axis],
                ramp.step,
                ramp.offset - ramp.step * starts[axis],
                ramp.scatter,
            )
            for axis, ramp in self.ramps.items()
        ]


class Survey:
    """Makes the probes of one subject. Without `views`, it may be asked for any size."""

    def __init__(self, subject: Subject, views: Sequence[View] = ()) -> None:
        self.subject, self.chooses_sizes = subject, not views
        self.made: list[Probe] = []
        self.ladder = self.probes_at(views) if views else self.probes(LADDER)

    def probes_at(self, views: Iterable[View], channels: int | None = None) -> list[Probe]:
        found = [
            Probe(self.subject, seen) for view in views if (seen := self.subject.calm_noise(view, channels))
        ]
        self.made += found
        return found

    def probes(self, geometries: Iterable[Geometry], channels: int | None = None) -> list[Probe]:
        if not self.chooses_sizes:
            return []
        return self.probes_at((view for each in geometries for view in self.subject.views(each)), channels)

    @cached_property
    def shares(self) -> list[float]:
        """For each axis, about how much of the source the result covers."""
        largest = sorted(self.ladder, key=lambda each: min(each.view.source + each.view.size))[-2:]
        lines, found = [line for probe in largest for line in probe.lines], []
        for axis in range(len(self.subject.axes)):
            shares = [abs(line.step) * line.size / line.source for line in lines if line.axis == axis] or [
                1.0
            ]
            # A share that depends on the sizes is no window.
            is_window = max(shares) - min(shares) < 0.01 < min(shares) and abs(shares[0] - 1) > 0.02
            found.append(round(shares[0], 3) if is_window else 1.0)
        return found

    def ratios(self, probe: Probe) -> list[float]:
        """Return the source pixels for each output pixel, on each axis."""
        view = probe.view
        return [share * n / m for share, n, m in zip(self.shares, view.source, view.size, strict=True)]

    def ratio(self, probe: Probe) -> float:
        return float(np.exp(np.mean(np.log(self.ratios(probe)))))

    def impulses(self, probe: Probe, axis: int) -> ImpulseObservation | None:
        weights = probe.weights(axis)
        if weights is None or not 0 < probe.ramps[axis].step < probe.view.source[axis]:
            return None
        return ImpulseObservation(
            weights, probe.ramps[axis], self.ratios(probe)[axis], probe.observation.level
        )

    def going(self, shrinking: bool) -> list[Probe]:
        """Return the ladder's probes whose axes all shrink, or all grow. The most telling come first."""
        found = [p for p in self.ladder if all((each > 1) == shrinking for each in self.ratios(p))]
        ideal = 1.75 if shrinking else 0.3
        first = sorted(found, key=lambda each: abs(log(self.ratio(each) / ideal)))[:1]
        return [*first, *(each for each in found if each not in first)]

    def near(self, *ratios: float) -> list[Probe]:
        """Probe at about these ratios, for the width and for the other axes, at lengths that have no ties."""
        pairs = []
        for place, share in enumerate([*reversed(self.shares), 1.0, 1.0][:3]):
            ratio = ratios[min(place, len(ratios) - 1)] / share
            least = (41, 37, 3)[place] if ratio < 1 else (29, 23, 3)[place]
            options = [(2 * int(ratio * m / 2) + 1, m) for m in range(least, 3 * least + 4, 2)]
            pairs.append(
                min(
                    options, key=lambda each: (gcd(*each) > 1, max(abs(each[0] / each[1] / ratio - 1), 0.007))
                )
            )
        return self.probes([tuple(pairs)])

    def exactly(self, *ratios: Fraction, times: int = 12) -> list[Probe]:
        """Probe at just these ratios of the lengths, for the width and for the other axes."""
        pairs = []
        for place, least in enumerate((times + 4, times, 2)):
            ratio = ratios[min(place, len(ratios) - 1)]
            count = -(-least // min(ratio.numerator, ratio.denominator))
            pairs.append((count * ratio.numerator, count * ratio.denominator))
        return self.probes([tuple(pairs)])
