"""The faults of arithmetic that can be put into the reference, one step of it at a time."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np

from ....conformance.judge.sample import Array, Floats
from ....conformance.judge.tolerance.uncertainty import coordinates, quantised
from ....reference import AxisMap, Spec, Taps, build_taps
from ...probe.statements import Statement
from .model import Model, Patch, Values, rows_of

# The bits of mantissa of the narrow types. TensorFloat-32 has float16's, with the range of float32.
MANTISSAS = {"float16": 10, "bfloat16": 7, "float32": 23}
ROUNDINGS: dict[str, Values] = {"rounded": lambda values: np.floor(values + 0.5), "rounded down": np.floor}
WEIGHT_BITS, POSITION_BITS, STEP_BITS = range(1, 17), range(1, 13), (6, 8, 10, 11, 12, 14, 15, 16, 20)
COORDINATE_UNIT = 2**30


def _fault(label: str, topic: str, **facts: Any) -> Statement:
    return Statement(f"arithmetic:{label}", topic, facts)


def value_faults(patch: Patch, spec: Spec) -> Iterator[Model]:
    """Yield the models that load, hold or store values wrongly."""
    yield from _of_floats(patch) if patch.limits.eps else _of_integers(patch)
    yield Model(_fault("saturation", "clips-to-input"), clips=True)
    if spec.traits.equal_weights:
        yield Model(_fault("weight-bits", "narrow-share"), share=partial(_with_mantissa, 10, np.rint))
    yield from (model._replace(is_fitted=True) for model in _measured(patch))


def _of_integers(patch: Patch) -> Iterator[Model]:
    low, high = patch.limits.low, patch.limits.high

    def wrapped(values: Array, start: float = low) -> Array:
        return np.asarray((np.floor(values + 0.5) - start) % (high - low + 1) + start)

    yield Model(_fault("truncation", "rounds-down"), result=np.floor)
    yield Model(_fault("ceiling", "rounds-up"), result=np.ceil)
    if low:
        yield Model(_fault("truncation", "truncates"), result=np.trunc)
        yield Model(_fault("ceiling", "rounds-negatives-up"), result=lambda values: np.trunc(values + 0.5))
    yield Model(_fault("wraparound", "results-wrap"), result=wrapped)
    yield Model(_fault("wraparound", "intermediate-wraps"), between=wrapped)
    yield Model(_fault("wraparound", "both-wrap"), between=wrapped, result=wrapped)
    other_start = 0 if low else -(high + 1) / 2
    yield Model(
        _fault("signedness", "other-signedness", taken_as="unsigned" if low else "signed"),
        source=lambda values: wrapped(values.astype(np.float64), other_start),
        result=wrapped,
    )
    for end, limits in (("top", (-np.inf, high)), ("bottom", (low, np.inf))):
        yield Model(_fault("one-sided-clamp", "clamps-one-end", end=end), between=partial(_clamped, *limits))
    rounded_down = partial(_coarse, np.floor, 1, low, high)
    yield Model(_fault("truncation", "intermediate-rounds-down"), between=rounded_down)
    yield Model(_fault("truncation", "both-round-down"), between=rounded_down, result=np.floor)
    for bits in range(1, min(patch.sample.output.itemsize * 8 - 3, 9)):
        for name, rounding in ROUNDINGS.items():
            coarse = partial(_coarse, rounding, 2**bits, low, high)
            facts = {"step": 2**bits, "rounding": name}
            yield Model(_fault("narrow-intermediate", "coarse-intermediate", **facts), between=coarse)
            yield Model(_fault("narrow-type", "coarse-results", **facts), result=coarse)
    if patch.sample.output.itemsize > 1:
        yield from _narrow_types(patch.sample.output.itemsize * 8)


def _of_floats(patch: Patch) -> Iterator[Model]:
    bits = round(-np.log2(patch.limits.eps))
    yield Model(_fault("truncation", "truncates"), result=partial(_with_mantissa, bits, np.trunc))
    yield from _narrow_types(bits)
    yield Model(
        _fault("narrow-intermediate", "narrow-intermediate", dtype="uint8"),
        between=partial(_coarse, ROUNDINGS["rounded"], 1, 0, 255),
    )


def _narrow_types(own_bits: int) -> Iterator[Model]:
    for dtype, bits in MANTISSAS.items():
        if bits < own_bits:
            narrowed, facts = partial(_with_mantissa, bits, np.rint), {"dtype": dtype, "bits": bits}
            yield Model(_fault("narrow-type", "narrow-input", **facts), source=narrowed)
            yield Model(_fault("narrow-type", "narrow-results", **facts), result=narrowed)
            yield Model(_fault("narrow-type", "narrow-values", **facts), source=narrowed, result=narrowed)
            stored = _in_float16 if dtype == "float16" else narrowed  # its range is narrow too
            yield Model(_fault("narrow-intermediate", "narrow-intermediate", **facts), between=stored)


def _measured(patch: Patch) -> Iterator[Model]:
    """Yield the models whose numbers are read from this output. Others have to confirm them."""
    usable = np.isfinite(patch.got) & np.isfinite(patch.exact)
    got, exact = patch.got[usable], patch.exact[usable]
    if len(np.unique(got)) < 4:
        return
    least, most = float(got.min()), float(got.max())
    yield Model(_fault("saturation", "saturates-low", limit=least), result=partial(_clamped, least, np.inf))
    yield Model(_fault("saturation", "saturates-high", limit=most), result=partial(_clamped, -np.inf, most))
    inside = (got > patch.limits.low) & (got < patch.limits.high)
    got, exact = got[inside], exact[inside]
    if len(got) > 3:
        offset, gain = float(np.mean(got - exact)), float(got @ exact / (exact @ exact))
        yield Model(_fault("offset", "offset", offset=offset), result=lambda values: values + offset)
        yield Model(_fault("unnormalised", "gain", gain=gain), result=lambda values: values * gain)
        if gain > 0 and (
            passes := sum(n != m for n, m in zip(patch.case.source, patch.case.size, strict=True))
        ):
            total = gain ** (1 / passes)
            yield Model(_fault("unnormalised", "unnormalised", total=total), table=partial(_scaled, total))


def _in_float16(values: Array) -> Array:
    return values.astype(np.float16).astype(np.float64)


def _clamped(low: float, high: float, values: Array) -> Array:
    return values.clip(low, high)


def _coarse(rounding: Values, step: int, low: float, high: float, values: Array) -> Array:
    return (rounding(values / step + 1e-9) * step).clip(low, high)


def _with_mantissa(bits: int, rounding: Values, values: Array) -> Array:
    mantissa, exponent = np.frexp(values.astype(np.float64))
    return np.asarray(np.ldexp(rounding(mantissa * 2.0 ** (bits + 1)), exponent - bits - 1))


@cache
def table_faults() -> list[Model]:
    """List the models whose weights or coordinates are too coarse."""
    models = [
        Model(_fault("weight-bits", "float-weights", dtype=dtype), table=partial(_weights, dtype, False))
        for dtype in MANTISSAS
    ]
    for bits in WEIGHT_BITS:
        declared = ("weights", "fixed"), ("weight_bits", max(bits - 1, 1))
        rounded = _fault("weight-bits", "fixed-point-weights", bits=bits, rounding="rounded")
        cut = _fault("weight-bits", "fixed-point-weights", bits=bits, rounding="rounded down")
        tables = [(rounded, partial(_weights, bits, repaired)) for repaired in (False, True)]
        tables += [(cut, partial(_cut_weights, bits, each)) for each in (np.floor, np.trunc)]
        models += [Model(statement, table=table, declared=declared) for statement, table in tables]
    coarse = (("position", _positions, POSITION_BITS), ("step", _steps, STEP_BITS))
    for (name, rounding), (part, moved, choices) in product(ROUNDINGS.items(), coarse):
        for bits in choices:
            statement = _fault("coordinate-precision", f"coarse-{part}", bits=bits, rounding=name)
            table = partial(_at, partial(moved, rounding, 2.0**bits))
            models.append(Model(statement, table=table, declared=((f"{part}_bits", bits),)))
    models.append(Model(_fault("coordinate-precision", "float32-positions"), table=partial(_at, _in_float32)))
    return models


def _weights(store: int | str, repaired: bool, spec: Spec, axis_map: AxisMap, outputs: Array) -> Taps:
    return quantised(rows_of(spec, axis_map, outputs), store, repaired)


def _scaled(total: float, spec: Spec, axis_map: AxisMap, outputs: Array) -> Taps:
    taps = rows_of(spec, axis_map, outputs)
    return taps if axis_map.copied else Taps(taps.source, taps.first, taps.weights * total, taps.outside)


def _cut_weights(bits: int, cut: Values, spec: Spec, axis_map: AxisMap, outputs: Array) -> Taps:
    taps = rows_of(spec, axis_map, outputs)
    return Taps(taps.source, taps.first, cut(taps.weights * 2.0**bits) / 2.0**bits, taps.outside)


def _positions(rounding: Values, unit: float, axis_map: AxisMap) -> Floats:
    return rounding(coordinates(axis_map) * unit) / unit


def _steps(rounding: Values, unit: float, axis_map: AxisMap) -> Floats:
    """Walk with a step in fixed point. Centred coordinates begin with half of that step."""
    step, exact = axis_map.slope / axis_map.denominator, coordinates(axis_map)
    error = float(rounding(np.array(step * unit))) / unit - step
    return exact + error * (np.arange(axis_map.target) + (0.5 if axis_map.offset else 0))


def _in_float32(axis_map: AxisMap) -> Floats:
    step, half = np.float32(axis_map.slope / axis_map.denominator), np.float32(0.5 if axis_map.offset else 0)
    return np.asarray((np.arange(axis_map.target, dtype=np.float32) + half) * step - half, np.float64)


def _at(positions: Callable[[AxisMap], Floats], spec: Spec, axis_map: AxisMap, outputs: Array) -> Taps:
    """Build the table for coordinates that need not be evenly spaced, one output at a time."""
    if axis_map.copied:
        return rows_of(spec, axis_map, outputs)
    rows = [
        build_taps(spec, axis_map._replace(target=1, slope=0, offset=offset, denominator=COORDINATE_UNIT))
        for offset in np.rint(positions(axis_map)[outputs] * COORDINATE_UNIT).astype(np.int64).tolist()
    ]
    weights = np.zeros((len(rows), max(row.weights.shape[1] for row in rows)))
    for padded, row in zip(weights, rows, strict=True):
        padded[: row.weights.shape[1]] = row.weights[0]
    return Taps(axis_map.source, [row.first[0] for row in rows], weights, rows[0].outside)
