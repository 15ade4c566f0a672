"""Judging arrays that a test already has."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from .backends import catalog
from .conformance.judge.derived import judge_by
from .conformance.judge.policies import parse_policy
from .conformance.judge.strips import ResizeSample
from .reference import Scale, Spec, resolve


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
