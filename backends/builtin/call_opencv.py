"""Calls `cv2.resize`."""

from __future__ import annotations

from typing import Any

import cv2

settings = None


def resize(
    array: Any,
    size: tuple[int, int],
    mode: str,
    scale: tuple[float, float] | None = None,
    ipp: bool = True,
    threads: int = 1,
    timed: Any = lambda call: call(),
) -> Any:
    global settings
    if settings != (ipp, threads):
        settings = (ipp, threads)
        cv2.ipp.setUseIPP(ipp)
        cv2.setNumThreads(threads)
    flag, wanted = getattr(cv2, mode), size[::-1]
    if scale:
        resized = timed(lambda: cv2.resize(array, None, fx=scale[1], fy=scale[0], interpolation=flag))
    else:
        resized = timed(lambda: cv2.resize(array, wanted, interpolation=flag))
    return resized[..., None] if resized.ndim < array.ndim else resized
