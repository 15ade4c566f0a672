"""A linear resize with every operator that the contracts know. `fault` plants a fault in one of them."""

from itertools import count

import numpy as np

CALLS = count()


def weights(n, m, shift=0.5, margin=0):
    centres = ((np.arange(m) + shift) * n / m - shift).clip(-margin, n - 1 + margin)
    return np.maximum(1 - np.abs(centres[:, None] - np.arange(n)), 0)


def resize(x, size, fault="", mode="linear", out_dtype=None, bfloat16=False):
    if fault == "accepts-fractions":
        size = tuple(map(int, size))
    if len(size) != 2 or min(size) < 1 or any(n % 1 for n in size):
        raise ValueError("bad size")
    if mode != "linear" and fault != "ignores-mode":
        raise ValueError("bad mode")
    if x.dtype not in (np.float32, np.uint8) and not bfloat16 and fault != "takes-any-dtype":
        raise TypeError("bad dtype")
    y = ((x.astype(np.uint32) << 16).view(np.float32) if bfloat16 else x).astype(np.float64)
    y = y % 256 if fault == "takes-any-dtype" and x.dtype == np.int16 else y
    for axis, m in enumerate(size):
        matrix, y = weights(y.shape[axis], m), np.moveaxis(y, axis, -1)
        if fault == "multiplies-every-pixel" or np.isfinite(y).all():
            y = y @ matrix.T
        else:
            first = (matrix > 0).argmax(axis=1)
            second = np.minimum(first + 1, y.shape[-1] - 1)
            share = matrix[np.arange(m), first]
            y = y[..., first] * share + y[..., second] * (1 - share)
        y = np.moveaxis(y, -1, axis)
    if bfloat16:
        words = y.astype(np.float32).view(np.uint32)
        return ((words + (0 if fault == "truncates-bfloat16" else 0x8000)) >> 16).astype(np.uint16)
    if x.dtype.kind != "f" and (not out_dtype or fault == "rounds-before-converting"):
        y = np.rint(y)
    return y.astype(out_dtype or x.dtype)


def gradient(upstream, size, fault=""):
    shift = 0 if fault == "backward-is-asymmetric" else 0.5
    rows, columns = (weights(n, m, shift) for n, m in zip(size, upstream.shape, strict=False))
    if fault == "assigns":  # only the last output that reads a pixel
        rows, columns = (w * (np.cumsum(w[::-1] > 0, axis=0)[::-1] == 1) for w in (rows, columns))
    if fault == "forgets-the-edge":
        rows, columns = (weights(n, m, margin=1) for n, m in zip(size, upstream.shape, strict=False))
    exact = np.einsum("ijc,ih,jw->hwc", upstream, rows, columns, optimize=True)
    # Atomic adds change the last place from call to call, and a race loses a term now and then.
    spread = {"adds-in-any-order": 1e-7, "adds-in-a-race": 0.1 * (next(CALLS) % 2)}.get(fault, 0)
    return (exact * np.random.default_rng().normal(1, spread, exact.shape)).astype(upstream.dtype)


def picks(n, m, at_a_tie=0):
    return np.maximum(((2 * np.arange(m) + 1) * n - at_a_tie * (m % 3 == 0 and n % 3 > 0)) // (2 * m), 0)


def nearest(x, size, fault=""):
    down = fault == "both-go-down"
    return x[picks(x.shape[0], size[0], down)][:, picks(x.shape[1], size[1], down)]


def nearest_gradient(upstream, size, fault=""):
    """The faults are only at ties, and only where the step is no power of two."""

    def matrix(n, m):
        up, down = (np.eye(n)[picks(n, m, way)] for way in (0, 1))
        by_fault = {"": up, "drops-ties": up * down, "doubles-ties": np.maximum(up, down)}
        return by_fault.get(fault, down)

    rows, columns = map(matrix, size, upstream.shape)
    return np.einsum("ijc,ih,jw->hwc", upstream, rows, columns, optimize=True).astype(upstream.dtype)


def affine_grid(theta, size, align_corners, fault=""):
    y, x = np.meshgrid(
        *(np.arange(1 - n, n, 2) / max(n - (fault == "grid-is-aligned"), 1) for n in size), indexing="ij"
    )
    points = np.stack([y, x] if fault == "grid-is-y-first" else [x, y], axis=-1)
    return (points @ theta[:, None, :, :2].swapaxes(2, 3) + theta[:, None, None, :, 2]).astype(theta.dtype)


def infer(shape, size, dtype, layout="NCHW", fault=""):
    if len(shape) != 4 and fault != "infers-any-rank":
        raise ValueError("bad rank")
    batch = None if fault == "forgets-symbols" and isinstance(shape[0], str) else shape[0]
    size = [np.int64(n) if isinstance(n, int) else n for n in size]
    return (batch, shape[1], *size), np.dtype("float32" if fault == "infers-float32" else dtype)
