"""Resizing an array as a Spec says."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .coordinates import Scale
from .plain import apply_taps
from .shapes import Size, resolve
from .spec import Spec
from .tables import build_taps, nearest_indices


def resize(
    x: ArrayLike,
    size: Size | None = None,
    *,
    scale: Scale | None = None,
    spec: Spec,
    layout: str = "HWC",
    out_dtype: DTypeLike | None = None,
    threads: int = 1,
) -> NDArray[Any]:
    """Resize `x`, rounding to nearest and saturating if the result is of integers."""
    y = np.asarray(x)
    shape, dtype, parsed, maps = resolve(y.shape, y.dtype, size, scale, spec, layout, out_dtype)
    if spec.kernel == "nearest" or (all(m.copied for m in maps) and not spec.premultiply_alpha):
        for axis, axis_map in zip(parsed.spatial, maps, strict=True):
            y = y.take(nearest_indices(spec, axis_map), axis)
    elif spec.premultiply_alpha:
        y = parsed.unpack(y).astype(np.float64)
        y[..., :-1] *= y[..., -1:]
        y = apply_taps(y, range(1, y.ndim - 1), [build_taps(spec, m) for m in maps], threads)
        y[..., :-1] = np.divide(y, y[..., -1:], out=np.zeros_like(y), where=~(y[..., -1:] <= 0))[..., :-1]
        y = parsed.pack(y)
    else:
        y = apply_taps(y, parsed.spatial, [build_taps(spec, m) for m in maps], threads)
    y = _convert(y, dtype).reshape(shape)
    if spec.coords == "tf_crop_and_resize":
        fill = _convert(np.array([spec.extrapolation_value]), dtype)[0]
        for axis, axis_map in zip(parsed.spatial, maps, strict=True):
            y.swapaxes(0, axis)[: axis_map.inside.start] = fill
            y.swapaxes(0, axis)[axis_map.inside.stop :] = fill
    return y


def oracle(
    x: ArrayLike,
    size: Size | None = None,
    *,
    scale: Scale | None = None,
    spec: Spec,
    layout: str = "HWC",
    threads: int = 1,
) -> NDArray[np.float64]:
    """Resize `x` in float64, neither rounding nor clamping."""
    return resize(x, size, scale=scale, spec=spec, layout=layout, out_dtype=np.float64, threads=threads)


def _convert(y: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    with np.errstate(over="ignore", invalid="ignore"):
        if dtype.kind == "f" or y.dtype.name == dtype.name:
            return np.ascontiguousarray(y, dtype)
        limits = np.iinfo(dtype)
        rounded = np.rint(np.nan_to_num(y.astype(np.float64)))
        result = np.ascontiguousarray(rounded.clip(limits.min, limits.max), dtype)
        result[rounded >= limits.max] = limits.max
        return result
