"""The function that is being identified, and the sizes at which it is called."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...conformance.cases.case import Case
from ...conformance.judge.sample import Array, range_of
from ...reference import Spec, oracle
from ..probe.prober import Sample
from ..probe.probes import spec_for

# It takes a channels-last image and a size, and returns None where it cannot resize that.
Resize = Callable[[Array, tuple[int, ...]], Array | None]


class View(NamedTuple):
    """A resize from `source` to `size`. What is returned of the result begins at output `start`."""

    source: tuple[int, ...]
    size: tuple[int, ...]
    start: tuple[int, ...] = ()


class Seen(NamedTuple):
    """An image, and what was returned of its result. Both have their channels last."""

    view: View
    source: Array
    output: Array

    @property
    def part(self) -> tuple[slice, ...]:
        """Index the output in the whole result."""
        starts = self.view.start or (0,) * len(self.view.size)
        return tuple(slice(at, at + m) for at, m in zip(starts, self.output.shape, strict=False))

    @property
    def case(self) -> Case:
        source, size, _ = self.view
        dtype, returned = self.source.dtype.name, self.output.dtype.name
        return Case(
            *("probe", dtype, "DHWC"[3 - len(size) :], source, size),
            channels=self.source.shape[-1],
            content="",
            out_dtype=None if returned == dtype else returned,
        )

    def sample(self, spec: Spec) -> Sample:
        """Return it as the judge takes it. The outputs that were not seen are the Spec's own."""
        case = self.case
        if self.output.shape[:-1] == case.size:
            return Sample(case, self.source, self.output)
        exact = oracle(self.source, case.size, spec=spec_for(spec, case), layout=case.layout)
        limits = range_of(self.output.dtype)
        whole = (
            (exact if limits.eps else np.rint(exact)).clip(limits.low, limits.high).astype(self.output.dtype)
        )
        whole[self.part] = self.output
        return Sample(case, self.source, whole)
