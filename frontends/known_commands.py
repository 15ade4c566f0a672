"""The command that records known failures: accept."""

from pathlib import Path

import click

from . import options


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
    from ..conformance.results.files import read_results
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
