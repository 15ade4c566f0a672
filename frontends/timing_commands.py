"""The commands that track speed: bench and history."""

from pathlib import Path
from typing import Any

import click

from . import console, options

RUNS_IN_A_REPORT = 60

history_folder = click.option(
    "--history",
    "store",
    type=options.PATH,
    metavar="DIR",
    help="The history.  [default: resizecheck-history]",
)


@click.command()
@click.argument("backends", nargs=-1, metavar="[BACKEND|PROFILE|FILE.py:NAME]...")
@click.option(
    "--baseline",
    metavar="OLD",
    help="Fail if slower than this backend, or than the same one in this resizecheck.toml.",
)
@click.option(
    "--baseline-python", metavar="EXE", help="The baseline's interpreter; alone, it means the same backend."
)
@options.like
@click.option("--near", is_flag=True, help="It is only near its Spec: show its error, and do not rank it.")
@options.function
@click.option("--matrix", metavar="NAME|FILE", help="The cases.  [default: timing]")
@options.matrix_cases
@options.policy
@options.known
@click.option("--threshold", metavar="5%", help="The slowdown that must be caught.  [default: 5%]")
@click.option("--strict", is_flag=True, help="Fail if the comparison is inconclusive.")
@click.option(
    "--budget",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="How long to go on, unless it looks slower.  [default: 27 for each profile compared]",
)
@click.option("--threads", type=click.IntRange(1), metavar="N", help="Threads, and cores.  [default: 1]")
@options.python
@options.timeout
@history_folder
@click.option("--no-history", is_flag=True, help="Do not add this run to the history.")
@click.option("--commit", metavar="ID", help="What to record as the commit.  [default: git's]")
@options.config
@options.out
def bench(known: tuple[Path, ...], store: Path | None, no_history: bool, out: Path, **given: Any) -> None:
    """Time backends, or check that one is no slower than a baseline. Only right results are ranked.

    NAME@ENVIRONMENT picks an environment. Exit status: 0 passed, 1 wrong or slower, 2 bad input.
    """
    from msgspec.structs import replace

    from ..conformance.plan.config import load_config
    from ..conformance.plan.planning import Request
    from ..reference.errors import InputError
    from ..reports import folder
    from ..reports.bench import report
    from ..reports.bench.causes import with_timing_causes
    from ..timing.bench import run_bench
    from ..timing.history import entry_for, read_history
    from ..timing.planning import BenchOptions, plan_bench
    from . import gate, reruns

    console.claim(out)
    if store and no_history:
        raise InputError("--history has no effect with --no-history. Leave one of them out.")
    chosen = BenchOptions(**{key: given.pop(key) for key in BenchOptions.__struct_fields__})
    project = load_config(given["config"])
    planned = plan_bench(Request(known_failures=known or None, **given), project, chosen)
    store = store or project.folder / project.settings.bench.history
    if not no_history:
        folder.prepare(store)
    with console.progress(None) as advance:
        run = gate.check(planned.plan, out=out)
        results = with_timing_causes(run_bench(planned, run, lambda label: advance(label, 1)))
    results = reruns.with_commands(results, planned.plan, store=None, no_history=True)
    if not no_history:
        folder.write_files(entry_for(results, store))
        timed = {(each.profile, each.id) for each in results.timing.measurements}
        trends = read_history(store, RUNS_IN_A_REPORT).trends
        trends = [each for each in trends if len(each.points) > 1 and (each.profile, each.id) in timed]
        results = replace(results, trends=trends)
    saved = report.files(results, f"{reruns.from_here(out)}/")
    console.conclude(results, saved, report.text(results, f"{out}/", console.paint), out)


@click.command()
@click.argument("profiles", nargs=-1, metavar="[BACKEND|PROFILE]...")
@history_folder
@click.option(
    "--last", type=click.IntRange(1), default=500, show_default=True, metavar="N", help="How many runs."
)
@options.as_json
@options.config
@options.out
def history(
    profiles: tuple[str, ...], store: Path | None, last: int, as_json: bool, config: Path | None, out: Path
) -> None:
    """Plot how the speed has changed, and name the commits at which it stepped."""
    from ..conformance.plan.config import load_config
    from ..reference.errors import InputError
    from ..reports import folder, wording
    from ..reports.bench import history_report
    from ..timing.history import only_profiles, read_history

    page = out / folder.HISTORY_FILE
    with folder.claimed(out):
        page.unlink(missing_ok=True)  # if this fails, an older page must not stand in
        project = load_config(config)
        store = store or project.folder / project.settings.bench.history
        found = read_history(store, last)
        for reason in found.damaged:
            click.echo(f"Left out: {wording.printable(reason)}", err=True)
        if not found.trends:
            raise InputError(
                f"{store} holds no timings. `resizecheck bench` adds them; --history names another folder."
            )
        found = only_profiles(found, profiles)
        folder.write_files({page: history_report.page(found)})
    if as_json:
        console.print_json(found.trends)
    else:
        console.show(wording.printable(f"{history_report.text(found)}\nReport: {page}"))
