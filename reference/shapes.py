"""Checking a request and inferring its result, from shape and dtype alone."""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .coordinates import AxisMap, Scale, axis_maps, output_size
from .errors import InputError
from .layout import Layout, parse_layout
from .spec import Spec

Size = int | Sequence[int]

DTYPES = ("uint8", "int8", "uint16", "int16", "int32", "int64", "float16", "float32", "float64")
MAX_AXIS_LENGTH = 2**24
MAX_RESULT_VALUES = 2**32

_NATIVE = {form: dtype for dtype in map(np.dtype, DTYPES) for form in (dtype, dtype.newbyteorder())}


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
    if not isinstance(spec, Spec):
        raise TypeError(f"spec must be a Spec, not {spec!r}.")
    result_dtype = native_dtype(dtype)
    if out_dtype is not None:
        result_dtype = native_dtype(out_dtype)
    parsed = _layout_for(shape, layout)
    if spec.premultiply_alpha and spec.kernel != "nearest" and parsed.channel_axis is None:
        raise InputError(f"premultiply_alpha needs a channel axis, and layout {parsed} has none.")

    source = [shape[axis] for axis in parsed.spatial]
    if (size is None) == (scale is None):
        raise InputError("give either size or scale, and not both.")
    target = _sizes(size, parsed) if scale is None else output_size(spec, source, scale)
    result = list(shape)
    for axis, name, n, m in zip(parsed.spatial, parsed.spatial_names, source, target, strict=True):
        if not (0 < n <= MAX_AXIS_LENGTH and 0 < m <= MAX_AXIS_LENGTH):
            raise InputError(
                f"cannot resize axis {name} from {n} to {m}: lengths run from 1 to {MAX_AXIS_LENGTH:,}."
            )
        result[axis] = m
    if math.prod(result) > MAX_RESULT_VALUES:
        raise InputError(
            f"a result of shape {tuple(result)} is past the limit of {MAX_RESULT_VALUES:,} values."
        )
    return Geometry(tuple(result), result_dtype, parsed, axis_maps(spec, source, target, scale))


def _layout_for(shape: Sequence[int], text: str) -> Layout:
    layout = parse_layout(text)
    if len(shape) == 2 and layout.name == "HWC":
        return parse_layout("HW")
    if len(shape) != layout.rank:
        raise InputError(f"layout {layout} has {layout.rank} axes, but the array's shape is {tuple(shape)}.")
    if len(layout.channel_axes) == 2 and shape[-1] != layout.block:
        raise InputError(
            f"layout {layout} needs a last axis of {layout.block}, but the shape is {tuple(shape)}."
        )
    return layout


def _sizes(size: Any, layout: Layout) -> tuple[int, ...]:
    try:
        sizes = tuple(map(operator.index, size if np.iterable(size) else (size,)))
    except TypeError:
        raise TypeError(f"size must be whole numbers, not {size!r}.") from None
    if len(sizes) != len(layout.spatial):
        raise InputError(
            f"layout {layout} needs a size of ({', '.join(layout.spatial_names)}), not {size!r}."
        )
    return sizes
