"""Judging from Python: arrays that a test already has, or whole backends."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .backends import catalog
from .backends.process import IN_WORKER
from .conformance.judge.derived import judge_by
from .conformance.judge.policies import parse_policy
from .conformance.judge.strips import ResizeSample
from .conformance.plan.planning import Request, make_plan
from .conformance.plan.targets import FunctionOptions
from .conformance.results.records import Results
from .conformance.run.loop import run_plan
from .reference import InputError, Scale, Spec, resolve

Backend = str | Callable[..., Any]


def assert_resized(
    source: ArrayLike,
    output: ArrayLike,
    like: str | Spec,
    layout: str = "HWC",
    *,
    scale: Scale | None = None,
    policy: str = "derived",
) -> None:
    """Raises AssertionError unless `output` is a right resize of `source`.

    `like` is a profile's name, a Spec, or a file that holds one. Give `scale` if the resize was.
    """
    __tracebackhide__ = True
    x, y = np.asarray(source), np.asarray(output)
    meaning = catalog.Meaning(like) if isinstance(like, Spec) else catalog.find_meaning(like, Path())
    chosen = parse_policy(policy)
    axes = resolve(x.shape, x.dtype, None, 1, meaning.spec, layout, y.dtype).layout.spatial
    size = None if scale is not None else [(y if y.ndim == x.ndim else x).shape[axis] for axis in axes]
    geometry = resolve(x.shape, x.dtype, size, scale, meaning.spec, layout, y.dtype)
    if y.shape != geometry.shape:
        raise AssertionError(f"shape {y.shape} is not a resize of {x.shape} in layout {geometry.layout}")
    if not y.size:
        return
    problem = ResizeSample(
        x, y.astype(geometry.dtype, copy=False), meaning.spec, geometry.layout, geometry.maps
    )
    allowed = catalog.allowed_by_likeness(meaning)[geometry.dtype.name]
    if finding := judge_by(chosen, problem, allowed, "flat" if x.min() == x.max() else "").finding:
        raise AssertionError(f"not like {like}: {finding.message}")


def run(
    *backends: Backend,
    like: str | None = None,
    layout: str | Sequence[str] = (),
    dtype: str | Sequence[str] = (),
    channels: Sequence[int] = (),
    contiguous: bool = False,
    against: Backend | None = None,
    policy: str | None = None,
    matrix: str | Path | None = None,
    cases: str | Sequence[str] = (),
    python: str | None = None,
    timeout: float | None = None,
    stop_at_first: bool = False,
    jobs: int | None = None,
    config: str | Path | None = None,
    out: str | Path | None = None,
) -> Results:
    """`resizecheck run`, which writes files only if given `out`. A function must be importable."""
    if os.environ.get(IN_WORKER):
        raise InputError(
            'run() was called while a backend was loading. Put it under `if __name__ == "__main__":`.'
        )
    request = Request(
        backends=tuple(map(_name, backends)),
        function=FunctionOptions(like, _several(layout), _several(dtype), tuple(channels), contiguous),
        config=Path(config) if config else None,
        matrix=str(matrix) if matrix else None,
        policy=policy,
        against=_name(against) if against else None,
        cases=_several(cases),
        python=python,
        timeout=timeout,
    )
    plan = make_plan(request)
    if out:
        from .reports import folder

        with folder.claimed(Path(out)):
            results = run_plan(plan, jobs, stop_at_first)
            folder.write_results(results, Path(out))
    else:
        results = run_plan(plan, jobs, stop_at_first)
    if results.stopped == "interrupted":
        raise KeyboardInterrupt
    if results.error:
        raise InputError(results.error)
    return results


def _several(values: str | Sequence[str]) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(values)


def _name(backend: Backend) -> str:
    if isinstance(backend, str):
        return backend
    module, name = sys.modules.get(backend.__module__), getattr(backend, "__qualname__", "<>")
    file = getattr(module, "__file__", None)
    if "<" in name or not module or not file:
        raise InputError(f"a worker process cannot import {backend!r}. Define it at the top level of a file.")
    return f"{module.__name__}:{name}" if module.__package__ or not file.endswith(".py") else f"{file}:{name}"
