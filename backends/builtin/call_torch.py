"""Calls `torch.nn.functional.interpolate`."""

from __future__ import annotations

from typing import Any

import torch

LINEAR_BY_RANK = {1: "linear", 2: "bilinear", 3: "trilinear"}


def resize(
    array: Any,
    size: tuple[int, ...],
    layout: str,
    mode: str,
    scale: tuple[float, ...] | None = None,
    threads: int = 1,
    timed: Any = lambda call: call(),
    **options: Any,
) -> Any:
    if torch.get_num_threads() != threads:
        torch.set_num_threads(threads)
    # With the axes moved, an NHWC array is what torch calls a channels-last tensor.
    channel_axis = layout.index("C")
    tensor = torch.from_numpy(array).movedim(channel_axis, 1)
    mode = LINEAR_BY_RANK[len(size)] if mode == "bilinear" else mode
    interpolate = torch.nn.functional.interpolate
    resized = timed(lambda: interpolate(tensor, None if scale else size, scale, mode, **options))
    return resized.movedim(1, channel_axis).numpy()
