"""Checking a request and inferring its result, from shape and dtype alone."""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, cast

import numpy as np
from numpy.typing import DTypeLike

from .coordinates import AxisMap, Scale, axis_maps, crop_region, output_size, scales_per_axis
from .errors import InputError
from .layout import Layout, parse_layout
from .spec import Spec

Size = int | Sequence[int]
Dimension = int | str | None  # a length, a symbol, or unknown
Shape = tuple[Dimension, ...]
SymbolicSize = int | str | Sequence[Dimension]

DTYPES = ("uint8", "int8", "uint16", "int16", "int32", "int64", "float16", "float32", "float64")
MAX_AXIS_LENGTH = 2**24
MAX_RESULT_VALUES = 2**32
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
    """A supported dtype in this machine's byte order."""
    native = _NATIVE.get(np.dtype(dtype))
    if native is None:
        raise TypeError(f"dtype {np.dtype(dtype)} is not supported. Choices: {', '.join(DTYPES)}.")
    return native


def infer(
    x: Tensor | Sequence[Dimension] | None,
    size: SymbolicSize | None = None,
    *,
    dtype: DTypeLike | None = None,
    scale: Scale | None = None,
    spec: Spec = DEFAULT_SPEC,
    layout: str = "HWC",
    out_dtype: DTypeLike | None = None,
) -> Inferred:
    """The shape and dtype of a resize of `x`, which is a tensor, a shape, or None if its rank is unknown."""
    shape, source_dtype = described(x, dtype)
    result, _ = _result_shape(shape, size, scale, spec, layout)
    return Inferred(result, source_dtype if out_dtype is None else native_dtype(out_dtype))


def resolve(
    shape: Sequence[int],
    dtype: DTypeLike,
    size: Size | None,
    scale: Scale | None,
    spec: Spec,
    layout: str,
    out_dtype: DTypeLike | None,
) -> Geometry:
    """Check every argument of a resize and work out its geometry."""
    result_dtype = native_dtype(dtype)
    if out_dtype is not None:
        result_dtype = native_dtype(out_dtype)
    inferred, parsed = _result_shape(tuple(map(int, shape)), size, scale, spec, layout)
    result = concrete(inferred, size)
    source, target = [shape[axis] for axis in parsed.spatial], [result[axis] for axis in parsed.spatial]
    return Geometry(result, result_dtype, parsed, axis_maps(spec, source, target, scale))


def described(x: Any, dtype: DTypeLike | None) -> tuple[Shape | None, np.dtype[Any] | None]:
    """The shape and dtype of a tensor or a bare shape, where `dtype` overrides the tensor's."""
    shape = x
    if hasattr(x, "shape") and hasattr(x, "dtype"):
        shape, dtype = x.shape, x.dtype if dtype is None else dtype
    if shape is not None:
        if not isinstance(shape, tuple | list):
            raise TypeError(f"the input must be a tensor, a shape or None, not {x!r}.")
        shape = _dimensions("a shape", shape)
        if any(isinstance(length, int) and length < 0 for length in shape):
            raise InputError(f"shape {shape} has a negative length. An unknown one is None.")
    return shape, None if dtype is None else native_dtype(dtype)


def spatial_sizes(size: Any, layout: Layout) -> Shape:
    """One dimension for each spatial axis. A lone number or symbol stands for them all."""
    if isinstance(size, str) or not np.iterable(size):
        size = (size,) * len(layout.spatial)
    size = tuple(size)
    if len(size) != len(layout.spatial) or any(length is ... for length in size):
        raise InputError(f"layout {layout} needs a size of ({', '.join(layout.spatial_names)}), not {size}.")
    return _dimensions("size", size)


def concrete(shape: Shape, size: object) -> tuple[int, ...]:
    """The shape of an array that is about to be computed, which leaves no room for symbols."""
    if not all(isinstance(length, int) for length in shape):
        raise TypeError(f"size must be whole numbers, not {size!r}.")
    return cast("tuple[int, ...]", shape)


def usable_length(length: Dimension) -> bool:
    return not isinstance(length, int) or 0 < length <= MAX_AXIS_LENGTH


def check_value_count(shape: Shape) -> None:
    lengths = [length for length in shape if isinstance(length, int)]
    if len(lengths) == len(shape) and math.prod(lengths) > MAX_RESULT_VALUES:
        raise InputError(f"a result of shape {shape} is past the limit of {MAX_RESULT_VALUES:,} values.")


def _dimensions(what: str, values: Sequence[Any]) -> Shape:
    try:
        return tuple([v if v is None or isinstance(v, str) else operator.index(v) for v in values])
    except TypeError:
        raise TypeError(f"{what} must be whole numbers (or, to infer, symbols), not {values!r}.") from None


def _result_shape(
    shape: Shape | None, size: SymbolicSize | None, scale: Scale | None, spec: Spec, text: str
) -> tuple[Shape, Layout]:
    if not isinstance(spec, Spec):
        raise TypeError(f"spec must be a Spec, not {spec!r}.")
    result, layout = _laid_out(shape, text)
    if spec.premultiply_alpha and spec.kernel != "nearest" and layout.channel_axis is None:
        raise InputError(f"premultiply_alpha needs a channel axis, and layout {layout} has none.")
    if (size is None) == (scale is None):
        raise InputError("give either size or scale, and not both.")
    source = [result[axis] for axis in layout.spatial]
    target = spatial_sizes(size, layout) if scale is None else _scaled(spec, source, scale)
    for axis, name, n, m in zip(layout.spatial, layout.spatial_names, source, target, strict=True):
        if not (usable_length(n) and usable_length(m)):
            raise InputError(
                f"cannot resize axis {name} from {n} to {m}: lengths run from 1 to {MAX_AXIS_LENGTH:,}."
            )
        result[axis] = m
    check_value_count(tuple(result))
    crop_region(spec, len(source))
    return tuple(result), layout


def _laid_out(shape: Shape | None, text: str) -> tuple[list[Dimension], Layout]:
    """The layout, and the shape with whatever the layout says about it filled in."""
    layout = parse_layout(text)
    lengths: list[Dimension] = [None] * layout.rank if shape is None else list(shape)
    if len(lengths) == 2 and layout.name == "HWC":
        return lengths, parse_layout("HW")
    if len(lengths) != layout.rank:
        raise InputError(f"layout {layout} has {layout.rank} axes, but the array's shape is {shape}.")
    if len(layout.channel_axes) == 2:
        if isinstance(lengths[-1], int) and lengths[-1] != layout.block:
            raise InputError(
                f"layout {layout} needs a last axis of {layout.block}, but the shape is {shape}."
            )
        lengths[-1] = layout.block
    return lengths, layout


def _scaled(spec: Spec, source: Sequence[Dimension], scale: Scale) -> Shape:
    """A symbol survives only a factor of 1, since there is no name for any other multiple of it."""
    factors = scales_per_axis(scale, len(source))
    return tuple(
        output_size(spec, [n], factor)[0] if isinstance(n, int) else n if factor == 1 else None
        for n, factor in zip(source, factors, strict=True)
    )
