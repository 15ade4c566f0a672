"""The list of resizers that test the tester: each is declared right or wrong for one profile.

Every resizer is a plain `f(array, size) -> array` in a `right_*.py` or `wrong_*.py` file beside this one.
The files import each other by bare name, so this folder must be on `sys.path`.

A wrong resizer's `cause` is what a perfect diagnosis would say:

    spec:FIELD=VALUE   one change of Spec explains it (booleans are `true` and `false`)
    arithmetic:X       truncation, ceiling, wraparound, weight-bits, coordinate-precision,
                       narrow-intermediate, narrow-type or unnormalised
    when:CONDITION     it can only fail where this Python expression holds; the names are in_w, in_h,
                       out_w, out_h, channels, batch and contiguous
    where:X            first-row, last-row, first-column, last-column, borders, channel,
                       periodic-rows, periodic-columns or batch-item
    conduct:X          crash, hang, exception, input-changed, shape, dtype, unrepeatable, history
                       or alignment
    other              none of these

Its `kind` is the kind of finding that it must fail with. The default, "values", stands for any finding
on an output's values: value, tie, flat or bias.
"""

import importlib
from collections import namedtuple
from pathlib import Path

Entry = namedtuple("Entry", "file name right like dtype layout channels cause kind")


def right(like, dtype="uint8", layout="HWC", channels=None):
    """Declare a resizer that must pass every case."""
    return _declare(True, like, dtype, layout, channels, None, None)


def wrong(like, dtype="uint8", layout="HWC", channels=None, *, cause, kind="values"):
    """Declare a resizer that must fail at least one case."""
    return _declare(False, like, dtype, layout, channels, cause, kind)


def _declare(*fields):
    def attach(function):
        function.entry = Entry(Path(function.__code__.co_filename).resolve(), function.__name__, *fields)
        return function

    return attach


def load():
    """Every entry, the right ones first, in the order of their files."""
    folder = Path(__file__).parent
    files = sorted([*folder.glob("right_*.py"), *folder.glob("wrong_*.py")])
    members = (member for file in files for member in vars(importlib.import_module(file.stem)).values())
    return [member.entry for member in members if isinstance(getattr(member, "entry", None), Entry)]
