"""Options that several commands share. Nothing heavy is imported here, so that `--help` is quick."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

if TYPE_CHECKING:
    from ..conformance.targets import FunctionOptions

Like = Annotated[
    str | None, Option(metavar="PROFILE|FILE", help="The resize that a plain function is meant to be.")
]
Layouts = Annotated[
    list[str] | None,
    Option("--layout", metavar="LAYOUT", help="A layout that it takes; repeatable.  [default: HWC]"),
]
DTypes = Annotated[
    list[str] | None,
    Option("--dtype", metavar="DTYPE", help="A dtype that it takes; repeatable.  [default: uint8]"),
]
Channels = Annotated[
    str | None, Option(metavar="3,4", help="The channel counts that it takes.  [default: any]")
]
Contiguous = Annotated[bool, Option("--contiguous", help="It takes only C-contiguous arrays.")]
Python = Annotated[str | None, Option(metavar="EXE", help="The interpreter that runs the backends.")]
Timeout = Annotated[
    float | None, Option(metavar="SECONDS", min=0.001, help="How long one case may take.  [default: 30]")
]
Config = Annotated[
    Path | None,
    Option(metavar="FILE", help="The project's settings.  [default: the nearest resizecheck.toml]"),
]
Out = Annotated[Path, Option(metavar="DIR", help="Where the results and reports go.")]
DEFAULT_OUT = Path("resizecheck-out")


def _split(values: list[str] | None) -> tuple[str, ...]:
    return tuple(part.strip() for value in values or () for part in value.split(",") if part.strip())


def function_options(
    like: str | None,
    layouts: list[str] | None,
    dtypes: list[str] | None,
    channels: str | None,
    contiguous: bool,
) -> "FunctionOptions":
    from ..conformance.matrix.values import numbers
    from ..conformance.targets import FunctionOptions

    try:
        counts = numbers(_split([channels or ""]))
    except ValueError as error:
        raise BadParameter(str(error), param_hint="--channels") from None
    return FunctionOptions(like, _split(layouts), _split(dtypes), tuple(counts), contiguous)


def parse_shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"(\d+)/(\d+)", text)):
        raise BadParameter(f'"{text}" is not of the form I/N, such as 1/4.', param_hint="--shard")
    return int(found[1]), int(found[2])
