"""The commands that say why: identify, match and diff."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, BadParameter, Option

from . import console, options

AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


def _print_json(value: object) -> None:
    import msgspec

    typer.echo(msgspec.json.format(msgspec.json.encode(value)).decode())


def identify(
    backend: Annotated[
        str | None, Argument(metavar="[FILE.py:NAME|PROFILE]", help="The resize to probe.")
    ] = None,
    source: Annotated[
        Path | None, Option("--input", metavar="FILE", help="An image that was resized.")
    ] = None,
    output: Annotated[Path | None, Option(metavar="FILE", help="What it became.")] = None,
    layouts: options.Layouts = None,
    dtypes: options.DTypes = None,
    channels: options.Channels = None,
    contiguous: options.Contiguous = False,
    python: options.Python = None,
    timeout: options.Timeout = None,
    as_json: AsJson = False,
    plot: Annotated[
        Path | None, Option(metavar="FILE.svg", help="Also draw the kernel into this file.")
    ] = None,
    config: options.Config = None,
) -> None:
    """Find out what a resize computes, by probing it or from one saved pair.

    `--like` takes the JSON, saved to a file. Exit status: 0 a Spec fits, 1 none does, 2 bad input.
    """
    from ..conformance import targets
    from ..conformance.config import load_config
    from ..conformance.explain import identification, images
    from ..conformance.explain.subject import Subject
    from ..conformance.session import Session
    from ..reports import answers, folder, plots

    if backend and not (source or output):
        given = options.function_options(None, layouts, dtypes, channels, contiguous)
        target = targets.select_one(backend, load_config(config), given, python)
        with Session(timeout) as session:
            identity = identification.identify(Subject(session, target.backend, target.profiles[0]))
    elif source and output and not backend:
        identity = identification.identify_pair(
            str(output), images.read_image(source), images.read_image(output)
        )
    else:
        raise BadParameter("name a function or profile, or give both --input and --output.")
    if plot and (spec := identity.spec or identity.nearest):
        folder.write_files({plot: plots.kernel_svg(spec, identity.kernel)})
    _print_json(identity) if as_json else typer.echo(answers.identity_text(identity))
    raise typer.Exit(0 if identity.spec else 1)


def match(
    backend: Annotated[str, Argument(metavar="PROFILE|FILE.py:NAME", help="The resize to match.")],
    like: options.Like = None,
    layouts: options.Layouts = None,
    dtypes: options.DTypes = None,
    channels: options.Channels = None,
    python: options.Python = None,
    timeout: options.Timeout = None,
    as_json: AsJson = False,
    config: options.Config = None,
) -> None:
    """Show the call in each other library that means the same, and when."""
    from ..backends import catalog
    from ..conformance import targets
    from ..conformance.config import load_config
    from ..conformance.explain import matching, specs
    from ..conformance.explain.contenders import contender
    from ..conformance.session import Session
    from ..reports import answers

    given = options.function_options(like, layouts, dtypes, channels, False)
    target = targets.select_one(backend, load_config(config), given, python)
    others = [
        name for name in catalog.builtin_names() if name not in (target.backend.name, catalog.REFERENCE)
    ]
    with Session(timeout) as session:
        own = contender(session, target, target.profiles[0])
        if not own.has_spec:
            console.complain(f"no Spec fits {backend}. The nearest is {specs.summary(own.profile.spec)}.")
            raise typer.Exit(1)
        found = list(matching.matches(own, [catalog.builtin(name) for name in others]))
    if as_json:
        _print_json({"spec": own.profile.spec, "matches": found})
    else:
        typer.echo(answers.matches_text(own.profile.name, own.profile.spec, found))


def diff(
    backends: Annotated[
        list[str] | None,
        Argument(metavar="[BACKEND]...", help="Profiles or functions.  [default: all installed]"),
    ] = None,
    pictures: Annotated[
        list[Path] | None,
        Option("--image", metavar="FILE|DIR", help="Repeatable.  [default: three test pictures]"),
    ] = None,
    size: Annotated[str, Option(metavar="WxH", help="The output's width and height.")] = "224x224",
    like: options.Like = None,
    layouts: options.Layouts = None,
    dtypes: options.DTypes = None,
    channels: options.Channels = None,
    python: options.Python = None,
    timeout: options.Timeout = None,
    as_json: AsJson = False,
    config: options.Config = None,
    out: options.Out = options.DEFAULT_OUT,
) -> None:
    """Measure how far apart resizes are on pictures, and say why."""
    from ..backends import catalog
    from ..conformance import targets
    from ..conformance.config import Config, load_config
    from ..conformance.explain import differences, images
    from ..conformance.explain.contenders import contenders
    from ..conformance.matrix.values import lengths
    from ..conformance.session import Session
    from ..reports import folder

    if len(sides := lengths(size)) != 2 or sides[0] * sides[1] > images.MOST_PIXELS:
        raise BadParameter(
            f"give WIDTHxHEIGHT, of at most {images.MOST_PIXELS:,} pixels.", param_hint="--size"
        )
    given, project = options.function_options(like, layouts, dtypes, channels, False), load_config(config)
    chosen = targets.select(
        backends or (), project if backends else Config(project.folder), given, python, blind=True
    )
    if not backends:  # our own profiles would only repeat the libraries'
        chosen = [each for each in chosen if each.backend.name != catalog.REFERENCE]
        chosen += targets.select(list(project.backends), project, given, python) if project.backends else []
    files = list(images.image_files(pictures or ()))
    shown = ((str(path), images.read_image(path)) for path in files) if files else images.generated().items()
    folder.prepare(out)
    with Session(timeout) as session, console.progress(len(files) or 3) as advance:
        results = differences.diff(list(contenders(chosen, session)), shown, (sides[0], sides[1]), advance)
    if as_json:
        folder.write_results(results, out)
        _print_json(results)
    else:
        console.conclude(results, out)
