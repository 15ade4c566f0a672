"""Calls our own `resize`."""

from __future__ import annotations

from typing import Any

import resizecheck


def resize(array: Any, size: tuple[int, ...], scale: tuple[float, ...] | None = None, **options: Any) -> Any:
    return resizecheck.resize(array, None if scale else size, scale=scale, **options)
