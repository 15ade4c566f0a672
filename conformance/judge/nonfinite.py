"""How far a NaN or an infinity in the input may spread."""

from dataclasses import replace

import numpy as np

from ...reference import AxisMap, Spec, Taps, kernel_radius
from .finding import Finding
from .strips import Array, Flags, Floats, ResizeSample, Strip
from .tolerance.uncertainty import Drift, coordinates

# A smaller weight may be zero in the backend's arithmetic.
LEAST_TELLING_WEIGHT = 2.0**-10


def holds_nonfinite(problem: ResizeSample) -> bool:
    are_floats = problem.source.dtype.kind == problem.output.dtype.kind == "f"
    return are_floats and not problem.spec.premultiply_alpha and not np.isfinite(problem.source).all()


def confine(problem: ResizeSample, drift: Drift, strict: bool) -> ResizeSample | Finding:
    """How the rule was broken, or else the same problem with every such value put out of the way.

    The rule is that they reach no further than the kernel's window. If `strict`, they reach exactly the
    outputs that give them a weight.
    """
    spec, output, is_bad = problem.spec, problem.output, ~np.isfinite(problem.source)
    exact = problem.exact_taps()
    marks = problem._replace(source=is_bad.astype(np.uint8), spec=replace(spec, extrapolation_value=0))

    def carried(taps: list[Taps]) -> Floats:
        return Strip(marks, taps).resized(taps)

    weight = carried([Taps(t.source, t.first, np.abs(t.weights), t.outside) for t in exact])
    windows = [_window(spec, each, taps, drift) for each, taps in zip(problem.maps, exact, strict=True)]
    reached, is_spoilt = (weight if strict else weight + carried(windows)) > 0, ~np.isfinite(output)
    if (stray := is_spoilt & ~reached).any():
        why = "gives any NaN or infinity a weight" if strict else "reaches any NaN or infinity"
        return _finding(output, stray, f"though no tap {why}")
    if strict and (lost := ~is_spoilt & (weight > LEAST_TELLING_WEIGHT)).any():
        return _finding(output, lost, "though a NaN or infinity has weight there")
    finite = problem._replace(source=np.where(is_bad, 0, problem.source))
    due = problem.rounded(Strip(finite, exact).resized(exact))
    return finite._replace(output=np.where(is_spoilt | (weight > 0), due, output))


def _window(spec: Spec, axis_map: AxisMap, exact: Taps, drift: Drift) -> Taps:
    """Ones on each pixel within the kernel's radius of the coordinate, or of that clamped to the axis."""
    cell = max(axis_map.ratio_numerator / axis_map.ratio_denominator, 1.0)
    if spec.kernel in ("area", "pool"):
        radius = cell / 2 + 0.5
    else:
        radius = kernel_radius(spec) * (cell if spec.antialias else 1.0)
    centres = coordinates(axis_map)
    clamped, reach = (
        centres.clip(0, axis_map.source - 1),
        radius + drift.on(spec, axis_map).at(centres) + 1e-9,
    )
    first = np.ceil(np.minimum(centres, clamped) - reach).astype(np.int64)
    counts = np.floor(np.maximum(centres, clamped) + reach).astype(np.int64) - first + 1
    return Taps(exact.source, first, np.arange(counts.max()) < counts[:, None], exact.outside)


def _finding(output: Array, flags: Flags, why: str) -> Finding:
    index, wrong = np.argwhere(flags)[0].tolist(), int(np.count_nonzero(flags))
    message = f"at {index}: got {output[tuple(index)]:.6g}, {why} ({wrong:,} of {output.size:,} values wrong)"
    return Finding("non-finite", message, wrong)
