"""Timings in words and columns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import geometric_mean
from typing import NamedTuple

from ...conformance.cases.case import Case, size_text
from ...timing.records import BASELINE, Change, Gate, Interval, Measurement, Timing, Trend
from ..wording import columns, plural

MOST_ROWS = 64
COLUMNS = [
    "Profile",
    "Rank",
    "Median",
    "95% interval",
    "Mpx/s",
    "To reference",
    "First call",
    "Memory",
    "Error",
]
GATE_COLUMNS = ["Case", "Verdict", "Baseline", "New", "Change", "95% interval"]
SUMMARY_COLUMNS = ["Profile", "Cases", "Fastest in", "To reference", "Worst", "8-bit error"]


class Table(NamedTuple):
    heading: str
    rows: list[list[str]]
    numeric_from: int


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def duration(seconds: float, like: float | None = None) -> str:
    """In the unit that suits `like`, which is then left unsaid."""
    size, unit = next(
        (each for each in ((1, "s"), (1e-3, "ms")) if (like or seconds) >= each[0]), (1e-6, "µs")
    )
    return _figure(seconds / size) if like else f"{_figure(seconds / size)} {unit}"


def percent(ratio: float) -> str:
    return f"{ratio - 1:+.1%}" if ratio < 10 else f"{ratio:,.0f}x" if ratio < 1e4 else "far more"


def _limits(ratio: Interval) -> str:
    return f"{percent(ratio.low)} to {percent(ratio.high)}" if ratio.low and ratio.high else "-"


def change_text(ratio: Interval) -> str:
    return percent(ratio.value) + f" ({_limits(ratio)})" * bool(ratio.low)


def job(case: Case) -> str:
    batch = f" n{case.batch}" * (case.batch > 1) + f" {case.view}" * (case.view != "contiguous")
    sizes = f"{size_text(case.source)} to {size_text(case.size)}"
    return f"{case.family}: {sizes}, {case.dtype} {case.layout} c{case.channels}{batch}"


def cells(each: Measurement) -> list[str]:
    value, low, high = each.seconds.value, each.seconds.low, each.seconds.high
    return [
        each.profile,
        str(each.rank or "wrong"),
        duration(value),
        f"{duration(low, value)} to {duration(min(high, 1e3 * value), value)}" if low and high else "-",
        _figure(each.megapixels_per_second),
        f"{_figure(each.ratio.value)}x" if each.ratio else "-",
        duration(each.first_seconds),
        "-" if each.peak_bytes is None else f"{each.peak_bytes / 1e6:,.1f} MB",
        f"{each.error:.2g}" if each.error < 10 else _figure(each.error),
    ]


def heats_by_meaning(timing: Timing) -> dict[str, list[list[Measurement]]]:
    heats: dict[str, dict[int, list[Measurement]]] = defaultdict(lambda: defaultdict(list))
    for each in timing.measurements:
        heats[each.meaning][each.heat].append(each)
    return {meaning: list(listed.values()) for meaning, listed in heats.items()}


def summary_rows(heats: Sequence[Sequence[Measurement]]) -> list[list[str]]:
    """Each profile over all its right results, in geometric mean."""
    profiles: dict[str, list[Measurement]] = defaultdict(list)
    for each in (each for heat in heats for each in heat if each.rank):
        profiles[each.profile].append(each)
    rows = []
    for name, listed in profiles.items():
        ratios = [each.ratio.value for each in listed if each.ratio] or [1.0]
        error = max((each.error for each in listed if each.case.dtype == "uint8"), default=None)
        counts = map(str, (len(listed), sum(each.rank == 1 for each in listed)))
        shown = (f"{_figure(ratio)}x" for ratio in (geometric_mean(ratios), max(ratios)))
        rows.append(
            (geometric_mean(ratios), [name, *counts, *shown, "-" if error is None else f"{error:.3g}"])
        )
    return [row for _, row in sorted(rows)]


def gate_rows(timing: Timing) -> dict[str, list[tuple[Change, list[str]]]]:
    """For each pair of profiles: its cases, then the whole."""
    by_name = {(each.profile, each.id): each for each in timing.measurements if each.role == "subject"}
    old = {(each.heat, each.profile): each for each in timing.measurements if each.role == "baseline"}
    tables: dict[str, list[tuple[Change, list[str]]]] = defaultdict(list)
    for change in sorted(timing.gate.changes if timing.gate else [], key=lambda each: not each.id):
        name, times = "All, in geometric mean", ["", ""]
        if new := by_name.get((change.profile, change.id)):
            both = old[new.heat, BASELINE + change.baseline], new
            name, times = job(new.case), [duration(each.seconds.value) for each in both]
        row = [name, change.verdict, *times, percent(change.ratio.value), _limits(change.ratio)]
        other = "its baseline" if change.baseline == change.profile else change.baseline
        tables[f"{change.profile} against {other}"].append((change, row))
    return tables


def tables(timing: Timing) -> Iterator[Table]:
    """Where there are many rows, only those that matter or sum up."""
    if timing.gate and len(timing.gate.changes) > MOST_ROWS // 2:
        rows = [
            [change.profile, *row]
            for listed in gate_rows(timing).values()
            for change, row in listed[::-1]
            if not change.id or change.verdict == "slower"
        ]
        rows.sort(key=lambda row: row[2] != "slower")
        yield Table("Each profile, and each slower case", [["Profile", *GATE_COLUMNS], *rows[:MOST_ROWS]], 3)
    elif timing.gate:
        for heading, listed in gate_rows(timing).items():
            yield Table(heading, [GATE_COLUMNS, *(row for _, row in listed)], 2)
    elif len(timing.measurements) > MOST_ROWS:
        for meaning, heats in heats_by_meaning(timing).items():
            yield Table(meaning, [SUMMARY_COLUMNS, *summary_rows(heats)], 1)
    else:
        for meaning, heats in heats_by_meaning(timing).items():
            rows = [[job(each.case) * (each is heat[0]), *cells(each)] for heat in heats for each in heat]
            yield Table(meaning, [["Case", *COLUMNS], *rows], 2)


def conclusion(gate: Gate) -> Iterator[str]:
    several = len({change.profile for change in gate.changes}) > 1
    if gate.verdict == "same":
        yield f"The same speed: a slowdown of {gate.threshold:.1%} over all cases is ruled out.".replace(
            ".0%", "%"
        )
    elif gate.verdict == "inconclusive":
        yield "Inconclusive: the timings neither show a slowdown nor rule one out."
        settle = "More time would not settle it: try a quieter machine, or another --threshold."
        yield f"About --budget {gate.budget_needed:g} would settle it." if gate.budget_needed else settle
    most = 2 if gate.verdict == "inconclusive" else 5
    named = [change for change in gate.changes if change.verdict == gate.verdict != "same"]
    named.sort(key=lambda each: each.ratio.value, reverse=gate.verdict != "faster")
    for change in named[:most] + [each for each in named[most:] if not each.id][:most]:
        where = f"{change.profile}, " * several + (f"--case {change.id}" if change.id else "over all cases")
        yield f"{change.verdict.capitalize()}: {change_text(change.ratio)}, {where}"


def conditions(timing: Timing) -> str:
    counts = f"{plural(timing.rounds, 'round')} of fresh workers, {plural(timing.threads, 'thread')}"
    commit = f", commit {timing.commit}" * bool(timing.commit)
    return f"{counts}, on {timing.machine.processor}{commit}."


def lines(timing: Timing) -> Iterator[str]:
    for heading, rows, numeric_from in tables(timing):
        yield from [heading, *(f"  {line}" for line in columns(rows, numeric_from)), ""]
    if timing.gate:
        yield from conclusion(timing.gate)
    yield conditions(timing)


def step_lines(trends: Sequence[Trend]) -> list[str]:
    """One line for each run at which a profile's speed stepped, the oldest first."""
    steps: dict[tuple[str, str, bool, str], list[tuple[float, str]]] = defaultdict(list)
    for trend in trends:
        for step in trend.steps:
            before, point = trend.points[step.index - 1 : step.index + 1]
            where = f"commit {point.commit}" if point.commit else "that run"
            where += f" (after {before.commit})" * (before.commit not in ("", point.commit))
            where += f", version {before.version} to {point.version}" * (before.version != point.version)
            steps[point.time, trend.profile, step.ratio > 1, where].append((step.ratio, trend.id))
    found = []
    for (time, profile, slower, where), cases in sorted(steps.items()):
        ratio, case_id = (max if slower else min)(cases)
        which = f"on {case_id}" if len(cases) == 1 else f"on {len(cases)} cases, most on {case_id}"
        change = f"{'slower' if slower else 'faster'} ({percent(ratio)})"
        found.append(f"{time[:10]} {time[11:16]}: {profile} got {change} at {where}, {which}")
    return found
