"""Decoding and encoding 8-bit and 16-bit values by table."""

from libc.stdint cimport uint8_t, uint16_t

ctypedef fused code:
    uint8_t
    uint16_t

ctypedef fused real:
    float
    double


def decode(const code[::1] codes, const real[::1] table, real[::1] light):
    """Look up each code. The table must have an entry for every value of the codes' type."""
    cdef Py_ssize_t k
    with nogil:
        for k in range(codes.shape[0]):
            light[k] = table[codes[k]]


def encode(
    const double[::1] light, const uint16_t[::1] guesses, const double[::1] thresholds, code[::1] codes
):
    """Find the code of each value: the number of thresholds that it has reached.

    `guesses` has that number for evenly spaced values from 0 to 1, so close together that at most one
    threshold lies between two of them. The last threshold is out of reach.
    """
    cdef double steps = guesses.shape[0] - 1, value
    cdef Py_ssize_t k, guess
    with nogil:
        for k in range(light.shape[0]):
            value = light[k] if light[k] > 0 else 0  # NaN too becomes 0
            value = value if value < 1 else 1
            guess = guesses[<int>(value * steps)]
            codes[k] = <code>(guess + (value >= thresholds[guess]))
