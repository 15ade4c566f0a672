"""Where a pipeline puts an image: its size, crop and pad stages together."""

import numpy as np
from msgspec import Struct

from ....reference import AxisMap, Spec, axis_maps
from .frames import Crop, Pad, Window, windows
from .sizes import Lengths, Size, SizeRule

# The rows of a table of placements: the four of the window before, the resized lengths, and four after.
BEFORE, RESIZED, AFTER = slice(0, 4), 4, slice(5, 9)


class Placement(Struct, frozen=True):
    """What becomes of an image of one size: it is framed, resized, and framed again."""

    source: Size
    before: Window
    resized: Size
    after: Window
    # If it is set, the resize maps by this and not by the ratio of its lengths.
    factor: float | None = None

    def maps(self, spec: Spec) -> tuple[AxisMap, ...]:
        """Return the mapping of each axis of the resize, for just the outputs that are kept."""
        spec = spec.changed(use_scale=True, filter_unchanged=self.factor != 1) if self.factor else spec
        whole = axis_maps(spec, self.before.total, self.resized, self.factor)
        return tuple(
            each._replace(target=kept, offset=each.offset + first * each.slope)
            for each, first, kept in zip(whole, self.after.first, self.after.kept, strict=True)
        )

    @property
    def gains(self) -> tuple[float, ...]:
        """For each axis, the output pixels in one pixel of the image."""
        return tuple(self.factor or m / n for n, m in zip(self.before.total, self.resized, strict=True))

    @property
    def origin(self) -> tuple[float, ...]:
        """Where the image's top left corner lies in the output."""
        before, after = self.before, self.after
        return tuple(
            (before.lead[axis] - before.first[axis]) * gain + after.lead[axis] - after.first[axis]
            for axis, gain in enumerate(self.gains)
        )


class Geometry(Struct, frozen=True, forbid_unknown_fields=True):
    """The rules that give a placement for any size."""

    size: SizeRule
    crop: Crop | None = None
    pad: Pad | None = None

    def frames(self, before_resize: bool) -> tuple[Crop | None, Pad | None]:
        """Return the crop and the pad that come on that side of the resize."""
        crop, pad = self.crop, self.pad
        return (
            crop if crop and crop.before_resize == before_resize else None,
            pad if pad and pad.before_resize == before_resize else None,
        )

    def table(self, sizes: Lengths) -> Lengths:
        """Return the placements of many sizes, indexed by size, row and axis."""
        before = windows(sizes, *self.frames(before_resize=True))
        resized = self.size.scaled(before[-1]).lengths
        return np.stack([*before, resized, *windows(resized, *self.frames(before_resize=False))], axis=1)

    def placement(self, size: Size) -> Placement:
        rows = [(height, width) for height, width in self.table(np.array([size]))[0].tolist()]
        before = Window(*rows[BEFORE])
        factor = float(self.size.scaled(np.array([before.total])).factors[0])
        is_exact = all(abs(n * factor - m) < 1e-4 for n, m in zip(before.total, rows[RESIZED], strict=True))
        maps_by_factor = self.size.maps_by_factor and not is_exact
        return Placement(
            size, before, rows[RESIZED], Window(*rows[AFTER]), factor if maps_by_factor else None
        )
