"""Timings in words and columns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ...conformance.cases.case import Case, size_text
from ...timing.groups import layout_of
from ...timing.records import NAMED, UNJUDGED, Measurement, Summary, Timing, Unranked
from ...timing.standings import layouts_of
from ..wording import plural

MOST_ROWS = 64
COLUMNS = [
    "Profile",
    "Rank",
    "Median",
    "95% interval",
    "Mean",
    "Mpx/s",
    "To reference",
    "First call",
    "Memory",
    "Error",
]
SUMMARY_COLUMNS = ["Profile", "Cases", "To reference", "Worst", "8-bit error"]
WHY_NOT_RANKED = {
    None: "its values are wrong, as a known failure records",
    "wrong": "its values are wrong. If it is only meant to be near its Spec, pass --near",
    "near": "its Spec is only near, so its values were not judged",
    "unknown": "it was given no Spec, so its values were not judged. The nearest built-in one is {meaning}",
}
_UNITS = ((1, "s"), (1e-3, "ms"), (1e-6, "µs"))


class Table(NamedTuple):
    """A table whose first row is its header."""

    heading: str
    rows: list[list[str]]
    numeric_from: int


def _figure(value: float) -> str:
    if value >= 1e9:
        return f"{value:.2g}"
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def times(ratio: float | None) -> str:
    return f"{_figure(ratio)}x" if ratio else "-"


def _error(error: float) -> str:
    return f"{error:.2g}" if error < 10 else _figure(error)


def unit_of(seconds: float) -> tuple[float, str]:
    return next((each for each in _UNITS if seconds >= each[0]), _UNITS[-1])


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    size, unit = unit_of(seconds)
    return f"{_figure(seconds / size)} {unit}"


def percent(ratio: float) -> str:
    if ratio < 10:
        return f"{ratio - 1:+.1%}"
    return f"{ratio:,.0f}x" if ratio < 1e7 else "far more"


def direction(ratio: float) -> str:
    return "slower" if ratio > 1 else "faster"


def error_unit(case: Case) -> str:
    return {"uint8": "levels of 255", "uint16": "levels of 65,535"}.get(case.result_dtype, "values")


def job(case: Case, layout: str = "") -> str:
    """Name a job the same way for every backend, whether or not it takes one image as a batch."""
    words = [case.dtype, layout or layout_of(case), f"c{case.channels}"]
    if case.batch > 1:
        words.append(f"n{case.batch}")
    if case.view != "contiguous":
        words.append(case.view)
    return f"{case.family}: {size_text(case.source)} to {size_text(case.size)}, {' '.join(words)}"


def shared_job(measured: Sequence[Measurement]) -> str:
    """Name the job of several measurements, with each layout that it was done in."""
    return job(measured[0].case, " or ".join(layouts_of(measured)))


def in_layout(words: str, each: Measurement, among: Sequence[Measurement]) -> str:
    """Add a measurement's layout to some words about it, unless the others have the same."""
    return f"{words} in {layout_of(each.case)}" if len(layouts_of(among)) > 1 else words


def cells(each: Measurement) -> list[str]:
    value, low, high = each.seconds.value, each.seconds.low, each.seconds.high
    size = unit_of(value)[0]
    return [
        each.profile,
        str(each.rank or "not ranked"),
        duration(value),
        f"{_figure(low / size)} to {_figure(min(high, 1e3 * value) / size)}" if low and high else "-",
        duration(each.mean_seconds),
        _figure(each.megapixels_per_second),
        times(each.ratio.value if each.ratio else None),
        duration(each.first_seconds),
        "-" if each.peak_bytes is None else f"{each.peak_bytes / 1e6:,.1f} MB",
        _error(each.error),
    ]


def groups_by_meaning(timing: Timing) -> dict[str, list[list[Measurement]]]:
    groups: dict[str, dict[int, list[Measurement]]] = defaultdict(lambda: defaultdict(list))
    for each in timing.measurements:
        groups[each.meaning][each.group].append(each)
    return {meaning: list(listed.values()) for meaning, listed in groups.items()}


def _summary_row(each: Summary) -> list[str]:
    error = "-" if each.uint8_error is None else f"{each.uint8_error:.3g}"
    return [
        each.profile,
        str(each.cases),
        times(each.ratio),
        times(each.worst_ratio),
        error,
    ]


def tables(timing: Timing) -> Iterator[Table]:
    """Yield a table for each Spec. If there are many rows, one table sums up each profile."""
    if len(timing.measurements) > MOST_ROWS:
        named = {each.profile for each in timing.measurements if each.role == NAMED}
        summaries = (
            each for listed in timing.by_meaning.values() for each in listed if each.profile in named
        )
        rows = sorted(map(_summary_row, summaries))
        yield Table("Each profile, against the reference with the same Spec", [SUMMARY_COLUMNS, *rows], 1)
        # The sums leave out what was not judged, so that keeps its rows.
        unjudged = [each for each in timing.measurements if each.unranked in UNJUDGED]
        timing = replace(timing, measurements=unjudged[:MOST_ROWS])
    for meaning, groups in groups_by_meaning(timing).items():
        rows = [
            [job(each.case) if each is group[0] else "", *cells(each)] for group in groups for each in group
        ]
        yield Table(meaning, [["Case", *COLUMNS], *rows], 2)


def unranked_lines(timing: Timing) -> Iterator[str]:
    """Yield a line for each profile that has times without a rank, with the reason and its largest error."""
    unranked: dict[tuple[str, Unranked | None], list[Measurement]] = defaultdict(list)
    for each in timing.measurements:
        if each.rank is None:
            unranked[each.profile, each.unranked].append(each)
    for (profile, reason), own in unranked.items():
        worst = max(own, key=lambda each: each.error)
        why = WHY_NOT_RANKED[reason].format(meaning=worst.meaning)
        error = f"Its error is up to {_error(worst.error)} in {worst.case.dtype}"
        yield f"{profile} is not ranked on {plural(len(own), 'case')}: {why}. {error}."


def conditions(timing: Timing) -> str:
    counts = f"{plural(timing.rounds, 'round')} of fresh workers, {plural(timing.threads, 'thread')}"
    commit = f", commit {timing.commit}" if timing.commit else ""
    return f"{counts}, on {timing.machine.processor}{commit}."
