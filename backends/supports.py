"""Which calls a backend says that it takes."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct, structs

from ..reference import parse_layout
from .arithmetic import DType

View = Literal["contiguous", "cropped", "strided", "flipped", "permuted", "fortran"]
VIEWS: tuple[View, ...] = get_args(View)
Count = Annotated[int, Meta(ge=1)]


class Supports(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Every combination of these values. A backend supports the union of its tables."""

    profiles: tuple[str, ...] = ()
    dtypes: tuple[DType, ...] = ("uint8",)
    layouts: tuple[str, ...] = ("HWC",)
    channels: tuple[Count, ...] = ()
    max_channels: Count | None = None
    views: tuple[View, ...] = VIEWS
    contiguous: bool = False
    min_size: Count = 1
    max_size: Count | None = None
    scale: bool = False
    alignment: Literal[1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096] = 1
    padding: Annotated[int, Meta(ge=0, le=1 << 20)] = 0

    def __post_init__(self) -> None:
        if not (self.dtypes and self.layouts and self.views):
            raise ValueError("supports needs at least one dtype, one layout and one view")
        structs.force_setattr(self, "layouts", tuple(parse_layout(text).name for text in self.layouts))
        if self.contiguous:
            structs.force_setattr(self, "views", ("contiguous",))

    def takes_channels(self, count: int) -> bool:
        return (not self.channels or count in self.channels) and count <= (self.max_channels or count)

    def takes_lengths(self, lengths: tuple[int, ...]) -> bool:
        return min(lengths) >= self.min_size and (self.max_size is None or max(lengths) <= self.max_size)
