"""Finding the most exact arithmetic under which a Spec explains some samples."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ...backends.arithmetic import Arithmetic, careful
from ...conformance.judge.finding import Finding
from ...reference import Spec
from .. import specs
from ..probe import probes
from ..probe.numerics import numeric_fault
from ..probe.prober import Prober, Sample, finding_under
from .integer_model import IntegerModel

POSITION_BITS = range(12, 3, -1)


def departure_from(spec: Spec, allowed: tuple[Arithmetic, ...], sample: Sample) -> Finding | None:
    """Judge each value by its bound. The laws for flat and noisy inputs are for the gate's own inputs."""
    without_laws = sample._replace(case=replace(sample.case, content=""))
    return finding_under(without_laws, probes.spec_for(spec, sample.case), allowed)


def explains(spec: Spec, allowed: tuple[Arithmetic, ...], samples: Sequence[Sample]) -> bool:
    return not any(departure_from(spec, allowed, sample) for sample in samples)


def fitting_arithmetic(
    spec: Spec, model: IntegerModel | None, samples: Sequence[Sample], prober: Prober | None
) -> Arithmetic | None:
    """Return the first candidate that explains the samples. With a prober, coarse positions are tried too."""
    if not samples:
        return None
    candidates = list(_candidates(samples[0].case.dtype, model, spec))
    for arithmetic in candidates:
        if explains(spec, (arithmetic,), samples):
            return arithmetic
    if not prober or not _has_coarse_positions(prober, spec, samples):
        return None
    with_float32 = [each for each in candidates if each.coordinates == "float32"]
    coarse = (replace(each, position_bits=bits) for bits in POSITION_BITS for each in with_float32)
    return next((each for each in coarse if explains(spec, (each,), samples)), None)


def _candidates(dtype: str, model: IntegerModel | None, spec: Spec) -> Iterator[Arithmetic]:
    """Go from the most exact arithmetic down to the least that any library in use shows, but no further."""
    exact = model.arithmetic() if model else Arithmetic()
    yield exact
    weights = "float32" if exact.weights == "float64" else exact.weights
    single = replace(exact, weights=weights, sums="float32")
    yield single
    loose = replace(single, coordinates="float32")
    yield loose
    if dtype == "float16":
        yield replace(loose, weights="float16")
    if dtype.startswith("float"):
        return
    if specs.is_usual(spec):
        yield replace(loose, extra_error=0.4, bias=0.15)
        yield replace(careful(dtype), intermediate="either", rounding=exact.rounding)
    else:
        # Enough for the error of a fitted parameter. With more, it would soak up another kernel.
        yield replace(loose, extra_error=0.25)


def _has_coarse_positions(prober: Prober, spec: Spec, samples: Sequence[Sample]) -> bool:
    fitted = Prober(prober.executor, prober.backend, replace(prober.profile, spec=spec))
    failing = [sample for sample in samples if not fitted.passes(sample)] or list(samples)
    fault = numeric_fault(fitted, failing, [sample.case for sample in failing[:4]])
    return fault is not None and fault.label == "arithmetic:coordinate-precision"
