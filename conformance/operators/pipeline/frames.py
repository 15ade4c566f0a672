"""The crop and pad stages: which part of an image is kept, and where it is put."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from .sizes import ROUNDINGS, Length, Lengths, Rounding, Size

# The middle four are the centre, by how half of the spare length is rounded. "halves" halves each length,
# rounds both down, and subtracts. "outer_halves" subtracts the smaller's exact half, and then truncates.
AnchorRule = Literal["floor", "start", "ceil", "round_even", "halves", "outer_halves", "end"]
FrameKind = Literal["size", "multiple", "margin", "square", "share"]
PadMode = Literal["constant", "edge", "reflect", "symmetric", "wrap"]


class Anchor(Struct, frozen=True, forbid_unknown_fields=True):
    """Where the shorter of two lengths lies within the longer. `shift` moves it, as far as there is room."""

    rule: AnchorRule = "floor"
    shift: int = 0

    def offsets(self, inner: Lengths, outer: Lengths) -> Lengths:
        spare = outer - inner
        if self.rule in ("start", "end"):
            offsets = spare * (self.rule == "end")
        elif self.rule == "halves":
            offsets = outer // 2 - inner // 2
        elif self.rule == "outer_halves":
            offsets = outer // 2 - (inner + 1) // 2
        else:
            offsets = ROUNDINGS[self.rule](spare / 2).astype(np.int64)
        return np.asarray(np.minimum(np.maximum(offsets + self.shift, 0), spare))


class Frame(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The lengths to which an image is cropped or padded, and where it lies in them.

    | Kind       | The lengths                                                         |
    |------------|---------------------------------------------------------------------|
    | "size"     | `size`. A length of 0 leaves that axis alone                        |
    | "multiple" | the nearest multiples of `size`                                     |
    | "margin"   | its own, less or plus `size`                                        |
    | "square"   | `share` of its short side for a crop, or of its long side for a pad |
    | "share"    | `share` of its own                                                  |
    """

    kind: FrameKind
    size: tuple[Length, Length] = (0, 0)
    share: Annotated[float, Meta(gt=0, le=16)] = 1.0
    rounding: Rounding = "floor"
    anchors: tuple[Anchor, Anchor] = (Anchor(), Anchor())
    before_resize: bool = False

    def _wanted(self, lengths: Lengths, sign: int) -> Lengths:
        """Return the frame's lengths. `sign` is -1 for a crop and 1 for a pad."""
        size = np.array(self.size)
        if self.kind == "size":
            return np.where(size, size, lengths)
        if self.kind == "multiple":
            return np.asarray(lengths + sign * (-sign * lengths % np.maximum(size, 1)))
        if self.kind == "margin":
            return np.asarray(lengths + sign * size)
        if self.kind == "square":
            lengths = (np.max if sign > 0 else np.min)(lengths, axis=1, keepdims=True)
        wanted: Lengths = ROUNDINGS[self.rounding](lengths * self.share).astype(np.int64)
        return wanted

    def offsets(self, inner: Lengths, outer: Lengths) -> Lengths:
        return np.stack(
            [each.offsets(inner[:, k], outer[:, k]) for k, each in enumerate(self.anchors)], axis=1
        )


class Crop(Frame, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    def lengths(self, lengths: Lengths) -> Lengths:
        return np.minimum(lengths, np.maximum(self._wanted(lengths, -1), 1))


class Pad(Frame, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    mode: PadMode = "constant"
    # For each output channel, in levels of 255.
    fill: tuple[float, ...] = (0.0,)

    def lengths(self, lengths: Lengths) -> Lengths:
        return np.maximum(lengths, self._wanted(lengths, 1))


class Window(Struct, frozen=True):
    """The `kept` part of an image from `first` on, put at `lead` in an image of the size `total`."""

    first: Size
    kept: Size
    lead: Size
    total: Size

    @classmethod
    def whole(cls, size: Size) -> "Window":
        return cls((0, 0), size, (0, 0), size)

    @property
    def taken(self) -> tuple[slice, ...]:
        """Index the kept part in the image that it comes from."""
        return tuple(slice(at, at + n) for at, n in zip(self.first, self.kept, strict=True))

    @property
    def placed(self) -> tuple[slice, ...]:
        """Index the kept part in the image that it is put in."""
        return tuple(slice(at, at + n) for at, n in zip(self.lead, self.kept, strict=True))

    @property
    def is_padded(self) -> bool:
        return self.kept != self.total


def windows(lengths: Lengths, crop: Crop | None, pad: Pad | None) -> list[Lengths]:
    """Crop and then pad. Return the fields of a `Window`, each with a row for each size."""
    kept = crop.lengths(lengths) if crop else lengths
    total = pad.lengths(kept) if pad else kept
    zeros = np.zeros_like(lengths)
    return [
        crop.offsets(kept, lengths) if crop else zeros,
        kept,
        pad.offsets(kept, total) if pad else zeros,
        total,
    ]
