"""The command that checks the resizes in a network."""

import re
import sys
from pathlib import Path

import click

from . import console, options


def _shapes(
    context: click.Context, option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, tuple[int, ...]]:
    shapes = {}
    for text in texts:
        name, _, lengths = text.rpartition("=")
        parts = re.split(r"\s*[x×X*,]\s*", lengths.strip(" []()"))
        if not all(re.fullmatch(r"[1-9][0-9]{0,8}", part) for part in parts):
            raise click.BadParameter(
                f'"{text}" is neither a shape, as in images=1x3x480x640, nor height=480.'
            )
        shapes[name.strip()] = tuple(map(int, parts))
    return shapes


@click.command()
@click.argument("model", type=options.PATH, metavar="MODEL.onnx")
@click.option(
    "--shape",
    "shapes",
    multiple=True,
    callback=_shapes,
    metavar="[NAME=]SHAPE",
    help="An input's shape, as in images=1x3x480x640, or a named length, as in height=480; repeatable.",
)
@click.option("--strict", is_flag=True, help="Fail every resize that is not shown to give torch's result.")
@options.python
@options.timeout
@options.as_json
@options.out
def audit(
    model: Path,
    shapes: dict[str, tuple[int, ...]],
    strict: bool,
    python: str | None,
    timeout: float | None,
    as_json: bool,
    out: Path,
) -> None:
    """Check every resize in an ONNX network, and compare each with torch.

    Exit status: 0 passed, 1 failed, 2 bad input or a resize could not be checked.
    """
    from ..explain.audit import auditing
    from ..reports import folder
    from ..reports.audit import report

    console.claim(out)
    results = auditing.audit(model, shapes, strict, python, timeout)
    if as_json:
        folder.write_results(results, report.files(results), out)
        console.print_json(results)
    else:
        console.save_and_show(results, report.files(results), report.text(results, console.paint), out)
    if results.error:
        console.complain(results.error)
    sys.exit(results.exit_status)
