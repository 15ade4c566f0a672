"""The command that records known failures: accept."""

from __future__ import annotations

import codecs
import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from . import console, options

if TYPE_CHECKING:
    from ..conformance.plan.config import Config
    from ..conformance.results.records import Results


@click.command()
@click.argument("results", default=options.DEFAULT_OUT, type=options.PATH, metavar="[DIR]")
@click.option(
    "--to", type=options.PATH, metavar="FILE", help="The file to change.  [default: known-failures.toml]"
)
@options.config
def accept(results: Path, to: Path | None, config: Path | None) -> None:
    """Record how a run's cases fail, so that only other failures count. Remove what no longer fails."""
    from ..conformance.known.accepting import check_acceptable
    from ..conformance.plan.config import load_config
    from ..conformance.results.files import read_results
    from ..reports import known, wording

    found, project = read_results(results), load_config(config)
    check_acceptable(found)
    paths = [to] if to else _files_of(project)
    lines = [line for path in paths for line in _update(path, found, project, takes_new=path == paths[0])]
    console.show(wording.printable("\n".join(known.accept_summary(lines, found))))


def _files_of(project: Config) -> list[Path]:
    """List the project's known-failures files, first the one that new failures go to."""
    from ..backends import catalog
    from ..conformance.known.entries import DEFAULT_FILE
    from ..reference.errors import InputError

    shared = project.settings.known_failures
    if shared == ():
        raise InputError(
            f"{project.path} sets `known_failures` to no file, so no run would read one. Name one."
        )
    own = [path for backend in project.backends.values() for path in backend.known_failures]
    own = [path for path in own if not catalog.is_adapter(path)]
    return list(dict.fromkeys(project.folder / path for path in (*(shared or [DEFAULT_FILE]), *own)))


def _update(path: Path, results: Results, project: Config, takes_new: bool) -> list[str]:
    """Revise one file, and say how."""
    from ..conformance.known import accepting, editing
    from ..conformance.known.entries import read_entries
    from ..reference.errors import InputError
    from ..reports import known

    real = Path(os.path.realpath(path))
    try:
        with _locked(real.parent):
            old = read_entries(path) if real.exists() else ()
            revision = accepting.revise(old, results, takes_new, project.backends)
            if revision.new or tuple(revision.revised) != old:
                if path.suffix == ".json":
                    raise InputError(f"{path}: accept writes only TOML. Name another file with --to.")
                text = real.read_text(encoding="utf-8-sig") if real.exists() else editing.NEW_FILE
                _save(real, editing.edited(text, old, revision.revised, revision.new))
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}.") from None
    return list(known.revision_lines(os.path.relpath(path), old, revision))


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Wait for any other accept. The lock is on the folder, since the file itself is replaced."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network file systems have no locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _save(path: Path, text: str) -> None:
    """Replace the file whole, with the line ends, byte-order mark and permissions that it had."""
    from ..reports import folder

    if not path.exists():
        folder.write_files({path: text})
        return
    with path.open("r+b") as file:  # this refuses a file that is read-only
        before, mode = file.read(), stat.S_IMODE(path.stat().st_mode)
    if b"\r\n" in before:
        text = text.replace("\n", "\r\n")
    folder.write_files({path: text.encode("utf-8-sig" if before.startswith(codecs.BOM_UTF8) else "utf-8")})
    path.chmod(mode)
