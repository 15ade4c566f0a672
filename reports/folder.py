"""The output folder: each file replaced whole or not at all, and none touched that is not ours."""

import fcntl
import os
import re
import secrets
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

import msgspec

from ..backends.typed_files import to_json
from ..conformance.results.files import RESULTS_FILE as RESULTS_FILE
from ..conformance.results.files import read_results
from ..reference.errors import InputError

REPORT_FILE, HISTORY_FILE = "report.html", "history.html"
SUMMARY_FILE, JUNIT_FILE = "summary.md", "junit.xml"
# The last results are kept here, under names that no CI tool takes for a report.
PREVIOUS = ".previous"
_PAGE = rb"(?s)<!doctype html>.*<title>resizecheck: "
# How each file that we write begins.
_OURS = {
    RESULTS_FILE: rb'\{\s*"format": ?\d+,\s*"summary"',
    REPORT_FILE: _PAGE,
    HISTORY_FILE: _PAGE,
    SUMMARY_FILE: rb"## resizecheck",
    JUNIT_FILE: rb'<\?xml[^>]*>\s*<testsuites name="resizecheck"',
}


def prepare(folder: Path) -> None:
    """Make the folder, and find out before a long run whether files can be saved in it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(b"full?")
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}. Choose another folder.") from None


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Keep other runs out, and refuse a folder in which someone else's file has one of our names."""
    prepare(folder)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another run is writing to {folder}. Give each its own --out.") from None
        except OSError:  # some network file systems have no locks
            pass
        for name, beginning in _OURS.items():
            with suppress(OSError), (folder / name).open("rb") as file:
                if (start := file.read(500)) and not re.match(beginning, start):
                    raise not_ours(folder / name)
        yield
    finally:
        os.close(descriptor)


def not_ours(path: Path) -> InputError:
    return InputError(f"{path} was not written by resizecheck, and would be replaced. Choose another --out.")


def write_files(files: Mapping[Path, str | bytes], more: Iterable[Mapping[Path, bytes]] = ()) -> None:
    """Write every file beside its place before any is moved in, so that a full disk damages none.

    Each item of `more` is added to the ends of those files.
    """
    drafts = {path: path.with_name(f".{path.name}.{secrets.token_hex(4)}") for path in files}
    try:
        for piece in chain([files], more):
            for path, content in piece.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                with drafts[path].open("ab") as file:
                    file.write(
                        content.encode(errors="backslashreplace") if isinstance(content, str) else content
                    )
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}.") from None
    finally:
        for draft in filter(os.path.exists, drafts.values()):
            draft.unlink()


def script_name(cause: str) -> str:
    return f"repro/{cause}.py"


def write_results(results: msgspec.Struct, reports: Mapping[str, str], folder: Path) -> None:
    """Save the results of any command, and its reports by their names."""
    files: dict[Path, str | bytes] = {folder / name: text for name, text in reports.items()}
    files[folder / RESULTS_FILE] = msgspec.json.format(to_json(results), indent=1) + b"\n"
    write_files(files)


def put_results_aside(folder: Path) -> None:
    """Move the last command's files out of the way, so that they cannot stand in for this one's."""
    names = [RESULTS_FILE, REPORT_FILE, SUMMARY_FILE, JUNIT_FILE]
    is_worth_keeping = True
    with suppress(InputError):  # there may be none, or a diff's
        earlier = read_results(folder)
        names += [script_name(Path(cause.name).name) for cause in earlier.causes]
        # An error is not worth the place of the verdict before it.
        is_worth_keeping = bool(earlier.profiles)
    if not (paths := [folder / name for name in names if (folder / name).is_file()]):
        return
    if not is_worth_keeping:
        for path in paths:
            path.unlink()
        return
    (folder / PREVIOUS).mkdir(exist_ok=True)
    for old in (folder / PREVIOUS).glob("*.old"):
        old.unlink()
    for path in paths:
        path.replace(folder / PREVIOUS / f"{path.name}.old")
