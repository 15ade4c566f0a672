"""Builds and runs TVM's Relax image operators. Unless `static`, one build serves every size."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, Callable

import tvm
import tvm_ffi
from tvm import relax


def dimensions(lengths: Any, symbols: dict[str, Any]) -> list[Any]:
    """A name stands for a length that comes at run time."""
    return [symbols.setdefault(n, tvm.tirx.Var(n, "int64")) if isinstance(n, str) else n for n in lengths]


def resize_operator(layout: str) -> Any:
    return relax.op.image.resize3d if "D" in layout else relax.op.image.resize2d


@lru_cache(maxsize=64)
def built(operator: Any, shape: Any, dtype: str, size: Any, options: Any) -> Any:
    """The function, or why it would not build: trying again would take as long as building."""
    symbols: dict[str, Any] = {}
    try:
        x, lengths = relax.Var("x", relax.TensorType(dimensions(shape, symbols), dtype)), dimensions(size, symbols)
        builder = relax.BlockBuilder()
        with builder.function("main", [x, relax.Var("size", relax.ShapeType(lengths))]):
            builder.emit_func_output(builder.emit(operator(x, lengths, **dict(options))))
        return relax.VirtualMachine(tvm.compile(builder.get(), target="llvm"), tvm.cpu())["main"]
    except Exception as error:
        return error


def run(function: Any, array: Any, size: tuple[int, ...], timed: Any = lambda call: call()) -> Any:
    if isinstance(function, Exception):
        raise function.with_traceback(None)
    tensor, lengths = tvm.runtime.tensor(array), tvm_ffi.Shape(size)
    return timed(lambda: function(tensor, lengths)).numpy()


def resize(
    array: Any,
    size: tuple[int, ...],
    layout: str,
    static: bool = False,
    timed: Callable[[Callable[[], Any]], Any] = lambda call: call(),
    **options: Any,
) -> Any:
    shape: Any = array.shape
    lengths: Any = size
    if not static:
        shape = tuple(n if layout[axis].isdigit() else layout[axis] for axis, n in enumerate(shape))
        lengths = tuple(f"size{axis}" for axis in range(len(size)))
    given = tuple((key, tuple(value) if key == "roi" else value) for key, value in options.items())
    function = built(resize_operator(layout), shape, array.dtype.name, lengths, (*given, ("layout", layout)))
    return run(function, array, size, timed)


def affine_grid(theta: Any, size: tuple[int, ...], align_corners: bool, **_: Any) -> Any:
    options = (("align_corners", align_corners),)
    return run(built(relax.op.image.affine_grid, theta.shape, theta.dtype.name, size, options), theta, size)
