"""Finding what it is in an image that brings on a fault which noise does not show."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from ....conformance.judge.sample import Array
from ....reference import parse_layout
from ...probe.prober import Prober
from ...probe.statements import Statement
from ..choosing import LARGEST_PROBE, plainness
from ..indices import axis_names
from .errors import Errors

# An error must be so many tolerances, or else noise may pass by luck.
LEAST_CLARITY = 4
# So many images of noise must pass, and must fail once they are given what was found.
NOISES = 3
OF_CONTENT = "values:content"

Box = tuple[slice, ...]


def needed_content(prober: Prober, errors: Errors) -> Statement | None:
    """Turn as much of a failing input to noise as leaves it failing, and say what is special in the rest."""
    if not plainness(errors.case) or errors.clarity < LEAST_CLARITY or not errors.case.is_plain:
        return None
    case, layout = replace(errors.case, content="wide", picture=None), parse_layout(errors.case.layout)
    noise = layout.unpack(prober.input_for(replace(case, content="noise")))
    random = np.random.default_rng(0)
    noises = [random.permuted(noise) for _ in range(NOISES)]

    def fails(image: Array) -> bool | None:
        result = prober.attempt(case, layout.pack(image)) if prober.budget.affords(case.values, 2) else None
        return result and result.output is not None

    if any(fails(each) is not False for each in noises[: 1 if case.values > LARGEST_PROBE else None]):
        return None
    box: Box = tuple(slice(0, length) for length in noise.shape)
    for axis in reversed(range(noise.ndim)):
        while smaller := next(
            (each for each in _narrower(box, axis) if fails(_pasted(noises[0], each, errors.source[each]))),
            None,
        ):
            box = smaller
    names, values = axis_names(case), errors.source[box]
    lines = {
        name: list(range(part.start, part.stop))
        for name, part, length in zip(names, box, noise.shape, strict=True)
        if part.stop - part.start < length
    }
    facts = {"case": errors.case, "lines": lines}
    for axis in (axis for axis in range(values.ndim) if values.shape[axis] > 1):
        if (values == values.take([0], axis)).all() and all(
            fails(_pasted(each, box, each[box].take([0], axis))) for each in noises
        ):
            return Statement(OF_CONTENT, "needs-equal-values", facts | {"axis": names[axis]})
    if (values == values.flat[0]).all() and all(fails(_pasted(each, box, values)) for each in noises):
        return Statement(OF_CONTENT, "needs-one-value", facts | {"value": float(values.flat[0])})
    return Statement("values:not-linear", "needs-content", {"case": errors.case})


def _narrower(box: Box, axis: int) -> Iterator[Box]:
    """Yield the box with ever less cut from either end of an axis."""
    start, stop = box[axis].start, box[axis].stop
    cut = (stop - start) // 2
    while cut:
        for part in (slice(start, stop - cut), slice(start + cut, stop)):
            yield *box[:axis], part, *box[axis + 1 :]
        cut //= 2


def _pasted(image: Array, box: Box, values: Array) -> Array:
    result = image.copy()
    result[box] = values
    return result
