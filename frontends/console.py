"""Showing progress and verdicts on a terminal."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

if TYPE_CHECKING:
    from msgspec import Struct

    from ..conformance.results.records import Results

# Under this key, click's context holds what must be released when the command ends.
CLAIMS = "resizecheck.claims"
_COLOURS = {
    "PASS": "green",
    "SAME": "green",
    "FASTER": "green",
    "SLOWER": "red",
    "FAIL": "red",
    "ERROR": "red",
}


def paint(word: str) -> str:
    return click.style(word, fg=_COLOURS.get(word, "yellow"), bold=True)


def complain(message: str) -> None:
    from ..reports.wording import printable

    click.echo(f"{click.style('error:', fg='red', bold=True)} {printable(message)}", err=True)


def print_json(value: object) -> None:
    import msgspec

    from ..backends.typed_files import to_json

    show(msgspec.json.format(to_json(value)).decode())


@contextmanager
def progress(total: int | None) -> Iterator[Callable[[str, int], None]]:
    if not sys.stderr.isatty():
        yield lambda label, steps: None
        return
    from rich import progress as bars
    from rich.console import Console

    from ..reports.wording import printable

    label_column = bars.TextColumn("{task.description}", markup=False)
    columns = (bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn(), label_column)
    # With no refreshing thread, the process can still be forked safely.
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task("starting", total=total)
        yield lambda label, steps: bar.update(task, advance=steps, description=printable(label), refresh=True)


def claim(out: Path) -> None:
    """Keep the results folder for as long as the command runs, and leave no earlier result in it."""
    from . import saving

    click.get_current_context().meta[CLAIMS].enter_context(saving.results_folder(out))


def show(text: str) -> None:
    """Print, unless the reader has gone. The exit status is still the verdict's."""
    try:
        click.echo(text)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def save_and_show(results: "Struct", files: Mapping[str, str], text: str, out: Path) -> None:
    """Save first, since printing can block or fail. If saving fails, the text is still shown."""
    from ..reports import folder

    try:
        folder.write_results(results, files, out)
    finally:
        show(text)
    show(f"Report: {out / folder.REPORT_FILE}")


def conclude(results: "Results", files: Mapping[str, str], text: str, out: Path) -> NoReturn:
    """Save and show a verdict, and exit with its status."""
    save_and_show(results, files, text, out)
    if results.error:
        complain(results.error)
    sys.exit(results.exit_status)


def conclude_diff(
    results: "Struct", files: Mapping[str, str], text: str, error: str, as_json: bool, out: Path
) -> NoReturn:
    """Save and show a diff. It is an error only if something was not compared."""
    from ..reports import folder

    if as_json:
        folder.write_results(results, files, out)
        print_json(results)
    else:
        save_and_show(results, files, text, out)
    if error:
        complain(error)
    sys.exit(2 if error else 0)


def conclude_run(results: "Results", out: Path, verbose: bool = False) -> NoReturn:
    from ..reports.run import report
    from . import saving

    text = report.text(results, f"{out}/", paint, in_brief=not verbose)
    conclude(results, saving.report_files(results, out), text, out)
