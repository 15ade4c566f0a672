"""Interpolating splines, as a polynomial for each half pixel of distance."""

from functools import cache
from math import comb, factorial, sqrt

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

PIECE_TERMS = 6
# The roots, inside the unit circle, of each B-spline sampled at whole numbers.
_POLES = {
    2: (sqrt(8) - 3,),
    3: (sqrt(3) - 2,),
    4: (-0.3613412259002201771, -0.01372542929733912136),
    5: (-0.4305753470999737919, -0.04309628820326465382),
}


@cache
def pieces(radius: int, degree: int | None) -> Floats:
    """Return the kernel of the B-spline of this degree, or else of the natural cubic through 2·radius pixels.

    Row j has the coefficients, lowest power first, of the kernel at distance j/2 + u, for u from 0 to 1/2.
    """
    table = _natural_cubic(radius) if degree is None else _cardinal(radius, degree)
    # Exactly 1 and 0, so that a whole coordinate reads one pixel.
    table[::2, 0] = np.arange(radius) == 0
    table.flags.writeable = False
    return table


def _shifted_power(origin: float, power: int) -> Floats:
    """Return the coefficients of (origin + u) ** power."""
    terms = np.zeros(PIECE_TERMS)
    terms[: power + 1] = [comb(power, k) * origin ** (power - k) for k in range(power + 1)]
    return terms


def _natural_cubic(radius: int) -> Floats:
    # curvature[i, j] is the second derivative at pixel i of the spline through an impulse at pixel j.
    count = 2 * radius
    impulses, curvature = np.eye(count), np.zeros((count, count))
    before, here, after = impulses[:-2], impulses[1:-1], impulses[2:]
    curvature[1:-1] = np.linalg.solve((before + 4 * here + after)[:, 1:-1], 6 * (before - 2 * here + after))
    left, right = radius - 1, radius
    table = np.zeros((count, PIECE_TERMS))
    for piece in range(count):
        pixel = left - piece // 2
        low, high = curvature[left, pixel], curvature[right, pixel]
        value = impulses[left, pixel]
        cubic = value, -value - low / 3 - high / 6, low / 2, (high - low) / 6
        table[piece] = sum(term * _shifted_power(piece % 2 / 2, power) for power, term in enumerate(cubic))
    return table


def _cardinal(radius: int, degree: int) -> Floats:
    # The filter that turns pixels into the B-splines' coefficients.
    reach = 2 * radius
    prefilter = np.ones(1)
    for pole in _POLES[degree]:
        response = (1 - pole) / (1 + pole) * pole ** np.abs(np.arange(-reach, reach + 1))
        prefilter = np.convolve(prefilter, response, "same")
    table = np.zeros((2 * radius, PIECE_TERMS))
    for step in range(2 * (degree + 1)):
        # The B-spline's polynomial this many half pixels from its left end. These sums are exact.
        knots = range(step // 2 + 1)
        terms = sum((-1) ** k * comb(degree + 1, k) * _shifted_power(step / 2 - k, degree) for k in knots)
        distance = step - (degree + 1)
        rows = np.arange(distance % 2, 2 * radius, 2)
        table[rows] += prefilter[reach + (rows - distance) // 2, None] * terms / factorial(degree)
    return table
