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
        x, lengths = (
            relax.Var("x", relax.TensorType(dimensions(shape, symbols), dtype)),
            dimensions(size, symbols),
        )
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
    fixed_input: bool = False,
    timed: Callable[[Callable[[], Any]], Any] = lambda call: call(),
    **options: Any,
) -> Any:
    """With `fixed_input`, the input's spatial lengths are fixed when building, and the size is not."""
    shape: Any = array.shape
    lengths: Any = size
    if not static:
        symbolic = "NC" if fixed_input else "NCDHW"
        shape = tuple(layout[axis] if layout[axis] in symbolic else n for axis, n in enumerate(shape))
        lengths = tuple(f"size{axis}" for axis in range(len(size)))
    given = tuple((key, tuple(value) if key == "roi" else value) for key, value in options.items())
    function = built(resize_operator(layout), shape, array.dtype.name, lengths, (*given, ("layout", layout)))
    return run(function, array, size, timed)


def affine_grid(theta: Any, size: tuple[int, ...], align_corners: bool, **_: Any) -> Any:
    options = (("align_corners", align_corners),)
    return run(built(relax.op.image.affine_grid, theta.shape, theta.dtype.name, size, options), theta, size)


def inferred(operator: Any, shape: Any, size: Any, dtype: str | None, **options: Any) -> Any:
    """The type that Relax gives the call. It has no single unknown length, so one makes a shape unknown."""
    symbols: dict[str, Any] = {}
    if isinstance(shape, str):
        given = relax.ShapeType([2, 3])
    elif shape is None or None in shape:
        given = relax.TensorType(dtype=dtype, ndim=-1 if shape is None else len(shape))
    else:
        given = relax.TensorType(dimensions(shape, symbols), dtype)
    if not isinstance(size, tuple):
        size = dimensions([size], symbols)[0]
    elif None in size or ... in size:
        size = relax.Var("size", relax.ShapeType(ndim=-1 if ... in size else len(size)))
    else:
        size = dimensions(size, symbols)
    result = relax.BlockBuilder().normalize(operator(relax.Var("x", given), size, **options)).ty
    lengths = (
        [None] * result.ndim
        if result.shape is None
        else [getattr(n, "name", None) or int(n) for n in result.shape.values]
    )
    return tuple(lengths), str(result.dtype or "") or None


def infer(shape: Any, size: Any, dtype: str | None, layout: str, **options: Any) -> Any:
    options = {key: value for key, value in options.items() if key not in ("static", "fixed_input")}
    return inferred(resize_operator(layout), shape, size, dtype, layout=layout, **options)


def infer_grid(shape: Any, size: Any, dtype: str | None, **_: Any) -> Any:
    return inferred(relax.op.image.affine_grid, shape, size, dtype)
