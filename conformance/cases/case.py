"""One call to make and judge."""

from collections.abc import Sequence
from functools import cache
from math import floor, prod
from operator import mul
from typing import Any, Literal, get_args

from msgspec import Struct

from ...backends import bfloat16
from ...backends.declaration import DEFAULT_ENVIRONMENT, RESIZE
from ...backends.supports import Supports
from ...reference import InputError, Spec, parse_layout

Content = Literal[
    "noise",
    "wide",
    "binary",
    "flat",
    "flat-max",
    "ramp",
    "checker",
    "impulses",
    "border",
    "adjacent",
    "offset",
    "extreme",
    "tiny",
    "nan",
    "infinity",
    "outlier",
    "grey",
    "opaque",
    "equal-rows",
    "equal-columns",
    "empty",
    "empty-regions",
    "nearly-grey",
    "nearly-opaque",
    "nearly-equal-rows",
    "nearly-equal-columns",
    "nearly-empty",
    "nearly-flat",
    "picture",
]
CONTENTS: tuple[Content, ...] = get_args(Content)
NONFINITE = ("nan", "infinity")
# Noise with one such value in each image, which only floats can hold.
PLANTED = (*NONFINITE, "outlier")
# The call comes between others with other values in the same array, or beside others in other threads.
SEQUENCES = ("refilled", "threads")
# A window's ends are multiples of this part of a pixel, which float32 holds exactly.
WINDOW_STEPS = 16

AXIS_WORDS = {"W": "width", "H": "height", "D": "depth"}


def size_text(lengths: tuple[Any, ...]) -> str:
    """Write lengths with the width first, as image tools do."""
    return "x".join(map(str, reversed(lengths)))


class Picture(Struct, frozen=True, gc=False):
    """A user's picture: its name as it was given, where it is, and its (height, width, channels)."""

    name: str
    path: str
    shape: tuple[int, ...]
    dtype: str


class Case(Struct, frozen=True, gc=False, omit_defaults=True):
    """The parameters of one call. `source`, `size` and `scale` follow the layout's spatial axes."""

    family: str
    dtype: str
    layout: str
    source: tuple[int, ...]
    size: tuple[int, ...]
    scale: tuple[float, ...] | None = None
    channels: int = 1
    batch: int = 1
    content: str = "noise"
    view: str = "contiguous"
    environment: str = DEFAULT_ENVIRONMENT
    out_dtype: str | None = None
    operator: str = RESIZE
    form: str = ""
    # The part of the source that is resized: a start for each axis, then an end for each, as shares of its
    # length. So it suits any lengths, and shrinks with them.
    window: tuple[float, ...] | None = None
    sequence: str = ""
    picture: Picture | None = None
    # If false, the call is made once, with its input against the guard after it.
    repeat: bool = True

    @property
    def is_plain(self) -> bool:
        """Whether it is an ordinary call of a resize, on finite values of one dtype that NumPy has."""
        is_special = self.form or self.out_dtype or self.dtype == bfloat16.NAME or self.content in NONFINITE
        return self.operator == RESIZE and not is_special

    @property
    def window_pixels(self) -> tuple[float, ...]:
        """The window in source pixels, as a backend is given it. Without one, it is the whole source."""
        rank = len(self.source)
        shares = self.window or (0.0,) * rank + (1.0,) * rank
        starts, ends = [], []
        for length, first, last in zip(self.source, shares[:rank], shares[rank:], strict=True):
            start = floor(first * length * WINDOW_STEPS)
            starts.append(start / WINDOW_STEPS)
            ends.append(max(round(last * length * WINDOW_STEPS), start + 1) / WINDOW_STEPS)
        return (*starts, *ends)

    def meaning(self, spec: Spec) -> Spec:
        """Return what a profile's Spec means for this case, which may have a window of its own."""
        return spec.with_window(self.window_pixels, self.source) if self.window else spec

    @property
    def id(self) -> str:
        target = f"by-{size_text(self.scale)}" if self.scale else f"to-{size_text(self.size)}"
        batch = f"-n{self.batch}" if self.batch > 1 else ""
        view = f"-{self.view}" if self.view != "contiguous" else ""
        environment = f"@{self.environment}" if self.environment != DEFAULT_ENVIRONMENT else ""
        conversion = f"-as-{self.out_dtype}" if self.out_dtype else ""
        form = f"-{self.form}" if self.form else ""
        sequence = f"-{self.sequence}" if self.sequence else ""
        content = self.picture.name if self.picture and self.content == "picture" else self.content
        if self.window:
            pixels, rank = [f"{each:.12g}" for each in self.window_pixels], len(self.source)
            target = f"window-{size_text(tuple(pixels[:rank]))}-{size_text(tuple(pixels[rank:]))}-{target}"
        target = f"-{target}" if self.size else ""  # a pipeline chooses its own
        return (
            f"{self.family}/{self.dtype}-{self.layout}-{size_text(self.source)}{target}"
            f"-c{self.channels}{batch}-{content}{view}{conversion}{form}{sequence}{environment}"
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return parse_layout(self.layout).shape(self.batch, self.channels, self.source)

    @property
    def result_dtype(self) -> str:
        return self.out_dtype or self.dtype

    @property
    def values(self) -> int:
        """How many values go in and come out, which is a measure of its cost."""
        return self.batch * self.channels * (prod(self.source) + prod(self.size))

    @property
    def kind(self) -> tuple[Any, ...]:
        """All that `excluded_by` looks at, unless a table fixes something or limits the lengths."""
        stored = self.dtype, self.layout, self.out_dtype, self.channels, self.view
        return stored, self.environment, not self.scale, not self.window, self.sequence, self.form

    def fits_layout(self, name: str) -> bool:
        """Whether that layout can store this case's arrays."""
        layout = parse_layout(name)
        try:
            layout.shape(self.batch, self.channels, self.source)
        except InputError:
            return False
        return layout.spatial_names == parse_layout(self.layout).spatial_names

    def table_in(self, supports: Sequence[Supports]) -> Supports | None:
        """Return the first table that takes this case."""
        for table in supports:
            if not self.excluded_by(table):
                return table
        return None

    def why_unsupported(self, supports: Sequence[Supports]) -> str:
        """Say what keeps this case out of the table that comes closest to taking it."""
        keys = [self.excluded_by(table) for table in supports]
        key = max(keys, key=list(_EXCLUSIONS).index, default="dtypes")
        return _EXCLUSIONS[key].format(self)

    def excluded_by(self, table: Supports) -> str:
        """Return the first key of the table that this case does not meet, or "" if it meets them all."""
        if self.dtype not in table.dtypes:
            return "dtypes"
        if self.layout not in table.layouts:
            return "layouts"
        if self.out_dtype not in (table.out_dtypes or (None,)):
            return "out_dtypes"
        if not table.is_for(self.environment):
            return "environments"
        if not table.takes_channels(self.channels):
            return "channels"
        if self.view not in table.views:
            return "views"
        if self.scale and not table.scale:
            return "scale"
        if self.window and not table.window:
            return "window"
        if self.sequence == "threads" and not table.thread_safe:
            return "thread_safe"
        if self.form and not table.takes_form(self.form):
            return "forms"
        if table.fixes_anything and not self._is_as_fixed_by(table):
            return "fixed"
        return "" if table.takes_lengths(self.source + self.size) else "lengths"

    def _is_as_fixed_by(self, table: Supports) -> bool:
        if table.fit:
            return self.form == table.fit and self._has_fixed_input_of(table)
        if table.fixed_size:
            has_target = self.size == table.fixed_size and not self.scale
        elif table.fixed_scale and not table.scale:
            has_target = self.size == tuple(map(floor, map(mul, self.source, table.fixed_scale)))
        else:
            has_target = table.fixed_scale in ((), self.scale)
        return has_target and self._has_fixed_input_of(table)

    def _has_fixed_input_of(self, table: Supports) -> bool:
        lengths = zip(table.fixed_input, self.source, strict=False)
        return all(fixed in (0, n) for fixed, n in lengths) and table.fixed_batch in (None, self.batch)

    def facts(self) -> dict[str, Any]:
        """Return the values that a condition can name. An absent axis has length 1 and no scale."""
        itemsize, axis_names = _itemsize(self.dtype), _axis_facts(self.layout)
        facts = {
            **_ABSENT_AXES,
            "family": self.family,
            "dtype": self.dtype,
            "itemsize": itemsize,
            "layout": self.layout,
            "rank": len(self.source),
            "channels": self.channels,
            "batch": self.batch,
            "content": self.content,
            "view": self.view,
            "contiguous": self.view == "contiguous",
            "environment": self.environment,
            "scaled": self.scale is not None,
            "out_dtype": self.result_dtype,
            "operator": self.operator,
            "form": self.form,
            "windowed": self.window is not None,
            "sequence": self.sequence,
        }
        # Without factors, the names of the scales are left over.
        lengths = self.source + (self.size or self.source) + (self.scale or ())
        facts.update(zip(axis_names, lengths, strict=False))
        return facts


@cache
def _itemsize(dtype: str) -> int:
    return 2 if dtype == bfloat16.NAME else bfloat16.array_dtype(dtype).itemsize


@cache
def _axis_facts(layout: str) -> tuple[str, ...]:
    names = parse_layout(layout).spatial_names.lower()
    return tuple(f"{fact}_{name}" for fact in ("in", "out", "scale") for name in names)


# In the order in which `excluded_by` tests them.
_EXCLUSIONS = {
    "dtypes": "dtype {0.dtype}",
    "layouts": "{0.dtype} as {0.layout}",
    "out_dtypes": "{0.dtype} to {0.result_dtype}",
    "environments": "environment {0.environment}",
    "channels": "the number of channels",
    "views": "views that are {0.view}",
    "scale": "a scale factor",
    "window": "a window",
    "thread_safe": "calls from several threads",
    "forms": "the form {0.form}",
    "fixed": "the fixed sizes",
    "lengths": "min_size or max_size",
}
_ABSENT_AXES: dict[str, Any] = {
    f"{fact}_{axis}": value for axis in "whd" for fact, value in (("in", 1), ("out", 1), ("scale", 0.0))
}
EXAMPLE = Case("example", "uint8", "HWC", (2, 3), (5, 7))
