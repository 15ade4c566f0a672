"""Finding the most exact arithmetic under which a Spec explains some samples."""

from collections.abc import Iterable, Iterator, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ....backends import catalog
from ....backends.arithmetic import Arithmetic, careful
from ....conformance.judge.finding import Finding
from ....reference import Spec
from ... import specs
from ..identity import IntegerModel
from ..naming.numbers import has_odd_numbers
from ..naming.positions import FixedPoint
from ..naming.search import library_specs
from ..subject import Seen
from .judging import departure, filtered

# Errors of more levels than this, on noise without contrast, are not rounding.
MOST_ROUNDING = 2.5


class Clues(NamedTuple):
    """What has been measured of a function's arithmetic."""

    model: IntegerModel | None = None
    fixed_point: FixedPoint = FixedPoint()
    # Results of noise with so little contrast that wrong weights would not show.
    faint: Sequence[Seen] = ()
    # What undoing the tone adds to any error.
    added_error: float = 0.0


class Judged(NamedTuple):
    """An arithmetic, and the samples that depart from a Spec under it."""

    arithmetic: Arithmetic
    failures: list[tuple[Seen, Finding]]


def judged(spec: Spec, samples: Sequence[Seen], clues: Clues) -> Judged:
    """Return the first arithmetic under which fewest samples depart. They are listed until most have."""
    best = None
    for arithmetic in dict.fromkeys(_candidates(spec, samples[0], clues)):
        most = len(best.failures) if best else len(samples) // 2 + 1
        failures = list(_first(most, _failures(spec, arithmetic, samples, best)))
        if not best or len(failures) < most:
            best = Judged(arithmetic, failures)
        if not failures:
            break
    assert best
    return best


def _failures(
    spec: Spec, arithmetic: Arithmetic, samples: Sequence[Seen], earlier: Judged | None
) -> Iterator[tuple[Seen, Finding]]:
    failed = {id(seen) for seen, _ in earlier.failures} if earlier else set()
    for seen in sorted(samples, key=lambda each: id(each) not in failed):
        if finding := departure(spec, (arithmetic,), seen):
            yield seen, finding


def _first(count: int, failures: Iterable[tuple[Seen, Finding]]) -> Iterator[tuple[Seen, Finding]]:
    return (each for _, each in zip(range(count), failures, strict=False))


def _candidates(spec: Spec, seen: Seen, clues: Clues) -> Iterator[Arithmetic]:
    """Go from the most exact arithmetic down to what libraries show, or what has been measured."""
    dtype = seen.output.dtype.name
    plain = list(_of_floats(seen) if dtype.startswith("float") else _of_integers(spec, dtype, clues))
    step_bits, position_bits = clues.fixed_point
    coarse = [replace(each, step_bits=step_bits, position_bits=position_bits) for each in plain]
    if any(each.traits.equal_weights for each in spec.variants):
        # A slight error of position changes nothing here but near a tie, so it cannot hide a wrong kernel.
        coarse = [replace(each, step_bits=16, position_bits=bits) for bits in (None, 10) for each in plain]
    for each in [*plain, *_declared(spec, dtype), *coarse]:
        yield replace(each, extra_error=each.extra_error + clues.added_error) if clues.added_error else each


def _narrowed(exact: Arithmetic) -> Iterator[Arithmetic]:
    single = replace(
        exact, weights="float32" if exact.weights == "float64" else exact.weights, sums="float32"
    )
    yield from (exact, single, replace(single, coordinates="float32"))


def _of_floats(seen: Seen) -> Iterator[Arithmetic]:
    *exact, loose = _narrowed(Arithmetic())
    yield from (*exact, loose)
    if seen.output.dtype == np.float16:
        yield replace(loose, weights="float16")
    if seen.source.dtype.kind != "f":  # it may have been scaled and normalised, and that undone
        yield replace(loose, extra_error=1e-6 * float(np.iinfo(seen.source.dtype).max))


def _of_integers(spec: Spec, dtype: str, clues: Clues) -> Iterator[Arithmetic]:
    model, is_odd = clues.model, has_odd_numbers(spec)
    for exact in [model.arithmetic()] if model else [Arithmetic(), Arithmetic(rounding="down")]:
        *narrower, loose = _narrowed(exact)
        yield from (*narrower, loose)
        # A quarter is enough for the error of a fitted number. With more, that would soak up another kernel.
        yield replace(loose, extra_error=0.25) if is_odd else replace(loose, extra_error=0.4, bias=0.15)
        if is_odd and model and model.is_exact:
            continue
        two_passes = replace(careful(dtype, spec.bit_depth), intermediate="either", rounding=exact.rounding)
        yield two_passes
        if not is_odd and np.dtype(dtype).itemsize <= 2:
            # Video scalers keep more bits between their passes, and some clamp them only at the top.
            video = replace(
                two_passes, weights="fixed", weight_bits=14, error_diffusion=True, intermediate_bits=16
            )
            yield video
            yield replace(
                video, weight_bits=12, intermediate_bits=15, intermediate_clamp="top", extra_error=0.25
            )
        if not is_odd and (measured := _measured_rounding(spec, clues.faint)):
            yield replace(loose, rounding="nearest", extra_error=measured, bias=measured)
            yield replace(two_passes, rounding="nearest", extra_error=measured, bias=measured)


def _measured_rounding(spec: Spec, faint: Sequence[Seen]) -> float:
    """Return how far past one rounding the results of faint noise stray, if two roundings would not do."""
    if not spec.without_alpha().is_plain:
        return 0.0
    largest = [float(np.quantile(np.abs(seen.output - filtered(spec, seen)), 0.995)) for seen in faint]
    return ceil(4 * max(largest)) / 4 - 0.25 if largest and 1.05 < max(largest) <= MOST_ROUNDING else 0.0


def _declared(spec: Spec, dtype: str) -> Iterator[Arithmetic]:
    """Yield the arithmetic of the libraries that have this Spec, but perhaps for its edges."""
    for profile in catalog.library_profiles():
        own = library_specs()[profile.name]
        if own.kernel == spec.kernel and set(specs.changes(spec, own)) <= {"edge", "filter_unchanged"}:
            yield from profile.arithmetic.get(dtype, ())
