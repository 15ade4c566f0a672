"""Calls `paddle.nn.functional.interpolate`, eagerly or in a static graph."""

from __future__ import annotations

from typing import Any, Callable

import paddle

LINEAR_BY_RANK = {1: "linear", 2: "bilinear", 3: "trilinear"}


def interpolate(x: Any, size: Any, scale: Any, layout: str, mode: str, **options: Any) -> Any:
    mode = LINEAR_BY_RANK[len(layout) - 2] if mode == "bilinear" else mode
    if not scale:
        options.pop("recompute_scale_factor", None)
    target = {"scale_factor": list(scale)} if scale else {"size": size}
    return paddle.nn.functional.interpolate(x, mode=mode, data_format=layout, **target, **options)


def resize(
    array: Any,
    size: tuple[int, ...],
    scale: tuple[float, ...] | None = None,
    static: bool = False,
    threads: int = 1,
    bfloat16: bool = False,
    timed: Callable[[Callable[[], Any]], Any] = lambda call: call(),
    **options: Any,
) -> Any:
    if array.dtype == "uint16" and not bfloat16:
        raise TypeError("Paddle has no uint16: it takes NumPy's for the bits of bfloat16")
    paddle.base.core.set_num_threads(threads)
    if not static:
        tensor = paddle.to_tensor(array)
        return timed(lambda: interpolate(tensor, size, scale, **options)).numpy()
    paddle.enable_static()
    try:
        program = paddle.static.Program()
        with paddle.static.program_guard(program):
            resized = interpolate(paddle.static.data("x", array.shape, array.dtype), size, scale, **options)
        executor = paddle.static.Executor(paddle.CPUPlace())
        return timed(lambda: executor.run(program, feed={"x": array}, fetch_list=[resized]))[0]
    finally:
        paddle.disable_static()


def gradient(
    array: Any, size: tuple[int, ...], layout: str, scale: Any = None, threads: int = 1, **options: Any
) -> Any:
    paddle.base.core.set_num_threads(threads)
    options.pop("static", None)
    first = 2 if layout[1] == "C" else 1
    x = paddle.zeros([*array.shape[:first], *size, *array.shape[first + len(size) :]], array.dtype.name)
    x.stop_gradient = False
    y = interpolate(x, array.shape[first : first + len(size)], scale, layout, **options)
    return paddle.grad(y, x, paddle.to_tensor(array))[0].numpy()


def affine_grid(theta: Any, size: tuple[int, ...], align_corners: bool = False, **_: Any) -> Any:
    shape = [len(theta), 1, *size]
    return paddle.nn.functional.affine_grid(paddle.to_tensor(theta), shape, align_corners).numpy()
