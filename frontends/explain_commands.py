"""The commands that say why: identify, match and diff."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from . import console, options

if TYPE_CHECKING:
    from ..conformance.plan.targets import FunctionOptions


@click.command()
@click.argument("backend", required=False, metavar="[FILE.py:NAME|PROFILE]")
@click.option("--input", "source", type=options.PATH, metavar="FILE", help="An image that was resized.")
@click.option("--output", type=options.PATH, metavar="FILE", help="What it became.")
@options.function
@options.python
@options.timeout
@options.as_json
@click.option("--plot", type=options.PATH, metavar="FILE.svg", help="Also draw the kernel into this file.")
@options.config
def identify(
    backend: str | None,
    source: Path | None,
    output: Path | None,
    function: "FunctionOptions",
    python: str | None,
    timeout: float | None,
    as_json: bool,
    plot: Path | None,
    config: Path | None,
) -> None:
    """Find out what a resize computes, by probing it or from one saved pair.

    `--like` takes the JSON, saved to a file. Exit status: 0 a Spec fits, 1 none does, 2 bad input.
    """
    from ..conformance.plan import targets
    from ..conformance.plan.config import load_config
    from ..conformance.run.executor import WorkerExecutor
    from ..explain.identify import identification
    from ..explain.probe import images
    from ..explain.probe.prober import Prober
    from ..reports import folder, plots
    from ..reports.compare import answers

    if backend and not (source or output):
        target = targets.select_one(backend, load_config(config), function, python)
        with WorkerExecutor(timeout) as executor:
            identity = identification.identify(Prober(executor, target.backend, target.profiles[0]))
    elif source and output and not backend:
        identity = identification.identify_pair(
            str(output), images.read_image(source), images.read_image(output)
        )
    else:
        raise click.UsageError("name a function or profile, or give both --input and --output.")
    if plot and (spec := identity.spec or identity.nearest):
        folder.write_files({plot: plots.kernel_svg(spec, identity.kernel)})
    console.print_json(identity) if as_json else click.echo(answers.identity_text(identity))
    sys.exit(0 if identity.spec else 1)


@click.command()
@click.argument("backend", metavar="PROFILE|FILE.py:NAME")
@options.like
@options.function
@options.python
@options.timeout
@options.as_json
@options.config
def match(
    backend: str,
    function: "FunctionOptions",
    python: str | None,
    timeout: float | None,
    as_json: bool,
    config: Path | None,
) -> None:
    """Show the call in each other library that means the same, and when."""
    from ..backends import catalog
    from ..conformance.plan import targets
    from ..conformance.plan.config import load_config
    from ..conformance.run.executor import WorkerExecutor
    from ..explain import specs
    from ..explain.compare import matching
    from ..explain.compare.resizers import contender
    from ..reports.compare import answers

    target = targets.select_one(backend, load_config(config), function, python)
    others = [
        name for name in catalog.builtin_names() if name not in (target.backend.name, catalog.REFERENCE)
    ]
    with WorkerExecutor(timeout) as executor:
        own = contender(executor, target, target.profiles[0])
        if not own.has_spec:
            console.complain(f"no Spec fits {backend}. The nearest is {specs.summary(own.profile.spec)}.")
            sys.exit(1)
        found = list(matching.matches(own, [catalog.builtin(name) for name in others]))
    if as_json:
        console.print_json({"spec": own.profile.spec, "matches": found})
    else:
        click.echo(answers.matches_text(own.profile.name, own.profile.spec, found))


@click.command()
@click.argument("backends", nargs=-1, metavar="[BACKEND|PROFILE|FILE.py:NAME]...")
@click.option(
    "--image",
    "pictures",
    multiple=True,
    type=options.PATH,
    metavar="FILE|DIR",
    help="Repeatable.  [default: three test pictures]",
)
@click.option(
    "--size", default="224x224", show_default=True, metavar="WxH", help="The output's width and height."
)
@options.like
@options.function
@options.python
@options.timeout
@options.as_json
@options.config
@options.out
def diff(
    backends: tuple[str, ...],
    pictures: tuple[Path, ...],
    size: str,
    function: "FunctionOptions",
    python: str | None,
    timeout: float | None,
    as_json: bool,
    config: Path | None,
    out: Path,
) -> None:
    """Measure how far apart resizes are on pictures, and say why.

    With none named: every installed profile.
    """
    from ..backends import catalog
    from ..conformance.matrix.values import lengths
    from ..conformance.plan import targets
    from ..conformance.plan.config import BUILTIN, Config, load_config
    from ..conformance.run.executor import WorkerExecutor
    from ..explain.compare import differences
    from ..explain.compare.resizers import contenders
    from ..explain.probe import images
    from ..reports import folder
    from ..reports.compare import report

    console.claim(out)
    sides = lengths(size) * (2 if size.strip().isdigit() else 1)
    if len(sides) != 2 or sides[0] * sides[1] > images.MOST_PIXELS:
        raise click.BadParameter(
            f"give WIDTHxHEIGHT, of at most {images.MOST_PIXELS:,} pixels.", param_hint="--size"
        )
    project = load_config(config)
    chosen = targets.select(
        backends or [BUILTIN],
        project if backends else Config(project.folder),
        function,
        python,
        blind=True,
        apart=True,
    )
    if not backends:  # our own profiles would only repeat the libraries'
        chosen = [each for each in chosen if each.backend.name != catalog.REFERENCE]
        chosen += (
            targets.select(list(project.backends), project, function, python) if project.backends else []
        )
    files = list(images.image_files(pictures))
    shown = ((str(path), images.read_image(path)) for path in files) if files else images.generated().items()
    with WorkerExecutor(timeout) as executor, console.progress(len(files) or 3) as advance:
        results = differences.diff(list(contenders(chosen, executor)), shown, (sides[0], sides[1]), advance)
    if as_json:
        folder.write_results(results, report.files(results), out)
        console.print_json(results)
    else:
        console.save_and_show(results, report.files(results), report.text(results), out)
