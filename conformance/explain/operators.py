"""Why a gradient or a grid is wrong: the convention under which it would be right."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace as changed
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ...backends.operators import GRADIENT
from ...reference import InputError, Spec, parse_layout
from ..judge.strips import Array
from ..session import judge
from . import specs
from .conventions import statement
from .subject import Sample, Subject


class Reading(NamedTuple):
    """Another way to understand an output: under another Spec, or rearranged."""

    spec: Spec
    label: str = ""
    words: str = ""
    rearranged: Callable[[Sample], Sample] = lambda sample: sample


def convention_behind(subject: Subject, failing: Sequence[Sample], count: int) -> tuple[str, str] | None:
    """A label and words, if one change makes all the samples of `count` failures pass."""
    if not failing:
        return None
    is_gradient = failing[0].case.operator == GRADIENT
    own, scaled = subject.profile.spec, any(sample.case.scale for sample in failing)
    for reading in map(Reading, specs.neighbours(own, scaled)) if is_gradient else _grid_readings(own):
        if subject.has_time and all(_passes(subject, sample, reading) for sample in failing):
            label, words, outcome = statement(subject.profile, reading.spec, len(failing), count)
            return reading.label or label, f"{reading.words or words} {outcome}"
    return None


def _passes(subject: Subject, sample: Sample, reading: Reading) -> bool:
    profile = replace(subject.profile, spec=reading.spec)
    try:
        return not judge(profile, subject.check, *reading.rearranged(sample)).finding
    except InputError:
        return False


def _grid_readings(own: Spec) -> Iterator[Reading]:
    is_aligned = own.coords == "align_corners"
    other = changed(own, coords="half_pixel" if is_aligned else "align_corners")
    yield Reading(other, "grid:alignment", f"It computes the grid for align_corners={not is_aligned}.")
    words = "It lists each point's coordinates in the opposite order. x is due first."
    yield Reading(own, "grid:output-order", words, _with_output_reversed)
    words = "It multiplies theta by the axes in the opposite order. x is due first."
    yield Reading(own, "grid:input-order", words, _with_theta_reversed)
    words = "It takes the axes in the opposite order, in theta and in the result. x is due first."
    yield Reading(own, "grid:order", words, lambda each: _with_output_reversed(_with_theta_reversed(each)))


def _with_output_reversed(sample: Sample) -> Sample:
    return sample._replace(
        output=np.flip(sample.output, parse_layout(sample.case.layout).channel_axis).copy()
    )


def _with_theta_reversed(sample: Sample) -> Sample:
    theta: Array = sample.source
    return sample._replace(source=np.concatenate([theta[..., -2::-1], theta[..., -1:]], axis=-1))
