"""Per-value views of the derived policy, for small images: which are wrong, and what would do."""

from collections import deque
from collections.abc import Iterator
from functools import reduce
from itertools import product

import numpy as np

from ...backends.arithmetic import Arithmetic
from .alpha import channels_last
from .derived import (
    closest_copies,
    copies_values,
    gathered,
    largest_drift,
    strip_kind,
    tie_options,
    variants_for,
)
from .fixed import same_values
from .strips import Array, Flags, ResizeSample, Strip
from .tolerance.borders import both_ways, resolve_crop_border_ties
from .tolerance.bounds import expected_image, full_tally, growing_bounds
from .tolerance.ties import cell_taps


def wrong_flags(problem: ResizeSample, allowed: tuple[Arithmetic, ...]) -> Flags:
    """Under the variant that comes closest."""
    problem = resolve_crop_border_ties(problem, largest_drift(allowed))
    if copies_values(problem):
        return ~same_values(problem.output, closest_copies(problem, allowed))
    judged = channels_last(problem) if problem.spec.premultiply_alpha else problem
    strip, variants = strip_kind(judged)(judged, judged.exact_taps()), variants_for(judged, allowed)
    fits = np.empty((len(variants), *judged.output.shape), bool)
    wrong = [full_tally(strip, variant, each)[0].wrong for variant, each in zip(variants, fits, strict=True)]
    flags: Flags = ~fits[np.argmin(wrong)]
    return flags if judged is problem else problem.layout.pack(flags)


def envelope(problem: ResizeSample, allowed: tuple[Arithmetic, ...]) -> tuple[Array, Array]:
    """The lowest and highest output that any variant, with any choice of ties, could give.

    It is looser than the policy, which also wants one explanation for the whole image, and its laws kept.
    """
    intervals = (
        each for way in both_ways(problem, largest_drift(allowed)) for each in _intervals(way, allowed)
    )
    low, high = reduce(lambda a, b: (np.minimum(a[0], b[0]), np.maximum(a[1], b[1])), intervals)
    if copies_values(problem):
        return low, high
    dtype, held = problem.output.dtype, problem.dtype_range
    if held.eps:
        with np.errstate(over="ignore"):
            return problem.rounded(low), problem.rounded(high)  # rounding is monotonic, and comes last
    return _as_integers(np.ceil(low), dtype), _as_integers(np.floor(high), dtype)


def _as_integers(values: Array, dtype: np.dtype[np.generic]) -> Array:
    info = np.iinfo(dtype.name)
    inside = values.clip(info.min, np.nextafter(float(info.max) + 1, 0)).astype(dtype)
    return np.where(values >= info.max, np.array(info.max, dtype), inside)


def _intervals(problem: ResizeSample, allowed: tuple[Arithmetic, ...]) -> Iterator[tuple[Array, Array]]:
    spec, exact = problem.spec, problem.exact_taps()
    options = tie_options(problem, allowed) if spec.kernel in ("nearest", "box") else None
    choices = list(product(*([each.chosen(k) for k in range(len(each.start))] for each in options or ())))
    if copies_values(problem):
        images = (
            [gathered(problem, [start for start, _ in cells]) for cells in choices]
            if options
            else [closest_copies(problem, allowed)]
        )
        yield from zip(images, images, strict=True)
        return
    if spec.premultiply_alpha:
        held = problem.dtype_range  # colour's bound depends on the alpha that comes back
        yield np.full(problem.output.shape, held.low), np.full(problem.output.shape, held.high)
        return
    for cells in choices:
        strip = Strip(
            problem, [cell_taps(c, t, spec) for c, t in zip(cells, exact, strict=True)] if options else exact
        )
        for variant in variants_for(problem, allowed):
            bound = deque(growing_bounds(strip, variant), maxlen=1)[0][0] + variant.rounding
            yield expected_image(strip, variant) - bound, expected_image(strip, variant) + bound
