"""The product of two tap tables."""

from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t

import numpy as np

from ..errors import InputError

MAX_TABLE_WEIGHTS = 2 ** 26
MAX_PRODUCTS = 2 ** 33


cpdef check_size(source, target, width):
    if target * width > MAX_TABLE_WEIGHTS:
        raise InputError(
            f"resizing {source} to {target} needs {target * width:,} weights, "
            f"past the limit of {MAX_TABLE_WEIGHTS:,}."
        )


def product(
    const double[:, :] shares, const int64_t[:, :] rows, const int64_t[:, :] starts, const double[:, :] inner,
    source
):
    """Return the first indices and the weights of a table.

    Its row i is the sum over k of `shares[i, k]` times row `rows[i, k]` of `inner`, laid from `starts[i, k]`.
    Row -1 is a single weight of 1.
    """
    cdef Py_ssize_t count = shares.shape[0], terms = shares.shape[1], inner_width = inner.shape[1]
    cdef Py_ssize_t width = 1, i, k, j, at
    cdef int64_t low, high
    if <double>count * terms * inner_width > MAX_PRODUCTS:
        raise InputError(
            f"resizing {source} to {count} through two such wide filters is past the limit of "
            f"{MAX_PRODUCTS:,} products."
        )
    first_array = np.zeros(count, np.int64)
    cdef int64_t[::1] first = first_array
    for i in range(count):
        low, high = INT64_MAX, INT64_MIN
        for k in range(terms):
            if shares[i, k] != 0:
                low = min(low, starts[i, k])
                high = max(high, starts[i, k] + (inner_width if rows[i, k] >= 0 else 1))
        if low < high:
            first[i], width = low, max(width, high - low)
    check_size(source, count, width)
    weights_array = np.zeros((count, width))
    cdef double[:, ::1] weights = weights_array
    for i in range(count):
        for k in range(terms):
            if shares[i, k] == 0:
                continue
            at = starts[i, k] - first[i]
            if rows[i, k] < 0:
                weights[i, at] += shares[i, k]
                continue
            for j in range(inner_width):
                weights[i, at + j] += shares[i, k] * inner[rows[i, k], j]
    return first_array, weights_array
