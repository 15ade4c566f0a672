"""The `resizecheck` command."""

import atexit
import gc
import io
import os
import re
import shlex
import signal
import sys
from contextlib import ExitStack
from itertools import pairwise
from typing import Any

import click

from . import console
from .audit_command import audit
from .explain_commands import diff, identify, match
from .gate_commands import merge, run
from .known_commands import accept
from .project_commands import header, init, list_all, schema
from .timing_commands import bench, history
from .vector_commands import export, verify


class _Group(click.Group):
    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        # An unset variable, as in --baseline "$OLD", must not turn a check off.
        for before, argument in pairwise(["", *args]):
            if not argument.strip() or re.fullmatch(r"--[\w-]+=\s*", argument):
                raise click.UsageError(
                    f"the argument after {(argument.strip() or before or 'resizecheck')} is empty."
                )
        return super().parse_args(context, args)

    def resolve_command(self, context: click.Context, args: list[str]) -> Any:
        if not context.resilient_parsing and re.search(r"[.:]", args[0]):
            raise click.UsageError(f"a command must come first, as in: resizecheck run {shlex.join(args)}")
        return super().resolve_command(context, args)

    def invoke(self, context: click.Context) -> Any:
        try:
            with ExitStack() as context.meta[console.CLAIMS]:
                return super().invoke(context)
        except KeyboardInterrupt:  # click would exit with 1, which here means that a check failed
            console.complain("interrupted.")
            sys.exit(130)


@click.group(
    cls=_Group,
    commands=[
        run,
        identify,
        match,
        diff,
        audit,
        bench,
        history,
        accept,
        merge,
        export,
        verify,
        init,
        list_all,
        schema,
        header,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="resizecheck", message="resizecheck %(version)s")
def app() -> None:
    """Is a resize right, why does it differ from that other one, and did it get slower?"""


def main() -> None:
    # Nothing here multiplies large matrices, and starting BLAS's threads slows every command.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A run makes many objects and hardly any cycles. At exit, none of them needs collecting.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for number in (signal.SIGTERM, signal.SIGHUP):  # a cancelled CI job still saves its results
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):  # an ASCII terminal has no ± or µ
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="resizecheck")
    except OSError as error:  # a full disk, too many processes, and the like
        console.complain(f"{error.filename or 'the system refused'}: {error.strerror or error}.")
        sys.exit(2)
    except MemoryError:
        console.complain("out of memory. Try smaller cases, or -j 1.")
        sys.exit(2)
    except ValueError as error:
        from ..reference.errors import InputError

        if not isinstance(error, InputError):
            raise
        console.complain(str(error))
        sys.exit(2)
