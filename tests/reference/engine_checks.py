"""Inputs for the engine's tests, and the comparison of its results with the twin's."""

import ctypes
import mmap
import os
import subprocess
import sys

import fraction_twin
import numpy as np
from resizecheck.reference import parse_layout, resize

STORAGES = (
    "plain",
    "reversed",
    "channels-reversed",
    "stepped",
    "fortran",
    "unaligned",
    "swapped",
    "broadcast",
)

_mprotect = ctypes.CDLL(None).mprotect
_mprotect.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)


def run_python(program, **environment):
    return subprocess.run(
        [sys.executable, "-c", f"import numpy as np; from resizecheck.reference import *\n{program}"],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
    )


def noise(shape, dtype, seed=0):
    """Uniform over an integer dtype's range (as far as float64 holds it), or over -1..1."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "f":
        return rng.uniform(-1, 1, shape).astype(dtype)
    limits = np.iinfo(dtype)
    return rng.integers(max(limits.min, -(2**52)), min(limits.max, 2**52), shape, dtype, endpoint=True)


def guarded(shape, dtype, at_end, shift=0):
    """An array with an unreadable page just after it, or just before."""
    size, page = int(np.prod(shape)) * np.dtype(dtype).itemsize, mmap.PAGESIZE
    body = -(-(size + shift) // page) * page
    memory = np.frombuffer(mmap.mmap(-1, body + 2 * page), np.uint8)
    for offset in (0, page + body):
        assert _mprotect(memory.ctypes.data + offset, page, 0) == 0
    start = page + (body - size - shift if at_end else shift)
    return memory[start : start + size].view(dtype).reshape(shape)


def stored(x, storage, at_end=True):
    """The values of `x` (its first slice repeated, for "broadcast"), held in memory another way."""
    if storage == "broadcast":
        return np.broadcast_to(stored(x[:1], "plain", at_end), x.shape)
    if storage == "stepped":
        view = guarded([2 * n - 1 for n in x.shape], x.dtype, at_end)[(slice(None, None, 2),) * x.ndim]
    elif storage == "fortran":
        view = guarded(x.shape[::-1], x.dtype, at_end).T
    else:
        dtype = x.dtype.newbyteorder() if storage == "swapped" else x.dtype
        view = guarded(x.shape, dtype, at_end, shift=int(storage == "unaligned"))
        view = {"reversed": np.flip(view), "channels-reversed": view[..., ::-1]}.get(storage, view)
    view[...] = x
    return view


def assert_rounded_from(result, exact, magnitude, work_eps):
    """`result` is `exact`, summed at precision `work_eps` from values up to `magnitude`, then rounded."""
    slack = 32 * work_eps * magnitude
    if result.dtype.kind == "f":
        info = np.finfo(result.dtype)
        fits = np.abs(exact) + slack < float(info.max)
        result, exact = result[fits], exact[fits]
        slack += np.maximum(np.abs(exact) * float(info.eps), float(info.smallest_subnormal)) * 0.501
    else:
        limits = np.iinfo(result.dtype)
        exact = exact.clip(limits.min, limits.max)
        slack = 0.56 if result.itemsize == 1 and magnitude < 256 else slack + 0.5
    excess = np.abs(result.astype(np.float64) - exact) - slack
    assert not excess.size or excess.max() <= 0


def assert_matches_twin(x, size, spec, layout="HWC", *, scales=None, out_dtype=None, threads=1, exact=False):
    parsed = parse_layout(layout)
    result = resize(
        x,
        None if scales else size,
        scale=scales,
        spec=spec,
        layout=layout,
        out_dtype=out_dtype,
        threads=threads,
    )
    expected = fraction_twin.resize(parsed.unpack(x), size, spec, scales, exact)
    assert result.dtype == np.dtype(out_dtype or x.dtype.name)
    assert result.flags.c_contiguous
    assert parsed.unpack(result).shape == expected.shape
    wide = {"int32", "int64", "float64"} & {x.dtype.name, result.dtype.name}
    magnitude = max(np.abs(x.astype(np.float64)).max(), np.abs(expected).max() / 2)
    assert_rounded_from(parsed.unpack(result), expected, magnitude, 2.0**-53 if wide else 2.0**-24)
    return result
