"""The commands for targets that cannot run Python: export and verify."""

from itertools import starmap
from pathlib import Path
from typing import Any

import click

from . import console, options


@click.command()
@click.argument("place", type=options.PATH, metavar="DIR")
@options.like
@options.function
@click.option("--matrix", metavar="NAME|FILE", help="The cases.  [default: small]")
@options.matrix_cases
@options.config
def export(place: Path, **request: Any) -> None:
    """Write a matrix's inputs, with the lowest and highest acceptable outputs, as plain files."""
    from ..backends.typed_files import to_json
    from ..conformance.plan.planning import Request
    from ..conformance.run.loop import default_jobs
    from ..conformance.vectors import exporting
    from ..reference.errors import InputError
    from ..reports import folder, wording

    exported, left_out = exporting.vectors_for(Request(**request))
    arrays = [place / name for name in exporting.ARRAYS]
    files: dict[Path, str | bytes] = dict.fromkeys(arrays, b"")
    files |= {
        place / exporting.INDEX: exporting.index_of(exported),
        place / exporting.MANIFEST: to_json(exported),
    }
    # Outputs that are already on their way back could not be judged against other inputs.
    if taken := next(filter(Path.exists, files), None):
        raise InputError(f"{taken} already exists, and was left as it is. Export into a new folder.")
    folder.prepare(place)
    with console.progress(len(exported.cases)) as advance:

        def piece(count: int, parts: list[bytes]) -> dict[Path, bytes]:
            advance("exporting", count)
            return dict(zip(arrays, parts, strict=True))

        folder.write_files(files, starmap(piece, exporting.arrays_of(exported, default_jobs())))
    size = sum(path.stat().st_size for path in files) / 1e6
    click.echo(f"Wrote {wording.plural(len(exported.cases), 'case')} to {place} ({size:,.1f} MB).")
    if left_out:
        click.echo(f"Left out as unsupported: {wording.reasons(left_out)}.")
    click.echo(
        f"Put the target's outputs, end to end, in {place / exporting.OUTPUTS}, and then `verify` them."
    )


@click.command()
@click.argument("place", type=options.PATH, metavar="DIR")
@click.option(
    "--outputs", type=options.PATH, metavar="FILE", help="What came back.  [default: DIR/outputs.bin]"
)
@options.policy
@options.known
@options.config
@options.out
def verify(place: Path, outputs: Path | None, known: tuple[Path, ...], out: Path, **request: Any) -> None:
    """Judge what a target made of exported inputs. Exit status: as for `run`."""
    from ..conformance.plan.planning import Request
    from ..conformance.run.chunks import ChunkRunner
    from ..conformance.vectors import verifying
    from ..reports.run.stored import in_terms_of_files
    from . import gate, reruns

    console.claim(out)
    executor = verifying.StoredExecutor(place, outputs)
    plan = verifying.plan_for_stored(executor, Request(known_failures=known or None, **request))
    results = gate.check(plan, runner=ChunkRunner(plan, executor)).results
    console.conclude_run(reruns.with_commands(in_terms_of_files(results, executor), plan), out)
