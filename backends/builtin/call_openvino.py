"""Calls OpenVINO's Interpolate-11 on the CPU, compiled once for every shape of a rank."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, Callable

import numpy as np
import openvino
from openvino import opset11

CORE = openvino.Core()


# None is dropped: after that, a later inference may crash.
@lru_cache(maxsize=None)
def compiled(dtype: Any, layout: str, given: str, attributes: tuple[Any, ...], threads: int) -> Any:
    axes = [axis for axis, letter in enumerate(layout) if letter in "DHW"]
    x = opset11.parameter([-1] * len(layout), dtype.type)
    target = opset11.parameter([len(axes)], np.float32 if given == "scales" else np.int64)
    y = opset11.interpolate(x, target, shape_calculation_mode=given, axes=axes, **dict(attributes))
    # Where the processor has bfloat16, the default is to compute float32 models in it.
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_CPU_PINNING": False,
        "CPU_RUNTIME_CACHE_CAPACITY": 0,  # what it prepares for one large shape can take gigabytes
    }
    return CORE.compile_model(openvino.Model(y, [x, target]), "CPU", settings).create_infer_request()


def resize(
    array: Any,
    size: tuple[int, ...],
    layout: str,
    scale: tuple[float, ...] | None = None,
    threads: int = 1,
    timed: Callable[[Callable[[], Any]], Any] = lambda call: call(),
    **attributes: Any,
) -> Any:
    request = compiled(
        array.dtype, layout, "scales" if scale else "sizes", tuple(attributes.items()), threads
    )
    inputs = [array, np.array(scale, np.float32) if scale else np.array(size)]
    return timed(lambda: request.infer(inputs, share_inputs=True))[0]
