"""A small, right, separable resizer whose every step can be replaced."""

import numpy as np
from taps import PROFILES, table


def spatial_axes(array, size):
    """Layouts here are HW, HWC, or N and C followed by the spatial axes; the ranks tell them apart."""
    first = 2 if array.ndim - len(size) == 2 else 0
    return range(first, first + len(size))


def shrinking_first(passes):
    return sorted(passes, key=lambda p: p[2] / p[1])


def weighted_sum(rows, index, weight):
    """One pass: (n, rest) to (m, rest), in the rows' own type."""
    return np.einsum("mt,mtr->mr", weight.astype(rows.dtype), rows[index])


def half_up(values):
    return np.floor(values + 0.5)


def store(values, dtype, rounding=np.rint):
    """Narrow floats to `dtype`, rounding and saturating if it is an integer type."""
    if dtype.kind == "f":
        return values.astype(dtype)
    limits = np.iinfo(dtype)
    # The largest int64 is not a float64, so stop at the float below it.
    top = min(limits.max, 2**63 - 1024)
    return np.clip(rounding(values.astype(np.float64)), limits.min, top).astype(dtype)


def to_byte(values):
    return np.clip(half_up(values), 0, 255)


def resize(
    array,
    size,
    like,
    *,
    work=np.float64,
    order=shrinking_first,
    reindex=None,
    reweigh=None,
    apply=weighted_sum,
    between=None,
    finish=store,
    filter_unchanged=False,
    **changes,
):
    """Resize as the profile `like` does, with `changes` to the arguments of `taps.table`.

    `order` sorts the passes, each (axis, n, m), which arrive outermost first. `reindex` and `reweigh` edit
    each axis's table, `apply` does one pass in the type `work`, `between` edits the intermediate image,
    and `finish` narrows the result. Nearest only copies.
    """
    spec = PROFILES[like] | changes
    copies = spec.get("kernel") == "nearest"
    passes = [(axis, array.shape[axis], m) for axis, m in zip(spatial_axes(array, size), size, strict=True)]
    values = array.copy() if copies else array.astype(work)
    for done, (axis, n, m) in enumerate(order([p for p in passes if filter_unchanged or p[1] != p[2]])):
        index, weight = table(n, m, **spec)
        if reindex:
            index = reindex(index)
        if copies:
            values = values.take(index[:, 0], axis)
            continue
        if done and between:
            values = between(values)
        rows = values.swapaxes(0, axis)
        summed = apply(rows.reshape(n, -1), index, reweigh(weight) if reweigh else weight)
        values = summed.reshape(m, *rows.shape[1:]).swapaxes(0, axis)
    return np.ascontiguousarray(values if copies else finish(values, array.dtype))


def unrounded(array, size, like, **changes):
    """The result in float64, for resizers that go on to work with it."""
    return resize(array.astype(np.float64), size, like, **changes)
