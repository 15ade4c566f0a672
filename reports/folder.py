"""The output folder: each file replaced whole or not at all, and none touched that is not ours."""

import os
import tempfile
from pathlib import Path

import msgspec

from ..conformance.results import RESULTS_FILE, Results
from ..reference.errors import InputError
from . import html, junit, markdown

REPORT_FILE = "report.html"


def prepare(folder: Path) -> None:
    """Finds out before a long run that its results can be saved."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}.") from None


def write_files(files: dict[Path, str | bytes]) -> None:
    """All are written beside their places before any is moved in, so a full disk spoils none."""
    drafts = {path: path.with_name(f".{path.name}.{os.getpid()}") for path in files}
    try:
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            drafts[path].write_bytes(content.encode() if isinstance(content, str) else content)
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        for draft in filter(os.path.exists, drafts.values()):
            draft.unlink()
        raise InputError(f"cannot write {path}: {error.strerror}.") from None


def write_results(results: Results, folder: Path) -> None:
    files: dict[Path, str | bytes] = {
        folder / "repro" / f"{cause.name}.py": cause.script for cause in results.causes if cause.script
    }
    if not results.diff:
        files[folder / "junit.xml"] = junit.render(results)
    files[folder / REPORT_FILE] = html.render(results)
    files[folder / "summary.md"] = markdown.render(results)
    files[folder / RESULTS_FILE] = msgspec.json.format(msgspec.json.encode(results), indent=1) + b"\n"
    write_files(files)
