"""The timing history: a folder with one results file for each run.

No file is ever changed, and no two runs choose one name. So writers need no lock, a killed one spoils
nothing, git never has a conflict to merge, and two histories are joined by copying one into the other.
"""

import re
import secrets
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ..conformance.results.files import read_results_as
from ..reference import InputError
from .records import BenchResults


def entry_for(results: BenchResults, folder: Path) -> dict[Path, str | bytes]:
    """The file to add, if the run timed anything. It leaves out the samples and the failures."""
    timing = results.timing
    if not timing.measurements or results.stopped == "interrupted":
        return {}
    timing = replace(timing, measurements=[replace(each, samples=[]) for each in timing.measurements])
    kept = replace(results, timing=timing, failures=[], causes=[], known=[], trends=[])
    stamp, commit = re.sub(r"\D", "", timing.time)[:14], re.sub(r"\W", "", timing.commit)[:12]
    name = "-".join(filter(None, [stamp, commit, secrets.token_hex(4)]))
    return {folder / f"{name}.json": msgspec.json.encode(kept) + b"\n"}


def read_history(folder: Path, last: int, complaints: list[str]) -> Iterator[BenchResults]:
    """The latest runs. One damaged file, named in `complaints`, should not hide the others."""
    for path in sorted(folder.glob("[!.]*.json"))[-last:]:
        try:
            yield read_results_as(BenchResults, path)
        except InputError as error:
            complaints.append(str(error))
