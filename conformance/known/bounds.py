"""The keys with which an entry says how wrong a result may be, and what it excuses without them."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from ...reference.errors import InputError
from ..judge.finding import NUMERIC, Kind
from .evidence import FailedCall
from .fingerprints import finite_range
from .symptoms import RAISED

# These come from a mistake in the function, whatever it was given.
PROGRAMMING_ERRORS = ("NameError", "UnboundLocalError", "ImportError", "ModuleNotFoundError", "SyntaxError")
# So the first releases began the reason for accepted exceptions. They kept the type nowhere else.
FIRST_RELEASES_EXCEPTION = "It raises "
COUNTED = (*NUMERIC, "non-finite")
# The kinds of failure that each key can say something of.
KINDS_BY_KEY = {
    "max_error": NUMERIC,
    "max_relative_error": NUMERIC,
    "max_wrong": COUNTED,
    "max_share": COUNTED,
    "exception": (*RAISED, "memory"),
    "signal": ("crash",),
    "returned": ("shape", "dtype", "not-refused"),
}
# A smaller output can be constant by chance, or because its one row or column is wrong.
MIN_CONSTANT_LENGTH = 4

NotNegative = Annotated[float, Meta(ge=0)]


class Bounds(Struct, frozen=True, kw_only=True):
    """Each key that is set must hold for the kinds of failure that it is about."""

    kinds: tuple[Kind, ...] = ()
    message: str | None = None
    exception: str | None = None
    signal: Annotated[int, Meta(ge=1)] | None = None
    returned: str | None = None
    max_error: NotNegative | None = None
    # As a share of the largest magnitude in the input.
    max_relative_error: NotNegative | None = None
    max_wrong: Annotated[int, Meta(ge=0)] | None = None
    max_share: Annotated[float, Meta(ge=0, le=1)] | None = None
    instead: Any = None

    def _keys(self) -> list[str]:
        return [key for key in KINDS_BY_KEY if getattr(self, key) is not None]

    def check_bounds(self) -> None:
        """Refuse a key that none of the entry's kinds of failure has."""
        for key in self._keys():
            # The first releases wrote `max_error` beside any kind.
            if self.kinds and key != "max_error" and set(self.kinds).isdisjoint(KINDS_BY_KEY[key]):
                raise InputError(f"`{key}` has no effect, since it is about {', '.join(KINDS_BY_KEY[key])}.")

    def admits(self, failed: FailedCall) -> bool:
        """Whether the failure is within every bound but `instead`. Without `kinds`, the bounds imply them."""
        finding = failed.finding
        kinds = self.kinds or [kind for key in self._keys() for kind in KINDS_BY_KEY[key]]
        if kinds and finding.kind not in kinds:
            return False
        if self.message and self.message not in finding.message:
            return False
        return all(self._holds(key, failed) for key in self._keys() if finding.kind in KINDS_BY_KEY[key])

    def _holds(self, key: str, failed: FailedCall) -> bool:
        finding, limit = failed.finding, getattr(self, key)
        match key:
            case "max_error":
                return bool(finding.error <= limit)
            case "max_relative_error":
                return bool(finding.error <= limit * _peak(failed))
            case "max_wrong":
                return bool(finding.wrong <= limit)
            case "max_share":
                return bool(finding.wrong <= limit * finding.total)
        return bool(getattr(finding, key) == limit)

    def bounds(self, failed: FailedCall, is_listed: bool) -> bool:
        """Whether anything here would keep out a far worse failure of this kind."""
        kind = failed.finding.kind
        if self.instead is not None or self.message:
            return True
        keys = [key for key in self._keys() if kind in KINDS_BY_KEY[key]]
        if keys == ["max_error"]:
            # Beside a list of cases it is the largest error of them all, as the first releases wrote it.
            return not is_listed and (self.max_error or 0) < _full_scale(failed) / 2
        has_no_key = kind == "memory" or not any(kind in kinds for kinds in KINDS_BY_KEY.values())
        return bool(keys) or (kind in self.kinds and (has_no_key or kind == "not-refused"))


def is_gross(failed: FailedCall, reason: str, is_listed: bool) -> bool:
    """Whether no entry excuses this without saying so: a slip of the pen, or a blank output."""
    finding, output = failed.finding, failed.output
    names_its_exception = is_listed and reason.startswith(FIRST_RELEASES_EXCEPTION)
    if finding.exception in PROGRAMMING_ERRORS or (finding.exception and names_its_exception):
        return finding.exception not in reason
    if not isinstance(output, np.ndarray) or 2 * finding.wrong <= output.size:
        return False
    is_large = sorted(failed.case.size)[-2:][0] >= MIN_CONSTANT_LENGTH
    return is_large and _is_constant(output) and not _is_constant(failed.source)


def _is_constant(values: Any) -> bool:
    low, high = finite_range(values)
    return low == high


def _peak(failed: FailedCall) -> float:
    return max(map(abs, finite_range(failed.source)))


def _full_scale(failed: FailedCall) -> float:
    """Return the size of error that a black or a white output would have."""
    if failed.output is not None and failed.output.dtype.kind in "iu":
        return float(np.iinfo(failed.output.dtype).max)
    return max(1.0, _peak(failed))
