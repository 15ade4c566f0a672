"""Requests that can be planned down any path, and the plain path that the others are compared with."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from engine_checks import assert_rounded_from, noise, stored
from resizecheck.reference import Spec, axis_maps, build_taps, instruction_set, parse_layout
from resizecheck.reference.engine.dispatch import use_instruction_set
from resizecheck.reference.engine.paths import ForcedPlan

# One pixel at a time in float64, with no shuffle, shortcut or tile.
PLAIN = {
    "copies": False,
    "double_precision": True,
    "direct": False,
    "horizontal": "by_pixel",
    "tiled": False,
    "gather": "copy_runs",
    "prefetch": False,
}


@dataclass(frozen=True)
class Request:
    spec: Spec
    dtype: str
    layout: str
    shape: tuple[int, ...]
    size: tuple[int, ...]
    storage: str = "plain"
    guard_at_end: bool = True

    def __str__(self):
        return f"{self.spec.kernel}-{self.dtype}-{self.layout}-{self.shape}-{self.size}-{self.storage}"

    @cached_property
    def source(self):
        values = noise(self.shape, self.dtype)
        if self.spec.premultiply_alpha:  # dividing by an alpha near zero would magnify rounding
            values = np.abs(values) / 2 + 0.5 if values.dtype.kind == "f" else np.abs(values // 2) + 32
        return stored(values, self.storage, self.guard_at_end)

    @cached_property
    def taps(self):
        lengths = [self.shape[axis] for axis in parse_layout(self.layout).spatial]
        return [build_taps(self.spec, each) for each in axis_maps(self.spec, lengths, self.size)]

    def plan(self, forced, out_dtype=None, **options):
        layout = parse_layout(self.layout)
        alpha_order = layout.canonical_order if self.spec.premultiply_alpha else None
        out_dtype = out_dtype or self.dtype
        return ForcedPlan(self.source, layout.spatial, self.taps, out_dtype, alpha_order, forced, **options)

    def plain_result(self):
        """Return the unrounded result of the plain path in the baseline build."""
        before = instruction_set()
        use_instruction_set("baseline")
        try:
            plan = self.plan(PLAIN, "float64")
        finally:
            use_instruction_set(before)
        taken = {decision: plan.path[decision] for decision in PLAIN}
        assert taken in (PLAIN, {**PLAIN, "horizontal": "none"})
        return plan.run()

    def assert_all_match_plain(self, plans):
        expected = self.plain_result()
        magnitude = max(np.abs(self.source.astype(np.float64)).max(), np.abs(expected).max() / 2)
        for plan in plans:
            result = plan.run()
            try:
                if self.spec.kernel == "nearest":
                    assert np.array_equal(result, expected)
                else:
                    precision = 2.0**-53 if plan.path["double_precision"] else 2.0**-24
                    assert_rounded_from(result, expected, magnitude, precision)
            except AssertionError as error:
                error.add_note(f"{self} by {plan.path}")
                raise
            result.view(np.uint8)[...] ^= (
                0xA5  # or the next result could inherit right values with its memory
            )
