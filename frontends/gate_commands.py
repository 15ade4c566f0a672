"""The commands of the gate: run and merge."""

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
@click.option(
    "--image",
    "images",
    multiple=True,
    type=options.PATH,
    metavar="FILE|DIR",
    help="Your own pictures, to be checked besides the matrix; repeatable.",
)
@click.option(
    "--size",
    "sizes",
    multiple=True,
    metavar="WxH",
    help="An output size of your own; repeatable.  [default: 224x224 with --image]",
)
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
@options.verbose
def run(
    known: tuple[Path, ...], exitfirst: bool, jobs: int | None, out: Path, verbose: bool, **request: Any
) -> None:
    """Check backends against a matrix of cases.

    With none named: those of resizecheck.toml, or else every installed built-in one, as "builtin" does.
    Exit status: 0 passed, 1 failed, 2 bad input or no case ran.
    """
    from ..conformance.plan.planning import Request
    from . import gate, reruns

    asked = Request(known_failures=known or None, **request)
    reruns.refuse_case_of_other_code(asked, out)  # before the results that it cites are put aside
    console.claim(out)
    reruns.refuse_case_alone(asked)
    plan = gate.plan_of(asked)
    with console.progress(sum(len(chunk.cases) for chunk in plan.chunks)) as advance:
        results = gate.check(plan, jobs, exitfirst, advance, out=out).results
    console.conclude_run(reruns.with_commands(results, plan), out, verbose)


@click.command()
@click.argument("shards", nargs=-1, required=True, type=options.PATH, metavar="DIR...")
@options.out
@options.verbose
def merge(shards: tuple[Path, ...], out: Path, verbose: bool) -> None:
    """Join the shards of a run into one verdict and one set of reports."""
    from ..conformance.results import merging

    # The output folder may be one of the shards', which have to be read before it is cleared.
    is_shard = any(
        out.resolve() in (each.resolve(), each.resolve().parent if each.is_file() else None)
        for each in shards
    )
    merged = merging.merge(shards) if is_shard else None
    console.claim(out)
    console.conclude_run(merged or merging.merge(shards), out, verbose)
