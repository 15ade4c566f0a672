"""How far an output lies from the exact result, whether or not that is allowed."""

from ...backends.arithmetic import Arithmetic
from .comparison import compare
from .copies import closest_copies, copies_values
from .finding import LARGEST_ERROR
from .fixed import differences
from .sample import ResizeSample
from .strips import Strips


def distance_from_oracle(sample: ResizeSample, allowed: tuple[Arithmetic, ...]) -> float:
    """Return the largest distance from the clamped result. Nearest may settle its ties either way."""
    if copies_values(sample):
        finding = differences(sample.output, closest_copies(sample, allowed))
        return finding.error if finding else 0.0
    largest, dtype_range = 0.0, sample.dtype_range
    for strip in Strips(sample, sample.exact_taps()):
        got, expected, _ = strip.compared(strip.resized(strip.taps))
        if not dtype_range.eps:
            expected.clip(dtype_range.low, dtype_range.high, out=expected)
        largest = max(largest, compare(got, expected, None, 0.0, 0.0, dtype_range).error)
    return min(largest, LARGEST_ERROR)
