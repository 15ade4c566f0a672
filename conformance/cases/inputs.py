"""Each case's input. It depends on the case alone, so any case can be made again anywhere."""

from functools import cache, lru_cache
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...backends import bfloat16
from ...reference import Spec, parse_layout
from .case import PLANTED, Case
from .randomness import random_words

# Inputs are cut from a pool, which is far quicker than drawing each. The length is prime, so
# that where a large input repeats the pool, no row repeats another.
POOL_LENGTH = 131_071
Array = NDArray[Any]
_NOISES = ("noise", "binary", "wide")


def _seed(case: Case) -> int:
    seed = case.channels * 7919 + case.batch * 104_729
    for length in case.source + case.size:
        seed = (seed * 31_337 + length) % POOL_LENGTH
    return seed


def make_noise(case: Case, shape: tuple[int, ...]) -> Array:
    """Make uniform noise of the case's dtype, as a read-only view."""
    return _cut(_pool("noise", case.dtype), shape, _seed(case))


def make_image(case: Case, spec: Spec, lengths: tuple[int, ...]) -> Array:
    """Make the case's content at these lengths, as its layout stores it. It may be a read-only view."""
    dtype, seed = bfloat16.array_dtype(case.dtype), _seed(case)
    shape = (case.batch, *lengths, case.channels)
    if case.content in _NOISES:
        canonical = _cut(_pool(case.content, case.dtype), shape, seed)
    elif case.content in _PATTERNS:
        canonical = _patterned(case.content, dtype, shape, seed)
    elif case.content.removeprefix("nearly-") in _REDUNDANT:
        canonical = _redundant(case.content, _cut(_pool("noise", case.dtype), shape, seed), seed)
    elif case.picture and case.content == "picture":
        from .pictures import picture_as  # the decoders are slow to import

        canonical = picture_as(case.picture, shape, dtype, spec.full_scale(dtype))
    elif case.content in PLANTED:
        canonical = _cut(_pool("noise", dtype.name), shape, seed).copy()
        # One for each image, which leaves room to see how far it spreads.
        for number, image in enumerate(canonical):
            sign = -1 if (seed + number) % 2 else 1
            # An outlier is like the value that stands for "no data", with room for a kernel to overshoot.
            planted = {"nan": np.nan, "infinity": sign * np.inf, "outlier": np.finfo(dtype).min / 4}
            image.flat[seed * (number + 1) % image.size] = planted[case.content]
    else:
        canonical = _cut(_pool(case.content, case.dtype), shape, seed)
        if case.content == "extreme" and len(case.source) == 3 and canonical.dtype.kind == "f":
            canonical = canonical / 4  # a third pass may overshoot again
    if spec.bit_depth and dtype.kind != "f":
        canonical = canonical & dtype.type(spec.full_scale(dtype))
    if spec.premultiply_alpha:
        is_faint = seed % 4 == 0 and not case.content.endswith(("opaque", "picture"))
        canonical = _with_valid_alpha(canonical, spec.full_scale(dtype), is_faint)
    if case.dtype == bfloat16.NAME:
        canonical = bfloat16.rounded(canonical, case.dtype)
    return canonical[0] if case.layout == "HWC" else parse_layout(case.layout).pack(canonical)


def _cut(pool: Array, shape: tuple[int, ...], seed: int) -> Array:
    count = prod(shape)
    if count <= POOL_LENGTH:
        return pool[seed : seed + count].reshape(shape)
    return _REPEATED.of(pool, seed + count)[seed : seed + count].reshape(shape)


class _RepeatedPool:
    """The pool that was last needed at length. It is kept, since fresh memory costs more than a resize."""

    MOST_BYTES_KEPT = 1 << 26

    def __init__(self) -> None:
        self._pool = self._values = np.empty(0)

    def of(self, pool: Array, count: int) -> Array:
        if pool is self._pool and count <= self._values.size:
            return self._values
        values = np.tile(pool[:POOL_LENGTH], -(-count // POOL_LENGTH))
        values.flags.writeable = False
        if values.nbytes <= self.MOST_BYTES_KEPT:
            self._pool, self._values = pool, values
        return values


_REPEATED = _RepeatedPool()


def _limits(dtype: np.dtype[Any]) -> tuple[float, float]:
    return (0.0, 1.0) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


@cache
def _words() -> NDArray[np.uint64]:
    return random_words(1, POOL_LENGTH)


@cache
def _remainders(divisor: int) -> NDArray[np.uint8]:
    """Return each word's remainder. NumPy divides by one number far quicker than it takes remainders."""
    return (_words() - _words() // np.uint64(divisor) * np.uint64(divisor)).astype(np.uint8)


@cache
def _fractions() -> NDArray[np.float64]:
    return (_words() >> np.uint64(11)).view(np.int64) / 2.0**53


@lru_cache(maxsize=32)
def _pool(content: str, name: str) -> Array:
    dtype, words = bfloat16.array_dtype(name), _words()
    low, high = (np.array(limit, dtype) for limit in _limits(dtype))
    if content == "binary":
        values = np.array([low, high])[_remainders(2)]
    elif content == "impulses":
        values = np.where(_remainders(11) == 0, high, np.zeros((), dtype))
    elif dtype.kind == "f":
        values = _floats(content, np.finfo(dtype), _fractions())
    elif content in ("noise", "wide"):
        values = words.astype(dtype)
    else:
        small = _remainders(2 if content == "adjacent" else 6).astype(dtype)
        top = high - small
        by_content = {"adjacent": small + dtype.type(100), "offset": top, "tiny": small + max(low, -3)}
        values = by_content.get(content, np.where(words >> np.uint64(63), top, low + small))
    pool: Array = np.tile(values.astype(dtype, copy=False), 2)
    pool.flags.writeable = False
    return pool


def _floats(content: str, info: "np.finfo[Any]", unit: Array) -> Array:
    eps = float(info.eps)
    match content:
        case "wide":
            return np.asarray(unit * 600 - 300)
        case "adjacent":
            return np.where(unit > 0.5, 101.0, 100.0)
        case "offset":  # the signal is still a few hundred steps of the type high
            return min(1e6, 0.004 / eps) + unit
        case "extreme":
            return np.where(unit < 0.5, unit - 1, unit) * (float(info.max) / 4)
        case "tiny":  # float16's subnormal numbers are in daily use; the wider types' are not
            return unit * float(info.tiny) * (2 if info.bits == 16 else 1e8)
    return np.asarray(unit.clip(0, 1 - eps / 2))


_PATTERNS = ("flat", "flat-max", "ramp", "checker", "border")


def _patterned(content: str, dtype: np.dtype[Any], shape: tuple[int, ...], seed: int) -> Array:
    low, high = (np.array(limit, dtype) for limit in _limits(dtype))
    if content == "flat-max":
        return np.broadcast_to(high, shape)
    if content == "flat":
        per_plane = (shape[0], *[1] * (len(shape) - 2), shape[-1])
        return np.broadcast_to(_cut(_pool("noise", dtype.name), per_plane, seed), shape)
    grids = np.indices(shape, sparse=True)
    if content == "ramp":
        ramp = sum(grid * step for grid, step in zip(grids[::-1], (17, 1, 3, 5, 7), strict=False))
        return np.asarray(ramp % 2048 if dtype == np.float16 else ramp).astype(dtype)
    if content == "checker":
        lit = sum(grids) % 2 == 0
    else:
        lit = sum(grid % max(grid.size - 1, 1) == 0 for grid in grids[1:-1]) > 0
    return np.broadcast_to(np.where(lit, high, low), shape)


# What a kernel may look for, so as to do less work.
_REDUNDANT = ("grey", "opaque", "equal-rows", "equal-columns", "empty", "empty-regions", "flat")


def _redundant(content: str, noise: Array, seed: int) -> Array:
    """Make an image that invites a shortcut. A "nearly" one has one pixel that a hasty check overlooks."""
    image, lengths = noise.copy(), noise.shape[1:-1]
    match content.removeprefix("nearly-"):
        case "grey":
            image[...] = noise[..., :1]
        case "opaque":
            image[..., -1] = _limits(image.dtype)[1]
        case "equal-rows":
            image[...] = noise.take(_runs(lengths[0], seed), 1)
        case "equal-columns":
            image[...] = noise.take(_runs(lengths[-1], seed), -2)
        case "empty":
            image[...] = 0
        case "flat":
            image[...] = noise[(slice(None), *[slice(1)] * len(lengths))]
        case "empty-regions":
            for axis, length in enumerate(lengths, 1):
                image.swapaxes(0, axis)[(np.arange(length) * 3 // length + seed) % 2 == 0] = 0
    if content.startswith("nearly-"):
        # It is the very last pixel, or one past the middle.
        shares = (1.0, 1.0, 1.0) if seed % 2 else (0.83, 0.71, 0.59)
        pixel = (-1, *(round(share * (n - 1)) for share, n in zip(shares, lengths, strict=False)))
        image[pixel] = noise[pixel]
    return image


def _runs(length: int, seed: int) -> Array:
    """Return indices in runs of equal ones: of two, of five, or a single run."""
    run = (2, 5, length)[seed % 3]
    return np.arange(length) // run * run


def _with_valid_alpha(canonical: Array, opaque: float, is_faint: bool) -> Array:
    """Keep alpha between 0 and opaque. It is often made faint, where colour is most fragile."""
    result = canonical.copy()
    alpha = result[..., -1]
    if result.dtype.kind == "f":
        np.clip(alpha, 0, 1, out=alpha)
        alpha[alpha < 1e-3] = 0
    else:
        np.maximum(result, 0, out=result)
    if is_faint:
        alpha[...] = alpha * (4 / opaque) if result.dtype.kind != "f" else alpha / 64
    return result
