"""Measuring the kernel of a failing function on bright lines, for a report to draw over the expected one."""

from collections.abc import Callable
from itertools import product

import numpy as np
from msgspec.structs import replace

from ...conformance.cases.case import AXIS_WORDS, Case
from ...conformance.judge.sample import Array, Floats
from ...conformance.results.kernels import MeasuredKernel
from ...reference import InputError, axis_maps, parse_layout
from ..probe.prober import Example, Prober

# The bright lines lie this far apart, which no kernel spans.
SPACING = 41
# An enlargement and a reduction. At each, the outputs lie at some eight distances to a pixel.
LENGTHS = ((SPACING, 325), (10 * SPACING, 153))
OTHER_LENGTHS = (5, 7)
# As shares of the range. They leave room for a kernel to overshoot.
GREY, BRIGHT = 0.1875, 0.8125
# Less than this could be the rounding of bytes, and would not show in a drawing.
LEAST_DEPARTURE = 0.015


def kernel_of(prober: Prober, case: Case, is_same_fault: Callable[[Example], bool]) -> MeasuredKernel | None:
    """Measure calls like the failing case. Return the first that shows this fault in its weights, if any."""
    spec, rank = prober.profile.spec, len(case.size)
    if not case.is_plain or not spec.is_plain or (prober.check.peer and not prober.profile.like):
        return None
    for lengths, axis in product(LENGTHS, reversed(range(rank))):
        source, size = zip(*(lengths if each == axis else OTHER_LENGTHS for each in range(rank)), strict=True)
        probe = replace(
            case, source=source, size=size, scale=None, window=None, content="wide", picture=None, sequence=""
        )
        if not prober.takes(probe) or not prober.budget.affords(probe.values, 4):
            continue
        try:
            example = prober.example(probe, _bright_lines(prober, probe, axis))
            kernel = _measured(prober, example, axis) if example else None
        except InputError:  # the Spec cannot describe these lengths
            continue
        if example and kernel and is_same_fault(example):
            return kernel
    return None


def _bright_lines(prober: Prober, case: Case, axis: int) -> Array:
    dtype = np.dtype(case.dtype)
    white = 1.0 if dtype.kind == "f" else min(prober.profile.spec.full_scale(dtype), 2**24)
    image = np.full((case.batch, *case.source, case.channels), GREY * white).astype(dtype)
    np.moveaxis(image, axis + 1, 0)[SPACING // 2 :: SPACING] = BRIGHT * white
    return parse_layout(case.layout).pack(image)


def _measured(prober: Prober, example: Example, axis: int) -> MeasuredKernel | None:
    """Read the weights from an output, unless they are the expected ones."""
    case, layout = example.case, parse_layout(example.case.layout)
    if example.output is None or (right := prober.expected(case, example.source)) is None:
        return None

    def weights(output: Array) -> Floats:
        middle = tuple(slice(None) if each == axis else length // 2 for each, length in enumerate(case.size))
        line = layout.unpack(output)[(0, *middle, 0)].astype(np.float64)
        rise: Floats = line - np.median(line)  # most outputs are far from any line
        return rise / (float(example.source.max()) - float(example.source.min()))

    expected, measured = weights(right), weights(example.output)
    if not np.isfinite(measured).all() or np.abs(measured - expected).max() < LEAST_DEPARTURE:
        return None
    mapping = axis_maps(prober.profile.spec, case.source, case.size)[axis]
    places = (mapping.slope * np.arange(case.size[axis]) + mapping.offset) / mapping.denominator
    distances = places % SPACING - SPACING // 2
    reach = np.abs(distances[np.maximum(np.abs(expected), np.abs(measured)) > LEAST_DEPARTURE / 2]).max()
    shown = [index for index in np.argsort(distances) if abs(distances[index]) <= reach + 1]
    columns = [each[shown].round(4).tolist() for each in (distances, expected, measured)]
    return MeasuredKernel(
        AXIS_WORDS[layout.spatial_names[axis]],
        (case.source[axis], case.size[axis]),
        columns[0],
        columns[1],
        columns[2],
        prober.check.peer.label if prober.check.peer else prober.profile.like or "",
    )
