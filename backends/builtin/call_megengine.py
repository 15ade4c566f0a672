"""Calls MegEngine's Resize operator, and its `interpolate`."""

from __future__ import annotations

from typing import Any, Callable

import megengine
from megengine.core._imperative_rt.core2 import apply
from megengine.core.ops import builtin
from megengine.core.tensor import dtype

# Otherwise a kernel's error comes with a later call, or ends the process.
megengine.config.async_level = 0
FORMATS = {"NCHW4c": "NCHW4", "NHCW4c": "NHWCD4"}


def resize(
    array: Any,
    size: tuple[int, ...],
    layout: str,
    mode: str,
    timed: Callable[[Callable[[], Any]], Any] = lambda call: call(),
) -> Any:
    operator = builtin.Resize(imode=mode, format=FORMATS.get(layout, layout))
    is_quantised = layout == "NCHW4c" and array.dtype == "int8"
    tensor = megengine.Tensor(array.view(dtype.qint8(1.0)) if is_quantised else array)
    lengths = megengine.Tensor(size)
    resized = timed(lambda: apply(operator, tensor, lengths)[0]).numpy()
    return resized.view("int8") if is_quantised else resized


def interpolate(
    array: Any,
    size: tuple[int, ...],
    layout: str,
    timed: Callable[[Callable[[], Any]], Any] = lambda call: call(),
    **options: Any,
) -> Any:
    if layout != "NCHW":
        raise NotImplementedError("interpolate takes only NCHW")
    tensor = megengine.Tensor(array)
    return timed(lambda: megengine.functional.vision.interpolate(tensor, size, **options)).numpy()
