"""Running the gate from Python."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from .backends.transport.process import IN_WORKER
from .callables import Backend, name_of
from .conformance.plan.planning import Request
from .conformance.plan.targets import FunctionOptions
from .conformance.results.records import Results
from .frontends import gate, saving
from .reference import InputError


def run(
    *backends: Backend,
    like: Backend | None = None,
    layout: str | Sequence[str] = (),
    dtype: str | Sequence[str] = (),
    channels: Sequence[int] = (),
    contiguous: bool = False,
    against: Backend | None = None,
    policy: str | None = None,
    matrix: str | Path | None = None,
    cases: str | Sequence[str] = (),
    images: str | Path | Sequence[str | Path] = (),
    sizes: str | Sequence[str] = (),
    python: str | None = None,
    timeout: float | None = None,
    stop_at_first: bool = False,
    jobs: int | None = None,
    config: str | Path | None = None,
    out: str | Path | None = None,
) -> Results:
    """Do what `resizecheck run` does, but write files only if given `out`. A function must be importable."""
    if os.environ.get(IN_WORKER):
        raise InputError(
            'run() was called while a backend was loading. Put it under `if __name__ == "__main__":`.'
        )
    request = Request(
        backends=tuple(map(name_of, backends)),
        function=FunctionOptions(
            name_of(like) if like else None, _several(layout), _several(dtype), tuple(channels), contiguous
        ),
        config=Path(config) if config else None,
        matrix=str(matrix) if matrix else None,
        policy=policy,
        against=name_of(against) if against else None,
        cases=_several(cases),
        images=tuple(map(Path, (images,) if isinstance(images, str | Path) else images)),
        sizes=_several(sizes),
        python=python,
        timeout=timeout,
    )
    with saving.results_folder(Path(out)) if out else nullcontext():
        results = gate.check(
            gate.plan_of(request), jobs, stop_at_first, out=Path(out) if out else None
        ).results
        if out:
            saving.save(results, Path(out))
    if results.stopped == "interrupted":
        raise KeyboardInterrupt
    if results.error:
        raise InputError(results.error)
    return results


def _several(values: str | Sequence[str]) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(values)
