"""Phrases that every report shares."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ..backends.declaration import DEFAULT_ENVIRONMENT
from ..conformance.results.causes import Cause
from ..conformance.results.records import Counts, ProfileRecord, Results

# Control characters could move a terminal's cursor, and XML cannot hold most of them.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
MOST_REASONS = 4
_STOPPED = {
    "first-failure": "stopped at the first failure",
    "interrupted": "interrupted, so these results are partial",
    "gave-up": "gave up after repeated crashes or hangs, so these results are partial",
}


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def columns(rows: Sequence[Sequence[str]], numeric_from: int) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        padded = (
            cell.ljust(width) if n < numeric_from else cell.rjust(width)
            for n, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        yield "  ".join(padded).rstrip()


def tally(counts: Counts) -> str:
    return ", ".join(f"{getattr(counts, name):,} {name}" for name in Counts.__struct_fields__)


def status(counts: Counts) -> str:
    return "FAIL" if counts.failed else "PASS" if counts.ran else "NONE"


def tone(counts: Counts) -> str:
    """Name the worst verdict among some counts, as a page's filter and colours do."""
    return next((name for name in ("failed", "known", "passed") if getattr(counts, name)), "unsupported")


def verdict(results: Results) -> str:
    return {0: "PASS", 1: "FAIL", 2: "ERROR", 130: "INTERRUPTED"}[results.exit_status]


def circumstances(results: Results) -> str:
    shard = "shard {}/{}".format(*results.shard) if results.shard else ""
    stopped = "" if results.error else _STOPPED.get(results.stopped, "")
    named = [
        f"{each.name}@{each.environment}"
        for each in results.backends
        if each.environment not in (None, DEFAULT_ENVIRONMENT) and "@" not in each.name
    ]
    parts = [
        f"matrix {results.matrix}" if results.matrix else "",
        *named,
        shard,
        f"{results.seconds:.1f} s",
        stopped,
    ]
    return ", ".join(filter(None, parts))


def causes_of(results: Results, profile: ProfileRecord) -> list[Cause]:
    return [cause for cause in results.causes if cause.profile == profile.name]


def profile_line(profile: ProfileRecord, causes: list[Cause]) -> str:
    counts = profile.counts
    rest = [f"{getattr(counts, name):,} {name}" for name in ("known", "unsupported") if getattr(counts, name)]
    if counts.failed:
        first = [f"{counts.failed:,} of {plural(counts.ran, 'case')}", plural(len(causes), "cause")]
    else:
        first = [f"{counts.passed:,} passed"]
    return f"{profile.title}: {', '.join(first + rest)}"


def script_command(cause: Cause, folder: str) -> str:
    return shlex.join([cause.python or "python", f"{folder}repro/{cause.name}.py"])


def cause_lines(cause: Cause, folder: str | None = "") -> list[str]:
    """Return a cause's lines. `folder` holds the results, with its final slash, or is None if unsaved."""
    lines = [cause.headline, *cause.notes, cause.example]
    if cause.printed.strip():
        printed = cause.printed.strip().splitlines()
        printed[6:-6] = ["..."] if len(printed) > 12 else []
        lines += ["It printed:", *(f"  {line}" for line in printed)]
    if cause.command:
        lines.append(f"Run again: {cause.command}")
    if cause.script and folder is not None:
        lines.append(f"Reproduce: {script_command(cause, folder)}")
    return [line for text in lines for line in printable(text).splitlines()]


def reasons(counts: Mapping[str, int]) -> str:
    """Say why cases were unsupported, the commonest reasons first."""
    ranked = Counter(counts).most_common()
    parts = [f"{reason} ({plural(count, 'case')})" for reason, count in ranked[:MOST_REASONS]]
    if rest := ranked[MOST_REASONS:]:
        cases = plural(sum(count for _, count in rest), "case")
        parts.append(f"{plural(len(rest), 'other reason')} ({cases})")
    return "; ".join(parts)


def unsupported_lines(results: Results) -> Iterator[str]:
    """Yield a line for each backend that has unsupported cases."""
    by_backend: dict[str, Counter[str]] = {}
    for profile in results.profiles:
        if profile.name not in results.not_run:
            by_backend.setdefault(profile.backend, Counter()).update(profile.unsupported)
    return (f"{name}: {reasons(counts)}." for name, counts in by_backend.items() if counts)


def not_run_lines(results: Results) -> Iterator[str]:
    """Yield a line for each reason for which profiles got no case."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in results.not_run.items():
        by_reason.setdefault(reason, []).append(name)
    return (f"{', '.join(names)}: {reason}." for reason, names in by_reason.items())
