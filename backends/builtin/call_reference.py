"""Calls our own `resize`."""

from __future__ import annotations

from typing import Any

import resizecheck


def resize(
    array: Any,
    size: tuple[int, ...],
    spec: Any,
    scale: tuple[float, ...] | None = None,
    threads: int = 1,
    timed: Any = lambda call: call(),
    **options: Any,
) -> Any:
    spec = resizecheck.Spec(**spec) if isinstance(spec, dict) else spec
    call, wanted = resizecheck.resize, None if scale else size
    return timed(lambda: call(array, wanted, scale=scale, spec=spec, threads=threads, **options))
