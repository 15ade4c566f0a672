"""Which calls a backend says that it takes."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct, structs

from ..reference import parse_layout
from ..reference.errors import unknown
from .arithmetic import DType, NumPyDType
from .forms import FORMS
from .views import Rows

View = Literal["contiguous", "cropped", "strided", "flipped", "permuted", "fortran"]
VIEWS: tuple[View, ...] = get_args(View)
# In these the pixels of a row lie side by side.
PACKED_VIEWS: tuple[View, ...] = ("contiguous", "cropped")
Count = Annotated[int, Meta(ge=1)]
Alignment = Literal[1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096]
Padding = Annotated[int, Meta(ge=0, le=1 << 20)]


class Supports(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A table of calls: every combination of these values. A backend supports the union of its tables."""

    profiles: tuple[str, ...] = ()
    dtypes: tuple[DType, ...] = ("uint8",)
    layouts: tuple[str, ...] = ("HWC",)
    channels: tuple[Count, ...] = ()
    max_channels: Count | None = None
    views: tuple[View, ...] = VIEWS
    contiguous: bool = False
    min_size: Count = 1
    max_size: Count | None = None
    # If it is not set, a function is given factors when it has a parameter named `scale`.
    scale: bool | None = None
    # Whether it takes `window=`, and whether several threads may call it at once.
    window: bool = False
    thread_safe: bool = False
    alignment: Alignment = 1
    padding: Padding = 0
    # The same for each row, of the input and of `out`; and whether `out` may be written in that padding.
    row_alignment: Alignment = 1
    row_padding: Padding = 0
    writes_padding: bool = False
    environments: tuple[str, ...] = ()
    except_environments: tuple[str, ...] = ()
    # The releases of the library that take these calls, as in ">=2.1".
    versions: str | None = None
    forms: tuple[str, ...] = ()
    # A table with these is for conversions to them, and for nothing else.
    out_dtypes: tuple[NumPyDType, ...] = ()
    # If false, it takes no share of a family's cases, only those that name its dtypes or layouts.
    shared: bool = True
    # What a compiled model has fixed. Each case is given these in place of its own.
    fixed_batch: Count | None = None
    fixed_input: tuple[Annotated[int, Meta(ge=0)], ...] = ()  # 0 leaves an axis free
    fixed_size: tuple[Count, ...] = ()
    fixed_scale: tuple[Annotated[float, Meta(gt=0)], ...] = ()
    fixed_out_dtype: NumPyDType | None = None
    # If set, every size is a box that the output fits inside, or covers, at the input's aspect ratio.
    fit: Literal["not-larger", "not-smaller"] | None = None

    def __post_init__(self) -> None:
        if not (self.dtypes and self.layouts and self.views):
            raise ValueError("supports needs at least one dtype, one layout and one view")
        structs.force_setattr(self, "layouts", tuple(parse_layout(text).name for text in self.layouts))
        for form in self.forms:
            if form not in FORMS:
                raise unknown("form", form, FORMS)
        if self.max_size and self.min_size > self.max_size:
            raise ValueError("min_size is more than max_size")
        if self.max_channels and max(self.channels, default=0) > self.max_channels:
            raise ValueError("channels lists more than max_channels")
        for fixed in filter(None, (self.fixed_input, self.fixed_size, self.fixed_scale)):
            if any(len(parse_layout(name).spatial) != len(fixed) for name in self.layouts):
                raise ValueError(f"{list(fixed)} needs an entry for each spatial axis of every layout")
        if self.fixed_out_dtype:
            structs.force_setattr(self, "out_dtypes", (self.fixed_out_dtype,))
        if self.contiguous:
            structs.force_setattr(self, "views", ("contiguous",))
        if self.rows:
            packed = tuple(view for view in self.views if view in PACKED_VIEWS)
            structs.force_setattr(self, "views", packed or PACKED_VIEWS)
        elif self.writes_padding:
            raise ValueError("writes_padding needs row_alignment or row_padding, to say how much there is")

    @property
    def rows(self) -> Rows | None:
        """How rows are padded, if they are."""
        if self.row_alignment == 1 and not self.row_padding:
            return None
        return Rows(self.row_alignment, self.row_padding, self.writes_padding)

    @property
    def fixes_anything(self) -> bool:
        return bool(self.fixed_batch or self.fixed_out_dtype or self.fixes_lengths)

    @property
    def fixes_lengths(self) -> bool:
        return bool(self.fixed_input or self.fixed_size or self.fixed_scale or self.fit)

    def is_for(self, environment: str) -> bool:
        listed = not self.environments or environment in self.environments
        return listed and environment not in self.except_environments

    def takes_channels(self, count: int) -> bool:
        return (not self.channels or count in self.channels) and count <= (self.max_channels or count)

    def takes_form(self, form: str) -> bool:
        """Whether it takes that form. The forms that stand for a refusal need no listing."""
        return form in self.forms or form not in FORMS

    def takes_lengths(self, lengths: tuple[int, ...]) -> bool:
        return min(lengths) >= self.min_size and (self.max_size is None or max(lengths) <= self.max_size)
