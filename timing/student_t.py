"""Quantiles of Student's t distribution.

SciPy has them, but installing a recent SciPy would replace the NumPy 1.26 of the project under test.
"""

from functools import cache
from math import cos, pi, sin, sqrt, tan


def _chance_within(angle: float, degrees_of_freedom: int) -> float:
    """Return the chance that |t| is below `sqrt(degrees_of_freedom) * tan(angle)`.

    For whole degrees of freedom it is a finite series: Abramowitz and Stegun, 26.7.3 and 26.7.4.
    """
    is_odd = degrees_of_freedom % 2
    term, total = cos(angle) if is_odd else 1.0, 0.0
    for power in range(is_odd, degrees_of_freedom - 1, 2):
        total += term
        term *= cos(angle) ** 2 * (power + 1) / (power + 2)
    return (angle + sin(angle) * total) * 2 / pi if is_odd else sin(angle) * total


@cache
def upper_quantile(chance: float, degrees_of_freedom: int) -> float:
    """Return the value that t exceeds with this chance, which is at most a half."""
    low, high = 0.0, pi / 2
    for _ in range(60):
        middle = (low + high) / 2
        if _chance_within(middle, degrees_of_freedom) < 1 - 2 * chance:
            low = middle
        else:
            high = middle
    return sqrt(degrees_of_freedom) * tan(high)
