"""What the judge asks of a stage."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ....backends.arithmetic import Arithmetic
from ....reference import Spec
from ..sample import Array, Flags, Floats, ResizeSample
from ..tolerance.uncertainty import Drift
from ..tolerance.variants import Variant

# Carries an error in each source value to the outputs, through the magnitudes of the weights.
Spread = Callable[[Array], Floats]
# Gives the staged form of some pixels.
Staged = Callable[[Array], Array]
Limits = tuple[Floats, Floats]


class Compared(NamedTuple):
    """The values to compare, and any allowance beyond the arithmetic's."""

    got: Array
    expected: Floats
    slack: Floats | None = None


class Stage(ABC):
    """A step before or after the tap tables. Each method's default is to change nothing.

    The tables act on *staged* values, such as colour that is premultiplied, and bounds hold for those.
    """

    # Whether `compared` gives the output as it is, so that only `limits` can say what is allowed.
    compares_outputs = False

    @abstractmethod
    def applies(self, spec: Spec) -> bool: ...

    # Its value.

    def before(self, sample: ResizeSample, values: Array) -> Array:
        """Return the staged form of some source values."""
        return values

    def after(self, sample: ResizeSample, image: Array, rows: slice | None, staged: Staged) -> None:
        """Change, in place, these rows of what the tables gave."""
        return

    def unstaged(self, sample: ResizeSample, image: Floats) -> Floats:
        """Return the output that a staged result stands for."""
        return image

    def overflowing(self, sample: ResizeSample) -> Flags | bool:
        """Flag the floats of the source whose staged form a library cannot hold."""
        return False

    # Its bound.

    def errors(self, sample: ResizeSample, arithmetic: Arithmetic, staged: Array | float) -> Floats | float:
        """Return the error of computing each of these staged values."""
        return 0.0

    def clear_constants(self, sample: ResizeSample, image: Floats, rows: slice | None) -> None:
        """Set to zero, in place, the values of outputs that depend on no source value."""
        return

    def compared(self, sample: ResizeSample, source: Array, values: Compared, spread: Spread) -> Compared:
        """Stage the output, and add this stage's own errors to the slack. `source` is staged."""
        return values

    def limits(
        self, sample: ResizeSample, variant: Variant, source: Array, staged: Limits, spread: Spread
    ) -> Limits | None:
        """If it stages values, turn limits on the staged result into limits on the rounded output."""
        return None

    def undefined(self, sample: ResizeSample, output: Array) -> Flags | bool:
        """Flag the values of an output that mean nothing, and so may be anything."""
        return False

    def settle_ties(self, sample: ResizeSample, drift: Drift) -> ResizeSample:
        """Return the sample with this stage's ties as the output has them."""
        return sample

    def tie_extremes(self, sample: ResizeSample, drift: Drift) -> Iterator[ResizeSample]:
        """Yield samples that between them give each value every result that this stage's ties allow."""
        yield sample

    # Its laws.

    def flat_tolerance(self, sample: ResizeSample, level: Array) -> Floats | float:
        """Return how far each plane of a flat 8-bit image may move from its `level`."""
        return 0.0
