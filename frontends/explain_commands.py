"""The commands that say why: identify, match and diff."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from . import console, options

if TYPE_CHECKING:
    from ..conformance.plan.targets import FunctionOptions, Target


@click.command()
@click.argument("backend", required=False, metavar="[FILE.py:NAME|PROFILE|MODEL.onnx|hf:NAME]")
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
    """Find out what a resize or a whole pipeline computes, by probing it or from one saved pair.

    `--like` takes the JSON, saved to a file. Exit status: 0 a Spec fits, 1 none does, 2 bad input.
    """
    from ..conformance.plan import targets
    from ..conformance.plan.config import load_config
    from ..conformance.run.executor import WorkerExecutor
    from ..explain.compare.identities import diagnosed_identity
    from ..explain.probe.prober import Prober
    from ..reports import folder, plots
    from ..reports.compare import identity_text

    if backend and not (source or output):
        project = load_config(config)
        function = targets.with_kind([backend], project, function, python)
        target = targets.select_one(backend, project, function, python)
        if target.is_pipeline:
            from . import pipelines

            pipelines.identify(target, timeout, as_json, plot)
        with WorkerExecutor(timeout) as executor:
            identity = diagnosed_identity(Prober(executor, target.backend, target.profiles[0]))
    elif source and output and not backend:
        from . import pipelines

        identity = pipelines.identify_pair(source, output, as_json, plot)
    else:
        raise click.UsageError("name a function or profile, or give both --input and --output.")
    if plot and (spec := identity.spec or identity.nearest):
        folder.write_files({plot: plots.kernel_svg(spec, identity.kernel)})
    if as_json:
        console.print_json(identity_text.document(identity))
    else:
        console.show(identity_text.text(identity))
    sys.exit(0 if identity.spec else 1)


@click.command()
@click.argument("backend", metavar="PROFILE|FILE.py:NAME")
@click.option("--to", multiple=True, metavar="LIBRARY", help="Only this library's calls; repeatable.")
@options.like
@options.function
@options.python
@options.timeout
@options.as_json
@options.config
def match(
    backend: str,
    to: tuple[str, ...],
    function: "FunctionOptions",
    python: str | None,
    timeout: float | None,
    as_json: bool,
    config: Path | None,
) -> None:
    """Show the call in each other library that means the same, and when.

    If no Spec fits a function, the nearest calls are ranked, and the exit status is 1.
    """
    from ..backends import catalog
    from ..backends.typed_files import pick
    from ..conformance.plan import targets
    from ..conformance.plan.config import load_config
    from ..conformance.run.executor import WorkerExecutor
    from ..explain.compare import matching
    from ..explain.compare.resizers import resizer_for
    from ..reports.compare import match_text

    target = targets.select_one(backend, load_config(config), function, python)
    if target.is_pipeline:
        raise click.UsageError("match takes a resize. For a pipeline's, `identify` names the like profiles.")
    libraries = [name for name in catalog.builtin_names() if name != catalog.REFERENCE]
    others = [name for name in libraries if name != target.backend.name]
    names = dict.fromkeys(pick("library", name, libraries) for name in to) or others
    with WorkerExecutor(timeout) as executor:
        own = resizer_for(executor, target, target.profiles[0])
        found = matching.matches(own, [catalog.builtin(name) for name in names])
    if as_json:
        console.print_json(match_text.document(own.spec, found))
    else:
        console.show(match_text.text(own, found))
    sys.exit(0 if own.spec else 1)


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
    "--size",
    metavar="WxH",
    help="The output's width and height, for resizes.  [default: a model's own, or 224x224]",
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
    size: str | None,
    function: "FunctionOptions",
    python: str | None,
    timeout: float | None,
    as_json: bool,
    config: Path | None,
    out: Path,
) -> None:
    """Measure how far apart resizes or pipelines are on pictures, and say why.

    The others are ranked against the first. With none named: every installed profile.
    Exit status: 0 all was compared, 2 something was not.
    """
    from ..conformance.cases import image_files
    from ..conformance.cases.images import InputImage
    from ..conformance.run.executor import WorkerExecutor
    from ..explain.compare.diff import differences
    from ..explain.compare.diff.gallery import Gallery
    from ..explain.probe import images
    from ..reports.compare import diff_text, report

    console.claim(out)
    height_and_width = _output_size(size) if size else None
    chosen = _sides(backends, config, function, python)
    files = image_files.find_files(pictures)
    generated = [] if pictures else [InputImage(*each) for each in images.generated().items()]
    inputs = generated or image_files.read_files(files)
    if any(each.is_pipeline for each in chosen):
        from . import pipelines

        if size or function.like:
            raise click.UsageError("pipelines take no --size or --like. Name the original first, as a side.")
        pipelines.diff(chosen, inputs, len(files or generated), timeout, as_json, out)
    gallery = Gallery()
    with WorkerExecutor(timeout) as executor, console.progress(len(files or generated)) as advance:
        measured = differences.diff(executor, chosen, inputs, height_and_width, gallery, advance)
    results = diff_text.with_sentences(measured)
    saved = report.files(results, gallery)
    console.conclude_diff(results, saved, report.text(results), results.error, as_json, out)


def _output_size(text: str) -> tuple[int, int]:
    """Parse WIDTHxHEIGHT, or the side of a square, into (height, width)."""
    from ..conformance.cases.images import MOST_PIXELS
    from ..conformance.matrix.values import lengths

    size = lengths(f"{text}x{text}" if text.strip().isdigit() else text)
    if len(size) != 2 or size[0] * size[1] > MOST_PIXELS:
        raise click.BadParameter(
            f"give WIDTHxHEIGHT, of at most {MOST_PIXELS:,} pixels.", param_hint="--size"
        )
    return size[0], size[1]


def _sides(
    names: tuple[str, ...], config: Path | None, function: "FunctionOptions", python: str | None
) -> list["Target"]:
    """Select what was named, or else every library and the config's own backends."""
    from ..backends.catalog import REFERENCE
    from ..conformance.plan import targets
    from ..conformance.plan.config import BUILTIN, Config, load_config

    project = load_config(config)
    if names:
        function = targets.with_kind(names, project, function, python)
        chosen = targets.select(names, project, function, python, blind=True, apart=True)
        # The options then describe the function, and a library must still get each picture as it is.
        has_function = any(map(targets.is_function, names))
        return [_unnarrowed(each) for each in chosen] if has_function else chosen
    builtin = targets.select([BUILTIN], Config(project.folder), function, python, blind=True, apart=True)
    chosen = [each for each in builtin if each.backend.name != REFERENCE]  # ours only repeat the libraries'
    if project.backends:
        own = targets.select(list(project.backends), project, function, python)
        chosen += [each for each in own if not each.is_pipeline]
    return chosen


def _unnarrowed(target: "Target") -> "Target":
    """Give a built-in backend back all that it supports, of which --dtype and --layout picked some."""
    from msgspec.structs import replace

    if not target.backend.is_builtin:
        return target
    whole = {profile.name: profile for profile in target.backend.profiles}
    return replace(target, profiles=tuple(whole[profile.name] for profile in target.profiles))
