"""A comparison with a baseline, in words and columns."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from ...timing import verdicts
from ...timing.records import NAMED, Change, Interval, Omission, SpeedCheck, Timing
from ..wording import plural
from .timing_text import MOST_ROWS, Table, direction, duration, job, percent

COLUMNS = ["Case", "Verdict", "Baseline", "New", "Change", "Could be"]
MOST_NAMED = 5
_SIDES = {"new": "the new code", "baseline": "the baseline"}
_BASES = {
    "proven": "Over {estimated}, and certainly {proven}.",
    "unproven": "Over {estimated}, but not certainly {proven}.",
    "ruled-out": "Within {estimated}, and {most} is ruled out.",
    "open": "Within {estimated}, but {most} is not ruled out.",
    "too-few-rounds": "There were too few rounds to give a range.",
    "shared": "The whole is {way}, and at 95% so is this case.",
    "not-shared": "The whole is {way}, but at 95% this case may not be.",
    "far-slower": "Every call took many times as long as the baseline's.",
    "every-case": "Every case is slower.",
    "stalls": "Some cases stall, so their means count.",
}
_OBSTACLES = {
    "lacks": "{} does not support that dtype, layout or size",
    "refuses": "{} raises NotImplementedError",
    "fails": "{} fails",
    "known-failure": "{} has a known failure, and gives no result",
    "stopped": "the run stopped at a case that is far slower",
}


def share(ratio: float) -> str:
    """Write a limit of the rule, such as 1.05, as "5%"."""
    return f"{round(100 * (ratio - 1), 1):g}%" if ratio > 1.001 else f"{100 * (ratio - 1):.2g}%"


def _ends(ratio: Interval) -> str:
    return f"{percent(ratio.low)} to {percent(ratio.high)}" if ratio.low and ratio.high else ""


def _range(change: Change) -> str:
    """Give the range that the verdict rests on. A 95 % interval could seem to contradict it."""
    return _ends(change.grounds.range) if change.grounds else ""


def change_text(change: Change) -> str:
    text = percent(change.ratio.value)
    if _range(change):
        text += f" (could be {_range(change)})"
    return f"{text} in the mean, since some calls stall" if change.statistic == "mean" else text


def why(change: Change) -> str:
    if not change.grounds:
        return ""
    limits, way = change.grounds.limits, direction(change.ratio.value)
    proven = way if limits.proven == 1 else f"over {share(limits.proven)} {way}"
    words = {"estimated": share(limits.estimated), "most": share(limits.most), "proven": proven}
    return _BASES[change.grounds.basis].format(**words, way=way)


def reason(omission: Omission) -> str:
    return _OBSTACLES[omission.obstacle].format(_SIDES[omission.side])


def rows_by_profile(timing: Timing) -> dict[str, list[tuple[Change, list[str]]]]:
    """Return the rows of each two profiles, under their heading: the cases, and then their geometric mean."""
    cases = {(each.profile, each.id): each.case for each in timing.measurements if each.role == NAMED}
    changes = timing.speed_check.changes if timing.speed_check else []
    rows: dict[str, list[tuple[Change, list[str]]]] = defaultdict(list)
    compared = Counter((each.profile, each.baseline) for each in changes if each.id)
    # The whole of one case would only repeat it.
    changes = [each for each in changes if each.id or compared[each.profile, each.baseline] > 1]
    for change in sorted(changes, key=lambda each: not each.id):
        if change.id:
            name = job(cases[change.profile, change.id])
            times = [duration(change.baseline_seconds), duration(change.seconds)]
        else:
            name, times = "All cases together", ["", ""]
        if change.id and change.statistic == "mean":
            name += " (mean)"
        other = "its baseline" if change.baseline == change.profile else change.baseline
        row = [name, change.verdict, *times, percent(change.ratio.value), _range(change) or "-"]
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
        if not change.id or len(listed) == 1 or check.fails_on(change)
    ]
    kept.sort(key=lambda each: not check.fails_on(each[0]))
    rows = [[change.profile, *(row if change.id else ["All compared", *row[1:]])] for change, row in kept]
    yield Table("Each profile, and each case that fails", [["Profile", *COLUMNS], *rows[:MOST_ROWS]], 3)


def headline(check: SpeedCheck) -> str:
    """Go on from the verdict's word, with the change that decides it and the threshold."""
    change, threshold = check.deciding, share(1 + check.threshold)
    where = "on one case" if change.id or check.compared == 1 else "over all cases together"
    if len({each.profile for each in check.changes}) > 1:
        where += f" of {change.profile}"
    if check.verdict == "slower" and not check.is_over_threshold(change):
        threshold += (
            f", and a sure change of over {share(verdicts.whole_limits(check.threshold).estimated)} counts"
        )
    return f"{percent(change.ratio.value)} {where}; the threshold is {threshold}"


def tally(check: SpeedCheck) -> str:
    counts = ", ".join(f"{count:,} {verdict}" for verdict, count in check.case_counts.most_common())
    return counts if check.case_counts[check.verdict] else f"{check.verdict} together; one by one, {counts}"


def rule(check: SpeedCheck) -> Iterator[str]:
    """Say how the verdicts follow from the threshold."""
    whole, case = verdicts.whole_limits(check.threshold), verdicts.case_limits(check.threshold)
    has_several = any(each.id and each.grounds and each.grounds.limits == case for each in check.changes)
    yield (
        f"With a threshold of {share(1 + check.threshold)}, "
        f"{'all cases together are' if has_several else 'a case is'} slower if the change is over "
        f"{share(whole.estimated)} and its range lies above 0, and the same if it is within "
        f"{share(whole.estimated)} and its range stays within {share(whole.most)}."
    )
    if has_several:
        yield (
            f"One case alone is noisier: it is slower if over {share(case.estimated)} with its range above "
            f"{share(case.proven)}, and the same if within {share(case.estimated)} with its range within "
            f"{share(case.most)}."
        )
    if any(each.grounds and each.grounds.basis in ("shared", "not-shared") for each in check.changes):
        yield (
            f"A case that moves with a changed whole, by over {share(whole.estimated)}, shares its verdict "
            "if its own 95% range leaves out 0. That range is then the one shown."
        )
    fails = "with --strict it fails" if check.strict else "it fails if the change is over the threshold"
    yield f"Faster is the mirror of slower. Anything else is inconclusive, and {fails}."
    yield (
        f'The range, under "Could be", is {1 - verdicts.FALSE_CALM:.1%} certain or more at each end. '
        "The change comes from calls made side by side, so it is not quite the ratio of the two times."
    )


def conclusion(check: SpeedCheck) -> Iterator[str]:
    threshold = share(1 + check.threshold)
    if check.verdict == "same":
        compared = f"the {plural(check.compared, 'case')} compared"
        yield f"The same speed: a slowdown of {threshold} over {compared} is ruled out."
    elif check.is_unsettled:
        yield (
            f"It looks more than {threshold} slower. Timing on past the budget neither proved that nor ruled "
            "it out, so the run fails."
        )
    elif check.verdict == "inconclusive":
        outcome = "With --strict, that fails the run." if check.strict else "It fails only with --strict."
        yield f"Nothing looks over {threshold} slower, but the timings vary too much to be sure. {outcome}"
    if not check.case_counts[check.verdict]:
        yield f"No case is {check.verdict} by itself. All together are less noisy, and have tighter limits."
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
    for cause, ids in by_reason.items():
        families = list(dict.fromkeys(each.partition("/")[0] for each in ids))
        where = ids[0] if len(ids) == 1 else ", ".join(families[: 2 * MOST_NAMED])
        if len(families) > 2 * MOST_NAMED:
            where += " and others"
        yield f"Not compared, {plural(len(ids), 'case')} ({where}): {cause}."
    if any(map(check.fails_on, check.not_compared)):
        yield "With --strict, a case that the baseline refuses fails the run."
