"""Naming the kernel, its antialiasing and any blur, from measured weights."""

from collections.abc import Sequence
from functools import cache
from itertools import product

from ....reference import Spec
from ... import specs
from .fitting import Fit, canonical
from .observations import ImpulseObservation
from .refining import refined

FINALISTS = 5
_BLURS = (0.25, 0.5, 1.0)
# Any kernel may follow a blur, but these are tried even where nothing suggests them.
_AFTER_A_BLUR = ("nearest", "linear", "cubic", "area", "bspline")
_BLUR_SHAPES: tuple[specs.Changes, ...] = ({}, {"blur_cutoff": 2, "blur_rounding": "floor"})


@cache
def all_kernels(tries: int | None = None) -> tuple[Spec, ...]:
    """List each kernel, with and without antialiasing."""
    pairs = product(specs.kernels(tries), (False, True))
    return tuple(dict.fromkeys(canonical(Spec(**kernel, antialias=antialias)) for kernel, antialias in pairs))


def likely_kernels(
    impulses: Sequence[ImpulseObservation], shrinks: bool, hints: Sequence[Spec] = ()
) -> list[Spec]:
    """Return the Specs whose weights come nearest, the best first. Their mappings and edges mean nothing.

    `hints` are the kernels of the other direction.
    """
    if all(each.copies for each in impulses):
        return [Spec(kernel="nearest")]
    fit = Fit(impulses)
    hinted = [each.changed(antialias=antialias) for each in hints for antialias in (False, True)]
    grid = [each for each in (*all_kernels(), *hinted) if shrinks or not each.antialias]
    finalists = fit.leaders(grid, FINALISTS)
    # These have numbers to fit, so they can win from behind.
    finalists += fit.leaders([each for each in grid if each.kernel in ("bc", "cubic", "gaussian")], 3)
    if shrinks:
        sharp = [*(each for each in all_kernels(1) if each.kernel in _AFTER_A_BLUR), *hinted]
        blurred = (
            each.changed(blur=blur, **shape) for each, blur, shape in product(sharp, _BLURS, _BLUR_SHAPES)
        )
        finalists += fit.leaders(blurred, FINALISTS)
    best = [fit.cheapest([each, *refined(fit, each)]) for each in dict.fromkeys(finalists)]
    return fit.leaders(best, FINALISTS)
