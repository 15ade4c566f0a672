"""A short fingerprint of a wrong output's errors, which rounding barely moves and any other fault does.

A count and a largest error cannot tell a mirrored image from a black one, and a hash would change with
another processor's rounding. So the errors are projected onto a few fixed directions: their mean, and some
random ones. Two sets of projections lie about as far apart as the two sets of errors, in root mean square.

    character 0       the number of values in error, as a power of the square root of 2
    character 1       their mean error, in half levels, modulo 64
    characters 2-13   the random projections, likewise
"""

import math
import string
from functools import cache
from typing import NamedTuple

import numpy as np

from ...backends import bfloat16
from ..cases.case import NONFINITE
from ..cases.randomness import random_words
from ..judge.finding import NUMERIC
from ..judge.sample import Array, Floats
from ..operators.registry import operator_of
from .errors import errors_in_levels
from .evidence import FailedCall

DIGITS = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"
PROJECTIONS = 12
LENGTH = 2 + PROJECTIONS
DIGITS_PER_LEVEL = 2
# If every value moves by a level, the squared distance follows chi-squared with 12 degrees of freedom, or a
# lighter tail, and passes this once in 1e8 cases. Unrelated errors fall within it 5 times in 1e8.
MAX_SQUARED_DISTANCE = 62.0
# A level is 1 for bytes. For wider types it is this share of the values' span, which is what float32
# coordinates on an axis of some thousands can differ by.
LEVEL_OF_SPAN = 2.0**-13
# Values this many levels from the exact result or closer are taken as right, so their rounding adds nothing.
RIGHT_WITHIN = 1.5
# With fewer values in error, one more that rounding pushed out of bounds would look like another fault.
MIN_COUNT = 3
# A prime, so that no row of an image meets the same weights as another.
BLOCK = 4093
# The exact result of a larger output would take too much memory, so its values stand in for its errors.
MAX_EXACT_VALUES = 1 << 25


class ErrorSums(NamedTuple):
    """The projections of an output's errors in levels, the plain sum first, over so many wrong values."""

    sums: Floats
    wrong: int
    # The least difference that the output's type can hold, at the size of these values.
    step: float

    def fingerprint(self) -> str:
        power = math.ceil(2 * math.log2(max(self.wrong, MIN_COUNT)))
        digits = np.rint(self._levels(power) * DIGITS_PER_LEVEL) % len(DIGITS)
        return "".join(DIGITS[int(digit)] for digit in (power, *digits))

    def fits(self, fingerprint: str) -> bool:
        """Whether these errors differ from those of the fingerprint by no more than rounding."""
        power, *digits = map(DIGITS.index, fingerprint)
        period = len(DIGITS) / DIGITS_PER_LEVEL
        apart = self._levels(power) - np.array(digits) / DIGITS_PER_LEVEL
        apart = np.abs((apart + period / 2) % period - period / 2)
        max_mean = max(1.0, self.wrong / 2 ** (power / 2)) + 0.5 / DIGITS_PER_LEVEL
        return bool(apart[0] <= max_mean and np.square(apart[1:]).sum() <= MAX_SQUARED_DISTANCE)

    def _levels(self, power: int) -> Floats:
        """Scale the sums so that each moves by about 1 when every wrong value moves by a level."""
        count = 2 ** (power / 2)
        return np.asarray(self.sums / np.array([count, *[math.sqrt(count)] * PROJECTIONS]))


def error_sums(failed: FailedCall) -> ErrorSums | None:
    """Measure the errors of every array that the call gave, or return None if it gave none."""
    arrays = [each for each in (failed.output, failed.other_output) if isinstance(each, np.ndarray)]
    if not arrays or not arrays[0].size:
        return None
    expected = _expected(failed, arrays[0])
    step, level = _step_and_level(failed, arrays[0], expected)
    sums, wrong = np.zeros(1 + PROJECTIONS), 0
    for array in arrays:
        got, count = array.reshape(-1), 0
        for number, start in enumerate(range(0, got.size, BLOCK)):
            block = slice(start, start + BLOCK)
            errors, wrong_here = _errors(got[block], expected[block], level, failed)
            count += wrong_here
            if wrong_here:  # each block has signs of its own, or errors that lie a block apart could cancel
                sums += _weights()[:, : errors.size] @ errors * _signs()[number % BLOCK]
        wrong = max(wrong, count)
    return ErrorSums(sums / len(arrays), wrong, step)


def finite_range(values: Array) -> tuple[float, float]:
    """Return the least and the greatest finite value, or zeros if there is none."""
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 0.0)
    if math.isfinite(low) and math.isfinite(high):
        return low, high
    return finite_range(values[np.isfinite(values)])


def _expected(failed: FailedCall, output: Array) -> Array:
    """Return the peer's output or the exact result, flattened. If neither is comparable, return zeros."""
    expected = failed.peer_output
    has_exact_result = not failed.has_peer and not failed.case.form and output.size <= MAX_EXACT_VALUES
    if has_exact_result:
        with np.errstate(all="ignore"):
            expected = operator_of(failed.case).expected(failed.profile, failed.case, failed.source)
        if output.dtype.kind in "iu":
            expected = expected.clip(np.iinfo(output.dtype).min, np.iinfo(output.dtype).max)
    if expected is None or expected.shape != output.shape:
        return np.broadcast_to(0.0, output.size)
    return expected.reshape(-1)


def _step_and_level(failed: FailedCall, output: Array, expected: Array) -> tuple[float, float]:
    """Neither depends on the output's values, so a worse output cannot widen its own allowance."""
    ends = (*finite_range(failed.source), *finite_range(expected))
    peak = max(map(abs, ends))
    # Each end is scaled first, since the span of float64 values can overflow.
    share_of_span = max(ends) * LEVEL_OF_SPAN - min(ends) * LEVEL_OF_SPAN
    if output.dtype.kind == "f":
        info = np.finfo(output.dtype)
        eps = bfloat16.EPS if failed.case.result_dtype == bfloat16.NAME else float(info.eps)
        step = eps * max(peak, float(info.tiny))
    else:
        step = max(1.0, peak * float(np.finfo(np.float64).eps))
    # A sum of floats is rounded many times over, and an integer only once.
    rounding = 4 * step if output.dtype.kind == "f" and output.itemsize > 2 else step
    return rounding, max(rounding, share_of_span)


def _errors(got: Array, expected: Array, level: float, failed: FailedCall) -> tuple[Floats, int]:
    """Return by how many levels each value lies beyond what could be right, and how many do."""
    if failed.case.content in NONFINITE and failed.finding.kind in NUMERIC and not failed.has_peer:
        # The judge allows these, and how far a zero weight spreads them depends on the code path.
        is_finite = np.isfinite(got) & np.isfinite(expected)
        got, expected = np.where(is_finite, got, 0), np.where(is_finite, expected, 0)
    errors, floor = np.empty(got.size), RIGHT_WITHIN * level + failed.policy.atol
    got, expected = np.ascontiguousarray(got, np.float64), np.asarray(expected, np.float64)
    return errors, errors_in_levels(got, expected, floor, failed.policy.rtol, level, errors)


@cache
def _weights() -> Floats:
    """Return a row of ones, and rows of uniform noise with variance 1."""
    unit = (random_words(2, PROJECTIONS * BLOCK) >> np.uint64(11)) / 2.0**53
    return np.vstack([np.ones(BLOCK), (2 * unit.reshape(PROJECTIONS, BLOCK) - 1) * math.sqrt(3)])


@cache
def _signs() -> Floats:
    """Return a row of signs for each block. The plain sum's is always positive."""
    bits = random_words(3, PROJECTIONS * BLOCK).reshape(BLOCK, PROJECTIONS) & np.uint64(1)
    return np.hstack([np.ones((BLOCK, 1)), np.where(bits, 1.0, -1.0)])
