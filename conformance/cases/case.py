"""One call to make and judge."""

from typing import Any, Literal, get_args

from msgspec import Struct

from ...backends import bfloat16
from ...backends.declaration import DEFAULT_ENVIRONMENT
from ...backends.operators import RESIZE
from ...reference import parse_layout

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
]
CONTENTS: tuple[Content, ...] = get_args(Content)
NONFINITE = ("nan", "infinity")


AXIS_WORDS = {"W": "width", "H": "height", "D": "depth"}


def size_text(lengths: tuple[Any, ...]) -> str:
    """Width first, as image tools write it."""
    return "x".join(map(str, reversed(lengths)))


class Case(Struct, frozen=True, gc=False, omit_defaults=True):
    """`source`, `size` and `scale` follow the layout's spatial axes."""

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

    @property
    def is_plain(self) -> bool:
        """Whether it is an ordinary call of a resize, on finite values of one dtype that NumPy has."""
        is_special = self.form or self.out_dtype or self.dtype == bfloat16.NAME or self.content in NONFINITE
        return self.operator == RESIZE and not is_special

    @property
    def id(self) -> str:
        target = f"by-{size_text(self.scale)}" if self.scale else f"to-{size_text(self.size)}"
        batch = f"-n{self.batch}" if self.batch > 1 else ""
        view = f"-{self.view}" if self.view != "contiguous" else ""
        environment = f"@{self.environment}" if self.environment != DEFAULT_ENVIRONMENT else ""
        rest = f"-as-{self.out_dtype}" * bool(self.out_dtype) + f"-{self.form}" * bool(self.form)
        return (
            f"{self.family}/{self.dtype}-{self.layout}-{size_text(self.source)}-{target}"
            f"-c{self.channels}{batch}-{self.content}{view}{rest}{environment}"
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return parse_layout(self.layout).shape(self.batch, self.channels, self.source)

    def facts(self) -> dict[str, Any]:
        """What a condition can speak of. An axis that the layout lacks has length 1 and no scale."""
        facts = dict(_ABSENT_AXES)
        scales = self.scale or (0.0,) * len(self.size)
        names = parse_layout(self.layout).spatial_names.lower()
        for name, n, m, scale in zip(names, self.source, self.size, scales, strict=True):
            facts["in_" + name], facts["out_" + name], facts["scale_" + name] = n, m, scale
        facts.update(
            family=self.family,
            dtype=self.dtype,
            itemsize=2 if self.dtype == bfloat16.NAME else bfloat16.array_dtype(self.dtype).itemsize,
            layout=self.layout,
            rank=len(self.size),
            channels=self.channels,
            batch=self.batch,
            content=self.content,
            view=self.view,
            contiguous=self.view == "contiguous",
            environment=self.environment,
            scaled=self.scale is not None,
            out_dtype=self.out_dtype or self.dtype,
            operator=self.operator,
            form=self.form,
        )
        return facts


_ABSENT_AXES: dict[str, Any] = {
    f"{fact}_{axis}": value for axis in "whd" for fact, value in (("in", 1), ("out", 1), ("scale", 0.0))
}
EXAMPLE = Case("example", "uint8", "HWC", (2, 3), (5, 7))
