"""Showing progress and verdicts on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

if TYPE_CHECKING:
    from ..conformance.results.records import Results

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

    click.echo(msgspec.json.format(msgspec.json.encode(value)).decode())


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
    """For as long as the command runs."""
    from ..reports import folder

    click.get_current_context().with_resource(folder.claimed(out))


def conclude(results: "Results", out: Path) -> NoReturn:
    """Shows the results, saves them, and exits with their status."""
    from ..reports import folder, terminal

    if results.profiles or not results.error:
        click.echo(terminal.render(results, f"{out}/", paint))
        folder.write_results(results, out)
        click.echo(f"Report: {out / folder.REPORT_FILE}")
    if results.error:
        complain(results.error)
    sys.exit(results.exit_status)
