"""Reading a stored `results.json`."""

import json
from pathlib import Path
from typing import TypeVar

import msgspec

from ...backends.typed_files import FORMAT
from ...reference.errors import InputError
from ...reference.spec import without_ignored_crop
from .records import Results

RESULTS_FILE = "results.json"
T = TypeVar("T")


class _Stamp(msgspec.Struct):
    format: int


def read_results(place: Path) -> Results:
    """Read the verdicts of a run, a bench or a verify, from a results folder or the file itself."""
    return read_results_as(Results, place)


def read_results_as(kind: type[T], place: Path) -> T:
    path = place / RESULTS_FILE if place.is_dir() else place
    try:
        stored = json.loads(path.read_bytes(), object_hook=without_ignored_crop)
        found = msgspec.convert(stored, _Stamp).format
        if found == FORMAT:
            return msgspec.convert(stored, kind, str_keys=True)
    except FileNotFoundError:
        raise InputError(
            f"there are no results in {place}. Name the folder that a run wrote, which was its --out."
        ) from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} does not hold the results that are needed here: {error}") from None
    raise InputError(f"{path}: format {found} is not one that this release reads ({FORMAT}).")
