"""How far an output lies from the exact result, whether or not that is allowed."""

from ...backends.arithmetic import Arithmetic
from .alpha import AlphaStrip, channels_last
from .comparison import compare
from .derived import closest_copies, copies_values, strip_kind
from .fixed import differences
from .strips import ResizeSample, Strips


def distance_from_oracle(problem: ResizeSample, allowed: tuple[Arithmetic, ...]) -> float:
    """The largest, from the clamped result. Nearest may settle its ties either way."""
    if copies_values(problem):
        finding = differences(problem.output, closest_copies(problem, allowed))
        return finding.error if finding else 0.0
    kind, largest = strip_kind(problem), 0.0
    problem = channels_last(problem) if kind is AlphaStrip else problem
    for strip in Strips(problem, problem.exact_taps(), kind):
        got, due, slack = strip.judged(strip.resized(strip.taps))
        due = (
            due if strip.dtype_range.eps else due.clip(strip.dtype_range.low, strip.dtype_range.high, out=due)
        )
        largest = max(largest, compare(got, due, slack, 0.0, 0.0, strip.dtype_range).error)
    return min(largest, 1e308)
