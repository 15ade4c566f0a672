"""The `resizecheck` command."""

import os
import signal
import sys
from typing import Annotated

import typer

from . import console, gate_commands, project_commands

app = typer.Typer(
    no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)
app.command()(gate_commands.run)
app.command()(gate_commands.accept)
app.command()(gate_commands.merge)
app.command()(project_commands.init)
app.command("list")(project_commands.list_all)
app.command()(project_commands.schema)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"resizecheck {version('resizecheck')}")
        raise typer.Exit


@app.callback()
def _group(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Is a resize right, why does it differ from that other one, and did it get slower?"""


def main() -> None:
    # Nothing here multiplies large matrices, and starting BLAS's threads slows every command.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a cancelled CI job still saves its results
    try:
        app(prog_name="resizecheck")
    except ValueError as error:
        from ..reference.errors import InputError

        if not isinstance(error, InputError):
            raise
        console.complain(str(error))
        sys.exit(2)
