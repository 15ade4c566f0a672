"""What a pipeline means: each of its stages, as `identify` finds them and `--like` reads them."""

from typing import Annotated, Literal, get_args

import numpy as np
from msgspec import Meta, Struct

from ....backends.arithmetic import Arithmetic
from ....backends.declaration import Profile
from ....reference import Spec
from ...cases.case import Case
from ...judge.sample import Array
from .frames import Crop, Pad
from .geometry import Geometry
from .sizes import Size, SizeRule

Stage = Literal["size", "resize", "crop", "pad", "channels", "normalize", "layout"]
STAGES: tuple[Stage, ...] = get_args(Stage)
Order = Literal["CHW", "HWC", "HW", "CWH", "WHC", "WH"]
WHITE = 255


class ResizeStage(Struct, frozen=True, forbid_unknown_fields=True):
    spec: Spec
    arithmetic: Arithmetic = Arithmetic()
    # False if the resized values are not rounded to bytes.
    in_bytes: bool = True

    @property
    def meaning(self) -> Spec:
        """Its Spec, less the fields that depend on how a size is asked for."""
        return self.spec.changed(filter_unchanged=False).canonical(scaled=False)


class Normalization(Struct, frozen=True, forbid_unknown_fields=True):
    """Each output channel is its gain times a level of 0 to 255, plus its offset."""

    gain: tuple[float, ...]
    offset: tuple[float, ...]
    # How many levels the output's type can lose, if that is coarser than float32.
    error: Annotated[float, Meta(ge=0, le=8)] = 0.0

    def __post_init__(self) -> None:
        if len(self.gain) != len(self.offset) or not all(self.gain):
            raise ValueError("each channel needs a gain, which is not 0, and an offset")

    def levels(self, values: Array) -> Array:
        """Undo it, on values whose channels are last."""
        levels = np.empty(values.shape, np.float32)
        for channel, (gain, offset) in enumerate(zip(self.gain, self.offset, strict=True)):
            levels[..., channel] = (values[..., channel] - np.float32(offset)) / np.float32(gain)
        return levels

    def values(self, levels: Array) -> Array:
        return np.asarray(levels * np.array(self.gain) + np.array(self.offset))


class Storage(Struct, frozen=True, forbid_unknown_fields=True):
    """The layout stage: how the result is stored."""

    order: Order
    dtype: str
    batch: bool = False

    @property
    def name(self) -> str:
        return f"{self.dtype} as {'N' * self.batch}{self.order}"

    def image(self, output: Array) -> Array | None:
        """Return an output as (height, width, channels), or None if its rank is not that of this order."""
        order: str = self.order
        if "C" not in order:
            output, order = output[..., None], order + "C"
        output = without_batch(output, 3)
        return output.transpose([order.index(axis) for axis in "HWC"]) if output.ndim == 3 else None

    def stored(self, image: Array) -> Array:
        """Return an image in this order, without a batch axis."""
        if "C" not in self.order:
            image = image[..., 0]
        return image.transpose(["HWC".index(axis) for axis in self.order])


def without_batch(output: Array, rank: int) -> Array:
    """Drop leading axes of length 1, down to that rank."""
    while output.ndim > rank and output.shape[0] == 1:
        output = output[0]
    return output


class Stages(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    size: SizeRule
    resize: ResizeStage
    crop: Crop | None = None
    pad: Pad | None = None
    # For each output channel, the channel of the RGB image that it holds.
    channels: tuple[Annotated[int, Meta(ge=0, le=2)], ...]
    normalize: Normalization
    layout: Storage

    def __post_init__(self) -> None:
        count = len(self.channels)
        if (
            not count
            or len(self.normalize.gain) != count
            or (self.pad and len(self.pad.fill) not in (1, count))
        ):
            raise ValueError("normalize and the fill need a value for each of the channels")

    @property
    def geometry(self) -> Geometry:
        return Geometry(self.size, self.crop, self.pad)


class Reference(Struct, frozen=True):
    """A pipeline that others are meant to be like, and the sizes at which that can be asked."""

    stages: Stages
    # The one size that it takes, if it is a model with a fixed input.
    only_size: Size | None = None
    # The sizes on which it raises.
    refused: tuple[Size, ...] = ()


class PipelineProfile(Profile, frozen=True):
    """A pipeline to call. Its `spec` is only for show; it is judged by its reference, if it has one."""

    reference: Reference | None = None
    cases: tuple[Case, ...] = ()
