"""Options that several commands share. Nothing heavy is imported here, so that `--help` is quick."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

Command = Callable[..., None]
DEFAULT_OUT = "resizecheck-out"
PATH = click.Path(path_type=Path)

like = click.option(
    "--like",
    metavar="PROFILE|FILE|PIPELINE",
    help="The resize, or the pipeline, that a function is meant to be.",
)
python = click.option("--python", metavar="EXE", help="The interpreter that runs the backends.")
timeout = click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="How long one case may take; 30 by default.",
)
config = click.option(
    "--config",
    type=PATH,
    metavar="FILE",
    help="The project's settings.  [default: the nearest resizecheck.toml]",
)
out = click.option(
    "--out",
    type=PATH,
    default=DEFAULT_OUT,
    show_default=True,
    metavar="DIR",
    help="Where the results go.",
)
verbose = click.option(
    "-v", "--verbose", is_flag=True, help="With several backends, print each profile and known failure too."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
matrix = click.option("--matrix", metavar="NAME|FILE", help="The cases.  [default: quick]")
policy = click.option("--policy", metavar="NAME", help="The tolerance.  [default: derived]")
matrix_cases = click.option(
    "--case", "cases", multiple=True, metavar="ID", help="Only this case, or family; repeatable."
)
known = click.option(
    "--known",
    multiple=True,
    type=PATH,
    metavar="FILE",
    help="Known failures.  [default: known-failures.toml]",
)


def _split(*values: str) -> tuple[str, ...]:
    return tuple(part.strip() for value in values for part in value.split(",") if part.strip())


def function(command: Command) -> Command:
    """Add the options that say what a function takes. With `--like`, they arrive as `function`."""

    @click.option(
        "--layout",
        multiple=True,
        metavar="LAYOUT",
        help="A layout that it takes; repeatable.  [default: HWC]",
    )
    @click.option(
        "--dtype", multiple=True, metavar="DTYPE", help="A dtype that it takes; repeatable.  [default: uint8]"
    )
    @click.option(
        "--channels", default="", metavar="3,4", help="The channel counts that it takes.  [default: any]"
    )
    @click.option("--contiguous", is_flag=True, help="It takes only C-contiguous arrays.")
    @wraps(command)
    def gathered(
        layout: tuple[str, ...], dtype: tuple[str, ...], channels: str, contiguous: bool, **others: Any
    ) -> None:
        from ..conformance.matrix.values import numbers
        from ..conformance.plan.targets import FunctionOptions

        try:
            counts = tuple(numbers(_split(channels)))
        except ValueError as error:
            raise click.BadParameter(str(error), param_hint="--channels") from None
        given = FunctionOptions(others.pop("like", None), _split(*layout), _split(*dtype), counts, contiguous)
        command(function=given, **others)

    return gathered
