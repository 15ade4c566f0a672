"""Reading a stored `results.json`."""

from pathlib import Path
from typing import TypeVar

import msgspec

from ...backends.typed_files import FORMAT
from ...reference.errors import InputError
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
        data = path.read_bytes()
        if (found := msgspec.json.decode(data, type=_Stamp).format) != FORMAT:
            raise InputError(f"{path}: format {found} is not one that this release reads ({FORMAT}).")
        return msgspec.json.decode(data, type=kind)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is not a results file of this command: {error}") from None
