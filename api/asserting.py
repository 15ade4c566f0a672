"""Judging arrays that a test already has."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .backends import bfloat16, catalog
from .backends.arithmetic import Arithmetic
from .conformance.judge.derived import ANY_IMAGE, judge_by
from .conformance.judge.policies import parse_policy
from .conformance.judge.sample import Array, ResizeSample
from .inputs import check_layout, is_picture, pixels_of, spec_for
from .reference import Geometry, Scale, Size, Spec, resolve
from .reference.coordinates import scales_per_axis
from .reference.shapes import native_dtype


def assert_resized(
    source: ArrayLike,
    output: ArrayLike,
    like: str | Spec,
    layout: str | None = None,
    *,
    size: Size | None = None,
    scale: Scale | None = None,
    out_dtype: DTypeLike | None = None,
    policy: str = "derived",
) -> None:
    """Raise AssertionError unless `output` is a right resize of `source`.

    `like` is a profile's name, a Spec, or a file that holds one. Give the `size` or the `scale` that was
    asked for. Without either, the output's own size is taken, and it must differ from the source's.
    The output must have the source's dtype, or `out_dtype`. `layout` is as for `resize`.
    """
    __tracebackhide__ = True
    chosen_policy = parse_policy(policy)
    meaning = catalog.Meaning(like) if isinstance(like, Spec) else catalog.find_meaning(like, Path())
    check_layout(source, layout)
    spec = meaning.spec
    if is_picture(source):
        is_file = isinstance(like, str) and like.lower().endswith((".toml", ".json"))
        spec = spec_for(source, spec if is_file else like)
    (x, source_dtype), (y, output_dtype) = _values(source), _values(output)
    wanted_dtype = source_dtype if out_dtype is None else _dtype_name(out_dtype)
    geometry = _geometry(x, y.shape, size, scale, spec, layout)
    if output_dtype != wanted_dtype:
        hint = " Pass out_dtype= if a conversion is meant." if out_dtype is None else ""
        raise AssertionError(f"the output's dtype is {output_dtype}, not {wanted_dtype}.{hint}")
    if not y.size:
        return
    x, y = (each.astype(native_dtype(each.dtype), copy=False) for each in (x, y))
    sample = ResizeSample(x, y, spec, geometry.layout, geometry.maps, output_dtype == bfloat16.NAME)
    allowed = catalog.allowed_by_likeness(meaning)[output_dtype]
    if finding := judge_by(chosen_policy, sample, allowed, ANY_IMAGE).finding:
        raise AssertionError(f"not like {like}: {finding.message}{_cause(sample, allowed, like, scale)}")


def _cause(
    sample: ResizeSample, allowed: tuple[Arithmetic, ...], like: str | Spec, scale: Scale | None
) -> str:
    """Return the lines of the diagnosis, if it finds anything."""
    # Only a failure pays for importing these.
    from .explain.diagnose.direct import explain_resize
    from .reports.run.sentences import sentence

    factors = None if scale is None else scales_per_axis(scale, len(sample.maps))
    statements = explain_resize(sample, allowed, like if isinstance(like, str) else "the Spec", factors)
    return "".join(f"\n{sentence(each)}" for each in statements)


def _is_bfloat16(dtype: object) -> bool:
    return bfloat16.NAME in str(dtype)  # as torch, JAX and ml_dtypes all call it


def _dtype_name(dtype: DTypeLike) -> str:
    return bfloat16.NAME if _is_bfloat16(dtype) else native_dtype(dtype).name


def _values(given: Any) -> tuple[Array, str]:
    """Return an array, and the name of the dtype that it came in. bfloat16 is held as float32."""
    if _is_bfloat16(getattr(given, "dtype", "")):
        return np.asarray(given.float() if hasattr(given, "float") else given, np.float32), bfloat16.NAME
    array = pixels_of(given) if is_picture(given) else np.asarray(given)
    return array, array.dtype.name


def _geometry(
    source: Array,
    shape: tuple[int, ...],
    size: Size | None,
    scale: Scale | None,
    spec: Spec,
    layout: str | None,
) -> Geometry:
    """Work out the resize that was asked for, and check that its result has this `shape`."""
    __tracebackhide__ = True
    if size is not None or scale is not None:
        geometry = resolve(source.shape, source.dtype, size, scale, spec, layout, None)
        if shape != geometry.shape:
            raise AssertionError(f"the output's shape is {shape}, not {geometry.shape}.")
        return geometry
    parsed = resolve(source.shape, source.dtype, None, 1, spec, layout, None).layout
    if shape == source.shape:
        raise AssertionError(
            f"the output has the source's shape, {shape}, as if it had not been resized. "
            "Pass size= if that size was asked for."
        )
    if len(shape) == source.ndim and all(size := [shape[axis] for axis in parsed.spatial]):
        geometry = resolve(source.shape, source.dtype, size, None, spec, layout, None)
        if shape == geometry.shape:
            return geometry
    raise AssertionError(f"shape {shape} is not a resize of {source.shape} in layout {parsed}")
