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
    help="How long to go on.  [default: 27 for each profile compared]",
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
    """Time backends, or check that one is no slower than a baseline. Only right results count.

    NAME@ENVIRONMENT picks an environment. Exit status: 0 passed, 1 wrong or slower, 2 bad input.
    """
    from msgspec.structs import replace

    from ..conformance.plan.config import load_config
    from ..conformance.plan.planning import Request
    from ..reports import folder
    from ..reports.bench import report
    from ..timing import bench as benches
    from ..timing import history as runs
    from ..timing.trends import trends_of
    from . import gate

    console.claim(out)
    chosen = benches.BenchOptions(**{key: given.pop(key) for key in benches.BenchOptions.__struct_fields__})
    project = load_config(given["config"])
    prepared = benches.prepare(Request(known_failures=known or None, **given), project, chosen)
    store = store or project.folder / project.settings.bench.history
    if not no_history:
        folder.prepare(store)
    with console.progress(None) as advance:
        results = benches.run_bench(prepared, gate.check(prepared.plan), lambda label: advance(label, 1))
    if not no_history:
        folder.write_files(runs.entry_for(results, store))
        timed = {(each.profile, each.id) for each in results.timing.measurements}
        trends = trends_of(runs.read_history(store, RUNS_IN_A_REPORT, []))
        trends = [each for each in trends if len(each.points) > 1 and (each.profile, each.id) in timed]
        results = replace(results, trends=trends)
    console.conclude(results, report.files(results), report.text(results, f"{out}/", console.paint), out)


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
    from ..reference.errors import InputError, unknown
    from ..reports import folder, wording
    from ..reports.bench import report, timing_text
    from ..timing.history import read_history
    from ..timing.trends import trends_of

    project, complaints = load_config(config), list[str]()
    store = store or project.folder / project.settings.bench.history
    trends = trends_of(read_history(store, last, complaints))
    for complaint in complaints:
        click.echo(f"Left out: {wording.printable(complaint)}", err=True)
    if not trends:
        raise InputError(
            f"{store} holds no timings. `resizecheck bench` adds them; --history names another folder."
        )
    for name in profiles:
        if not any(f"{each.profile}.".startswith(f"{name}.") for each in trends):
            raise unknown("profile in the history", name, [each.profile for each in trends])
    trends = [
        each for each in trends if f"{each.profile}.".startswith(tuple(f"{n}." for n in profiles) or "")
    ]
    with folder.claimed(out):
        folder.write_files({out / folder.HISTORY_FILE: report.history_page(trends)})
    if as_json:
        console.print_json(trends)
        return
    steps = timing_text.step_lines(trends)
    runs = wording.plural(len({point.time for each in trends for point in each.points}), "run")
    count = (
        f"{wording.plural(len(steps), 'step')} in {runs}, over {wording.plural(len(trends), 'timed case')}."
    )
    click.echo(wording.printable("\n".join([*steps, count, f"Report: {out / folder.HISTORY_FILE}"])))
