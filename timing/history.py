"""The timing history: a folder with one results file for each run.

No file is ever changed, and no two runs choose one name. So writers need no lock, a killed one harms
nothing, git never has a conflict to merge, and two histories are joined by copying one into the other.
"""

import re
import secrets
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from ..backends.typed_files import to_json
from ..conformance.results.files import read_results_as
from ..reference import InputError, unknown
from .records import REFERENCE, BenchResults, History, Trend
from .trends import trends_of


def entry_for(results: BenchResults, folder: Path) -> dict[Path, str | bytes]:
    """Return the file to add, if the run timed anything. It leaves out the samples and the failures."""
    timing = results.timing
    # Wrong code may be fast for that very reason, which would show as a step.
    measurements = [replace(each, samples=[]) for each in timing.measurements if each.unranked != "wrong"]
    if all(each.role == REFERENCE for each in measurements) or results.stopped == "interrupted":
        return {}
    timing = replace(timing, measurements=measurements, by_meaning={}, by_dtype={})
    kept = replace(results, timing=timing, failures=[], causes=[], known=[], trends=[])
    stamp = re.sub(r"\D", "", timing.time)[:14]
    commit = re.sub(r"\W", "", timing.commit)[:12]
    name = "-".join(filter(None, [stamp, commit, secrets.token_hex(4)]))
    return {folder / f"{name}.json": to_json(kept) + b"\n"}


def read_history(folder: Path, last: int) -> History:
    """Read the latest runs. One damaged file should not hide the others."""
    runs, damaged = [], []
    for path in sorted(folder.glob("[!.]*.json"))[-last:]:
        try:
            runs.append(read_results_as(BenchResults, path))
        except InputError as error:
            damaged.append(str(error))
    return History(trends_of(runs), damaged)


def only_profiles(history: History, names: Sequence[str]) -> History:
    """Keep the trends of these backends or profiles, or all if none is named."""

    def is_of(trend: Trend, name: str) -> bool:
        return f"{trend.profile}.".startswith(f"{name}.")

    for name in names:
        if not any(is_of(trend, name) for trend in history.trends):
            raise unknown("profile in the history", name, [each.profile for each in history.trends])
    trends = [trend for trend in history.trends if not names or any(is_of(trend, name) for name in names)]
    return replace(history, trends=trends)
