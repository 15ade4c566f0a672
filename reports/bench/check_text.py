"""A comparison with a baseline, in words and columns."""

from collections import defaultdict
from collections.abc import Iterator

from ...timing.records import NAMED, Change, Interval, Omission, SpeedCheck, Timing
from ..wording import plural
from .timing_text import MOST_ROWS, Table, duration, job, percent

COLUMNS = ["Case", "Verdict", "Baseline", "New", "Change", "95% interval"]
MOST_NAMED = 5
_SIDES = {"new": "the new code", "baseline": "the baseline"}
_OBSTACLES = {
    "lacks": "{} does not support that dtype, layout or size",
    "refuses": "{} raises NotImplementedError",
    "fails": "{} fails",
    "known-failure": "{} has a known failure, and gives no result",
    "stopped": "the run stopped at a case that is far slower",
}


def _limits(ratio: Interval) -> str:
    return f"{percent(ratio.low)} to {percent(ratio.high)}" if ratio.low and ratio.high else "-"


def change_text(change: Change) -> str:
    text = percent(change.ratio.value)
    if change.ratio.low:
        text += f" ({_limits(change.ratio)})"
    return f"{text} in the mean, since some calls stall" if change.statistic == "mean" else text


def reason(omission: Omission) -> str:
    return _OBSTACLES[omission.obstacle].format(_SIDES[omission.side])


def rows_by_profile(timing: Timing) -> dict[str, list[tuple[Change, list[str]]]]:
    """Return the rows of each two profiles, under their heading: the cases, and then the whole."""
    cases = {(each.profile, each.id): each.case for each in timing.measurements if each.role == NAMED}
    changes = timing.speed_check.changes if timing.speed_check else []
    rows: dict[str, list[tuple[Change, list[str]]]] = defaultdict(list)
    for change in sorted(changes, key=lambda each: not each.id):
        if change.id:
            name = job(cases[change.profile, change.id])
            times = [duration(change.baseline_seconds), duration(change.seconds)]
        else:
            name, times = "These, in geometric mean", ["", ""]
        if change.id and change.statistic == "mean":
            name += " (mean)"
        other = "its baseline" if change.baseline == change.profile else change.baseline
        row = [name, change.verdict, *times, percent(change.ratio.value), _limits(change.ratio)]
        rows[f"{change.profile} against {other}"].append((change, row))
    return rows


def tables(timing: Timing, check: SpeedCheck) -> Iterator[Table]:
    """Yield a table for each two profiles. If there are many rows, keep those that fail or sum up."""
    by_profile = rows_by_profile(timing)
    if len(check.changes) <= MOST_ROWS // 2:
        for heading, listed in by_profile.items():
            yield Table(heading, [COLUMNS, *(row for _, row in listed)], 2)
        return
    kept = [
        (change, row)
        for listed in by_profile.values()
        for change, row in reversed(listed)
        if not change.id or check.fails_on(change)
    ]
    kept.sort(key=lambda each: not check.fails_on(each[0]))
    rows = [[change.profile, *(row if change.id else ["All compared", *row[1:]])] for change, row in kept]
    yield Table("Each profile, and each case that fails", [["Profile", *COLUMNS], *rows[:MOST_ROWS]], 3)


def conclusion(check: SpeedCheck) -> Iterator[str]:
    threshold = f"{100 * check.threshold:.3g}%"
    if check.verdict == "same":
        compared = f"the {plural(check.compared, 'case')} compared"
        yield f"The same speed: a slowdown of {threshold} over {compared} is ruled out."
    elif check.is_unsettled:
        yield f"It looks more than {threshold} slower, and timing on past the budget did not rule that out."
    elif check.verdict == "inconclusive":
        yield "Inconclusive: the timings neither show a slowdown nor rule one out."
    if check.budget_needed:
        yield f"About --budget {check.budget_needed:g} would settle it."
    elif check.verdict == "inconclusive":
        yield "More time may not settle it: try a quieter machine, or another --threshold."
    yield from _change_lines(check)
    yield from _omission_lines(check)
    if check.fewest_calls and not check.fails:
        calls = plural(check.fewest_calls, "call")
        yield f"Each case got {calls} or more in one process. A rarer stall may have been missed."


def _change_lines(check: SpeedCheck) -> Iterator[str]:
    """Name the largest changes that share the verdict, and each profile's whole if it does."""
    if check.verdict == "same":
        return
    named = [change for change in check.changes if change.verdict == check.verdict]
    if check.compared == 1:  # the whole would only repeat it
        named = [change for change in named if change.id]
    named.sort(key=lambda each: each.ratio.value, reverse=check.verdict != "faster")
    most = 2 if check.verdict == "inconclusive" else MOST_NAMED
    wholes = [each for each in named[most:] if not each.id]
    has_several = len({change.profile for change in check.changes}) > 1
    for change in named[:most] + wholes[:most]:
        place = f"--case {change.id}" if change.id else "over the cases compared"
        if has_several:
            place = f"{change.profile}, {place}"
        yield f"{change.verdict.capitalize()}: {change_text(change)}, {place}"


def _omission_lines(check: SpeedCheck) -> Iterator[str]:
    by_reason: dict[str, list[str]] = defaultdict(list)
    for omission in check.not_compared:
        by_reason[reason(omission)].append(omission.id)
    for why, ids in by_reason.items():
        families = list(dict.fromkeys(each.partition("/")[0] for each in ids))
        where = ids[0] if len(ids) == 1 else ", ".join(families[: 2 * MOST_NAMED])
        if len(families) > 2 * MOST_NAMED:
            where += " and others"
        yield f"Not compared, {plural(len(ids), 'case')} ({where}): {why}."
    if any(map(check.fails_on, check.not_compared)):
        yield "With --strict, a case that the baseline refuses fails the run."
