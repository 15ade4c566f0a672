"""Checking a request and inferring its result, from shape and dtype alone."""

import reprlib
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike

from .checks import concrete, dimensions, result_shape
from .coordinates import AxisMap, Scale, axis_maps
from .errors import InputError
from .layout import Layout
from .spec import Spec

Size = int | Sequence[int]
Dimension = int | str | None  # a length, a symbol, or unknown
Shape = tuple[Dimension, ...]
SymbolicSize = int | str | Sequence[Dimension]

DTYPES = ("uint8", "int8", "uint16", "int16", "int32", "int64", "float16", "float32", "float64")
DEFAULT_SPEC = Spec()

_NATIVE = {form: dtype for dtype in map(np.dtype, DTYPES) for form in (dtype, dtype.newbyteorder())}


class Tensor(Protocol):
    @property
    def shape(self) -> Sequence[Dimension] | None: ...
    @property
    def dtype(self) -> Any: ...


class Inferred(NamedTuple):
    """What is known of a result before there is any data. None stands for unknown."""

    shape: Shape
    dtype: np.dtype[Any] | None


class Geometry(NamedTuple):
    """A valid request: the result's shape and dtype, and the mapping of each of the layout's spatial axes."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    layout: Layout
    maps: tuple[AxisMap, ...]


def native_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """Return a supported dtype in this machine's byte order. Another library's dtype counts by its name."""
    try:
        given = np.dtype(dtype)
    except TypeError:
        name = _name_of(dtype)
        given = np.dtype(name) if name in DTYPES else name  # type: ignore[assignment]
    if (native := _NATIVE.get(given)) is None:
        raise TypeError(f"dtype {given} is not supported. Choices: {', '.join(DTYPES)}.")
    return native


def _value_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """Return a `native_dtype`, or that of a mask."""
    try:
        return native_dtype(dtype)
    except TypeError:
        if dtype in (bool, np.bool_, "?") or _name_of(dtype) == "bool":
            return np.dtype(bool)
        raise


def _name_of(dtype: object) -> str:
    return str(getattr(dtype, "name", dtype)).rpartition(".")[2].lower()


def infer(
    x: Tensor | Sequence[Dimension] | None,
    size: SymbolicSize | None = None,
    *,
    dtype: DTypeLike | None = None,
    scale: Scale | None = None,
    spec: Spec = DEFAULT_SPEC,
    layout: str | None = None,
    out_dtype: DTypeLike | None = None,
) -> Inferred:
    """Infer the shape and dtype of a resize of `x`: a tensor, a shape, or None if its rank is unknown."""
    shape, source_dtype = described(x, dtype)
    result, _ = result_shape(shape, size, scale, spec, layout)
    return Inferred(result, source_dtype if out_dtype is None else _value_dtype(out_dtype))


def resolve(
    shape: Sequence[int],
    dtype: DTypeLike,
    size: Size | None,
    scale: Scale | None,
    spec: Spec,
    layout: str | None,
    out_dtype: DTypeLike | None,
) -> Geometry:
    """Check every argument of a resize and work out its geometry."""
    result_dtype = _value_dtype(dtype)
    if out_dtype is not None:
        result_dtype = _value_dtype(out_dtype)
    inferred, parsed = result_shape(dimensions("a shape", shape), size, scale, spec, layout)
    result = concrete(inferred, size)
    source, target = [shape[axis] for axis in parsed.spatial], [result[axis] for axis in parsed.spatial]
    return Geometry(result, result_dtype, parsed, axis_maps(spec, source, target, scale))


def described(x: Any, dtype: DTypeLike | None) -> tuple[Shape | None, np.dtype[Any] | None]:
    """Return the shape and dtype of a tensor or a bare shape, where `dtype` overrides the tensor's."""
    if hasattr(x, "__array_interface__"):
        x = np.asarray(x)
    shape = x
    if hasattr(x, "shape") and hasattr(x, "dtype"):
        shape = None if x.shape is None else tuple(x.shape)
        dtype = x.dtype if dtype is None else dtype
    if shape is not None:
        if not isinstance(shape, tuple | list):
            raise TypeError(f"the input must be a tensor, a shape or None, not {reprlib.repr(x)}.")
        shape = dimensions("a shape", shape)
        if any(isinstance(length, int) and length < 0 for length in shape):
            raise InputError(f"shape {shape} has a negative length. An unknown one is None.")
    return shape, None if dtype is None else _value_dtype(dtype)
