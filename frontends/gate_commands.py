"""The commands of the gate: run, merge and accept."""

import re
from pathlib import Path
from typing import Any

import click

from . import console, options


def _shard(context: click.Context, option: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"(\d+)/(\d+)", text)):
        raise click.BadParameter(f'"{text}" is not of the form I/N, such as 1/4.')
    return int(found[1]), int(found[2])


@click.command()
@click.argument("backends", nargs=-1, metavar="[BACKEND|PROFILE|FILE.py:NAME|module:NAME]...")
@options.like
@options.function
@click.option(
    "--against", metavar="PEER", help="Compare with a backend, @ENVIRONMENT, 'environments' or 'layouts'."
)
@click.option("--policy", metavar="NAME", help="The tolerance.  [default: derived; exact with --against]")
@options.matrix
@options.matrix_cases
@options.known
@options.python
@options.timeout
@click.option("-x", "--exitfirst", is_flag=True, help="Stop at the first failure.")
@click.option(
    "-j", "--jobs", type=click.IntRange(1), metavar="N", help="Processes; by default one a core, up to 8."
)
@click.option("--shard", callback=_shard, metavar="I/N", help="Run part I of N; `merge` joins the parts.")
@options.config
@options.out
def run(known: tuple[Path, ...], exitfirst: bool, jobs: int | None, out: Path, **request: Any) -> None:
    """Check backends against a matrix of cases.

    With none named: those of resizecheck.toml, or else every installed built-in one.
    Exit status: 0 passed, 1 failed, 2 bad input or no case ran.
    """
    from ..conformance.plan.planning import Request, make_plan
    from ..conformance.run.loop import run_plan

    plan = make_plan(Request(known_failures=known or None, **request))
    console.claim(out)
    with console.progress(sum(len(chunk.cases) for chunk in plan.chunks)) as advance:
        results = run_plan(plan, jobs, exitfirst, advance)
    console.conclude(results, out)


@click.command()
@click.argument("shards", nargs=-1, required=True, type=options.PATH, metavar="DIR...")
@options.out
def merge(shards: tuple[Path, ...], out: Path) -> None:
    """Join the shards of a run into one verdict and one set of reports."""
    from ..conformance.results import merging

    merged = merging.merge(shards)
    console.claim(out)
    console.conclude(merged, out)


@click.command()
@click.argument("results", default=options.DEFAULT_OUT, type=options.PATH, metavar="[DIR]")
@click.option(
    "--to", type=options.PATH, metavar="FILE", help="The file to add to.  [default: known-failures.toml]"
)
@options.config
def accept(results: Path, to: Path | None, config: Path | None) -> None:
    """Record a run's failures as known, so that only new ones fail from now on."""
    from ..conformance.known.accepting import known_failures_text
    from ..conformance.known.entries import DEFAULT_FILE
    from ..conformance.plan.config import load_config
    from ..conformance.results.records import read_results
    from ..reports import folder, wording

    found, project = read_results(results), load_config(config)
    path = to or project.folder / (project.settings.known_failures or (DEFAULT_FILE,))[0]
    text, added = known_failures_text(found, path)
    if not added:
        click.echo("That run has no new failures.")
        return
    folder.write_files({path: text})
    cases, causes = wording.plural(found.summary.failed, "case"), wording.plural(added, "cause")
    click.echo(f"Added {cases} to {path}, under {causes}.")
    if found.stopped or found.shard:
        click.echo("That run did not take every case, so a whole run may find more.")
