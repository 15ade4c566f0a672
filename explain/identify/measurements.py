"""What can be said of a function by measurement alone, where no Spec fits it."""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ...conformance.cases.case import AXIS_WORDS
from ...conformance.judge.sample import Floats
from ...reference import Spec
from .naming.kernels import likely_kernels
from .naming.mappings import name_of
from .naming.numbers import has_odd_numbers
from .subject import Subject, View
from .survey import Probe, Survey
from .tone import NOT_LINEAR, ToneFindings

# The kernel is drawn this far from its centre, in source pixels.
KERNEL_REACH = 5
REPEATS = 16
# A smaller weight is left out of a listing.
LEAST_WEIGHT = 0.004
# Weights that were measured along each axis alone give a separable result to within this share of the range.
SEPARABLE = 0.012


class AxisMeasurement(Struct, frozen=True, kw_only=True):
    """One axis at one size. Output i lies at step * i + offset, give or take `scatter`."""

    axis: str
    source: int
    size: int
    step: float
    offset: float
    scatter: float
    # The name of that mapping, if it has one.
    coords: str = ""
    # How many outputs at the start, and at the end, do not follow the source.
    blank: tuple[int, int] = (0, 0)
    # An output in the middle, and its weights from the pixel `first` on.
    output: int = 0
    first: int = 0
    weights: tuple[float, ...] = ()
    # A Spec whose kernel gives those weights. Its mapping and edges mean nothing.
    kernel: Spec | None = None


class Measurements(Struct, frozen=True, omit_defaults=True):
    """The shares are of the range of the values."""

    values: ToneFindings = ToneFindings()
    axes: tuple[AxisMeasurement, ...] = ()
    # How far a result is from resizing one axis after the other (RMS), if that is more than rounding.
    inseparability: float = 0.0
    # The largest difference between two results of one call.
    randomness: float = 0.0


def randomness(subject: Subject, view: View, repeats: int = REPEATS) -> float:
    """Repeat one call, and return how far its results differ, if that is more than the order of a sum."""
    if not (first := subject.calm_noise(view)):
        return 0.0
    for _ in range(repeats):
        again = subject.call(view, first.source)
        if again and again.output.shape != first.output.shape:
            return 1.0
        if again:
            gap = float(np.nan_to_num(np.abs(again.output.astype(np.float64) - first.output)).max())
            if gap > (1e-5 * subject.white if first.output.dtype.kind == "f" else 0):
                return gap / subject.white
    return 0.0


def measure(survey: Survey, values: ToneFindings) -> Measurements:
    """Report on one size that shrinks and one that grows."""
    if values.flats:  # it may mix the channels, so they cannot each carry a line
        views = [] if survey.chooses_sizes else [each.view for each in survey.ladder]
        survey = Survey(survey.subject.on_grey(), views)
    probes = [group[0] for shrinking in (True, False) if (group := survey.going(shrinking))] or survey.ladder[
        :1
    ]
    if not probes:
        return Measurements(values)
    if not values.mixing_exponent and (found := _nonlinearity(survey.subject, probes[0].view)) > NOT_LINEAR:
        values = replace(values, nonlinearity=max(found, values.nonlinearity))
    axes = tuple(each for probe in probes for each in _axes(survey, probe, is_linear=not values.nonlinearity))
    is_plain = not (values.nonlinearity or values.flats or any(any(each.blank) for each in axes))
    gaps = [_inseparability(survey, each) for each in probes] if is_plain else []
    return Measurements(values, axes, max((gap for gap in gaps if gap > SEPARABLE), default=0.0))


def _axes(survey: Survey, probe: Probe, is_linear: bool) -> Iterator[AxisMeasurement]:
    for line in reversed(probe.lines):
        ramp, weights = probe.ramps[line.axis], probe.weights(line.axis)
        following = np.flatnonzero(np.isfinite(ramp.positions))
        # Of the middle outputs, one that lies between two pixels shows most of the kernel.
        middle = following[max(len(following) // 2 - 2, 0) :][:5]
        output = int(middle[np.argmin(np.abs(ramp.line[middle] % 1 - 0.35))])
        row = weights[output] if weights is not None and is_linear else np.zeros(1)
        taps = np.flatnonzero(np.abs(row) > LEAST_WEIGHT)
        first, stop = (int(taps[0]), int(taps[-1]) + 1) if len(taps) else (0, 0)
        kernel = None
        if len(taps) and (impulses := survey.impulses(probe, line.axis)):
            best = likely_kernels([impulses], abs(line.step) > 1)[0]
            is_named = impulses.largest_error(best) <= 1.5 * impulses.floor and not has_odd_numbers(best)
            kernel = best if is_named else None
        yield AxisMeasurement(
            axis=AXIS_WORDS[survey.subject.axes[line.axis]],
            source=line.source,
            size=line.size,
            step=round(line.step, 5),
            offset=round(line.offset, 4),
            scatter=round(line.scatter, 4),
            coords=name_of(line),
            blank=(int(following[0]), len(ramp.positions) - 1 - int(following[-1])),
            output=output + probe.view.starts[line.axis],
            first=first,
            weights=tuple(np.round(row[first:stop], 3).tolist()),
            kernel=kernel,
        )


def _nonlinearity(subject: Subject, view: View) -> float:
    """Compare the result of two images' mean with the mean of their results, as a share of their contrast."""
    first, second = (_two_greys(subject, view) for _ in range(2))
    results = [subject.in_shares(view)(each) for each in (first, second, (first + second) / 2)]
    if results[0] is None or results[1] is None or results[2] is None:
        return 0.0
    return float(np.nan_to_num(np.abs((results[0] + results[1]) / 2 - results[2])).mean()) / 0.5


def _two_greys(subject: Subject, view: View) -> Floats:
    shares = 0.25 + 0.5 * subject.random.integers(2, size=subject.shape(view))
    if shares.shape[-1] in (2, 4):
        shares[..., -1] = 1
    return shares


def _inseparability(survey: Survey, probe: Probe) -> float:
    subject, weights = survey.subject, [probe.weights(axis) for axis in range(len(probe.view.size))]
    if len(weights) != 2 or weights[0] is None or weights[1] is None:
        return 0.0
    shares = _two_greys(subject, probe.view)
    if (output := subject.in_shares(probe.view)(shares)) is None:
        return 0.0
    separable = weights[0] @ (shares[..., 0] - 0.5) @ weights[1].T + 0.5
    middle = tuple(slice(m // 4, 3 * m // 4 + 1) for m in separable.shape)
    return float(np.std((output[..., 0] - separable)[middle]))


def kernel_points(survey: Survey) -> list[tuple[float, float]]:
    """Return the weights that were measured when enlarging, against distance in source pixels."""
    for probe in survey.going(shrinking=False)[:1]:
        axis = len(probe.view.size) - 1
        if impulses := survey.impulses(probe, axis):
            distances: Floats = probe.ramps[axis].line[impulses.rows, None] - np.arange(
                probe.view.source[axis]
            )
            near = np.abs(distances) <= KERNEL_REACH
            return sorted(
                zip(distances[near].round(4).tolist(), impulses.weights[near].round(6).tolist(), strict=True)
            )
    return []
