"""How one case fails, as the one line that a known-failures file keeps of it."""

import re
from functools import cached_property
from typing import NamedTuple, get_args

from ...reference.errors import InputError
from ..judge.finding import BY_CHANCE, Finding, Kind
from . import fingerprints
from .evidence import FailedCall

# The same fault errs a little more or less on another processor, and in a few more values.
MARGIN, EXTRA_VALUES = 1.25, 2
MAX_DETAIL = 100
RAISED = ("exception", "not-implemented")
# The first releases' results have no true count or error for these.
UNMEASURED_AT_FIRST = ("tie", "bias", "non-finite")
_LINE = re.compile(
    rf"(?P<kind>{'|'.join(get_args(Kind))})"
    r"(?: wrong=(?P<wrong>\d{1,18}))?"
    r"(?: error=(?P<error>\d+(?:\.\d+)?(?:e[-+]\d+)?))?"
    rf"(?: fingerprint=(?P<fingerprint>[A-Za-z0-9+/]{{{fingerprints.LENGTH}}}))?"
    r"(?:: (?P<detail>.+))?"
)


class Symptom(NamedTuple):
    """The kind of a failure, its size, and what tells it from others of that kind and size."""

    kind: str
    wrong: int = 0
    error: float = 0.0
    fingerprint: str = ""
    # The exception, the signal, or the shape or dtype that came back.
    detail: str = ""

    def line(self) -> str:
        parts = [self.kind]
        if self.wrong:
            parts.append(f"wrong={self.wrong}")
        if self.error:
            parts.append(f"error={self.error:.3g}")
        if self.fingerprint:
            parts.append(f"fingerprint={self.fingerprint}")
        return " ".join(parts) + (f": {self.detail}" if self.detail else "")


def parse_symptom(line: str) -> Symptom:
    found = _LINE.fullmatch(line)
    if not found:
        raise InputError(f'"{line}" is not a line that accept writes. Delete it, and accept the case again.')
    wrong, error = int(found["wrong"] or 0), float(found["error"] or 0)
    return Symptom(found["kind"], wrong, error, found["fingerprint"] or "", found["detail"] or "")


def symptom_of(finding: Finding) -> Symptom:
    """Return all that a finding says without its arrays."""
    return Symptom(finding.kind, finding.wrong, finding.error, detail=_detail(finding))


def _detail(finding: Finding) -> str:
    if finding.kind in RAISED:
        # Words with a digit or a slash are left out: addresses, paths and line numbers differ between runs.
        last_line = finding.message.strip().rpartition("\n")[2]
        words = [word for word in last_line.split() if word.isprintable() and not re.search(r"[\d/\\]", word)]
        text = " ".join(words)[:MAX_DETAIL].strip()
        return text if finding.exception in text else f"{finding.exception} {text}".strip()
    if finding.signal:
        return f"signal {finding.signal}"
    return " ".join(finding.returned.split())[:MAX_DETAIL].strip()


class Observation:
    """A failed call as it is compared with symptoms. Its errors are measured only if need be, and once."""

    def __init__(self, failed: FailedCall) -> None:
        self.failed = failed

    @cached_property
    def _sums(self) -> fingerprints.ErrorSums | None:
        if self.failed.finding.kind == "not-refused":  # no values are expected, so they may be any
            return None
        return fingerprints.error_sums(self.failed)

    @cached_property
    def _plain(self) -> Symptom:
        symptom = symptom_of(self.failed.finding)
        if symptom.kind == "crash" and not symptom.detail:
            return symptom._replace(detail="exit")
        return symptom

    def symptom(self) -> Symptom:
        if self._sums is None:
            return self._plain
        if self._plain.kind in BY_CHANCE:  # its errors change from run to run, but hardly their number
            return self._plain._replace(wrong=self._sums.wrong)
        return self._plain._replace(fingerprint=self._sums.fingerprint())

    def fits(self, recorded: Symptom) -> bool:
        """Whether the call fails as was recorded, give or take another processor's rounding."""
        seen = self._plain
        # Results of the first releases lack an exception's type, which stands first.
        is_same_detail = seen.detail == recorded.detail or not recorded.detail
        is_same_detail |= seen.kind in RAISED and seen.detail.partition(" ")[2] == recorded.detail
        if seen.kind != recorded.kind or not is_same_detail:
            return False
        if not recorded.fingerprint and seen.kind in UNMEASURED_AT_FIRST:
            return True
        wrong = self.symptom().wrong if seen.kind in BY_CHANCE else seen.wrong
        if wrong > recorded.wrong * MARGIN + EXTRA_VALUES:
            return False
        if seen.error > recorded.error * MARGIN + (self._sums.step if self._sums else 0):
            return False
        return not recorded.fingerprint or (self._sums is not None and self._sums.fits(recorded.fingerprint))

    def says_more_than(self, recorded: Symptom) -> bool:
        """Whether the recorded line lacks a part, as one taken from an earlier release's results does."""
        has_fingerprint = self._sums is not None and self._plain.kind not in BY_CHANCE
        return (has_fingerprint and not recorded.fingerprint) or self._plain.detail != recorded.detail
