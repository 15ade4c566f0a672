"""Calls `torch.nn.functional.interpolate`, its backward pass, and `affine_grid`."""

from __future__ import annotations

import os
from typing import Any

import torch

LINEAR_BY_RANK = {3: "linear", 4: "bilinear", 5: "trilinear"}
DEVICE = os.environ.get("RESIZECHECK_TORCH_DEVICE", "cpu")
if DEVICE == "cuda" and not torch.cuda.is_available():
    raise RuntimeError("torch finds no CUDA device here.")


def moved(tensor: Any, source: int, destination: int) -> Any:
    """Even moving an axis nowhere takes as long as a small resize."""
    return tensor if source == destination else tensor.movedim(source, destination)


def placed(array: Any, layout: str, threads: int = 1, bfloat16: bool = False) -> Any:
    if torch.get_num_threads() != threads:
        torch.set_num_threads(threads)
    tensor = torch.from_numpy(array)
    # With the axes moved, an NHWC array is what torch calls a channels-last tensor.
    tensor = moved(tensor.view(torch.bfloat16) if bfloat16 else tensor, layout.index("C"), 1)
    if DEVICE == "cpu":
        return tensor
    # `to` would close the gaps of a strided view.
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device=DEVICE).copy_(tensor)


def stored(tensor: Any, layout: str) -> Any:
    tensor = moved(tensor if DEVICE == "cpu" else tensor.cpu(), 1, layout.index("C"))
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


def arguments(rank: int, size: Any, scale: Any, mode: str, **options: Any) -> dict[str, Any]:
    if not scale:  # beside a size, torch refuses it
        options.pop("recompute_scale_factor", None)
    target = {"scale_factor": scale} if scale else {"size": size}
    return {**target, "mode": LINEAR_BY_RANK.get(rank, mode) if mode == "bilinear" else mode, **options}


def resize(
    array: Any,
    size: tuple[int, ...],
    layout: str,
    scale: tuple[float, ...] | None = None,
    threads: int = 1,
    bfloat16: bool = False,
    timed: Any = lambda call: call(),
    **options: Any,
) -> Any:
    tensor = placed(array, layout, threads, bfloat16)
    given = arguments(array.ndim, size, scale, **options)
    interpolate = torch.nn.functional.interpolate
    if DEVICE == "cpu":
        return stored(timed(lambda: interpolate(tensor, **given)), layout)
    # A kernel is only queued when the call returns.
    return stored(timed(lambda: (interpolate(tensor, **given), torch.cuda.synchronize())[0]), layout)


def gradient(
    array: Any,
    size: tuple[int, ...],
    layout: str,
    scale: tuple[float, ...] | None = None,
    threads: int = 1,
    **options: Any,
) -> Any:
    upstream = placed(array, layout, threads)
    batch, channels, *resized = upstream.shape
    shape = (batch, channels, *size) if layout[1] == "C" else (batch, *size, channels)
    x = upstream.new_zeros(shape).movedim(layout.index("C"), 1).requires_grad_()
    y = torch.nn.functional.interpolate(x, **arguments(array.ndim, resized, scale, **options))
    return stored(torch.autograd.grad(y, x, upstream)[0], layout)


def affine_grid(theta: Any, size: tuple[int, ...], align_corners: bool, **_: Any) -> Any:
    shape = (len(theta), 1, *size)
    return torch.nn.functional.affine_grid(placed(theta, "NCW"), shape, align_corners).cpu().numpy()


def described(result: Any) -> Any:
    assert result.is_meta, "the result left the meta device"
    return tuple(result.shape), str(result.dtype).partition(".")[2]


def infer(shape: Any, size: Any, dtype: str, layout: str, threads: int = 1, **options: Any) -> Any:
    """On the meta device, whose tensors have no data."""
    x = torch.empty(shape, dtype=getattr(torch, dtype), device="meta").movedim(layout.index("C"), 1)
    y = torch.nn.functional.interpolate(x, **arguments(len(layout), size, None, **options))
    return described(y.movedim(1, layout.index("C")))


def infer_grid(shape: Any, size: Any, dtype: str, **_: Any) -> Any:
    theta = torch.empty(shape, dtype=getattr(torch, dtype), device="meta")
    return described(torch.nn.functional.affine_grid(theta, (shape[0], 1, *size), False))
