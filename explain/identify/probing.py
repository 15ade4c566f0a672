"""Calling a black box on the probes."""

from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from ...backends.arithmetic import DTYPES
from ...conformance.cases.case import Case
from ...conformance.judge.sample import range_of
from ...conformance.judge.tolerance.uncertainty import coordinates
from ...reference import InputError, Spec, axis_maps, parse_layout
from ..probe import probes
from ..probe.prober import Prober, Sample

# The kernel is measured this far from its centre, in source pixels.
KERNEL_REACH = 5


class CannotProbe(InputError):
    """The function gives no result for the probes, so nothing can be said of its Spec."""


class BlackBox:
    """A backend that is called on seeded noise. `form` is a case whose dtype, layout and channels work."""

    def __init__(self, prober: Prober) -> None:
        self.prober = prober
        self.random = np.random.default_rng(20)
        self.form = self._working_form()

    def _working_form(self) -> Case:
        """Find a dtype, layout and channel count on which it gives an output. Two axes are preferred."""
        prober = self.prober
        name, supports = prober.profile.name, prober.profile.supports
        if all(table.fixes_lengths for table in supports):
            raise CannotProbe(
                f"{name} has its size or scale fixed, so it cannot be probed. Use --input and --output."
            )
        tables = [table for table in supports if set(table.dtypes) & set(DTYPES)]
        if supports and not tables:
            raise CannotProbe(f"{name} takes only bfloat16, and the probes are of NumPy's dtypes.")
        for table in tables:
            dtype = next(each for each in table.dtypes if each in DTYPES)
            layout = min(map(parse_layout, table.layouts), key=lambda each: abs(len(each.spatial) - 2))
            counts = [1] if layout.channel_axis is None else [count * layout.block for count in (1, 3, 4, 2)]
            for channels in [*counts, *table.channels]:
                form = Case("", dtype, layout.name, (), (), channels=channels)
                case = next(probes.cases_for(probes.PLAIN[2], form))
                if prober.takes(case) and prober.sample(case, probes.noise(case, self.random)):
                    return case
        cause = prober.last_call_fault.message if prober.last_call_fault else "it supports none of the probes"
        raise CannotProbe(f"{name} gave no usable output. Check --layout and --dtype.\n{cause}")

    def outcomes(
        self, geometries: Iterable[probes.Geometry], overshoots: bool = False, channels: int | None = None
    ) -> list[tuple[Case, Sample | None]]:
        """Call it on each case that it supports. The sample is None where the call failed."""
        form = replace(self.form, channels=channels or self.form.channels)
        cases = [case for geometry in geometries for case in probes.cases_for(geometry, form)]
        return [
            (case, self.prober.sample(case, probes.noise(case, self.random, overshoots)))
            for case in filter(self.prober.takes, cases)
        ]

    def samples(
        self, geometries: Iterable[probes.Geometry], overshoots: bool = False, channels: int | None = None
    ) -> list[Sample]:
        return [sample for _, sample in self.outcomes(geometries, overshoots, channels) if sample]

    def alpha_samples(self) -> list[Sample]:
        """Return samples that could show premultiplying, unless those of the working form already can."""
        if parse_layout(self.form.layout).channel_axis is None or self.form.channels in (2, 4):
            return []
        return self.samples(probes.PLAIN[:2], channels=4) or self.samples(probes.PLAIN[:2], channels=2)

    def measured_kernel(self, spec: Spec) -> list[tuple[float, float]]:
        """Measure the response to one bright column on grey, enlarged, against distance in source pixels."""
        layout, dtype_range = parse_layout(self.form.layout), range_of(np.dtype(self.form.dtype))
        other_axes, middle = len(layout.spatial) - 1, 8
        case = replace(self.form, source=(*[4] * other_axes, 2 * middle + 1), size=(*[5] * other_axes, 191))
        grey = 0.25 if dtype_range.eps else min(dtype_range.high, probes.LARGEST_INTEGER) // 4
        image = np.full((1, *case.source, case.channels), grey, case.dtype)
        image[..., middle, :] = 3 * grey
        if not self.prober.takes(case) or not (sample := self.prober.sample(case, layout.pack(image))):
            return []
        rows = layout.unpack(sample.output)[..., -1].reshape(-1, case.size[-1])
        response = (rows[len(rows) // 2].astype(float) - grey) / (2 * grey)
        distances = coordinates(axis_maps(spec, case.source, case.size)[-1]) - middle
        return [
            (round(distance, 4), round(weight, 6))
            for distance, weight in zip(distances.tolist(), response.tolist(), strict=True)
            if abs(distance) <= KERNEL_REACH
        ]
