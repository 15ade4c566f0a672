"""The commands of the gate: run, merge and accept."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from . import console, options


def run(
    backends: Annotated[
        list[str] | None,
        Argument(metavar="[BACKEND]...", help="A backend, a profile, FILE.py:NAME or module:NAME."),
    ] = None,
    like: options.Like = None,
    layouts: options.Layouts = None,
    dtypes: options.DTypes = None,
    channels: options.Channels = None,
    contiguous: options.Contiguous = False,
    against: Annotated[
        str | None,
        Option(metavar="PEER", help="Compare with a backend, @ENVIRONMENT, 'environments' or 'layouts'."),
    ] = None,
    policy: Annotated[
        str | None, Option(metavar="NAME", help="The tolerance.  [default: derived; exact with --against]")
    ] = None,
    matrix: Annotated[str | None, Option(metavar="NAME|FILE", help="The cases.  [default: quick]")] = None,
    cases: Annotated[
        list[str] | None, Option("--case", metavar="ID", help="Only this case, or family; repeatable.")
    ] = None,
    known: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Known failures.  [default: known-failures.toml]")
    ] = None,
    python: options.Python = None,
    timeout: options.Timeout = None,
    stop_at_first: Annotated[bool, Option("-x", "--exitfirst", help="Stop at the first failure.")] = False,
    jobs: Annotated[
        int | None,
        Option("-j", "--jobs", metavar="N", min=1, help="Processes.  [default: one a core, up to 8]"),
    ] = None,
    shard: Annotated[
        str | None, Option(metavar="I/N", help="Run part I of N; `merge` joins the parts.")
    ] = None,
    config: options.Config = None,
    out: options.Out = options.DEFAULT_OUT,
) -> None:
    """Check backends against a matrix of cases.

    With none named: those of resizecheck.toml, or else every installed built-in one.
    Exit status: 0 passed, 1 failed, 2 bad input or no case ran.
    """
    from ..conformance.plan import Request, make_plan
    from ..conformance.runner import run_plan
    from ..reports import folder

    request = Request(
        backends=tuple(backends or ()),
        function=options.function_options(like, layouts, dtypes, channels, contiguous),
        config=config,
        matrix=matrix,
        policy=policy,
        against=against,
        cases=tuple(cases or ()),
        python=python,
        timeout=timeout,
        known_failures=tuple(known) if known else None,
        shard=options.parse_shard(shard),
    )
    plan = make_plan(request)
    folder.prepare(out)
    with console.progress(sum(len(chunk.cases) for chunk in plan.chunks)) as advance:
        results = run_plan(plan, jobs, stop_at_first, advance)
    console.conclude(results, out)


def merge(
    shards: Annotated[list[Path], Argument(metavar="DIR...", help="The results of every shard.")],
    out: options.Out = options.DEFAULT_OUT,
) -> None:
    """Join the shards of a run into one verdict and one set of reports."""
    from ..conformance import merging

    console.conclude(merging.merge(shards), out)


def accept(
    results: Annotated[Path, Argument(metavar="[DIR]", help="A run's results.")] = options.DEFAULT_OUT,
    to: Annotated[
        Path | None, Option(metavar="FILE", help="The file to add to.  [default: known-failures.toml]")
    ] = None,
    config: options.Config = None,
) -> None:
    """Record a run's failures as known, so that only new ones fail from now on."""
    from ..conformance.accepting import known_failures_text
    from ..conformance.config import load_config
    from ..conformance.judge.known import DEFAULT_FILE
    from ..conformance.results import read_results
    from ..reports import folder, wording

    found, project = read_results(results), load_config(config)
    path = to or project.folder / (project.settings.known_failures or (DEFAULT_FILE,))[0]
    text, added = known_failures_text(found, path)
    if not added:
        typer.echo("That run has no new failures.")
        return
    folder.write_files({path: text})
    typer.echo(
        f"Added {wording.plural(found.summary.failed, 'case')} to {path}, under {wording.plural(added, 'cause')}."
    )
    if found.stopped or found.shard:
        typer.echo("That run did not take every case, so a whole run may find more.")
