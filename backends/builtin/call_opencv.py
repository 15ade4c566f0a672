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
) -> Any:
    global settings
    if settings != (ipp, threads):
        settings = (ipp, threads)
        cv2.ipp.setUseIPP(ipp)
        cv2.setNumThreads(threads)
    if scale:
        resized = cv2.resize(array, None, fx=scale[1], fy=scale[0], interpolation=getattr(cv2, mode))
    else:
        resized = cv2.resize(array, size[::-1], interpolation=getattr(cv2, mode))
    return resized[..., None] if resized.ndim < array.ndim else resized
